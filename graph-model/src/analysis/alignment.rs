//! Pairs the nodes of two graphs by their keys: name, call site, ranges and place. No address
//! takes part.

use crate::model::{Graph, Node};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;
use symbols::names;

/// How far a node is looked for, beyond the difference in the graphs' sizes.
const REACH: usize = 256;
/// Graphs that would need a larger table count as unrelated.
const MOST_CELLS: usize = 1 << 28;

#[derive(Clone, Debug, Default)]
pub struct Alignment {
    /// The old id and the new, in the new graph's order.
    pub pairs: Vec<(u32, u32)>,
    pub removed: Vec<u32>,
    pub added: Vec<u32>,
}

impl Alignment {
    /// Whether more than half of each graph's nodes are in the other.
    pub fn is_close(&self) -> bool {
        self.pairs.len() > self.added.len().max(self.removed.len())
    }
}

/// Only the name must agree: edits move lines, and add ranges.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    name: u64,
    hints: [u64; 5],
}

impl Key {
    fn of(node: &Node) -> Self {
        let file = node.source.as_ref().map(|source| source.file.rsplit('/').next());
        let functions = Vec::from_iter(node.stack.iter().map(|frame| &frame.function));
        // An argument this short is no address.
        let numbers = Vec::from_iter(node.initial.each_argument().filter(|bytes| bytes.len() <= 4));
        let hints = [
            FxBuildHasher.hash_one(&node.ranges),
            FxBuildHasher.hash_one((file, functions)),
            FxBuildHasher.hash_one(node.source.as_ref().map(|source| source.line)),
            FxBuildHasher.hash_one((node.initial.grid, node.initial.block, node.initial.bytes)),
            FxBuildHasher.hash_one(numbers),
        ];
        Self { name: FxBuildHasher.hash_one((node.kind, names::short(&node.symbol))), hints }
    }

    fn in_any_runtime(node: &Node) -> Self {
        Self {
            name: FxBuildHasher.hash_one((node.kind, names::portable(&node.symbol))),
            hints: [0; 5],
        }
    }
}

impl Node {
    /// Whether nothing but place and time tells the two apart.
    pub fn has_key_of(&self, other: &Self) -> bool {
        Key::of(self) == Key::of(other)
    }
}

/// Times decide only between pairings that the keys find equally good.
fn likeness((old, old_ns): (Key, u64), (new, new_ns): (Key, u64)) -> Option<u64> {
    let hints = old.hints.iter().zip(new.hints).filter(|&(old, new)| *old == new).count() as u64;
    let ratio = (old_ns.min(new_ns) as f64 + 1.0) / (old_ns.max(new_ns) as f64 + 1.0);
    (old.name == new.name).then_some((8 + hints) << 24 | (ratio * 255.0) as u64)
}

#[derive(Clone, Copy)]
enum Move {
    Pair,
    Remove,
    Add,
}

/// The best pairing that keeps both orders.
fn in_order(old: &[(Key, u64)], new: &[(Key, u64)]) -> Option<Vec<(u32, u32)>> {
    let (behind, ahead) =
        (old.len().saturating_sub(new.len()) + REACH, new.len().saturating_sub(old.len()) + REACH);
    let columns = |row: usize| row.saturating_sub(behind).max(1)..=(row + ahead).min(new.len());
    if old.len() * (behind + ahead).min(new.len()) > MOST_CELLS {
        return None;
    }
    let (mut scores, mut moves) = (vec![0; new.len() + 1], Vec::with_capacity(old.len()));
    for row in 1..=old.len() {
        let mut diagonal = scores[columns(row).start() - 1];
        let best_move = |column: usize| {
            let paired =
                likeness(old[row - 1], new[column - 1]).map_or(0, |score| diagonal + score);
            diagonal = scores[column];
            let choices =
                [(paired, Move::Pair), (diagonal, Move::Remove), (scores[column - 1], Move::Add)];
            let (score, best) =
                choices.into_iter().max_by_key(|&(score, _)| score).unwrap_or(choices[2]);
            scores[column] = score;
            best
        };
        moves.push(Vec::from_iter(columns(row).map(best_move)));
    }
    let (mut row, mut column, mut pairs) = (old.len(), new.len(), Vec::new());
    while row > 0 && column > 0 {
        let outside = if column > *columns(row).end() { Move::Add } else { Move::Remove };
        let known = column.checked_sub(*columns(row).start()).and_then(|at| moves[row - 1].get(at));
        match known.copied().unwrap_or(outside) {
            Move::Pair => {
                (row, column) = (row - 1, column - 1);
                pairs.push((row as u32, column as u32));
            }
            Move::Remove => row -= 1,
            Move::Add => column -= 1,
        }
    }
    Some(pairs)
}

/// `None` if the graphs are large and very unequal in size.
pub fn align(old: &Graph, new: &Graph) -> Option<Alignment> {
    if old.runtime == new.runtime {
        return by_keys(old, new, Key::of);
    }
    // A port may name its kernels otherwise, or not at all. Then places decide, unless a name objects.
    let by_name = by_keys(old, new, Key::in_any_runtime)?;
    let kinds = |graph: &Graph| Vec::from_iter(graph.nodes.iter().map(|node| node.kind));
    let has_same_shape = old.edges == new.edges && kinds(old) == kinds(new);
    if has_same_shape && by_name.pairs.iter().all(|(from, to)| from == to) {
        let pairs = (0..old.nodes.len() as u32).map(|id| (id, id)).collect();
        return Some(Alignment { pairs, ..Alignment::default() });
    }
    Some(by_name)
}

fn by_keys(old: &Graph, new: &Graph, key: fn(&Node) -> Key) -> Option<Alignment> {
    let [old, new] =
        [old, new].map(|graph| Vec::from_iter(graph.nodes.iter().map(key).zip(graph.medians())));
    let has_same_keys = old.iter().map(|keyed| keyed.0).eq(new.iter().map(|keyed| keyed.0));
    let ids = 0..old.len() as u32;
    let mut pairs =
        if has_same_keys { ids.map(|id| (id, id)).collect() } else { in_order(&old, &new)? };

    // A node that moved is found by its whole key.
    let mut unpaired = [vec![true; old.len()], vec![true; new.len()]];
    for &(from, to) in &pairs {
        (unpaired[0][from as usize], unpaired[1][to as usize]) = (false, false);
    }
    let [removed, mut added] = unpaired.map(|flags| {
        Vec::from_iter((0..).zip(flags).filter_map(|(id, is_unpaired)| is_unpaired.then_some(id)))
    });
    let mut spare = FxHashMap::<Key, Vec<u32>>::default();
    removed.into_iter().rev().for_each(|id| spare.entry(old[id as usize].0).or_default().push(id));
    added.retain(|&to| {
        let from = spare.get_mut(&new[to as usize].0).and_then(Vec::pop);
        pairs.extend(from.map(|from| (from, to)));
        from.is_none()
    });
    let mut removed: Vec<_> = spare.into_values().flatten().collect();
    removed.sort_unstable();
    pairs.sort_unstable_by_key(|&(_, to)| to);
    Some(Alignment { pairs, removed, added })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::graph_of;

    #[test]
    fn what_was_added_removed_or_moved_is_found_at_any_distance() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let old: Vec<_> = (0..random.u32(1..700)).collect();
            let kept = random.f32();
            let (mut new, removed): (Vec<u32>, Vec<u32>) =
                old.iter().partition(|_| random.f32() < kept);
            let turn = random.usize(..=new.len());
            new.rotate_left(turn);
            (1000..1000 + random.u32(..400))
                .for_each(|name| new.insert(random.usize(..=new.len()), name));

            let graph = |names: &[u32]| graph_of(names.into(), std::iter::empty());
            let found = align(&graph(&old), &graph(&new)).unwrap();
            let added =
                Vec::from_iter((0..new.len() as u32).filter(|&id| new[id as usize] >= 1000));
            assert_eq!((found.removed, found.added), (removed, added), "seed {seed}");
            assert!(found.pairs.iter().all(|&(from, to)| new[to as usize] == from));
        }
    }
}
