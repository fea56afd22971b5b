//! Times a launch as a whole, by a barrier before and after its work on each queue that it uses.
//! The packets of its nodes pass unread and unchanged.

use super::completion::{self, Timer, Work};
use super::queues::{Packet, Queue, barrier};
use crate::graphs::Launch;
use collector::lock;
use smallvec::SmallVec;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Outline {
    /// With whether its first barrier has been sent.
    queues: Mutex<SmallVec<[(&'static Queue, bool); 4]>>,
    /// Most packets are for the same queue as the one before, and take no lock.
    last_used: AtomicU32,
    last_opened: AtomicU32,
}

fn timed_barrier(launch: &Arc<Launch>, queue: &Queue, begins: bool) -> Option<Packet> {
    let work = Work::Edges { launch: launch.clone(), begins, ends: !begins };
    Some(barrier(0, completion::lend_signal(queue.id, Timer::Dispatch(queue.agent), work)?))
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

    /// The packet to send before a dispatch, if that is the launch's first on the queue.
    pub(super) fn open(launch: &Arc<Launch>, queue: &Queue) -> Option<Packet> {
        let outline = launch.outline.as_ref().filter(|it| is_other(&it.last_opened, queue))?;
        let mut queues = lock(&outline.queues);
        let (_, is_open) = queues.iter_mut().find(|(known, _)| known.id == queue.id)?;
        (!std::mem::replace(is_open, true)).then(|| timed_barrier(launch, queue, true))?
    }

    /// For when the launch call has written all its packets.
    pub fn close(launch: &Arc<Launch>) {
        let Some(outline) = &launch.outline else { return };
        let queues = lock(&outline.queues).clone();
        for (queue, _) in queues {
            let handle = queue.handle.load(Ordering::Relaxed);
            if let Some(packet) =
                (!handle.is_null()).then(|| timed_barrier(launch, queue, false)).flatten()
            {
                // SAFETY: HIP keeps the queues of a stream and an exec that a call is using.
                unsafe { submit(handle, packet) };
            }
        }
    }
}

/// As HIP does, which lets several threads write to one queue, and waits while it is full.
///
/// # Safety
/// `queue` is live.
unsafe fn submit(queue: *mut bindings::hsa::hsa_queue_t, packet: Packet) {
    // SAFETY: the caller's promise. The slot is ours, and its first word, which makes it valid, is
    // stored last.
    unsafe {
        let (index, size) = (
            original!(core.hsa_queue_add_write_index_screlease_fn(queue, 1)),
            u64::from((*queue).size),
        );
        while index - original!(core.hsa_queue_load_read_index_scacquire_fn(queue)) >= size - 1 {
            std::thread::yield_now();
        }
        let slot =
            (*queue).base_address.cast::<[u32; 16]>().add((index % size) as usize).cast::<u32>();
        let words: [u32; 16] = std::mem::transmute(packet);
        slot.add(1).copy_from_nonoverlapping(words[1..].as_ptr(), 15);
        AtomicU32::from_ptr(slot).store(words[0], Ordering::Release);
        original!(core.hsa_signal_store_screlease_fn((*queue).doorbell_signal, index as i64));
    }
}
