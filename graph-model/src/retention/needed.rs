//! Which old records are needed to read the later ones.

use rustc_hash::{FxHashMap, FxHashSet};
use trace_log::record::*;
use trace_log::{Entry, Record, Records};

/// CUPTI may still have records of this many launches that got no time.
const MOST_UNTIMED: usize = 16;
/// No run of launches that `auto` times by node is longer.
const LONGEST_SAMPLE: usize = 8;

#[derive(Default)]
struct Exec {
    is_destroyed: bool,
    /// The node and the kind of each change. Their number is the exec's revision.
    changes: Vec<(u32, u8)>,
    launches: Vec<u32>,
}

/// What a first pass over the records tells.
#[derive(Default)]
pub struct Needed {
    execs: FxHashMap<u32, Exec>,
    /// Each one's exec, and its revision.
    launches: FxHashMap<u32, (u32, usize)>,
    /// Later launches of the same revision refer to their shapes.
    with_shapes: FxHashSet<u32>,
    untimed: Vec<u32>,
    /// Those that have not ended: work with its call, CUDA's requests, ranges, and each thread's call.
    work: FxHashMap<u64, u64>,
    requests: FxHashSet<u64>,
    ranges: FxHashSet<u64>,
    calls: FxHashMap<u32, u64>,
}

/// The exec that a record changes, with the node and the kind of change.
fn change_of(record: Record) -> Option<(u32, (u32, u8))> {
    match record {
        Record::NodeChanged(own) => Some((own.exec, (own.index, NodeChanged::KIND))),
        Record::NodeEnabled(own) => Some((own.exec, (own.index, NodeEnabled::KIND))),
        _ => None,
    }
}

impl Needed {
    /// An error says why this log's events cannot be dropped.
    pub fn learn(&mut self, entry: &Entry) -> Result<(), &'static str> {
        if let Some((exec, change)) = change_of(entry.record) {
            self.execs.entry(exec).or_default().changes.push(change);
        }
        match entry.record {
            Record::Request(_) | Record::LaunchBegin(LaunchBegin { deferred: 1, .. }) => {
                return Err("with AMD_DIRECT_DISPATCH=0, its records do not name their launch");
            }
            Record::ExecNode(node) if node.work.kind == Kind::CONDITIONAL => {
                return Err("the work in a conditional node does not name its launch");
            }
            Record::ExecReady(ready) => _ = self.execs.entry(ready.exec).or_default(),
            Record::ExecDestroyed(own) => {
                self.execs.entry(own.exec).or_default().is_destroyed = true
            }
            Record::LaunchBegin(&LaunchBegin { launch, exec, as_whole, .. }) => {
                self.launches
                    .insert(launch, (exec, self.execs.entry(exec).or_default().changes.len()));
                self.execs.entry(exec).or_default().launches.push(launch);
                self.untimed.extend((as_whole == UNTIMED).then_some(launch));
            }
            Record::Shape(shape) => _ = self.with_shapes.insert(shape.launch),
            Record::Submitted(own) => _ = self.work.insert(own.id, own.call),
            Record::EventBarrier(own) => _ = self.work.insert(own.id, own.call),
            Record::Completed(own) => _ = self.work.remove(&{ own.id }),
            Record::CudaCall(own) => _ = self.requests.insert(own.call.into()),
            Record::CudaDispatches(own) => _ = self.requests.remove(&own.call.into()),
            Record::RequestFailed(own) => _ = self.requests.remove(&{ own.call }),
            Record::Marker(own) if own.kind != MarkerKind::MARK => _ = self.ranges.insert(own.id),
            Record::RangeEnd(own) => _ = self.ranges.remove(&{ own.id }),
            Record::CallBegan(own) => _ = self.calls.insert(entry.thread, own.call),
            Record::CallEnded(_) => _ = self.calls.remove(&entry.thread),
            _ => {}
        }
        Ok(())
    }

    /// `execs` are those that define a graph.
    pub fn choose(self, in_flight: FxHashSet<u32>, mut execs: FxHashSet<u32>) -> Filter {
        let live = self.execs.iter().filter(|(_, exec)| !exec.is_destroyed);
        let mut revisions = FxHashSet::from_iter(live.map(|(&id, exec)| (id, exec.changes.len())));
        revisions.extend(in_flight.iter().filter_map(|launch| self.launches.get(launch)));
        execs.extend(revisions.iter().map(|&(exec, _)| exec));

        let is_in_use =
            |launch: &u32| self.launches.get(launch).is_some_and(|own| revisions.contains(own));
        let mut hidden = FxHashSet::from_iter(self.with_shapes.iter().copied().filter(is_in_use));
        // On CUDA, a launch can cost the one before it its times, so neighbours stay together.
        let untimed = FxHashSet::from_iter(self.untimed.iter().rev().take(MOST_UNTIMED));
        let with_untimed = execs.iter().filter(|_| !untimed.is_empty());
        for Exec { launches, .. } in with_untimed.filter_map(|id| self.execs.get(id)) {
            for (index, launch) in launches.iter().enumerate() {
                if untimed.contains(launch) {
                    hidden.extend(&launches[index.saturating_sub(1)..=index]);
                } else if in_flight.contains(launch) {
                    hidden.extend(launches[index..].iter().take(LONGEST_SAMPLE));
                }
            }
        }
        hidden.retain(|launch| !in_flight.contains(launch));

        let mut oldest = FxHashMap::default();
        for &(exec, revision) in &revisions {
            oldest
                .entry(exec)
                .and_modify(|known| *known = revision.min(*known))
                .or_insert(revision);
        }
        let changes = |id: u32| {
            let changes = self.execs.get(&id).map_or(&[][..], |exec| &exec.changes);
            let (oldest, mut later) =
                (oldest.get(&id).copied().unwrap_or(changes.len()), FxHashSet::default());
            // Before the oldest revision in use, only each node's last change counts.
            let is_needed = |(index, change)| index >= oldest || later.insert(change);
            (id, changes.iter().enumerate().rev().map(is_needed).collect())
        };
        let changes = execs.into_iter().map(changes).collect();
        let calls =
            self.work.values().chain(&self.requests).chain(self.calls.values()).copied().collect();
        Filter { needed: self, in_flight, hidden, changes, calls, ends_call: FxHashSet::default() }
    }
}

/// For the second pass.
pub struct Filter {
    needed: Needed,
    in_flight: FxHashSet<u32>,
    /// These launches are in the totals, and stay as if collection had been paused.
    hidden: FxHashSet<u32>,
    /// For each exec that stays: whether each change that is still to come does, the last first.
    changes: FxHashMap<u32, Vec<bool>>,
    calls: FxHashSet<u64>,
    /// The threads whose call stays.
    ends_call: FxHashSet<u32>,
}

impl Filter {
    pub fn pass(&mut self, entry: &Entry, kept: &mut Records) {
        if let Record::LaunchBegin(begin) = entry.record
            && self.hidden.contains(&{ begin.launch })
        {
            kept.copy(&Entry {
                record: Record::LaunchBegin(&LaunchBegin { hidden: 1, ..*begin }),
                ..*entry
            });
        } else if self.stays(entry) {
            kept.copy(entry);
        }
    }

    fn stays(&mut self, entry: &Entry) -> bool {
        if let Some((exec, _)) = change_of(entry.record) {
            return self.changes.get_mut(&exec).and_then(Vec::pop).unwrap_or(false);
        }
        match entry.record {
            Record::ExecNode(&ExecNode { exec, .. })
            | Record::NodeLabels(&NodeLabels { exec, .. })
            | Record::ExecEdges(&ExecEdges { exec, .. })
            | Record::ExecCost(&ExecCost { exec, .. })
            | Record::ExecReady(&ExecReady { exec, .. })
            | Record::ExecDestroyed(&ExecDestroyed { exec, .. })
            | Record::CudaNodeIds(&CudaNodeIds { exec, .. }) => {
                // One that is not ready yet is being written.
                self.changes.contains_key(&exec) || !self.needed.execs.contains_key(&exec)
            }
            Record::Shape(&Shape { launch, .. })
            | Record::LaunchEnd(&LaunchEnd { launch, .. })
            | Record::CudaDispatches(&CudaDispatches { call: launch, .. })
            | Record::CudaWholeLaunch(&CudaWholeLaunch { call: launch, .. })
            | Record::LaunchRetired(&LaunchRetired { launch, .. }) => {
                self.in_flight.contains(&launch) || self.hidden.contains(&launch)
            }
            Record::LaunchBegin(&LaunchBegin { launch, .. })
            | Record::GraphDispatch(&GraphDispatch { launch, .. })
            | Record::ShortDispatch(&ShortDispatch { launch, .. })
            | Record::LaunchEdge(&LaunchEdge { launch, .. }) => self.in_flight.contains(&launch),
            Record::Submitted(&Submitted { id, .. })
            | Record::EventBarrier(&EventBarrier { id, .. }) => self.needed.work.contains_key(&id),
            Record::CallName(own) => self.calls.contains(&{ own.call }),
            Record::CudaCall(own) => self.needed.requests.contains(&own.call.into()),
            Record::Marker(own) => self.needed.ranges.contains(&{ own.id }),
            Record::CallBegan(own) => {
                let stays = self.calls.contains(&{ own.call });
                self.ends_call.extend(stays.then_some(entry.thread));
                stays
            }
            Record::CallEnded(_) => self.ends_call.remove(&entry.thread),
            Record::Completed(_)
            | Record::RequestFailed(_)
            | Record::RangeEnd(_)
            | Record::Call(_)
            | Record::Arguments(_)
            | Record::Scratch(_)
            | Record::Allocation(_)
            | Record::StreamDestroyed(_)
            | Record::ExecUpdated(_)
            | Record::Totals(_) => false,
            _ => true,
        }
    }
}
