//! Blocks of nodes that a graph has several times, such as a model's layers.

mod finding;

use crate::model::{Durations, Graph, NodeId};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const FEWEST_FOLDED: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    /// The name of the ranges that hold its repeats, without their numbers.
    pub name: Option<String>,
    /// The nodes of each. They need not all have as many.
    pub repeats: Vec<Vec<NodeId>>,
    /// For each node of the commonest repeat, the node in its place in each repeat.
    pub places: Vec<Vec<Option<NodeId>>>,
    /// Whether no repeat has an edge to another.
    pub is_parallel: bool,
    /// The blocks inside the commonest repeat.
    pub inner: Vec<Block>,
}

/// A repeat that takes longer than the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standout {
    pub repeat: usize,
    pub time: u64,
    pub usual: u64,
    /// The one that is furthest over its place's usual time.
    pub node: NodeId,
}

/// The nodes of each repeat. Those in the same place have the same kind, name and source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub blocks: Vec<Vec<u32>>,
}

impl Graph {
    /// Of the [blocks](Self::blocks) with three repeats or more, the nodes that every repeat has.
    pub fn repeats(&self) -> Vec<Repeat> {
        self.blocks().iter().filter_map(Block::common_part).collect()
    }
}

impl Block {
    /// See [`Graph::repeats`].
    pub fn common_part(&self) -> Option<Repeat> {
        let common =
            Vec::from_iter(self.places.iter().filter(|place| place.iter().all(Option::is_some)));
        let nodes = |repeat: usize| common.iter().filter_map(|place| place[repeat]).collect();
        (self.repeats.len() >= 3 && !common.is_empty())
            .then(|| Repeat { blocks: (0..self.repeats.len()).map(nodes).collect() })
    }

    pub fn node_count(&self) -> usize {
        self.repeats.iter().map(Vec::len).sum()
    }

    /// Whether it is large enough to be shown once in place of all its repeats.
    pub fn is_worth_folding(&self) -> bool {
        self.node_count() >= FEWEST_FOLDED
    }

    /// Its nodes as one repeat, in order: those of each place together, also over the large blocks
    /// inside. A node that has no place stands alone.
    pub fn folded(&self) -> Vec<Vec<NodeId>> {
        let mut rows = Vec::from_iter(
            self.places.iter().map(|place| Vec::from_iter(place.iter().flatten().copied())),
        );
        let placed = rows
            .iter()
            .enumerate()
            .flat_map(|(place, nodes)| nodes.iter().map(move |&id| (id, place)));
        let place_of = FxHashMap::from_iter(placed);
        for alike in
            self.inner.iter().filter(|inner| inner.is_worth_folding()).flat_map(Self::folded)
        {
            let all = alike.iter().flat_map(|id| std::mem::take(&mut rows[place_of[id]])).collect();
            rows[place_of[&alike[0]]] = all;
        }
        let mut rows = Vec::from_iter((1..).zip(rows).filter(|(_, nodes)| !nodes.is_empty()));
        for nodes in &self.repeats {
            let mut reached = 0;
            for id in nodes {
                match place_of.get(id) {
                    Some(place) => reached = place + 1,
                    None => rows.push((reached, vec![*id])),
                }
            }
        }
        rows.sort_by_key(|&(place, _)| place);
        rows.iter_mut().for_each(|(_, nodes)| nodes.sort_unstable());
        rows.into_iter().map(|(_, nodes)| nodes).collect()
    }

    /// For each repeat, the sum of its nodes' medians. `None` if none of them has one.
    pub fn repeat_times(&self, graph: &Graph) -> Vec<Option<u64>> {
        let median = |&id: &NodeId| graph.nodes[id as usize].times.median();
        self.repeats
            .iter()
            .map(|nodes| nodes.iter().filter_map(median).reduce(u64::saturating_add))
            .collect()
    }

    /// The slowest first. With fewer than five repeats, one must take half as long again.
    pub fn standouts(&self, graph: &Graph) -> Vec<Standout> {
        let (times, median) =
            (self.repeat_times(graph), |id: NodeId| graph.nodes[id as usize].times.median());
        let all = Durations::from_iter(times.iter().flatten().copied());
        let Some(usual) = all.median().filter(|_| all.count() >= 3) else { return Vec::new() };
        let limit = all.slow_limit().unwrap_or(usual.saturating_add(usual / 2));
        let mut usual_of = FxHashMap::default();
        for place in &self.places {
            let own =
                Durations::from_iter(place.iter().flatten().filter_map(|&id| median(id))).median();
            usual_of.extend(place.iter().flatten().map(|&id| (id, own.unwrap_or(0))));
        }
        let excess =
            |id: &NodeId| median(*id).unwrap_or(0).saturating_sub(*usual_of.get(id).unwrap_or(&0));
        let standout = |(repeat, time): (usize, &Option<u64>)| {
            let time = time.filter(|&time| time > limit)?;
            Some(Standout {
                repeat,
                time,
                usual,
                node: self.repeats[repeat].iter().copied().max_by_key(excess)?,
            })
        };
        let mut found = Vec::from_iter(times.iter().enumerate().filter_map(standout));
        found.sort_by_key(|own| Reverse(own.time));
        found
    }

    /// Whether two graphs' blocks are of one kind, as are the layers of a model on two GPUs.
    pub fn is_like(&self, graph: &Graph, other: &Self, others_graph: &Graph) -> bool {
        let mut surplus = FxHashMap::<_, isize>::default();
        for (block, graph, by) in [(self, graph, 1), (other, others_graph, -1)] {
            for &id in block.places.iter().filter_map(|place| place.iter().flatten().next()) {
                *surplus.entry(&graph.nodes[id as usize].symbol).or_default() += by;
            }
        }
        surplus.values().map(|own| own.unsigned_abs()).sum::<usize>() * 4
            <= self.places.len() + other.places.len()
    }
}

#[cfg(test)]
mod tests;
