//! Decides which graph an exec counts for, so that memory stays flat however many a program builds.

use super::output::{Lifetime, Output};
use crate::event::Identity;
use crate::model::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

/// Once this many graphs with one beginning have had an exec destroyed, a new one counts for an
/// earlier one that is like it.
const MOST_KEPT_APART: usize = 100;
/// From this many on, a new one that is like none is left out.
const MOST_KEPT: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Own(usize),
    /// It is another exec of the graph with this index.
    Shared(usize),
    MergedInto(usize),
    LeftOut,
}

impl Place {
    pub fn graph(self) -> Option<usize> {
        match self {
            Self::Own(index) | Self::Shared(index) | Self::MergedInto(index) => Some(index),
            Self::LeftOut => None,
        }
    }
}

/// Each map holds graphs' indices.
#[derive(Default)]
pub struct Graphs {
    by_identity: FxHashMap<(Runtime, Identity), usize>,
    first_by_object: FxHashMap<(Runtime, u64), usize>,
    latest_by_likeness: FxHashMap<u64, usize>,
    destroyed: FxHashMap<Beginning, FxHashSet<usize>>,
    pub left_out: u64,
}

impl Graphs {
    /// A new graph goes to `index`: past the last, or in place of one that was withdrawn.
    pub fn place(
        &mut self,
        output: &mut Output,
        topology: &Arc<Topology>,
        identity: Option<Identity>,
        index: usize,
    ) -> Place {
        let (graphs, runtime) = (&mut output.process.graphs, topology.runtime);
        let is_like =
            |&at: &usize| graphs.get(at).is_some_and(|old| old.topology.is_like(topology));
        let known = identity.and_then(|identity| self.by_identity.get(&(runtime, identity)));
        if let Some(index) = known.copied().filter(is_like) {
            return Place::Shared(index);
        }
        let likeness = topology.likeness();
        let destroyed = self.destroyed.get(&topology.beginning()).map_or(0, FxHashSet::len);
        if destroyed >= MOST_KEPT_APART && index == graphs.len() {
            if let Some(index) = self.latest_by_likeness.get(&likeness).copied().filter(is_like) {
                graphs[index].merged_rebuilds += 1;
                return Place::MergedInto(index);
            } else if destroyed >= MOST_KEPT {
                self.left_out += 1;
                return Place::LeftOut;
            }
        }
        self.latest_by_likeness.insert(likeness, index);
        let mut graph = Graph::new(topology.clone());
        if let Some(identity) = identity {
            self.by_identity.insert((runtime, identity), index);
            let first = *self.first_by_object.entry((runtime, identity.object)).or_insert(index);
            graph.variant_of = Some(first).filter(|&first| first != index);
        }
        let replaced = index..graphs.len().min(index + 1);
        graphs.splice(replaced.clone(), [graph]);
        let lifetime = Lifetime { indices: vec![index], ..Lifetime::default() };
        output.lifetimes.splice(replaced, [lifetime]);
        Place::Own(index)
    }

    /// For a graph that another runtime's takes the place of. It is removed if it is the last.
    pub fn withdraw(&mut self, output: &mut Output, index: usize, identity: Option<Identity>) {
        let graph = &output.process.graphs[index];
        self.latest_by_likeness.remove(&graph.likeness());
        if let Some(identity) = identity {
            self.by_identity.remove(&(graph.runtime, identity));
            self.first_by_object.remove(&(graph.runtime, identity.object));
        }
        if index + 1 == output.lifetimes.len() {
            output.process.graphs.pop();
            output.lifetimes.pop();
        }
    }

    pub fn note_destroyed(&mut self, graphs: &[Graph], index: usize) {
        self.destroyed.entry(graphs[index].beginning()).or_default().insert(index);
    }
}
