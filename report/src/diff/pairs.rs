//! Finds each graph of the new run in the old one, and compares their nodes.

use crate::Report;
use crate::summary::Summary;
use graph_model::{Alignment, Durations, Graph, Shift, align};
use std::collections::{HashMap, HashSet};

/// A graph is looked for among this many of the other run's that are still unpaired.
const MOST_TRIED: usize = 64;

/// The graphs of both runs.
pub struct Graphs<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub removed: Vec<Summary<'a>>,
    pub added: Vec<Summary<'a>>,
}

/// One graph in both runs.
pub struct Pair<'a> {
    pub old: Summary<'a>,
    pub new: Summary<'a>,
    pub alignment: Alignment,
    /// For each pair of nodes that was measured in both.
    pub shifts: Vec<((u32, u32), Shift)>,
    pub busy: Option<Shift>,
    pub launch: Option<Shift>,
}

impl<'a> Pair<'a> {
    fn new(
        old: Summary<'a>,
        new: Summary<'a>,
        alignment: Alignment,
        compare: impl Fn(&Durations, &Durations) -> Option<Shift>,
    ) -> Self {
        let (before, after) = (old.graph(), new.graph());
        let shift = |&ids @ (from, to): &(u32, u32)| {
            Some((
                ids,
                compare(&before.nodes[from as usize].times, &after.nodes[to as usize].times)?,
            ))
        };
        let shifts = alignment.pairs.iter().filter_map(shift).collect();
        let busy = compare(&before.launch_times.busy, &after.launch_times.busy);
        // Timing nodes may cost the two runs unlike amounts, so whole launches count where there are any.
        let has_wholes = [before, after].iter().any(|graph| graph.whole_launches.times.count() > 0);
        let launch = match has_wholes {
            true => compare(before.launch_durations(), after.launch_durations()),
            false => compare(&before.launch_times.total, &after.launch_times.total),
        };
        Self { old, new, alignment, shifts, busy, launch }
    }

    /// Those between nodes of both runs that only one has, by the new ids: the added, the removed.
    pub fn edge_changes(&self) -> [Vec<(u32, u32)>; 2] {
        if [&self.old, &self.new].iter().any(|own| !own.graph().runtime.info().reveals_edges) {
            return Default::default();
        }
        let new_ids: HashMap<_, _> = self.alignment.pairs.iter().copied().collect();
        let renumber = |(from, to): &(u32, u32)| Some((*new_ids.get(from)?, *new_ids.get(to)?));
        let mut old = Vec::from_iter(self.old.graph().edges.iter().filter_map(renumber));
        old.sort_unstable();
        let is_paired = |id| self.alignment.added.binary_search(id).is_err();
        let new =
            self.new.graph().edges.iter().filter(|(from, to)| is_paired(from) && is_paired(to));
        let new = Vec::from_iter(new.copied());
        // An edge that only made way for a new node, or closed the gap of a removed one, is no news.
        let beside = |graph: &Graph, lone: &[u32]| -> [HashSet<u32>; 2] {
            let is_lone = |id| lone.binary_search(id).is_ok();
            let into = graph.edges.iter().filter(|(_, to)| is_lone(to)).map(|edge| edge.0);
            [
                into.collect(),
                graph.edges.iter().filter(|(from, _)| is_lone(from)).map(|edge| edge.1).collect(),
            ]
        };
        let around_removed = beside(self.old.graph(), &self.alignment.removed)
            .map(|ids| ids.iter().filter_map(|id| new_ids.get(id).copied()).collect());
        let around_added = beside(self.new.graph(), &self.alignment.added);
        [(&new, &old, around_removed), (&old, &new, around_added)].map(
            |(own, other, [before, after])| {
                let is_news = |edge: &(u32, u32)| {
                    other.binary_search(edge).is_err()
                        && !(before.contains(&edge.0) && after.contains(&edge.1))
                };
                own.iter().copied().filter(is_news).collect()
            },
        )
    }
}

/// Whether a neighbour could as well be the node that was added or removed.
pub fn has_twin(graph: &Graph, id: u32) -> bool {
    let neighbours =
        [id.wrapping_sub(1), id + 1].into_iter().filter_map(|id| graph.nodes.get(id as usize));
    neighbours.into_iter().any(|other| other.has_key_of(&graph.nodes[id as usize]))
}

/// Among equally close graphs, such as one for each batch size, the sizes decide.
fn closeness(old: &Graph, new: &Graph, alignment: &Alignment) -> (usize, usize) {
    let is_same =
        |&&(from, to): &&(u32, u32)| old.nodes[from as usize].has_key_of(&new.nodes[to as usize]);
    let unpaired = alignment.added.len() + alignment.removed.len();
    (unpaired, alignment.pairs.len() - alignment.pairs.iter().filter(is_same).count())
}

impl<'a> Graphs<'a> {
    /// A median that moves by less than `floor` percent has not changed.
    pub fn new([old, new]: [&'a Report; 2], floor: f64) -> Self {
        let (mut removed, mut matched) = (old.summaries(true), Vec::new());
        let mut added = new.summaries(true);
        // Equal graphs pair up first, so that a new one cannot take an unchanged one's partner.
        for must_be_equal in [true, false] {
            for new in std::mem::take(&mut added) {
                let graph = new.graph();
                let candidates = removed.iter().enumerate().filter(|(_, old)| {
                    !must_be_equal
                        || (old.graph().runtime, old.graph().nodes.len())
                            == (graph.runtime, graph.nodes.len())
                });
                let scored = candidates.take(MOST_TRIED).filter_map(|(index, old)| {
                    let alignment = align(old.graph(), graph).filter(|alignment| {
                        alignment.pairs.len() * 2
                            >= graph.nodes.len().min(old.graph().nodes.len()).max(1)
                    })?;
                    Some((closeness(old.graph(), graph, &alignment), index, alignment))
                });
                let mut scored = scored.filter(|scored| !must_be_equal || scored.0 == (0, 0));
                match if must_be_equal {
                    scored.next()
                } else {
                    scored.min_by_key(|scored| scored.0)
                } {
                    Some((_, index, alignment)) => {
                        matched.push((removed.remove(index), new, alignment))
                    }
                    None => added.push(new),
                }
            }
        }
        matched.sort_by_key(|(_, new, _)| new.first().number);
        // Each node and each graph's busy time can fail the gate.
        let comparisons = matched.iter().map(|(.., alignment)| alignment.pairs.len() + 1).sum();
        let compare = |old: &_, new: &_| Shift::between(old, new, floor, comparisons);
        let pairs = matched
            .into_iter()
            .map(|(old, new, alignment)| Pair::new(old, new, alignment, compare))
            .collect();
        Self { pairs, removed, added }
    }
}
