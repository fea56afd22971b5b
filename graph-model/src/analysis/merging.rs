//! One summary of graphs that have the same nodes and edges.

use super::Cause;
use crate::{Graph, Node};

impl Graph {
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Node, &Node)| {
            (one.kind, &one.symbol, &one.source, one.parent)
                == (other.kind, &other.symbol, &other.source, other.parent)
        };
        (self.runtime, self.nodes.len()) == (other.runtime, other.nodes.len())
            && self.edges == other.edges
            && self.nodes.iter().zip(&other.nodes).all(is_same)
    }

    /// Adds a graph that is like this one and took its place. Its launches are numbered on.
    pub fn absorb_rebuilt(&mut self, later: &Self) {
        for (node, field, values) in later.rebuild.iter().flat_map(|rebuild| &rebuild.changed) {
            self.history.note(
                (*node, *field, Cause::Instantiation),
                self.launch_calls,
                values.clone(),
            );
        }
        self.history.absorb(&later.history, self.launch_calls);
        self.launch_times.absorb(&later.launch_times, Some(self.launch_calls));
        self.launch_calls += later.launch_calls;
        self.updates += later.updates;
        self.execs.extend(&later.execs);
        self.absorb_counts(later);
    }

    /// Adds a graph that is like this one, from another process. Timelines and changes stay this
    /// one's own, since launch numbers and clocks are not shared.
    pub fn absorb_parallel(&mut self, other: &Self) {
        self.launch_times.absorb(&other.launch_times, None);
        self.absorb_counts(other);
    }

    /// Adds what is known by node of a part of this graph, whose ids here start at `offset`.
    pub(crate) fn absorb_part(&mut self, part: &Self, offset: u32) {
        let waits = part.queue_waits.iter();
        self.queue_waits.extend(
            waits.map(|(&(node, ahead), it)| ((node + offset, ahead + offset), it.clone())),
        );
        let changes = part.history.changes.iter();
        self.history.changes.extend(
            changes.map(|(&(node, field, cause), it)| ((node + offset, field, cause), it.clone())),
        );
        self.history.instantiations.absorb(&part.history.instantiations);
        self.history.updates.absorb(&part.history.updates);
        self.whole_launches.count = self.whole_launches.count.max(part.whole_launches.count);
        self.whole_launches.unmeasured += part.whole_launches.unmeasured;
        self.work_times.absorb(&part.work_times);
        self.unplaced_times.absorb(&part.unplaced_times);
        self.unfinished_launches = self.unfinished_launches.max(part.unfinished_launches);
        for mut launch in part.unfinished.iter().take(1).cloned() {
            launch.next_nodes.iter_mut().for_each(|node| *node += offset);
            self.unfinished.push(launch);
        }
    }

    /// For one rank of many: drops the ordinary launches' timelines, and exact quantiles.
    pub fn condense(&mut self) {
        self.nodes.shrink_to_fit();
        let nodes = self.nodes.iter_mut().map(|node| &mut node.times);
        let own = [
            &mut self.device_times,
            &mut self.host_times,
            &mut self.work_times,
            &mut self.unplaced_times,
            &mut self.whole_launches.times,
        ];
        nodes.chain(self.queue_waits.values_mut()).chain(own).for_each(crate::Durations::condense);
        self.launch_times.condense();
    }

    fn absorb_counts(&mut self, other: &Self) {
        for (node, other) in self.nodes.iter_mut().zip(&other.nodes) {
            node.dispatches += other.dispatches;
            node.lost += other.lost;
            node.times.absorb(&other.times);
        }
        for (nodes, other) in &other.equal_nodes {
            let equal = self.equal_nodes.entry(nodes.clone()).or_default();
            equal.dispatches += other.dispatches;
            equal.lost += other.lost;
            equal.times.absorb(&other.times);
        }
        for (&pair, waits) in &other.queue_waits {
            self.queue_waits.entry(pair).or_default().absorb(waits);
        }
        self.caveats.extend(&other.caveats);
        self.whole_launches.count += other.whole_launches.count;
        self.whole_launches.unmeasured += other.whole_launches.unmeasured;
        self.whole_launches.times.absorb(&other.whole_launches.times);
        self.launches += other.launches;
        self.failed_launches += other.failed_launches;
        self.unreturned_launches += other.unreturned_launches;
        self.counts = [self.counts, other.counts].into_iter().sum();
        self.device_times.absorb(&other.device_times);
        self.host_times.absorb(&other.host_times);
        self.work_times.absorb(&other.work_times);
        self.unplaced_times.absorb(&other.unplaced_times);
    }
}
