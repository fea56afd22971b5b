//! Graphs that the program built anew in place of an earlier one.

use super::{Field, align};
use crate::Graph;
use rustc_hash::FxHashMap;

/// No call says that one graph replaces another. This is an earlier one that began with the same
/// node from the same place, has most of its nodes, and was not launched again.
#[derive(Clone, Debug)]
pub struct Rebuild {
    /// Its index in the process.
    pub of: usize,
    pub added: Vec<u32>,
    /// By the earlier graph's ids.
    pub removed: Vec<u32>,
    pub changed: Vec<(u32, Field, [String; 2])>,
    /// Whether nodes and edges are the same, so that one table can show both.
    pub is_alike: bool,
}

impl Rebuild {
    fn between(of: usize, old: &Graph, new: &Graph) -> Option<Self> {
        let alignment = align(old, new).filter(|it| it.is_close())?;
        let changed = alignment.pairs.iter().flat_map(|&(from, to)| {
            let [before, after] =
                [&old.nodes[from as usize].latest, &new.nodes[to as usize].initial];
            before.differences(after).into_iter().map(move |(field, values)| (to, field, values))
        });
        let (changed, is_alike) = (changed.collect(), old.is_like(new));
        Some(Self { of, changed, is_alike, added: alignment.added, removed: alignment.removed })
    }
}

pub(crate) fn link_rebuilds(graphs: &mut [Graph]) {
    let mut latest = FxHashMap::default();
    for index in 0..graphs.len() {
        let new = &graphs[index];
        let Some(first) = new.nodes.first() else { continue };
        let origin = (new.runtime, new.source.clone(), first.symbol.clone(), first.source.clone());
        let is_replaced = |&old: &usize| {
            graphs[old].history.last_launched.is_some_and(|time| time < new.history.instantiated)
        };
        let replaced = latest.insert(origin, index).filter(is_replaced);
        graphs[index].rebuild = replaced.and_then(|of| Rebuild::between(of, &graphs[of], new));
    }
}
