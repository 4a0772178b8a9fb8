//! The parts that an engine has made, whether they lie on this machine or in a remote folder.

use foldhash::HashMap;
use howdah_record::Result;

use crate::listing::remote_file;
use crate::part::{PART_PREFIX, Part, is_part};
use crate::storage::{numbered_names, path_below};
use crate::{Location, Run, audit};

/// What an engine has made.
pub enum Parts {
    Local(Vec<Part>),
    /// A folder in the run's staging, named by the timestamp, and its parts if tasks reported them.
    Remote(String, Vec<Part>),
}

impl Parts {
    /// Gives the parts with the sizes that they have where they lie. The report of a task may come
    /// from another attempt than its part, and so cannot say.
    pub fn measure(&mut self, run: &Run) -> Result<&[Part]> {
        let (uri, parts) = match self {
            Self::Remote(uri, parts) => (uri, parts),
            Self::Local(parts) => {
                for part in parts.iter_mut() {
                    part.bytes = part.file.metadata()?.len();
                }
                return Ok(parts);
            }
        };
        let listed = run.storage.list_if_there(uri)?;
        let found =
            listed.lines().filter_map(remote_file).map(|it| (path_below(uri, &it.name), it.size));
        let mut sizes: HashMap<_, _> = found.filter(|(path, _)| is_part(path)).collect();
        run.summary.check_parts(sizes.values().copied())?;
        let unlike =
            || audit::mismatch("the job's parts are not those that its tasks reported".into());
        for part in parts.iter_mut() {
            part.bytes = sizes.remove(&part.path).ok_or_else(unlike)?;
        }
        if sizes.is_empty() { Ok(parts) } else { Err(unlike()) }
    }

    pub fn fetch(self, run: &Run) -> Result<Vec<Part>> {
        let (uri, mut parts) = match self {
            Self::Local(parts) => return Ok(parts),
            Self::Remote(uri, parts) => (uri, parts),
        };
        let copy = run.storage.download(&Location::parse(&uri), &run.landing)?;
        if parts.is_empty() {
            let names = numbered_names(&copy, PART_PREFIX)?;
            parts.extend(names.into_iter().map(|path| Part { path, ..Part::default() }));
        }
        parts.iter_mut().for_each(|part| part.file = copy.join(&part.path));
        check_local(run, &parts).map(|()| parts)
    }
}

/// For the parts of Hadoop's tasks, once they are on this machine.
pub fn check_local(run: &Run, parts: &[Part]) -> Result<()> {
    run.summary.check_parts(parts.iter().map(|part| part.file.metadata().map_or(0, |it| it.len())))
}
