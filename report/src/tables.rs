//! The tables of the text report.

use crate::options::{TextOptions, heaviest};
use crate::summary::Summary;
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::words::{brief, counted, duration, id_list, percent, shortened, site, who};
use graph_model::{Block, Branch, Durations, Graph, GroupBy, Process, Site, names};
use std::cmp::Reverse;
use std::io::{self, Write};

const SUMMARY_ROWS: usize = 6;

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

/// Each node alone, and those in one place of a large block together.
fn rows(graph: &Graph, blocks: &[Block]) -> Vec<Vec<u32>> {
    let mut rows = Vec::from_iter((0..graph.nodes.len() as u32).map(|id| vec![vec![id]]));
    for block in blocks.iter().filter(|block| block.is_worth_folding()) {
        block.repeats.iter().flatten().for_each(|&id| rows[id as usize].clear());
        rows[block.repeats[0][0] as usize] = block.folded();
    }
    rows.concat()
}

pub fn write_nodes(
    graph: &Graph,
    blocks: &[Block],
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut before = vec![Vec::new(); graph.nodes.len()];
    graph.edges.iter().for_each(|&(from, to)| before[to as usize].push(from));
    let mut table = Table::new([
        ("id", Right),
        ("name", Left),
        ("repeats", Right),
        ("after", Left),
        ("inside", Right),
        ("module", Left),
        ("op", Left),
        ("source", Left),
        ("range", Left),
        ("count", Right),
        ("total", Right),
        ("share", Right),
        ("median", Right),
        ("p99", Right),
        ("spread", Right),
        ("first", Right),
        ("slack", Right),
        ("gain", Right),
    ]);
    let (schedule, detail) = (graph.schedule(), options.detail);
    let pooled = |ids: Vec<u32>| {
        let mut times = Durations::default();
        ids.iter().for_each(|&id| times.absorb(&graph.nodes[id as usize].times));
        (ids, times)
    };
    let rows = rows(graph, blocks).into_iter().map(pooled);
    let (shown, rest) = heaviest(rows, detail.at_most(SUMMARY_ROWS), |(_, times)| times.total());
    for (ids, own) in shown {
        let (id, is_alone) = (ids[0] as usize, ids.len() == 1);
        let node = &graph.nodes[id];
        let is_work = node.work_id.is_some() || node.dispatches > 0;
        let [total, median, p99] = times(&own, is_work || !graph.is_timed);
        let planned = schedule.as_ref().filter(|_| own.count() > 0 && is_alone);
        let medians = Durations::from_iter(
            ids.iter().filter_map(|&id| graph.nodes[id as usize].times.median()),
        );
        let spread = medians.min().zip(medians.max()).filter(|_| !is_alone);
        table.add([
            id.to_string(),
            brief(&node.names()),
            if is_alone { String::new() } else { format!("×{}", ids.len()) },
            id_list(&before[id], detail.at_most(3)),
            node.parent.map_or(String::new(), |parent| parent.to_string()),
            node.module().map(shortened).unwrap_or_default(),
            node.operator().map(shortened).unwrap_or_default(),
            site(&node.site()),
            shortened(&node.ranges.join("/")),
            if is_work && graph.has_node_times() { own.count().to_string() } else { String::new() },
            total,
            graph.share(&own).map(percent).unwrap_or_default(),
            median,
            p99,
            spread
                .map(|(low, high)| format!("{} to {}", duration(low), duration(high)))
                .unwrap_or_default(),
            time(node.first_time.filter(|_| is_alone)),
            time(planned.map(|plan| plan.slack[id]).filter(|&ns| ns > 0)),
            time(planned.map(|plan| plan.gain[id]).filter(|&ns| ns > 0)),
        ]);
    }
    let dispensable = [
        "gain", "slack", "inside", "after", "range", "first", "count", "total", "spread", "source",
        "op",
    ];
    table.write_in(options.style, &dispensable, out)?;
    left_out(rest, "node", out)
}

pub fn write_groups(
    graph: &Graph,
    by: GroupBy,
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    if !GroupBy::ALL.contains(&by) {
        return write_tree(graph, by, options, out);
    }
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

/// As in `12.3 T`.
fn scaled(amount: f64) -> String {
    let power = (amount.log10() / 3.0).floor().clamp(0.0, 5.0);
    format!("{:.1} {}", amount / 1e3_f64.powf(power), ["", "k", "M", "G", "T", "P"][power as usize])
}

fn write_tree(
    graph: &Graph,
    by: GroupBy,
    options: TextOptions,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (tree, calls) = (graph.tree(by), graph.operator_calls());
    if tree.iter().all(|branch| branch.name.is_none()) {
        return writeln!(
            out,
            "  No node has a PyTorch {}: PyTorch did not capture them.",
            by.name()
        );
    }
    let mut table = Table::new([
        (by.name(), Left),
        ("nodes", Right),
        ("a launch", Right),
        ("total", Right),
        ("share", Right),
        ("FLOP/s*", Right),
        ("bytes/s*", Right),
    ]);
    let mut has_derived = false;
    for Branch { depth, name, group } in tree {
        let medians = group.nodes.iter().filter_map(|&id| graph.nodes[id as usize].times.median());
        let derived = calls.throughput(&group.nodes);
        // A module's whole path can be pasted into the program.
        let name = if by == GroupBy::Module { group.key } else { name };
        has_derived |= derived.is_some();
        table.add([
            "  ".repeat(depth) + name.as_deref().unwrap_or("(none)"),
            group.nodes.len().to_string(),
            time(medians.reduce(u64::saturating_add)),
            time(group.times.total()),
            graph.share(&group.times).map(percent).unwrap_or_default(),
            derived.map(|own| scaled(own.flops_per_second())).unwrap_or_default(),
            derived.map(|own| scaled(own.bytes_per_second())).unwrap_or_default(),
        ]);
    }
    table.write_in(options.style, &["total", "nodes"], out)?;
    if has_derived {
        writeln!(out, "  * Derived from the operators' shapes, not measured.")?;
    }
    Ok(())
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
    let (shown, rest) =
        heaviest(summary.members.iter(), options.detail.at_most(SUMMARY_ROWS), weight);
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

/// Work of one name outside graphs, from one place.
pub struct PlainRow<'a> {
    pub symbol: &'a str,
    pub site: Site,
    pub count: u64,
    pub times: &'a Durations,
}

/// The one with the most time first. Work whose places are not all known has one row.
pub fn plain_rows(process: &Process) -> Vec<PlainRow<'_>> {
    let mut rows = Vec::new();
    for (label, work) in &process.plain_work {
        let (symbol, placed) =
            (&*label.symbol, work.sites.values().map(Durations::count).sum::<u64>());
        if placed == work.count && placed == work.times.count() {
            rows.extend(work.sites.iter().map(|(site, times)| PlainRow {
                symbol,
                site: site.clone(),
                count: times.count(),
                times,
            }));
        } else {
            let site = Site { source: label.source.clone(), function: None };
            rows.push(PlainRow { symbol, site, count: work.count, times: &work.times });
        }
    }
    rows.sort_by_key(|row| Reverse((row.times.total(), row.count)));
    rows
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
    let mut shown = plain_rows(process);
    let rest = shown.drain(shown.len().min(options.detail.at_most(SUMMARY_ROWS))..).len();
    for row in shown {
        let ([total, median, p99], name) =
            (times(row.times, true), brief(&names::short(row.symbol)));
        table.add([name, site(&row.site), row.count.to_string(), total, median, p99]);
    }
    table.write_in(options.style, &["source"], out)?;
    left_out(rest, "name", out)
}
