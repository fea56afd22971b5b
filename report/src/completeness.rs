//! Says whether the trace is whole, and if not, what is missing.

use crate::options::Detail;
use crate::words::{counted, duration, id_list, list, node, printable, shortened};
use crate::{Numbered, Report};
use graph_model::{Counts, GraphDetail, Losses, Process, WriterState, names};
use std::collections::{BTreeMap, BTreeSet};

const MOST_IN_SUMMARY: usize = 9;

impl Report {
    /// Whether nothing is known to be missing.
    pub fn is_whole(&self) -> bool {
        flaws(self, Detail::Summary).is_empty()
            && self.counts().is_none_or(|counts| counts.lost() == 0)
    }

    /// The lines that end the summary.
    pub fn completeness(&self) -> String {
        sentences(self, Detail::Summary).iter().map(|sentence| printable(sentence) + "\n").collect()
    }
}

fn flaws(report: &Report, detail: Detail) -> Vec<String> {
    let mut flaws: Vec<_> = report
        .graphs()
        .filter_map(|graph| missing_nodes(graph, detail))
        .take(detail.at_most(6))
        .collect();
    flaws.extend(report.processes.iter().flat_map(flaws_of));
    flaws.extend(report.graphs().filter_map(in_flight).take(detail.at_most(6)));
    flaws.extend(report.unreadable.iter().map(|cause| format!("A log was left out: {cause}.")));
    flaws
}

/// One line for a whole trace. Each flaw adds another.
pub fn sentences(report: &Report, detail: Detail) -> Vec<String> {
    let verdict = if report.is_whole() { "Complete" } else { "Incomplete" };
    let mut sentences = vec![match report.is_foreign() {
        true => as_recorded(report),
        false => format!("{verdict}: {}.", headline(report)),
    }];
    sentences.extend(flaws(report, detail));
    let dropped = report
        .processes
        .iter()
        .filter_map(|own| Some(own.dropped_until?.saturating_sub(own.span.start)));
    sentences.extend(dropped.max().map(|ns| {
        format!("Of the first {}, only totals were kept. Steps, slow launches, changes and exports cover the rest.", duration(ns))
    }));
    let mut ended = BTreeMap::<_, Vec<_>>::new();
    for process in &report.processes {
        process
            .abrupt_end
            .inspect(|end| ended.entry(end.to_string()).or_default().push(process.origin.pid));
    }
    sentences.extend(ended.iter().map(|(how, pids)| {
        let (noun, how) = match pids.len() {
            1 => ("Process", how.clone()),
            _ => ("Processes", how.replace(" its ", " their ")),
        };
        format!("{noun} {} ended by {how}.", list(pids.iter().map(u32::to_string), 4))
    }));
    let remarks = report.processes.iter().flat_map(|process| process.remarks.iter().cloned());
    sentences.extend(BTreeSet::from_iter(remarks));
    let changed: BTreeSet<_> =
        report.processes.iter().flat_map(|process| &process.changed_files).collect();
    sentences.extend(
        changed
            .iter()
            .map(|path| format!("{path} has changed or is gone, so its source lines are unknown.")),
    );
    let rest = sentences.drain(sentences.len().min(detail.at_most(MOST_IN_SUMMARY))..).len();
    sentences.extend(
        (rest > 0)
            .then(|| format!("… and {} in the whole report.", counted(rest, "more such line"))),
    );
    sentences
}

fn as_recorded(report: &Report) -> String {
    let plain = report.processes.iter().flat_map(|process| process.plain_work.values());
    let (plain, counts) =
        (plain.map(|work| work.count).sum::<u64>(), report.counts().unwrap_or_default());
    let in_graphs = (counts.seen > 0).then(|| format!(", {} of them in graphs", counts.seen));
    format!(
        "As another tool recorded it: {}{}. Its file cannot show whether any is missing.",
        counted(plain + counts.seen, "dispatch"),
        in_graphs.unwrap_or_default()
    )
}

fn headline(report: &Report) -> String {
    let launches =
        counted(report.graphs().map(|numbered| numbered.graph.launches).sum::<u64>(), "launch");
    let counts = report.counts();
    let details = report.processes.iter().map(|process| process.graph_detail);
    let lesser = BTreeSet::from_iter(details.filter(|&detail| detail != GraphDetail::NODES));
    if lesser.is_empty() {
        let unmeasured = || format!("saw {launches}; dispatches are not measured on this device");
        return counts.map_or_else(unmeasured, dispatches);
    }
    let flags = list(lesser.iter().map(|detail| format!("--graph-detail {detail}")), 4);
    let wholes = counted(
        report.graphs().map(|numbered| numbered.graph.whole_launches.count).sum::<u64>(),
        "launch",
    );
    let nodes = counts
        .filter(|counts| counts.expected > 0)
        .map(|counts| format!("; in the others, {}", dispatches(counts)));
    format!("with {flags}, saw {wholes} only as wholes{}", nodes.unwrap_or_default())
}

fn dispatches(counts: Counts) -> String {
    if counts.expected == 0 {
        return "saw no graph dispatch".into();
    }
    let seen = format!("saw {} of {} graph dispatches", counts.seen, counts.expected);
    if counts.exact == counts.seen {
        return seen + if counts.seen > 0 { ", each with its node" } else { "" };
    }
    let states = [
        (counts.exact, "with their node"),
        (counts.among_equals, "among equal nodes"),
        (counts.launch_only, "with only their launch"),
    ];
    let states = states
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| format!("{count} {state}"));
    format!("{seen}: {}", list(states, usize::MAX))
}

fn missing_nodes(Numbered { number, graph, .. }: Numbered, detail: Detail) -> Option<String> {
    let lost = Some(graph.counts.lost()).filter(|&lost| lost > 0)?;
    let mut alike = BTreeMap::<_, Vec<u32>>::new();
    for (id, node) in (0..).zip(&graph.nodes).filter(|(_, node)| node.lost > 0) {
        alike.entry((node.name(), node.lost)).or_default().push(id);
    }
    let mut alike: Vec<_> = alike.into_iter().collect();
    alike.sort_by_key(|(_, ids)| ids[0]);
    let most = detail.at_most(16);
    let mut parts: Vec<_> = (alike.iter())
        .map(|((name, lost), ids)| match ids[..] {
            [id] => format!("{lost} of node {id} ({})", shortened(name)),
            _ => format!("{lost} each of nodes {} ({})", id_list(ids, most), shortened(name)),
        })
        .collect();
    let equal = graph.equal_nodes.iter().filter(|(_, equal)| equal.lost > 0);
    parts.extend(
        equal
            .clone()
            .map(|(ids, equal)| format!("{} among equal nodes {}", equal.lost, id_list(ids, most))),
    );
    let placed =
        graph.nodes.iter().map(|node| node.lost).chain(equal.map(|(_, equal)| equal.lost)).sum();
    parts.extend((lost > placed).then(|| format!("{} whose node is unknown", lost - placed)));
    Some(format!(
        "Graph {number} lacks {}: {}.",
        counted(lost, "dispatch"),
        list(parts.into_iter(), most)
    ))
}

/// Times reach the log a little late, so this may lag behind what the device had reached.
fn in_flight(Numbered { number, graph, process, .. }: Numbered) -> Option<String> {
    let earliest = graph.unfinished.first()?;
    let Losses { lost_records, unreadable_records, damaged_bytes, .. } = process.losses;
    if [lost_records, unreadable_records, damaged_bytes] != [0; 3] {
        return Some(format!(
            "Graph {number} lacks the end of {}, from launch {} on. Records were lost, so they may have finished.",
            counted(graph.unfinished_launches, "launch"),
            earliest.number
        ));
    }
    let nodes = list(earliest.next_nodes.iter().map(|&id| node(graph, id)), 4);
    let place = match (earliest.has_returned, nodes.is_empty()) {
        (_, false) => format!(", not seen to get past {nodes}"),
        (false, true) => ", whose call had not returned".into(),
        (true, true) => String::new(),
    };
    let later = graph.unfinished_launches - 1;
    let later = (later > 0).then(|| format!(", and {}", counted(later, "later launch")));
    Some(format!(
        "In flight at the end: launch {} of graph {number}{place}{}.",
        earliest.number,
        later.unwrap_or_default()
    ))
}

fn flaws_of(process: &Process) -> Vec<String> {
    let (pid, losses) = (process.origin.pid, process.losses);
    let state = match process.state {
        WriterState::Finished => None,
        WriterState::Running => Some(format!("Process {pid} is still running.")),
        WriterState::Died if process.is_complete() => None,
        WriterState::Died => Some(format!(
            "Process {pid} did not finish: it was killed, crashed, or called _exit or exec."
        )),
    };
    let unfinished = process.plain_work.iter().filter(|(_, work)| work.unfinished > 0);
    let unfinished = list(unfinished.map(|(label, _)| shortened(&names::short(&label.symbol))), 4);
    let counts = [
        (
            process.graphs.iter().map(|graph| graph.unreturned_launches).sum(),
            "launch",
            "had not returned",
        ),
        (
            process.plain_work.values().map(|work| work.unfinished).sum(),
            "dispatch",
            &*format!("outside graphs had not completed: {unfinished}"),
        ),
        (
            process.graphs.iter().map(|graph| graph.whole_launches.unmeasured).sum(),
            "launch",
            "had not completed, or gave no valid time",
        ),
        (losses.lost_records, "record", "could not be written"),
        (losses.unreadable_records, "record", "could not be read"),
        (losses.damaged_bytes, "byte", "of its logs went missing or got damaged"),
        (
            losses.invalid_times,
            "dispatch",
            "had zero or reversed times, which no statistic includes",
        ),
        (
            losses.contested_dispatches,
            "dispatch",
            "fitted calls on several streams, so the call is not certain",
        ),
    ];
    let counts = (counts.into_iter().filter(|&(count, ..)| count > 0))
        .map(|(count, noun, what)| format!("{} {what}.", counted(count, noun)));
    let details = counts.chain(process.notices.iter().cloned());
    state.into_iter().chain(details.map(|sentence| format!("Process {pid}: {sentence}"))).collect()
}
