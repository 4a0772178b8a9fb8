//! How many of a join's rows found a partner, in one task or in all of them.

use serde::{Deserialize, Serialize};

use crate::quote;

/// What is by side has the left first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Matching {
    /// Rows of the side that streams.
    pub matched: u64,
    pub unmatched: [u64; 2],
    /// A key of each side, as long as no row has matched.
    pub keys: [Option<String>; 2],
    pub held: Option<Held>,
}

/// The side that every task holds whole. A row of it is unmatched only if it is so in them all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub side: usize,
    pub rows: u64,
    /// A bit for each row that has matched.
    pub bits: Vec<u64>,
}

impl Matching {
    #[inline]
    pub fn note_unmatched(&mut self, side: usize, key: &[u8], rows: u64) {
        self.unmatched[side] += rows;
        self.note_key(side, key);
    }

    /// Any key says more than a null does.
    #[inline]
    pub fn note_key(&mut self, side: usize, key: &[u8]) {
        if self.matched == 0 && self.keys[side].as_deref().is_none_or(is_blank) {
            self.keys[side] = Some(quote(key));
        }
    }

    pub fn named_counts(&mut self) -> [(&'static str, &mut u64); 3] {
        let Self { matched, unmatched: [left, right], .. } = self;
        [("matched", matched), ("unmatched left", left), ("unmatched right", right)]
    }

    pub fn merge(&mut self, mut later: Self) {
        for (sum, more) in self.named_counts().into_iter().zip(later.named_counts()) {
            *sum.1 += *more.1;
        }
        for (own, other) in self.keys.iter_mut().zip(later.keys) {
            if own.as_deref().is_none_or(is_blank) {
                *own = other.or(own.take());
            }
        }
        match (&mut self.held, later.held) {
            (Some(own), Some(other)) => {
                own.bits.iter_mut().zip(other.bits).for_each(|(own, other)| *own |= other)
            }
            (own, other) => *own = own.take().or(other),
        }
    }

    /// What to tell the user, if some row had no partner.
    pub fn report(&self) -> Option<String> {
        let mut unmatched = self.unmatched;
        if let Some(Held { side, rows, bits }) = &self.held {
            unmatched[*side] +=
                rows - bits.iter().map(|word| u64::from(word.count_ones())).sum::<u64>();
        }
        let sides = unmatched.iter().zip(["left", "right"]).filter(|(rows, _)| **rows > 0);
        let counts = Vec::from_iter(sides.map(|(rows, side)| format!("{rows} on the {side}")));
        let counts =
            (!counts.is_empty()).then(|| format!("rows with no match: {}", counts.join(", ")))?;
        Some(match &self.keys {
            [Some(left), Some(right)] if self.matched == 0 => {
                format!(
                    "warning: nothing matched; a left key is {left}, and a right one {right}; {counts}"
                )
            }
            _ => counts,
        })
    }
}

fn is_blank(quoted: &str) -> bool {
    [r#""""#, r#""\\N""#].contains(&quoted)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(matched_rows: u64, key: &str) -> Matching {
        let held = Some(Held { side: 1, rows: 3, bits: vec![matched_rows] });
        let mut task =
            Matching { matched: matched_rows.count_ones().into(), held, ..Matching::default() };
        task.note_unmatched(0, key.as_bytes(), 1);
        task.note_key(1, b"r");
        task
    }

    #[test]
    fn a_held_row_is_unmatched_only_if_no_task_matched_it() {
        let mut all = task(0b001, "a");
        all.merge(task(0b101, "b"));
        assert_eq!(all.report().unwrap(), "rows with no match: 2 on the left, 1 on the right");
    }

    #[test]
    fn keys_are_shown_where_nothing_matched() {
        let mut all = task(0, r"\N");
        all.merge(task(0, "a"));
        assert!(all.report().unwrap().contains(r#"a left key is "a", and a right one "r""#));
    }
}
