//! Takes a process's records through the importers.

use crate::event::Event;
use crate::import::{Context, Importer, NewImporter};
use crate::model::{Host, Losses, Runtime};
use std::sync::mpsc::{Receiver, sync_channel};
use symbols::Text;
use trace_log::record::Totals;
use trace_log::{Entry, LogReader, Merge, ReadError, Record};

/// A batch is handed on once it has so many messages and dispatches.
const BATCH_WEIGHT: usize = 2048;
const BATCHES_AHEAD: usize = 2;

/// What the builder is told.
pub enum Message {
    Event(Runtime, Event),
    Totals(Runtime, Totals, Vec<u8>),
    Notice(String),
    Remark(String),
    Host(Box<Host>),
    /// What follows is what the importers still held.
    RecordsEnded,
}

/// Each message with the time of the latest record so far.
pub type Batch = Vec<(u64, Message)>;

/// What is known once all is read.
pub struct Imported {
    /// Of the last record.
    pub end: u64,
    pub losses: Losses,
    pub changed_files: Vec<Text>,
}

/// Whether importers pass on what the end of the records leaves open.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Finish,
    LeaveOpen,
}

struct Batches<F> {
    batch: Batch,
    weight: usize,
    time: u64,
    /// Returns whether more is wanted.
    hand_on: F,
}

impl<F: FnMut(Batch) -> bool> Batches<F> {
    fn add(&mut self, message: Message) {
        self.weight += match &message {
            Message::Event(_, Event::LaunchEnded(_, result)) => 1 + result.dispatches.len(),
            Message::Event(_, Event::Instantiated(new)) => 1 + new.topology.declarations.len(),
            _ => 1,
        };
        self.batch.push((self.time, message));
    }

    fn add_events(&mut self, runtime: Runtime, context: &mut Context) {
        context.events.drain(..).for_each(|event| self.add(Message::Event(runtime, event)));
    }

    fn flush(&mut self) -> bool {
        self.weight = 0;
        let next = Vec::with_capacity(self.batch.len());
        (self.hand_on)(std::mem::replace(&mut self.batch, next))
    }
}

fn import(
    logs: &[LogReader],
    importers: &[NewImporter],
    ending: Ending,
    hand_on: impl FnMut(Batch) -> bool,
) -> Result<Imported, ReadError> {
    let mut out = Batches { batch: Vec::new(), weight: 0, time: 0, hand_on };
    let mut importers: Vec<Box<dyn Importer>> = importers.iter().map(|new| new()).collect();
    let (mut merge, mut context) = (Merge::new(logs), Context { logs, ..Context::default() });
    let readers = |log: &LogReader| {
        let all = 0..importers.len();
        Vec::from_iter(all.filter(|&index| importers[index].reads(&log.origin.collector)))
    };
    let readers = Vec::from_iter(logs.iter().map(readers));
    while let Some(entry) = merge.next_entry()? {
        out.time = out.time.max(entry.time);
        let mut offered = readers[entry.log].iter().copied();
        match offered.find(|&index| importers[index].import(&entry, &mut context)) {
            Some(_) if context.events.is_empty() => continue,
            Some(index) => out.add_events(importers[index].runtime(), &mut context),
            None if context.definitions.take(&entry) => {}
            None if context.signatures.take(&entry, &context.definitions) => {}
            None => {
                let runtime = readers[entry.log].first().map(|&index| importers[index].runtime());
                common_message(&entry, runtime)
                    .map_or_else(|| context.skip_record(), |own| out.add(own))
            }
        }
        if out.weight >= BATCH_WEIGHT && !out.flush() {
            break;
        }
    }
    if ending == Ending::Finish {
        out.add(Message::RecordsEnded);
        for importer in importers {
            let runtime = importer.runtime();
            importer.finish(out.time, &mut context);
            out.add_events(runtime, &mut context);
        }
    }
    out.flush();
    let losses = Losses {
        damaged_bytes: merge.damaged_bytes,
        unreadable_records: merge.unreadable_records + context.skipped_records,
        ..Losses::default()
    };
    Ok(Imported {
        end: out.time,
        losses,
        changed_files: context.definitions.changed_files().into(),
    })
}

/// For the records that every collector writes.
fn common_message(entry: &Entry, runtime: Option<Runtime>) -> Option<Message> {
    let text = || String::from_utf8_lossy(entry.tail).into_owned();
    Some(match entry.record {
        Record::Totals(totals) => Message::Totals(runtime?, *totals, entry.tail.into()),
        Record::Notice(_) => Message::Notice(text()),
        Record::Remark(_) => Message::Remark(text()),
        Record::Host(_) => {
            let text = text();
            let mut lines = text.lines().map(String::from);
            let [system, release, version, hardware, domain, machine_id] =
                std::array::from_fn(|_| lines.next().unwrap_or_default());
            Message::Host(Host { system, release, version, hardware, domain, machine_id }.into())
        }
        _ => return None,
    })
}

/// Imports on a thread of its own, while `take` gets the batches on this one.
pub fn import_beside<T>(
    logs: &[LogReader],
    importers: &[NewImporter],
    ending: Ending,
    take: impl FnOnce(Receiver<Batch>) -> T,
) -> (T, Result<Imported, ReadError>) {
    let (sender, batches) = sync_channel(BATCHES_AHEAD);
    std::thread::scope(|scope| {
        let importing = scope
            .spawn(move || import(logs, importers, ending, |batch| sender.send(batch).is_ok()));
        (take(batches), importing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
