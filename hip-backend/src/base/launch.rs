//! A launch, from its call until its last dispatch has completed.

use super::shapes::{Pass, Shapes};
use super::submission::{RawPacket, Submission};
use crate::LOG;
use collector::lock;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use trace_log::now;
use trace_log::record::LaunchRetired;

const OUT_OF_ORDER: u32 = u32::MAX;

/// Lives as long as the call, and as each dispatch that it wrote is awaited.
pub struct Launch {
    pub id: u32,
    /// If it is timed as a whole, and its nodes are not.
    pub whole: Option<WholeLaunch>,
    shapes: Arc<Shapes>,
    pass: Pass,
    /// How many packets and copies the call has submitted.
    positions: AtomicU32,
    /// How many of them have been handed on, as long as that was in order. One can be held up
    /// behind another thread's packet, and be overtaken on another queue.
    handed_on: AtomicU32,
}

impl Launch {
    pub fn new(id: u32, shapes: Arc<Shapes>, is_timed_as_whole: bool) -> Self {
        let (whole, pass) = (is_timed_as_whole.then(WholeLaunch::default), shapes.begin_pass());
        Self { id, whole, shapes, pass, positions: 0.into(), handed_on: 0.into() }
    }

    /// The position of the first of `count` packets that the launching thread is about to write.
    #[inline]
    pub fn take_positions(&self, count: u32) -> u32 {
        let first = self.positions.load(Ordering::Relaxed);
        self.positions.store(first.wrapping_add(count), Ordering::Relaxed);
        first
    }

    #[inline]
    fn is_next(&self, position: u32) -> bool {
        self.handed_on.load(Ordering::Acquire) == position
    }

    #[inline]
    pub fn has_handed_on(&self, position: u32) {
        let count = if self.is_next(position) { position.wrapping_add(1) } else { OUT_OF_ORDER };
        self.handed_on.store(count, Ordering::Release);
    }

    #[inline]
    pub fn shape_of_dispatch(
        &self,
        packet: &RawPacket,
        queue: u32,
        position: u32,
        describe: impl FnOnce() -> Submission,
    ) -> u32 {
        if self.is_next(position) {
            self.shapes.of_next_dispatch(self.id, &self.pass, packet, queue, describe)
        } else {
            self.shapes.of(self.id, &describe())
        }
    }

    pub fn shape_of_copy(&self, copy: &Submission) -> u32 {
        self.shapes.of(self.id, copy)
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        LOG.guard(|| LOG.write(&LaunchRetired { time: now(), launch: self.id }, &[]));
    }
}

/// A hardware queue that a launch has written to.
#[derive(Clone, Copy)]
pub struct UsedQueue {
    pub id: u32,
    pub doorbell: u64,
    has_dispatch: bool,
}

/// The queues of a launch that is timed as a whole.
#[derive(Default)]
pub struct WholeLaunch {
    queues: Mutex<SmallVec<[UsedQueue; 4]>>,
    /// Most packets are for the same queue as the one before, and take no lock.
    last_used: AtomicU32,
    last_opened: AtomicU32,
}

fn is_other(last: &AtomicU32, queue: u32) -> bool {
    last.load(Ordering::Relaxed) != queue && last.swap(queue, Ordering::Relaxed) != queue
}

impl WholeLaunch {
    pub fn uses(&self, id: u32, doorbell: u64) {
        if is_other(&self.last_used, id) {
            let mut queues = lock(&self.queues);
            if !queues.iter().any(|known| known.id == id) {
                queues.push(UsedQueue { id, doorbell, has_dispatch: false });
            }
        }
    }

    /// Whether the dispatch at hand is the launch's first on the queue.
    pub fn begins_on(&self, queue: u32) -> bool {
        is_other(&self.last_opened, queue)
            && (lock(&self.queues).iter_mut().find(|known| known.id == queue))
                .is_some_and(|known| !std::mem::replace(&mut known.has_dispatch, true))
    }

    pub fn queues(&self) -> SmallVec<[UsedQueue; 4]> {
        lock(&self.queues).clone()
    }
}
