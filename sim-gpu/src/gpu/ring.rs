//! A queue's ring buffer, in the runtime's memory.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

/// An AQL ring's indices count packets, and an SDMA ring's count bytes. Neither wraps.
pub struct Ring {
    words: &'static [AtomicU32],
    read: &'static AtomicU64,
    write: &'static AtomicU64,
}

impl Ring {
    /// # Safety
    /// The addresses are aligned, and stay valid as long as the result lives.
    pub unsafe fn new(start: u64, bytes: u32, read: u64, write: u64) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            Self {
                words: std::slice::from_raw_parts(start as *const AtomicU32, bytes as usize / 4),
                read: AtomicU64::from_ptr(read as *mut u64),
                write: AtomicU64::from_ptr(write as *mut u64),
            }
        }
    }

    pub fn read_index(&self) -> u64 {
        self.read.load(Ordering::Relaxed)
    }

    pub fn read_index_address(&self) -> usize {
        self.read.as_ptr() as usize
    }

    pub fn write_index(&self) -> u64 {
        self.write.load(Ordering::Acquire)
    }

    pub fn advance(&self, by: u64) {
        self.read.store(self.read_index() + by, Ordering::Release);
    }

    pub fn bytes(&self) -> u64 {
        4 * self.words.len() as u64
    }

    pub fn word(&self, byte: u64) -> &AtomicU32 {
        &self.words[(byte / 4) as usize & (self.words.len() - 1)]
    }

    pub fn words<const N: usize>(&self, byte: u64) -> [u32; N] {
        std::array::from_fn(|index| self.word(byte + 4 * index as u64).load(Ordering::Acquire))
    }
}
