//! What one run of the driver has at hand, from its start to its end.

use std::path::PathBuf;

use crate::destination::Destination;
use crate::{Location, Options, Script, Storage, Summary};

pub struct Run {
    pub script: Script,
    pub options: Options,
    pub destination: Destination,
    pub storage: Storage,
    pub scratch: PathBuf,
    /// Where parts are written: on the destination's file system, so that publishing is renaming.
    pub landing: PathBuf,
    /// What a task needs besides its input. It travels to the cluster.
    pub shipped: PathBuf,
    pub summary: Summary,
    /// The scratch folder as Hadoop sees it, once there is one, and how many jobs it has had.
    pub staging: Option<Location>,
    pub jobs: usize,
}
