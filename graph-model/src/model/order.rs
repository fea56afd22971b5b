//! What must come before what in a graph, across the borders of child graphs too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Its first vertices are the nodes. A child graph's node stands for its start, and a further
/// vertex for its end.
#[derive(Debug, Default)]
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

    /// For each vertex, the longest path that ends there, or else the longest that starts there.
    pub fn path_lengths(&self, weights: &[u64], ends_there: bool) -> Vec<u128> {
        let mut sorted = self.sorted.iter().flatten().map(|&vertex| vertex as usize);
        let neighbours = if ends_there { &self.before } else { &self.after };
        let mut lengths = vec![0; neighbours.len()];
        while let Some(vertex) = if ends_there { sorted.next() } else { sorted.next_back() } {
            let rest = neighbours[vertex].iter().map(|&next| lengths[next as usize]).max();
            lengths[vertex] = u128::from(*weights.get(vertex).unwrap_or(&0)) + rest.unwrap_or(0);
        }
        lengths
    }
}
