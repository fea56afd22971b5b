//! What an importer is, and what it is given.

use super::signatures::Signatures;
use crate::event::Event;
use crate::model::{Label, NodeKind, Runtime, Timing};
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use symbols::{Definitions, Source};
use trace_log::record::Kind;
use trace_log::{Entry, LogReader, WriterState};

/// Reads the records of one runtime.
pub trait Importer {
    /// The runtime that its events are about.
    fn runtime(&self) -> Runtime;

    /// Whether it is offered the records of this collector's logs.
    #[allow(unused_variables)]
    fn reads(&self, collector: &str) -> bool {
        true
    }

    /// Returns whether the record is its own. One that no importer takes is counted as unreadable.
    fn import(&mut self, entry: &Entry, context: &mut Context) -> bool;

    /// Emits what the end of the trace left open. `end` is the time of the last record.
    #[allow(unused_variables)]
    fn finish(self: Box<Self>, end: u64, context: &mut Context) {}
}

/// One runtime's work that a thread is carrying out. What a runtime beneath submits meanwhile
/// belongs to it.
#[derive(Clone)]
pub struct Enclosing {
    /// The id of its call, or 0.
    pub call: u64,
    pub label: Arc<Label>,
    /// Gives a better label once the kernel's symbol is known.
    pub with_kernel: Option<fn(&Label, &str) -> Label>,
}

/// The work that a runtime beneath submitted during an enclosing call.
#[derive(Default)]
pub struct HandedOver {
    pub in_flight: usize,
    /// Of the pieces that have ended.
    pub timings: Vec<Timing>,
    /// Its kernel's, once that is known.
    pub source: Option<Source>,
}

/// What the importers of one process share.
#[derive(Default)]
pub struct Context<'a> {
    /// [`Entry::log`] is an index into these.
    pub logs: &'a [LogReader],
    pub definitions: Definitions,
    /// By thread.
    pub enclosing: FxHashMap<u32, Option<Enclosing>>,
    pub(crate) signatures: Signatures,
    /// By the id of an enclosing call, for an importer that wants to know what became of it.
    pub(crate) handed_over: FxHashMap<u64, HandedOver>,
    /// The enclosing calls of OpenMP whose work fell into a pause.
    pub(crate) paused_calls: FxHashSet<u64>,
    pub(crate) events: Vec<Event>,
    pub(crate) skipped_records: u64,
}

impl Context<'_> {
    /// Hands an event to the builder.
    pub fn emit(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Counts a record that is about something that the log does not define.
    pub fn skip_record(&mut self) {
        self.skipped_records += 1;
    }

    /// Whether no record so far is known to be missing.
    pub fn has_all_records(&self) -> bool {
        self.skipped_records == 0 && self.logs.iter().all(LogReader::has_all_records)
    }

    /// Whether the process ended normally, so that its collectors wrote all they had.
    pub fn has_finished(&self) -> bool {
        self.logs.iter().all(|log| log.state == WriterState::Finished)
    }
}

/// For an [`Identity`](crate::event::Identity).
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn node_kind(kind: Kind) -> NodeKind {
    match kind {
        Kind::KERNEL => NodeKind::Kernel,
        Kind::COPY | Kind::HOST_COPY => NodeKind::Copy,
        Kind::FILL => NodeKind::Memset,
        Kind::HOST => NodeKind::Host,
        Kind::EMPTY => NodeKind::Empty,
        Kind::EVENT_RECORD => NodeKind::EventRecord,
        Kind::EVENT_WAIT => NodeKind::EventWait,
        Kind::CHILD_GRAPH | Kind::CONDITIONAL => NodeKind::ChildGraph,
        Kind::ALLOCATE => NodeKind::Allocate,
        Kind::FREE => NodeKind::Free,
        _ => NodeKind::Other,
    }
}
