//! Takes a process's records through the importers and the builder.

use crate::analysis::link_rebuilds;
use crate::builder::{Builder, Lifetime, Output};
use crate::import::{Context, Importer, NewImporter};
use crate::model::{Host, Process, Sink};
use crate::selection::Selection;
use std::io;
use std::path::PathBuf;
use trace_log::{EXTENSION, Entry, LogReader, Merge, ReadError, Record, WriterState};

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

/// All records have been read, and what they left open is still so.
pub struct Reading<'a> {
    pub builder: Builder<'a>,
    importers: Vec<Box<dyn Importer>>,
    context: Context<'a>,
}

pub fn read_records<'a>(
    logs: &'a [LogReader],
    importers: &[NewImporter],
    selection: &'a Selection,
    sink: &'a mut dyn Sink,
) -> Result<Reading<'a>, Error> {
    let state = logs.iter().map(|log| log.state).max().unwrap_or(WriterState::Died);
    let mut builder =
        Builder::new(Output::new(Process::new(logs[0].origin.clone(), state), selection, sink));
    let mut importers = Vec::from_iter(importers.iter().map(|new| new()));
    let (mut merge, mut context) = (Merge::new(logs), Context { logs, ..Context::default() });
    let readers = |log: &LogReader| {
        let all = 0..importers.len();
        Vec::from_iter(all.filter(|&index| importers[index].reads(&log.origin.collector)))
    };
    let readers = Vec::from_iter(logs.iter().map(readers));
    while let Some(entry) = merge.next_entry()? {
        let process = &mut builder.output.process;
        process.span.end = process.span.end.max(entry.time);
        let mut offered = readers[entry.log].iter().copied();
        match offered.find(|&index| importers[index].import(&entry, &mut context)) {
            Some(_) if context.events.is_empty() => {}
            Some(index) => {
                let runtime = importers[index].runtime();
                context.events.drain(..).try_for_each(|event| builder.apply(runtime, event))?;
            }
            None if context.definitions.take(&entry) || take_own_record(process, &entry) => {}
            None => match (entry.record, readers[entry.log].first()) {
                (Record::Totals(totals), Some(&index)) => {
                    builder.restore(importers[index].runtime(), (totals, entry.tail))
                }
                _ => context.skip_record(),
            },
        }
    }
    let losses = &mut builder.output.process.losses;
    losses.damaged_bytes = merge.damaged_bytes;
    losses.unreadable_records += merge.unreadable_records;
    Ok(Reading { builder, importers, context })
}

impl Reading<'_> {
    pub fn skipped_records(&self) -> u64 {
        self.context.skipped_records
    }
}

/// Also gives each graph's lifetime.
pub fn read(
    logs: &[LogReader],
    importers: &[NewImporter],
    selection: &Selection,
    sink: &mut dyn Sink,
) -> Result<(Process, Vec<Lifetime>), Error> {
    let Reading { mut builder, importers, mut context } =
        read_records(logs, importers, selection, sink)?;
    builder.end_work_in_flight()?;
    for importer in importers {
        let runtime = importer.runtime();
        importer.finish(builder.output.process.span.end, &mut context);
        context.events.drain(..).try_for_each(|event| builder.apply(runtime, event))?;
    }
    let (mut process, lifetimes) = builder.finish()?;
    link_rebuilds(&mut process.graphs, |old, new| {
        lifetimes[old].last_launched.is_some_and(|time| time < lifetimes[new].instantiated)
    });
    let sum = |count: fn(&LogReader) -> u64| logs.iter().map(count).fold(0, u64::saturating_add);
    process.losses.lost_records = sum(|log| log.lost_records);
    process.losses.damaged_bytes =
        sum(|log| log.damaged_bytes).saturating_add(process.losses.damaged_bytes);
    process.losses.unreadable_records += context.skipped_records;
    process.changed_files = context.definitions.changed_files().into();
    Ok((process, lifetimes))
}

/// Returns whether it is one of the records that every collector writes.
fn take_own_record(process: &mut Process, entry: &Entry) -> bool {
    let text = String::from_utf8_lossy(entry.tail);
    match entry.record {
        Record::Notice(_) => process.notices.push(text.into()),
        Record::Remark(_) => process.remarks.push(text.into()),
        Record::Host(_) => {
            let mut lines = text.lines().map(String::from);
            let [system, release, version, hardware, domain, machine_id] =
                std::array::from_fn(|_| lines.next().unwrap_or_default());
            process.host = Host { system, release, version, hardware, domain, machine_id };
        }
        _ => return false,
    }
    true
}
