//! Reads trace logs into one model of graphs, launches and dispatches, whatever the runtime.
//!
//! Reading streams: launches and dispatches go to a [`Sink`] as they become whole, and only their
//! statistics stay in the [`Process`].
//!
//! ```no_run
//! let trace = graph_model::Trace::open("dagprof-trace".as_ref())?;
//! for logs in &trace.processes {
//!     for graph in logs.read(&mut ())?.graphs {
//!         println!("{} nodes, {} launches", graph.nodes.len(), graph.launches);
//!     }
//! }
//! # Ok::<(), graph_model::Error>(())
//! ```
#![forbid(unsafe_code)]

mod analysis;
mod durations;
mod events;
mod graph;
mod hip;
mod matching;
pub mod names;
mod numbers;
mod openmp;
mod order;
mod process;
mod reader;
mod selection;
mod source;
mod streams;
mod sycl;
mod trace;

pub use analysis::*;
pub use durations::Durations;
pub use events::*;
pub use graph::*;
pub use numbers::Numbers;
pub use process::*;
pub use selection::{Choice, Selection};
pub use source::{Frame, Source};
pub use trace::{Error, ProcessLogs, Trace};
pub use trace_log::{GraphDetail, Origin, WriterState};

/// A name from the traced program, shared by all that carries it.
pub type Text = std::sync::Arc<str>;
