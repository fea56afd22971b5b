//! A graph of a process: its statistics, and how it relates to the process's other graphs.

use super::history::Field;
use super::statistics::Statistics;
use super::topology::Topology;
use derive_more::{Deref, DerefMut};
use std::sync::Arc;

/// No call says that one graph replaces another. This is an earlier one that began with the same
/// node from the same place, has most of its nodes, and was not launched again.
#[derive(Clone, Debug)]
pub struct Rebuild {
    /// Its index in the process.
    pub of: usize,
    pub added: Vec<u32>,
    /// By the earlier graph's ids.
    pub removed: Vec<u32>,
    pub changed: Vec<(u32, Field, [String; 2])>,
    /// Whether nodes and edges are the same, so that one table can show both.
    pub is_alike: bool,
}

/// Execs of one graph share this, unless the program changed the graph between them. The fields
/// of its [`Statistics`] and its [`Topology`] can be read through it.
#[derive(Clone, Debug, Default, Deref, DerefMut)]
pub struct Graph {
    #[deref]
    #[deref_mut]
    pub statistics: Statistics,
    /// The ids of its first execs, and how many more it had.
    pub execs: Vec<u32>,
    pub unlisted_execs: u64,
    /// The index of the first graph that was instantiated from the same object, if it is another.
    pub variant_of: Option<usize>,
    pub rebuild: Option<Rebuild>,
    /// How many later graphs like it count here, and have no entry of their own.
    pub merged_rebuilds: u64,
    /// If not, no launch of it was counted.
    pub is_selected: bool,
}

impl Graph {
    /// With no exec and no launch yet.
    pub fn new(topology: impl Into<Arc<Topology>>) -> Self {
        Self { statistics: Statistics::new(topology.into()), is_selected: true, ..Self::default() }
    }

    /// Whether its dispatches were looked at, in any launch that it had.
    pub fn has_node_times(&self) -> bool {
        self.is_timed
            && (self.whole_launches.count == 0 || self.whole_launches.count < self.launches)
    }

    /// What its runtime does not tell, so that the graph may differ from the program's.
    pub fn unrevealed(&self) -> Vec<&'static str> {
        let (info, lacks_line) =
            (self.runtime.info(), self.nodes.iter().any(|node| node.source.is_none()));
        let lines = (info.hides_some_lines && lacks_line).then_some("some source lines");
        let host_tasks = self.is_split.then_some("which nodes a host task depends on");
        info.unrevealed.iter().copied().chain(lines).chain(host_tasks).collect()
    }

    /// For each node, the nearest nodes before it that put work on the GPU.
    pub fn work_before(&self) -> Vec<Vec<u32>> {
        let mut nearest = vec![Vec::new(); self.order.before.len()];
        let is_work = |vertex: u32| {
            self.nodes.get(vertex as usize).is_some_and(|node| node.work_id.is_some())
        };
        for &vertex in self.order.sorted.iter().flatten() {
            let mut own = Vec::new();
            for &from in &self.order.before[vertex as usize] {
                if is_work(from) { own.push(from) } else { own.extend(&nearest[from as usize]) }
            }
            own.sort_unstable();
            own.dedup();
            nearest[vertex as usize] = own;
        }
        nearest.truncate(self.nodes.len());
        nearest
    }

    /// The nodes, each after all that it depends on.
    pub fn nodes_in_order(&self) -> impl Iterator<Item = u32> {
        let sorted = self.order.sorted.iter().flatten().copied();
        sorted.filter(|&vertex| (vertex as usize) < self.nodes.len())
    }
}

#[cfg(test)]
pub(crate) fn graph_of(
    names: Vec<impl ToString>,
    edges: impl Iterator<Item = (u32, u32)>,
) -> Graph {
    let node = |name: String| super::NodeDeclaration { symbol: name.into(), ..Default::default() };
    let nodes = names.iter().map(ToString::to_string).map(node);
    Graph::new(Topology::new(super::Runtime::Hip, nodes, edges.collect()))
}
