//! The tables of the text report.

use crate::options::{TextOptions, heaviest};
use crate::summary::Summary;
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::words::{counted, duration, id_list, percent, place, shortened, who};
use graph_model::{Durations, Graph, GroupBy, Process, names};
use std::cmp::Reverse;
use std::io::{self, Write};

fn time(ns: Option<u64>) -> String {
    ns.map(duration).unwrap_or_default()
}

/// The total, the median and the 99th percentile.
fn times(durations: &Durations, could_have_any: bool) -> [String; 3] {
    let median = durations.median().map(duration).or(could_have_any.then(|| "not measured".into()));
    [time(durations.total()), median.unwrap_or_default(), time(durations.quantile(0.99))]
}

fn left_out(count: usize, noun: &str, out: &mut dyn Write) -> io::Result<()> {
    if count == 0 {
        Ok(())
    } else {
        writeln!(out, "  … and {} with no more time than these.", counted(count, noun))
    }
}

pub fn write_nodes(graph: &Graph, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
    let mut before = vec![Vec::new(); graph.nodes.len()];
    graph.edges.iter().for_each(|&(from, to)| before[to as usize].push(from));
    let mut table = Table::new([
        ("id", Right),
        ("name", Left),
        ("after", Left),
        ("inside", Right),
        ("source", Left),
        ("range", Left),
        ("count", Right),
        ("total", Right),
        ("share", Right),
        ("median", Right),
        ("p99", Right),
        ("first", Right),
        ("slack", Right),
        ("gain", Right),
    ]);
    let (schedule, detail) = (graph.schedule(), options.detail);
    let (shown, rest) =
        heaviest(graph.nodes.iter().enumerate(), detail.at_most(12), |(_, node)| {
            node.times.total()
        });
    for (id, node) in shown {
        let is_work = node.work_id.is_some() || node.dispatches > 0;
        let [total, median, p99] = times(&node.times, is_work || !graph.is_timed);
        let planned = schedule.as_ref().filter(|_| node.times.count() > 0);
        table.add([
            id.to_string(),
            shortened(&node.names()),
            id_list(&before[id], detail.at_most(3)),
            node.parent.map_or(String::new(), |parent| parent.to_string()),
            place(node.source.as_ref()),
            shortened(&node.ranges.join("/")),
            if is_work && graph.has_node_times() {
                node.times.count().to_string()
            } else {
                String::new()
            },
            total,
            graph.share(&node.times).map(percent).unwrap_or_default(),
            median,
            p99,
            time(node.first_time),
            time(planned.map(|plan| plan.slack[id]).filter(|&ns| ns > 0)),
            time(planned.map(|plan| plan.gain[id]).filter(|&ns| ns > 0)),
        ]);
    }
    let dispensable =
        ["gain", "slack", "inside", "after", "range", "first", "count", "total", "source"];
    table.write_in(options.style, &dispensable, out)?;
    left_out(rest, "node", out)
}

pub fn write_groups(
    graph: &Graph,
    by: GroupBy,
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::new([
        (by.name(), Left),
        ("nodes", Left),
        ("count", Right),
        ("total", Right),
        ("share", Right),
        ("median", Right),
        ("p99", Right),
    ]);
    for group in graph.groups(by) {
        let [total, median, p99] = times(&group.times, true);
        let (key, share) =
            (group.key.map_or("(none)".into(), |key| shortened(&key)), graph.share(&group.times));
        let (count, share) =
            (group.times.count().to_string(), share.map(percent).unwrap_or_default());
        table.add([key, id_list(&group.nodes, 3), count, total, share, median, p99]);
    }
    table.write_in(options.style, &["nodes"], out)
}

pub fn write_ranks(summary: &Summary, options: TextOptions, out: &mut dyn Write) -> io::Result<()> {
    let mut table = Table::new([
        ("process", Left),
        ("host", Left),
        ("graph", Right),
        ("launches", Right),
        ("median", Right),
        ("delay", Right),
        ("busy", Right),
        ("gaps", Right),
    ]);
    let weight = |member: &&crate::summary::Series| member.graph.launch_times.total.median();
    let (shown, rest) = heaviest(summary.members.iter(), options.detail.at_most(8), weight);
    for member in shown {
        let (process, times) = (member.first.process, &member.graph.launch_times);
        let [total, delay, busy, gaps] =
            [&times.total, &times.delay, &times.busy, &times.gaps].map(|part| time(part.median()));
        let [number, launches] =
            [member.first.number as u64, member.graph.launches].map(|number| number.to_string());
        table.add([
            who(process),
            process.origin.host.clone(),
            number,
            launches,
            total,
            delay,
            busy,
            gaps,
        ]);
    }
    table.write_in(options.style, &["graph", "host"], out)?;
    left_out(rest, "rank", out)
}

pub fn write_plain_work(
    process: &Process,
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = Table::new([
        ("name", Left),
        ("source", Left),
        ("count", Right),
        ("total", Right),
        ("median", Right),
        ("p99", Right),
    ]);
    let (mut shown, rest) =
        heaviest(process.plain_work.iter(), options.detail.at_most(8), |(_, work)| {
            (work.times.total(), work.count)
        });
    shown.sort_by_key(|(_, work)| Reverse(work.times.total()));
    for (label, work) in shown {
        let ([total, median, p99], name) =
            (times(&work.times, true), shortened(&names::short(&label.symbol)));
        table.add([name, place(label.source.as_ref()), work.count.to_string(), total, median, p99]);
    }
    table.write_in(options.style, &["source"], out)?;
    left_out(rest, "name", out)
}
