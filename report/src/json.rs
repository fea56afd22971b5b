//! The report for scripts. It is a public interface: fields are added, never changed or removed.

use crate::summary::Summary;
use crate::{Detail, Numbered, Report, completeness, json_analysis};
use graph_model::{Counts, Durations, Graph, Process, Schedule, Source, WriterState, names};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use std::io::{self, Write};

const HISTOGRAM_BINS: usize = 20;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    processes: Vec<Value>,
    dispatches: Value,
    #[serde(serialize_with = "one_graph_at_a_time")]
    graphs: &'a Report,
    unreadable_logs: &'a [String],
    whole: bool,
    completeness: Vec<String>,
    job: Option<Vec<Value>>,
}

fn one_graph_at_a_time<S: Serializer>(report: &&Report, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(report.graphs().map(graph))
}

pub fn write_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let processes = report.processes.iter().map(process).collect();
    let document = Document {
        schema: 1,
        processes,
        dispatches: counts(report.counts()),
        graphs: report,
        unreadable_logs: &report.unreadable,
        whole: report.is_whole(),
        completeness: completeness::sentences(report, Detail::Full),
        job: report.is_job().then(|| report.summaries(true).iter().map(across_ranks).collect()),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

fn counts(counts: Option<Counts>) -> Value {
    json!({
        "expected": counts.map(|it| it.expected),
        "seen": counts.map(|it| it.seen),
        "attributed": counts.map(|it| it.exact),
        "among_equal_nodes": counts.map(|it| it.among_equals),
        "launch_only": counts.map(|it| it.launch_only),
        "lost": counts.map(|it| it.lost()),
    })
}

pub fn times(durations: &Durations) -> Option<Value> {
    Some(json!({
        "min": durations.min()?,
        "median": durations.median(),
        "p99": durations.quantile(0.99),
        "max": durations.max(),
        "total": durations.total(),
        "count": durations.count(),
        "exact": durations.is_exact(),
    }))
}

pub fn source(source: Option<&Source>) -> Option<Value> {
    source.map(|source| json!({"file": source.file, "line": source.line}))
}

fn process(process: &Process) -> Value {
    let (origin, losses) = (&process.origin, process.losses);
    let plain_work = process.plain_work.iter().map(|(label, work)| {
        json!({
            "runtime": label.runtime.name(),
            "name": names::short(&label.symbol),
            "full_name": names::demangled(&label.symbol),
            "source": source(label.source.as_ref()),
            "count": work.count,
            "unfinished": work.unfinished,
            "after": Vec::from_iter(work.after.iter().map(|label| names::short(&label.symbol))),
            "time_ns": times(&work.times),
        })
    });
    json!({
        "pid": origin.pid,
        "rank": origin.rank,
        "complete": process.is_complete(),
        "running": process.state == WriterState::Running,
        "graph_detail": process.graph_detail.to_string(),
        "host": origin.host,
        "command": origin.command,
        "lost_records": losses.lost_records,
        "unreadable_records": losses.unreadable_records,
        "damaged_bytes": losses.damaged_bytes,
        "invalid_times": losses.invalid_times,
        "contested_dispatches": losses.contested_dispatches,
        "failed_calls": process.failed_calls,
        "notices": process.notices,
        "remarks": process.remarks,
        "changed_files": process.changed_files,
        "outside_graphs": Vec::from_iter(plain_work),
    })
}

fn across_ranks(summary: &Summary) -> Value {
    let late = summary.lag().map(|(process, lag)| {
        json!({"rank": process.origin.rank, "node": lag.node, "median_ns": lag.shift.new_median, "usual_median_ns": lag.shift.old_median})
    });
    let members = summary.members.iter().map(|member| member.first);
    json!({
        "graphs": Vec::from_iter(members.clone().map(|it| it.number)),
        "ranks": Vec::from_iter(members.map(|it| it.process.origin.rank)),
        "launches": summary.graph().launches,
        "late": late,
        "node_time_ns": Vec::from_iter(summary.graph().nodes.iter().map(|node| times(&node.times))),
    })
}

pub fn graph(numbered @ Numbered { number, first, process, graph }: Numbered) -> Value {
    let (schedule, wholes) = (graph.schedule(), &graph.whole_launches);
    let equal_nodes = (graph.equal_nodes.iter())
        .map(|(nodes, equal)| json!({"nodes": nodes, "dispatches": equal.dispatches, "lost": equal.lost, "time_ns": times(&equal.times)}));
    let mut fields = json!({
        "id": number,
        "pid": process.origin.pid,
        "rank": process.origin.rank,
        "runtime": graph.runtime.name(),
        "source": source(graph.source.as_ref()),
        "unrevealed": graph.unrevealed(),
        "caveats": graph.caveats,
        "execs": graph.execs,
        "changed_from": graph.variant_of.map(|index| first + index),
        "launches": graph.launches,
        "failed_launches": graph.failed_launches,
        "unreturned_launches": graph.unreturned_launches,
        "updates": graph.updates,
        "dispatches": counts(graph.has_node_times().then_some(graph.counts)),
        "device_time_ns": times(&graph.device_times),
        "host_time_ns": times(&graph.host_times),
        "whole_launches": {"count": wholes.count, "unmeasured": wholes.unmeasured, "time_ns": times(&wholes.times)},
        "edges": graph.edges,
        "critical_path": schedule.as_ref().map(|it| &it.path),
        "best_time_ns": schedule.as_ref().map(|it| it.best_time),
        "equal_nodes": Vec::from_iter(equal_nodes),
    });
    fields["nodes"] = (0..graph.nodes.len()).map(|id| node(graph, id, schedule.as_ref())).collect();
    if let (Value::Object(fields), Value::Object(more)) =
        (&mut fields, json_analysis::fields(numbered))
    {
        fields.extend(more);
    }
    fields
}

fn node(graph: &Graph, id: usize, schedule: Option<&Schedule>) -> Value {
    let (node, is_timed) = (&graph.nodes[id], graph.has_node_times());
    let stack = node.stack.iter().map(|frame| json!({"function": frame.function, "file": frame.source.file, "line": frame.source.line}));
    json!({
        "id": id,
        "kind": node.kind.name(),
        "name": node.name(),
        "full_name": (!node.symbol.is_empty()).then(|| names::demangled(&node.symbol)),
        "later_names": Vec::from_iter(node.later_symbols.iter().map(|symbol| names::short(symbol))),
        "source": source(node.source.as_ref()),
        "stack": Vec::from_iter(stack),
        "ranges": node.ranges,
        "parent": node.parent,
        "graph_node_id": node.work_id,
        "dispatches": is_timed.then_some(node.dispatches),
        "lost": is_timed.then_some(node.lost),
        "time_ns": times(&node.times),
        "first_launch_ns": node.first_time,
        "share": graph.share(&node.times),
        "slack_ns": schedule.map(|it| it.slack[id]),
        "gain_ns": schedule.map(|it| it.gain[id]),
        "histogram": (node.times.count() > 0).then(|| node.times.histogram(HISTOGRAM_BINS)),
    })
}
