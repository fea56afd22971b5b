//! Graphs that the program built anew in place of an earlier one.

use super::align;
use crate::model::{Graph, Rebuild};
use rustc_hash::FxHashMap;

impl Rebuild {
    fn between(of: usize, old: &Graph, new: &Graph) -> Option<Self> {
        let alignment = align(old, new).filter(|alignment| alignment.is_close())?;
        let changed = alignment.pairs.iter().flat_map(|&(from, to)| {
            let [before, after] =
                [&old.nodes[from as usize].latest, &new.nodes[to as usize].initial];
            before.differences(after).into_iter().map(move |(field, values)| (to, field, values))
        });
        let (changed, is_alike) = (changed.collect(), old.is_like(new));
        Some(Self { of, changed, is_alike, added: alignment.added, removed: alignment.removed })
    }
}

/// `was_done_before` says whether one graph had its last launch before another was made.
pub(crate) fn link_rebuilds(graphs: &mut [Graph], was_done_before: impl Fn(usize, usize) -> bool) {
    let mut latest = FxHashMap::default();
    for index in 0..graphs.len() {
        let new = &graphs[index];
        let replaced =
            latest.insert(new.beginning(), index).filter(|&old| was_done_before(old, index));
        graphs[index].rebuild = replaced.and_then(|of| Rebuild::between(of, &graphs[of], new));
    }
}
