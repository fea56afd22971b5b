//! Finds blocks by the program's ranges, and where it has none by the graph's shape.

use super::Block;
use crate::analysis::tandem::{self, Search, follow};
use crate::model::{Graph, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::ops::Range;

const DEEPEST: usize = 4;

fn without_numbers(name: &str) -> String {
    name.replace(char::is_numeric, "")
        .replace("..", ".")
        .trim_matches(|own: char| !own.is_alphanumeric())
        .into()
}

struct Finder<'a> {
    graph: &'a Graph,
    /// By node. They are equal for nodes of one kind, name and line.
    keys: Vec<u32>,
}

impl Finder<'_> {
    fn keys_of(&self, nodes: &[NodeId]) -> Vec<u32> {
        nodes.iter().map(|&id| self.keys[id as usize]).collect()
    }

    fn block(&self, repeats: Vec<Vec<NodeId>>, name: Option<String>, depth: usize) -> Block {
        let keys = Vec::from_iter(repeats.iter().map(|nodes| self.keys_of(nodes)));
        let mut counts = FxHashMap::<&[u32], usize>::default();
        keys.iter().for_each(|own| *counts.entry(own).or_default() += 1);
        let commonest = (0..keys.len())
            .min_by_key(|&index| (Reverse(counts[&keys[index][..]]), keys[index].len()));
        let (pattern, reference) =
            (&keys[commonest.unwrap_or(0)], &repeats[commonest.unwrap_or(0)]);
        let mut places = vec![vec![None; repeats.len()]; pattern.len()];
        for (repeat, (nodes, keys)) in repeats.iter().zip(&keys).enumerate() {
            follow(pattern, keys, pattern.len(), |place, at| {
                places[place][repeat] = Some(nodes[at])
            });
        }
        let numbered = repeats
            .iter()
            .enumerate()
            .flat_map(|(repeat, nodes)| nodes.iter().map(move |&id| (id, repeat)));
        let repeat_of = FxHashMap::from_iter(numbered);
        let is_parallel = self.graph.runtime.info().reveals_edges
            && repeat_of.iter().all(|(&id, own)| {
                self.graph.order.before[id as usize]
                    .iter()
                    .all(|from| repeat_of.get(from).is_none_or(|theirs| theirs == own))
            });
        let inner =
            if depth < DEEPEST { self.blocks_among(reference, depth + 1) } else { Vec::new() };
        Block {
            name: name.or_else(|| self.common_range(&repeats)),
            repeats,
            places,
            is_parallel,
            inner,
        }
    }

    /// The innermost range around all of them, unless that holds the whole graph.
    fn common_range(&self, repeats: &[Vec<NodeId>]) -> Option<String> {
        let mut all = repeats.iter().flatten().map(|&id| &self.graph.nodes[id as usize].ranges[..]);
        let first = all.next()?;
        let depth = all
            .map(|own| own.iter().zip(first).take_while(|(own, first)| own == first).count())
            .min()?;
        let name = first[..depth].last()?;
        self.graph.nodes.iter().any(|node| !node.ranges.contains(name)).then(|| name.to_string())
    }

    /// Ranges whose names differ only in a number, at the outermost level that has any.
    fn by_ranges(&self, nodes: &[NodeId], depth: usize) -> Vec<Block> {
        let (mut blocks, mut left) = (Vec::new(), nodes.to_vec());
        let ranges = |id: NodeId| &self.graph.nodes[id as usize].ranges;
        for level in 0..nodes.iter().map(|&id| ranges(id).len()).max().unwrap_or(0) {
            let (mut groups, mut indices) = (Vec::<Vec<NodeId>>::new(), FxHashMap::default());
            for (&id, path) in left.iter().filter_map(|id| Some((id, ranges(*id).get(..=level)?))) {
                let index = *indices.entry(path).or_insert(groups.len());
                groups.resize(groups.len().max(index + 1), Vec::new());
                groups[index].push(id);
            }
            let mut families = FxHashMap::<_, Vec<_>>::default();
            for group in groups {
                let path = ranges(group[0]);
                families
                    .entry((&path[..level], without_numbers(&path[level])))
                    .or_default()
                    .push(group);
            }
            families.retain(|_, repeats| repeats.len() > 1);
            let taken = FxHashSet::from_iter(families.values().flatten().flatten().copied());
            left.retain(|id| !taken.contains(id));
            let block = |((_, name), repeats): ((_, String), _)| {
                self.block(repeats, Some(name).filter(|own| !own.is_empty()), depth)
            };
            blocks.extend(families.into_iter().map(block));
        }
        blocks
    }

    /// The repeats of each run in this order, and how much they explain.
    fn runs_in(&self, order: &[NodeId], search: Search) -> (Vec<Vec<Vec<NodeId>>>, usize) {
        let places = FxHashMap::from_iter(order.iter().enumerate().map(|(place, &id)| (id, place)));
        let before = |&id: &NodeId| {
            let mut own = Vec::from_iter(
                self.graph.order.before[id as usize].iter().map(|from| places.get(from).copied()),
            );
            own.sort_unstable();
            own
        };
        let before = Vec::from_iter(order.iter().map(before));
        let is_wired_alike = |start: usize, last: Range<usize>| {
            let length = last.len();
            // The first repeat follows something else, so only its own edges can be compared.
            let is_second = last.start - length == start;
            last.clone().all(|place| {
                let inside = |place: usize, start: usize| {
                    before[place].iter().flatten().filter_map(move |from| from.checked_sub(start))
                };
                let (earlier, later) = (&before[place - length], &before[place]);
                // Each edge comes from one node before the run, or from the same distance.
                let is_alike = |(&one, &other): (&Option<usize>, _)| {
                    one == other && one < Some(start) || one.map(|own| own + length) == other
                };
                match is_second {
                    true => inside(place - length, start).eq(inside(place, last.start)),
                    false => {
                        earlier.len() == later.len() && earlier.iter().zip(later).all(is_alike)
                    }
                }
            })
        };
        let runs = tandem::runs(&self.keys_of(order), search, is_wired_alike);
        let repeats =
            |run: &tandem::Run| run.repeats.iter().map(|own| order[own.clone()].to_vec()).collect();
        (runs.iter().map(repeats).collect(), runs.iter().map(tandem::Run::score).sum())
    }

    /// The same nodes, with each branch followed to its end. Programs also make branches side by side.
    fn branch_by_branch(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        let (order, among) = (&self.graph.order, FxHashSet::from_iter(nodes.iter().copied()));
        let waits = |id: &NodeId| {
            order.before[*id as usize].iter().filter(|from| among.contains(from)).count()
        };
        let mut waits = FxHashMap::from_iter(nodes.iter().map(|id| (*id, waits(id))));
        let mut ready = Vec::from_iter(nodes.iter().rev().copied().filter(|id| waits[id] == 0));
        let next = || {
            let id = ready.pop()?;
            for next in order.after[id as usize].iter().rev() {
                waits.entry(*next).and_modify(|left| *left -= 1);
                ready.extend((waits.get(next) == Some(&0)).then_some(next));
            }
            Some(id)
        };
        std::iter::from_fn(next).collect()
    }

    fn blocks_among(&self, nodes: &[NodeId], depth: usize) -> Vec<Block> {
        let mut blocks = self.by_ranges(nodes, depth);
        let taken = FxHashSet::from_iter(blocks.iter().flat_map(|block| block.repeats.concat()));
        let rest = Vec::from_iter(nodes.iter().copied().filter(|id| !taken.contains(id)));
        let search = if depth == 0 { Search::Outermost } else { Search::Inside };
        let (as_made, other) = (self.runs_in(&rest, search), self.branch_by_branch(&rest));
        let by_branch = (other != rest).then(|| self.runs_in(&other, search));
        let (runs, _) = by_branch.filter(|own| own.1 > as_made.1).unwrap_or(as_made);
        blocks.extend(runs.into_iter().map(|repeats| self.block(repeats, None, depth)));
        blocks.sort_by_key(|block| block.repeats[0][0]);
        blocks
    }
}

impl Graph {
    /// The outermost ones, by their first node. No node is in two.
    pub fn blocks(&self) -> Vec<Block> {
        let mut numbers = FxHashMap::default();
        let keys = self.nodes.iter().map(|node| {
            let next = numbers.len() as u32;
            *numbers.entry((node.kind, &node.symbol, &node.source)).or_insert(next)
        });
        Finder { graph: self, keys: keys.collect() }
            .blocks_among(&Vec::from_iter(self.nodes_in_order()), 0)
    }
}
