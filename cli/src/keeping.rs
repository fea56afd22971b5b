//! `--keep`: drops the old events of a run's logs while the program runs.

use crate::child;
use crate::output::say;
use anyhow::Result;
use bytesize::ByteSize;
use graph_model::{Age, Trace, drop_events};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use trace_log::{Bound, LogReader, WriterState};

pub fn parse_bound(text: &str) -> Result<Bound, String> {
    let size: ByteSize = text.trim().parse().map_err(|_| "expected a size, as in 500M or 2GiB")?;
    Bound::new(size.as_u64()).ok_or(format!("the least is {}", ByteSize(Bound::LEAST)))
}

#[derive(Default)]
struct Keeper {
    /// Each thing is said once.
    said: BTreeSet<String>,
    given_up: BTreeSet<PathBuf>,
}

impl Keeper {
    fn say(&mut self, sentence: String) {
        if self.said.insert(sentence.clone()) {
            say(sentence);
        }
    }

    /// Returns whether it dropped anything, here and below.
    fn trim(&mut self, log: &LogReader, bound: Bound) -> Result<bool> {
        let [left, most] = bound.of_events();
        let bytes: u64 = log.unread_chunks().iter().map(|(_, bytes)| bytes).sum();
        if log.state != WriterState::Running || bytes <= most || self.given_up.contains(&log.path) {
            return Ok(false);
        }
        let kept = drop_events(log, Age::BeforeBytes(left)).inspect_err(|error| {
            let is_final = matches!(error, graph_model::Error::CannotDrop { .. });
            self.given_up.extend(is_final.then(|| log.path.clone()));
        })?;
        let Some(kept) = kept else { return Ok(false) };
        if kept.store(&log.path)? > bound.of_kept_part() {
            self.say(format!(
                "the graphs and totals of process {} need over an eighth of --keep. They stay, so its trace may outgrow that size",
                log.origin.pid
            ));
        }
        Ok(true)
    }

    fn trim_all(&mut self, folder: &Path, run: u64, bound: Bound) -> bool {
        let (processes, mut has_dropped) = (Trace::open_run(folder, run).into_iter(), false);
        let paths = processes
            .flat_map(|trace| trace.processes)
            .flat_map(|own| Vec::from_iter(own.paths().map(PathBuf::from)));
        for log in paths.filter_map(|path| LogReader::open(&path).ok()) {
            match self.trim(&log, bound) {
                Ok(own) => has_dropped |= own,
                Err(error) => self.say(format!(
                    "{error:#}. Once the log is full, new events are counted as lost"
                )),
            }
        }
        has_dropped
    }
}

/// Keeps the logs of this run within the bound until `work` is done.
pub fn during<T>(folder: &Path, run: u64, bound: Bound, work: impl FnOnce() -> T) -> T {
    // In this time, a program that writes 100 MB a second fills a hundredth of the bound.
    let pause = Duration::from_nanos(bound.bytes() / 10)
        .clamp(Duration::from_millis(1), Duration::from_millis(200));
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        child::without_signals(|| {
            scope.spawn(move || {
                let (mut keeper, mut wait) = (Keeper::default(), pause);
                while done.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                    wait = if keeper.trim_all(folder, run, bound) { Duration::ZERO } else { pause };
                }
            })
        });
        let _working = working;
        work()
    })
}
