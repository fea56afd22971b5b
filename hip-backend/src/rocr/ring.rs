//! A queue's ring of packets, whose write index the GPU is shown late.
//!
//! Producers reserve slots from an index that we keep, and write their packets into the real ring.
//! The queue's own index, up to which the GPU reads, follows only once we have seen the packets.
//! The program cannot go on without this, so it also runs when tracing is off, and never panics.

use super::tables::original;
use bindings::hsa::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

/// Every kind of packet has this size, and its header and completion signal in these places.
pub type Packet = hsa_kernel_dispatch_packet_t;

pub struct Ring {
    handle: *mut hsa_queue_t,
    slots: *mut Packet,
    size: u64,
    /// The write index that producers see.
    pub reserved: u64,
    /// The slots below this hold whole packets.
    written: u64,
    /// The write index that the GPU sees.
    published: u64,
}

// SAFETY: a queue may be used from any thread.
unsafe impl Send for Ring {}

impl Ring {
    /// # Safety
    /// The queue outlives the result, and no producer has it yet.
    pub unsafe fn new(handle: *mut hsa_queue_t) -> Self {
        // SAFETY: the caller's promise.
        let (queue, index) =
            unsafe { (&*handle, original!(core.hsa_queue_load_write_index_relaxed_fn(handle))) };
        let (slots, size) = (queue.base_address.cast(), queue.size.into());
        Self { handle, slots, size, reserved: index, written: index, published: index }
    }

    fn read_index(&self) -> u64 {
        // SAFETY: the queue outlives the ring.
        unsafe { original!(core.hsa_queue_load_read_index_scacquire_fn(self.handle)) }
    }

    #[inline]
    fn slot(&self, index: u64) -> *mut Packet {
        self.slots.wrapping_add((index & (self.size - 1)) as usize)
    }

    /// A slot keeps the packet of the lap before until the GPU has read it.
    fn end_of_room(&self) -> u64 {
        self.read_index().saturating_add(self.size)
    }

    #[inline]
    fn has_packet(&self, index: u64) -> bool {
        // SAFETY: the slot is in the ring, and producers store its first word last.
        let first_word = unsafe { AtomicU32::from_ptr(self.slot(index).cast()) };
        first_word.load(Ordering::Acquire) & 0xff != HSA_PACKET_TYPE_INVALID
    }

    /// The slots whose packets are whole, and not yet published. They stop at the first that its
    /// producer is still writing, which will ring the doorbell in its turn.
    #[inline]
    pub fn unpublished(&mut self) -> Range<u64> {
        let end = self.reserved.min(self.end_of_room());
        while self.written < end && self.has_packet(self.written) {
            self.written += 1;
        }
        self.published..self.written
    }

    /// # Safety
    /// `index` is one of the `unpublished`.
    #[inline]
    pub unsafe fn packet(&mut self, index: u64) -> &mut Packet {
        // SAFETY: its producer is done with it, and the GPU has not been told of it.
        unsafe { &mut *self.slot(index) }
    }

    /// Whether no producer holds a slot that is still to be written, and the ring has another.
    pub fn can_insert(&self) -> bool {
        self.written == self.reserved && self.reserved < self.end_of_room()
    }

    /// Moves the packets from `index` on to the next slot, and puts one in the gap.
    ///
    /// # Safety
    /// `can_insert` holds, and `index` is one of the `unpublished` or follows the last of them.
    pub unsafe fn insert(&mut self, index: u64, packet: Packet) {
        // SAFETY: the caller's promise, by which all these slots are ours.
        unsafe {
            for from in (index..self.written).rev() {
                *self.slot(from + 1) = *self.slot(from);
            }
            *self.slot(index) = packet;
        }
        self.written += 1;
        self.reserved += 1;
    }

    /// Shows the GPU the whole packets. Returns the value for the doorbell, if there is any packet.
    #[inline]
    pub fn publish(&mut self) -> Option<u64> {
        let count = self.written - std::mem::replace(&mut self.published, self.written);
        if count > 0 {
            // SAFETY: the queue outlives the ring.
            unsafe { original!(core.hsa_queue_add_write_index_screlease_fn(self.handle, count)) };
        }
        self.published.checked_sub(1)
    }

    pub fn is_all_published(&self) -> bool {
        self.published == self.reserved
    }

    /// Whether someone else has moved the queue's own write index, as a kernel can.
    #[inline]
    pub fn has_other_producer(&self) -> bool {
        // SAFETY: the queue outlives the ring.
        unsafe {
            original!(core.hsa_queue_load_write_index_relaxed_fn(self.handle)) != self.published
        }
    }

    /// Whether the GPU has run packets that we have not shown it.
    pub fn was_overtaken(&self) -> bool {
        self.read_index() > self.published
    }

    /// Whether a producer rings the doorbell for a packet whose slot it has not reserved.
    #[inline]
    pub fn is_unreserved(&self, doorbell_value: u64) -> bool {
        let next = self.reserved;
        doorbell_value >= next && next < self.end_of_room() && self.has_packet(next)
    }

    /// Leaves the queue as its producers would have without us.
    pub fn release(mut self) {
        if !self.is_all_published() {
            self.written = self.reserved;
            if let Some(last) = self.publish() {
                // SAFETY: the queue outlives the ring. The GPU waits at a slot that is unwritten.
                unsafe {
                    let doorbell = (*self.handle).doorbell_signal;
                    original!(core.hsa_signal_store_screlease_fn(doorbell, last as i64));
                }
            }
        }
    }
}
