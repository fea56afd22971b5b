//! What importers tell the builder. No event belongs to one runtime.
//!
//! An id counts only among the events of one importer.

use crate::model::*;
use std::collections::BTreeSet;
use std::sync::Arc;
use symbols::{Source, Text};
use trace_log::GraphDetail;

/// Names an exec: a graph that has been made ready to launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExecId(pub u32);

/// Names a launch, from when it begins until it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LaunchId(pub u32);

/// Names a dispatch outside graphs, until it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkId(pub u64);

/// Something that the traced program did, or that is known of it.
pub enum Event {
    /// The first description of an agent counts.
    Agent(u16, Agent),
    /// A file's path and content.
    AgentFile(u16, Text, String),
    CodeObject(u32, CodeObject),
    Kernel(u32, Kernel),
    GraphDetail(GraphDetail),

    Instantiated(Instantiation),
    /// With what the node was told to do before, and is now.
    NodeChanged(ExecId, NodeId, Box<[Parameters; 2]>),
    /// A node was switched on or off.
    NodeEnabled(ExecId, NodeId, bool),
    /// Follows the changes that one call made. It has that call's time, if that is known.
    Updated(ExecId, Option<Span>),
    Destroyed(ExecId),
    /// These may be parts of one graph. If so, one without nodes is no graph of its own.
    Siblings([ExecId; 2]),
    /// These are the parts of one graph that host tasks split, in the order in which they were made.
    /// Each has nodes, and is launched once in each launch of the whole.
    Parts(Vec<ExecId>),
    /// The graph that has this part also has the host task with this number, from this line.
    HostTask(ExecId, u32, Option<Source>),
    /// In the graph that has this part, the second piece follows the first.
    Follows(ExecId, [Piece; 2]),

    /// Launches are numbered in the order of these.
    LaunchBegan(LaunchId, LaunchCall),
    LaunchEnded(LaunchId, LaunchResult),
    /// A launch whose work this importer cannot see. It counts unless it reached a runtime beneath.
    OpaqueLaunch(LaunchCall, LaunchResult),

    WorkSubmitted(WorkId, Caller, Command),
    WorkEnded(WorkId, Timing),
    /// Work outside graphs as the host sees it, with its time there and what it had to wait for.
    HostWork(Arc<Label>, Option<Timing>, BTreeSet<Arc<Label>>),
    /// One such piece of work has turned out to be part of a graph.
    HostWorkWasInGraph(Arc<Label>),

    /// A call that hands work to the GPU or waits for it. It comes before that work.
    CallBegan(CallStart),
    /// That call of this thread has returned, at this time.
    CallEnded(u32, u64),
    /// Any call, for exports.
    Call(Call),
    CallWith(Call, Arguments),
    CallFailed(Text),
    Marker(Marker),
    Allocation(Allocation),
    Scratch(Scratch),
    EventBarrier(EventBarrier),
    /// A dispatch fitted calls on several streams.
    ContestedDispatch,
    /// A sentence for the report about what may have affected the trace.
    Remark(String),
}

impl Event {
    pub(crate) fn of_call(call: Call, arguments: Option<Arguments>) -> Self {
        match arguments {
            Some(arguments) => Self::CallWith(call, arguments),
            None => Self::Call(call),
        }
    }
}

/// A new exec. If its call encloses another runtime's instantiation, the two are one graph: it has
/// this one's nodes, and the other's launches.
pub struct Instantiation {
    pub exec: ExecId,
    pub topology: Arc<Topology>,
    /// `None` if nothing tells that two execs are of one graph.
    pub identity: Option<Identity>,
    /// The thread and the time of the call. `None` if the program made no exec itself.
    pub call: Option<(u32, Span)>,
    /// When each node was made, and by which thread. They are sorted by time in an enclosing graph,
    /// and by node in an enclosed one.
    pub creations: Vec<(NodeId, u32, Span)>,
    /// What the collector is known to have taken until the call's end, and after it.
    pub tracing_ns: [u64; 2],
    /// What destroying the execs before it took, if that is known.
    pub destroying_ns: u64,
}

impl Instantiation {
    /// With no identity, and no times for its nodes.
    pub fn new(exec: ExecId, topology: Topology, call: Option<(u32, Span)>) -> Self {
        Self {
            exec,
            topology: topology.into(),
            identity: None,
            call,
            creations: Vec::new(),
            tracing_ns: [0; 2],
            destroying_ns: 0,
        }
    }
}

/// Execs with equal identities are of one graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    /// The program's own object, which it may change between instantiations.
    pub object: u64,
    /// Differs whenever the nodes or edges do.
    pub revision: u64,
}

/// A piece of a graph that host tasks have split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Part(ExecId),
    /// Numbered as they are found.
    HostTask(u32),
}

/// A call as it begins.
pub struct CallStart {
    /// As in the [`Caller`] of its work.
    pub id: u64,
    pub thread: u32,
    pub time: u64,
    pub site: Arc<CallSite>,
}

/// The call that launches an exec, as it begins.
pub struct LaunchCall {
    pub exec: ExecId,
    pub caller: Caller,
    pub time: u64,
    /// Whether the program had paused collection. Then the launch only keeps its stream busy.
    pub is_paused: bool,
}

/// All that was seen of a launch. See [`Launch`] for the fields that it shares.
#[derive(Default)]
pub struct LaunchResult {
    /// When its call returned, or else began.
    pub returned: u64,
    pub outcome: Outcome,
    /// The builder gives them their ids.
    pub dispatches: Vec<Dispatch>,
    pub missing: Missing,
    pub is_timed_as_whole: bool,
    pub whole: Option<Timing>,
    /// Where it ran, if no dispatch tells.
    pub agent: Option<u16>,
    /// It had work, and could not be timed even as a whole.
    pub is_untimed: bool,
    /// Sentences about what its graph lacks.
    pub caveats: Vec<&'static str>,
}

impl LaunchResult {
    /// Of a launch whose nodes were timed, and of which nothing is missing.
    pub fn new(returned: u64, outcome: Outcome, dispatches: Vec<Dispatch>) -> Self {
        Self { returned, outcome, dispatches, ..Self::default() }
    }
}

/// The dispatches that a launch must have had, and that were not seen.
#[derive(Default)]
pub struct Missing {
    pub dispatches: usize,
    /// The nodes that must have one. Those that had none count as lost.
    pub candidates: Vec<NodeId>,
}
