//! What `events.bin` holds. Events are stored by the position of each variant and field, so
//! variants may be appended, and nothing else may change within a format version.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Names a handle, a piece of memory or a kernel. No id is used twice.
pub type Id = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Start(Origin),
    Call(Call),
    /// A launch is written before it is made, in case it kills the process. This one then failed.
    Failed {
        event: u64,
        status: u32,
    },
    FatBinary {
        id: Id,
        image: Blob,
    },
    /// A kernel of a fat binary, or else the function that a call has just given this id.
    Kernel {
        id: Id,
        name: String,
        binary: Option<Id>,
        argument_sizes: Vec<u32>,
    },
    Variable {
        id: Id,
        name: String,
        binary: Id,
        size: u64,
        is_constant: bool,
    },
    /// Host memory that HIP did not allocate. It starts this far into a page.
    Buffer {
        id: Id,
        size: u64,
        page_offset: u16,
    },
    Release(Id),
    /// What host memory held when the GPU was given it.
    Input(Bytes),
    /// What host memory held when the program had waited for the GPU to write it.
    Result {
        bytes: Bytes,
        written_by: u64,
        last_kernel: Option<String>,
    },
    /// The program did something that cannot be replayed.
    Unsupported(String),
    ThreadEnd(u32),
    End {
        is_repair: bool,
    },
    /// The program has put an address in this memory into data, where no link can mark it.
    Pointed {
        id: Id,
        addresses: Range<u64>,
        /// Whether that data is other memory, and not a kernel's argument.
        is_from_memory: bool,
    },
    /// A `__managed__` variable.
    Managed {
        id: Id,
        name: String,
        binary: Id,
        size: u64,
        alignment: u32,
    },
    /// A host function has run, and changed these bytes.
    Effect {
        function: Id,
        writes: Vec<Bytes>,
    },
    /// A record of the trace log's format that defines a stack, or a text or a file for one.
    Definition {
        kind: u8,
        bytes: Vec<u8>,
    },
    /// The stack of the next call.
    Site(u32),
    /// This many of the events that follow can be played again and again.
    Repeatable(u64),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub pid: u32,
    pub parent_pid: u32,
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub function: String,
    /// Counted from 0, in the order of their first calls.
    pub thread: u32,
    pub role: Role,
    /// An error code, or the handle of a ROCTx range.
    pub result: u64,
    /// Each argument's bytes, and then whatever they point to.
    pub blocks: Vec<Vec<u8>>,
    pub links: Vec<Link>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Plain,
    /// Not replayed: it changes nothing on the GPU, or it cannot be.
    Listed,
    /// Outside a capture, as is the next.
    KernelLaunch,
    GraphLaunch,
    Wait,
}

/// Eight bytes of a block that differ from run to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub block: u32,
    pub offset: u32,
    pub target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// A handle, or an address that lies `offset` bytes after the start of a piece of memory.
    Known {
        id: Id,
        offset: i64,
    },
    Block(u32),
    Image(Blob),
    /// A function of the program. One that does nothing takes its place.
    Callback,
    /// The call stores a handle here.
    NewHandle(Id),
    /// It stores the address of a list of handles, which get consecutive ids.
    NewHandles {
        first: Id,
        count: u32,
    },
    /// It stores the address of byte `offset` of this memory.
    NewMemory {
        id: Id,
        size: u64,
        offset: u64,
        kind: MemoryKind,
    },
    /// It stores this pitch, on which later calls rely.
    Pitch(u64),
    /// A host function, whose recorded effects take its place.
    HostFunction {
        id: Id,
        /// Whether it is given a stream and a status too.
        is_stream_callback: bool,
    },
    /// What that function is given.
    HostData(Id),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MemoryKind {
    Device,
    /// Pinned or managed: the host reads and writes it too.
    Shared,
    /// Usable in the order of the stream that is the call's last argument.
    StreamOrdered,
    /// Not fresh, or not there yet: a symbol, another view of host memory, or a graph's.
    Given,
    /// Addresses alone, which the program maps itself.
    Reserved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bytes {
    pub memory: Id,
    /// Offsets into it.
    pub ranges: Vec<Range<u64>>,
    /// The ranges' bytes, end to end.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    Inline(Vec<u8>),
    Stored(Blob),
}

/// A file, named by the hash of its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub hash: u128,
    pub length: u64,
}

impl Call {
    pub fn has_failed(&self) -> bool {
        self.result != 0 && !self.function.starts_with("roctx")
    }

    /// Whether the call stores a handle there. A link to what it held before is then of little use.
    pub fn overwrites(&self, place: &Link) -> bool {
        let is_there = |link: &&Link| (link.block, link.offset) == (place.block, place.offset);
        self.links.iter().filter(is_there).any(|link| matches!(link.target, Target::NewHandle(_)))
    }

    /// The ids of what it is given.
    pub fn used(&self) -> impl Iterator<Item = Id> {
        self.links.iter().filter_map(|link| match link.target {
            Target::Known { .. } if self.overwrites(link) => None,
            Target::Known { id, .. } | Target::HostFunction { id, .. } => Some(id),
            _ => None,
        })
    }

    pub fn made(&self) -> impl Iterator<Item = Id> {
        self.links.iter().flat_map(|link| match link.target {
            Target::NewHandle(id) | Target::NewMemory { id, .. } => id..id.saturating_add(1),
            Target::NewHandles { first, count } => first..first.saturating_add(count.into()),
            _ => 0..0,
        })
    }

    /// The id and the offset that an argument holds.
    pub fn known_at(&self, argument: usize) -> Option<(Id, i64)> {
        self.links.iter().find_map(|link| match link.target {
            Target::Known { id, offset } if link.block as usize == argument => Some((id, offset)),
            _ => None,
        })
    }

    /// An argument of 8 bytes, as it was recorded.
    pub fn word(&self, argument: usize) -> Option<u64> {
        self.blocks.get(argument)?.first_chunk().copied().map(u64::from_le_bytes)
    }
}

impl Piece {
    pub fn length(&self) -> u64 {
        match self {
            Self::Inline(bytes) => bytes.len() as u64,
            Self::Stored(blob) => blob.length,
        }
    }
}

impl Bytes {
    pub fn length(&self) -> u64 {
        self.pieces.iter().map(Piece::length).fold(0, u64::saturating_add)
    }
}
