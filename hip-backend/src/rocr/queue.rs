//! A queue that we follow: who reserved its slots, and the way of its packets to the GPU.

use super::agents;
use super::batch::{Batch, Followed, QueueInfo};
use super::completion::Lender;
use super::ring::{Packet, Ring};
use super::tables::original;
use crate::LOG;
use bindings::hsa::*;
use collector::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

const BYPASSED: &str = "Packets reached a queue past ROCr's functions for its write index and \
    doorbell. That queue's dispatches were not traced from then on.";

pub struct Queue {
    pub info: QueueInfo,
    /// Null once it is destroyed.
    pub handle: AtomicPtr<hsa_queue_t>,
    /// `None` once producers have the queue to themselves again.
    followed: Mutex<Option<Followed>>,
}

/// How a producer changes the write index.
#[derive(Clone, Copy)]
pub enum Reservation {
    Add(u64),
    Store(u64),
    Swap { expected: u64, index: u64 },
}

fn release(followed: &mut Option<Followed>, reason: &str) {
    if let Some(followed) = followed.take() {
        followed.ring.release();
        LOG.guard(|| LOG.notice(reason));
    }
}

impl Queue {
    /// # Safety
    /// `handle` is a new queue of this GPU, and `forget` is called before it is destroyed.
    pub unsafe fn new(
        agent: hsa_agent_t,
        handle: *mut hsa_queue_t,
        packets_may_move: bool,
    ) -> Self {
        static IDS: AtomicU32 = AtomicU32::new(1);
        // SAFETY: the caller's promise.
        let (ring, doorbell) = unsafe {
            original!(ext.hsa_amd_profiling_set_profiler_enabled_fn(handle, 1));
            (Ring::new(handle), (*handle).doorbell_signal.handle)
        };
        let (tickets, kernels, unknown_kinds) = Default::default();
        let info = QueueInfo {
            id: IDS.fetch_add(1, Ordering::Relaxed),
            doorbell,
            agent,
            agent_number: agents::number(agent),
            packets_may_move,
            lender: Lender::take(),
        };
        let followed = Mutex::new(Some(Followed { ring, tickets, kernels, unknown_kinds }));
        Self { info, handle: handle.into(), followed }
    }

    /// The write index that producers see. This and the next two give `None` if the queue is no
    /// longer followed, and the caller's request is for ROCr.
    pub fn write_index(&self) -> Option<u64> {
        let mut followed = lock(&self.followed);
        if followed.as_ref()?.ring.has_other_producer() {
            release(&mut followed, BYPASSED);
        }
        Some(followed.as_ref()?.ring.reserved)
    }

    /// Returns the write index as it was before.
    #[inline]
    pub fn reserve(&self, reservation: Reservation) -> Option<u64> {
        let mut followed = lock(&self.followed);
        let Followed { ring, tickets, .. } = followed.as_mut()?;
        let first = ring.reserved;
        let end = match reservation {
            Reservation::Add(count) => first.wrapping_add(count),
            Reservation::Swap { expected, .. } if expected != first => first,
            Reservation::Store(index) | Reservation::Swap { index, .. } => index,
        };
        if end < first || ring.has_other_producer() {
            release(&mut followed, BYPASSED);
            return None;
        }
        ring.reserved = end;
        if end > first {
            let keeps_own_index = matches!(reservation, Reservation::Store(_));
            LOG.guard(|| tickets.issue(&self.info, first..end, keeps_own_index));
        }
        Some(first)
    }

    /// Traces and publishes the packets that are whole. Returns the value for the real doorbell.
    #[inline]
    pub fn hand_on(&self, doorbell_value: u64) -> Option<Option<u64>> {
        let mut followed = lock(&self.followed);
        let own = followed.as_mut()?;
        if own.ring.is_unreserved(doorbell_value) {
            release(&mut followed, BYPASSED);
            return None;
        }
        Some(self.trace_and_publish(own))
    }

    #[inline]
    fn trace_and_publish(&self, followed: &mut Followed) -> Option<u64> {
        let slots = followed.ring.unpublished();
        if !slots.is_empty() {
            LOG.guard(|| Batch::new(&self.info, followed).trace(slots));
        }
        followed.ring.publish()
    }

    /// Looks for a producer that does not come through us, and keeps its packets moving.
    ///
    /// # Safety
    /// The queue is not being destroyed.
    pub unsafe fn check_for_bypass(&self) {
        let mut followed = lock(&self.followed);
        let Some(own) = followed.as_mut() else { return };
        if own.ring.has_other_producer() || own.ring.was_overtaken() {
            return release(&mut followed, BYPASSED);
        }
        if own.ring.unpublished().is_empty() {
            return;
        }
        let last = self.trace_and_publish(own);
        drop(followed);
        // SAFETY: the caller's promise.
        unsafe { self.ring_doorbell(last) };
    }

    /// # Safety
    /// The queue is live.
    unsafe fn ring_doorbell(&self, value: Option<u64>) {
        if let Some(value) = value {
            // SAFETY: the caller's promise.
            unsafe {
                let doorbell = (*self.handle.load(Ordering::Relaxed)).doorbell_signal;
                original!(core.hsa_signal_store_screlease_fn(doorbell, value as i64));
            }
        }
    }

    /// Writes a packet of our own as HIP would, and like HIP waits while the ring is full.
    ///
    /// # Safety
    /// The queue is live, and takes packets from any thread.
    pub unsafe fn submit(&self, packet: Packet) {
        let handle = self.handle.load(Ordering::Relaxed);
        // SAFETY: the caller's promise. The slot is ours, and its first word, which makes it valid,
        // is stored last.
        unsafe {
            let index = self.reserve(Reservation::Add(1)).unwrap_or_else(|| {
                original!(core.hsa_queue_add_write_index_screlease_fn(handle, 1))
            });
            let size = u64::from((*handle).size);
            while index - original!(core.hsa_queue_load_read_index_scacquire_fn(handle)) >= size - 1
            {
                std::thread::yield_now();
            }
            let slot = (*handle).base_address.cast::<Packet>().add((index % size) as usize);
            let words: [u32; 16] = std::mem::transmute(packet);
            slot.cast::<u32>().add(1).copy_from_nonoverlapping(words[1..].as_ptr(), 15);
            AtomicU32::from_ptr(slot.cast()).store(words[0], Ordering::Release);
            self.ring_doorbell(self.hand_on(index).unwrap_or(Some(index)));
        }
    }

    /// Stops following the queue, and says why in the trace.
    pub fn release(&self, reason: &str) {
        release(&mut lock(&self.followed), reason);
    }

    /// For a queue that is about to be destroyed.
    pub fn forget(&self) {
        // SAFETY: it has not been destroyed yet.
        unsafe { self.check_for_bypass() };
        *lock(&self.followed) = None;
        self.handle.store(std::ptr::null_mut(), Ordering::Relaxed);
        self.info.lender.give_back();
    }
}
