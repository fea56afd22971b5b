//! Reading a part of a trace.

use crate::model::Span;
use crate::numbers::Numbers;
use std::collections::BTreeSet;
use symbols::Text;

/// What the user asked for. `None` is everything.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// Graphs are numbered over all processes of the trace.
    pub graphs: Option<Numbers>,
    /// Each graph numbers its own.
    pub launches: Option<Numbers>,
}

/// What that comes to for one process.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// By their index while the logs are read.
    pub(crate) graphs: Option<BTreeSet<usize>>,
    pub(crate) launches: Option<Numbers>,
    /// From the first chosen launch to the last. Other events count if they overlap it.
    pub(crate) window: Option<Span>,
    /// Work counts if it was asked for during this.
    pub(crate) period: Option<Span>,
    pub(crate) step_range: Option<Text>,
}

impl Selection {
    /// Leaves only the work that was asked for during this time.
    pub fn limit_to(&mut self, period: Span) {
        self.period = Some(period);
    }

    /// Takes the program's own ranges or marks of this name as its steps.
    pub fn take_steps_from(&mut self, range: &str) {
        self.step_range = Some(range.into());
    }

    pub(crate) fn has_time(&self, time: u64) -> bool {
        self.period.is_none_or(|period| (period.start..=period.end).contains(&time))
    }

    pub(crate) fn has_graph(&self, graph: usize) -> bool {
        self.graphs.as_ref().is_none_or(|graphs| graphs.contains(&graph))
    }

    pub(crate) fn has_launch(&self, graph: Option<usize>, number: u64) -> bool {
        graph.map_or(self.graphs.is_none() && self.launches.is_none(), |graph| {
            self.has_graph(graph)
                && self.launches.as_ref().is_none_or(|chosen| chosen.contains(number))
        })
    }

    pub(crate) fn overlaps(&self, span: Option<Span>) -> bool {
        self.window.iter().chain(&self.period).all(|window| {
            span.is_some_and(|span| span.start <= window.end && window.start <= span.end)
        })
    }
}
