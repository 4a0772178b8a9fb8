//! The driver's side. The shell strings these together and submits; it never parses data.

mod audit;
mod client_log;
mod hadoop_task;
mod launch;
mod local;
mod passes;
mod pipeline;
mod plan;
mod shell;
mod step;
mod storage;
mod task;

pub use audit::{Summary, Verdict};
pub use client_log::audit_job;
pub use hadoop_task::run_hadoop_task;
pub use local::run_locally;
pub use step::Step;

/// The tools that a pipeline may name.
pub const TOOLS: [&str; 9] = [
    "xml2json",
    "json2tsv",
    "csv2tsv",
    "xmlwrap",
    "join-mapper",
    "join-reducer",
    "groupby",
    "json-profile",
    "howdah-job",
];

/// Tells the user something, in the driver's name.
pub fn say(message: impl std::fmt::Display) {
    eprintln!("howdah: {}", howdah_record::Error::data(message.to_string()));
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The results of `work` for the items, in order, with a thread for each core.
fn in_parallel<T: Send, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let queue = std::sync::Mutex::new(items.enumerate());
    let (sender, results) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for _ in 0..cores() {
            let mut items = std::iter::from_fn(|| queue.lock().ok()?.next());
            let (sender, work) = (sender.clone(), &work);
            scope.spawn(move || {
                items.try_for_each(|(index, item)| sender.send((index, work(item)))).is_ok()
            });
        }
    });
    let mut results: Vec<_> = results.try_iter().collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
