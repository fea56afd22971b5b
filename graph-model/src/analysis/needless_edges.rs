//! Looks for an edge on the critical path between nodes that seem to share no memory.
//!
//! Only the addresses among a node's parameters are known. So this finds a suspect, and no proof.

use crate::model::{ADDRESSES, Graph, Node, NodeId, NodeKind};
use std::cmp::Reverse;
use std::ops::Range;

/// The work grows with the square of this.
const MOST_NODES: usize = 2048;
const MOST_TRIED: usize = 16;

/// `None` if it may touch anything.
fn memory_of(node: &Node) -> Option<Vec<Range<u64>>> {
    let own = &node.latest;
    let ranges = match node.kind {
        NodeKind::Empty => return Some(Vec::new()),
        // One with a name is conditional.
        NodeKind::ChildGraph if node.symbol.is_empty() => return Some(Vec::new()),
        NodeKind::Kernel => {
            let words = own
                .each_argument()
                .flat_map(|bytes| bytes.as_chunks().0)
                .map(|&word| u64::from_le_bytes(word));
            Vec::from_iter(
                words.filter(|word| ADDRESSES.contains(word)).map(|start| start..start + 1),
            )
        }
        NodeKind::Copy | NodeKind::Memset => {
            let starts = [own.destination, own.source].into_iter().filter(|&start| start != 0);
            starts.map(|start| start..start.saturating_add(own.bytes)).collect()
        }
        _ => return None,
    };
    (!ranges.is_empty()).then_some(ranges)
}

/// For each node, the sorted numbers of its buffers. Ranges that overlap are one buffer.
fn buffers(nodes: &[Node]) -> Vec<Option<Vec<usize>>> {
    let memory = Vec::from_iter(nodes.iter().map(memory_of));
    let mut buffers = Vec::from_iter(memory.iter().map(|own| own.as_ref().map(|_| Vec::new())));
    let uses = memory
        .iter()
        .enumerate()
        .flat_map(|(id, own)| own.iter().flatten().map(move |range| (range, id)));
    let mut uses = Vec::from_iter(uses);
    uses.sort_by_key(|(range, _)| range.start);
    let (mut number, mut end) = (0, 0);
    for (range, id) in uses {
        number += usize::from(range.start >= end);
        end = end.max(range.end);
        buffers[id].iter_mut().for_each(|own| own.push(number));
    }
    buffers
}

impl Graph {
    /// The edge whose removal shortens the best time most, and by how much, if all nodes that may
    /// share memory keep their order.
    pub(crate) fn needless_edge(
        &self,
        path: &[NodeId],
        weights: &[u64],
    ) -> Option<((NodeId, NodeId), u64)> {
        let (before, sorted) = (&self.order.before, self.order.sorted.as_ref()?);
        let buffers = (self.nodes.len() <= MOST_NODES).then(|| buffers(&self.nodes))?;
        let may_share = |one: usize, other: usize| match (buffers.get(one), buffers.get(other)) {
            (Some(Some(one)), Some(Some(other))) => {
                one.iter().any(|own| other.binary_search(own).is_ok())
            }
            (one, other) => one.is_some() && other.is_some(),
        };
        let is_suspect = |edge @ &(from, to): &(NodeId, NodeId)| {
            self.edges.binary_search(edge).is_ok()
                && [from, to].iter().all(|&id| weights[id as usize] > 0)
                && !may_share(from as usize, to as usize)
        };
        let mut suspects =
            Vec::from_iter(path.windows(2).map(|pair| (pair[0], pair[1])).filter(is_suspect));
        suspects.first()?;

        let mut ancestors = vec![vec![false; before.len()]; before.len()];
        for vertex in sorted.iter().map(|&vertex| vertex as usize) {
            let mut own = std::mem::take(&mut ancestors[vertex]);
            for from in before[vertex].iter().map(|&from| from as usize) {
                own.iter_mut().zip(&ancestors[from]).for_each(|(own, theirs)| *own |= theirs);
                own[from] = true;
            }
            ancestors[vertex] = own;
        }
        let needed = |(vertex, own): (usize, &Vec<bool>)| {
            Vec::from_iter(
                (0..own.len() as u32)
                    .filter(|&from| own[from as usize] && may_share(from as usize, vertex)),
            )
        };
        let needed = Vec::from_iter(ancestors.iter().enumerate().map(needed));
        let ends_without = |edge: Option<(NodeId, NodeId)>| {
            let mut ends = vec![0u64; before.len()];
            for &vertex in sorted {
                let at = vertex as usize;
                let declared = before[at].iter().filter(|&&from| Some((from, vertex)) != edge);
                let start = declared.chain(&needed[at]).map(|&from| ends[from as usize]).max();
                ends[at] = start.unwrap_or(0).saturating_add(*weights.get(at).unwrap_or(&0));
            }
            ends
        };
        let (ends, last) =
            (ends_without(None), |ends: &[u64]| ends.iter().copied().max().unwrap_or(0));
        suspects.sort_by_cached_key(|&(from, to)| {
            let ready = needed[to as usize].iter().map(|&other| ends[other as usize]).max();
            Reverse(
                ends[from as usize]
                    .saturating_sub(ready.unwrap_or(0))
                    .min(last(&ends) - ends[from as usize]),
            )
        });
        let gain = |&edge: &(NodeId, NodeId)| (edge, last(&ends) - last(&ends_without(Some(edge))));
        suspects.iter().take(MOST_TRIED).map(gain).max_by_key(|&(edge, gain)| (gain, Reverse(edge)))
    }
}
