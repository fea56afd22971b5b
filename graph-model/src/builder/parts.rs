//! Joins the launches of a split graph's parts into launches of the whole. Each launch of the whole
//! launches each part once, so the nth launches belong together.

use super::occupancy::{Interval, Owner};
use crate::model::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Which launch of which split graph a part's launch belongs to.
#[derive(Clone, Copy)]
pub struct Share {
    /// The index of the first part's graph, which holds the times of whole launches.
    first: usize,
    /// Where the part's node ids start in the whole.
    offset: NodeId,
    parts: usize,
    launch: u64,
}

#[derive(Default)]
pub struct Parts {
    /// By the index of a part's graph: its next launch's.
    shares: FxHashMap<usize, Share>,
    ended: FxHashMap<(usize, u64), Vec<Option<Interval>>>,
    /// First parts of graphs whose launches can no longer be joined.
    out_of_step: FxHashSet<usize>,
}

impl Parts {
    /// `indices` are in ascending order.
    pub fn join(&mut self, graphs: &[Graph], indices: &[usize]) {
        let mut offset = 0;
        for &index in indices {
            self.shares.insert(
                index,
                Share { first: indices[0], offset, parts: indices.len(), launch: 0 },
            );
            offset += graphs[index].nodes.len() as NodeId;
        }
    }

    pub fn begin(&mut self, graph: usize) -> Option<Share> {
        let next = self.shares.get_mut(&graph)?;
        next.launch += 1;
        Some(*next)
    }

    /// After a part has failed to launch, the later ones may have missed a turn.
    pub fn note_failure(&mut self, graph: Option<usize>) {
        self.out_of_step
            .extend(graph.and_then(|graph| self.shares.get(&graph)).map(|share| share.first));
    }

    /// Gives the whole launch once its last part has ended.
    pub fn end(&mut self, share: Share, mut interval: Option<Interval>) -> Option<Interval> {
        if self.out_of_step.contains(&share.first) {
            return interval.map(|interval| Interval { owner: Owner::Nothing, ..interval });
        }
        if let Some(Interval { owner: Owner::Launch(_, Some(timeline)), .. }) = &mut interval {
            let nodes = timeline.steps.iter_mut().filter_map(|step| step.node.as_mut());
            nodes.for_each(|node| *node += share.offset);
        }
        let key = (share.first, share.launch);
        let ended = self.ended.entry(key).or_default();
        ended.push(interval);
        if ended.len() < share.parts {
            return None;
        }
        let all: Option<Vec<_>> = self.ended.remove(&key)?.into_iter().collect();
        let mut whole = all?.into_iter().reduce(joined)?;
        if let Owner::Launch(graph, _) | Owner::WholeLaunch(graph) = &mut whole.owner {
            *graph = share.first;
        }
        Some(whole)
    }
}

fn joined(one: Interval, other: Interval) -> Interval {
    let owner = match (one.owner, other.owner) {
        (Owner::Launch(graph, one), Owner::Launch(_, other)) => {
            let both = |(one, other): (Box<Timeline>, Box<Timeline>)| {
                Timeline::new(one.number, one.call, [one.steps, other.steps].concat())
            };
            Owner::Launch(graph, one.zip(other).and_then(both).map(Box::new))
        }
        (Owner::WholeLaunch(graph), Owner::WholeLaunch(_)) => Owner::WholeLaunch(graph),
        _ => Owner::Nothing,
    };
    Interval { span: one.span.covering(other.span), owner, ..one }
}
