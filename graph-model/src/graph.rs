//! A graph as the program declared it, with statistics over its launches.

use crate::order::Order;
use crate::{
    Durations, Frame, History, LaunchTimes, Parameters, Rebuild, Source, Span, Text, Unfinished,
    names,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use trace_log::record::Kind;

/// The one that the user wrote in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Runtime {
    Hip,
    Sycl,
    OpenMp,
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hip => "hip",
            Self::Sycl => "sycl",
            Self::OpenMp => "openmp",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Hip => "HIP",
            Self::Sycl => "SYCL",
            Self::OpenMp => "OpenMP",
        }
    }

    /// What runs one dispatch after another.
    pub fn lane(self) -> &'static str {
        if self == Self::OpenMp { "thread" } else { "hardware queue" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NodeKind {
    Kernel,
    Copy,
    Memset,
    Host,
    Empty,
    EventRecord,
    EventWait,
    ChildGraph,
    Allocate,
    Free,
    Task,
    #[default]
    Other,
}

impl NodeKind {
    pub(crate) fn of(kind: Kind) -> Self {
        match kind {
            Kind::KERNEL => Self::Kernel,
            Kind::COPY | Kind::HOST_COPY => Self::Copy,
            Kind::FILL => Self::Memset,
            Kind::HOST => Self::Host,
            Kind::EMPTY => Self::Empty,
            Kind::EVENT_RECORD => Self::EventRecord,
            Kind::EVENT_WAIT => Self::EventWait,
            Kind::CHILD_GRAPH => Self::ChildGraph,
            Kind::ALLOCATE => Self::Allocate,
            Kind::FREE => Self::Free,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Copy => "copy",
            Self::Memset => "memset",
            Self::Host => "host",
            Self::Empty => "empty",
            Self::EventRecord => "event_record",
            Self::EventWait => "event_wait",
            Self::ChildGraph => "child_graph",
            Self::Allocate => "allocate",
            Self::Free => "free",
            Self::Task => "task",
            Self::Other => "other",
        }
    }
}

/// A node's id is its index in its graph: the order of creation, then the nodes of child graphs.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub kind: NodeKind,
    /// As the runtime gave it; empty if the node has none.
    pub symbol: Text,
    /// Other kernels that updates put in its place.
    pub later_symbols: Vec<Text>,
    pub source: Option<Source>,
    pub stack: Arc<[Frame]>,
    /// Those open when it was made, outermost first.
    pub ranges: Vec<Text>,
    /// The child graph that it is inside.
    pub parent: Option<u32>,
    /// Its number among the nodes that put work on the GPU, with child graphs flattened in place.
    pub work_id: Option<u32>,
    /// Those that completed, and are exactly its own.
    pub dispatches: u64,
    /// Those that are known to be its own, and were not seen to complete.
    pub lost: u64,
    /// For each launch, the time that its dispatches took together.
    pub times: Durations,
    /// That time in launch 0.
    pub first_time: Option<u64>,
    /// At the first instantiation, and after the last change.
    pub initial: Parameters,
    pub latest: Parameters,
}

impl Node {
    /// With those of the kernels that updates put in its place.
    pub fn names(&self) -> String {
        let later = self.later_symbols.iter().map(|symbol| names::short(symbol));
        std::iter::once(self.name()).chain(later).collect::<Vec<_>>().join(", then ")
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

impl std::iter::Sum for Counts {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |sum, next| Self {
            expected: sum.expected + next.expected,
            seen: sum.seen + next.seen,
            exact: sum.exact + next.exact,
            among_equals: sum.among_equals + next.among_equals,
            launch_only: sum.launch_only + next.launch_only,
        })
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
}

/// Execs of one graph share this, unless the program changed the graph between them.
#[derive(Clone, Debug)]
pub struct Graph {
    pub runtime: Runtime,
    pub nodes: Vec<Node>,
    pub edges: Vec<(u32, u32)>,
    /// For SYCL, where it was finalized. For OpenMP, its region.
    pub source: Option<Source>,
    /// Whether host tasks split it into parts, each with an exec and launches of its own.
    pub is_split: bool,
    pub execs: Vec<u32>,
    /// The index of the first graph that was instantiated from the same object, if it is another.
    pub variant_of: Option<usize>,
    /// Those that returned success.
    pub launches: u64,
    pub failed_launches: u64,
    pub unreturned_launches: u64,
    pub updates: u64,
    /// Whether its device lets dispatches be seen.
    pub is_timed: bool,
    pub counts: Counts,
    pub equal_nodes: BTreeMap<Arc<[u32]>, EqualNodes>,
    /// From a launch's first start on the GPU to its last end, where all its times are known.
    pub device_times: Durations,
    /// Of the launch call.
    pub host_times: Durations,
    /// For each launch, the sum of its dispatches' times.
    pub work_times: Durations,
    /// Of the dispatches that count neither for a node nor for equal nodes.
    pub unplaced_times: Durations,
    pub launch_times: LaunchTimes,
    pub whole_launches: WholeLaunches,
    /// By the node that waited, and the one ahead of it on its hardware queue.
    pub queue_waits: BTreeMap<(u32, u32), Durations>,
    /// The earliest launches that were not seen to end, and how many there are in all.
    pub unfinished: Vec<Unfinished>,
    pub unfinished_launches: u64,
    /// Sentences about what it lacks.
    pub caveats: BTreeSet<&'static str>,
    pub history: History,
    pub rebuild: Option<Rebuild>,
    /// If not, no launch of it was counted.
    pub is_selected: bool,
    /// All that began, selected or not: the next one's number.
    pub launch_calls: u64,
    /// From the first counted launch's call to the last one's end.
    pub(crate) active: Option<Span>,
    /// Its indices while the logs were read.
    pub(crate) parts: Vec<usize>,
    pub(crate) order: Arc<Order>,
}

impl Graph {
    pub(crate) fn new(runtime: Runtime, nodes: Vec<Node>, mut edges: Vec<(u32, u32)>) -> Self {
        edges.sort_unstable();
        edges.dedup();
        let parents: Vec<_> = nodes.iter().map(|node| node.parent).collect();
        Self {
            runtime,
            order: Arc::new(Order::new(&parents, &edges)),
            nodes,
            edges,
            source: None,
            is_split: false,
            execs: Vec::new(),
            variant_of: None,
            launches: 0,
            failed_launches: 0,
            unreturned_launches: 0,
            updates: 0,
            is_timed: false,
            counts: Counts::default(),
            equal_nodes: BTreeMap::new(),
            device_times: Durations::default(),
            host_times: Durations::default(),
            work_times: Durations::default(),
            unplaced_times: Durations::default(),
            launch_times: LaunchTimes::default(),
            whole_launches: WholeLaunches::default(),
            queue_waits: BTreeMap::new(),
            unfinished: Vec::new(),
            unfinished_launches: 0,
            caveats: BTreeSet::new(),
            history: History::default(),
            rebuild: None,
            is_selected: true,
            launch_calls: 0,
            active: None,
            parts: Vec::new(),
        }
    }

    /// Whether its dispatches were looked at, in any launch that it had.
    pub fn has_node_times(&self) -> bool {
        self.is_timed
            && (self.whole_launches.count == 0 || self.whole_launches.count < self.launches)
    }

    /// What its runtime does not tell, so that the graph may differ from the program's.
    pub fn unrevealed(&self) -> Vec<&'static str> {
        let gaps = [
            (true, "empty and barrier nodes"),
            (self.nodes.iter().any(|node| node.source.is_none()), "some source lines"),
            (self.is_split, "which nodes a host task depends on"),
        ];
        gaps.into_iter()
            .filter(|&(applies, _)| applies && self.runtime == Runtime::Sycl)
            .map(|(_, gap)| gap)
            .collect()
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
        self.order
            .sorted
            .iter()
            .flatten()
            .copied()
            .filter(|&vertex| (vertex as usize) < self.nodes.len())
    }
}
