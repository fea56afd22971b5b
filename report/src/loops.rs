//! The loops that a report shows: one for each process, or one for all ranks of a job.

use crate::Report;
use crate::summary::Summary;
use crate::words::{at, brief, gpus};
use graph_model::{Action, ActionId, ActionKind, Process, Steps, find_late_host, names};
use std::cmp::Reverse;

/// A process's steps.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub process: &'a Process,
    pub steps: &'a Steps,
    /// The number of the process's first graph.
    pub first: usize,
}

/// Of several ranks, the first stands for all.
pub struct Shown<'a> {
    pub own: Loop<'a>,
    pub ranks: usize,
    pub late: Option<Late<'a>>,
}

/// A rank that is late in host code, and one that is not.
#[derive(Clone, Copy)]
pub struct Late<'a> {
    pub rank: Loop<'a>,
    pub usual: Loop<'a>,
    pub excess: u64,
}

impl<'a> Loop<'a> {
    pub fn action(self, id: ActionId) -> &'a Action {
        &self.steps.actions[id as usize]
    }

    pub fn name(self, id: ActionId) -> String {
        let action = self.action(id);
        match (action.kind, action.graph) {
            (ActionKind::Launch, Some(index)) => {
                format!("graph {}", self.first + self.first_like(index))
            }
            (ActionKind::Launch, None) => "a graph".into(),
            // HIP's own kernels say nothing to their user.
            (ActionKind::Copy, _) if action.symbol.starts_with("__amd_rocclr_fill") => {
                "memset".into()
            }
            (ActionKind::Copy, _) if action.symbol.starts_with("__amd_rocclr") => "copy".into(),
            (ActionKind::Copy, _) => action.symbol.replacen(", ", " from ", 1),
            _ => brief(&names::short(&action.symbol)),
        }
    }

    /// Graphs that were built anew alike are shown under the first one's number.
    fn first_like(self, index: usize) -> usize {
        let earlier = |&index: &usize| {
            Some(self.process.graphs[index].rebuild.as_ref().filter(|own| own.is_alike)?.of)
        };
        std::iter::successors(Some(index), earlier).last().unwrap_or(index)
    }

    pub fn name_and_site(self, id: ActionId) -> String {
        let action = self.action(id);
        let launch = if action.kind == ActionKind::Launch { "the launch of " } else { "" };
        format!("{launch}{}{}", self.name(id), at(&action.site))
    }

    pub fn gpu(self, agent: u16) -> String {
        gpus(self.process, [&agent]).unwrap_or("a GPU".into())
    }

    /// How often a usual step launches the graph.
    pub fn launches_of(self, summary: &Summary) -> f64 {
        let own = summary
            .members
            .iter()
            .filter(|series| std::ptr::eq(series.first.process, self.process));
        let numbers = own.flat_map(|series| series.rebuilt_as.iter().chain([&series.first.number]));
        let counts =
            numbers.filter_map(|number| self.steps.usual.launches.get(&(number - self.first)));
        self.steps.per_step(counts.sum::<u64>() as f64)
    }

    pub fn median(self) -> u64 {
        self.steps.times.median().unwrap_or(0)
    }
}

impl Report {
    /// The one with the most time first.
    pub(crate) fn loops(&self) -> Vec<Shown<'_>> {
        let mut graphs = 0;
        let mut all = Vec::from_iter(self.processes.iter().filter_map(|process| {
            graphs += process.graphs.len();
            Some(Loop {
                process,
                steps: process.steps.as_ref()?,
                first: graphs - process.graphs.len(),
            })
        }));
        let ranks = Vec::from_iter(all.iter().map(|own| own.process.origin.rank));
        if ranks.len() > 1 && ranks[0].is_some() && ranks.is_sorted_by(|one, next| one < next) {
            let late = find_late_host(&Vec::from_iter(all.iter().map(|own| own.steps)));
            let late = late.map(|late| Late {
                rank: all[late.late],
                usual: all[late.usual],
                excess: late.excess,
            });
            return vec![Shown { own: all[0], ranks: all.len(), late }];
        }
        all.sort_by_key(|own| Reverse(own.steps.times.total()));
        all.into_iter().map(|own| Shown { own, ranks: 1, late: None }).collect()
    }
}
