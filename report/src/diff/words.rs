//! A diff in sentences and tables, for every format.

use super::account::{Amount, Kind, Part};
use super::figures::{shift_sentence, signed};
use super::pairs::{Pair, has_twin};
use super::rules::{Gated, is_called};
use super::steps::BlockShift;
use super::{Diff, Gate};
use crate::answers::{Answer, title};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::words::{counted, duration, list, percent, place, shortened};
use graph_model::{Graph, Source, Trend};
use std::collections::BTreeMap;

const MOST_WORK_ROWS: usize = 8;
const MOST_REASONS: usize = 4;
const MOST_BLOCKS: usize = 6;

/// Parts of one kind, name and line together. For ranks, the mean of a rank.
pub struct Row<'a> {
    pub kind: Kind,
    pub name: String,
    pub source: Option<&'a Source>,
    pub amounts: [Amount; 2],
}

impl Row<'_> {
    fn growth(&self) -> f64 {
        self.amounts[1].total - self.amounts[0].total
    }
}

fn name_of(part: &Part) -> &str {
    match part.kind {
        Kind::Work => &part.name,
        Kind::Overlap => "(nodes side by side)",
        Kind::HostNodes => "(host nodes and their gaps)",
        Kind::Gaps => "(gaps in launches)",
        Kind::Concurrency => "(launches side by side)",
        Kind::Idle => "(waiting for the host)",
        Kind::BeforeAndAfter => "(start-up and exit)",
    }
}

impl Pair<'_> {
    /// Only a port's nodes can differ in their names.
    fn renamed(&self) -> Option<String> {
        let (old, new) = (&self.old.graph().nodes, &self.new.graph().nodes);
        let names = self
            .alignment
            .pairs
            .iter()
            .map(|&(from, to)| [old[from as usize].name(), new[to as usize].name()]);
        let pairs = list(
            names
                .filter(|[old, new]| old != new)
                .map(|names| names.map(|name| shortened(&name)).join(" with ")),
            8,
        );
        (!pairs.is_empty()).then(|| format!("By a like name, or by their place: {pairs}."))
    }

    pub(super) fn answers(&self) -> Vec<Answer> {
        let count = |trend| self.shifts.iter().filter(|(_, shift)| shift.trend == trend).count();
        let counts = [
            (count(Trend::Slower), "slower"),
            (count(Trend::Faster), "faster"),
            (self.alignment.added.len(), "added"),
            (self.alignment.removed.len(), "removed"),
            (count(Trend::WithinNoise), "within noise"),
            (count(Trend::TooFewSamples), "with too few launches to tell"),
            (self.alignment.pairs.len() - self.shifts.len(), "not measured"),
        ];
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"));
        let edges = self
            .edge_changes()
            .into_iter()
            .zip(["Added", "Removed"])
            .filter(|(edges, _)| !edges.is_empty());
        let edges = edges.map(|(edges, what)| {
            format!(
                "{what}: {}.",
                list(edges.iter().map(|(from, to)| format!("{from} to {to}")), 6)
            )
        });
        let all = [
            ("Nodes", vec![list(counts, usize::MAX) + "."]),
            ("Blocks", self.blocks().iter().take(MOST_BLOCKS).map(BlockShift::sentence).collect()),
            ("Pairs", Vec::from_iter(self.renamed())),
            ("Edges", edges.collect()),
            ("Busy", Vec::from_iter(self.busy.map(shift_sentence))),
            (
                "Launch",
                Vec::from_iter(
                    self.launch
                        .map(|shift| shift_sentence(shift) + " The host's load moves this too."),
                ),
            ),
        ];
        all.into_iter().filter(|(_, sentences)| !sentences.is_empty()).collect()
    }

    pub(super) fn heading(&self) -> String {
        format!("{}; graph {} in the old run", title(&self.new), self.old.first().number)
    }

    pub(super) fn table(&self) -> Table<9> {
        let mut table = Table::new([
            ("change", Left),
            ("old id", Right),
            ("new id", Right),
            ("name", Left),
            ("source", Left),
            ("old", Right),
            ("new", Right),
            ("by", Right),
            ("note", Left),
        ]);
        let graphs = [self.old.graph(), self.new.graph()];
        let mut add = |change: &str, ids: [Option<u32>; 2], by: String| {
            let nodes = [0, 1].map(|side| ids[side].map(|id| &graphs[side].nodes[id as usize]));
            let [old, new] = nodes.map(|node| {
                node.and_then(|node| node.times.median()).map(duration).unwrap_or_default()
            });
            let [old_id, new_id] = ids.map(|id| id.map(|id| id.to_string()).unwrap_or_default());
            let Some(node) = nodes[1].or(nodes[0]) else { return };
            let note = match (ids, nodes) {
                (_, [Some(old), Some(new)]) if old.initial.grid != new.initial.grid => {
                    "its grid differs"
                }
                ([Some(id), None], _) => twin_note(graphs[0], id),
                ([None, Some(id)], _) => twin_note(graphs[1], id),
                _ => "",
            };
            let (name, source) = (shortened(&node.names()), place(node.source.as_ref()));
            table.add([change.into(), old_id, new_id, name, source, old, new, by, note.into()]);
        };
        let mut changed = Vec::from_iter(self.shifts.iter().filter(|(_, shift)| shift.is_change()));
        changed
            .sort_by_key(|(_, shift)| i128::from(shift.old_median) - i128::from(shift.new_median));
        for &((old, new), shift) in changed {
            let change = if shift.trend == Trend::Slower { "slower" } else { "faster" };
            add(change, [Some(old), Some(new)], format!("{:+.1}%", shift.percent()));
        }
        self.alignment.added.iter().for_each(|&id| add("added", [None, Some(id)], String::new()));
        self.alignment
            .removed
            .iter()
            .for_each(|&id| add("removed", [Some(id), None], String::new()));
        table
    }
}

fn twin_note(graph: &Graph, id: u32) -> &'static str {
    if has_twin(graph, id) { "or an equal neighbour" } else { "" }
}

impl Diff<'_> {
    /// They add up to each run's time. Work comes first, by how much it changed.
    pub(super) fn rows(&self) -> Vec<Row<'_>> {
        let mut sums = BTreeMap::<_, [Amount; 2]>::new();
        for part in &self.account.parts {
            let source = part.source.as_ref().filter(|_| part.kind == Kind::Work);
            let row = sums.entry((part.kind, name_of(part), source)).or_default();
            for ((sum, own), ranks) in row.iter_mut().zip(part.sums()).zip(&self.account.ranks) {
                *sum += own.scaled(1.0 / ranks.len().max(1) as f64);
            }
        }
        let rows = sums.into_iter().map(|((kind, name, source), amounts)| Row {
            kind,
            name: name.into(),
            source,
            amounts,
        });
        let mut rows =
            Vec::from_iter(rows.filter(|row| row.amounts.iter().any(|own| own.total.abs() >= 0.5)));
        rows.sort_by(|one, other| {
            one.kind.cmp(&other.kind).then(other.growth().abs().total_cmp(&one.growth().abs()))
        });
        rows
    }

    pub(super) fn totals(&self) -> [f64; 2] {
        let rows = self.rows();
        [0, 1].map(|side| rows.iter().map(|row| row.amounts[side].total).sum())
    }

    /// Of both runs together, the share that no limit is applied to, and that of the waits.
    pub(super) fn unjudged_and_waits(&self) -> [f64; 2] {
        let (mut all, mut judged, mut waits) = (0.0, 0.0, 0.0);
        for part in &self.account.parts {
            let own: Amount = part.sums().into_iter().sum();
            let (gated, sum) = match part.kind {
                Kind::Work | Kind::Overlap => (Gated::Work, &mut judged),
                Kind::HostNodes => (Gated::Gaps, &mut judged),
                Kind::Gaps | Kind::Concurrency => (Gated::Gaps, &mut waits),
                Kind::Idle | Kind::BeforeAndAfter => (Gated::Host, &mut waits),
            };
            if self.rules.gates(gated) && !self.rules.accepts(part.known_as()) {
                *sum += own.usual;
            }
            all += own.total;
        }
        [all - judged - waits, waits].map(|ns| (ns / all.max(1.0)).clamp(0.0, 1.0))
    }

    /// The sentence before the table of times, and the one after it.
    pub(super) fn time_sentences(&self) -> [String; 2] {
        let ([old, new], [unjudged, waits]) = (self.totals(), self.unjudged_and_waits());
        if self.account.ranks.iter().any(Vec::is_empty) {
            return [
                "A run without timed work has no time to compare.".into(),
                "Nothing is judged.".into(),
            ];
        }
        let outside = self.rows().into_iter().filter(|row| row.kind == Kind::BeforeAndAfter);
        let outside: f64 = outside.flat_map(|row| row.amounts).map(|own| own.total).sum();
        let who = if self.account.ranks[1].len() > 1 { "The mean rank" } else { "The run" };
        let (growth, by) = (signed(new - old, "+"), 100.0 * (new - old) / old);
        [
            format!(
                "{who} took {}, and now takes {}: {growth} ({by:+.1}%).",
                signed(old, ""),
                signed(new, "")
            ),
            format!(
                "Not judged: {} of the time ({} is start-up and exit). Waits are {}, and count only if they differ by over {}%.",
                percent(unjudged),
                percent(outside / (old + new)),
                percent(waits),
                self.rules.host_noise_percent
            ),
        ]
    }

    pub(super) fn time_table(&self) -> Table<7> {
        let mut rows = self.rows();
        let work = rows.partition_point(|row| row.kind == Kind::Work);
        if work > MOST_WORK_ROWS + 1 {
            let rest = Vec::from_iter(rows.drain(MOST_WORK_ROWS..work));
            let amounts = [0, 1].map(|side| rest.iter().map(|row| row.amounts[side]).sum());
            let name = format!("({} others)", rest.len());
            rows.insert(MOST_WORK_ROWS, Row { kind: Kind::Work, name, source: None, amounts });
        }
        let mut table = Table::new([
            ("part", Left),
            ("source", Left),
            ("old count", Right),
            ("new count", Right),
            ("old", Right),
            ("new", Right),
            ("difference", Right),
        ]);
        for row in &rows {
            let count = |own: Amount| {
                if row.kind == Kind::Work { format!("{:.0}", own.count) } else { String::new() }
            };
            let ([old_count, new_count], [old, new]) =
                (row.amounts.map(count), row.amounts.map(|own| signed(own.total, "")));
            table.add([
                shortened(&row.name),
                place(row.source),
                old_count,
                new_count,
                old,
                new,
                signed(row.growth(), "+"),
            ]);
        }
        table
    }

    fn gate_sentences(&self) -> Vec<String> {
        let Some((gate, limit)) = self.gate().zip(self.rules.limit_percent) else {
            return Vec::new();
        };
        let mut sentences = vec![match gate {
            Gate::Passed => {
                format!("Gate passed: nothing that was judged is slower by more than {limit}%.")
            }
            Gate::Failed => format!("Gate failed: the new run is slower by more than {limit}%."),
            Gate::CannotJudge => {
                format!("Gate undecided: a slowdown above {limit}% is neither shown nor ruled out.")
            }
        }];
        sentences.extend(self.reasons().iter().take(MOST_REASONS).cloned());
        let more = self.reasons().len().saturating_sub(MOST_REASONS);
        sentences.extend((more > 0).then(|| format!("… and {}.", counted(more, "more reason"))));
        let ungated = Gated::ALL.into_iter().filter(|&gated| !self.rules.gates(gated));
        let ungated = list(ungated.map(|gated| gated.name().into()), usize::MAX);
        sentences.extend((!ungated.is_empty()).then(|| format!("Not gated: {ungated}.")));
        sentences.extend(self.rules.accepted.iter().map(|wanted| {
            let is_meant = |part: &Part| is_called(part.known_as(), wanted);
            let note = if self.account.parts.iter().any(is_meant) {
                ""
            } else {
                ", though no work has that name or place"
            };
            format!("Accepted: {wanted}{note}.")
        }));
        sentences
    }

    /// The answer, then what limits it.
    pub(super) fn sentences(&self) -> Vec<String> {
        let nodes = |count: fn(&Pair) -> usize| self.graphs.pairs.iter().map(count).sum::<usize>();
        let counts = [
            (
                nodes(|pair| pair.shifts.iter().filter(|(_, shift)| shift.is_change()).count()),
                "node",
                "changed",
            ),
            (nodes(|pair| pair.alignment.added.len()), "node", "added"),
            (nodes(|pair| pair.alignment.removed.len()), "node", "removed"),
            (nodes(|pair| pair.edge_changes().concat().len()), "edge", "changed"),
            (self.graphs.added.len(), "graph", "added"),
            (self.graphs.removed.len(), "graph", "removed"),
        ];
        let changes = counts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|&(count, noun, what)| format!("{} {what}", counted(count, noun)));
        let of_nodes = self
            .graphs
            .pairs
            .iter()
            .flat_map(|pair| pair.shifts.iter().map(|&(_, shift)| shift).chain(pair.busy));
        let is_judged = of_nodes.into_iter().any(|shift| shift.trend != Trend::TooFewSamples);
        let mut sentences = vec![match list(changes, usize::MAX) {
            changes if !changes.is_empty() => changes + ".",
            _ if is_judged => "No node changed by more than noise.".into(),
            _ if self.graphs.pairs.is_empty() => "Neither run has a graph.".into(),
            _ => "The graphs are the same. No time was measured often enough to compare.".into(),
        }];
        sentences.extend(self.gate_sentences());
        sentences.extend(self.steps().map(|steps| steps.sentence()));
        for (report, side) in self.reports.iter().zip(["old", "new"]) {
            let sentence = format!("The {side} trace is incomplete; its report says how.");
            if !report.is_whole() && !sentences.contains(&sentence) {
                sentences.push(sentence);
            }
        }
        sentences.extend(
            self.graphs
                .added
                .iter()
                .map(|summary| format!("Only in the new run: {}.", title(summary))),
        );
        sentences.extend(
            self.graphs
                .removed
                .iter()
                .map(|summary| format!("Only in the old run: {}.", title(summary))),
        );
        sentences
    }
}
