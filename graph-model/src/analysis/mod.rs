//! What the model says about a graph's time, whatever the runtime. `docs/report.md` gives the rules.

mod alignment;
mod blocks;
mod comparison;
mod findings;
mod groups;
mod lag;
mod needless_edges;
mod operators;
mod rebuilds;
mod schedule;
mod slow_launches;
mod step_findings;
mod step_shapes;
mod tandem;
mod tracing_cost;

pub use alignment::{Alignment, align};
pub use blocks::{Block, Repeat, Standout};
pub use comparison::{Shift, Trend};
pub use findings::{Fault, Finding};
pub use groups::{Branch, Group, GroupBy};
pub use lag::{Lag, find_lag};
pub use operators::{OperatorCalls, Tensor, Throughput};
pub(crate) use rebuilds::link_rebuilds;
pub use schedule::Schedule;
pub use slow_launches::{Culprit, SlowLaunch};
pub use step_findings::{LateHost, Obstacle, find_late_host};
pub use step_shapes::{Passage, SlowStep};
pub use tracing_cost::TracingCost;
