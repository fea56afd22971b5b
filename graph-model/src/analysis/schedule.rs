//! The critical path on the declared edges, and what follows from it.

use crate::model::{Graph, Order};
use std::collections::BinaryHeap;

/// The graph on a device with no limit on what runs at once, and no gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub path: Vec<u32>,
    pub best_time: u64,
    /// By node: how much longer it could take before the best time grows.
    pub slack: Vec<u64>,
    /// By node: how much the best time shrinks if it takes no time.
    pub gain: Vec<u64>,
}

impl Schedule {
    fn new(order: &Order, weights: &[u64]) -> Option<Self> {
        let sorted = order.sorted.as_ref()?;
        let weight = |vertex: usize| u128::from(weights.get(vertex).copied().unwrap_or(0));
        let (to, from) = (order.path_lengths(weights, true), order.path_lengths(weights, false));
        let best = to.iter().copied().max()?;
        let latest = |among: &[u32]| among.iter().rev().copied().max_by_key(|&id| to[id as usize]);
        let leaves = (0..sorted.len() as u32).filter(|&id| order.after[id as usize].is_empty());
        let last = latest(&Vec::from_iter(leaves));
        let backwards = std::iter::successors(last, |&id| latest(&order.before[id as usize]));
        let mut path = Vec::from_iter(backwards.filter(|&id| (id as usize) < weights.len()));
        path.reverse();

        // A path without a vertex lies before it in the order, or after it, or has an edge over it.
        let mut places = vec![0; sorted.len()];
        sorted.iter().enumerate().for_each(|(place, &vertex)| places[vertex as usize] = place);
        let mut passing: BinaryHeap<_> =
            (0..sorted.len()).map(|id| (from[id], places[id])).collect();
        let mut without = vec![0; sorted.len()];
        for (place, vertex) in sorted.iter().map(|&vertex| vertex as usize).enumerate() {
            while passing.peek().is_some_and(|&(_, lands)| lands <= place) {
                passing.pop();
            }
            without[vertex] = passing.peek().map_or(0, |&(length, _)| length);
            passing.push((to[vertex], usize::MAX));
            for next in order.after[vertex].iter().map(|&next| next as usize) {
                passing.push((to[vertex] + from[next], places[next]));
            }
        }

        let ns = |length: u128| u64::try_from(length).unwrap_or(u64::MAX);
        let nodes = 0..weights.len();
        Some(Self {
            path,
            best_time: ns(best),
            slack: nodes.clone().map(|id| ns(best + weight(id) - to[id] - from[id])).collect(),
            gain: nodes.map(|id| ns(weight(id).min(best - without[id]))).collect(),
        })
    }
}

impl Graph {
    pub(crate) fn medians(&self) -> Vec<u64> {
        self.nodes.iter().map(|node| node.times.median().unwrap_or(0)).collect()
    }

    /// By median times, less the [cost of tracing](Self::tracing_cost). `None` while a kernel that ran has no time of its own, since any path would
    /// then be a guess.
    pub fn schedule(&self) -> Option<Schedule> {
        let has_no_time = |id: &u32| self.nodes[*id as usize].times.count() == 0;
        let may_have_run = |id: &u32| {
            let node = &self.nodes[*id as usize];
            node.dispatches + node.lost > 0 || self.counts.launch_only > 0 && node.work_id.is_some()
        };
        let is_blurred =
            (0..self.nodes.len() as u32).filter(may_have_run).any(|id| has_no_time(&id))
                || self.equal_nodes.keys().any(|equal| equal.iter().any(has_no_time));
        if !self.runtime.info().reveals_edges || self.counts.exact == 0 || is_blurred {
            return None;
        }
        Schedule::new(&self.order, &self.untraced_medians())
    }

    pub fn critical_path(&self) -> Option<Vec<u32>> {
        self.schedule().map(|schedule| schedule.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn every_path(edges: &[(u32, u32)], path: Vec<u32>, found: &mut Vec<Vec<u32>>) {
        for &(_, next) in edges.iter().filter(|(from, _)| Some(from) == path.last()) {
            every_path(edges, [&path[..], &[next]].concat(), found);
        }
        found.push(path);
    }

    #[test]
    fn path_slack_and_gain_equal_a_search_of_every_path() {
        for seed in 0..400 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut ids: Vec<u32> = (0..random.u32(1..12)).collect();
            random.shuffle(&mut ids);
            let (density, heaviest) = (random.f32() * 0.7, if seed % 2 == 0 { 4 } else { 1000 });
            let pairs = (0..ids.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
            let chosen = pairs.filter(|_| random.f32() < density);
            let edges = Vec::from_iter(chosen.map(|(from, to)| (ids[from], ids[to])));
            let weights: Vec<_> = ids.iter().map(|_| random.u64(..heaviest)).collect();
            let mut paths = Vec::new();
            ids.iter().for_each(|&id| every_path(&edges, vec![id], &mut paths));
            let length = |path: &[u32], free: Option<u32>| -> u64 {
                path.iter().filter(|&&id| Some(id) != free).map(|&id| weights[id as usize]).sum()
            };

            let found =
                Schedule::new(&Order::new(&vec![None; ids.len()], &edges), &weights).unwrap();
            let best = paths.iter().map(|path| length(path, None)).max().unwrap();
            assert!(paths.contains(&found.path), "seed {seed}");
            assert_eq!((found.best_time, length(&found.path, None)), (best, best), "seed {seed}");
            for id in ids {
                let through = paths.iter().filter(|path| path.contains(&id));
                let slack = best - through.map(|path| length(path, None)).max().unwrap();
                let gain = best - paths.iter().map(|path| length(path, Some(id))).max().unwrap();
                let own = (found.slack[id as usize], found.gain[id as usize]);
                assert_eq!(own, (slack, gain), "seed {seed}");
            }
        }
    }
}
