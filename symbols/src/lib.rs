//! The texts, names and source lines that a trace log refers to.
//!
//! A collector writes a call stack as addresses in files. [`Definitions`] turns those into lines,
//! and [`seal`] stores the lines in the log, so that a report no longer needs the files.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod debug_files;
mod definitions;
mod functions;
mod lines;
pub mod names;
mod python;
mod sealing;

pub use definitions::{Definitions, StackId};
pub use lines::{Frame, Site, Source, Text};
pub use sealing::{missing_lines, seal};
