//! What every form of the report is made from.

use graph_model::{Counts, Graph, Process, Trace};

/// Everything that was read from one folder.
#[derive(Default)]
pub struct Report {
    pub processes: Vec<Process>,
    /// A sentence for each log that could not be read.
    pub unreadable: Vec<String>,
}

/// A graph with its number in the report, which counts over all processes.
#[derive(Clone, Copy)]
pub(crate) struct Numbered<'a> {
    pub number: usize,
    /// The number of its process's first graph.
    pub first: usize,
    pub process: &'a Process,
    pub graph: &'a Graph,
}

impl Report {
    /// With no process in it yet.
    pub fn for_trace(trace: &Trace) -> Self {
        Self {
            processes: Vec::new(),
            unreadable: trace.unreadable.iter().map(ToString::to_string).collect(),
        }
    }

    pub(crate) fn graphs(&self) -> impl Iterator<Item = Numbered<'_>> {
        let indexed = self.processes.iter().flat_map(|process| {
            process.graphs.iter().enumerate().map(move |indexed| (process, indexed))
        });
        let numbered = indexed.enumerate().map(|(number, (process, (index, graph)))| Numbered {
            number,
            first: number - index,
            process,
            graph,
        });
        numbered.filter(|numbered| numbered.graph.is_selected)
    }

    pub(crate) fn is_foreign(&self) -> bool {
        self.processes.iter().any(|process| process.is_foreign)
    }

    /// `None` if there are graphs, and their dispatches were not looked at, or cannot be seen.
    pub(crate) fn counts(&self) -> Option<Counts> {
        let counts: Counts = self.processes.iter().map(Process::counts).sum();
        let is_measured = self.graphs().next().is_none()
            || self.graphs().any(|numbered| numbered.graph.has_node_times());
        (is_measured || counts.expected > 0).then_some(counts)
    }
}
