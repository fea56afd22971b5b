//! Reading a part of a trace.

use crate::model::Span;
use crate::numbers::Numbers;
use std::collections::BTreeSet;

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
}

impl Selection {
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
        self.window.is_none_or(|window| {
            span.is_some_and(|span| span.start <= window.end && window.start <= span.end)
        })
    }
}
