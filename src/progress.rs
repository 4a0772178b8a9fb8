//! Signs of life during long work: a line on a terminal, or a status for Hadoop.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use howdah_hadoop::tool::Host;
use howdah_record::Tally;

pub struct Progress {
    tool: String,
    is_for_hadoop: bool,
    next: Instant,
    is_on_screen: bool,
}

impl Progress {
    /// `None` where nobody would see it, or it would mix with the output.
    pub fn new(tool: &str, host: &Host) -> Option<Self> {
        let is_watched = io::stderr().is_terminal() && !io::stdout().is_terminal();
        let next = Instant::now() + Duration::from_secs(2);
        let is_for_hadoop = host.is_on_hadoop();
        (is_for_hadoop || is_watched).then(|| Self {
            tool: tool.into(),
            is_for_hadoop,
            next,
            is_on_screen: false,
        })
    }

    pub fn show(&mut self, tally: Tally, bytes: u64) {
        let now = Instant::now();
        if now < self.next {
            return;
        }
        let status = format!("{}: {} records, {} MB", self.tool, tally.good, bytes / 1_000_000);
        if self.is_for_hadoop {
            eprintln!("reporter:status:{status}");
        } else {
            eprint!("{status}\x1b[K\r");
        }
        self.is_on_screen = !self.is_for_hadoop;
        self.next = now + Duration::from_millis(if self.is_for_hadoop { 10_000 } else { 250 });
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_on_screen {
            eprint!("\x1b[K");
        }
    }
}
