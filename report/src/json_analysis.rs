//! The analyses' part of a graph's JSON.

use crate::Numbered;
use crate::json::times;
use graph_model::{Bound, Cause, Culprit, Graph, GroupBy, Split, Timeline};
use serde_json::{Map, Value, json};

fn split(split: Split) -> Value {
    let Split { delay, busy, gaps, gaps_in_call } = split;
    json!({"total": split.total(), "delay": delay, "busy": busy, "gaps": gaps, "gaps_in_call": gaps_in_call})
}

fn timeline(launch: &Timeline) -> Value {
    let since_start = |time: u64| time.wrapping_sub(launch.start) as i64;
    let column =
        |cell: &dyn Fn(&graph_model::Step) -> Value| Vec::from_iter(launch.steps.iter().map(cell));
    json!({
        "launch": launch.number,
        "bound": launch.split.bound().name(),
        "split_ns": split(launch.split),
        "call_ns": [since_start(launch.call.start), since_start(launch.call.end)],
        "node": column(&|step| step.node.into()),
        "queue": column(&|step| step.queue.into()),
        "start_ns": column(&|step| since_start(step.span.start).into()),
        "duration_ns": column(&|step| step.span.duration().into()),
    })
}

fn slow_launches(graph: &Graph) -> Option<Value> {
    let limit = graph.launch_times.slow_limit()?;
    let slowest = graph.slow_launches().into_iter().map(|slow| {
        let (cause, node) = match slow.culprit {
            Culprit::Node(node) => ("node", Some(node)),
            Culprit::Work => ("busy", None),
            Culprit::Delay => ("delay", None),
            Culprit::Gaps => ("gaps", None),
        };
        let (launch, total) = (slow.timeline.number, slow.timeline.split.total());
        json!({"launch": launch, "time_ns": total, "cause": cause, "node": node, "excess_ns": slow.excess})
    });
    let count = graph.launch_times.total.count_above(limit);
    Some(json!({"limit_ns": limit, "count": count, "slowest": Vec::from_iter(slowest)}))
}

fn groups(graph: &Graph, by: GroupBy) -> (String, Value) {
    let groups = graph.groups(by).into_iter().map(|it| {
        json!({"key": it.key, "nodes": it.nodes, "share": graph.share(&it.times), "time_ns": times(&it.times)})
    });
    (by.name().into(), groups.collect())
}

pub fn fields(Numbered { first, graph, .. }: Numbered) -> Value {
    let (launches, history) = (&graph.launch_times, &graph.history);
    let bounds = Bound::ALL
        .iter()
        .zip(launches.bounds)
        .map(|(bound, count)| (bound.name().into(), count.into()));
    let later = (launches.total.count() > 0).then(|| {
        json!({
            "total": times(&launches.total), "delay": times(&launches.delay), "busy": times(&launches.busy),
            "gaps": times(&launches.gaps), "gaps_in_call": times(&launches.gaps_in_call),
            "bounds": Map::from_iter(bounds),
        })
    });
    let waits = graph
        .queue_waits
        .iter()
        .map(|(&(node, behind), it)| json!({"node": node, "behind": behind, "time_ns": times(it)}));
    let changes = history.changes.iter().map(|(&(node, field, cause), change)| {
        json!({
            "node": node, "field": field.to_string(),
            "cause": if cause == Cause::Update { "update" } else { "instantiation" },
            "count": change.count, "every": change.interval(),
            "first_launch": change.first_launch, "last_launch": change.last_launch, "last_values": change.values,
        })
    });
    let rebuild = graph.rebuild.as_ref().map(|rebuild| {
        let changed = rebuild.changed.iter().map(|(node, field, values)| json!({"node": node, "field": field.to_string(), "values": values}));
        json!({"of": first + rebuild.of, "added": rebuild.added, "removed": rebuild.removed, "changed": Vec::from_iter(changed)})
    });
    let unfinished = graph.unfinished.iter().map(
        |it| json!({"launch": it.number, "returned": it.has_returned, "next_nodes": it.next_nodes}),
    );
    json!({
        "verdict": launches.verdict().map(|(bound, _)| bound.name()),
        "first_launch_ns": launches.first.as_ref().map(|first| split(first.split)),
        "later_launches_ns": later,
        "work_time_ns": times(&graph.work_times),
        "unplaced_time_ns": times(&graph.unplaced_times),
        "groups": Map::from_iter(GroupBy::ALL.map(|by| groups(graph, by))),
        "queue_waits": Vec::from_iter(waits),
        "slow_launches": slow_launches(graph),
        "changes": Vec::from_iter(changes),
        "update_time_ns": times(&history.updates),
        "instantiation_time_ns": times(&history.instantiations),
        "rebuild": rebuild,
        "unfinished_launches": {"count": graph.unfinished_launches, "earliest": Vec::from_iter(unfinished)},
        "repeats": Vec::from_iter(graph.repeats().into_iter().map(|repeat| repeat.blocks)),
        "timelines": Vec::from_iter(launches.timelines().into_iter().map(timeline)),
    })
}
