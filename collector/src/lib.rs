//! What every collector needs to live in another program's process.
//!
//! The rules for code that runs there:
//! - Every entry from the program goes through [`Log::guard`], so no panic or `errno` escapes.
//! - Nothing happens until a runtime is used: no file, no thread, no message.
//! - Nothing is written to stdout, and nothing waits for a reader.
//! - No C++ runtime and no vendor library is linked.

pub mod calls;
mod cpython;
mod extras;
mod forks;
mod guards;
mod imports;
mod lane;
pub mod loaded;
mod log;
pub mod markers;
pub mod periods;
mod pointers;
pub mod python;
mod return_slots;
mod stack;
mod stderr;

pub use extras::wants;
pub use guards::{lock, without_signals};
pub use imports::{Import, imports};
pub use log::Log;
pub use pointers::{c_bytes, c_slice};
pub use stack::{Journal, Stacks, intern_this_thread};
pub use stderr::warn;
