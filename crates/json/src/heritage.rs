//! `--with`: the members that a record gets from the elements or values round it, and from its file.
//!
//! A reader says when it enters and leaves something that lies on a path. Each such thing has a
//! frame, which gathers the values inside it, and a record takes those of the innermost open one.
//! That is what makes a step through something that holds records mean the current one.

use howdah_record::likeness::is_close;
use howdah_record::{Error, FILE_FIELD, Finding, Lack, Result, Severity, list, quote};
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use crate::{raw, text};

/// The most that a path may give a record. It is repeated in each, and sent to every task.
pub const MOST_INHERITED_BYTES: usize = 1 << 20;
const MOST_PATHS: usize = 64;

/// One item of the flag.
#[derive(Clone, Debug)]
pub struct With {
    name: String,
    path: String,
    /// Empty for the file.
    pub steps: Vec<String>,
    is_optional: bool,
}

impl With {
    pub fn parse_all(flag: &[String], optional: &[String]) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for (name, path) in list::items(flag).map(list::named) {
            let name = name.map_or(path.trim(), |name| name).to_owned();
            if all.len() == MOST_PATHS || all.iter().any(|earlier| earlier.name == name) {
                let problem = format!("--with takes at most {MOST_PATHS} members, each named once");
                return Err(Error::usage(problem));
            }
            let is_optional = optional.iter().any(|it| *it == name || it == path);
            all.push(Self { name, path: path.into(), steps: steps(path.trim())?, is_optional });
        }
        Ok(all)
    }

    /// For a message.
    pub fn flag(&self) -> String {
        format!("--with {}", self.path)
    }

    pub fn too_large(&self) -> Error {
        Error::data(format!(
            "{} gives more than the limit of {MOST_INHERITED_BYTES} bytes",
            self.flag()
        ))
    }
}

fn steps(path: &str) -> Result<Vec<String>> {
    let step = |typed: &str| {
        let name = typed.trim_end_matches("[*]");
        if name.is_empty() || list::outside(name).any(|(_, c)| "[(=/".contains(c)) {
            let problem = format!("--with {} is not a path of names", quote(path));
            return Error::refusal(problem, "it looks like NAME=a.b, or '#file'");
        }
        Ok(list::unquote(name))
    };
    let typed = list::split_at(path.strip_prefix("$.").unwrap_or(path), '.');
    typed.into_iter().filter(|_| path != FILE_FIELD).map(step).collect()
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Frame {
    depth: usize,
    /// How many steps lead here from where the path starts.
    taken: usize,
    /// As JSON, with commas between them.
    values: String,
    /// Stops at 2, so that it is the same in more places.
    count: u8,
    holds_records: bool,
    /// A record has taken its values.
    was_asked: bool,
}

/// What has been seen of a path.
#[derive(Clone, Default)]
struct Sightings {
    was_found: bool,
    was_missed: bool,
    /// A name that is close to one of its steps, and stands in its place.
    meant: Option<String>,
}

#[derive(Default)]
pub struct Heritage {
    pub withs: Vec<With>,
    /// By path, the outermost first. They are part of the reader's context.
    pub frames: Vec<Vec<Frame>>,
    in_this_file: Vec<Sightings>,
    in_earlier_files: Vec<Sightings>,
    keys: Vec<Finder<'static>>,
    file: Option<String>,
    had_no_file: bool,
    /// What the last record got, unless something has changed since.
    members: Option<Vec<u8>>,
}

fn as_json(text: &str) -> Vec<u8> {
    let mut json = Vec::new();
    text::write_string(text.as_bytes(), &mut json);
    json
}

impl Heritage {
    pub fn new(withs: Vec<With>) -> Self {
        let key = |with: &With| Finder::new(&as_json(&with.name)).into_owned();
        let (keys, unseen) =
            (withs.iter().map(key).collect(), vec![Sightings::default(); withs.len()]);
        let (in_this_file, in_earlier_files) = (unseen.clone(), unseen);
        let frames = vec![Vec::new(); withs.len()];
        Self { withs, frames, in_this_file, in_earlier_files, keys, ..Self::default() }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.withs.is_empty()
    }

    pub fn name_file(&mut self, path: Option<&str>) {
        (self.file, self.members) = (path.filter(|_| !self.is_empty()).map(String::from), None);
    }

    /// Takes the frames of a context, or none at the start of a file.
    pub fn open(&mut self, mut frames: Vec<Vec<Frame>>) {
        frames.resize(self.withs.len(), Vec::new());
        (self.frames, self.members) = (frames, None);
    }

    /// How many steps of a path lead to the open thing at `depth`, if it lies on the path.
    pub fn taken(&self, path: usize, depth: usize) -> Option<usize> {
        self.frames[path].last().filter(|frame| frame.depth == depth).map(|frame| frame.taken)
    }

    /// Notes a name that stands where a path's step would, and is not that.
    pub fn pass_by(&mut self, path: usize, step: usize, name: &str) {
        let (wanted, seen) = (&self.withs[path].steps[step], &mut self.in_this_file[path]);
        // `<Stmts>` is where a `<Stmt>` would be, so it is no slip for that.
        let is_plural = name.strip_suffix('s') == Some(wanted);
        if !seen.was_found && seen.meant.is_none() && !is_plural && is_close(wanted, name) {
            seen.meant = Some(name.into());
        }
    }

    /// `value` is the JSON of what the path leads to, if it ends here.
    pub fn enter(&mut self, path: usize, depth: usize, taken: usize, value: Option<String>) {
        self.in_this_file[path].was_found |= value.is_some();
        let value = value.filter(|value| value != "null");
        let (count, values) = (value.is_some().into(), value.unwrap_or_default());
        self.frames[path].push(Frame { depth, taken, values, count, ..Frame::default() });
        self.members = None;
    }

    /// Ends all that is deeper than `depth`.
    pub fn leave(&mut self, depth: usize) -> Result<()> {
        for (with, frames) in self.withs.iter().zip(&mut self.frames) {
            while let Some(ended) = frames.pop_if(|frame| frame.depth > depth) {
                self.members = None;
                let hands_up = ended.taken > 0 && ended.count > 0 && !ended.holds_records;
                let Some(outer) = frames.last_mut().filter(|_| hands_up) else { continue };
                if outer.was_asked {
                    let problem = format!("{} comes after a record that needed it", with.flag());
                    let advice = "take what holds both as the record, and --explode its list";
                    return Err(Error::data(problem).advise(advice));
                } else if outer.values.len() <= MOST_INHERITED_BYTES {
                    outer.values.extend((outer.count > 0).then_some(','));
                    outer.values += &ended.values;
                    outer.count = (outer.count + ended.count).min(2);
                }
            }
        }
        Ok(())
    }

    /// Writes a record with the members before its own. One that is no object becomes `#text`.
    pub fn extend(&mut self, record: &[u8], out: &mut Vec<u8>) -> Result<()> {
        for (with, key) in self.withs.iter().zip(&self.keys) {
            let is_own = || raw::members(record).any(|(name, _)| name == with.name.as_bytes());
            if key.find(record).is_some() && is_own() {
                let problem = format!("the record has its own member {}", quote(&with.name));
                return Error::refusal(problem, "give --with another name, as in NAME=PATH");
            }
        }
        let members = self.members.take().map_or_else(|| self.gather(), Ok)?;
        out.extend_from_slice(self.members.insert(members));
        let [start, own, end]: [&[u8]; 3] = match record {
            b"\"\"" | b"null" => [b"", b"", b"}"],
            [b'{', rest @ ..] if rest.trim_ascii_start() == b"}" => [b"", b"", b"}"],
            [b'{', rest @ ..] => [b",", rest, b""],
            lone => [b",\"#text\":", lone, b"}"],
        };
        [start, own, end].iter().for_each(|part| out.extend_from_slice(part));
        Ok(())
    }

    /// An object's start with the members in it, for a record that stands here.
    fn gather(&mut self) -> Result<Vec<u8>> {
        let mut members = Vec::new();
        for (index, (with, frames)) in self.withs.iter().zip(&mut self.frames).enumerate() {
            members.push(if index == 0 { b'{' } else { b',' });
            members.extend_from_slice(self.keys[index].needle());
            members.push(b':');
            frames.iter_mut().for_each(|frame| frame.holds_records = true);
            let innermost = frames.last_mut().map(|frame| {
                frame.was_asked = true;
                (frame.count, &*frame.values)
            });
            let value = match innermost {
                _ if with.steps.is_empty() => self.file.as_deref().map(as_json),
                Some((_, values)) if values.len() > MOST_INHERITED_BYTES => {
                    return Err(with.too_large().with_kind(howdah_record::Kind::Usage));
                }
                Some((1, value)) => Some(value.into()),
                Some((2, values)) => Some(format!("[{values}]").into()),
                _ => None,
            };
            let seen = &mut self.in_this_file[index];
            *(if value.is_some() { &mut seen.was_found } else { &mut seen.was_missed }) = true;
            self.had_no_file |= with.steps.is_empty() && value.is_none();
            members.extend_from_slice(value.as_deref().unwrap_or(b"null"));
        }
        Ok(members)
    }

    /// Judges the file that has just ended, and forgets it.
    pub fn take_lacks(&mut self) -> Vec<Lack> {
        let mut lacks = Vec::new();
        for (index, with) in self.withs.iter().enumerate() {
            let Sightings { was_found, was_missed, meant } =
                std::mem::take(&mut self.in_this_file[index]);
            self.in_earlier_files[index].was_found |= was_found;
            self.in_earlier_files[index].was_missed |= was_missed;
            let problem = meant.filter(|_| was_missed).map(|meant| {
                let (flag, name, meant) = (with.flag(), quote(&with.name), quote(meant));
                format!(
                    "{flag} matches nothing (did you mean {meant}?); --optional {name} allows that"
                )
            });
            lacks.extend(
                (!was_found && !with.is_optional).then(|| Lack { subject: with.flag(), problem }),
            );
        }
        lacks
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let seen = self.in_this_file.iter().zip(&self.in_earlier_files);
        let unmatched = self.withs.iter().zip(seen).filter(|(with, (now, earlier))| {
            let is_sought = !with.steps.is_empty() && !with.is_optional;
            is_sought
                && (now.was_missed || earlier.was_missed)
                && !now.was_found
                && !earlier.was_found
        });
        let finding = |(with, _): (&With, _)| {
            let message = format!("{} matches nothing outside the records", with.flag());
            Finding { subject: message.clone(), message, severity: Severity::WarnIfEverywhere }
        };
        unmatched.map(finding).chain(self.had_no_file.then(Finding::of_no_file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heritage(flag: &str) -> Heritage {
        Heritage::new(With::parse_all(&[flag.into()], &[]).unwrap())
    }

    fn extended(heritage: &mut Heritage, record: &str) -> Result<String> {
        let mut out = Vec::new();
        heritage.extend(record.as_bytes(), &mut out).map(|()| String::from_utf8(out).unwrap())
    }

    #[test]
    fn any_record_becomes_an_object_that_starts_with_the_members() {
        let mut heritage = heritage("f=#file");
        heritage.name_file(Some("a\"b"));
        for (record, rest) in [
            ("{ }", ""),
            ("\"\"", ""),
            (r#"{"n":"f"}"#, r#","n":"f""#),
            ("[7]", r##","#text":[7]"##),
        ] {
            assert_eq!(
                extended(&mut heritage, record).unwrap(),
                format!(r#"{{"f":"a\"b"{rest}}}"#)
            );
        }
        assert!(extended(&mut heritage, r#"{"f":1}"#).is_err());
    }

    #[test]
    fn values_add_up_until_a_record_has_taken_them() {
        let mut heritage = heritage("v=a");
        heritage.enter(0, 1, 0, None);
        let find = |heritage: &mut Heritage, value: &str| {
            heritage.enter(0, 2, 1, Some(value.into()));
            heritage.leave(1)
        };
        ["1", "null", "2"].iter().for_each(|value| find(&mut heritage, value).unwrap());
        assert_eq!(extended(&mut heritage, "{}").unwrap(), r#"{"v":[1,2]}"#);
        assert!(find(&mut heritage, "3").is_err());
    }
}
