//! Reads trace logs into one model of graphs, launches and dispatches, whatever the runtime.
//!
//! Data flows one way. An [importer](import) for each runtime turns records into neutral
//! [events](event). One builder turns those into a [`Process`], whose [`Graph`]s each have a fixed
//! [`Topology`] and mergeable [`Statistics`]. Analyses, such as [`Graph::schedule`], read those.
//!
//! Reading streams: launches and dispatches go to a [`Sink`] as they become whole, and only their
//! statistics stay.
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
mod builder;
pub mod event;
mod foreign;
pub mod import;
mod importing;
mod model;
mod numbers;
mod reader;
mod retention;
mod runs;
mod selection;
mod totals;
mod trace;

pub use analysis::*;
pub use foreign::{Emit, Foreign};
pub use model::*;
pub use numbers::Numbers;
pub use reader::Error;
pub use retention::{Age, drop_events};
pub use runs::Run;
pub use selection::{Choice, Selection};
pub use symbols::{Frame, Site, Source, Text, names};
pub use trace::{ProcessLogs, Trace};
pub use trace_log::ending::AbruptEnd;
pub use trace_log::{GraphDetail, Origin, WriterState};
