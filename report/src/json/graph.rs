//! A graph and its nodes in the JSON.

use super::analysis::Analysis;
use super::figures::{Derived, Dispatches, Source, Times};
use crate::Numbered;
use crate::words::brief;
use graph_model::{Graph, OperatorCalls, Schedule, names};
use serde::Serialize;
use std::collections::BTreeMap;

const HISTOGRAM_BINS: usize = 20;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GraphFields<'a> {
    id: usize,
    pid: u32,
    rank: Option<u32>,
    runtime: &'a str,
    gpus: Vec<usize>,
    source: Option<Source<'a>>,
    unrevealed: Vec<&'a str>,
    caveats: Vec<&'a str>,
    execs: &'a [u32],
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    unlisted_execs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    merged_rebuilds: Option<u64>,
    changed_from: Option<usize>,
    launches: u64,
    failed_launches: u64,
    unreturned_launches: u64,
    updates: u64,
    dispatches: Dispatches,
    device_time_ns: Option<Times>,
    host_time_ns: Option<Times>,
    whole_launches: WholeLaunches,
    edges: Option<&'a [(u32, u32)]>,
    critical_path: Option<Vec<u32>>,
    best_time_ns: Option<u64>,
    equal_nodes: Vec<EqualNodes<'a>>,
    nodes: Vec<GraphNode<'a>>,
    #[serde(flatten)]
    analysis: Analysis<'a>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct WholeLaunches {
    count: u64,
    unmeasured: u64,
    time_ns: Option<Times>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct EqualNodes<'a> {
    nodes: &'a [u32],
    dispatches: u64,
    lost: u64,
    time_ns: Option<Times>,
}

impl<'a> GraphFields<'a> {
    pub fn new(numbered @ Numbered { number, first, process, graph }: Numbered<'a>) -> Self {
        let (schedule, wholes) = (graph.schedule(), &graph.whole_launches);
        let equal_nodes = graph.equal_nodes.iter().map(|(nodes, equal)| EqualNodes {
            nodes,
            dispatches: equal.dispatches,
            lost: equal.lost,
            time_ns: Times::of(&equal.times),
        });
        let calls = graph.operator_calls();
        let nodes =
            (0..graph.nodes.len()).map(|id| GraphNode::new(graph, id, schedule.as_ref(), &calls));
        Self {
            id: number,
            pid: process.origin.pid,
            rank: process.origin.rank,
            runtime: graph.runtime.name(),
            gpus: graph.agents.iter().filter_map(|&agent| process.gpu_number(agent)).collect(),
            source: graph.source.as_ref().map(Source::from),
            unrevealed: graph.unrevealed(),
            caveats: graph.caveats.iter().copied().collect(),
            execs: &graph.execs,
            unlisted_execs: Some(graph.unlisted_execs).filter(|&count| count > 0),
            merged_rebuilds: Some(graph.merged_rebuilds).filter(|&count| count > 0),
            changed_from: graph.variant_of.map(|index| first + index),
            launches: graph.launches,
            failed_launches: graph.failed_launches,
            unreturned_launches: graph.unreturned_launches,
            updates: graph.updates,
            dispatches: Dispatches::new(
                graph.has_node_times().then_some(graph.counts),
                process.is_foreign,
            ),
            device_time_ns: Times::of(graph.launch_durations()),
            host_time_ns: Times::of(&graph.host_times),
            whole_launches: WholeLaunches {
                count: wholes.count,
                unmeasured: wholes.unmeasured,
                time_ns: Times::of(&wholes.times),
            },
            edges: graph.runtime.info().reveals_edges.then_some(&graph.edges),
            equal_nodes: equal_nodes.collect(),
            nodes: nodes.collect(),
            best_time_ns: schedule.as_ref().map(|schedule| schedule.best_time),
            critical_path: schedule.map(|schedule| schedule.path),
            analysis: Analysis::new(numbered),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct GraphNode<'a> {
    id: usize,
    kind: &'a str,
    name: String,
    short_name: String,
    full_name: Option<String>,
    later_names: Vec<String>,
    source: Option<Source<'a>>,
    caller: Option<&'a str>,
    stack: Vec<StackFrame<'a>>,
    ranges: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    attributes: Option<BTreeMap<&'a str, &'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    module: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    op: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    input_shapes: Option<Vec<Vec<u64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    input_types: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    derived: Option<Derived>,
    parent: Option<u32>,
    graph_node_id: Option<u32>,
    dispatches: Option<u64>,
    lost: Option<u64>,
    time_ns: Option<Times>,
    first_launch_ns: Option<u64>,
    share: Option<f64>,
    slack_ns: Option<u64>,
    gain_ns: Option<u64>,
    histogram: Option<Vec<u64>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct StackFrame<'a> {
    function: Option<&'a str>,
    #[serde(flatten)]
    source: Source<'a>,
}

impl<'a> GraphNode<'a> {
    fn new(
        graph: &'a Graph,
        id: usize,
        schedule: Option<&Schedule>,
        calls: &OperatorCalls,
    ) -> Self {
        let (node, is_timed) = (&graph.nodes[id], graph.has_node_times());
        let stack = node.stack.iter().map(|frame| StackFrame {
            function: frame.function.as_deref(),
            source: (&frame.source).into(),
        });
        let attributes = node.attributes.iter().map(|(name, value)| (*name, &**value));
        let inputs =
            node.inputs().map(|all| all.into_iter().map(|own| (own.shape, own.element)).unzip());
        let (input_shapes, input_types) = inputs.unzip();
        Self {
            id,
            kind: node.kind.name(),
            name: node.name(),
            short_name: brief(&node.name()),
            full_name: (!node.symbol.is_empty()).then(|| names::demangled(&node.symbol)),
            later_names: node.later_symbols.iter().map(|symbol| names::short(symbol)).collect(),
            source: node.source.as_ref().map(Source::from),
            caller: node.caller.as_deref(),
            stack: stack.collect(),
            ranges: node.ranges.iter().map(|range| &**range).collect(),
            attributes: (!node.attributes.is_empty()).then(|| attributes.collect()),
            module: node.module(),
            op: node.operator(),
            input_shapes,
            input_types,
            derived: calls.throughput(&[id as u32]).map(Derived::from),
            parent: node.parent,
            graph_node_id: node.work_id,
            dispatches: is_timed.then_some(node.dispatches),
            lost: (is_timed && graph.runtime.info().reveals_edges).then_some(node.lost),
            time_ns: Times::of(&node.times),
            first_launch_ns: node.first_time,
            share: graph.share(&node.times),
            slack_ns: schedule.map(|schedule| schedule.slack[id]),
            gain_ns: schedule.map(|schedule| schedule.gain[id]),
            histogram: (node.times.count() > 0).then(|| node.times.histogram(HISTOGRAM_BINS)),
        }
    }
}
