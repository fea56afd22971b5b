//! The analyses' part of a graph's JSON.

use super::blocks::Block;
use super::changes::{Change, Rebuild};
use super::figures::{Derived, Times};
use super::launches::{LaterLaunches, SlowLaunches, Split, Timeline, UnfinishedLaunches};
use crate::Numbered;
use graph_model::{Bound, Graph, GroupBy};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Analysis<'a> {
    verdict: Option<&'a str>,
    tracing_cost: Option<TracingCost>,
    first_launch_ns: Option<Split>,
    later_launches_ns: Option<LaterLaunches>,
    work_time_ns: Option<Times>,
    unplaced_time_ns: Option<Times>,
    groups: Groups,
    queue_waits: Vec<QueueWait>,
    slow_launches: Option<SlowLaunches>,
    changes: Vec<Change<'a>>,
    update_time_ns: Option<Times>,
    instantiation_time_ns: Option<Times>,
    rebuild: Option<Rebuild<'a>>,
    unfinished_launches: UnfinishedLaunches<'a>,
    repeats: Vec<Vec<Vec<u32>>>,
    timelines: Vec<Timeline>,
    blocks: Vec<Block>,
    longest_off_path: Option<u32>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct TracingCost {
    on_gpu_ns: u64,
    in_delay_ns: u64,
    launch_without_ns: Split,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Groups {
    kernel: Vec<Group>,
    source: Vec<Group>,
    range: Vec<Group>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    module: Option<Vec<Branch>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    op: Option<Vec<Branch>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Branch {
    #[serde(flatten)]
    group: Group,
    depth: usize,
    derived: Option<Derived>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Group {
    key: Option<String>,
    nodes: Vec<u32>,
    share: Option<f64>,
    time_ns: Option<Times>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct QueueWait {
    node: u32,
    behind: u32,
    time_ns: Option<Times>,
}

impl Group {
    fn new(graph: &Graph, own: graph_model::Group) -> Self {
        let (share, time_ns) = (graph.share(&own.times), Times::of(&own.times));
        Self { key: own.key, nodes: own.nodes, share, time_ns }
    }
}

fn groups(graph: &Graph, by: GroupBy) -> Vec<Group> {
    graph.groups(by).into_iter().map(|own| Group::new(graph, own)).collect()
}

/// `None` for a graph that PyTorch did not capture.
fn tree(graph: &Graph, by: GroupBy) -> Option<Vec<Branch>> {
    graph.nodes.iter().find(|node| node.module().or(node.operator()).is_some())?;
    let calls = graph.operator_calls();
    let branches = graph.tree(by).into_iter().map(|own| Branch {
        depth: own.depth,
        derived: calls.throughput(&own.group.nodes).map(Derived::from),
        group: Group::new(graph, own.group),
    });
    Some(branches.collect())
}

impl<'a> Analysis<'a> {
    pub fn new(Numbered { first, graph, .. }: Numbered<'a>) -> Self {
        let (launches, history) = (&graph.launch_times, &graph.history);
        let [kernel, source, range] = GroupBy::ALL.map(|by| groups(graph, by));
        let [module, op] = [GroupBy::Module, GroupBy::Operator].map(|by| tree(graph, by));
        let blocks = graph.blocks();
        let wait = |(&(node, behind), times)| QueueWait { node, behind, time_ns: Times::of(times) };
        Self {
            verdict: graph.verdict().map(Bound::name),
            tracing_cost: graph.tracing_cost().map(|cost| TracingCost {
                on_gpu_ns: cost.on_gpu,
                in_delay_ns: cost.in_delay,
                launch_without_ns: cost.launch.into(),
            }),
            first_launch_ns: launches.first.as_ref().map(|first| first.split.into()),
            later_launches_ns: LaterLaunches::of(launches),
            work_time_ns: Times::of(&graph.work_times),
            unplaced_time_ns: Times::of(&graph.unplaced_times),
            groups: Groups { kernel, source, range, module, op },
            queue_waits: graph.queue_waits.iter().map(wait).collect(),
            slow_launches: SlowLaunches::of(graph),
            changes: Change::all(history),
            update_time_ns: Times::of(&history.updates),
            instantiation_time_ns: Times::of(&history.instantiations),
            rebuild: graph.rebuild.as_ref().map(|rebuild| Rebuild::new(rebuild, first)),
            unfinished_launches: UnfinishedLaunches::of(graph),
            repeats: blocks.iter().filter_map(|block| Some(block.common_part()?.blocks)).collect(),
            timelines: launches.timelines().into_iter().map(Timeline::new).collect(),
            blocks: blocks.iter().map(|block| Block::new(graph, block)).collect(),
            longest_off_path: graph.longest_off_path(),
        }
    }
}
