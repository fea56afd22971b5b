//! The model's types. They know nothing of logs, or of how they are filled.

mod arguments;
mod durations;
mod graph;
mod history;
mod merging;
mod order;
mod process;
mod runtime;
mod sink;
mod statistics;
mod steps;
mod timelines;
mod topology;
mod work;

pub(crate) use arguments::Parameter;
pub use arguments::{Argument, Arguments};
pub use durations::Durations;
pub use graph::*;
pub(crate) use history::ADDRESSES;
pub use history::{Cause, Change, Field, History, Parameters};
pub(crate) use order::Order;
pub use process::*;
pub use runtime::{Runtime, RuntimeInfo};
pub use sink::Sink;
pub use statistics::*;
pub use steps::*;
pub use timelines::{Bound, LaunchTimes, Split, Step, Timeline};
pub use topology::*;
pub use work::*;
