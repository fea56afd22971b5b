//! The folder that a recorded HIP program leaves. `docs/archive-format.md` describes it.
//!
//! ```
//! use archive::{Event, Origin, Reader, Writer};
//!
//! let root = tempfile::tempdir()?;
//! let mut writer = Writer::create(root.path(), Origin::default(), u64::MAX)?;
//! writer.append(&Event::Unsupported("a host callback".into()))?;
//! writer.finish()?;
//!
//! let mut reader = Reader::open(&archive::processes(root.path())?[0])?;
//! assert!(matches!(reader.next_event()?, Some(Event::Start(_))));
//! assert!(matches!(reader.next_event()?, Some(Event::Unsupported(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod error;
mod event;
mod folder;
mod frames;
mod manifest;
mod reader;
mod repair;
mod root;
mod store;
#[cfg(test)]
mod tests;
mod writer;

pub use error::{Error, Problem};
pub use event::*;
pub use folder::processes;
pub use frames::MAX_EVENT_BYTES;
pub use reader::{Ending, Reader};
pub use repair::repair;
pub use root::make_root;
pub use store::{PIECE_BYTES, Store};
pub use writer::Writer;

/// Of the format.
pub const VERSION: u32 = 1;
/// The variable by which AMD's recorder is turned on, and so is ours.
pub const CAPTURE_VARIABLE: &str = "HIP_HRR_CAPTURE_OUTPUT";
/// The same, under a name that HIP does not read.
pub const RECORD_VARIABLE: &str = "DAGPROF_RECORD";
