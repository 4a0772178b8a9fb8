//! Carries the accounts of a task's stages to the client, which gets only their sums.

use std::collections::BTreeMap;

use howdah_record::Account;

pub const GROUP: &str = "howdah";
/// A job may have 120 counters, Hadoop's own among them. So each side of a clash is a 16-bit lane
/// of a counter, and the clashes of a phase's later fields go unnoticed.
const LANES: usize = 4;
const MOST_CLASHES: usize = 48;

#[derive(Default)]
pub struct Counters(pub BTreeMap<String, u64>);

impl Counters {
    pub fn get(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    pub fn add(&mut self, name: String, amount: u64) {
        let sum = self.0.entry(name).or_default();
        *sum = sum.wrapping_add(amount);
    }

    pub fn add_accounts(&mut self, phase: &str, accounts: &mut [Account]) {
        for (name, count) in counts(phase, accounts) {
            self.add(name, *count);
        }
        for (name, shift, is_seen) in sides(phase, accounts) {
            self.add(name, u64::from(*is_seen) << shift);
        }
    }

    /// Adds the sums to `accounts`, which say what stages and clashes there are.
    pub fn read_accounts(&self, phase: &str, accounts: &mut [Account]) {
        for (name, count) in counts(phase, accounts) {
            *count += self.get(&name);
        }
        for (name, shift, is_seen) in sides(phase, accounts) {
            *is_seen |= self.get(&name) >> shift & 0xFFFF != 0;
        }
    }
}

fn counts<'a>(
    phase: &str,
    accounts: &'a mut [Account],
) -> impl Iterator<Item = (String, &'a mut u64)> {
    accounts.iter_mut().zip(1..).flat_map(move |(account, stage): (_, usize)| {
        account.tally.named_counts().map(|(what, count)| (format!("{phase} {stage} {what}"), count))
    })
}

/// Each side of each clash, with its counter and its place in that.
fn sides<'a>(
    phase: &str,
    accounts: &'a mut [Account],
) -> impl Iterator<Item = (String, usize, &'a mut bool)> {
    let clashes = accounts.iter_mut().flat_map(|account| &mut account.clashes).take(MOST_CLASHES);
    clashes.flat_map(|clash| &mut clash.seen).enumerate().map(move |(side, is_seen)| {
        (format!("{phase} shapes {}", side / LANES), side % LANES * 16, is_seen)
    })
}

#[cfg(test)]
mod tests {
    use howdah_record::{Clash, Tally};

    use super::*;

    fn account(good: u64, seen: [[bool; 2]; 3]) -> Account {
        let clashes = seen.map(|seen| Clash { warning: String::new(), seen }).into();
        Account { tally: Tally { good, ..Tally::default() }, clashes, ..Account::default() }
    }

    #[test]
    fn the_sums_give_what_merging_the_accounts_would() {
        let mut counters = Counters::default();
        let mut merged = Account::default();
        for task in
            [account(2, [[true, false]; 3]), account(3, [[false; 2], [true, false], [false, true]])]
        {
            counters.add_accounts("map", &mut [task.clone()]);
            merged.merge(task);
        }
        let mut read = [account(0, [[false; 2]; 3])];
        counters.read_accounts("map", &mut read);
        assert_eq!((read[0].tally, &read[0].clashes), (merged.tally, &merged.clashes));
    }
}
