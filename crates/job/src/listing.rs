//! The files that paths, folders and globs name.

use std::collections::HashSet;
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
    pub paths: Vec<String>,
    /// Each once, in the order given.
    pub files: Vec<InputFile>,
    /// The files and folders that were left out, other than markers.
    pub hidden: Vec<String>,
    column_files: Vec<InputFile>,
}

pub fn stamp(metadata: Metadata) -> String {
    format!("{} {}.{}", metadata.ino(), metadata.mtime(), metadata.mtime_nsec())
}

impl Listing {
    pub fn of(paths: &[String], storage: &Storage) -> Result<Self> {
        let mut listing = Self { paths: paths.into(), ..Self::default() };
        for path in paths {
            let before = listing.files.len();
            match Location::parse(path) {
                Location::Local(path) => listing.add_local(&path)?,
                Location::Remote(uri) => listing.add_remote(&uri, storage)?,
            }
            if listing.files.len() == before {
                let problem = "holds no files, other than those whose names start with _ or .";
                return Err(Error::usage(format!("{path} {problem}")));
            }
        }
        let names: HashSet<_> = listing.files.iter().map(|file| &*file.name).collect();
        // The rejects beside a result are a marker of ours.
        listing.hidden.retain(|name| !names.contains(name.trim_end_matches(REJECTS_SUFFIX)));
        let mut seen = HashSet::new();
        listing.files.retain(|file| seen.insert(file.location.clone()));
        Ok(listing)
    }

    fn add_local(&mut self, given: &Path) -> Result<()> {
        let pattern = Pattern::parse(given)?;
        let is_here = pattern.root.as_os_str().is_empty();
        let root = if is_here { Path::new(".") } else { &pattern.root };
        let mut walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let (exists, mut has_matches) = (root.exists() && !given.as_os_str().is_empty(), false);
        while let Some(entry) = walk.next().filter(|_| exists) {
            let is_folder = entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let path = path.unwrap_or(root).to_owned();
            let relative = path.strip_prefix(root).unwrap_or(&path);
            let name = if is_here { relative } else { &path }.display().to_string();
            let fate = pattern.fate(relative);
            has_matches |= !matches!(fate, Fate::Outside | Fate::OnTheWay);
            match fate {
                Fate::Read if !path.is_dir() => self.files.push(local_file(name, &path)?),
                Fate::Read | Fate::OnTheWay if path.is_dir() => {
                    entry.map_err(|error| Error::io(name)(error.into()))?;
                    continue;
                }
                Fate::Marker if path.ends_with(COLUMNS_FILE) => {
                    self.column_files.push(local_file(name, &path)?);
                }
                Fate::Hidden => self.hidden.push(name),
                _ => {}
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
        let absent = Error::new(Kind::Io, "no such file, folder or match").about(given.display());
        has_matches.then_some(()).ok_or(absent.advise("a file in HDFS is written hdfs:///path"))
    }

    /// Hadoop does the matching, and lists the matches to any depth.
    fn add_remote(&mut self, uri: &str, storage: &Storage) -> Result<()> {
        let advice = "check the path, and that HADOOP_CONF_DIR has the cluster's settings";
        let advise = |why: Error| if why.kind == Kind::Io { why.advise(advice) } else { why };
        let pattern = Pattern::parse(split_uri(uri).1.as_ref())?;
        for file in storage.fs(&["-ls", "-R", uri]).map_err(advise)?.lines().flat_map(remote_file) {
            let names = Path::new(split_uri(&file.name).1).iter();
            let relative: PathBuf = names.skip(pattern.root.iter().count()).collect();
            let is_in_view = pattern.concealment(&relative.with_file_name("")).is_none();
            match pattern.concealment(&relative) {
                None => self.files.push(file),
                Some(Fate::Hidden) => self.hidden.push(file.name),
                _ if is_in_view && relative.ends_with(COLUMNS_FILE) => self.column_files.push(file),
                _ => {}
            }
        }
        Ok(())
    }

    /// What an earlier job's `_columns` says of the files.
    pub fn schema(&self, storage: &Storage) -> Result<Schema> {
        let (lists, mut columns) = (Vec::from_iter(&self.column_files), None);
        storage.read_each(&lists, &mut |file, bytes| {
            let row = io::read_to_string(bytes).map_err(Error::io(&file.name))?;
            let names = tsv::split_names(row.trim_end_matches(['\n', '\r']).as_bytes());
            let is_same = *columns.get_or_insert_with(|| names.clone()) == names;
            let problem = format!("{} names other columns than {}", file.name, lists[0].name);
            is_same.then_some(()).ok_or(Error::usage(problem))
        })?;
        let folder = |file: &InputFile| Path::new(&file.name).with_file_name("");
        let folders: HashSet<_> = self.column_files.iter().map(folder).collect();
        let are_all_ours = self.files.iter().all(|file| folders.contains(&folder(file)));
        Ok(Schema::of(if are_all_ours { Format::Rows } else { Format::Unknown }, columns))
    }

    /// Fails if a file has been written to, replaced or removed since it was listed.
    pub fn check_unchanged(&self, storage: &Storage) -> Result<()> {
        let now = Self::of(&self.paths, storage).map_err(|gone| gone.about("the input changed"))?;
        let state = |file: &InputFile| (file.location.clone(), file.size, file.stamp.clone());
        let now: HashSet<_> = now.files.iter().map(state).collect();
        let other = self.files.iter().find(|file| !now.contains(&state(file)));
        other.map_or(Ok(()), |file| Err(changed(&file.name)))
    }
}

fn local_file(name: String, path: &Path) -> Result<InputFile> {
    let metadata = path.metadata().map_err(Error::io(&name))?;
    if !metadata.is_file() {
        let problem = format!("{name} is not a regular file");
        return Err(Error::usage(problem).advise("pipe a stream straight into the tools"));
    }
    let path = File::open(path).and_then(|_| path.canonicalize()).map_err(Error::io(&name))?;
    let (location, size) = (Location::Local(path), metadata.len());
    Ok(InputFile { name, location, size, stamp: stamp(metadata), split: None })
}

/// From `-rw-r--r-- 3 user group SIZE DATE TIME URI`. Some stores leave out the user and the
/// group, so this counts from the URI.
fn remote_file(line: &str) -> Option<InputFile> {
    let (facts, uri) = line.split_at(line[..line.find(":/")?].rfind(' ')? + 1);
    let [.., size, date, time] = Vec::from_iter(facts.split_whitespace())[..] else { return None };
    let (size, stamp) = (size.parse().ok()?, format!("{date} {time}"));
    let (name, location) = (uri.into(), Location::Remote(uri.into()));
    line.starts_with('-').then_some(InputFile { name, location, size, stamp, split: None })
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
        let (paths, storage) =
            ([at(""), at("a")], Storage(howdah_hadoop::installation::Hadoop::new(&[], false)));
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

        assert_eq!(listing.check_unchanged(&storage), Ok(()));
        fs::rename(at("_c"), at("b")).unwrap();
        assert_eq!(listing.check_unchanged(&storage), Err(changed(&at("b"))));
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
