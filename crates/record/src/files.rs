//! From stored bytes to the files that they hold: one, perhaps compressed, or an archive's members.
//!
//! A member's name is only ever text. Nothing here makes a path of it.

mod names;
mod open;
mod packing;
mod pattern;
mod tar;
mod zip;

use std::io::{self, Cursor, Read};
use std::path::Path;

use names::has_familiar_ending;
pub use names::{
    COLUMNS_FILE, MANIFEST_FILE, NEXT_MANIFEST_FILE, NEXT_REJECTS_FILE, NULL_PARTITION, Only,
    REJECTS_FILE, REJECTS_SUFFIX, SCHEMA_FILE, STATEMENTS_FILE, SUCCESS_FILE, TEMPORARY_PREFIX,
    is_hidden, is_marker, is_named_as_archive, is_named_as_packed,
};
pub use open::open;
pub use packing::{Packing, peek, plain_text};
pub use pattern::{Fate, Pattern};

use crate::codec::bare_name;
use crate::{Account, Error, Input, LeftOut, Provenance, Result, Tally};

/// An archive can be made to hold itself.
const MOST_LAYERS: usize = 16;
const UNPICKED_ADVICE: &str = "--only opens one if a glob names it, as in '*.dat/*.xml'";

/// Takes one file after another.
pub type Visit<'a> = dyn FnMut(Input) -> Result<()> + 'a;

/// A file as it is kept.
pub struct Stored<'a> {
    pub name: &'a str,
    pub bytes: &'a mut dyn Read,
    /// Where it is on this machine. A zip from anywhere else must first be copied.
    pub path: Option<&'a Path>,
    pub provenance: Provenance,
}

/// As many bytes as are taken, or else the error that the function makes.
pub struct Exactly<R, F>(pub io::Take<R>, pub F);

impl<R: Read, F: Fn() -> Error> Read for Exactly<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(self.1().into()),
            len => Ok(len),
        }
    }
}

/// What an archive lists, other than a folder: its name there, and its bytes unless it is a link.
type Member<'a> = dyn FnMut(&[u8], Option<&mut dyn Read>) -> Result<()> + 'a;

#[derive(Default)]
pub struct Unpacker {
    only: Only,
    /// The files go to a command that is not ours, which may read any format.
    pub takes_any_format: bool,
    files: u64,
    hidden: LeftOut,
    links: LeftOut,
    unpicked: LeftOut,
}

impl Unpacker {
    pub fn new(only: Only) -> Self {
        Self { only, ..Self::default() }
    }

    pub fn read(&mut self, stored: Stored, visit: &mut Visit) -> Result<()> {
        let name = stored.name;
        match self.admits(name, stored.provenance) {
            true => self.open(stored, name, 0, visit),
            false => Ok(()),
        }
    }

    /// Whether a file is worth opening. One that is not, and may yet be an archive, is counted.
    pub fn admits(&mut self, name: &str, provenance: Provenance) -> bool {
        let may_hold = self.only.may_hold(name, provenance);
        if !may_hold && !has_familiar_ending(name) {
            self.unpicked.note_file(name);
        }
        may_hold
    }

    /// How many files there were, and what was left out.
    pub fn account(&self) -> Account {
        let findings = [
            self.hidden.finding("hidden members of archives", "--only picks those that it spells"),
            self.links.finding("links in archives", "what they lead to is read if it is a member"),
            self.unpicked.finding("possible archives", UNPICKED_ADVICE),
        ];
        let tally = Tally { files: self.files, ..Tally::default() };
        Account { tally, findings: findings.into_iter().flatten().collect(), ..Account::default() }
    }

    /// `label` is as much of the name as still describes the bytes, under so many `layers`.
    fn open(
        &mut self,
        stored: Stored,
        label: &str,
        layers: usize,
        visit: &mut Visit,
    ) -> Result<()> {
        let Stored { name, bytes, path, provenance } = stored;
        if layers > MOST_LAYERS {
            let problem = format!("packed more than {MOST_LAYERS} times over, which is the limit");
            return Err(Error::data(problem).in_file(name));
        }
        let head = peek(bytes).map_err(Error::reading(name))?;
        let packing = Packing::of(label, &head);
        let mut bytes = Cursor::new(head).chain(bytes);
        let wants_data = !self.takes_any_format && self.only.is_empty();
        let mut member = |own: &[u8], bytes: Option<&mut dyn Read>| {
            self.member(name, &String::from_utf8_lossy(own), bytes, layers, visit)
        };
        match packing {
            Packing::Compressed(codec) => {
                let bytes = &mut codec.unpack(bytes).map_err(Error::reading(name))?;
                let inner = Some(bare_name(label)).filter(|inner| *inner != label);
                let content = Stored { name, bytes, path: None, provenance };
                self.open(content, inner.unwrap_or_default(), layers + 1, visit)
            }
            Packing::Zip => zip::read(name, &mut bytes, path, wants_data, &mut member),
            Packing::Tar => tar::read(name, &mut bytes, &mut member),
            _ if !self.only.picks(name) => Ok(()),
            Packing::Foreign(_) if !self.takes_any_format => packing.require_text(name),
            _ => {
                self.files += 1;
                visit(Input { provenance, ..Input::whole(name, bytes) })
            }
        }
    }

    fn member(
        &mut self,
        archive: &str,
        own: &str,
        bytes: Option<&mut dyn Read>,
        layers: usize,
        visit: &mut Visit,
    ) -> Result<()> {
        let steps = Vec::from_iter(own.split('/').filter(|step| !["", "."].contains(step)));
        let (name, provenance) = (&format!("{archive}/{}", steps.join("/")), Provenance::OneOfMany);
        let hides = |step: &&&str| **step != ".." && is_hidden(step) && !self.only.spells(step);
        match (steps.iter().find(hides), bytes) {
            (Some(step), _) if is_marker(step) || !self.only.may_hold(name, provenance) => {}
            (Some(_), _) => self.hidden.note_file(name),
            _ if !self.admits(name, provenance) => {}
            (None, None) => self.links.note_file(name),
            (None, Some(bytes)) => {
                let stored = Stored { name, bytes, path: None, provenance };
                return self.open(stored, name, layers + 1, visit);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, Write};

    use super::*;
    use crate::{Kind, Tolerance};

    type Members<'a> = &'a [(&'a str, &'a [u8])];

    fn zip(members: Members) -> Vec<u8> {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        for &(name, content) in members {
            let (mut entry, config) = archive.new_file(name).start().unwrap();
            let mut writer = config.wrap(&mut entry);
            writer.write_all(content).unwrap();
            let descriptor = writer.finish().unwrap().1;
            entry.finish(descriptor).unwrap();
        }
        archive.finish().unwrap()
    }

    fn tar(members: Members) -> Vec<u8> {
        let mut archive = ::tar::Builder::new(Vec::new());
        for &(name, content) in members {
            let mut header = ::tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            archive.append_data(&mut header, name, content).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn gzip(content: &[u8]) -> Vec<u8> {
        let mut packed = Vec::new();
        flate2::read::GzEncoder::new(content, Default::default()).read_to_end(&mut packed).unwrap();
        packed
    }

    /// Each file as `NAME=CONTENT`, and then the warnings.
    fn files(name: &str, mut bytes: &[u8], only: &[&str]) -> Result<Vec<String>> {
        let only = Vec::from_iter(only.iter().map(|glob| glob.to_string()));
        let (mut unpacker, mut found) = (Unpacker::new(Only::new(&[only])?), Vec::new());
        let stored = Stored { name, bytes: &mut bytes, path: None, provenance: Provenance::File };
        unpacker.read(stored, &mut |file| {
            let content = io::read_to_string(file.feed).map_err(Error::reading(&file.name))?;
            found.push(format!("{}={content}", file.name));
            Ok(())
        })?;
        Ok([found, unpacker.account().judge(Tolerance::ANY, true)?].concat())
    }

    #[test]
    fn archives_nest_and_a_name_may_come_twice() {
        let inner = zip(&[("a", b"1"), ("a", b"2"), ("d/b.gz", &gzip(b"3"))]);
        let outer = gzip(&tar(&[("./in.zip", &inner), ("c", b"")]));
        let expected = ["x/in.zip/a=1", "x/in.zip/a=2", "x/in.zip/d/b.gz=3", "x/c="];
        assert_eq!(files("x", &outer, &[]).unwrap(), expected);
        let picked = files("x", &outer, &["B"]).unwrap();
        assert!(
            matches!(&picked[..], [b, warning] if b == expected[2] && warning.contains(": 3;"))
        );
        assert_eq!(files("x", &outer, &["*.zip", "c"]).unwrap(), expected);
    }

    #[test]
    fn hidden_members_are_counted_unless_they_are_spelt() {
        let archive = zip(&[("_SUCCESS", b""), ("__MACOSX/._a", b"1"), ("_b", b"2")]);
        let found = files("x", &archive, &[]).unwrap();
        assert!(
            found.len() == 1 && found[0].contains(r#"left out: 2; the first is "x/__MACOSX/._a""#)
        );
        assert_eq!(files("x", &archive, &["_b"]).unwrap(), ["x/_b=2"]);
    }

    #[test]
    fn an_archive_that_is_cut_anywhere_is_an_error_that_names_it() {
        let members: Members = &[("a", b"one\n"), ("b", b"two\n")];
        let whole_tar = tar(members);
        // One of the two blocks that end a tar is proof enough.
        let tar_len = whole_tar.len() - 512;
        for (name, bytes) in [("x.zip", &zip(members)[..]), ("x.tar", &whole_tar[..tar_len])] {
            assert!(files(name, bytes, &[]).is_ok());
            for len in 0..bytes.len() {
                let error = files(name, &bytes[..len], &[]).unwrap_err();
                assert!(error.kind == Kind::Data && error.to_string().starts_with(name), "{error}");
            }
        }
    }

    #[test]
    fn no_changed_byte_of_a_zip_changes_a_content_or_loses_a_member() {
        let archive = zip(&[("a", b"one"), ("b", b"two")]);
        for (at, bit) in (0..archive.len()).flat_map(|at| [(at, 1), (at, 0x80)]) {
            let mut damaged = archive.clone();
            damaged[at] ^= bit;
            if let Ok(found) = files("x.zip", &damaged, &[]) {
                let has = |content| found.iter().any(|file| file.ends_with(content));
                assert!(has("=one") && has("=two"), "byte {at} gives {found:?}");
            }
        }
    }

    #[test]
    fn joined_tars_are_read_and_joined_zips_refused() {
        assert_eq!(files("x", &tar(&[("a", b"1")]).repeat(2), &[]).unwrap().len(), 2);
        assert!(files("x", &zip(&[("a", b"1")]).repeat(2), &[]).is_err());
    }

    #[test]
    fn packing_has_a_limit() {
        let deep = (0..=MOST_LAYERS).fold(b"1".to_vec(), |content, _| gzip(&content));
        assert!(files("x", &deep, &[]).unwrap_err().problem.contains("limit"));
    }
}
