//! Files, whether local or behind a URI. Each call for a URI costs a JVM.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use howdah_hadoop::installation::Hadoop;
use howdah_hadoop::uri::{escape_glob, split_uri};
use howdah_record::{Error, Result};

use crate::janitor;
use crate::location::{InputFile, Location, changed};
use crate::process::Helper;

/// How many files one command is given, and how long their names may be, as its line has a limit.
pub const FILES_A_COMMAND: usize = 2000;
const BYTES_A_COMMAND: usize = 1 << 20;

/// Takes a file, its stored bytes, and its path if it has one of its own on this machine.
type Visit<'a> = dyn FnMut(&InputFile, &mut dyn Read, Option<&Path>) -> Result<()> + 'a;

/// The places that one command can read, from the first file's on, and how many files lie there.
fn first_run(files: &[InputFile]) -> (Vec<Location>, usize) {
    let (mut places, mut bytes, mut count) = (Vec::<Location>::new(), 0, 0);
    for neighbours in files.chunk_by(InputFile::shares_place_with) {
        let place = neighbours[0].location();
        let has_room = places.len() < FILES_A_COMMAND && bytes < BYTES_A_COMMAND;
        let can_join = |first: &Location| first.is_remote() && place.is_remote() && has_room;
        if !places.first().is_none_or(can_join) {
            break;
        }
        (bytes, count) = (bytes + neighbours[0].name.len(), count + neighbours.len());
        places.push(place);
    }
    (places, count)
}

pub struct Storage(pub Hadoop);

impl Storage {
    /// Starts `hadoop fs` in a folder. Relative paths spare Hadoop any odd characters in its name.
    fn start(&self, folder: &Path, arguments: &[&str]) -> Result<Helper> {
        let verb = arguments.iter().find(|word| !word.starts_with("-D")).map_or("", |it| &it[1..]);
        Helper::start(verb, self.0.fs(arguments)?.current_dir(folder))
    }

    /// What `hadoop fs` prints.
    pub fn fs(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.start(".".as_ref(), arguments)?.output()?).into())
    }

    /// What `hadoop fs -ls -R` prints. A folder that is not there holds nothing: the one that is asked
    /// for, one that another run removes meanwhile, or an emptied one that an object store still lists.
    pub fn list_if_there(&self, uri: &str) -> Result<String> {
        let is_absent = |line: &str| {
            line.contains("No such file or directory") || line.ends_with("does not exist.")
        };
        let listed = self.start(".".as_ref(), &["-ls", "-R", uri])?.output_despite(is_absent)?;
        Ok(String::from_utf8_lossy(&listed).into())
    }

    /// Starts `hadoop fs` with these words and then these places.
    fn start_on(&self, words: &[&str], places: &[Location]) -> Result<Helper> {
        let uris = Vec::from_iter(places.iter().map(|place| escape_glob(&place.uri())));
        let arguments = words.iter().copied().chain(uris.iter().map(String::as_str));
        self.start(".".as_ref(), &Vec::from_iter(arguments))
    }

    /// The bytes in one local place, or in remote ones one after another.
    fn open_places(&self, places: &[Location], name: &str) -> Result<Box<dyn Read>> {
        match places {
            [Location::Local(path)] => Ok(Box::new(File::open(path).map_err(Error::io(name))?)),
            _ => Ok(Box::new(self.start_on(&["-cat"], places)?)),
        }
    }

    /// The stored bytes of a file that has a place of its own.
    pub fn open(&self, file: &InputFile) -> Result<Box<dyn Read>> {
        self.open_places(&[file.location()], &file.name)
    }

    /// Shows `visit` the stored bytes of each file in turn, which must be as many as were listed.
    pub fn read_each(&self, mut files: &[InputFile], visit: &mut Visit) -> Result<()> {
        while let (places, count @ 1..) = first_run(files) {
            let run = files.split_off(..count).unwrap_or_default();
            let mut stream = self.open_places(&places, &run[0].name)?;
            if let ([file], [Location::Local(path)]) = (run, &places[..]) {
                // Its stamp will show if it has grown, and a zip is not read from this stream.
                visit(file, &mut file.exactly(stream, file.size), Some(path))?;
                continue;
            }
            for file in run {
                let mut bytes = file.exactly(&mut stream, file.size);
                visit(file, &mut bytes, None)?;
                io::copy(&mut bytes, &mut io::sink())?;
            }
            if stream.read(&mut [0])? > 0 {
                return Err(changed(&run[run.len() - 1].name));
            }
        }
        Ok(())
    }

    /// When remote files were last written, in milliseconds, a line for each.
    pub fn exact_times(&self, mut files: &[InputFile]) -> Result<Vec<u8>> {
        let mut times = Vec::new();
        while let (places, count @ 1..) = first_run(files) {
            times.extend(self.start_on(&["-stat", "%Y"], &places)?.output()?);
            files = &files[count..];
        }
        Ok(times)
    }

    pub fn create(&self, location: Location) -> NewFile<'_> {
        NewFile { storage: self, location, writer: Mutex::default() }
    }

    /// The files of a folder whose names start with `prefix`, in the order of their numbers.
    /// Remote ones are copied to a new folder in `landing`, and there must be at least one.
    pub fn fetch(&self, folder: &Location, prefix: &str, landing: &Path) -> Result<Vec<PathBuf>> {
        let local = match folder {
            Location::Local(path) => path.clone(),
            Location::Remote(uri) => {
                let copies = folder_for_copies(landing)?;
                // A file that is still being uploaded has a name that ends otherwise.
                self.start(&copies, &["-get", &format!("{uri}/{prefix}*[0-9]"), "."])?.output()?;
                copies
            }
        };
        Ok(numbered_names(&local, prefix)?.iter().map(|name| local.join(name)).collect())
    }

    /// Copies a remote file or folder to a new place in `landing`.
    pub fn download(&self, source: &Location, landing: &Path) -> Result<PathBuf> {
        let parent = folder_for_copies(landing)?;
        self.start(&parent, &["-get", &source.uri(), "copy"])?.output().map(|_| parent.join("copy"))
    }

    /// Hadoop can list a file whose path has a colon, but cannot be told to read it. So the folders
    /// of such files are copied to new ones in `landing`, and they are read from there.
    pub fn fetch_unnameable(&self, files: &mut [InputFile], landing: &Path) -> Result<()> {
        let mut copies = HashMap::new();
        for file in files {
            let Some(folder) = file.nameable_folder().map(String::from) else { continue };
            if !copies.contains_key(&folder) {
                crate::say(format!(
                    "copying {folder} to this machine, as Hadoop cannot open a path with a colon"
                ));
                let copy = folder_for_copies(landing)?.join("copy");
                // The usual local file system would trip over the names of its checksums.
                let words = ["-Dfs.file.impl=org.apache.hadoop.fs.RawLocalFileSystem", "-cp"];
                self.on_each(
                    &words,
                    &[Location::Remote(folder.clone()), Location::Local(copy.clone())],
                    &[],
                )?;
                copies.insert(folder.clone(), copy);
            }
            let copy = copies[&folder].join(&file.name[folder.len()..]);
            if copy.metadata().ok().map(|found| found.len()) != Some(file.size) {
                return Err(changed(&file.name));
            }
            file.move_to(Location::Local(copy));
        }
        Ok(())
    }

    /// Has the janitor remove a remote file or folder when the job ends.
    pub fn remove_at_the_end(&self, location: &Location) -> Result<()> {
        let remove = self.0.fs(&["-rm", "-r", "-f", "-skipTrash", &location.uri()])?;
        janitor::defer([&janitor::typed(&remove)[..], b" >/dev/null"].concat())
    }

    /// Copies files of a local folder into a remote one, in this order.
    pub fn put(&self, folder: &Path, names: &[&str], target: &Location) -> Result<()> {
        self.start(folder, &[&["-put", "-f"], names, &[&target.uri()]].concat())?.output().map(drop)
    }

    /// Runs `hadoop fs` with these words, as many of the places as it can take, and the `target`.
    pub fn on_each(&self, words: &[&str], places: &[Location], target: &[Location]) -> Result<()> {
        let run = |some| self.start_on(words, &[some, target].concat())?.output();
        places.chunks(FILES_A_COMMAND).try_for_each(|some| run(some).map(drop))
    }

    /// Copies a local folder to a remote one of the same name, adding to what that holds.
    pub fn upload(&self, folder: &Path, copy: &Location) -> Result<()> {
        let uri = copy.uri();
        let (parent, name) = uri.rsplit_once('/').unwrap_or_default();
        self.start(&folder.with_file_name(""), &["-put", "-f", name, parent])?.output().map(drop)
    }
}

/// The facts and the URI in a line of `hadoop fs -ls`.
pub fn listed_uri(line: &str) -> Option<(&str, &str)> {
    Some(line.split_at(line[..line.find(":/")?].rfind(' ')? + 1))
}

/// The path of something that was listed in a remote folder, from that folder.
pub fn path_below(folder: &str, uri: &str) -> String {
    // A listing gives the authority that the folder's URI may lack.
    let depth = Path::new(split_uri(folder).1).iter().count();
    PathBuf::from_iter(Path::new(split_uri(uri).1).iter().skip(depth)).display().to_string()
}

pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
}

/// The names in a folder that start with `prefix`, in the order of the numbers after it.
pub fn numbered_names(folder: &Path, prefix: &str) -> io::Result<Vec<String>> {
    let mut names = names_in(folder)?;
    names.retain(|name| name.starts_with(prefix));
    names.sort_by_key(|name| (name.len(), name.clone()));
    Ok(names)
}

fn folder_for_copies(landing: &Path) -> io::Result<PathBuf> {
    Ok(tempfile::Builder::new().prefix("fetched").tempdir_in(landing)?.keep())
}

/// A file that is made by the first write, even of no bytes, since most tasks have no rejects
/// and no report. Threads may share it, and their writes do not mix.
pub struct NewFile<'a> {
    storage: &'a Storage,
    location: Location,
    writer: Mutex<(Option<File>, Option<Helper>)>,
}

impl NewFile<'_> {
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        match (&mut *self.writer.lock().unwrap_or_else(PoisonError::into_inner), &self.location) {
            ((Some(file), _), _) => file.write_all(bytes),
            ((_, Some(upload)), _) => upload.write_all(bytes),
            ((file, _), Location::Local(path)) => {
                path.parent().map(fs::create_dir_all).transpose()?;
                file.insert(File::create(path)?).write_all(bytes)
            }
            ((_, upload), Location::Remote(uri)) => {
                let started = self.storage.start(".".as_ref(), &["-put", "-", uri])?;
                upload.insert(started).write_all(bytes)
            }
        }
    }

    /// Waits for the upload, if there is one.
    pub fn close(self) -> Result<()> {
        let (_, upload) = self.writer.into_inner().unwrap_or_else(PoisonError::into_inner);
        upload.map(Helper::output).transpose().map(drop)
    }
}

impl Write for &NewFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_in_one_place_are_cut_by_their_sizes_which_must_add_up() {
        let stored = tempfile::NamedTempFile::new().unwrap();
        fs::write(&stored, "abc").unwrap();
        let storage = Storage(Hadoop::new(&[], false));
        for (size, expected) in
            [(1, Err(changed("g"))), (2, Ok("a,bc,".into())), (3, Err(changed("g")))]
        {
            let file = |name: &str, size| {
                InputFile::new(name.into(), Location::Local(stored.path().into()), size, 0)
            };
            let mut texts = String::new();
            let read = storage.read_each(&[file("f", 1), file("g", size)], &mut |_, bytes, _| {
                Ok(bytes.read_to_string(&mut texts).map(|_| texts.push(','))?)
            });
            assert_eq!(read.map(|()| texts), expected);
        }
    }
}
