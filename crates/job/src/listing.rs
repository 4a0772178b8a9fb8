//! The files that paths, folders and globs name.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use howdah_hadoop::uri::split_uri;
use howdah_record::files::{COLUMNS_FILE, Fate, Pattern, REJECTS_SUFFIX};
use howdah_record::{Error, Format, Kind, Result, Schema, time, tsv};
use walkdir::{DirEntry, WalkDir};

use crate::location::{InputFile, Location, changed};
use crate::manifest;
use crate::storage::{Storage, listed_uri};

/// A remote listing gives times by the minute, and this leaves room for clocks that differ.
const JUST_NOW: Duration = Duration::from_secs(180);

type Files = Vec<InputFile>;
const NANOSECONDS: i64 = 1_000_000_000;

#[derive(Default)]
pub struct Listing {
    pub paths: Vec<String>,
    may_be_empty: bool,
    /// Each once, in the order given. The plan shares them.
    pub files: Arc<Vec<InputFile>>,
    /// The files and folders that were left out, other than markers.
    pub hidden: Vec<String>,
    pub manifests: Vec<InputFile>,
    column_files: Vec<InputFile>,
    /// The remote files that could be written again within their minute, and their exact times.
    fresh: (Vec<InputFile>, Vec<u8>),
}

/// Of a local file. A remote one's is the second in which its minute began.
pub fn stamp(metadata: Metadata) -> u64 {
    let facts =
        [metadata.ino(), metadata.len(), metadata.mtime() as u64, metadata.mtime_nsec() as u64];
    xxhash_rust::xxh3::xxh3_64_with_seed(facts.map(u64::to_le_bytes).as_flattened(), metadata.dev())
}

/// A folder's content comes before a longer name that starts like the folder's.
fn by_path(one: &str, other: &str) -> std::cmp::Ordering {
    let same = one.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let next = |name: &str| name.as_bytes().get(same).map(|&byte| (byte != b'/', byte));
    next(one).cmp(&next(other))
}

impl Listing {
    /// With `may_be_empty`, a folder or a glob need not give any file.
    pub fn of(paths: &[String], storage: &Storage, may_be_empty: bool) -> Result<Self> {
        let (mut listing, mut files) = (Self { may_be_empty, ..Self::default() }, Vec::new());
        for path in paths {
            let before = (files.len(), listing.hidden.len());
            match Location::parse(path) {
                Location::Local(path) => listing.add_local(&path, &mut files)?,
                Location::Remote(uri) => listing.add_remote(&uri, storage, &mut files)?,
            }
            if files.len() == before.0 && !may_be_empty {
                let problem = "holds no files, other than those whose names start with _ or .";
                return Err(Error::usage(format!("{path} {problem}")));
            }
            files[before.0..].sort_unstable_by(|one, other| by_path(&one.name, &other.name));
            listing.hidden[before.1..].sort_unstable_by(|one, other| by_path(one, other));
        }
        // The rejects beside a result are a marker of ours.
        let result = |hidden: &str| hidden.trim_end_matches(REJECTS_SUFFIX).to_owned();
        let mut unmet =
            HashSet::<String>::from_iter(listing.hidden.iter().map(|name| result(name)));
        files.iter().for_each(|file| _ = unmet.remove(&file.name));
        listing.hidden.retain(|name| unmet.contains(&result(name)));
        drop_repeats(&mut files);
        listing.fresh.0 = freshest(&files);
        listing.fresh.1 = storage.exact_times(&listing.fresh.0)?;
        Ok(Self { paths: paths.into(), files: files.into(), ..listing })
    }

    fn add_local(&mut self, given: &Path, files: &mut Files) -> Result<()> {
        let pattern = Pattern::parse(given)?;
        let is_here = pattern.root.as_os_str().is_empty();
        let root = if is_here { Path::new(".") } else { &pattern.root };
        let mut walk = WalkDir::new(root).follow_links(true).into_iter();
        let (exists, mut has_matches) = (root.exists() && !given.as_os_str().is_empty(), false);
        while let Some(entry) = walk.next().filter(|_| exists) {
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let path = path.unwrap_or(root).to_owned();
            let is_folder =
                entry.as_ref().map_or_else(|_| path.is_dir(), |it| it.file_type().is_dir());
            let relative = path.strip_prefix(root).unwrap_or(&path);
            let own = if is_here { relative } else { &path };
            let is_link = entry.as_ref().is_ok_and(DirEntry::path_is_symlink);
            let fate = pattern.fate(relative);
            has_matches |= !matches!(fate, Fate::Outside | Fate::OnTheWay);
            match fate {
                Fate::Read if !is_folder => files.push(local_file(own, is_link)?),
                Fate::Read | Fate::OnTheWay if is_folder => {
                    entry.map_err(|error| Error::io(own.display())(error.into()))?;
                    continue;
                }
                Fate::Marker if !is_folder => self.add_marker(&path, || local_file(own, false))?,
                Fate::Hidden => self.hidden.push(own.display().to_string()),
                _ => {}
            }
            if is_folder && entry.is_ok() {
                walk.skip_current_dir();
            }
        }
        self.column_files.sort_by(|one, other| by_path(&one.name, &other.name));
        let absent = Error::new(Kind::Io, "no such file, folder or match").about(given.display());
        let is_there = has_matches || exists && self.may_be_empty;
        is_there.then_some(()).ok_or(absent.advise("a file in HDFS is written hdfs:///path"))
    }

    /// Keeps those that describe their folder.
    fn add_marker(&mut self, path: &Path, file: impl FnOnce() -> Result<InputFile>) -> Result<()> {
        match &*path.file_name().unwrap_or_default().to_string_lossy() {
            COLUMNS_FILE => self.column_files.push(file()?),
            name if manifest::is_manifest(name) => self.manifests.push(file()?),
            _ => {}
        }
        Ok(())
    }

    /// Hadoop does the matching, and lists the matches to any depth.
    fn add_remote(&mut self, uri: &str, storage: &Storage, files: &mut Files) -> Result<()> {
        let advice = "check the path, and that HADOOP_CONF_DIR has the cluster's settings";
        let advise = |why: Error| if why.kind == Kind::Io { why.advise(advice) } else { why };
        if split_uri(uri).1.contains(':') {
            let problem = format!("Hadoop cannot be given {uri}, whose path has a colon");
            return Error::refusal(problem, "name a folder round it, and pick files with --only");
        }
        let pattern = Pattern::parse(split_uri(uri).1.as_ref())?;
        let listed = match self.may_be_empty && pattern.has_wildcards() {
            true => storage.list_if_there(uri),
            false => storage.fs(&["-ls", "-R", uri]),
        };
        for file in listed.map_err(advise)?.lines().flat_map(remote_file) {
            let names = Path::new(split_uri(&file.name).1).iter();
            let relative: PathBuf = names.skip(pattern.root.iter().count()).collect();
            let is_in_view = pattern.concealment(&relative.with_file_name("")).is_none();
            match pattern.concealment(&relative) {
                None => files.push(file),
                Some(Fate::Hidden) => self.hidden.push(file.name),
                _ if is_in_view => self.add_marker(&relative, || Ok(file))?,
                _ => {}
            }
        }
        Ok(())
    }

    /// What an earlier job's `_columns` says of the files.
    pub fn schema(&self, storage: &Storage) -> Result<Schema> {
        let (lists, mut columns) = (&self.column_files, None);
        storage.read_each(lists, &mut |file, bytes, _| {
            let row = io::read_to_string(bytes).map_err(Error::io(&file.name))?;
            let names = tsv::split_names(row.trim_end_matches(['\n', '\r']).as_bytes());
            let is_same = *columns.get_or_insert_with(|| names.clone()) == names;
            let problem = format!("{} names other columns than {}", file.name, lists[0].name);
            is_same
                .then_some(())
                .ok_or(Error::usage(problem).advise("read those folders in separate jobs"))
        })?;
        let folder = |file: &InputFile| Path::new(&file.name).with_file_name("");
        let folders: HashSet<_> = self.column_files.iter().map(folder).collect();
        let are_all_ours = self.files.iter().all(|file| folders.contains(&folder(file)));
        Ok(Schema::of(if are_all_ours { Format::Rows } else { Format::Unknown }, columns))
    }

    /// Fails if a file has been written to, replaced or removed since it was listed.
    pub fn check_unchanged(&self, storage: &Storage) -> Result<()> {
        let mut remote = Vec::new();
        for uri in self.paths.iter().filter(|path| Location::parse(path).is_remote()) {
            let mut again = Self { may_be_empty: true, ..Self::default() };
            let listed = again.add_remote(uri, storage, &mut remote);
            listed.map_err(|gone| gone.about("the input changed"))?;
        }
        let remote =
            HashMap::<_, _>::from_iter(remote.iter().map(|it| (&it.name, (it.size, it.stamp))));
        let is_same = |file: &InputFile| match file.location() {
            Location::Local(path) => path.metadata().is_ok_and(|now| stamp(now) == file.stamp),
            Location::Remote(_) => remote.get(&file.name) == Some(&(file.size, file.stamp)),
        };
        let fail = |file: &InputFile| Err(changed(&file.name));
        self.files.iter().filter(|file| !is_same(file)).try_for_each(fail)?;

        let ((fresh, before), now) = (&self.fresh, storage.exact_times(&self.fresh.0)?);
        let times = fresh.iter().zip(before.lines().zip(now.lines()));
        times.filter(|(_, (before, now))| before != now).try_for_each(|(file, _)| fail(file))
    }
}

/// Keeps the first of the names that lead to one file. Only those that share a stamp can.
fn drop_repeats(files: &mut Files) {
    let mut stamps = Vec::from_iter(files.iter().map(|file| file.stamp));
    stamps.sort_unstable();
    let shared =
        HashSet::<u64>::from_iter(stamps.windows(2).filter(|it| it[0] == it[1]).map(|it| it[0]));
    let real = |file: &InputFile| match file.location() {
        Location::Local(path) => Location::Local(path.canonicalize().unwrap_or(path)),
        remote => remote,
    };
    let mut seen = HashSet::new();
    files.retain(|file| !shared.contains(&file.stamp) || seen.insert(real(file)));
}

/// The remote files of the latest minute, if that is just now.
fn freshest(files: &[InputFile]) -> Vec<InputFile> {
    let remote = || {
        files.iter().filter(|file| file.location().is_remote() && file.nameable_folder().is_none())
    };
    let is_recent = |&second: &u64| {
        SystemTime::UNIX_EPOCH + Duration::from_secs(second) + JUST_NOW > SystemTime::now()
    };
    let latest = remote().map(|file| file.stamp).max().filter(is_recent);
    remote().filter(|file| Some(file.stamp) == latest).cloned().collect()
}

fn local_file(path: &Path, is_link: bool) -> Result<InputFile> {
    let name = path.to_string_lossy().into_owned();
    let metadata = path.metadata().map_err(Error::io(&name))?;
    if !metadata.is_file() {
        let problem = format!("{name} is not a regular file");
        return Err(Error::usage(problem).advise("pipe a stream straight into the tools"));
    }
    let path = if is_link { path.canonicalize().map_err(Error::io(&name))? } else { path.into() };
    let modified_ns =
        metadata.mtime().saturating_mul(NANOSECONDS).saturating_add(metadata.mtime_nsec());
    let mut file = InputFile::new(name, Location::Local(path), metadata.len(), stamp(metadata));
    file.modified_ns = modified_ns;
    Ok(file)
}

/// From `-rw-r--r-- 3 user group SIZE DATE TIME URI`. Some stores leave out the user and the
/// group, so this counts from the URI.
pub fn remote_file(line: &str) -> Option<InputFile> {
    let (facts, uri) = listed_uri(line)?;
    let [.., size, date, time] = Vec::from_iter(facts.split_whitespace())[..] else { return None };
    let second = time::instant(format!("{date}T{time}").as_bytes())? as i64 / NANOSECONDS;
    let (location, size) = (Location::Remote(uri.into()), size.parse().ok()?);
    let mut file = InputFile::new(uri.into(), location, size, second.max(0) as u64);
    file.modified_ns = second * NANOSECONDS;
    line.starts_with('-').then_some(file)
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
        let listing = Listing::of(&paths, &storage, false).unwrap();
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
    fn names_sort_a_folder_at_a_time() {
        let mut names = ["a.b", "a0", "a/z", "a", "a/b/c"];
        names.sort_by(|one, other| by_path(one, other));
        assert_eq!(names, ["a", "a/b/c", "a/z", "a.b", "a0"]);
    }

    #[test]
    fn only_the_latest_minute_s_files_are_fresh_and_only_for_a_while() {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
        let file = |age: u64| {
            InputFile::new("s3a://b/a".into(), Location::parse("s3a://b/a"), 1, now - age)
        };
        assert_eq!(freshest(&[file(60), file(0), file(0)]).len(), 2);
        assert_eq!(freshest(&[file(600)]), []);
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
