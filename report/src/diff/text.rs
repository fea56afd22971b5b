//! A diff in sentences and a table.

use super::{Diff, Gate, Pair, has_twin};
use crate::answers::{Answer, title};
use crate::style::{HEADING, PLAIN, Style, WARNING};
use crate::table::Align::{Left, Right};
use crate::table::Table;
use crate::words::{counted, duration, list, place, shortened};
use graph_model::{Graph, Shift, Trend};
use std::io::{self, Write};

fn shift_sentence(shift: Shift) -> String {
    let [old, new] = [shift.old_median, shift.new_median].map(duration);
    let judgement = match shift.trend {
        Trend::Slower => "slower",
        Trend::Faster => "faster",
        Trend::WithinNoise => "within noise",
        Trend::TooFewSamples => "too few launches to tell",
    };
    format!("{old} to {new} ({:+.1}%, medians): {judgement}.", shift.percent())
}

impl Pair<'_> {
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

    fn write_table(&self, style: Style, out: &mut dyn Write) -> io::Result<()> {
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
        table.write_in(style, &["source", "old id"], out)
    }
}

fn twin_note(graph: &Graph, id: u32) -> &'static str {
    if has_twin(graph, id) { "or an equal neighbour" } else { "" }
}

impl Diff<'_> {
    /// The answer, then what limits it.
    pub(super) fn sentences(&self) -> Vec<String> {
        let nodes = |count: fn(&Pair) -> usize| self.pairs.iter().map(count).sum::<usize>();
        let counts = [
            (
                nodes(|pair| pair.shifts.iter().filter(|(_, shift)| shift.is_change()).count()),
                "node",
                "changed",
            ),
            (nodes(|pair| pair.alignment.added.len()), "node", "added"),
            (nodes(|pair| pair.alignment.removed.len()), "node", "removed"),
            (nodes(|pair| pair.edge_changes().concat().len()), "edge", "changed"),
            (self.added.len(), "graph", "added"),
            (self.removed.len(), "graph", "removed"),
        ];
        let changes = counts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|&(count, noun, what)| format!("{} {what}", counted(count, noun)));
        let is_judged = self
            .pairs
            .iter()
            .flat_map(Pair::gated)
            .any(|shift| shift.trend != Trend::TooFewSamples);
        let mut sentences = vec![match list(changes, usize::MAX) {
            changes if !changes.is_empty() => changes + ".",
            _ if is_judged => "No node changed by more than noise.".into(),
            _ if self.pairs.is_empty() => "Neither run has a graph.".into(),
            _ => "The graphs are the same. No time was measured often enough to compare.".into(),
        }];
        let over = self
            .pairs
            .iter()
            .flat_map(Pair::gated)
            .filter(|&shift| self.is_over_limit(shift))
            .map(Shift::percent);
        sentences.extend(self.gate().zip(self.limit_percent).map(|(gate, limit)| match gate {
            Gate::Passed => format!("Gate passed: no slowdown above {limit}% stands out of the noise."),
            Gate::Failed => format!("Gate failed: the worst slowdown is {:.1}%, above {limit}%.", over.fold(0.0, f64::max)),
            Gate::CannotJudge => "Gate undecided: it needs a graph that is in both runs, with 5 timed launches in each.".into(),
        }));
        for (report, side) in self.reports.iter().zip(["old", "new"]) {
            sentences.extend(
                (!report.is_whole())
                    .then(|| format!("The {side} trace is incomplete; its report says how.")),
            );
        }
        sentences.extend(
            self.added.iter().map(|summary| format!("Only in the new run: {}.", title(summary))),
        );
        sentences.extend(
            self.removed.iter().map(|summary| format!("Only in the old run: {}.", title(summary))),
        );
        sentences
    }

    pub fn write_text(&self, style: Style, out: &mut dyn Write) -> io::Result<()> {
        let gate =
            if self.gate().is_some_and(|gate| gate != Gate::Passed) { WARNING } else { PLAIN };
        for (sentence, look) in
            self.sentences().iter().zip([HEADING, gate].into_iter().chain(std::iter::repeat(PLAIN)))
        {
            style.line(look, sentence, out)?;
        }
        for pair in &self.pairs {
            writeln!(out)?;
            let heading =
                format!("{}; graph {} in the old run", title(&pair.new), pair.old.first().number);
            style.line(HEADING, &heading, out)?;
            pair.answers()
                .iter()
                .try_for_each(|(topic, sentences)| style.paragraph(topic, sentences, out))?;
            pair.write_table(style, out)?;
        }
        Ok(())
    }
}
