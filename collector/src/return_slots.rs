//! Recognises a call stack without unwinding it, which takes microseconds.
//!
//! Unwinding shows the slot in which each frame keeps its return address. A stack that begins at
//! the same place, and has the same addresses in those slots, is the same stack.

use rustc_hash::FxHashMap;

/// Past this many entries, all are forgotten.
const MOST_ENTRIES: usize = 1 << 16;

/// A thread, and an address in its innermost frame.
pub type Top = (u32, usize);

#[derive(Clone, Copy)]
enum Next {
    /// The slot to read, and the number under which its possible contents are listed.
    Slot(usize, u64),
    Stack(u32),
}

#[derive(Default)]
pub struct ReturnSlots {
    /// By a slot's number and its content, or by a top. Slots' numbers are above any thread's id.
    next: FxHashMap<(u64, usize), Next>,
    slots: u64,
}

impl ReturnSlots {
    /// # Safety
    /// `top` is the calling thread's, in a live frame of the function that gave `learn` its tops.
    pub unsafe fn find(&self, (thread, address): Top) -> Option<u32> {
        let mut key = (thread.into(), address);
        loop {
            match *self.next.get(&key)? {
                Next::Stack(id) => return Some(id),
                // SAFETY: all frames so far are those that were unwound on this thread, so their
                // caller's slot is still on its stack.
                Next::Slot(slot, number) => key = (number, unsafe { content(slot) }),
            }
        }
    }

    /// # Safety
    /// Unwinding has just found these slots and return addresses on the calling thread's stack.
    pub unsafe fn learn(&mut self, (thread, address): Top, frames: &[[usize; 2]], id: u32) {
        // The frames beneath the top are the unwinder's, and are gone.
        let frames = &frames[frames.iter().take_while(|[slot, _]| *slot < address).count()..];
        // A signal's frame keeps its address elsewhere, and may lead to another stack.
        let mut below = 0;
        let is_ordinary = |&[slot, address]: &[usize; 2]| {
            // SAFETY: the caller's promise.
            std::mem::replace(&mut below, slot) < slot && unsafe { content(slot) } == address
        };
        if frames.is_empty() || !frames.iter().all(is_ordinary) {
            return;
        }
        if self.next.len() > MOST_ENTRIES {
            self.next.clear();
        }
        let mut key = (thread.into(), address);
        for &[slot, content] in frames {
            let number = match self.next.get(&key) {
                Some(&Next::Slot(known, number)) if known == slot => number,
                _ => {
                    self.slots += 1;
                    self.next.insert(key, Next::Slot(slot, 1 << 32 | self.slots));
                    1 << 32 | self.slots
                }
            };
            key = (number, content);
        }
        self.next.insert(key, Next::Stack(id));
    }
}

/// # Safety
/// The word is on the calling thread's stack.
unsafe fn content(slot: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::with_exposed_provenance::<usize>(slot).read_volatile() }
}
