//! Graphs as people think of them: one for all its rebuilds, and for all processes that run it.

use crate::{Numbered, Report};
use graph_model::{Block, Graph, Lag, Process, find_lag};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

/// A graph in one process, with the later ones like it that took its place.
#[derive(Clone)]
pub struct Series<'a> {
    pub first: Numbered<'a>,
    pub rebuilt_as: Vec<usize>,
    pub graph: Cow<'a, Graph>,
}

pub struct Summary<'a> {
    /// One for each process.
    pub members: Vec<Series<'a>>,
    merged: Option<Graph>,
    blocks: OnceLock<Vec<Block>>,
}

impl<'a> Summary<'a> {
    pub fn graph(&self) -> &Graph {
        self.merged.as_ref().unwrap_or(&self.members[0].graph)
    }

    pub fn first(&self) -> Numbered<'a> {
        self.members[0].first
    }

    pub fn blocks(&self) -> &[Block] {
        self.blocks.get_or_init(|| self.graph().blocks())
    }

    /// On the GPU, or else its launches.
    pub fn weight(&self) -> (u64, u64) {
        let graph = self.graph();
        let times =
            [&graph.device_times, &graph.whole_launches.times].map(|own| own.total().unwrap_or(0));
        (
            times[0].saturating_add(times[1]).max(graph.work_times.total().unwrap_or(0)),
            graph.launches,
        )
    }

    pub fn lag(&self) -> Option<(&'a Process, Lag)> {
        let lag = find_lag(&Vec::from_iter(self.members.iter().map(|member| &*member.graph)))?;
        Some((self.members[lag.member].first.process, lag))
    }

    fn add(&mut self, series: Series<'a>) {
        let first = &self.members[0].graph;
        self.merged.get_or_insert_with(|| Graph::clone(first)).absorb_parallel(&series.graph);
        self.members.push(series);
    }
}

impl Report {
    fn series(&self) -> Vec<Series<'_>> {
        let (mut all, mut places) = (Vec::<Series>::new(), HashMap::new());
        for numbered @ Numbered { number, first, graph, .. } in self.graphs() {
            let replaced = graph.rebuild.as_ref().filter(|rebuild| rebuild.is_alike);
            let place = replaced
                .and_then(|rebuild| places.get(&(first + rebuild.of)).copied())
                .unwrap_or(all.len());
            places.insert(number, place);
            match all.get_mut(place) {
                Some(series) => {
                    series.graph.to_mut().absorb_rebuilt(graph);
                    series.rebuilt_as.push(number);
                }
                None => all.push(Series {
                    first: numbered,
                    rebuilt_as: Vec::new(),
                    graph: Cow::Borrowed(graph),
                }),
            }
        }
        all
    }

    /// With `across_processes`, each process's nth graph of a kind joins the others' nth.
    pub(crate) fn summaries(&self, across_processes: bool) -> Vec<Summary<'_>> {
        let (mut summaries, mut of_earlier_processes) = (Vec::<Summary>::new(), 0);
        let mut process = None;
        for series in self.series() {
            let own = series.first.first;
            if process.replace(own) != Some(own) && across_processes {
                of_earlier_processes = summaries.len();
            }
            let fits = |summary: &&mut Summary| {
                summary.members.last().is_some_and(|last| last.first.first != own)
                    && summary.graph().is_like(&series.graph)
            };
            match summaries[..of_earlier_processes].iter_mut().find(fits) {
                Some(summary) => summary.add(series),
                None => summaries.push(Summary {
                    members: vec![series],
                    merged: None,
                    blocks: OnceLock::new(),
                }),
            }
        }
        summaries
    }

    /// Whether the processes are ranks of one job: there are several, and no rank occurs twice
    /// among those that have graphs.
    pub(crate) fn is_job(&self) -> bool {
        let with_graphs = self.processes.iter().filter(|process| !process.graphs.is_empty());
        let mut ranks: Vec<_> = with_graphs.map(|process| process.origin.rank).collect();
        ranks.sort_unstable();
        ranks.len() > 1 && ranks[0].is_some() && ranks.windows(2).all(|pair| pair[0] != pair[1])
    }
}
