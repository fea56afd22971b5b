//! A graph's launches in the JSON: where their time went, and which were slow or did not end.

use super::figures::Times;
use graph_model::{Bound, Culprit, Graph, LaunchTimes};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Split {
    total: u64,
    delay: u64,
    busy: u64,
    gaps: u64,
    gaps_in_call: u64,
}

impl From<graph_model::Split> for Split {
    fn from(split: graph_model::Split) -> Self {
        let graph_model::Split { delay, busy, gaps, gaps_in_call } = split;
        Self { total: split.total(), delay, busy, gaps, gaps_in_call }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct LaterLaunches {
    total: Times,
    delay: Times,
    busy: Times,
    gaps: Times,
    gaps_in_call: Times,
    bounds: Bounds,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
struct Bounds {
    host_bound: u64,
    gap_bound: u64,
    kernel_bound: u64,
}

impl LaterLaunches {
    pub fn of(launches: &LaunchTimes) -> Option<Self> {
        let count = |bound: Bound| launches.bounds[bound as usize];
        Some(Self {
            total: Times::of(&launches.total)?,
            delay: Times::of(&launches.delay)?,
            busy: Times::of(&launches.busy)?,
            gaps: Times::of(&launches.gaps)?,
            gaps_in_call: Times::of(&launches.gaps_in_call)?,
            bounds: Bounds {
                host_bound: count(Bound::Host),
                gap_bound: count(Bound::Gap),
                kernel_bound: count(Bound::Kernel),
            },
        })
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Timeline {
    launch: u64,
    bound: &'static str,
    split_ns: Split,
    call_ns: [i64; 2],
    node: Vec<Option<u32>>,
    queue: Vec<u32>,
    start_ns: Vec<i64>,
    duration_ns: Vec<u64>,
}

impl Timeline {
    pub fn new(launch: &graph_model::Timeline) -> Self {
        let since_start = |time: u64| time.wrapping_sub(launch.start) as i64;
        let steps = || launch.steps.iter();
        Self {
            launch: launch.number,
            bound: launch.split.bound().name(),
            split_ns: launch.split.into(),
            call_ns: [launch.call.start, launch.call.end].map(since_start),
            node: steps().map(|step| step.node).collect(),
            queue: steps().map(|step| step.queue).collect(),
            start_ns: steps().map(|step| since_start(step.span.start)).collect(),
            duration_ns: steps().map(|step| step.span.duration()).collect(),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SlowLaunches {
    limit_ns: u64,
    count: u64,
    slowest: Vec<SlowLaunch>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SlowLaunch {
    launch: u64,
    time_ns: u64,
    cause: &'static str,
    node: Option<u32>,
    excess_ns: u64,
}

impl SlowLaunches {
    pub fn of(graph: &Graph) -> Option<Self> {
        let limit_ns = graph.launch_times.slow_limit()?;
        let slowest = graph.slow_launches().into_iter().map(|slow| {
            let (cause, node) = match slow.culprit {
                Culprit::Node(node) => ("node", Some(node)),
                Culprit::Work => ("busy", None),
                Culprit::Delay => ("delay", None),
                Culprit::Gaps => ("gaps", None),
            };
            let (launch, time_ns) = (slow.timeline.number, slow.timeline.split.total());
            SlowLaunch { launch, time_ns, cause, node, excess_ns: slow.excess }
        });
        let count = graph.launch_times.total.count_above(limit_ns);
        Some(Self { limit_ns, count, slowest: slowest.collect() })
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct UnfinishedLaunches<'a> {
    count: u64,
    earliest: Vec<UnfinishedLaunch<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct UnfinishedLaunch<'a> {
    launch: u64,
    returned: bool,
    next_nodes: &'a [u32],
}

impl<'a> UnfinishedLaunches<'a> {
    pub fn of(graph: &'a Graph) -> Self {
        let earliest = graph.unfinished.iter().map(|launch| UnfinishedLaunch {
            launch: launch.number,
            returned: launch.has_returned,
            next_nodes: &launch.next_nodes,
        });
        Self { count: graph.unfinished_launches, earliest: earliest.collect() }
    }
}
