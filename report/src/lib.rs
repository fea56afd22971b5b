//! Writes the model for people and for their scripts. `docs/report.md` describes each form.
#![forbid(unsafe_code)]

mod answers;
mod changes;
mod completeness;
mod diff;
mod dot;
mod html;
mod json;
mod json_analysis;
mod style;
mod summary;
mod table;
mod tables;
mod text;
mod words;

pub use diff::{Diff, Gate};
pub use dot::write_dot;
pub use html::write_html;
pub use json::write_json;
pub use style::Style;
pub use table::{Align, Table};
pub use text::{Detail, TextOptions, write_text};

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
struct Numbered<'a> {
    number: usize,
    /// The number of its process's first graph.
    first: usize,
    process: &'a Process,
    graph: &'a Graph,
}

impl Report {
    /// With no process in it yet.
    pub fn for_trace(trace: &Trace) -> Self {
        Self {
            processes: Vec::new(),
            unreadable: trace.unreadable.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn is_whole(&self) -> bool {
        completeness::flaws(self, Detail::Summary).is_empty()
            && self.counts().is_none_or(|counts| counts.lost() == 0)
    }

    /// The lines that end the summary.
    pub fn completeness(&self) -> String {
        completeness::sentences(self, Detail::Summary)
            .iter()
            .map(|it| words::printable(it) + "\n")
            .collect()
    }

    fn graphs(&self) -> impl Iterator<Item = Numbered<'_>> {
        let indexed = self
            .processes
            .iter()
            .flat_map(|process| process.graphs.iter().enumerate().map(move |it| (process, it)));
        let numbered = indexed.enumerate().map(|(number, (process, (index, graph)))| Numbered {
            number,
            first: number - index,
            process,
            graph,
        });
        numbered.filter(|it| it.graph.is_selected)
    }

    /// `None` if there are graphs, and their dispatches were not looked at, or cannot be seen.
    fn counts(&self) -> Option<Counts> {
        let counts: Counts = self.processes.iter().map(Process::counts).sum();
        let is_measured =
            self.graphs().next().is_none() || self.graphs().any(|it| it.graph.has_node_times());
        (is_measured || counts.expected > 0).then_some(counts)
    }
}
