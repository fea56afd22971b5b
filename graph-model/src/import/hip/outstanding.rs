//! What a launch still lacks, while HIP's own threads may be writing its packets.

use super::matching::{Candidates, ContentIndex};
use rustc_hash::FxHashMap;

pub struct Outstanding {
    /// How many dispatches have come for each list of equal kernel nodes, by its first node.
    kernels_seen: FxHashMap<u32, usize>,
    kernels_left: usize,
    /// By node, for those with any left.
    bytes_left: FxHashMap<u32, u64>,
}

impl Outstanding {
    pub fn new(index: &ContentIndex) -> Self {
        let bytes = |&node| (node, index.content(node).work.bytes.max(1));
        let bytes_left = index.transfers.iter().map(bytes).collect();
        Self { kernels_seen: FxHashMap::default(), kernels_left: index.kernels.len(), bytes_left }
    }

    pub fn is_empty(&self) -> bool {
        self.kernels_left == 0 && self.bytes_left.is_empty()
    }

    pub fn lacks_any(&self, is_kernel: bool) -> bool {
        if is_kernel { self.kernels_left > 0 } else { !self.bytes_left.is_empty() }
    }

    pub fn has(&self, Candidates { nodes, is_kernel, .. }: &Candidates) -> bool {
        match nodes.first() {
            Some(first) if *is_kernel => {
                self.kernels_seen.get(first).is_none_or(|&seen| seen < nodes.len())
            }
            _ => nodes.iter().any(|node| self.bytes_left.contains_key(node)),
        }
    }

    pub fn take(&mut self, candidates: &Candidates, bytes: u64) {
        if !self.has(candidates) {
            return;
        }
        if candidates.is_kernel {
            *self.kernels_seen.entry(candidates.nodes[0]).or_default() += 1;
            self.kernels_left = self.kernels_left.saturating_sub(1);
        } else if let Some((node, left)) =
            candidates.nodes.iter().find_map(|node| self.bytes_left.remove_entry(node))
            && (1..left).contains(&bytes)
        {
            self.bytes_left.insert(node, left - bytes);
        }
    }
}
