//! Finds the logs in a folder, and groups them by process.

use crate::builder::Lifetime;
use crate::foreign::{self, Foreign};
use crate::import::{IMPORTERS, NewImporter};
use crate::model::{Process, Sink, Span};
use crate::reader::{self, Error};
use crate::runs::{self, Run};
use crate::selection::{Choice, Selection};
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::{Path, PathBuf};
use std::{fs, io};
use trace_log::{EXTENSION, LogReader, Merge, Origin, ReadError};

/// Ranks often write to folders of their own, such as `DIR/rank.3/HOST`.
const MAX_DEPTH: usize = 4;
const NEVER: Span = Span { start: u64::MAX, end: 0 };

/// The logs in a folder.
pub struct Trace {
    /// By rank, then in the order in which they began.
    pub processes: Vec<ProcessLogs>,
    /// Logs that were passed over, since others could be read.
    pub unreadable: Vec<ReadError>,
}

/// One log for each collector that was active in a process.
pub struct ProcessLogs {
    /// There are none if it is foreign.
    logs: Vec<LogReader>,
    foreign: Option<Box<dyn Foreign>>,
    /// What `read` gives. [`Trace::survey`] makes one.
    pub selection: Selection,
    /// Those of this crate, to which a program may add its own.
    pub importers: Vec<NewImporter>,
}

impl Trace {
    /// `path` is a folder of logs, or one log.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_named(path, "")
    }

    /// The logs of one run of `dagprof`. Those of other ranks in the folder are not even opened.
    pub fn open_run(folder: &Path, run: u64) -> Result<Self, Error> {
        Self::open_named(folder, &format!("-{run}."))
    }

    /// The runs that the processes belong to, oldest first.
    pub fn runs(&self) -> Vec<Run> {
        runs::group(
            self.processes
                .iter()
                .map(|process| (process.origin(), process.logs.first().map_or(0, |log| log.job))),
        )
    }

    /// Drops the processes of other runs. `run` is one that [`runs`](Self::runs) has just given.
    pub fn keep_only(&mut self, run: &Run) {
        let mut indices = 0..;
        self.processes
            .retain(|_| indices.next().is_some_and(|index| run.processes.contains(&index)));
    }

    /// Reads the logs once, to learn how graphs are numbered and when the launches ran. Returns a
    /// selection for each process.
    pub fn survey(&self, choice: &Choice) -> Result<Vec<Selection>, Error> {
        let (mut selections, mut count, mut most_launches) = (Vec::new(), 0, 0);
        for logs in &self.processes {
            let launches = choice.launches.clone();
            let any_graph =
                Selection { graphs: None, launches, window: None, ..logs.selection.clone() };
            let (process, lifetimes) = logs.read_part(&any_graph, &mut ())?;
            let is_chosen =
                |number| choice.graphs.as_ref().is_none_or(|graphs| graphs.contains(number));
            let chosen = (0..lifetimes.len()).filter(|&index| is_chosen(count + index as u64));
            let window =
                chosen.clone().filter_map(|index| lifetimes[index].active).reduce(Span::covering);
            let calls = chosen.clone().map(|index| process.graphs[index].launch_calls);
            most_launches = calls.fold(most_launches, u64::max);
            selections.push(Selection {
                graphs: Some(chosen.flat_map(|index| lifetimes[index].indices.clone()).collect()),
                window: Some(window.unwrap_or(NEVER)),
                ..any_graph
            });
            count += lifetimes.len() as u64;
        }
        if selections.iter().all(|own| own.graphs.as_ref().is_some_and(BTreeSet::is_empty)) {
            return Err(Error::NoSuchGraph { count });
        }
        if choice.launches.is_some() && selections.iter().all(|own| own.window == Some(NEVER)) {
            return Err(Error::NoSuchLaunch { count: most_launches });
        }
        Ok(selections)
    }

    fn open_named(path: &Path, part: &str) -> Result<Self, Error> {
        let mut paths = Vec::new();
        if path.is_file() {
            paths.push(path.into());
        } else {
            find_logs(path, MAX_DEPTH, &mut paths)
                .map_err(|cause| Error::Folder { folder: path.into(), cause })?;
        }
        paths.retain(|path: &PathBuf| path.to_string_lossy().contains(part));
        paths.sort();
        let (mut processes, mut unreadable) = (BTreeMap::<_, Vec<LogReader>>::new(), Vec::new());
        for log in paths.iter().map(|path| LogReader::open(path)) {
            match log {
                Ok(log) => {
                    let Origin { host, pid, image, .. } = &log.origin;
                    let logs = processes.entry((host.clone(), *pid, *image)).or_default();
                    // A copy of a log in a subfolder is the same events again.
                    if !logs.iter().any(|known| known.origin == log.origin) {
                        logs.push(log);
                    }
                }
                Err(error @ ReadError::Overtaken { .. }) => return Err(error.into()),
                Err(error) => unreadable.push(error),
            }
        }
        if processes.is_empty() {
            let none = Error::NoTrace { folder: path.into() };
            return Err(unreadable.pop().map_or(none, Error::Log));
        }
        let mut processes: Vec<_> = processes.into_values().map(ProcessLogs::new).collect();
        // Ranks start in any order, and on clocks of their own.
        processes.sort_by_key(|process| (process.origin().rank, process.origin().started_unix_ns));
        Ok(Self { processes, unreadable })
    }
}

fn find_logs(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_type()?.is_dir() && depth > 0 {
            match find_logs(&path, depth - 1, found) {
                // Someone else's folder beside the logs, as in /tmp.
                Err(error) if matches!(error.kind(), PermissionDenied | NotFound) => {}
                result => result?,
            }
        } else if path.extension().is_some_and(|own| own == EXTENSION) && path.is_file() {
            found.push(path);
        }
    }
    Ok(())
}

impl ProcessLogs {
    fn new(mut logs: Vec<LogReader>) -> Self {
        logs.sort_by_key(|log| log.origin.started);
        Self { logs, foreign: None, selection: Selection::default(), importers: IMPORTERS.into() }
    }

    /// For a process that another tool traced.
    pub fn of(source: Box<dyn Foreign>) -> Self {
        Self { foreign: Some(source), ..Self::new(Vec::new()) }
    }

    fn read_part(
        &self,
        selection: &Selection,
        sink: &mut dyn Sink,
    ) -> Result<(Process, Vec<Lifetime>), Error> {
        match &self.foreign {
            Some(source) => Ok(foreign::read(&**source, selection, sink)?),
            None => reader::read(&self.logs, &self.importers, selection, sink),
        }
    }

    /// Of its first log.
    pub fn origin(&self) -> &Origin {
        self.foreign.as_ref().map_or_else(|| &self.logs[0].origin, |source| source.origin())
    }

    /// The time up to which events were dropped, if any were, and that of its last record.
    pub fn extent(&self) -> Result<(Option<u64>, u64), Error> {
        let mut end = self.foreign.as_ref().map_or(self.origin().started, |own| own.span().end);
        let mut merge = Merge::new(&self.logs);
        while let Some(entry) = merge.next_entry()? {
            end = end.max(entry.time);
        }
        Ok((self.logs.iter().map(LogReader::kept_until).filter(|&time| time > 0).max(), end))
    }

    /// Its log, unless it has several.
    pub fn only_log(&mut self) -> Option<&mut LogReader> {
        if let [log] = &mut self.logs[..] { Some(log) } else { None }
    }

    /// Its files.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.logs.iter().map(|log| &*log.path)
    }

    /// Reads the logs from their start. Each launch, dispatch and call goes to `sink`.
    pub fn read(&self, sink: &mut impl Sink) -> Result<Process, Error> {
        Ok(self.read_part(&self.selection, sink)?.0)
    }

    /// The bytes in its logs, and how many have been read in all passes so far.
    pub fn progress(&self) -> (u64, u64) {
        let logs = self.logs.iter();
        (logs.clone().map(LogReader::size).sum(), logs.map(LogReader::bytes_read).sum())
    }
}
