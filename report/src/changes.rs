//! Why a graph was updated or rebuilt, how often, and at what cost.

use crate::summary::Series;
use crate::words::{capitalized, counted, duration, ended, id_list, list, node};
use graph_model::{Cause, Change, Durations, Field, Graph};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// More changes than this are only counted by their kind.
const MOST_ONE_BY_ONE: usize = 4;

fn cost(calls: &Durations, noun: &str) -> Option<String> {
    let (total, median) = (duration(calls.total()?), duration(calls.median()?));
    let each = if calls.count() > 1 { format!(", {median} each (median)") } else { String::new() };
    Some(format!("{} took {total} on the host{each}.", counted(calls.count(), noun)))
}

fn change(graph: &Graph, (id, field, cause): (u32, Field, Cause), change: &Change) -> String {
    let when = match (change.count, change.interval()) {
        (1, _) => format!("once, before launch {}", change.first_launch),
        (count, Some(1)) => format!("before every launch, {count} times"),
        (count, Some(interval)) => format!("every {interval} launches, {count} times"),
        (count, None) => format!(
            "{count} times between launches {} and {}",
            change.first_launch, change.last_launch
        ),
    };
    let how = if cause == Cause::Update { "" } else { ", by a new instantiation" };
    let ([old, new], node) = (&change.values, capitalized(&node(graph, id)));
    let last = if change.count > 1 { "last " } else { "" };
    format!("{node}: {field} changed {when}{how} ({last}{old} to {new}).")
}

fn kind_of(field: Field, change: &Change) -> &'static str {
    match field {
        Field::Kernel => "kernel",
        Field::Grid | Field::Block | Field::Bytes => "size",
        Field::Destination | Field::Source => "pointer",
        Field::Argument(_) if change.is_of_address() => "pointer",
        Field::Argument(_) | Field::Arguments => "argument",
        Field::Enabled => "switch",
    }
}

/// What changes together, the most frequent first: `3 pointers change before every launch`.
fn by_kind(graph: &Graph) -> Vec<String> {
    let mut groups = BTreeMap::<_, (BTreeMap<_, usize>, BTreeSet<_>)>::new();
    for (&(id, field, _), change) in &graph.history.changes {
        let (kinds, nodes) = groups.entry((Reverse(change.count), change.interval())).or_default();
        *kinds.entry(kind_of(field, change)).or_default() += 1;
        nodes.insert(id);
    }
    let sentence =
        |((Reverse(count), interval), (kinds, nodes)): (_, (BTreeMap<_, _>, BTreeSet<_>))| {
            let when = match (count, interval) {
                (1, _) => "once".into(),
                (_, Some(1)) => "before every launch".into(),
                (_, Some(interval)) => format!("every {interval} launches"),
                _ => format!("{count} times"),
            };
            let verb = if kinds.values().sum::<usize>() == 1 { "changes" } else { "change" };
            let what =
                list(kinds.into_iter().map(|(kind, count)| counted(count, kind)), usize::MAX);
            let nodes = match Vec::from_iter(nodes)[..] {
                [only] => node(graph, only),
                ref ids => format!("nodes {}", id_list(ids, 4)),
            };
            ended(format!("{what} {verb} {when}, in {nodes}"))
        };
    groups.into_iter().map(sentence).collect()
}

/// For a graph that took the place of one with other nodes or edges.
fn restructuring(series: &Series, most: usize) -> Option<String> {
    let (first, graph) = (series.first, &*series.graph);
    let rebuild = graph.rebuild.as_ref()?;
    let old = &first.process.graphs[rebuild.of];
    let added = rebuild.added.iter().map(|&id| format!("{} is new", node(graph, id)));
    let removed = rebuild.removed.iter().map(|&id| format!("the old {} is gone", node(old, id)));
    let has_same_nodes = rebuild.added.is_empty() && rebuild.removed.is_empty();
    let edges = (has_same_nodes && old.edges != graph.edges).then(|| "its edges differ".into());
    let changed = match &rebuild.changed[..] {
        many if many.len() > MOST_ONE_BY_ONE => {
            vec![format!("{} differ", counted(many.len(), "parameter"))]
        }
        few => Vec::from_iter(few.iter().map(|(id, field, [old, new])| {
            format!("{} has {field} {new} for {old}", node(graph, *id))
        })),
    };
    let reasons = list(added.chain(removed).chain(edges).chain(changed), most);
    let reasons = if reasons.is_empty() { "nothing that is recorded differs" } else { &reasons };
    let took = duration(first.graph.history.instantiations.min()?);
    Some(format!("Built in place of graph {}, in {took}: {reasons}.", first.first + rebuild.of))
}

pub fn sentences(series: &Series, most: usize) -> Vec<String> {
    let (graph, history) = (&*series.graph, &series.graph.history);
    let mut sentences = Vec::from_iter(restructuring(series, most));
    if !series.rebuilt_as.is_empty() {
        let numbers = Vec::from_iter(series.rebuilt_as.iter().map(|&number| number as u32));
        let (times, graphs) =
            (counted(numbers.len(), "time"), if numbers.len() > 1 { "graphs" } else { "graph" });
        sentences.push(format!(
            "Built anew {times}, as {graphs} {}, which count here too.",
            id_list(&numbers, 4)
        ));
    }
    sentences.extend((graph.merged_rebuilds > 0).then(|| {
        format!(
            "Built anew {}, with no graph number. Those count here too.",
            counted(graph.merged_rebuilds, "more time")
        )
    }));
    let mut changes: Vec<_> = history.changes.iter().collect();
    changes.sort_by_key(|(_, change)| Reverse(change.count));
    let has_pointers =
        changes.iter().any(|&(&(_, field, _), own)| kind_of(field, own) == "pointer");
    let described = match has_pointers || changes.len() > MOST_ONE_BY_ONE.min(most) {
        true => by_kind(graph),
        false => changes.iter().map(|&(&key, own)| change(graph, key, own)).collect(),
    };
    let more = (described.len() > most).then(|| "… and others, less often.".into());
    sentences.extend(described.into_iter().take(most).chain(more));
    let was_instantiated_again = history.instantiations.count() > 1 && !graph.is_split;
    sentences.extend(cost(&history.updates, "update call"));
    sentences
        .extend(cost(&history.instantiations, "instantiation").filter(|_| was_instantiated_again));
    if changes.is_empty() && (history.updates.count() > 0 || was_instantiated_again) {
        sentences.push("They changed no kernel, size, address or argument.".into());
    }
    if graph.updates > 0 && !graph.is_timed {
        sentences.push("What an update changes is not revealed on this device.".into());
    }
    sentences
}
