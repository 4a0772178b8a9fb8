//! The files that paths, folders and globs name.

use std::collections::{HashMap, HashSet};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use howdah_hadoop::streaming::split_uri;
use howdah_record::{Error, Format, Kind, Result, Schema, tsv};
use walkdir::WalkDir;

use crate::pattern::{COLUMNS_FILE, Fate, Pattern, REJECTS_SUFFIX};
use crate::storage::{InputFile, Location, Storage, changed};

#[derive(Default)]
pub struct Listing {
    /// Each once, in the order given.
    pub files: Vec<InputFile>,
    /// The files and folders that were left out, other than markers.
    pub hidden: Vec<String>,
    column_files: Vec<InputFile>,
}

pub fn stamp(metadata: &Metadata) -> String {
    format!("{} {}.{}", metadata.ino(), metadata.mtime(), metadata.mtime_nsec())
}

/// The pattern of a local path, which is literal if something has that very name.
pub fn local_pattern(path: &Path) -> Result<Pattern> {
    if path.symlink_metadata().is_ok() { Ok(Pattern::literal(path)) } else { Pattern::parse(path) }
}

impl Listing {
    pub fn of(paths: &[String], storage: &Storage) -> Result<Self> {
        let mut listing = Self::default();
        for path in paths {
            let before = listing.files.len();
            let has_matches = match Location::parse(path) {
                Location::Local(path) => listing.add_local(&local_pattern(&path)?)?,
                Location::Remote(uri) => listing.add_remote(&uri, storage).map(|()| true)?,
            };
            if !has_matches {
                let error = Error::new(Kind::Io, "no such file, folder or match").in_file(path);
                return Err(error.advise("a file in HDFS is written hdfs:///path"));
            }
            if listing.files.len() == before {
                return Err(Error::usage(format!(
                    "{path} holds no files, other than those whose names start with _ or ."
                )));
            }
        }
        let names: HashSet<_> = listing.files.iter().map(|file| &*file.name).collect();
        let belongs_to_a_result = |name: &str| {
            name.strip_suffix(REJECTS_SUFFIX).is_some_and(|result| names.contains(result))
        };
        listing.hidden.retain(|name| !belongs_to_a_result(name) && !names.contains(&**name));
        let mut seen = HashSet::new();
        listing.files.retain(|file| seen.insert(file.location.clone()));
        Ok(listing)
    }

    /// Gives whether anything matched.
    fn add_local(&mut self, pattern: &Pattern) -> Result<bool> {
        let is_here = pattern.root.as_os_str().is_empty();
        let root = if is_here { Path::new(".") } else { &pattern.root };
        let mut has_matches = false;
        let mut walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = walk.next().filter(|_| root.symlink_metadata().is_ok()) {
            let path = entry
                .as_ref()
                .map_or_else(|error| error.path().unwrap_or(root), |entry| entry.path());
            let relative = path.strip_prefix(root).unwrap_or(path);
            let (fate, name) = (
                pattern.fate(relative),
                if is_here { relative } else { path }.display().to_string(),
            );
            has_matches |= !matches!(fate, Fate::Outside | Fate::OnTheWay);
            match fate {
                Fate::Marker if path.ends_with(COLUMNS_FILE) => {
                    self.column_files.push(local_file(name, path)?)
                }
                Fate::Hidden => self.hidden.push(name),
                Fate::Outside | Fate::Marker => {}
                Fate::OnTheWay if !path.is_dir() => {}
                Fate::OnTheWay | Fate::Read => {
                    let entry = entry.map_err(|error| Error::io(&name)(error.into()))?;
                    if !entry.file_type().is_dir() {
                        self.files.push(local_file(name, entry.path())?);
                    }
                    continue;
                }
            }
            if entry.is_ok_and(|entry| entry.file_type().is_dir()) {
                walk.skip_current_dir();
            }
        }
        Ok(has_matches)
    }

    /// Hadoop does the matching, and lists the matches to any depth.
    fn add_remote(&mut self, uri: &str, storage: &Storage) -> Result<()> {
        let advice = "check the path, and that HADOOP_CONF_DIR has the cluster's settings";
        let lines = storage.fs(&["-ls", "-R", uri]).map_err(|error| error.advise(advice))?;
        let pattern = Pattern::parse(Path::new(split_uri(uri).1))?;
        for file in lines.lines().filter_map(remote_file) {
            let relative: PathBuf = Path::new(split_uri(&file.name).1)
                .iter()
                .skip(pattern.root.iter().count())
                .collect();
            let is_in_the_open =
                || relative.parent().is_some_and(|folder| pattern.concealment(folder).is_none());
            match pattern.concealment(&relative) {
                None => self.files.push(file),
                Some(Fate::Hidden) => self.hidden.push(file.name),
                Some(_) if relative.ends_with(COLUMNS_FILE) && is_in_the_open() => {
                    self.column_files.push(file)
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// What an earlier job's `_columns` says of the files.
    pub fn schema(&self, storage: &Storage) -> Result<Schema> {
        let (column_files, mut columns) = (Vec::from_iter(&self.column_files), None);
        storage.read_each(&column_files, |file, bytes| {
            let row = io::read_to_string(bytes).map_err(Error::io(&file.name))?;
            let names = tsv::split_names(row.trim_end_matches(['\n', '\r']).as_bytes());
            if *columns.get_or_insert_with(|| names.clone()) == names {
                return Ok(());
            }
            Err(Error::usage(format!(
                "{} names other columns than {}",
                file.name, column_files[0].name
            )))
        })?;
        let folder = |file: &InputFile| Path::new(&file.name).parent().map(Path::to_owned);
        let folders: HashSet<_> = self.column_files.iter().map(folder).collect();
        let are_all_ours = self.files.iter().all(|file| folders.contains(&folder(file)));
        Ok(Schema::of(if are_all_ours { Format::Rows } else { Format::Unknown }, columns))
    }

    /// Fails if a file has been written to, replaced or removed since it was listed.
    pub fn check_unchanged(&self, paths: &[String], storage: &Storage) -> Result<()> {
        let now = Self::of(paths, storage).map_err(|error| error.about("the input has changed"))?;
        let now: HashMap<_, _> =
            now.files.iter().map(|file| (&file.location, (file.size, &file.stamp))).collect();
        let is_changed =
            |file: &&InputFile| now.get(&file.location) != Some(&(file.size, &file.stamp));
        self.files.iter().find(is_changed).map_or(Ok(()), |file| Err(changed(&file.name)))
    }
}

fn local_file(name: String, path: &Path) -> Result<InputFile> {
    let metadata = path.metadata().map_err(Error::io(&name))?;
    if !metadata.is_file() {
        let problem = format!("{name} is not a regular file");
        return Err(Error::usage(problem).advise("pipe a stream straight into the tools"));
    }
    let path = File::open(path).and_then(|_| path.canonicalize()).map_err(Error::io(&name))?;
    Ok(InputFile {
        name,
        location: Location::Local(path),
        size: metadata.len(),
        stamp: stamp(&metadata),
        split: None,
    })
}

/// From `-rw-r--r-- 3 user group SIZE DATE TIME URI`. Some stores leave out the user and the
/// group, so this counts from the URI.
fn remote_file(line: &str) -> Option<InputFile> {
    let (facts, uri) = line.split_at(line[..line.find(":/")?].rfind(' ')? + 1);
    let [.., size, date, time] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (size, stamp) = (size.parse().ok()?, format!("{date} {time}"));
    let location = Location::Remote(uri.into());
    line.starts_with('-').then(|| InputFile {
        name: uri.into(),
        location,
        size,
        stamp,
        split: None,
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_gives_its_files_once_and_names_what_it_hides() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name).display().to_string();
        fs::create_dir(at(".git")).unwrap();
        for name in ["b", "a", "a.rejects.jsonl", "_SUCCESS", "_c", ".git/d", "_columns"] {
            fs::write(at(name), "x\ty\n").unwrap();
        }
        let (paths, storage) = ([at(""), at("a")], Storage(None));
        let listing = Listing::of(&paths, &storage).unwrap();
        assert_eq!(
            Vec::from_iter(listing.files.iter().map(|file| file.name.clone())),
            [at("a"), at("b")]
        );
        assert_eq!(listing.hidden, [at(".git"), at("_c")]);
        assert_eq!(
            listing.schema(&storage),
            Ok(Schema::of(Format::Rows, Some(vec!["x".into(), "y".into()])))
        );

        assert_eq!(listing.check_unchanged(&paths, &storage), Ok(()));
        fs::rename(at("_c"), at("b")).unwrap();
        assert_eq!(listing.check_unchanged(&paths, &storage), Err(changed(&at("b"))));
    }

    #[test]
    fn a_remote_line_gives_a_file_with_or_without_its_owner() {
        for owner in ["ann staff", ""] {
            let file =
                remote_file(&format!("-rw-r--r-- 3 {owner} 12 2024-05-01 10:00 s3a://b/a b"))
                    .unwrap();
            assert_eq!((&*file.name, file.size), ("s3a://b/a b", 12));
        }
        assert_eq!(remote_file("drwxr-xr-x - ann staff 0 2024-05-01 10:00 hdfs:///d"), None);
    }
}
