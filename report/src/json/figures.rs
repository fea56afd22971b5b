//! The small objects that occur all over the JSON.

use graph_model::{Counts, Durations, Site, Text};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Dispatches {
    expected: Option<u64>,
    seen: Option<u64>,
    attributed: Option<u64>,
    among_equal_nodes: Option<u64>,
    launch_only: Option<u64>,
    lost: Option<u64>,
}

impl Dispatches {
    /// Another tool's file does not tell what should have run.
    pub fn new(counts: Option<Counts>, is_foreign: bool) -> Self {
        let checked = counts.filter(|_| !is_foreign);
        Self {
            expected: checked.map(|counts| counts.expected),
            seen: counts.map(|counts| counts.seen),
            attributed: counts.map(|counts| counts.exact),
            among_equal_nodes: counts.map(|counts| counts.among_equals),
            launch_only: counts.map(|counts| counts.launch_only),
            lost: checked.map(|counts| counts.lost()),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Times {
    min: u64,
    median: u64,
    p99: u64,
    max: u64,
    total: u64,
    count: u64,
    exact: bool,
}

impl Times {
    pub fn of(durations: &Durations) -> Option<Self> {
        Some(Self {
            min: durations.min()?,
            median: durations.median()?,
            p99: durations.quantile(0.99)?,
            max: durations.max()?,
            total: durations.total()?,
            count: durations.count(),
            exact: durations.is_exact(),
        })
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Source<'a> {
    file: &'a str,
    line: u32,
}

impl<'a> From<&'a graph_model::Source> for Source<'a> {
    fn from(source: &'a graph_model::Source) -> Self {
        Self { file: &source.file, line: source.line }
    }
}

/// A line, or else the name of a function.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Place {
    source: Option<Line>,
    caller: Option<Text>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Line {
    file: Text,
    line: u32,
}

impl Place {
    pub fn of(Site { source, function }: &Site) -> Self {
        let source = source.clone().map(|graph_model::Source { file, line }| Line { file, line });
        Self { source, caller: function.clone() }
    }
}

/// From an operator's shapes, and not measured.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Derived {
    flops: f64,
    bytes: f64,
    flops_per_s: f64,
    bytes_per_s: f64,
}

impl From<graph_model::Throughput> for Derived {
    fn from(own: graph_model::Throughput) -> Self {
        let (flops_per_s, bytes_per_s) = (own.flops_per_second(), own.bytes_per_second());
        Self { flops: own.flops, bytes: own.bytes, flops_per_s, bytes_per_s }
    }
}
