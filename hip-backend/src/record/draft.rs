//! A call on its way into the archive.

use super::order::{Clock, Stream};
use super::output::Output;
use super::ranges::Ranges;
use super::threads;
use crate::base::{Arguments, Call, Function};
use archive::{Event, Id, Role, Target};
use std::ffi::c_void;
use std::sync::Arc;

/// A word in one of the call's blocks.
#[derive(Clone, Copy)]
pub struct Place {
    pub block: u32,
    pub offset: u32,
}

impl Place {
    pub fn argument(index: usize) -> Self {
        Self { block: index as u32, offset: 0 }
    }

    pub fn at(self, offset: usize) -> Self {
        Self { offset: self.offset + offset as u32, ..self }
    }
}

#[derive(Clone)]
pub enum Touch {
    /// The kernel may read and write all of it.
    Given {
        memory: Id,
        /// `None` for memory that no argument leads to.
        kernel: Option<Arc<str>>,
    },
    Read {
        memory: Id,
        ranges: Ranges,
    },
    Write {
        memory: Id,
        ranges: Ranges,
        source: Option<Id>,
    },
}

pub struct Submission {
    pub stream: Stream,
    pub touches: Vec<Touch>,
}

/// What a call's entry leaves for its return.
#[derive(Default)]
pub struct Entry {
    pub ticket: u64,
    pub written: Vec<Id>,
    /// Work that other threads submit during a wait is not covered by it.
    pub awaited: Option<Clock>,
}

/// The launch that `hipConfigureCall` has begun.
pub struct Configured {
    pub stream: Stream,
    pub given: Vec<Id>,
}

/// A host function of the program's.
#[derive(Clone, Copy)]
pub struct Original {
    pub id: Id,
    pub function: u64,
    pub data: *mut c_void,
}

/// What HIP gets in place of the program's arguments, and what that points to.
pub struct Substitute {
    pub arguments: Arguments,
    pub _node: Box<bindings::hip::hipGraphNodeParams>,
}

pub struct Draft {
    pub call: archive::Call,
    /// Its number, once it is written.
    pub event: Option<u64>,
    /// A bit for each argument that holds an address that nothing has explained yet.
    pub unexplained: u32,
    /// Why the replay cannot make the call.
    pub obstacle: Option<&'static str>,
    /// Why it can, but must not pass.
    pub caveat: Option<&'static str>,
    /// Where the call stores a handle, and that place's address in the program.
    pub handle_outputs: Vec<(Place, u64)>,
    /// The same for the parameters of a node that allocates.
    pub allocating_node: Option<(Place, u64)>,
    pub unloaded_kernel: Option<*const c_void>,
    /// What follows the call in the archive.
    pub sequel: Option<Event>,
    pub site: Option<u32>,
    pub host_function: Option<Original>,
    pub substitute: Option<Substitute>,

    pub stream: Stream,
    pub work: Vec<Submission>,
    /// Whether the work goes into a graph.
    pub is_for_later: bool,
    /// Whether it is a copy or a fill that was asked not to wait.
    pub is_asynchronous_form: bool,
    /// Whether the work is done when the call returns.
    pub is_synchronous: bool,
    pub stop_event: Option<u64>,
    /// The pageable memory that the call's pointers lead to.
    pub pageable: Vec<(u64, Target)>,
    pub temporary: Vec<Id>,
    pub frees: Vec<Id>,
    pub entry: Entry,
}

/// `handle` is the stream as the program named it.
pub fn stream_of(handle: u64) -> Stream {
    match handle {
        0 | 1 => Stream::Null { device: threads::device() },
        2 => Stream::Other(1 << 63 | u64::from(threads::number())),
        _ => Stream::Other(handle),
    }
}

impl Draft {
    pub fn new(call: &Call, is_captured: bool) -> Self {
        let function = String::from_utf8_lossy(call.function.name()).into();
        let implied = if call.function.uses_thread_stream() { 2 } else { 0 };
        Self {
            call: archive::Call { function, thread: threads::number(), ..Default::default() },
            event: None,
            unexplained: 0,
            obstacle: None,
            caveat: None,
            handle_outputs: Vec::new(),
            allocating_node: None,
            unloaded_kernel: None,
            sequel: None,
            site: None,
            host_function: None,
            substitute: None,
            stream: stream_of(call.stream.map_or(implied, |stream| stream as u64)),
            work: Vec::new(),
            is_for_later: is_captured,
            is_asynchronous_form: call.stream.is_some()
                && call.function != Function::hipMemcpyWithStream,
            is_synchronous: false,
            stop_event: None,
            pageable: Vec::new(),
            temporary: Vec::new(),
            frees: Vec::new(),
            entry: Entry::default(),
        }
    }

    pub fn is_launch(&self) -> bool {
        matches!(self.call.role, Role::KernelLaunch | Role::GraphLaunch)
    }

    fn reason_to_skip(&self) -> Option<&'static str> {
        let unknown = "the recorder does not support this call, or did not see an argument made";
        self.obstacle.or((self.unexplained != 0).then_some(unknown))
    }

    pub fn reason_to_fail(&self) -> Option<&'static str> {
        self.caveat.or(self.reason_to_skip())
    }

    pub fn write(&mut self, out: &mut Output) {
        let role = if self.reason_to_skip().is_some() { Role::Listed } else { self.call.role };
        let (blocks, links) =
            (std::mem::take(&mut self.call.blocks), std::mem::take(&mut self.call.links));
        let call = archive::Call { role, blocks, links, ..self.call.clone() };
        if let Some(site) = self.site.filter(|_| role != Role::Listed) {
            out.append(&Event::Site(site));
        }
        self.event = Some(out.append(&Event::Call(call)));
        if let Some(event) = self.sequel.as_ref().filter(|_| role != Role::Listed) {
            out.append(event);
        }
    }

    pub fn take_touches(&mut self) -> Vec<Touch> {
        self.work.drain(..).flat_map(|submission| submission.touches).collect()
    }
}
