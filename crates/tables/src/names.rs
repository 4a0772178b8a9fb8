//! Names that every engine takes without quotes, unless they are its own keywords.

use std::collections::{HashMap, HashSet};

use heck::ToSnakeCase;

/// PostgreSQL's limit is the lowest, and a number may still be added.
const LONGEST: usize = 57;
/// Hive's.
pub const LONGEST_TABLE: usize = 128;

#[derive(Default)]
pub struct Taken(HashSet<String>);

impl Taken {
    /// Numbers the repeats of a name from 2.
    pub fn claim(&mut self, name: String) -> String {
        let mut tries =
            [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
        tries.find(|name| self.0.insert(name.clone())).expect("the numbers never run out")
    }
}

/// `Author`, `AuthorName` gives `author_name`. A long path loses its middle.
pub fn of_column(steps: &[String]) -> String {
    let mut words = Vec::<String>::new();
    for word in steps
        .iter()
        .map(|step| deunicode::deunicode(step).to_snake_case())
        .filter(|it| !it.is_empty())
    {
        let echoes = |last: &mut String| {
            word.strip_prefix(&**last)
                .is_some_and(|rest| matches!(rest.as_bytes(), [] | [b'_', ..] | [b's']))
        };
        words.pop_if(echoes);
        words.push(word);
    }
    while words.len() > 2 && words.iter().map(|word| word.len() + 1).sum::<usize>() > LONGEST {
        words.remove(1);
    }
    let mut name = words.join("_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, if name.is_empty() { "value" } else { "n" });
    }
    name.truncate(LONGEST);
    name.trim_end_matches('_').into()
}

/// Each gets the shortest end of its path that no other has. The first keeps its one word.
pub fn of_tables(paths: &[&[String]]) -> Vec<String> {
    // These say nothing alone.
    let is_vague = |path: &[String]| {
        path.len() > 2 && path.last().is_some_and(|it| ["item", "entry"].contains(&&**it))
    };
    let paths = Vec::from_iter(
        paths
            .iter()
            .map(|path| Vec::from_iter(path.chunk_by(String::eq).map(|echoes| echoes[0].clone()))),
    );
    let full_names = Vec::from_iter(paths.iter().map(|path| of_column(path)));
    let mut lengths = Vec::from_iter(paths.iter().map(|path| 1 + usize::from(is_vague(path))));
    loop {
        let names =
            paths.iter().zip(&lengths).map(|(path, len)| of_column(&path[path.len() - len..]));
        let (names, mut meanings) = (Vec::from_iter(names), HashMap::<_, HashSet<_>>::new());
        names
            .iter()
            .zip(&full_names)
            .for_each(|(name, full)| _ = meanings.entry(name).or_default().insert(full));
        let is_unclear =
            |&it: &usize| meanings[&names[it]].len() > 1 && lengths[it] < paths[it].len();
        let unclear = Vec::from_iter((0..paths.len()).filter(is_unclear));
        if unclear.is_empty() {
            let mut taken = Taken::default();
            return names.into_iter().map(|name| taken.claim(name)).collect();
        }
        unclear.into_iter().for_each(|it| lengths[it] += 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(path: &str) -> Vec<String> {
        path.split('.').map(String::from).collect()
    }

    #[test]
    fn a_column_has_a_short_name_in_ascii() {
        for (path, expected) in [
            ("Author.@AuthorID", "author_id"),
            ("dc:créateur", "dc_createur"),
            ("_id.$oid", "id_oid"),
            ("2nd", "n2nd"),
            ("?!", "value"),
            (
                "first.a_very_long_word_in_the_middle.another_that_is_nearly_as_long.last",
                "first_another_that_is_nearly_as_long_last",
            ),
        ] {
            assert_eq!(of_column(&steps(path)), expected);
        }
    }

    #[test]
    fn a_table_has_as_much_of_its_path_as_tells_it_apart() {
        let paths = [
            "e",
            "e.issue.labels",
            "e.pull.labels",
            "e.tags.tag",
            "e.e",
            "e.A",
            "e.a",
            "e.grid.item",
        ]
        .map(steps);
        let expected = ["e", "issue_labels", "pull_labels", "tag", "e_2", "a", "a_2", "grid_item"];
        assert_eq!(of_tables(&Vec::from_iter(paths.iter().map(Vec::as_slice))), expected);
    }
}
