//! Gives the builder what the importers make of a process's records.

use crate::analysis::link_rebuilds;
use crate::builder::{Builder, Lifetime, Output};
use crate::import::NewImporter;
use crate::importing::{Ending, Message, import_beside};
use crate::model::{Process, Sink};
use crate::selection::Selection;
use std::io;
use std::path::PathBuf;
use trace_log::{EXTENSION, LogReader, ReadError, WriterState};

/// Why a trace could not be read.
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
    #[error("cannot drop the old events of {}: {reason}", log.display())]
    CannotDrop { log: PathBuf, reason: &'static str },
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

/// The builder, once it has had every message.
pub fn read_records<'a>(
    logs: &[LogReader],
    importers: &[NewImporter],
    ending: Ending,
    selection: &'a Selection,
    sink: &'a mut dyn Sink,
) -> Result<Builder<'a>, Error> {
    let state = logs.iter().map(|log| log.state).max().unwrap_or(WriterState::Died);
    let mut builder =
        Builder::new(Output::new(Process::new(logs[0].origin.clone(), state), selection, sink));
    let (built, imported) = import_beside(logs, importers, ending, |batches| {
        batches.into_iter().flatten().try_for_each(|(time, own)| apply(&mut builder, time, own))
    });
    let (imported, process) = (built.map(|()| imported)??, &mut builder.output.process);
    let unfinished = logs.iter().filter(|log| log.state != WriterState::Finished);
    process.abrupt_end = unfinished.map(|log| log.abrupt_end).reduce(Option::and).flatten();
    process.span.end = process.span.end.max(imported.end);
    process.losses.damaged_bytes = imported.losses.damaged_bytes;
    process.losses.unreadable_records += imported.losses.unreadable_records;
    process.changed_files = imported.changed_files;
    Ok(builder)
}

fn apply(builder: &mut Builder, time: u64, message: Message) -> io::Result<()> {
    let process = &mut builder.output.process;
    process.span.end = process.span.end.max(time);
    match message {
        Message::Event(runtime, event) => builder.apply(runtime, event)?,
        Message::Totals(runtime, totals, tail) => builder.restore(runtime, (&totals, &tail)),
        Message::Notice(sentence) => process.notices.push(sentence),
        Message::Remark(sentence) => process.remarks.push(sentence),
        Message::Host(host) => process.host = *host,
        Message::RecordsEnded => builder.end_work_in_flight()?,
    }
    Ok(())
}

/// Also gives each graph's lifetime.
pub fn read(
    logs: &[LogReader],
    importers: &[NewImporter],
    selection: &Selection,
    sink: &mut dyn Sink,
) -> Result<(Process, Vec<Lifetime>), Error> {
    let (mut process, lifetimes) =
        read_records(logs, importers, Ending::Finish, selection, sink)?.finish()?;
    link_rebuilds(&mut process.graphs, |old, new| {
        lifetimes[old].last_launched.is_some_and(|time| time < lifetimes[new].instantiated)
    });
    let sum = |count: fn(&LogReader) -> u64| logs.iter().map(count).fold(0, u64::saturating_add);
    process.losses.lost_records = sum(|log| log.lost_records);
    process.losses.damaged_bytes =
        sum(|log| log.damaged_bytes).saturating_add(process.losses.damaged_bytes);
    Ok((process, lifetimes))
}
