//! Names that Hive takes for columns, folders and tables.

use std::collections::HashMap;

/// Hive ignores case, and refuses dots and colons even between backquotes.
pub fn hive_name(name: &str) -> String {
    let words: Vec<_> =
        name.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
    if words.is_empty() { "value".into() } else { words.join("_").to_lowercase() }
}

/// Numbers the repeats of a name from 2.
pub fn distinct(names: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    // Each name that is taken, with the last number that was tried after it.
    let mut taken = HashMap::new();
    names.map(move |base| {
        let mut name = base.clone();
        while taken.contains_key(&name) {
            let number = taken.entry(base.clone()).and_modify(|last| *last += 1).or_insert(1);
            name = format!("{base}_{number}");
        }
        taken.insert(name.clone(), 1_usize);
        name
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_numbered_round_the_names_that_are_taken() {
        let names = distinct(["a", "a_2", "a", "a", "a_3"].map(String::from).into_iter());
        assert_eq!(Vec::from_iter(names), ["a", "a_2", "a_3", "a_4", "a_3_2"]);
    }
}
