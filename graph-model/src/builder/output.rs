//! The process that is being built, and the sink that gets its single events.

use crate::model::*;
use crate::selection::Selection;
use std::io;
use std::sync::Arc;

/// When a graph was in use. Only reading needs this.
#[derive(Clone, Default)]
pub struct Lifetime {
    pub instantiated: u64,
    pub last_launched: Option<u64>,
    /// From the first counted launch's call to the last one's end.
    pub active: Option<Span>,
    /// The graph's index while the logs were read. One that was split had several.
    pub indices: Vec<usize>,
}

/// One of a sink's methods.
type Take<'a, T> = fn(&mut (dyn Sink + 'a), &Process, &T) -> io::Result<()>;

pub struct Output<'a> {
    pub process: Process,
    /// By graph.
    pub(super) lifetimes: Vec<Lifetime>,
    pub(super) selection: &'a Selection,
    pub(super) sink: &'a mut dyn Sink,
}

impl<'a> Output<'a> {
    pub fn new(process: Process, selection: &'a Selection, sink: &'a mut dyn Sink) -> Self {
        Self { process, lifetimes: Vec::new(), selection, sink }
    }

    /// For an event about something that no earlier one declared.
    pub(super) fn skip_event(&mut self) {
        self.process.losses.unreadable_records += 1;
    }

    /// Passes an event on, if its time is in the selection.
    pub fn send<T>(&mut self, span: Option<Span>, event: &T, to: Take<'a, T>) -> io::Result<()> {
        if self.selection.overlaps(span) { to(self.sink, &self.process, event) } else { Ok(()) }
    }

    pub fn add_plain_work(&mut self, label: Arc<Label>, timing: Option<Timing>) -> &mut PlainWork {
        let work = self.process.plain_work.entry(label).or_default();
        match timing {
            Some(Timing::Measured(span)) => work.times.add(span.duration()),
            Some(Timing::Invalid { .. }) => self.process.losses.invalid_times += 1,
            Some(Timing::Unfinished) => work.unfinished += 1,
            None => {}
        }
        work
    }

    /// Changes count for the launch that follows them, so this gives `None` if that is not selected.
    pub(super) fn before_selected_launch(&mut self, index: usize) -> Option<&mut Statistics> {
        let is_in_period = self.selection.has_time(self.process.span.end);
        let graph = &mut self.process.graphs[index].statistics;
        (is_in_period && self.selection.has_launch(Some(index), graph.launch_calls))
            .then_some(graph)
    }
}
