//! Signs of life during long work: a line on a terminal, or a status for Hadoop, which kills a
//! task that is silent for ten minutes.

use std::io::{self, IsTerminal, Read};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const QUIET_SECONDS: u64 = 2;
const STATUS_SECONDS: u64 = 10;

pub struct Progress {
    bar: ProgressBar,
    audience: Audience,
    /// When to speak next, in seconds from the start.
    next: AtomicU64,
}

#[derive(PartialEq)]
enum Audience {
    Nobody,
    Terminal,
    Hadoop,
}

impl Progress {
    pub fn of_tool(name: &str, is_on_hadoop: bool) -> Self {
        // On a terminal that shows the output, the line would mix with it.
        let audience =
            if io::stdout().is_terminal() { Audience::Nobody } else { Audience::Terminal };
        Self::new(name, None, if is_on_hadoop { Audience::Hadoop } else { audience })
    }

    pub fn of_job(name: &str, total_bytes: Option<u64>) -> Self {
        Self::new(&format!("howdah: {name}"), total_bytes, Audience::Terminal)
    }

    fn new(name: &str, total_bytes: Option<u64>, audience: Audience) -> Self {
        let template =
            total_bytes.map_or("{prefix}: {bytes}", |_| "{prefix}: {bytes} of {total_bytes}");
        let bar = ProgressBar::with_draw_target(total_bytes, ProgressDrawTarget::hidden())
            .with_style(ProgressStyle::with_template(template).expect("the templates are valid"))
            .with_prefix(name.to_owned())
            .with_finish(ProgressFinish::AndClear);
        Self { bar, audience, next: QUIET_SECONDS.into() }
    }

    /// Counts the bytes as they are read.
    pub fn watch(&self, bytes: impl Read) -> impl Read {
        Watched(bytes, |len| self.advance(len))
    }

    /// For bytes that come out of others, which may all have been counted long before.
    pub fn keep_alive(&self, bytes: impl Read) -> impl Read {
        Watched(bytes, |_| self.advance(0))
    }

    fn advance(&self, bytes: usize) {
        self.bar.inc(bytes as u64);
        let now = self.bar.elapsed().as_secs();
        if now < self.next.load(Relaxed) {
            return;
        }
        self.next.store(u64::MAX, Relaxed);
        match self.audience {
            Audience::Nobody => {}
            Audience::Terminal => self.bar.set_draw_target(ProgressDrawTarget::stderr()),
            Audience::Hadoop => {
                let megabytes = self.bar.position() / 1_000_000;
                howdah_hadoop::task::status(&format!("{}: {megabytes} MB", self.bar.prefix()));
                self.next.store(now + STATUS_SECONDS, Relaxed);
            }
        }
    }
}

struct Watched<R, F>(R, F);

impl<R: Read, F: Fn(usize)> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| self.1(len))
    }
}
