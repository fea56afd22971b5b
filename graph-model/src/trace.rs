//! Finds the logs in a folder, and groups them by process.

use crate::reader::Reader;
use crate::selection::Selected;
use crate::{Process, Selection, Sink};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};
use trace_log::{EXTENSION, LogReader, Origin, ReadError};

/// Ranks often write to folders of their own, such as `DIR/rank.3/HOST`.
const MAX_DEPTH: usize = 4;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {}: {cause}", folder.display())]
    Folder { folder: PathBuf, cause: io::Error },
    #[error("no trace in {}: it holds no .{EXTENSION} file", folder.display())]
    NoTrace { folder: PathBuf },
    #[error("no graph is chosen: the trace has {count}, numbered from 0")]
    NoSuchGraph { count: u64 },
    #[error("no launch is chosen: no graph has more than {count}, numbered from 0")]
    NoSuchLaunch { count: u64 },
    #[error(transparent)]
    Log(#[from] ReadError),
    #[error("cannot write the output: {0}")]
    Output(io::Error),
}

/// By hand, since a derived one makes the cause a source too, which would print it twice.
impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Output(cause)
    }
}

pub struct Trace {
    /// By rank, then in the order in which they began.
    pub processes: Vec<ProcessLogs>,
    /// Logs that were passed over, since others could be read.
    pub unreadable: Vec<ReadError>,
}

/// One log for each collector that was active in a process.
pub struct ProcessLogs {
    logs: Vec<LogReader>,
    /// What `read` gives. [`Trace::survey`] makes one.
    pub selection: Selection,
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
                Err(error) => unreadable.push(error),
            }
        }
        if processes.is_empty() {
            return Err(unreadable
                .pop()
                .map_or(Error::NoTrace { folder: path.into() }, Error::Log));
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
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound
                    ) => {}
                result => result?,
            }
        } else if path.extension().is_some_and(|extension| extension == EXTENSION) && path.is_file()
        {
            found.push(path);
        }
    }
    Ok(())
}

impl ProcessLogs {
    fn new(mut logs: Vec<LogReader>) -> Self {
        logs.sort_by_key(|log| log.origin.started);
        Self { logs, selection: Selection::default() }
    }

    pub fn origin(&self) -> &Origin {
        &self.logs[0].origin
    }

    pub fn read(&self, sink: &mut impl Sink) -> Result<Process, Error> {
        self.read_part(&self.selection, sink)
    }

    pub(crate) fn read_part(
        &self,
        selection: &Selection,
        sink: &mut dyn Sink,
    ) -> Result<Process, Error> {
        Reader::new(&self.logs, selection, &mut Selected(selection, sink)).read()
    }

    /// The bytes in its logs, and how many have been read in all passes so far.
    pub fn progress(&self) -> (u64, u64) {
        (
            self.logs.iter().map(LogReader::size).sum(),
            self.logs.iter().map(LogReader::bytes_read).sum(),
        )
    }
}
