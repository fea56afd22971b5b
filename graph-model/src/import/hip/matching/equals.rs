//! Decides between nodes of equal content. A node is submitted after all that it depends on, so
//! each has an earliest and a latest place in the launch. Nothing else is assumed of the runtime.

use super::content::Observed;
use super::search;
use crate::model::{Attribution, Order};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Each round costs a pass over the graph. Stopping early only leaves more nodes undecided.
const MAX_ROUNDS: usize = 64;

/// Nodes, and no more dispatches, each of which may be from any of them. Both are sorted.
#[derive(Clone, Default)]
pub struct Class {
    pub nodes: Vec<u32>,
    pub dispatches: Vec<usize>,
    pub is_kernel: bool,
}

impl Class {
    pub fn all_equal(&self) -> impl Iterator<Item = (usize, Attribution)> {
        let attribution = Attribution::among(self.nodes.as_slice().into());
        self.dispatches.iter().map(move |&index| (index, attribution.clone()))
    }

    /// Whether every node has one of the dispatches.
    fn is_full(&self) -> bool {
        self.nodes.len() == self.dispatches.len()
    }
}

#[derive(Clone, Copy)]
enum Place {
    /// It has no dispatch that we could find.
    None,
    At(usize),
    InClass(usize),
}

pub struct Narrowing<'a> {
    order: &'a Order,
    sorted: &'a [u32],
    observed: &'a [Observed<'a>],
    /// What is still undecided in each.
    classes: Vec<Class>,
    original: &'a [Class],
    /// By vertex, as are the bounds.
    places: Vec<Place>,
    bounds: Vec<Range<usize>>,
    found: Vec<(usize, Attribution)>,
}

impl<'a> Narrowing<'a> {
    pub fn new(
        order: &'a Order,
        observed: &'a [Observed],
        settled: &FxHashMap<u32, usize>,
        classes: &'a [Class],
    ) -> Option<Self> {
        let mut places = vec![Place::None; order.before.len()];
        settled.iter().for_each(|(&node, &index)| places[node as usize] = Place::At(index));
        for (index, class) in classes.iter().enumerate() {
            class.nodes.iter().for_each(|&node| places[node as usize] = Place::InClass(index));
        }
        let (sorted, bounds) = (order.sorted.as_ref()?, vec![0..observed.len(); places.len()]);
        let (original, classes, found) = (classes, classes.to_vec(), Vec::new());
        Some(Self { order, sorted, observed, classes, original, places, bounds, found })
    }

    /// Each dispatch of the classes with its attribution. `None` if they contradict the edges.
    pub fn solve(mut self) -> Option<Vec<(usize, Attribution)>> {
        self.narrow()?;
        if self.classes.iter().any(|class| !class.dispatches.is_empty()) {
            self.bound_by_relatives();
            self.narrow()?;
            self.search_stretches()?;
            self.narrow()?;
        }
        for class in &self.classes {
            let mut ranked: Vec<_> =
                class.nodes.iter().map(|&node| (self.ranks(class, node), node)).collect();
            ranked.retain(|(ranks, _)| !ranks.is_empty());
            for together in overlapping(&mut ranked, |(ranks, _)| ranks) {
                let mut nodes: Vec<_> = together.iter().map(|&(_, node)| node).collect();
                nodes.sort_unstable();
                let end = together.iter().map(|(ranks, _)| ranks.end).max()?;
                let dispatches = class.dispatches[together[0].0.start..end].to_vec();
                self.found
                    .extend(Class { nodes, dispatches, is_kernel: class.is_kernel }.all_equal());
            }
        }
        Some(self.found)
    }

    /// The class's undecided dispatches that are within the node's bounds.
    fn ranks(&self, class: &Class, node: u32) -> Range<usize> {
        let bounds = &self.bounds[node as usize];
        let rank = |bound| class.dispatches.partition_point(|&index| index < bound);
        rank(bounds.start)..rank(bounds.end)
    }

    fn narrow(&mut self) -> Option<()> {
        for _ in 0..MAX_ROUNDS {
            self.pass_bounds_forwards()?;
            self.pass_bounds_backwards()?;
            let known = self.found.len();
            (0..self.classes.len()).try_for_each(|class| self.settle(class))?;
            if self.found.len() == known {
                break;
            }
        }
        Some(())
    }

    /// The dispatches that the vertex must have one of; `Some(None)` if it need not have any.
    fn certain(&self, vertex: u32) -> Option<Option<(usize, usize)>> {
        Some(match self.places[vertex as usize] {
            Place::At(index) => {
                Some(self.bounds[vertex as usize].contains(&index).then_some((index, index))?)
            }
            Place::InClass(class) if self.classes[class].is_full() => {
                let class = &self.classes[class];
                let possible = class.dispatches.get(self.ranks(class, vertex))?;
                Some((*possible.first()?, *possible.last()?))
            }
            _ => None,
        })
    }

    fn pass_bounds_forwards(&mut self) -> Option<()> {
        let mut next_free = vec![0; self.places.len()];
        for &vertex in self.sorted {
            let before = self.order.before[vertex as usize].iter();
            let inherited = before.map(|&from| next_free[from as usize]).max().unwrap_or(0);
            let start = &mut self.bounds[vertex as usize].start;
            *start = inherited.max(*start);
            next_free[vertex as usize] =
                self.certain(vertex)?.map_or(inherited, |(first, _)| first + 1);
        }
        Some(())
    }

    fn pass_bounds_backwards(&mut self) -> Option<()> {
        let mut limit = vec![usize::MAX; self.places.len()];
        for &vertex in self.sorted.iter().rev() {
            let after = self.order.after[vertex as usize].iter();
            let inherited = after.map(|&to| limit[to as usize]).min().unwrap_or(usize::MAX);
            let end = &mut self.bounds[vertex as usize].end;
            *end = inherited.min(*end);
            limit[vertex as usize] = self.certain(vertex)?.map_or(inherited, |(_, last)| last);
        }
        Some(())
    }

    /// Pairs off a node with one possible dispatch, and a dispatch with one possible node.
    fn settle(&mut self, index: usize) -> Option<()> {
        let class = &self.classes[index];
        // Changes in how many nodes cover a rank, and in the exclusive-or of their ids.
        let mut steps = vec![(0i64, 0u32); class.dispatches.len() + 1];
        let mut pairs = Vec::new();
        for &node in &class.nodes {
            let ranks = self.ranks(class, node);
            if ranks.len() == 1 && class.is_full() {
                pairs.push((node, class.dispatches[ranks.start]));
            }
            if !ranks.is_empty() {
                steps[ranks.start] = (steps[ranks.start].0 + 1, steps[ranks.start].1 ^ node);
                steps[ranks.end] = (steps[ranks.end].0 - 1, steps[ranks.end].1 ^ node);
            }
        }
        let (mut covering, mut only) = (0, 0);
        for (&dispatch, (change, node)) in class.dispatches.iter().zip(steps) {
            (covering, only) = (covering + change, only ^ node);
            match covering {
                0 => return None,
                1 => pairs.push((only, dispatch)),
                _ => {}
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        let (nodes, taken): (FxHashSet<_>, FxHashSet<_>) = pairs.iter().copied().unzip();
        if nodes.len().min(taken.len()) < pairs.len() {
            return None;
        }
        self.pair_off(index, &pairs);
        Some(())
    }

    fn pair_off(&mut self, class: usize, pairs: &[(u32, usize)]) {
        for &(node, dispatch) in pairs {
            self.places[node as usize] = Place::At(dispatch);
            self.found.push((dispatch, Attribution::Exact(node)));
        }
        let taken = FxHashSet::from_iter(pairs.iter().map(|&(_, dispatch)| dispatch));
        let class = &mut self.classes[class];
        class.nodes.retain(|&node| matches!(self.places[node as usize], Place::InClass(_)));
        class.dispatches.retain(|dispatch| !taken.contains(dispatch));
    }

    /// Searches each stretch of the launch that no undecided node can leave.
    fn search_stretches(&mut self) -> Option<()> {
        let (mut nodes, mut dispatches) = (Vec::new(), Vec::new());
        for (index, class) in self.classes.iter().enumerate().filter(|(_, class)| class.is_full()) {
            dispatches.extend(class.dispatches.iter().map(|&dispatch| (dispatch, index)));
            for &node in &class.nodes {
                let (first, last) = self.certain(node)??;
                nodes.push((first..last + 1, node, index));
            }
        }
        dispatches.sort_unstable();
        let mut pairs = vec![Vec::new(); self.classes.len()];
        let mut rest = dispatches.as_slice();
        for stretch in overlapping(&mut nodes, |(bounds, ..)| bounds) {
            let own = rest.split_off(..stretch.len())?;
            if stretch.len() > search::MAX_NODES {
                continue;
            }
            let fitting = |&(dispatch, class): &(usize, usize)| {
                let fits = |(bounds, _, own): &(Range<usize>, u32, usize)| {
                    *own == class && bounds.contains(&dispatch)
                };
                stretch.iter().rev().fold(0, |mask, node| mask << 1 | u64::from(fits(node)))
            };
            let ids: Vec<_> = stretch.iter().map(|&(_, node, _)| node).collect();
            let possible =
                search::prune(self.order, &ids, &Vec::from_iter(own.iter().map(fitting)));
            for (&(dispatch, class), mask) in own.iter().zip(possible.unwrap_or_default()) {
                match mask.count_ones() {
                    0 => return None,
                    1 => pairs[class].push((ids[mask.ilog2() as usize], dispatch)),
                    _ => {}
                }
            }
        }
        pairs.iter().enumerate().for_each(|(class, pairs)| self.pair_off(class, pairs));
        Some(())
    }

    /// A node with `n` ancestors in its class cannot have one of the class's first `n` dispatches,
    /// and likewise for descendants. Passing bounds along single edges does not count them.
    fn bound_by_relatives(&mut self) {
        let is_open = |(index, _): &(usize, &Class)| !self.classes[*index].dispatches.is_empty();
        let open: Vec<_> =
            self.original.iter().enumerate().filter(is_open).map(|(_, class)| class).collect();
        let ancestors = count_relatives(&open, &self.order.before, self.sorted.iter());
        let descendants = count_relatives(&open, &self.order.after, self.sorted.iter().rev());
        for class in open {
            let absent = class.nodes.len() - class.dispatches.len();
            // A kernel node always has a dispatch. A copy may have been done by the host.
            let unseen = |index: usize| match class.is_kernel {
                true => absent.min(self.observed[index].unseen_before as usize),
                false => absent,
            };
            let ranked = class.dispatches.iter().enumerate();
            let most_before = Vec::from_iter(ranked.map(|(rank, &index)| rank + unseen(index)));
            let at =
                |rank: usize| class.dispatches.get(rank).copied().unwrap_or(self.observed.len());
            for &node in &class.nodes {
                let bounds = &mut self.bounds[node as usize];
                let first = most_before.partition_point(|&most| most < ancestors[node as usize]);
                bounds.start = bounds.start.max(at(first));
                bounds.end = bounds.end.min(at(class.nodes.len() - descendants[node as usize]));
            }
        }
    }
}

/// The runs of items whose ranges overlap, directly or through others.
fn overlapping<T>(items: &mut [T], range: fn(&T) -> &Range<usize>) -> impl Iterator<Item = &[T]> {
    items.sort_by_key(|item| range(item).start);
    let mut end = 0;
    items.chunk_by(move |item, next| {
        end = range(item).end.max(end);
        range(next).start < end
    })
}

/// For each node of a class, how many of the same class lead to it, counted 64 at a time.
fn count_relatives<'a>(
    classes: &[&Class],
    leading_to: &[Vec<u32>],
    sorted: impl Iterator<Item = &'a u32> + Clone,
) -> Vec<usize> {
    let members = |index: usize| classes[index].nodes.iter().map(move |&node| (index, node));
    let members = Vec::from_iter((0..classes.len()).flat_map(members));
    let mut counts = vec![0; leading_to.len()];
    for chunk in members.chunks(64) {
        let mut reached = vec![0u64; leading_to.len()];
        let mut masks = FxHashMap::<usize, u64>::default();
        for (bit, &(class, node)) in chunk.iter().enumerate() {
            reached[node as usize] = 1 << bit;
            *masks.entry(class).or_default() |= 1 << bit;
        }
        for &vertex in sorted.clone() {
            let before = leading_to[vertex as usize].iter();
            reached[vertex as usize] |= before.fold(0, |all, &from| all | reached[from as usize]);
        }
        for (class, mask) in masks {
            for &node in &classes[class].nodes {
                counts[node as usize] += (reached[node as usize] & mask).count_ones() as usize;
            }
        }
    }
    // Each has reached itself.
    members.iter().for_each(|&(_, node)| counts[node as usize] -= 1);
    counts
}
