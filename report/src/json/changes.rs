//! A graph's updates and rebuilds in the JSON.

use graph_model::{Cause, History};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Change<'a> {
    node: u32,
    field: String,
    cause: &'a str,
    count: u64,
    every: Option<u64>,
    first_launch: u64,
    last_launch: u64,
    last_values: &'a [String; 2],
}

impl<'a> Change<'a> {
    pub fn all(history: &'a History) -> Vec<Self> {
        let changes = history.changes.iter().map(|(&(node, field, cause), change)| Self {
            node,
            field: field.to_string(),
            cause: if cause == Cause::Update { "update" } else { "instantiation" },
            count: change.count,
            every: change.interval(),
            first_launch: change.first_launch,
            last_launch: change.last_launch,
            last_values: &change.values,
        });
        changes.collect()
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Rebuild<'a> {
    of: usize,
    added: &'a [u32],
    removed: &'a [u32],
    changed: Vec<ChangedField<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct ChangedField<'a> {
    node: u32,
    field: String,
    values: &'a [String; 2],
}

impl<'a> Rebuild<'a> {
    /// `first` is the number of the process's first graph.
    pub fn new(rebuild: &'a graph_model::Rebuild, first: usize) -> Self {
        let graph_model::Rebuild { of, added, removed, changed, .. } = rebuild;
        let changed = changed.iter().map(|(node, field, values)| ChangedField {
            node: *node,
            field: field.to_string(),
            values,
        });
        Self { of: first + of, added, removed, changed: changed.collect() }
    }
}
