//! What passes through a [`Sink`]. Times are nanoseconds on the host's boot clock.

use crate::{Process, Runtime, Source, Text};
use std::io;
use std::sync::Arc;

/// Receives a process's events, each when it is whole: not in the order in which they began.
/// The [`Process`] holds everything that the event refers to.
#[allow(unused_variables)]
pub trait Sink {
    fn launch(&mut self, process: &Process, launch: &Launch) -> io::Result<()> {
        Ok(())
    }

    /// A dispatch that no launch is known to have caused.
    fn dispatch(&mut self, process: &Process, dispatch: &Dispatch) -> io::Result<()> {
        Ok(())
    }

    fn call(&mut self, process: &Process, call: &Call) -> io::Result<()> {
        Ok(())
    }

    fn marker(&mut self, process: &Process, marker: &Marker) -> io::Result<()> {
        Ok(())
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for () {}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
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
    pub(crate) fn new(start: u64, end: u64) -> Self {
        match (start, end) {
            (trace_log::record::UNFINISHED, _) => Self::Unfinished,
            (1.., _) if end >= start => Self::Measured(Span { start, end }),
            _ => Self::Invalid { start, end },
        }
    }

    pub fn measured(self) -> Option<Span> {
        if let Self::Measured(span) = self { Some(span) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Attribution {
    Exact(u32),
    /// These nodes have equal content, and the edges do not decide between them.
    OneOf(Arc<[u32]>),
    /// From this launch, but like none of its nodes.
    LaunchOnly,
    NotFromGraph,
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

/// What the user called a piece of work, and where they wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    pub runtime: Runtime,
    pub symbol: Text,
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// The trace ends inside the call.
    Unreturned,
}

#[derive(Clone, Debug)]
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Hip,
    OpenMpRange,
    OpenMpInstant,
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
