//! A graph as the program declared it. It never changes once it is made.

use super::history::Parameters;
use super::order::Order;
use super::runtime::Runtime;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use symbols::{Frame, Source, Text};

/// A node's index in its graph: the order of creation, then the nodes of child graphs.
pub type NodeId = u32;

/// What a node does.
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
    /// As in the JSON report.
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

impl NodeDeclaration {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, value)| &**value)
    }
}

/// What the program said of a node.
#[derive(Clone, Debug, Default)]
pub struct NodeDeclaration {
    pub kind: NodeKind,
    /// As the runtime gave it; empty if the node has none.
    pub symbol: Text,
    pub source: Option<Source>,
    pub stack: Arc<[Frame]>,
    /// The function that made it, where no line is known.
    pub caller: Option<Text>,
    /// Those open when it was made, outermost first.
    pub ranges: Vec<Text>,
    /// The child graph that it is inside.
    pub parent: Option<NodeId>,
    /// Its number among the nodes that put work on the GPU, with child graphs flattened in place.
    pub work_id: Option<u32>,
    /// At the first instantiation.
    pub initial: Parameters,
    /// What only its runtime has, by name. Writers show these without knowing them.
    pub attributes: Vec<(&'static str, Text)>,
}

/// A graph's nodes and edges.
#[derive(Debug, Default)]
pub struct Topology {
    pub runtime: Runtime,
    /// By id.
    pub declarations: Vec<Arc<NodeDeclaration>>,
    /// Sorted, and each once.
    pub edges: Vec<(NodeId, NodeId)>,
    /// For SYCL, where it was finalized. For OpenMP, its region.
    pub source: Option<Source>,
    /// Whether host tasks split it into parts, each with an exec and launches of its own.
    pub is_split: bool,
    /// Whether its device lets dispatches be seen.
    pub is_timed: bool,
    pub(crate) order: Order,
}

impl Topology {
    /// It is timed, and has no source. Panics if an edge or a parent names no node.
    pub fn new(
        runtime: Runtime,
        nodes: impl IntoIterator<Item = impl Into<Arc<NodeDeclaration>>>,
        mut edges: Vec<(NodeId, NodeId)>,
    ) -> Self {
        edges.sort_unstable();
        edges.dedup();
        let declarations = Vec::from_iter(nodes.into_iter().map(Into::into));
        let order =
            Order::new(&Vec::from_iter(declarations.iter().map(|node| node.parent)), &edges);
        Self { runtime, declarations, edges, source: None, is_split: false, is_timed: true, order }
    }

    fn keys(&self) -> impl Iterator<Item = impl Hash + Eq> {
        self.declarations.iter().map(|node| (node.kind, &node.symbol, &node.source, node.parent))
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.runtime == other.runtime && self.edges == other.edges && self.keys().eq(other.keys())
    }

    /// Equal for graphs that are alike.
    pub(crate) fn likeness(&self) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        self.keys().for_each(|key| key.hash(&mut hasher));
        self.edges.hash(&mut hasher);
        hasher.finish()
    }

    pub(crate) fn beginning(&self) -> Beginning {
        let first =
            self.declarations.first().map(|node| (node.symbol.clone(), node.source.clone()));
        (self.runtime, self.source.clone(), first)
    }
}

/// Where a graph was made, and its first node. A graph that is built anew keeps these.
pub(crate) type Beginning = (Runtime, Option<Source>, Option<(Text, Option<Source>)>);
