//! Divides all the time of two runs into parts that add up, and pairs the parts.

use super::pairs::Graphs;
use super::rules::Known;
use crate::Report;
use crate::summary::Summary;
use derive_more::{Add, AddAssign, Sum};
use graph_model::{
    Durations, Graph, Label, NodeKind, PlainWork, Process, Shift, Source, Split, names,
};
use std::collections::{BTreeMap, HashMap};

/// With fewer samples, none can be called an exception.
pub const FEWEST_SAMPLES: f64 = 5.0;

pub type Rank = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Work,
    /// Negative: nodes of one launch that ran at the same time.
    Overlap,
    /// The gaps of a graph that has host nodes.
    HostNodes,
    Gaps,
    /// What is left, which is negative: launches and other work that ran at the same time.
    Concurrency,
    Idle,
    BeforeAndAfter,
}

/// The nanoseconds of one part in one run.
#[derive(Clone, Copy, Debug, Default, Add, AddAssign, Sum)]
pub struct Amount {
    pub count: f64,
    pub total: f64,
    /// The total with its exceptional samples cut down to the others.
    pub usual: f64,
    /// Of `usual`.
    pub variance: f64,
}

impl Amount {
    /// Only the longest sample of work is exceptional, as a first launch often is. Waits are
    /// noisier, so their longest tenth is.
    fn of(kind: Kind, times: &Durations) -> Self {
        let count = times.count() as f64;
        let share = match kind {
            Kind::Work if count < FEWEST_SAMPLES => 1.0,
            Kind::Work => (count - 1.5) / count,
            _ => (count - 1.5).min(count * 0.9) / count,
        };
        let limit = times.quantile(share).filter(|_| count > 1.0 || kind == Kind::Work);
        let (usual, variance) = times.capped(limit.unwrap_or(0));
        Self { count, total: times.total().unwrap_or(0) as f64, usual, variance: variance * count }
    }

    pub fn scaled(self, by: f64) -> Self {
        let Self { count, total, usual, variance } = self;
        Self {
            count: count * by,
            total: total * by,
            usual: usual * by,
            variance: variance * by * by,
        }
    }

    pub fn exceptional(self) -> f64 {
        self.total - self.usual
    }
}

/// The same thing in both runs, or something that only one has.
pub struct Part {
    pub kind: Kind,
    /// In the new run, if it is there.
    pub name: String,
    pub source: Option<Source>,
    /// Old and new.
    pub amounts: [BTreeMap<Rank, Amount>; 2],
    /// Of work that is in both runs, and is no pair of nodes.
    pub shift: Option<Shift>,
}

impl Part {
    /// What `--accept` knows it by.
    pub fn known_as(&self) -> Known<'_> {
        if self.kind == Kind::HostNodes {
            ("host", None)
        } else {
            (&self.name, self.source.as_ref())
        }
    }

    pub fn sums(&self) -> [Amount; 2] {
        self.amounts.each_ref().map(|by_rank| by_rank.values().copied().sum())
    }
}

pub struct Account {
    pub parts: Vec<Part>,
    /// Of each run, those that had work.
    pub ranks: [Vec<Rank>; 2],
}

/// Something of one run, before it is paired.
struct Item<'a> {
    side: usize,
    kind: Kind,
    name: String,
    /// Empty if only its place can pair it.
    symbol: &'a str,
    source: Option<&'a Source>,
    /// Equal for the same thing in a pair of graphs.
    place: Option<String>,
    amounts: Vec<(Rank, Amount)>,
    times: Option<&'a Durations>,
}

/// From the closest likeness to the loosest. Items that none pairs stay together by the second.
const KEYS: [fn(&Item) -> Option<String>; 4] = [
    |item| item.place.clone(),
    |item| {
        item.named(|symbol| {
            format!("{} {:?}", names::demangled(symbol), item.source.map(|at| at.line))
        })
    },
    |item| item.named(names::demangled),
    |item| item.named(names::portable),
];

impl<'a> Item<'a> {
    fn new(side: usize, kind: Kind, amounts: Vec<(Rank, Amount)>) -> Self {
        Self {
            side,
            kind,
            name: String::new(),
            symbol: "",
            source: None,
            place: None,
            amounts,
            times: None,
        }
    }

    fn named(&self, key: impl Fn(&str) -> String) -> Option<String> {
        (!self.symbol.is_empty()).then(|| key(self.symbol))
    }
}

fn rank_of(process: &Process) -> Rank {
    process.origin.rank.unwrap_or(0)
}

/// One part of each launch's time, the first launch included.
fn of_launches(graph: &Graph, later: &Durations, part: fn(Split) -> u64) -> Durations {
    let mut all = later.clone();
    graph.launch_times.first.iter().for_each(|first| all.add(part(first.split)));
    all
}

/// `pair` has the index of the graph's pair, and the old id of each of its paired nodes.
/// With `spreads_wholes`, the nodes stand for the launches that were timed as wholes too.
fn graph_items<'a>(
    side: usize,
    summary: &'a Summary,
    pair: Option<(usize, HashMap<u32, u32>)>,
    spreads_wholes: bool,
) -> Vec<Item<'a>> {
    let graph = summary.graph();
    let place = |what: &str| pair.as_ref().map(|(index, _)| format!("{index} {what}"));
    let item = |kind, of: &dyn Fn(&Graph) -> Amount| {
        let members = summary.members.iter();
        let amounts = members.map(|member| (rank_of(member.first.process), of(&member.graph)));
        Item { place: place(""), ..Item::new(side, kind, amounts.collect()) }
    };
    let work = |times: &dyn Fn(&Graph) -> Option<&Durations>| {
        let amount = |graph: &Graph| Some(Amount::of(Kind::Work, times(graph)?));
        Item { times: times(graph), ..item(Kind::Work, &|graph| amount(graph).unwrap_or_default()) }
    };
    let like = |id: u32, item: Item<'a>| {
        let node = &graph.nodes[id as usize];
        let symbol = if node.symbol.is_empty() { node.kind.name() } else { &node.symbol };
        Item { name: node.name(), symbol, source: node.source.as_ref(), ..item }
    };
    let node = |id: u32| {
        let place = pair.as_ref().and_then(|(_, old_ids)| place(&old_ids.get(&id)?.to_string()));
        like(id, Item { place, ..work(&|graph| Some(&graph.nodes[id as usize].times)) })
    };
    let mut items = Vec::from_iter((0..graph.nodes.len() as u32).map(node));
    for ids in graph.equal_nodes.keys() {
        let equal = work(&|graph| Some(&graph.equal_nodes.get(ids)?.times));
        items.push(like(ids[0], Item { place: None, ..equal }));
    }
    let name = "dispatches without a node".into();
    items.push(Item { name, ..work(&|graph| Some(&graph.unplaced_times)) });

    // Nodes are often slow together, so the busy time's variance replaces the sum of theirs.
    let mut overlap = item(Kind::Overlap, &|graph| {
        Amount::of(Kind::Work, &of_launches(graph, &graph.launch_times.busy, |split| split.busy))
    });
    for (member, (_, busy)) in
        overlap.amounts.iter_mut().enumerate().filter(|(_, own)| own.1.count > 0.0)
    {
        for (_, work) in items.iter_mut().map(|item| &mut item.amounts[member]) {
            (busy.total, busy.usual, work.variance) =
                (busy.total - work.total, busy.usual - work.usual, 0.0);
        }
    }
    let has_host_nodes = graph.nodes.iter().any(|node| node.kind == NodeKind::Host);
    let gaps = if has_host_nodes { Kind::HostNodes } else { Kind::Gaps };
    let (name, wholes) =
        (format!("whole launches of graph {}", summary.first().number), place("wholes"));
    items.push(overlap);
    let mut wholes =
        Item { name, place: wholes, ..work(&|graph| Some(&graph.whole_launches.times)) };
    let mut gaps = item(gaps, &|graph| {
        Amount::of(gaps, &of_launches(graph, &graph.launch_times.gaps, |split| split.gaps))
    });
    for (member, series) in summary.members.iter().enumerate().filter(|_| spreads_wholes) {
        let Some(cost) = series.graph.tracing_cost() else { continue };
        let (wholes, sampled) =
            (&mut wholes.amounts[member].1, series.graph.device_times.count() as f64);
        let busy = series.graph.launch_times.busy.median().unwrap_or(0).max(1) as f64;
        let more = wholes.count / sampled * cost.launch.busy as f64 / busy;
        let mut rest = std::mem::take(wholes);
        for (_, own) in items.iter_mut().map(|item| &mut item.amounts[member]) {
            (rest.total, rest.usual) =
                (rest.total - own.total * more, rest.usual - own.usual * more);
            *own = Amount {
                count: own.count * (1.0 + rest.count / sampled),
                ..own.scaled(1.0 + more)
            };
        }
        gaps.amounts[member].1 += rest;
    }
    items.extend([
        wholes,
        gaps,
        item(Kind::Idle, &|graph| Amount::of(Kind::Idle, &graph.idle_times)),
    ]);
    items
}

fn plain_items<'a>(
    side: usize,
    rank: Rank,
    label: &'a Label,
    work: &'a PlainWork,
) -> [Item<'a>; 2] {
    [(Kind::Work, &work.times), (Kind::Idle, &work.idle_times)].map(|(kind, times)| Item {
        name: names::short(&label.symbol),
        symbol: &label.symbol,
        source: label.source.as_ref(),
        times: Some(times),
        ..Item::new(side, kind, vec![(rank, Amount::of(kind, times))])
    })
}

/// What the other items leave of a run's time.
fn remaining_items(side: usize, report: &Report, items: &[Item]) -> [Item<'static>; 2] {
    let (mut rest, mut outside) = (BTreeMap::<Rank, f64>::new(), Vec::new());
    for process in report.processes.iter().filter(|process| process.activity.time > 0) {
        *rest.entry(rank_of(process)).or_default() += process.activity.time as f64;
        let total = process.activity.before_and_after as f64;
        outside.push((rank_of(process), Amount { total, ..Amount::default() }));
    }
    for (rank, amount) in
        items.iter().filter(|item| item.side == side).flat_map(|item| &item.amounts)
    {
        *rest.entry(*rank).or_default() -= amount.total;
    }
    let amount = |(rank, total)| (rank, Amount { total, usual: total, ..Amount::default() });
    [(Kind::Concurrency, rest.into_iter().map(amount).collect()), (Kind::BeforeAndAfter, outside)]
        .map(|(kind, amounts)| Item {
            place: Some(String::new()),
            ..Item::new(side, kind, amounts)
        })
}

fn part(items: &[Item], compare: impl Fn(&Durations, &Durations) -> Option<Shift>) -> Part {
    let (mut amounts, mut times) = <([BTreeMap<Rank, Amount>; 2], [Durations; 2])>::default();
    let shown = items.iter().find(|item| item.side == 1).unwrap_or(&items[0]);
    let is_node_pair = items.iter().all(|item| item.place.is_some() && !item.symbol.is_empty());
    for item in items {
        for &(rank, amount) in &item.amounts {
            *amounts[item.side].entry(rank).or_default() += amount;
        }
        let compared = item.times.filter(|_| item.kind == Kind::Work && !is_node_pair);
        compared.inspect(|own| times[item.side].absorb(own));
    }
    let (name, source) = (shown.name.clone(), shown.source.cloned());
    Part { kind: shown.kind, name, source, amounts, shift: compare(&times[0], &times[1]) }
}

impl Account {
    /// A median that moves by less than `floor` percent has not changed.
    pub fn new(reports: [&Report; 2], graphs: &Graphs, floor: f64) -> Self {
        let mut items = Vec::new();
        for (index, pair) in graphs.pairs.iter().enumerate() {
            let has_wholes = |summary: &Summary| summary.graph().whole_launches.count > 0;
            let is_unlike = has_wholes(&pair.old) != has_wholes(&pair.new);
            for (side, summary) in [&pair.old, &pair.new].into_iter().enumerate() {
                let old_ids =
                    pair.alignment.pairs.iter().map(|&(old, new)| ([old, new][side], old));
                items.extend(graph_items(
                    side,
                    summary,
                    Some((index, old_ids.collect())),
                    is_unlike,
                ));
            }
        }
        for (side, lone) in [&graphs.removed, &graphs.added].into_iter().enumerate() {
            items.extend(lone.iter().flat_map(|summary| graph_items(side, summary, None, false)));
            for process in &reports[side].processes {
                let plain = process.plain_work.iter();
                items
                    .extend(plain.flat_map(|(label, work)| {
                        plain_items(side, rank_of(process), label, work)
                    }));
            }
        }
        items.retain(|item| item.amounts.iter().any(|(_, amount)| amount.count > 0.0));
        let ranks = [0, 1].map(|side| {
            let remaining = remaining_items(side, reports[side], &items);
            let ranks = remaining[0].amounts.iter().map(|&(rank, _)| rank).collect();
            items.extend(remaining);
            ranks
        });

        let (comparisons, mut parts) = (items.len() / 2 + 1, Vec::new());
        let compare = |old: &_, new: &_| Shift::between(old, new, floor, comparisons);
        for (key, needs_both) in KEYS.map(|key| (key, true)).into_iter().chain([(KEYS[1], false)]) {
            let mut groups = BTreeMap::<_, Vec<Item>>::new();
            for (index, item) in items.drain(..).enumerate() {
                groups.entry((item.kind, key(&item).ok_or(index))).or_default().push(item);
            }
            for group in groups.into_values() {
                if needs_both && group.iter().all(|item| item.side == group[0].side) {
                    items.extend(group);
                } else {
                    parts.push(part(&group, compare));
                }
            }
        }
        Self { parts, ranks }
    }
}
