//! Single launches, dispatches and calls. Times are nanoseconds on the host's boot clock.

use super::runtime::Runtime;
use super::topology::NodeId;
use std::sync::Arc;
use symbols::{Site, Source, Text};
use trace_log::record;

/// Who asked for something.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// The call's id, unique in the process; 0 if no call is known.
    pub call: u64,
    pub thread: u32,
    /// 0 is the default stream. Others are numbered as they appear.
    pub stream: u32,
    /// The innermost range that was open on the thread.
    pub range: Option<Text>,
    /// The SYCL submission or OpenMP target operation that the thread was carrying out.
    pub submission: Option<Arc<Label>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// An instant.
    pub fn at(time: u64) -> Self {
        Self { start: time, end: time }
    }

    pub fn duration(self) -> u64 {
        self.end.saturating_sub(self.start)
    }

    pub fn covering(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Measured(Span),
    /// It completed, but the device gave a zero or an end before the start.
    Invalid {
        start: u64,
        end: u64,
    },
    /// It was submitted, and had not completed when the trace ended.
    Unfinished,
}

impl Timing {
    /// Of work that completed, from the times that its device gave.
    #[inline]
    pub fn new(start: u64, end: u64) -> Self {
        if start > 0 && end >= start {
            Self::Measured(Span { start, end })
        } else {
            Self::Invalid { start, end }
        }
    }

    pub fn measured(self) -> Option<Span> {
        if let Self::Measured(span) = self { Some(span) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribution {
    Exact(NodeId),
    /// These nodes have equal content, and the edges do not decide between them.
    OneOf(Arc<[NodeId]>),
    /// From this launch, but like none of its nodes.
    LaunchOnly,
    NotFromGraph,
}

impl Attribution {
    /// The node, if it is known exactly.
    pub fn exact(&self) -> Option<NodeId> {
        if let Self::Exact(node) = *self { Some(node) } else { None }
    }

    /// Of a launch's dispatch that may be from any of these nodes, and from no other.
    pub fn among(nodes: Arc<[NodeId]>) -> Self {
        match *nodes {
            [] => Self::LaunchOnly,
            [node] => Self::Exact(node),
            _ => Self::OneOf(nodes),
        }
    }
}

/// What a dispatch did, and where.
#[derive(Clone, Copy, Debug, Default)]
pub struct Command {
    /// The key of a kernel in the process; 0 if it is unknown. `None` on a DMA engine.
    pub kernel: Option<u32>,
    /// In work-items.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    /// Whether it is a stretch of an OpenMP task on the host.
    pub is_task: bool,
    /// The hardware queue, or a task's thread, counted from 1; 0 on a DMA engine.
    pub queue: u32,
    /// The agent that ran a kernel; a copy's destination.
    pub agent: u16,
    pub source_agent: u16,
    pub destination: u64,
    pub source: u64,
    pub bytes: u64,
}

/// A kernel or a copy that was handed to a GPU.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Counts the process's dispatches from 1.
    pub id: u64,
    pub caller: Caller,
    pub command: Command,
    pub timing: Timing,
    pub attribution: Attribution,
}

impl Dispatch {
    /// The builder gives it its id.
    pub fn new(caller: Caller, command: Command, timing: Timing, attribution: Attribution) -> Self {
        Self { id: 0, caller, command, timing, attribution }
    }
}

/// What the user called a piece of work, and where they wrote it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    pub runtime: Runtime,
    pub symbol: Text,
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// The trace ends inside the call.
    #[default]
    Unreturned,
}

#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// The index of its graph in the process, if the instantiation was seen.
    pub graph: Option<usize>,
    /// Counts its graph's launch calls from 0.
    pub number: u64,
    pub exec: u32,
    pub caller: Caller,
    /// The call on the host.
    pub span: Span,
    pub outcome: Outcome,
    /// In the order of submission.
    pub dispatches: Vec<Dispatch>,
    /// If so, its dispatches were not looked at.
    pub is_timed_as_whole: bool,
    /// Its time on the GPU in that case, unless it had no work there.
    pub whole: Option<Timing>,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub id: u64,
    pub thread: u32,
    pub function: Text,
    pub span: Span,
    pub status: i32,
    pub kind: CallKind,
    /// The name under which exports list its kind, unless it is HIP's or OpenMP's.
    pub api: Option<&'static str>,
}

/// What a call on the host is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// It hands work to the GPU, and need not wait for it.
    Submit,
    Wait,
    BlockingCopy,
    Allocate,
    Update,
}

impl From<record::Role> for Role {
    fn from(role: record::Role) -> Self {
        match role {
            record::Role::WAIT => Self::Wait,
            record::Role::BLOCKING_COPY => Self::BlockingCopy,
            record::Role::ALLOCATE => Self::Allocate,
            record::Role::UPDATE => Self::Update,
            _ => Self::Submit,
        }
    }
}

/// A function of the runtime's, as one place in the program calls it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub function: Text,
    pub role: Role,
    pub site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Function,
    OpenMpRange,
    OpenMpInstant,
}

#[allow(non_upper_case_globals)]
impl CallKind {
    #[deprecated = "use Function"]
    pub const Hip: Self = Self::Function;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkerKind {
    Mark,
    ThreadRange,
    ProcessRange,
}

#[derive(Clone, Debug)]
pub struct Marker {
    pub id: u64,
    pub thread: u32,
    pub kind: MarkerKind,
    pub text: Text,
    /// A range that was never closed ends with the trace.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Allocation {
    pub caller: Caller,
    pub span: Span,
    pub is_release: bool,
    /// If so, `address` is a handle.
    pub is_virtual: bool,
    pub address: u64,
    /// 0 for a release.
    pub bytes: u64,
    /// `None` for the release of memory whose allocation was not seen.
    pub agent: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScratchOperation {
    Allocate,
    Free,
    Reclaim,
}

/// A change to the memory that a queue has for its kernels' private variables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scratch {
    pub operation: ScratchOperation,
    pub thread: u32,
    pub span: Span,
    pub agent: u16,
    pub queue: u32,
    /// The runtime's own.
    pub flags: u32,
    /// 0 unless it allocates.
    pub bytes: u64,
}

/// The barrier on a GPU that recorded an event, or made a stream wait for one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EventBarrier {
    pub caller: Caller,
    pub is_wait: bool,
    /// The event's handle.
    pub event: u64,
    pub span: Span,
    pub agent: u16,
    pub queue: u32,
    /// The one that recorded the event.
    pub source_queue: u32,
}
