//! A diff for scripts, and for the page.

use super::{Diff, Gate, Pair, has_twin};
use crate::json::source;
use crate::summary::Summary;
use graph_model::{Graph, Shift, Trend};
use serde_json::{Value, json};
use std::io::{self, Write};

fn shift(shift: Shift) -> Value {
    let trend = match shift.trend {
        Trend::Slower => "slower",
        Trend::Faster => "faster",
        Trend::WithinNoise => "within_noise",
        Trend::TooFewSamples => "too_few_launches",
    };
    json!({"trend": trend, "old_median_ns": shift.old_median, "new_median_ns": shift.new_median, "percent": shift.percent()})
}

fn lone_node(graph: &Graph, id: u32) -> Value {
    let node = &graph.nodes[id as usize];
    json!({
        "id": id, "name": node.name(), "source": source(node.source.as_ref()),
        "median_ns": node.times.median(), "has_equal_neighbour": has_twin(graph, id),
    })
}

fn pair(pair: &Pair) -> Value {
    let (old, new, [added_edges, removed_edges]) =
        (pair.old.graph(), pair.new.graph(), pair.edge_changes());
    let nodes = |are_changed: bool| {
        let chosen = pair.shifts.iter().filter(|(_, shift)| shift.is_change() == are_changed);
        Vec::from_iter(chosen.map(|&((old_id, id), time)| {
            let node = &new.nodes[id as usize];
            json!({"id": id, "old_id": old_id, "name": node.name(), "source": source(node.source.as_ref()), "time": shift(time)})
        }))
    };
    json!({
        "id": pair.new.first().number,
        "old_id": pair.old.first().number,
        "answers": pair.answers(),
        "busy": pair.busy.map(shift),
        "launch": pair.launch.map(shift),
        "changed": nodes(true),
        "added": Vec::from_iter(pair.alignment.added.iter().map(|&id| lone_node(new, id))),
        "removed": Vec::from_iter(pair.alignment.removed.iter().map(|&id| lone_node(old, id))),
        "added_edges": added_edges,
        "removed_edges": removed_edges,
        "unchanged": nodes(false),
    })
}

impl Diff<'_> {
    fn to_json(&self) -> Value {
        let numbers =
            |graphs: &[Summary]| Vec::from_iter(graphs.iter().map(|it| it.first().number));
        let gate = self.gate().map(|gate| match gate {
            Gate::Passed => "passed",
            Gate::Failed => "failed",
            Gate::CannotJudge => "undecided",
        });
        json!({
            "schema": 1,
            "answer": self.sentences(),
            "gate": gate,
            "graphs": Vec::from_iter(self.pairs.iter().map(pair)),
            "added_graphs": numbers(&self.added),
            "removed_graphs": numbers(&self.removed),
        })
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, &self.to_json())?;
        writeln!(out)
    }

    /// The new run's page, with the changes marked.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        crate::html::write_page(self.reports[1], Some(self.to_json()), out)
    }
}
