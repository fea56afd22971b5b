//! A diff for scripts, and for the page.

use super::account::Kind;
use super::pairs::{Pair, has_twin};
use super::words::Row;
use super::{Diff, Gate};
use crate::answers::Answer;
use crate::json::Source;
use crate::summary::Summary;
use graph_model::{Graph, Trend};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{self, Write};

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DiffData<'a> {
    schema: u32,
    answer: Vec<String>,
    gate: Option<&'a str>,
    graphs: Vec<GraphDiff<'a>>,
    added_graphs: Vec<usize>,
    removed_graphs: Vec<usize>,
    reasons: &'a [String],
    time: TimeDiff<'a>,
    steps: Option<StepDiff>,
}

/// Each pair is the old figure and the new, here and below.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct StepDiff {
    count: [u64; 2],
    time: Shift,
    parts_ns: BTreeMap<&'static str, [u64; 2]>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct BlockDiff {
    first_node: [u32; 2],
    repeats: [usize; 2],
    time_ns: [Option<u64>; 2],
    changed_nodes: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct TimeDiff<'a> {
    answer: [String; 2],
    old_ns: i64,
    new_ns: i64,
    unjudged_share: f64,
    parts: Vec<TimePart<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct TimePart<'a> {
    kind: &'static str,
    name: String,
    source: Option<Source<'a>>,
    old_count: Option<f64>,
    new_count: Option<f64>,
    old_ns: i64,
    new_ns: i64,
}

impl<'a> From<Row<'a>> for TimePart<'a> {
    fn from(row: Row<'a>) -> Self {
        let [old_count, new_count] =
            row.amounts.map(|own| (row.kind == Kind::Work).then_some(own.count));
        let [old_ns, new_ns] = row.amounts.map(|own| own.total.round() as i64);
        let kind = match row.kind {
            Kind::Work => "work",
            Kind::Overlap => "overlap",
            Kind::HostNodes => "host_nodes",
            Kind::Gaps => "gaps",
            Kind::Concurrency => "concurrency",
            Kind::Idle => "idle",
            Kind::BeforeAndAfter => "start_and_exit",
        };
        let source = row.source.map(Source::from);
        Self { kind, name: row.name, source, old_count, new_count, old_ns, new_ns }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct GraphDiff<'a> {
    id: usize,
    old_id: usize,
    answers: Vec<Answer>,
    busy: Option<Shift>,
    launch: Option<Shift>,
    changed: Vec<ChangedNode<'a>>,
    added: Vec<LoneNode<'a>>,
    removed: Vec<LoneNode<'a>>,
    added_edges: Vec<(u32, u32)>,
    removed_edges: Vec<(u32, u32)>,
    unchanged: Vec<ChangedNode<'a>>,
    blocks: Vec<BlockDiff>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ChangedNode<'a> {
    id: u32,
    old_id: u32,
    name: String,
    source: Option<Source<'a>>,
    time: Shift,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct LoneNode<'a> {
    id: u32,
    name: String,
    source: Option<Source<'a>>,
    median_ns: Option<u64>,
    has_equal_neighbour: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Shift {
    trend: &'static str,
    old_median_ns: u64,
    new_median_ns: u64,
    percent: f64,
}

impl From<graph_model::Shift> for Shift {
    fn from(shift: graph_model::Shift) -> Self {
        let trend = match shift.trend {
            Trend::Slower => "slower",
            Trend::Faster => "faster",
            Trend::WithinNoise => "within_noise",
            Trend::TooFewSamples => "too_few_launches",
        };
        let (old_median_ns, new_median_ns) = (shift.old_median, shift.new_median);
        Self { trend, old_median_ns, new_median_ns, percent: shift.percent() }
    }
}

impl<'a> LoneNode<'a> {
    fn new(graph: &'a Graph, id: u32) -> Self {
        let node = &graph.nodes[id as usize];
        Self {
            id,
            name: node.name(),
            source: node.source.as_ref().map(Source::from),
            median_ns: node.times.median(),
            has_equal_neighbour: has_twin(graph, id),
        }
    }
}

impl<'a> GraphDiff<'a> {
    fn new(pair: &'a Pair) -> Self {
        let (old, new) = (pair.old.graph(), pair.new.graph());
        let [added_edges, removed_edges] = pair.edge_changes();
        let nodes = |are_changed: bool| {
            let chosen = pair.shifts.iter().filter(|(_, shift)| shift.is_change() == are_changed);
            Vec::from_iter(chosen.map(|&((old_id, id), time)| {
                let node = &new.nodes[id as usize];
                let source = node.source.as_ref().map(Source::from);
                ChangedNode { id, old_id, name: node.name(), source, time: time.into() }
            }))
        };
        Self {
            id: pair.new.first().number,
            old_id: pair.old.first().number,
            answers: pair.answers(),
            busy: pair.busy.map(Shift::from),
            launch: pair.launch.map(Shift::from),
            changed: nodes(true),
            added: pair.alignment.added.iter().map(|&id| LoneNode::new(new, id)).collect(),
            removed: pair.alignment.removed.iter().map(|&id| LoneNode::new(old, id)).collect(),
            added_edges,
            removed_edges,
            unchanged: nodes(false),
            blocks: Vec::from_iter(pair.blocks().into_iter().map(|shift| BlockDiff {
                first_node: shift.blocks.map(|block| block.repeats[0][0]),
                repeats: shift.blocks.map(|block| block.repeats.len()),
                time_ns: shift.times,
                changed_nodes: shift.changed,
            })),
        }
    }
}

impl Diff<'_> {
    pub(crate) fn data(&self) -> DiffData<'_> {
        let numbers =
            |graphs: &[Summary]| graphs.iter().map(|graph| graph.first().number).collect();
        let gate = self.gate().map(|gate| match gate {
            Gate::Passed => "passed",
            Gate::Failed => "failed",
            Gate::CannotJudge => "undecided",
        });
        let [old_ns, new_ns] = self.totals().map(|ns| ns.round() as i64);
        let (answer, [unjudged_share, _]) = (self.time_sentences(), self.unjudged_and_waits());
        let parts = self.rows().into_iter().map(TimePart::from).collect();
        DiffData {
            reasons: self.reasons(),
            time: TimeDiff { answer, old_ns, new_ns, unjudged_share, parts },
            steps: self.steps().map(|shift| StepDiff {
                count: shift.loops.map(|own| own.steps.count),
                time: shift.time.into(),
                parts_ns: shift.parts().map(|(part, times)| (part.name(), times)).into(),
            }),
            schema: 1,
            answer: self.sentences(),
            gate,
            graphs: self.graphs.pairs.iter().map(GraphDiff::new).collect(),
            added_graphs: numbers(&self.graphs.added),
            removed_graphs: numbers(&self.graphs.removed),
        }
    }

    /// Writes it as one JSON document.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, &self.data())?;
        writeln!(out)
    }
}
