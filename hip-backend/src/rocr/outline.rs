//! Times a launch as a whole, by a barrier before and after its work on each queue that it uses.
//! The packets of its nodes pass unread.

use super::completion::{Edge, Timer, Work};
use super::packets::barrier;
use super::queue::Queue;
use crate::graphs::Launch;
use collector::lock;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Outline {
    /// With whether the launch has had a dispatch there.
    queues: Mutex<SmallVec<[(&'static Queue, bool); 4]>>,
    /// Most packets are for the same queue as the one before, and take no lock.
    last_used: AtomicU32,
    last_opened: AtomicU32,
}

fn is_other(last: &AtomicU32, queue: &Queue) -> bool {
    last.load(Ordering::Relaxed) != queue.id && last.swap(queue.id, Ordering::Relaxed) != queue.id
}

impl Outline {
    pub(super) fn uses(&self, queue: &'static Queue) {
        if is_other(&self.last_used, queue) {
            let mut queues = lock(&self.queues);
            if !queues.iter().any(|(known, _)| known.id == queue.id) {
                queues.push((queue, false));
            }
        }
    }

    /// Whether the dispatch at hand is the launch's first on the queue.
    pub(super) fn begins_on(&self, queue: &Queue) -> bool {
        is_other(&self.last_opened, queue)
            && (lock(&self.queues).iter_mut().find(|(known, _)| known.id == queue.id))
                .is_some_and(|(_, has_begun)| !std::mem::replace(has_begun, true))
    }

    /// For when the launch call has written all its packets.
    pub fn close(launch: &Arc<Launch>) {
        let Some(outline) = &launch.outline else { return };
        let queues = lock(&outline.queues).clone();
        for (queue, _) in queues {
            if queue.handle.load(Ordering::Relaxed).is_null() {
                continue;
            }
            let work = Work::Edge { launch: launch.clone(), edge: Edge::BarrierAfter };
            let signal = queue.lender.lock().lend(Timer::Dispatch(queue.agent), work);
            if let Some(signal) = signal {
                // SAFETY: HIP keeps the queues of a stream and an exec that a call is using, and
                // lets several threads write to each.
                unsafe { queue.submit(barrier(0, signal)) };
            }
        }
    }
}
