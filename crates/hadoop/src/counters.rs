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

    pub fn add(&mut self, name: &str, amount: u64) {
        self.0.insert(name.into(), self.get(name).wrapping_add(amount));
    }

    /// Adds the accounts to the sums, and leaves them holding the sums. A task does this with its
    /// own accounts, and the client with blank ones.
    pub fn pool(&mut self, phase: &str, accounts: &mut [Account]) {
        for (account, stage) in accounts.iter_mut().zip(1..) {
            let counts = account.tally.named_counts().into_iter();
            for (what, count) in counts.chain(account.matching.named_counts()) {
                let name = format!("{phase} {stage} {what}");
                self.add(&name, *count);
                *count = self.get(&name);
            }
        }
        let clashes = accounts.iter_mut().flat_map(|account| &mut account.clashes);
        let sides = clashes.take(MOST_CLASHES).flat_map(|clash| &mut clash.seen);
        for (side, is_seen) in sides.enumerate() {
            let (name, shift) = (format!("{phase} shapes {}", side / LANES), side % LANES * 16);
            self.add(&name, u64::from(*is_seen) << shift);
            *is_seen = self.get(&name) >> shift & 0xFFFF != 0;
        }
    }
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
            counters.pool("map", &mut [task.clone()]);
            merged.merge(task);
        }
        let mut read = [account(0, [[false; 2]; 3])];
        counters.pool("map", &mut read);
        assert_eq!((read[0].tally, &read[0].clashes), (merged.tally, &merged.clashes));
    }
}
