//! What `--bisect` asks of a replay in a process of its own, and what that prints for it.

use archive::Id;
use serde::{Deserialize, Serialize};

/// Holds a `Question`.
pub const VARIABLE: &str = "DAGPROF_BISECT";
/// Begins each line that holds an `Answer`.
pub const PREFIX: &str = "bisect: ";

pub const WORD: u64 = 4;

/// Some bytes of one allocation.
#[derive(Clone, Serialize, Deserialize)]
pub struct Watched {
    pub memory: Id,
    /// Ascending, and in whole words of `WORD` bytes, since one byte is too often left as it was.
    pub offsets: Vec<u64>,
    /// The last event at which the first of them was known to be right.
    pub right_until: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Question {
    pub is_reference: bool,
    /// The event of a graph launch to run node by node. The replay ends after it.
    pub by_node: Option<u64>,
    /// With these, it ends at the first mismatch.
    pub watched: Option<Watched>,
}

/// A launch, or a node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub event: u64,
    pub is_graph: bool,
    pub description: String,
    /// The watched bytes, or else a digest of all memory.
    pub before: Vec<u8>,
    /// `None` until it has ended.
    pub after: Option<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Began(Step),
    Ended(Vec<u8>),
    /// The first: the event that wrote the result, and where the bytes that differ came from.
    Mismatch(u64, Watched),
    Failed(String),
    Finished,
}
