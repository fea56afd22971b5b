//! One summary of graphs that have the same nodes and edges.

use super::{Cause, Durations, Graph, Statistics};

impl Graph {
    /// Whether the two have the same edges, and nodes of the same kinds, names and lines.
    pub fn is_like(&self, other: &Self) -> bool {
        self.topology.is_like(&other.topology)
    }

    /// Adds a graph that is like this one and took its place. Its launches are numbered on.
    pub fn absorb_rebuilt(&mut self, later: &Self) {
        let offset = self.launch_calls;
        for (node, field, values) in later.rebuild.iter().flat_map(|rebuild| &rebuild.changed) {
            self.history.note((*node, *field, Cause::Instantiation), offset, values.clone());
        }
        self.history.absorb(&later.history, 0, offset);
        self.launch_times.absorb(&later.launch_times, Some(offset));
        self.launch_calls += later.launch_calls;
        self.updates += later.updates;
        self.execs.extend(&later.execs);
        self.unlisted_execs += later.unlisted_execs;
        self.merged_rebuilds += later.merged_rebuilds;
        self.absorb_counts(later);
    }

    /// Adds a graph that is like this one, from another process. Timelines and changes stay this
    /// one's own, since launch numbers and clocks are not shared.
    pub fn absorb_parallel(&mut self, other: &Self) {
        self.launch_times.absorb(&other.launch_times, None);
        self.absorb_counts(other);
    }

    /// For one rank of many: drops the ordinary launches' timelines, and exact quantiles.
    pub fn condense(&mut self) {
        let Statistics { device_times, host_times, work_times, unplaced_times, .. } = &mut **self;
        let own = [device_times, host_times, work_times, unplaced_times];
        own.into_iter().for_each(Durations::condense);
        self.nodes.iter_mut().for_each(|node| node.times.condense());
        self.queue_waits.values_mut().for_each(Durations::condense);
        self.whole_launches.times.condense();
        self.whole_launches.delays.condense();
        self.idle_times.condense();
        self.host_waits.condense();
        self.launch_times.condense();
    }
}

impl Statistics {
    /// Adds what is known by node of a part of this graph, whose ids here start at `offset`.
    pub(crate) fn absorb_part(&mut self, part: &Self, offset: u32) {
        self.nodes[offset as usize..][..part.nodes.len()].clone_from_slice(&part.nodes);
        for (ids, equal) in &part.equal_nodes {
            self.equal_nodes.insert(ids.iter().map(|id| id + offset).collect(), equal.clone());
        }
        for (&(node, ahead), waits) in &part.queue_waits {
            self.queue_waits.insert((node + offset, ahead + offset), waits.clone());
        }
        self.history.absorb(&part.history, offset, 0);
        self.absorb_totals(part);
        self.updates = self.updates.max(part.updates);
        self.whole_launches.count = self.whole_launches.count.max(part.whole_launches.count);
        self.unfinished_launches = self.unfinished_launches.max(part.unfinished_launches);
        for mut launch in part.unfinished.iter().take(1).cloned() {
            launch.next_nodes.iter_mut().for_each(|node| *node += offset);
            self.unfinished.push(launch);
        }
    }

    /// The first part of a split graph holds the times of whole launches.
    pub(crate) fn take_launch_times_from(&mut self, first: &Self) {
        self.launch_times = first.launch_times.clone();
        self.device_times = first.device_times.clone();
        self.whole_launches.times = first.whole_launches.times.clone();
        self.whole_launches.delays = first.whole_launches.delays.clone();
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
        self.whole_launches.times.absorb(&other.whole_launches.times);
        self.whole_launches.delays.absorb(&other.whole_launches.delays);
        self.launches += other.launches;
        self.device_times.absorb(&other.device_times);
        self.host_times.absorb(&other.host_times);
        self.absorb_totals(other);
    }

    /// What adds up over the parts of one launch too.
    fn absorb_totals(&mut self, other: &Self) {
        self.whole_launches.unmeasured += other.whole_launches.unmeasured;
        self.failed_launches += other.failed_launches;
        self.unreturned_launches += other.unreturned_launches;
        self.counts += other.counts;
        self.agents.extend(&other.agents);
        self.work_times.absorb(&other.work_times);
        self.idle_times.absorb(&other.idle_times);
        self.host_waits.absorb(&other.host_waits);
        self.unplaced_times.absorb(&other.unplaced_times);
    }
}
