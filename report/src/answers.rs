//! What a graph's numbers come to, in sentences.

use crate::options::Detail;
use crate::summary::Summary;
use crate::words::{
    brief, capitalized, counted, duration, gpus, id_list, list, node, percent, place, who,
};
use crate::{Numbered, advice, changes, structure};
use graph_model::{Activity, Bound, Culprit, Graph, Split};
use std::cmp::Reverse;

/// A topic, and one sentence or more about it.
pub type Answer = (&'static str, Vec<String>);

const WITHHELD: &str = "Withheld: the cost of tracing could decide it.";

pub fn title(summary: &Summary) -> String {
    let (Numbered { number, first, process, .. }, graph) = (summary.first(), summary.graph());
    let some = |count: u64, noun| (count > 0).then(|| counted(count, noun));
    let execs = if graph.is_split { "part" } else { "exec" };
    let facts = [
        Some(counted(graph.nodes.len(), "node")),
        graph.runtime.info().reveals_edges.then(|| counted(graph.edges.len(), "edge")),
        Some(counted(graph.launches, "launch")),
        some(graph.failed_launches, "failed launch"),
        (graph.execs.len() > 1)
            .then(|| counted(graph.execs.len() as u64 + graph.unlisted_execs, execs)),
        some(graph.updates, "update"),
        (summary.members.len() > 1)
            .then(|| format!("over {}", counted(summary.members.len(), "rank"))),
        (graph.source.as_ref()).map(|source| {
            format!("{} {}", graph.runtime.info().source_phrase, place(Some(source)))
        }),
        gpus(process, &summary.members[0].graph.agents).map(|gpus| format!("on {gpus}")),
    ];
    let variant = graph.variant_of.map(|index| format!(", changed from graph {}", first + index));
    let (runtime, facts) = (graph.runtime.title(), list(facts.into_iter().flatten(), usize::MAX));
    format!("Graph {number} ({runtime}{}): {facts}", variant.unwrap_or_default())
}

/// If `is_ranked`, its findings are among those of a loop.
pub fn answers(summary: &Summary, detail: Detail, is_ranked: bool) -> Vec<Answer> {
    let graph = summary.graph();
    let all = [
        ("Detail", whole_launches(graph)),
        ("Verdict", verdict(graph, summary.first().process.activity)),
        ("Tracing", tracing_cost(graph)),
        ("Ranks", late_rank(summary)),
        ("Time", heaviest_nodes(graph)),
        ("Blocks", structure::sentences(summary, detail.at_most(1).min(6))),
        ("Path", critical_path(graph)),
        ("Advice", advice(summary, is_ranked)),
        ("Queues", queue_waits(graph, detail.at_most(2).min(4))),
        ("Slow", slow_launches(summary, detail.at_most(2))),
        ("Changes", changes::sentences(&summary.members[0], detail.at_most(3).min(12))),
        ("Unknown", unknowns(graph, detail)),
    ];
    all.into_iter().filter(|(_, sentences)| !sentences.is_empty()).collect()
}

fn whole_launches(graph: &Graph) -> Vec<String> {
    let (wholes, launches) = (&graph.whole_launches, counted(graph.launches, "launch"));
    let which = match graph.launches.saturating_sub(wholes.count) {
        _ if wholes.count == 0 => return Vec::new(),
        0 => "Launches were timed only as wholes, so nodes have no times.".into(),
        timed => {
            format!("Nodes were timed in {timed} of {launches}, and the others only as wholes.")
        }
    };
    let quantiles = wholes.times.median().zip(wholes.times.quantile(0.99));
    let time = quantiles.map(|(median, p99)| {
        format!(
            "A whole launch takes {} on the GPU (median; p99 {}).",
            duration(median),
            duration(p99)
        )
    });
    [which].into_iter().chain(time).collect()
}

fn parts(split @ Split { delay, busy, gaps, gaps_in_call }: Split) -> String {
    let [delay, busy, gaps] = [delay, busy, gaps].map(duration);
    let in_call = (gaps_in_call > split.total() / 10)
        .then(|| format!(" ({} during the call)", duration(gaps_in_call)));
    format!("{delay} delay, {busy} busy, {gaps} gaps{}", in_call.unwrap_or_default())
}

fn verdict(graph: &Graph, activity: Activity) -> Vec<String> {
    let times = &graph.launch_times;
    if let Some(cost) = graph.tracing_cost() {
        let bound = cost.bound.map_or(WITHHELD.into(), |bound| capitalized(bound.name()) + ".");
        let (total, parts) = (duration(cost.launch.total()), parts(cost.launch));
        return vec![
            bound,
            format!("By medians, and without the cost below, a launch takes {total}: {parts}."),
        ];
    }
    let Some((bound, count)) = times.verdict() else { return Vec::new() };
    let busy = activity.busy as f64 / activity.time as f64;
    let is_of_little_weight =
        graph.verdict() == Some(Bound::Host) && busy > 0.9 && times.total.count() > 0;
    let bound = capitalized(bound.name());
    let mut sentences = match times.medians().zip(times.total.median()) {
        Some((split, total)) => vec![
            format!("{bound} in {count} of {}.", counted(times.total.count(), "launch")),
            format!("By medians, a launch takes {}: {}.", duration(total), parts(split)),
        ],
        None => vec![format!("{bound}, going by the first launch alone.")],
    };
    if graph.verdict().is_none() {
        sentences[0] = WITHHELD.into();
    }
    sentences.extend(is_of_little_weight.then(|| {
        format!("The run as a whole is not: other work keeps it {} busy.", percent(busy))
    }));
    let first = times.first.as_ref().map(|first| first.split);
    sentences.extend(
        first.map(|split| format!("The first took {}: {}.", duration(split.total()), parts(split))),
    );
    sentences
}

fn tracing_cost(graph: &Graph) -> Vec<String> {
    let Some(cost) = graph.tracing_cost() else {
        let hint = "Timing each node may have caused some of the delay and gaps. --graph-detail auto measures that.";
        return Vec::from_iter(graph.may_show_tracing_cost().then(|| hint.into()));
    };
    let [on_gpu, in_delay] = [cost.on_gpu, cost.in_delay].map(duration);
    let measured = format!(
        "Timing each node adds {on_gpu} to a launch on the GPU, and {in_delay} to its delay. Gaps and gains leave that out; the nodes' own times do not."
    );
    let call = graph.host_times.median().filter(|_| graph.runtime.info().slows_launch_calls);
    let unmeasured = call.map(|call| call.min(cost.launch.delay)).filter(|&ns| ns > 0).map(|ns| {
        format!(
            "Tracing also slows every launch call, so up to {} of the delay is its doing.",
            duration(ns)
        )
    });
    [measured].into_iter().chain(unmeasured).collect()
}

fn late_rank(summary: &Summary) -> Vec<String> {
    if summary.members.len() < 2 || summary.graph().work_times.count() == 0 {
        return Vec::new();
    }
    let Some((process, lag)) = summary.lag() else {
        return vec!["No rank falls behind at any node by more than noise.".into()];
    };
    let [own, usual] = [lag.shift.new_median, lag.shift.old_median].map(duration);
    let (rank, node) = (capitalized(&who(process)), node(summary.graph(), lag.node));
    vec![format!("{rank} is late. It falls behind at {node}: {own}, against {usual}.")]
}

fn heaviest_nodes(graph: &Graph) -> Vec<String> {
    let shares =
        (0..).zip(&graph.nodes).filter_map(|(id, node)| Some((id, graph.share(&node.times)?)));
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by(|one, other| other.1.total_cmp(&one.1));
    let top = shares
        .iter()
        .take(2)
        .map(|&(id, share)| format!("{} in {}", percent(share), node(graph, id)));
    let mut sentences = Vec::from_iter((!shares.is_empty()).then(|| list(top, 2) + "."));
    let kernels = graph.groups(graph_model::GroupBy::Kernel);
    if let [kernel, _, ..] = &kernels[..]
        && let (Some(name), 2.., Some(share)) =
            (&kernel.key, kernel.nodes.len(), graph.share(&kernel.times))
    {
        let nodes = counted(kernel.nodes.len(), "node");
        sentences.insert(0, format!("{} in the {nodes} that run {}.", percent(share), brief(name)));
    }
    sentences
}

fn critical_path(graph: &Graph) -> Vec<String> {
    let Some(schedule) = graph.schedule() else { return Vec::new() };
    let path = match schedule.path.len() {
        ..=8 => id_list(&schedule.path, 8),
        length => format!("{length} nodes ({})", id_list(&schedule.path, 3)),
    };
    let best = duration(schedule.best_time);
    let off_path = graph.longest_off_path().map(|id| {
        let name = capitalized(&node(graph, id));
        format!("{name} takes longest, but is off the critical path: a faster one gains nothing.")
    });
    [format!("Critical path: {path}. The edges allow {best} at best.")]
        .into_iter()
        .chain(off_path)
        .collect()
}

fn advice(summary: &Summary, is_ranked: bool) -> Vec<String> {
    let (graph, advice) = (summary.graph(), advice::for_graph(summary));
    let is_withheld = advice.iter().all(|own| own.nodes.is_empty())
        && graph.tracing_cost().zip(graph.schedule()).is_some_and(|(cost, schedule)| {
            schedule.gain.iter().max().is_some_and(|gain| (1..=cost.on_gpu).contains(gain))
        });
    let withheld = is_withheld
        .then(|| "No one node would gain more than tracing costs, so none is named.".into());
    advice.iter().filter(|_| !is_ranked).map(advice::Advice::text).chain(withheld).collect()
}

pub fn queue_waits(graph: &Graph, most: usize) -> Vec<String> {
    let mut waits: Vec<_> = graph.queue_waits.iter().collect();
    waits.sort_by_key(|(_, times)| Reverse(times.total()));
    let sentences = waits.iter().take(most).map(|&(&(waiting, ahead), times)| {
        let [waiting, ahead] = [waiting, ahead].map(|id| node(graph, id));
        let (median, launches) =
            (duration(times.median().unwrap_or(0)), counted(times.count(), "launch"));
        format!("{} waited {median} behind {ahead} in {launches}.", capitalized(&waiting))
    });
    let more = (waits.len() > most)
        .then(|| format!(" So do {}.", counted(waits.len() - most, "more pair")));
    let cause = format!("No edge asks for that: they share a {}.", graph.runtime.lane());
    sentences.chain((!waits.is_empty()).then(|| cause + &more.unwrap_or_default())).collect()
}

fn slow_launches(summary: &Summary, most: usize) -> Vec<String> {
    let is_job = summary.members.len() > 1;
    let (mut slow, mut count) = (Vec::new(), 0);
    for member in &summary.members {
        let times = &member.graph.launch_times;
        count += times.slow_limit().map_or(0, |limit| times.total.count_above(limit));
        slow.extend(member.graph.slow_launches().into_iter().map(|launch| (member, launch)));
    }
    slow.sort_by_key(|(_, launch)| Reverse(launch.timeline.split.total()));
    let sentence = |(member, launch): &(&crate::summary::Series, graph_model::SlowLaunch)| {
        let culprit = match launch.culprit {
            Culprit::Node(id) => node(&member.graph, id),
            Culprit::Work => "its busy time, with no one node to blame,".into(),
            Culprit::Delay => "its delay".into(),
            Culprit::Gaps => "its gaps".into(),
        };
        let whose =
            if is_job { format!(" of {}", who(member.first.process)) } else { String::new() };
        let [total, excess] = [launch.timeline.split.total(), launch.excess].map(duration);
        format!(
            "Launch {}{whose} took {total}: {culprit} took {excess} more than usual.",
            launch.timeline.number
        )
    };
    let mut sentences: Vec<_> = slow.iter().take(most.min(5)).map(sentence).collect();
    let rest = count.saturating_sub(sentences.len() as u64);
    sentences.extend((rest > 0).then(|| format!("… and {}.", counted(rest, "more slow launch"))));
    sentences
}

fn unknowns(graph: &Graph, detail: Detail) -> Vec<String> {
    let equal = graph.equal_nodes.iter().take(detail.at_most(4)).map(|(nodes, equal)| {
        let median = equal.times.median().map_or("not measured".into(), duration);
        let (nodes, dispatches) = (id_list(nodes, detail.at_most(8)), counted(equal.dispatches, "dispatch"));
        format!("Nodes {nodes} are equal and cannot be told apart: {dispatches} among them, median {median}.")
    });
    let gaps = graph.unrevealed();
    let others = [
        (!graph.is_timed).then(|| {
            "Node times are not measured: dagprof saw none of them reach a GPU that it can time.".into()
        }),
        (graph.is_timed
            && graph.is_split
            && graph.device_times.count() + graph.whole_launches.times.count() == 0)
            .then(|| "Whole launches are not measured: host tasks split this graph.".into()),
        graph
            .share(&graph.unplaced_times)
            .map(|share| format!("{} of the time has no node.", percent(share))),
        (!gaps.is_empty()).then(|| format!("The runtime does not reveal: {}.", gaps.join("; "))),
    ];
    equal
        .chain(others.into_iter().flatten())
        .chain(graph.caveats.iter().map(ToString::to_string))
        .collect()
}
