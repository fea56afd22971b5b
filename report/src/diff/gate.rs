//! Judges an account. The gate fails only on a slowdown that noise cannot explain, and passes only
//! if noise cannot hide one.

use super::account::{Account, Amount, FEWEST_SAMPLES, Kind, Part, Rank};
use super::pairs::{Graphs, Pair};
use super::rules::{Gated, Rules};
use crate::Report;
use crate::words::{counted, duration, id_list, node, shortened};
use graph_model::{Node, Shift, Trend};
use std::collections::BTreeSet;

/// Standard deviations: by how many a slowdown must stand out, and how many a pass must have to spare.
const TO_FAIL: f64 = 2.5;
const TO_PASS: f64 = 2.0;
/// What waking a thread may cost in each step, in nanoseconds: for a host node, and for other waits
/// with each percent of the host's noise.
const HOST_NODE_SLACK: f64 = 20_000.0;
const WAIT_SLACK: f64 = 1_000.0;
/// The same for all waits that happen once, such as loading and compiling.
const ONE_OFF_SLACK: f64 = 10_000_000.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Passed,
    Failed,
    /// A slowdown was neither shown nor ruled out.
    CannotJudge,
}

pub struct Judgement {
    pub gate: Gate,
    /// Empty for a pass.
    pub reasons: Vec<String>,
}

/// Old and new.
type Both = [Amount; 2];

fn sum(amounts: impl Iterator<Item = Both>) -> Both {
    amounts.fold(Both::default(), |[old, new], next| [old + next[0], new + next[1]])
}

fn is_rare(both: Both) -> bool {
    both.iter().any(|amount| amount.count > 0.0 && amount.count < FEWEST_SAMPLES)
}

/// By how much one rank got slower, in percent of its old time.
struct Slowdown {
    percent: f64,
    at_least: f64,
    at_most: f64,
    deviations: f64,
    /// The nanoseconds that one-off waits grew by, if the host's noise does not explain them.
    one_off: Option<u64>,
}

/// One rank's parts, without those that were accepted.
struct Ledger<'a> {
    rules: &'a Rules,
    limit: f64,
    parts: Vec<(Kind, Both)>,
}

impl<'a> Ledger<'a> {
    fn new(account: &Account, rank: Rank, rules: &'a Rules, limit: f64) -> Self {
        let own = |part: &Part| {
            let [old, new] =
                part.amounts.each_ref().map(|all| all.get(&rank).copied().unwrap_or_default());
            // An accepted node that ran beside others must not earn them any slack.
            let is_relief = part.kind == Kind::Overlap && new.usual < old.usual;
            let is_frozen =
                rules.accepts(part.known_as()) || is_relief && !rules.accepted.is_empty();
            (part.kind, [old, if is_frozen { old } else { new }])
        };
        Self { rules, limit, parts: account.parts.iter().map(own).collect() }
    }

    fn of<'b>(&'b self, kinds: &'b [Kind]) -> impl Iterator<Item = Both> + 'b {
        self.parts.iter().filter(|(kind, _)| kinds.contains(kind)).map(|&(_, both)| both)
    }

    /// How many times as often the work that is in both runs ran in the old one.
    fn repetitions(&self) -> Option<f64> {
        let paired =
            || self.of(&[Kind::Work]).filter(|both| both.iter().all(|own| own.count > 0.0));
        let [old, new] = [0, 1].map(|side| {
            paired().map(|both| both[side].count * both[0].usual / both[0].count).sum::<f64>()
        });
        (new > 0.0).then(|| old / new)
    }

    /// As if the new run had done everything as often as the old.
    fn at_old_counts(&self) -> Self {
        let most =
            |side: usize| self.of(&[Kind::Work]).map(|both| both[side].count).fold(1.0, f64::max);
        let others = self.repetitions().unwrap_or(most(0) / most(1));
        let scaled = |&(kind, [old, new]): &(Kind, Both)| {
            let by = match kind {
                Kind::BeforeAndAfter => 1.0,
                _ if old.count * new.count > 0.0 => old.count / new.count,
                _ => others,
            };
            // What was exceptional would not have happened more often.
            let total = new.usual * by + new.exceptional();
            (kind, [old, Amount { total, ..new.scaled(by) }])
        };
        Self { parts: self.parts.iter().map(scaled).collect(), ..*self }
    }

    /// Waits count only if they differ by more than `percent`, and `slack` in each step.
    fn waits(&self, kinds: &[Kind], percent: f64, slack: f64) -> Both {
        let steps = self.of(kinds).flatten().map(|amount| amount.count).fold(0.0, f64::max);
        let both @ [old, new] = sum(self.of(kinds));
        let positive =
            |side: usize| self.of(kinds).map(|both| both[side].usual.max(0.0)).sum::<f64>();
        let allowed = positive(0).min(positive(1)) * percent / 100.0 + steps * slack;
        if (new.usual - old.usual).abs() > allowed { both } else { Both::default() }
    }

    fn slowdown(&self) -> Slowdown {
        let noise = self.rules.host_noise_percent;
        let gated =
            |gated, kinds: &'static [Kind]| if self.rules.gates(gated) { kinds } else { &[] };
        let (work, host_nodes) = (
            gated(Gated::Work, &[Kind::Work, Kind::Overlap]),
            gated(Gated::Gaps, &[Kind::HostNodes]),
        );
        let waits = [
            gated(Gated::Gaps, &[Kind::Gaps, Kind::Concurrency]),
            gated(Gated::Host, &[Kind::Idle]),
        ]
        .concat();
        let in_host_nodes = self.waits(host_nodes, self.limit, HOST_NODE_SLACK);
        let [old_waits, new_waits] = sum(self.of(&waits));
        // What the host did between launches may have moved into a graph.
        let has_moved = in_host_nodes[0].count < 1.0
            && in_host_nodes[1].count > 0.0
            && new_waits.usual < old_waits.usual;
        let in_waits = if has_moved {
            [old_waits, new_waits]
        } else {
            self.waits(&waits, noise, noise * WAIT_SLACK)
        };
        let counted = sum([in_host_nodes, in_waits].into_iter());
        let [old_work, new_work] = sum(self.of(work));
        let (old, new) = (old_work + counted[0], new_work + counted[1]);

        // Waits that do not count are left out of the old time too, or they would dilute the rest.
        let busy = sum(self.of(&[Kind::Work, Kind::Overlap]))[0].usual;
        let all: f64 = self.parts.iter().map(|(_, [old, _])| old.usual).sum();
        let base = (busy + counted[0].usual.max(0.0)).min(all).max(1.0);
        let (growth, deviation) = (new.usual - old.usual, (old.variance + new.variance).sqrt());
        let rare = self.of(gated(Gated::Work, &[Kind::Work])).filter(|&both| is_rare(both));
        let doubt = sum(rare)[1].usual / 2.0;
        let exceptional = (new_work.exceptional() - 2.0 * old_work.exceptional()).max(0.0);

        let once = [host_nodes, &waits, gated(Gated::Host, &[Kind::BeforeAndAfter])].concat();
        let [old_once, new_once] = sum(self.of(&once)).map(Amount::exceptional);
        let one_off = new_once - old_once * (1.0 + noise / 100.0) - noise * ONE_OFF_SLACK;
        let [percent, at_least, at_most] =
            [growth, growth - doubt, growth + exceptional + TO_PASS * deviation]
                .map(|ns| 100.0 * ns / base);
        let one_off = (one_off > base * self.limit / 100.0).then_some((new_once - old_once) as u64);
        Slowdown { percent, at_least, at_most, deviations: growth / deviation, one_off }
    }

    /// Adds the reasons to fail, and those not to pass. `of_rank` ends a phrase.
    fn judge(&self, of_rank: &str, ranks: usize, [failures, doubts]: &mut [Vec<String>; 2]) {
        let (limit, gates_counts) = (self.limit, self.rules.gates(Gated::Counts));
        let mut views = vec![("", self.at_old_counts().slowdown())];
        views.extend(gates_counts.then(|| (" in all, as work runs more often", self.slowdown())));
        // The more ranks there are, the further the unluckiest stands out by chance.
        let needed = TO_FAIL + (ranks as f64).ln() / 3.0;
        let mut slower =
            views.iter().filter(|(_, own)| own.at_least > limit && own.deviations > needed);
        failures.extend(slower.next().map(|(how, own)| {
            format!("The judged time{of_rank} grew by {:.1}%{how}.", own.percent)
        }));
        if let Some((how, own)) = views.iter().find(|(_, own)| own.at_most > limit) {
            doubts.push(format!(
                "The judged time{of_rank} changed by {:+.1}%{how}, and noise could hide {:+.1}%. More launches would tell.",
                own.percent, own.at_most
            ));
        }
        doubts.extend(views[0].1.one_off.map(|ns| {
            format!(
                "Start-up, exit and single waits{of_rank} grew by {}, which one run cannot judge.",
                duration(ns)
            )
        }));
        let [rare, all] = [true, false].map(|only_rare| {
            let [old, new] =
                sum(self.of(&[Kind::Work]).filter(|&both| is_rare(both) || !only_rare));
            old.total + new.total
        });
        doubts.extend((rare > all / 2.0).then(|| {
            format!("Most of the work{of_rank} ran fewer than {FEWEST_SAMPLES} times: too few launches to tell.")
        }));
        doubts.extend(match self.repetitions() {
            _ if !gates_counts => None,
            None => Some(format!("The runs have no work{of_rank} in common. If that is intended, do not gate counts.")),
            Some(times) => (times > 1.0 + limit / 100.0).then(|| {
                let share = 100.0 / times;
                format!("The new run did only {share:.0}% of the work{of_rank}. If that is intended, do not gate counts.")
            }),
        });
    }
}

fn slower_nodes(pair: &Pair, rules: &Rules) -> Vec<(String, Shift)> {
    let (graph, number) = (pair.new.graph(), pair.new.first().number);
    let is_accepted = |node: &Node| rules.accepts((&node.name(), node.source.as_ref()));
    let slower = pair.shifts.iter().filter(|(_, shift)| shift.trend == Trend::Slower);
    let nodes = slower.filter(|((_, id), _)| !is_accepted(&graph.nodes[*id as usize]));
    let nodes =
        nodes.map(|&((_, id), shift)| (format!("{} of graph {number}", node(graph, id)), shift));
    let busy = pair.busy.filter(|_| !graph.nodes.iter().any(is_accepted));
    nodes.chain(busy.map(|shift| (format!("the busy time of graph {number}"), shift))).collect()
}

/// The worst of those that are over the limit on their own.
fn slower_alone(graphs: &Graphs, account: &Account, rules: &Rules, limit: f64) -> Option<String> {
    let work = account.parts.iter().filter(|part| part.kind == Kind::Work);
    let all = sum(work.clone().map(Part::sums))[0].usual;
    // One name may pool calls of many sizes, whose median means little. So it must also weigh something.
    let weighs = |[old, new]: Both| new.usual - old.usual > all / 100.0;
    let others = work.filter(|part| weighs(part.sums()) && !rules.accepts(part.known_as()));
    let others = others.filter_map(|part| Some((shortened(&part.name), part.shift?)));
    let all = graphs.pairs.iter().flat_map(|pair| slower_nodes(pair, rules)).chain(others);
    let over = Vec::from_iter(
        all.filter(|(_, shift)| shift.trend == Trend::Slower && shift.percent() > limit),
    );
    let (name, worst) =
        over.iter().max_by(|one, other| one.1.percent().total_cmp(&other.1.percent()))?;
    Some(format!("The worst slowdown of a median is {:.1}%, in {name}.", worst.percent()))
}

/// What keeps two runs from being compared in full.
fn mismatches(reports: [&Report; 2], account: &Account, rules: &Rules) -> Vec<String> {
    let mut doubts = Vec::new();
    for ((report, ranks), side) in reports.iter().zip(&account.ranks).zip(["old", "new"]) {
        let untimed =
            report.graphs().filter(|own| !own.graph.is_timed && own.graph.launches > 0).count();
        doubts.extend([
            (rules.gates(Gated::Completeness) && !report.is_whole())
                .then(|| format!("The {side} trace is incomplete; its report says how.")),
            ranks.is_empty().then(|| format!("The {side} run has no timed work.")),
            (untimed > 0).then(|| {
                format!("The {side} run has {} without times.", counted(untimed, "graph"))
            }),
        ]);
    }
    let [old, new] = account.ranks.each_ref().map(|ranks| id_list(ranks, 4));
    let has_other_ranks =
        account.ranks[0] != account.ranks[1] && !old.is_empty() && !new.is_empty();
    doubts.push(
        has_other_ranks.then(|| format!("The ranks with work differ: {old} then, and {new} now.")),
    );
    doubts.into_iter().flatten().collect()
}

impl Judgement {
    /// `None` without a limit.
    pub fn new(
        reports: [&Report; 2],
        graphs: &Graphs,
        account: &Account,
        rules: &Rules,
    ) -> Option<Self> {
        let limit = rules.limit_percent?;
        let alone =
            slower_alone(graphs, account, rules, limit).filter(|_| rules.gates(Gated::Nodes));
        let mut reasons = [Vec::from_iter(alone), mismatches(reports, account, rules)];
        let details = reports
            .iter()
            .flat_map(|report| &report.processes)
            .filter(|process| !process.graphs.is_empty());
        let ranks = &account.ranks[1];
        if BTreeSet::from_iter(details.map(|process| process.graph_detail)).len() > 1 {
            reasons[1].push(
                "The runs differ in --graph-detail, so their times cannot be added up alike."
                    .into(),
            );
        } else if account.ranks[0] == *ranks {
            for &rank in ranks {
                let of_rank =
                    if ranks.len() > 1 { format!(" of rank {rank}") } else { String::new() };
                Ledger::new(account, rank, rules, limit).judge(&of_rank, ranks.len(), &mut reasons);
            }
        }
        let mut findings = [Gate::Failed, Gate::CannotJudge].into_iter().zip(reasons);
        let (gate, reasons) =
            findings.find(|(_, reasons)| !reasons.is_empty()).unwrap_or((Gate::Passed, Vec::new()));
        Some(Self { gate, reasons })
    }
}
