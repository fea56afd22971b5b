//! The report for a terminal.

use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::words::{counted, duration, id_list, place, printable, shortened};
use crate::{Numbered, Report, completeness};
use graph_model::{Durations, Graph, Node, Process, names};
use std::cmp::Reverse;
use std::io::{self, Write};

const NOT_MEASURED: &str = "not measured";

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Of long lists, only the parts that took the most time.
    Summary,
    Full,
}

impl Detail {
    pub(crate) fn at_most(self, in_summary: usize) -> usize {
        if self == Self::Summary { in_summary } else { usize::MAX }
    }
}

/// Up to `most` of the items with the greatest weight, in their old order, and how many are not.
fn heaviest<T, W: Ord>(
    items: impl Iterator<Item = T>,
    most: usize,
    weight: impl Fn(&T) -> W,
) -> (Vec<T>, usize) {
    let mut items: Vec<_> = items.enumerate().collect();
    let left_out = items.len().saturating_sub(most);
    items.sort_by_key(|(_, item)| Reverse(weight(item)));
    items.truncate(most);
    items.sort_by_key(|&(index, _)| index);
    (items.into_iter().map(|(_, item)| item).collect(), left_out)
}

pub fn write_text(report: &Report, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    for process in &report.processes {
        let origin = &process.origin;
        let rank = origin.rank.map_or(String::new(), |rank| format!(", rank {rank}"));
        writeln!(
            out,
            "Process {}{rank}: {}\n",
            origin.pid,
            printable(&shortened(&origin.command.join(" ")))
        )?;
        let own = report.graphs().filter(|it| std::ptr::eq(it.process, process));
        let (graphs, left_out) = heaviest(own, detail.at_most(6), |it| {
            (it.graph.device_times.total(), it.graph.launches)
        });
        graphs.into_iter().try_for_each(|graph| write_graph(graph, detail, out))?;
        if left_out > 0 {
            writeln!(out, "… and {} with less time.\n", counted(left_out, "more graph"))?;
        }
        write_plain_work(process, detail, out)?;
        for (function, &count) in &process.failed_calls {
            writeln!(out, "{} failed {}.\n", printable(function), counted(count, "time"))?;
        }
    }
    write!(out, "{}", completeness::lines(report, detail))
}

fn write_graph(
    Numbered { number, first, graph, .. }: Numbered,
    detail: Detail,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut facts = vec![
        counted(graph.nodes.len(), "node"),
        counted(graph.edges.len(), "edge"),
        counted(graph.launches, "launch"),
    ];
    facts.extend(
        (graph.failed_launches > 0).then(|| counted(graph.failed_launches, "failed launch")),
    );
    facts.extend(
        (graph.execs.len() > 1)
            .then(|| counted(graph.execs.len(), if graph.is_split { "part" } else { "exec" })),
    );
    facts.extend((graph.updates > 0).then(|| counted(graph.updates, "update")));
    facts.extend(
        graph
            .source
            .as_ref()
            .map(|source| format!("finalized at {}", printable(&place(Some(source))))),
    );
    let variant = graph
        .variant_of
        .map_or(String::new(), |index| format!(", changed from graph {}", first + index));
    writeln!(
        out,
        "Graph {number} ({}{variant}): {}",
        graph.runtime.name().to_uppercase(),
        facts.join(", ")
    )?;
    write_nodes(graph, detail, out)?;
    for (nodes, equal) in graph.equal_nodes.iter().take(detail.at_most(4)) {
        let median = equal.times.median().map_or(NOT_MEASURED.into(), duration);
        let (nodes, dispatches) =
            (id_list(nodes, detail.at_most(8)), counted(equal.dispatches, "dispatch"));
        writeln!(
            out,
            "  Nodes {nodes} are equal and cannot be told apart: {dispatches} among them, median {median}."
        )?;
    }
    if let Some(median) = graph.device_times.median() {
        let path = graph
            .critical_path()
            .map(|path| format!(" Critical path: {}.", id_list(&path, detail.at_most(12))));
        writeln!(
            out,
            "  A launch takes {} on the GPU (median).{}",
            duration(median),
            path.unwrap_or_default()
        )?;
    }
    if !graph.is_timed {
        writeln!(
            out,
            "  Node times are not measured: this device gives none for a graph's nodes."
        )?;
    }
    if let gaps @ [_, ..] = &graph.unrevealed()[..] {
        writeln!(out, "  The runtime does not reveal: {}.", gaps.join("; "))?;
    }
    writeln!(out)
}

fn write_nodes(graph: &Graph, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    let mut before = vec![Vec::new(); graph.nodes.len()];
    graph.edges.iter().for_each(|&(from, to)| before[to as usize].push(from));
    let mut table = Table::new([
        ("id", Right),
        ("name", Left),
        ("after", Left),
        ("inside", Right),
        ("source", Left),
        ("range", Left),
        ("dispatches", Right),
        ("min", Right),
        ("median", Right),
        ("max", Right),
    ]);
    let (shown, left_out) =
        heaviest(graph.nodes.iter().enumerate(), detail.at_most(20), |(_, node)| {
            node.times.total()
        });
    for (id, node) in shown {
        let is_work = node.work_id.is_some() || node.dispatches > 0;
        let [min, median, max] = times(&node.times, is_work || !graph.is_timed);
        table.add([
            id.to_string(),
            node_name(node),
            id_list(&before[id], detail.at_most(3)),
            node.parent.map_or(String::new(), |parent| parent.to_string()),
            place(node.source.as_ref()),
            shortened(&node.ranges.join("/")),
            if is_work && graph.is_timed { node.dispatches.to_string() } else { String::new() },
            min,
            median,
            max,
        ]);
    }
    table.write(out)?;
    if left_out > 0 {
        writeln!(out, "  … and {} with no more time than these.", counted(left_out, "node"))?;
    }
    Ok(())
}

fn node_name(node: &Node) -> String {
    let later = node.later_symbols.iter().map(|symbol| names::short(symbol));
    shortened(&std::iter::once(node.name()).chain(later).collect::<Vec<_>>().join(", then "))
}

fn times(durations: &Durations, could_have_any: bool) -> [String; 3] {
    let [min, median, max] =
        [durations.min(), durations.median(), durations.max()].map(|ns| ns.map(duration));
    let median = median.or(could_have_any.then(|| NOT_MEASURED.into()));
    [min, median, max].map(Option::unwrap_or_default)
}

fn write_plain_work(process: &Process, detail: Detail, out: &mut dyn Write) -> io::Result<()> {
    if process.plain_work.is_empty() {
        return if process.graphs.is_empty() {
            writeln!(out, "No graph and no dispatch.\n")
        } else {
            Ok(())
        };
    }
    let mut table = Table::new([
        ("name", Left),
        ("source", Left),
        ("count", Right),
        ("total", Right),
        ("min", Right),
        ("median", Right),
        ("max", Right),
    ]);
    let (mut shown, left_out) =
        heaviest(process.plain_work.iter(), detail.at_most(8), |(_, work)| {
            (work.times.total(), work.count)
        });
    shown.sort_by_key(|(_, work)| Reverse(work.times.total()));
    for ((_, label), work) in shown {
        let ([min, median, max], total) =
            (times(&work.times, true), work.times.total().map(duration));
        let name = shortened(&names::short(&label.symbol));
        table.add([
            name,
            place(label.source.as_ref()),
            work.count.to_string(),
            total.unwrap_or_default(),
            min,
            median,
            max,
        ]);
    }
    writeln!(out, "Outside graphs")?;
    table.write(out)?;
    if left_out > 0 {
        writeln!(out, "  … and {left_out} more with no more time than these.")?;
    }
    writeln!(out)
}
