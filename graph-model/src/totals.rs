//! The totals that a bounded log keeps of the events that it drops.
//!
//! Each list here is stored by place, so a new field goes at its end.

use crate::model::*;
use std::sync::Arc;
use symbols::{Site, Source};
use trace_log::Records;
use trace_log::record::Totals;

const PROCESS: u8 = 0;
const GRAPH: u8 = 1;
const NODE: u8 = 2;
const EQUAL_NODES: u8 = 3;
const PLAIN_WORK: u8 = 4;
const PLAIN_SITE: u8 = 5;

/// A record's tail: numbers, sets of durations, and texts.
type Tail = (Vec<u64>, Vec<Vec<u64>>, Vec<String>);
type Fields<'a> = (Vec<&'a mut u64>, Vec<&'a mut Durations>);

fn of_counts(
    Counts { expected, seen, exact, among_equals, launch_only }: &mut Counts,
) -> [&mut u64; 5] {
    [expected, seen, exact, among_equals, launch_only]
}

fn of_process(Process { activity, graphless, losses, .. }: &mut Process) -> Fields<'_> {
    let own = [
        &mut activity.time,
        &mut activity.busy,
        &mut losses.invalid_times,
        &mut losses.unreadable_records,
    ];
    (own.into_iter().chain(of_counts(graphless)).collect(), Vec::new())
}

fn of_graph(Graph { statistics: own, merged_rebuilds, .. }: &mut Graph) -> Fields<'_> {
    let WholeLaunches { count, unmeasured, times, delays } = &mut own.whole_launches;
    let LaunchTimes { total, delay, busy, gaps, gaps_in_call, bounds, .. } = &mut own.launch_times;
    let History { instantiations, updates, builds, build_tracing, .. } = &mut own.history;
    let numbers = [
        &mut own.launches,
        &mut own.failed_launches,
        &mut own.updates,
        merged_rebuilds,
        count,
        unmeasured,
    ];
    let durations = vec![
        &mut own.device_times,
        &mut own.host_times,
        &mut own.work_times,
        &mut own.unplaced_times,
        &mut own.idle_times,
        &mut own.host_waits,
        times,
        delays,
        total,
        delay,
        busy,
        gaps,
        gaps_in_call,
        instantiations,
        updates,
        builds,
        build_tracing,
    ];
    (numbers.into_iter().chain(of_counts(&mut own.counts)).chain(bounds).collect(), durations)
}

fn of_node(node: &mut Node) -> Fields<'_> {
    (vec![&mut node.dispatches, &mut node.lost], vec![&mut node.times])
}

fn of_equal_nodes(equal: &mut EqualNodes) -> Fields<'_> {
    (vec![&mut equal.dispatches, &mut equal.lost], vec![&mut equal.times])
}

fn of_plain_work(work: &mut PlainWork) -> Fields<'_> {
    (vec![&mut work.count, &mut work.unfinished], vec![&mut work.times, &mut work.idle_times])
}

/// `last_launches` are by graph. Each graph is named by its first exec.
pub fn write(
    mut process: Process,
    last_launches: &[Option<u64>],
    time: u64,
    records: &mut Records,
) {
    let mut add = |(subject, graph, node), (numbers, durations): Fields, texts: Vec<String>| {
        let numbers = numbers.into_iter().map(|own| *own).collect();
        let tail: Tail = (numbers, durations.iter().map(|own| own.to_numbers()).collect(), texts);
        let tail = postcard::to_stdvec(&tail).expect("lists of known length are always written");
        records.add(&Totals { time, subject, graph, node }, &tail);
    };
    add((PROCESS, 0, 0), of_process(&mut process), Vec::new());
    for (graph, last_launch) in process.graphs.iter_mut().zip(last_launches) {
        let Some(&exec) = graph.execs.first() else { continue };
        let mut leading = [
            graph.launch_calls,
            graph.execs.len() as u64 + graph.unlisted_execs,
            last_launch.unwrap_or(0),
        ];
        let (numbers, durations) = of_graph(graph);
        add((GRAPH, exec, 0), (leading.iter_mut().chain(numbers).collect(), durations), Vec::new());
        for (id, node) in
            (0..).zip(&mut graph.nodes).filter(|(_, node)| node.dispatches + node.lost > 0)
        {
            add((NODE, exec, id), of_node(node), Vec::new());
        }
        for (ids, equal) in &mut graph.equal_nodes {
            add(
                (EQUAL_NODES, exec, 0),
                of_equal_nodes(equal),
                ids.iter().map(u32::to_string).collect(),
            );
        }
    }
    for (label, work) in &mut process.plain_work {
        add((PLAIN_WORK, 0, 0), of_plain_work(work), vec![label.symbol.to_string()]);
        for (Site { source, function }, times) in &mut work.sites {
            let (file, line) = source.as_ref().map_or(("", 0), |own| (&own.file, own.line));
            let texts = [&label.symbol, file, function.as_deref().unwrap_or_default()];
            add((PLAIN_SITE, 0, line), (Vec::new(), vec![times]), texts.map(String::from).into());
        }
    }
}

/// What a graph's record tells beside its totals.
pub struct EarlierLaunches {
    /// The graph's index.
    pub graph: usize,
    pub count: u64,
    pub last: Option<u64>,
}

/// Puts the totals in place of what the kept records before them gave, for the graphs that `counts`
/// and the rest if it does for `None`. Gives `None` for a record that cannot be read.
pub fn read(
    process: &mut Process,
    runtime: Runtime,
    (&Totals { time, subject, graph: exec, node }, tail): (&Totals, &[u8]),
    counts: impl Fn(Option<usize>) -> bool,
) -> Option<Option<EarlierLaunches>> {
    let (numbers, durations, texts): Tail = postcard::from_bytes(tail).ok()?;
    let index = process.graphs.iter().position(|graph| graph.execs.first() == Some(&exec));
    let label =
        || Some(Arc::new(Label { runtime, symbol: texts.first()?.as_str().into(), source: None }));
    let (mut numbers, mut earlier) = (&numbers[..], None);
    process.dropped_until = Some(time);
    if let (GRAPH, &[count, execs, last, ref rest @ ..]) = (subject, numbers) {
        let graph = &mut process.graphs[index?];
        graph.unlisted_execs = execs.saturating_sub(graph.execs.len() as u64);
        graph.history.changes.clear();
        (numbers, earlier) = (
            rest,
            Some(EarlierLaunches { graph: index?, count, last: (last > 0).then_some(last) }),
        );
    }
    if !counts(index) {
        return Some(earlier);
    }
    let fields = match (subject, &texts[..]) {
        (PROCESS, _) => of_process(process),
        (GRAPH, _) => of_graph(&mut process.graphs[index?]),
        (NODE, _) => of_node(process.graphs[index?].nodes.get_mut(node as usize)?),
        (EQUAL_NODES, ids) => {
            let graph = &mut process.graphs[index?];
            let id =
                |text: &String| text.parse().ok().filter(|&id| (id as usize) < graph.nodes.len());
            let ids = ids.iter().map(id).collect::<Option<_>>()?;
            of_equal_nodes(graph.equal_nodes.entry(ids).or_default())
        }
        (PLAIN_WORK, _) => of_plain_work(process.plain_work.entry(label()?).or_default()),
        (PLAIN_SITE, [_, file, function]) => {
            let source = (node > 0).then(|| Source { file: file.as_str().into(), line: node });
            let site =
                Site { source, function: (!function.is_empty()).then(|| function.as_str().into()) };
            (
                Vec::new(),
                vec![
                    process.plain_work.entry(label()?).or_default().sites.entry(site).or_default(),
                ],
            )
        }
        _ => return None,
    };
    fields.0.into_iter().zip(numbers).for_each(|(field, &number)| *field = number);
    fields
        .1
        .into_iter()
        .zip(&durations)
        .for_each(|(field, own)| *field = Durations::from_numbers(own));
    Some(earlier)
}
