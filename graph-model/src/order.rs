//! What must come before what in a graph, across the borders of child graphs too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Its first vertices are the nodes. A child graph's node stands for its start, and a further
/// vertex for its end.
#[derive(Debug)]
pub struct Order {
    pub before: Vec<Vec<u32>>,
    pub after: Vec<Vec<u32>>,
    /// `None` if the edges have a cycle, which only a damaged log can give.
    pub sorted: Option<Vec<u32>>,
    /// Whether nothing can run beside anything else.
    pub is_chain: bool,
}

impl Order {
    pub fn new(parents: &[Option<u32>], edges: &[(u32, u32)]) -> Self {
        let mut ends: Vec<u32> = (0..parents.len() as u32).collect();
        let mut vertices = parents.len();
        for &parent in parents.iter().flatten() {
            if ends[parent as usize] == parent {
                ends[parent as usize] = vertices as u32;
                vertices += 1;
            }
        }
        let (mut before, mut after) = (vec![Vec::new(); vertices], vec![Vec::new(); vertices]);
        let mut link = |from: u32, to: u32| {
            before[to as usize].push(from);
            after[from as usize].push(to);
        };
        edges.iter().for_each(|&(from, to)| link(ends[from as usize], to));
        for (node, parent) in (0..).zip(parents) {
            if let Some(parent) = *parent {
                link(parent, node);
                link(ends[node as usize], ends[parent as usize]);
            }
        }

        let mut waits: Vec<_> = before.iter().map(Vec::len).collect();
        // The lowest id first, which keeps the order of creation wherever the edges allow it.
        let roots = (0..vertices as u32).filter(|&vertex| waits[vertex as usize] == 0);
        let mut ready: BinaryHeap<_> = roots.map(Reverse).collect();
        let (mut sorted, mut is_chain) = (Vec::new(), true);
        while let Some(Reverse(vertex)) = ready.pop() {
            is_chain &= ready.is_empty();
            for &next in &after[vertex as usize] {
                waits[next as usize] -= 1;
                if waits[next as usize] == 0 {
                    ready.push(Reverse(next));
                }
            }
            sorted.push(vertex);
        }
        Self { before, after, sorted: (sorted.len() == vertices).then_some(sorted), is_chain }
    }

    /// The path from a root to a leaf whose nodes' weights have the greatest sum.
    pub fn longest_path(&self, weights: &[u64]) -> Option<Vec<u32>> {
        let mut finish = vec![0u64; self.before.len()];
        let latest = |finish: &[u64], among: &[u32]| {
            among.iter().rev().copied().max_by_key(|&vertex| finish[vertex as usize])
        };
        for &vertex in self.sorted.as_ref()? {
            let start = latest(&finish, &self.before[vertex as usize])
                .map_or(0, |last| finish[last as usize]);
            finish[vertex as usize] =
                start.saturating_add(weights.get(vertex as usize).copied().unwrap_or(0));
        }
        let leaves: Vec<_> = (0..)
            .zip(&self.after)
            .filter(|(_, next)| next.is_empty())
            .map(|(leaf, _)| leaf)
            .collect();
        let backwards = std::iter::successors(latest(&finish, &leaves), |&vertex| {
            latest(&finish, &self.before[vertex as usize])
        });
        let mut path: Vec<_> =
            backwards.filter(|&vertex| (vertex as usize) < weights.len()).collect();
        path.reverse();
        Some(path)
    }
}
