//! Every kind of record. A kind's number and layout never change: new facts get a new kind.
//!
//! `time` is when the record was written, and for a call when it returned. A field that names a
//! text, stack or kernel holds an id that an earlier record of the same log defined; 0 is none.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// The fixed part of a record.
pub trait Body: IntoBytes + Immutable {
    const KIND: u8;
    /// Whether it starts with `time`. If not, it is ordered with the record before it.
    const TIMED: bool;
}

macro_rules! plain_data {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
        #[repr(C, packed)]
        pub struct $name { $($(#[$field_doc])* pub $field: $kind),* }
    )*};
}

macro_rules! starts_with_time {
    (time $($rest:tt)*) => {
        true
    };
    ($($rest:tt)*) => {
        false
    };
}

macro_rules! records {
    ($($(#[$doc:meta])* $number:literal $name:ident { $($fields:tt)* })*) => {
        plain_data! { $($(#[$doc])* $name { $($fields)* })* }

        $(impl Body for $name {
            const KIND: u8 = $number;
            const TIMED: bool = starts_with_time!($($fields)*);
        })*

        #[derive(Clone, Copy, Debug)]
        pub enum Record<'a> { $($name(&'a $name)),* }

        impl<'a> Record<'a> {
            /// Its kind, and its fixed part.
            pub(crate) fn bytes(self) -> (u8, &'a [u8]) {
                match self { $(Self::$name(body) => ($number, body.as_bytes())),* }
            }

            /// The record and its tail; `None` if the kind is unknown or the bytes are too few.
            #[inline(always)]
            pub fn parse(kind: u8, bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
                match kind {
                    $($number => $name::ref_from_prefix(bytes).ok().map(|(body, tail)| (Self::$name(body), tail)),)*
                    _ => None,
                }
            }
        }

        #[inline]
        pub(crate) fn is_timed(kind: u8) -> bool {
            match kind {
                $($number => $name::TIMED,)*
                _ => false,
            }
        }

        /// Each kind's number, name and fixed size.
        pub const KINDS: &[(u8, &str, usize)] = &[$(($number, stringify!($name), size_of::<$name>())),*];
    };
}

/// In place of both device times, for work that had not completed when tracing ended.
pub const UNFINISHED: u64 = u64::MAX;
/// In place of an index or sync point that does not exist.
pub const NONE: u32 = u32::MAX;

/// The values of `LaunchBegin::as_whole`.
pub const BY_NODE: u8 = 0;
pub const AS_WHOLE: u8 = 1;
pub const UNTIMED: u8 = 2;

/// What a node is, or what a piece of work does.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
    Unaligned,
)]
#[repr(transparent)]
pub struct Kind(pub u8);

impl Kind {
    pub const OTHER: Self = Self(0);
    pub const KERNEL: Self = Self(1);
    pub const COPY: Self = Self(2);
    pub const FILL: Self = Self(3);
    pub const HOST: Self = Self(4);
    pub const EMPTY: Self = Self(5);
    pub const EVENT_RECORD: Self = Self(6);
    pub const EVENT_WAIT: Self = Self(7);
    pub const CHILD_GRAPH: Self = Self(8);
    pub const ALLOCATE: Self = Self(9);
    pub const FREE: Self = Self(10);
    /// A copy declared as host to host, which the GPU takes no part in.
    pub const HOST_COPY: Self = Self(11);
    /// A child graph that runs any number of times. Its name says what decides that.
    pub const CONDITIONAL: Self = Self(12);
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
    Unaligned,
)]
#[repr(transparent)]
pub struct MarkerKind(pub u8);

impl MarkerKind {
    pub const MARK: Self = Self(0);
    pub const THREAD_RANGE: Self = Self(1);
    pub const PROCESS_RANGE: Self = Self(2);
}

/// What a call on the host is for.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
    Unaligned,
)]
#[repr(transparent)]
pub struct Role(pub u8);

impl Role {
    /// It hands work to the GPU, and need not wait for it.
    pub const SUBMIT: Self = Self(0);
    pub const WAIT: Self = Self(1);
    pub const BLOCKING_COPY: Self = Self(2);
    /// It gets or releases memory, outside any stream.
    pub const ALLOCATE: Self = Self(3);
    /// It changes an exec.
    pub const UPDATE: Self = Self(4);
}

plain_data! {
    /// Of a function. `kind` is the text of its type in C, and `form` one of `calls::form`.
    /// `enumerators` is a text of `NUMBER=NAME` words.
    Parameter { name: u32, kind: u32, enumerators: u32, size: u16, form: u8 }

    /// The content of a node or a dispatch. A kernel's explicit arguments, without the padding
    /// between them, are the tail of the record that holds this.
    Work {
        kind: Kind,
        /// Kernels: the symbol's text, the grid in work-items, and the workgroup.
        name: u32,
        grid: [u32; 3],
        block: [u32; 3],
        /// Copies and fills: the first byte on each side. 0 if there is none, or it is unknown.
        destination: u64,
        source: u64,
        bytes: u64,
        /// From the first byte to past the last, on the wider side. Over `bytes` if rows have gaps.
        span: u64,
    }

    /// Work as it was handed to the hardware.
    Packet {
        work: Work,
        /// Both are 0 for a copy on a DMA engine.
        kernel: u32,
        queue: u32,
        group_segment_size: u32,
        private_segment_size: u32,
        /// The agent that runs a kernel; a copy's destination and source.
        agent: u16,
        source_agent: u16,
        /// 1 if the tail holds the arguments. They are not read where the rest decides the node.
        arguments_read: u8,
    }

    /// A return address, as an offset into the `Module` with this path.
    Frame { path: u32, offset: u64 }

    Edge { from: u32, to: u32 }

    /// One item of a `depend` clause. `kind` is OMPT's.
    Dependence { address: u64, kind: u32 }

    /// What CUPTI calls the node with this index.
    CudaNodeId { index: u32, id: u64 }

    /// `node` is the low half of CUPTI's id. Both times are `UNFINISHED` if the work was.
    CudaDispatch { node: u32, shape: u32, start: u64, end: u64 }
}

impl Work {
    /// What a node and its packet have in common. A grid's last workgroup may be partial, and HIP
    /// describes a node by its whole ones alone.
    pub fn in_whole_workgroups(self) -> Self {
        let (grid, block) = (self.grid, self.block);
        let partial = |axis: usize| grid[axis].checked_rem(block[axis]).unwrap_or(0);
        Self { grid: std::array::from_fn(|axis| grid[axis] - partial(axis)), ..self }
    }
}

records! {
    /// The rest of the chunk is from this thread.
    1 Thread { thread: u32 }
    /// Orders the untimed records that follow.
    2 Tick { time: u64 }
    /// Tail: the text.
    3 Text { time: u64, id: u32 }
    /// Something that the user should know about the trace. Tail: the sentence.
    4 Notice { time: u64 }
    /// A loaded file, with what shows whether it has changed since.
    5 Module { time: u64, path: u32, size: u64, modified_unix_ns: u64 }
    /// Tail: `Frame`s, innermost first.
    6 Stack { time: u64, id: u32 }

    /// A call of the runtime's API. `function` is the text of its name.
    7 Call { time: u64, start: u64, id: u64, function: u32, status: i32 }
    /// A mark, or the start of a range. Tail: its text.
    8 Marker { time: u64, id: u64, kind: MarkerKind }
    9 RangeEnd { time: u64, id: u64 }
    /// Tail: the system, release, version, hardware, domain and machine id, a line each.
    10 Host { time: u64 }
    /// Like a `Notice`, but nothing is missing from the trace. Tail: the sentence.
    11 Remark { time: u64 }
    /// Follows a `Module` that has one. Tail: its GNU build id.
    12 BuildId { time: u64, path: u32 }
    /// The user's frames in a stack, added after the run and ordered before all else. Tail: each
    /// frame's line, function and file, each ended by a zero byte.
    13 StackLines { id: u32 }

    /// One of the driver's files about an agent. Tail: its content.
    14 AgentFile { time: u64, agent: u16, path: u32 }
    15 CodeObject {
        time: u64, id: u32, agent: u16, uri: u32, load_base: u64, load_size: u64, load_delta: i64,
        memory_base: u64, memory_size: u64,
    }
    /// A CPU or GPU. Agents are numbered from 0.
    16 Agent {
        time: u64, agent: u16, is_gpu: u8, node: u32, name: u32, product: u32, vendor: u32,
        uuid: u32, max_workgroup_size: u32, max_workgroup: [u16; 3], max_grid_size: u32,
        max_grid: [u32; 3],
    }
    17 Kernel {
        time: u64, id: u32, name: u32, agent: u16, code_object: u32, address: u64, entry_offset: i64,
        kernarg_size: u32, kernarg_alignment: u32, group_segment_size: u32,
        private_segment_size: u32, sgprs: u32, vgprs: u32, accumulation_vgprs: u32,
    }
    /// Work that was not written by a graph launch call. `call` is 0 if no HIP call wrote it.
    /// `hidden` is 1 for what happened while collection was paused.
    18 Submitted { time: u64, id: u64, call: u64, thread: u32, stream: u64, hidden: u8, packet: Packet }
    19 Completed { id: u64, start: u64, end: u64 }
    /// A packet that launches refer to by number, until their exec next changes.
    20 Shape { time: u64, launch: u32, shape: u32, packet: Packet }
    /// `position` counts the launch's packets, barriers too, in the order of submission.
    21 GraphDispatch { launch: u32, shape: u32, position: u32, start: u64, end: u64 }
    /// What a call is about to ask for, if the runtime writes packets from threads of its own.
    22 Request { time: u64, call: u64, stream: u64, hidden: u8, work: Work }
    23 RequestFailed { time: u64, call: u64 }
    /// A later stream may get the same handle.
    24 StreamDestroyed { time: u64, stream: u64 }
    /// `address` is a handle if `is_virtual` is 1. A release has neither `bytes` nor `agent`.
    25 Allocation {
        time: u64, start: u64, call: u64, stream: u64, address: u64, bytes: u64, agent: u16,
        is_release: u8, is_virtual: u8,
    }
    /// A call that has a role. `function` is the text of its name.
    26 CallBegan { time: u64, call: u64, function: u32, stack: u32, role: Role }
    /// The thread's last such call has returned.
    27 CallEnded { time: u64 }
    /// In a bounded log, stands for events that were dropped. `docs/log-format.md` gives the tail.
    28 Totals { time: u64, subject: u8, graph: u32, node: u32 }
    /// For the function whose name has this text. `api` is a `calls::Api`, or 0 for HIP's runtime
    /// and OMPT. Tail: its `Parameter`s, if arguments are recorded.
    29 Signature { time: u64, function: u32, api: u8 }
    /// Of the thread's next `Call` or `OmpEvent`. Tail: each one's bytes, and after the address of a
    /// text, its length as a `u16` and the text.
    30 Arguments { function: u32 }
    /// What a library calls the kernels of the call that the thread has begun.
    31 CallName { time: u64, call: u64, name: u32 }

    /// One node of an exec. `index` counts these records; `parent` is that of a child graph's
    /// node. Sorting by `order` gives the order of creation. `ranges` is a text of the open
    /// ranges' names, each ended by a zero byte.
    32 ExecNode {
        time: u64, exec: u32, index: u32, parent: u32, order: u64, created: u64, creator: u32,
        stack: u32, ranges: u32, work: Work,
    }
    /// Tail: `Edge`s between indices.
    33 ExecEdges { time: u64, exec: u32 }
    /// Follows the exec's nodes and edges. `start` and `end` are those of the call.
    34 ExecReady { time: u64, exec: u32, graph: u32, nodes: u32, edges: u32, start: u64, end: u64 }
    35 NodeChanged { time: u64, exec: u32, index: u32, work: Work }
    36 NodeEnabled { time: u64, exec: u32, index: u32, enabled: u8 }
    /// Follows the changes that one call made.
    37 ExecUpdated { time: u64, exec: u32, start: u64, end: u64 }
    38 ExecDestroyed { time: u64, exec: u32 }
    /// `deferred` is 1 if the runtime writes packets from threads of its own. If `as_whole` is 1, the
    /// launch is timed as a whole, in place of its dispatches. If it is 2, it is not timed at all.
    39 LaunchBegin {
        time: u64, launch: u32, exec: u32, call: u64, stream: u64, deferred: u8, hidden: u8,
        as_whole: u8,
    }
    40 LaunchEnd { time: u64, launch: u32, status: i32 }
    /// Every packet that the launch call wrote has its `GraphDispatch`.
    41 LaunchRetired { time: u64, launch: u32 }
    /// For the kernels with this name. Tail: each explicit argument's size, as `u32`s.
    42 ArgumentSizes { time: u64, name: u32 }
    /// Precedes the first launch, unless every launch's nodes are timed.
    43 Detail { time: u64, every_nth_launch: u32 }
    /// When one of the GPU's queues or engines began, or ended, its part of a launch.
    44 LaunchEdge { launch: u32, is_end: u8, at: u64 }
    /// A `GraphDispatch` whose duration fits.
    45 ShortDispatch { launch: u32, shape: u32, position: u32, start: u64, duration: u32 }
    /// Precedes an `ExecReady`. What the collector took while the exec was built, and what the
    /// runtime took to destroy execs since the thread made its last one.
    46 ExecCost { time: u64, exec: u32, tracing_ns: u64, destroying_ns: u64 }
    /// Follows an `ExecNode` that libraries have told of. `name` is what they call its kernel, and
    /// `labels` a text of keys and values, each ended by a zero byte. The nodes that one call of a
    /// PyTorch operator made share `operator_call`.
    47 NodeLabels { exec: u32, index: u32, name: u32, labels: u32, operator_call: u32 }
    /// ROCr allocated (0), freed (1) or reclaimed (2) a queue's scratch memory. `flags` are its own.
    48 Scratch { time: u64, start: u64, bytes: u64, queue: u32, flags: u32, agent: u16, operation: u8 }
    /// A barrier that records an event, or waits for one that `source_queue` recorded. It gets a
    /// `Completed`. Where one barrier serves several calls, they share its id.
    49 EventBarrier {
        time: u64, id: u64, call: u64, thread: u32, stream: u64, event: u64, queue: u32,
        source_queue: u32, agent: u16, is_wait: u8,
    }
    /// A stack that has the frames of the stack `native`, and outside them Python's. Tail: those, as
    /// in `StackLines`.
    50 PythonStack { time: u64, id: u32, native: u32 }

    /// A node that the SYCL runtime announced. `event` and `instance` name it until its task ends.
    /// `function`, `file` and `line` are its code location. It has a `stack` where that is missing.
    64 SyclNode {
        time: u64, event: u64, instance: u64, category: u32, name: u32, function: u32, file: u32,
        line: u32, stack: u32,
    }
    65 SyclTaskBegin { time: u64, event: u64, instance: u64 }
    /// `enqueued` is 1 if the task handed a command to a device's queue.
    66 SyclTaskEnd { time: u64, event: u64, instance: u64, enqueued: u8 }
    67 BufferCreated { time: u64, buffer: u64, in_order: u8, stack: u32 }
    /// A command added to a command buffer. Tail: the sync points that it waits for, as `u32`s.
    68 BufferCommand { time: u64, start: u64, buffer: u64, kind: Kind, sync_point: u32 }
    69 BufferFinalized { time: u64, start: u64, buffer: u64 }
    70 BufferLaunched { time: u64, start: u64, buffer: u64, queue: u64, event: u64, status: i32 }
    71 BufferUpdated { time: u64, buffer: u64 }
    /// A dependency that the scheduler found, between the latest nodes with these events.
    72 SyclEdge { time: u64, from: u64, to: u64 }
    /// A call that builds or enqueues work returned an error.
    73 UrFailed { time: u64, function: u32, status: i32 }
    /// The buffers that the thread has finalized since `start` are the parts of this graph.
    74 SyclGraphFinalized { time: u64, start: u64, graph: u64 }
    /// What the thread submits from now on launches this graph, or none if that is 0.
    75 SyclLaunching { time: u64, graph: u64 }
    /// The host task with this event runs. `stack` is that of the call which made it.
    76 SyclHostTaskRuns { time: u64, event: u64, stack: u32 }
    /// The memory that the thread's next node or buffer command writes.
    77 SyclTransfer { time: u64, address: u64, bytes: u64 }

    /// An OMPT callback. `id` is its region or task. `other` is a new task's parent, or the task
    /// that is scheduled next. `site` is a stack, and `kind` OMPT's kind, flags or status.
    /// Tail: a task's `Dependence`s.
    96 OmpEvent { time: u64, id: u64, other: u64, site: u32, kind: u32, operation: u8, marks: u8 }

    /// Follows an `ExecReady`. Tail: `CudaNodeId`s.
    112 CudaNodeIds { time: u64, exec: u32 }
    /// A call that asks for work outside graphs, as it begins. `kernel` is the text of a name.
    113 CudaCall { time: u64, call: u32, kernel: u32, hidden: u8 }
    /// What later `CudaDispatch`es with this number did. `stream` is 0 for a default stream.
    114 CudaShape { shape: u32, stream: u32, registers: u16, packet: Packet }
    /// Work of one call, which is 0 in the body of a conditional node. `graph` is the high half of
    /// its nodes' ids, or 0 outside graphs. Tail: `CudaDispatch`es.
    115 CudaDispatches { call: u32, graph: u32 }
    116 CudaWholeLaunch { call: u32, agent: u16, start: u64, end: u64 }

    /// For a collector outside this project. `kind` and the tail mean what its importer says.
    255 Custom { time: u64, kind: u32 }
}
