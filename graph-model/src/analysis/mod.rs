//! What the model says about a graph's time, whatever the runtime. `docs/report.md` gives the rules.

mod alignment;
mod comparison;
mod groups;
mod history;
mod lag;
mod merging;
mod queues;
mod rebuilds;
mod repeats;
mod schedule;
pub(crate) mod tally;
mod timelines;

pub use alignment::{Alignment, align};
pub use comparison::{Shift, Trend};
pub use groups::{Group, GroupBy};
pub use history::{Cause, Change, Field, History, Parameters};
pub use lag::{Lag, find_lag};
pub use rebuilds::Rebuild;
pub(crate) use rebuilds::link_rebuilds;
pub use repeats::Repeat;
pub use schedule::Schedule;
pub use tally::Unfinished;
pub use timelines::{Bound, Culprit, LaunchTimes, SlowLaunch, Split, Step, Timeline};
