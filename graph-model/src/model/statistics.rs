//! What was measured in the launches of one topology.

use super::durations::Durations;
use super::history::{History, Parameters};
use super::timelines::LaunchTimes;
use super::topology::{NodeDeclaration, NodeId, NodeKind, Topology};
use derive_more::{Add, AddAssign, Deref, Sum};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use symbols::{Site, Text, names};

/// What was measured of a node. The fields of its declaration can be read through it.
#[derive(Clone, Debug, Default, Deref)]
pub struct Node {
    #[deref(forward)]
    pub declaration: Arc<NodeDeclaration>,
    /// Other kernels that updates put in its place.
    pub later_symbols: Vec<Text>,
    /// After the last change.
    pub latest: Parameters,
    /// Those that completed, and are exactly its own.
    pub dispatches: u64,
    /// Those that are known to be its own, and were not seen to complete.
    pub lost: u64,
    /// For each launch, the time that its dispatches took together.
    pub times: Durations,
    /// That time in launch 0.
    pub first_time: Option<u64>,
}

impl Node {
    /// With those of the kernels that updates put in its place.
    pub fn names(&self) -> String {
        let later = self.later_symbols.iter().map(|symbol| names::short(symbol));
        std::iter::once(self.name()).chain(later).collect::<Vec<_>>().join(", then ")
    }

    /// Where it was made.
    pub fn site(&self) -> Site {
        Site { source: self.source.clone(), function: self.caller.clone() }
    }

    /// A task has no name but its place.
    pub fn name(&self) -> String {
        if let Some(source) = self.source.as_ref().filter(|_| self.kind == NodeKind::Task) {
            format!("{} at line {}", self.symbol, source.line)
        } else if self.symbol.is_empty() {
            self.kind.name().replace('_', " ")
        } else {
            names::short(&self.symbol)
        }
    }
}

/// Dispatches of launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Add, AddAssign, Sum)]
pub struct Counts {
    /// What the graph says must run, and whatever else its launches submitted.
    pub expected: u64,
    /// Those that completed. The next three divide them.
    pub seen: u64,
    pub exact: u64,
    pub among_equals: u64,
    pub launch_only: u64,
}

impl Counts {
    pub fn lost(&self) -> u64 {
        self.expected - self.seen
    }
}

/// Dispatches that are known only to be from one of several equal nodes.
#[derive(Clone, Debug, Default)]
pub struct EqualNodes {
    pub dispatches: u64,
    pub lost: u64,
    pub times: Durations,
}

/// The launches that were timed as wholes, and whose nodes were not.
#[derive(Clone, Debug, Default)]
pub struct WholeLaunches {
    pub count: u64,
    /// Those that were not seen to end, or whose times are invalid.
    pub unmeasured: u64,
    pub times: Durations,
    /// Until each began on the GPU, from its call or from the end of earlier work there.
    pub delays: Durations,
}

/// A launch that was not seen to end.
#[derive(Clone, Debug)]
pub struct Unfinished {
    pub number: u64,
    pub has_returned: bool,
    /// Those that were not seen to complete, though all before them were.
    pub next_nodes: Vec<u32>,
}

/// The launches of one topology, whose fields can be read through it.
#[derive(Clone, Debug, Default, Deref)]
pub struct Statistics {
    #[deref(forward)]
    pub topology: Arc<Topology>,
    /// By id.
    pub nodes: Vec<Node>,
    /// Those that returned success.
    pub launches: u64,
    pub failed_launches: u64,
    pub unreturned_launches: u64,
    /// All that began, selected or not: the next one's number.
    pub launch_calls: u64,
    pub updates: u64,
    pub counts: Counts,
    /// Those on which its launches began.
    pub agents: BTreeSet<u16>,
    pub equal_nodes: BTreeMap<Arc<[NodeId]>, EqualNodes>,
    /// From a launch's first start on the GPU to its last end, where all its times are known.
    pub device_times: Durations,
    /// Of the launch call.
    pub host_times: Durations,
    /// For each launch, the sum of its dispatches' times.
    pub work_times: Durations,
    /// Of the dispatches that count neither for a node nor for equal nodes.
    pub unplaced_times: Durations,
    /// Before each launch, the time for which none of the process's work had run.
    pub idle_times: Durations,
    /// The part of each such time that lay before the launch call.
    pub host_waits: Durations,
    pub launch_times: LaunchTimes,
    pub whole_launches: WholeLaunches,
    /// By the node that waited, and the one ahead of it on its hardware queue.
    pub queue_waits: BTreeMap<(NodeId, NodeId), Durations>,
    /// The earliest launches that were not seen to end, and how many there are in all.
    pub unfinished: Vec<Unfinished>,
    pub unfinished_launches: u64,
    /// Sentences about what it lacks.
    pub caveats: BTreeSet<&'static str>,
    pub history: History,
}

impl Statistics {
    /// Of no launch yet.
    pub fn new(topology: Arc<Topology>) -> Self {
        let node = |declaration: &Arc<NodeDeclaration>| Node {
            declaration: declaration.clone(),
            latest: declaration.initial.clone(),
            ..Node::default()
        };
        let nodes = topology.declarations.iter().map(node).collect();
        Self { nodes, topology, ..Self::default() }
    }
}
