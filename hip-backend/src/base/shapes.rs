//! Shapes: the few distinct packets that an exec's launches keep repeating.
//!
//! A packet's arguments may lie in device memory, which is slow to read. Launches submit their
//! kernels and fills in one order, so once that is known, a packet's place in it gives them. A
//! chain has only one order. For any other graph, two launches must show the same, and each later
//! launch has one of its packets read as a check.

use super::submission::{RawPacket, Submission};
use crate::LOG;
use collector::lock;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use trace_log::now;
use trace_log::record::{Kind, Packet, Shape, Work};

/// Staging buffers give copies ever new addresses. Past this many, shapes are written anew.
const MAX_REMEMBERED: usize = 1 << 20;

/// A packet, and the arguments that were read.
type Key = (Packet, SmallVec<[u8; 64]>);

/// For one exec, until it next changes.
#[derive(Default)]
pub struct Shapes {
    /// Kernels and sizes that several nodes share, with different arguments.
    need_arguments: FxHashSet<Work>,
    is_chain: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    ids: Ids,
    /// Barriers and copies are left out, since they vary from launch to launch.
    order: Vec<Known>,
    /// By place in `order`, and apart from it, since most launches never look at them.
    keys: Vec<Key>,
    /// How many dispatches of the latest launch were read, and found in their place.
    confirmed: usize,
    trust: Trust,
    passes: usize,
}

#[derive(Default)]
struct Ids(FxHashMap<Key, u32>);

struct Known {
    packet: RawPacket,
    queue: u32,
    shape: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Trust {
    #[default]
    Learning,
    Settled,
    Broken,
}

/// One launch's way through the order.
pub struct Pass {
    /// Changed under the lock of the shapes.
    place: AtomicU32,
    checked_place: Option<usize>,
}

impl Ids {
    fn of(&mut self, launch: u32, key: &Key) -> u32 {
        static IDS: AtomicU32 = AtomicU32::new(1);
        self.0.get(key).copied().unwrap_or_else(|| {
            if self.0.len() == MAX_REMEMBERED {
                self.0.clear();
            }
            let shape = IDS.fetch_add(1, Ordering::Relaxed);
            LOG.write(&Shape { time: now(), launch, shape, packet: key.0 }, &key.1);
            self.0.insert(key.clone(), shape);
            shape
        })
    }
}

impl Shapes {
    /// Takes each node's work and arguments.
    pub fn new<'a>(nodes: impl Iterator<Item = (Work, &'a [u8])>, is_chain: bool) -> Self {
        let mut first_arguments = FxHashMap::default();
        let need_arguments = nodes
            .filter(|(work, _)| work.kind == Kind::KERNEL)
            .filter(|&(work, arguments)| {
                *first_arguments.entry(work).or_insert(arguments) != arguments
            })
            .map(|(work, _)| work)
            .collect();
        Self { need_arguments, is_chain, seen: Mutex::default() }
    }

    pub fn begin_pass(&self) -> Pass {
        let mut seen = lock(&self.seen);
        let (confirmed, length) = (std::mem::take(&mut seen.confirmed), seen.order.len());
        if seen.trust == Trust::Learning && length > 0 && confirmed == length {
            seen.trust = Trust::Settled;
        }
        seen.passes += 1;
        let checked_place = seen.passes.checked_rem(length).filter(|_| !self.is_chain);
        Pass { place: 0.into(), checked_place }
    }

    fn read(&self, submission: &Submission) -> Key {
        submission.read(self.need_arguments.contains(&submission.packet.work.in_whole_workgroups()))
    }

    /// For work whose place in the order is not known.
    pub fn of(&self, launch: u32, submission: &Submission) -> u32 {
        lock(&self.seen).ids.of(launch, &self.read(submission))
    }

    #[inline]
    pub fn of_next_dispatch(
        &self,
        launch: u32,
        pass: &Pass,
        packet: &RawPacket,
        queue: u32,
        describe: impl FnOnce() -> Submission,
    ) -> u32 {
        let seen = &mut *lock(&self.seen);
        let place = pass.place.load(Ordering::Relaxed) as usize;
        let is_trusted = self.is_chain || seen.trust == Trust::Settled;
        let is_repeat = |known: &&mut Known| {
            // A packet that was built ahead keeps its arguments where they were.
            let is_checked = pass.checked_place == Some(place)
                && known.packet.arguments_address != packet.arguments_address;
            is_trusted && known.packet.kernel_and_sizes == packet.kernel_and_sizes && !is_checked
        };
        let shape = match seen.order.get_mut(place).filter(is_repeat) {
            Some(known) => {
                if known.queue != queue {
                    seen.keys[place].0.queue = queue;
                    (known.queue, known.shape) = (queue, seen.ids.of(launch, &seen.keys[place]));
                }
                known.shape
            }
            None => {
                let key = self.read(&describe());
                let shape = seen.ids.of(launch, &key);
                if key.0.work.kind == Kind::COPY {
                    return shape;
                }
                seen.learn(place, Known { packet: *packet, queue, shape }, key);
                shape
            }
        };
        pass.place.store(place as u32 + 1, Ordering::Relaxed);
        shape
    }
}

impl Seen {
    fn learn(&mut self, place: usize, known: Known, key: Key) {
        let is_same = |(packet, arguments): &Key| {
            Packet { queue: known.queue, ..*packet } == key.0 && *arguments == key.1
        };
        if self.keys.get(place).is_some_and(is_same) {
            (self.order[place], self.keys[place]) = (known, key);
            self.confirmed += 1;
            return;
        }
        if self.trust == Trust::Settled && place == self.order.len() {
            // The launches so far were held up at this place, and showed no more.
            self.trust = Trust::Learning;
        } else if self.trust == Trust::Settled {
            self.trust = Trust::Broken;
            LOG.notice(
                "HIP changed the order in which it submits a graph's nodes. Until that was seen, \
                 nodes that differ only in their arguments may have been taken for each other.",
            );
        }
        self.order.truncate(place);
        self.keys.truncate(place);
        // It is shorter if another thread's launch of the same exec has just cut it.
        if self.order.len() == place {
            self.order.push(known);
            self.keys.push(key);
        }
    }
}
