//! The memory that exists at this point of the replay, and zeroing what is new.

use crate::{Hip, call};
use anyhow::Result;
use archive::{Id, MemoryKind};
use bindings::hip::hipMemcpyDefault;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::ops::Range;

const NON_BLOCKING: u32 = 1;

/// An allocation, or one mapping in reserved addresses.
#[derive(Clone)]
pub struct Part {
    pub id: Id,
    /// From the start of what the id names.
    pub offset: u64,
    pub addresses: Range<u64>,
    pub is_on_host: bool,
    pub device: i32,
    /// The module or fat binary whose variable it is.
    pub owner: Option<Id>,
}

#[derive(Default)]
pub struct Memory {
    /// By their first address.
    pub parts: BTreeMap<u64, Part>,
    /// The size of each mapping that the program has made, by its first address.
    pub mappings: BTreeMap<u64, u64>,
    /// The handles of physical memory that has not been mapped yet.
    pub fresh_handles: FxHashSet<Id>,
    /// The first addresses of their mappings, until access is given.
    pub fresh_parts: FxHashSet<u64>,
    /// By device. The null stream would wait for the program's streams, and break their captures.
    zeroing_streams: FxHashMap<i32, u64>,
}

impl Part {
    pub fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }

    /// The offsets in it, in pieces of this size.
    pub fn pieces(&self, size: u64) -> impl Iterator<Item = Range<u64>> {
        (0..self.size())
            .step_by(size as usize)
            .map(move |start| start..self.size().min(start + size))
    }

    /// # Safety
    /// The part exists and has these offsets, and no work is in flight.
    pub unsafe fn read(&self, hip: Hip, offsets: Range<u64>) -> Result<Vec<u8>> {
        let (start, length) =
            (self.addresses.start + offsets.start, (offsets.end - offsets.start) as usize);
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_on_host {
                return Ok(std::slice::from_raw_parts(start as *const u8, length).into());
            }
            let mut bytes = vec![0_u8; length];
            call!(hip, hipMemcpy(bytes.as_mut_ptr(), start, length, hipMemcpyDefault))
                .map(|()| bytes)
        }
    }
}

impl Memory {
    pub fn add(&mut self, part: Part) {
        self.parts.insert(part.addresses.start, part);
    }

    /// Gives the part that a word points into, or to the end of.
    pub fn pointer_finder<'a>(&'a self) -> impl Fn(u64) -> Option<&'a Part> {
        let first = self.parts.keys().next().copied().unwrap_or(0);
        let span = self.parts.values().next_back().map_or(0, |last| last.addresses.end - first);
        move |word| {
            let (_, part) = (word.wrapping_sub(first) <= span)
                .then(|| self.parts.range(..=word).next_back())??;
            (word <= part.addresses.end).then_some(part)
        }
    }

    pub fn forget_streams_of(&mut self, device: i32) {
        self.zeroing_streams.remove(&device);
    }

    /// # Safety
    /// A call has just allocated the range, in `stream` if it is stream-ordered.
    pub unsafe fn zero(
        &mut self,
        hip: Hip,
        range: Range<u64>,
        kind: MemoryKind,
        stream: u64,
    ) -> Result<()> {
        let (start, size) = (range.start, range.end - range.start);
        // SAFETY: the caller's promise.
        unsafe {
            match kind {
                MemoryKind::Given | MemoryKind::Reserved => {}
                MemoryKind::Shared => (start as *mut u8).write_bytes(0, size as usize),
                MemoryKind::StreamOrdered => {
                    call!(hip, hipMemsetAsync(start, 0_i32, size, stream))?
                }
                MemoryKind::Device => hip.beside_captures(|| {
                    let own = self.zeroing_streams.entry(hip.device()?).or_default();
                    if *own == 0 {
                        call!(hip, hipStreamCreateWithFlags(&raw mut *own, NON_BLOCKING))?;
                    }
                    call!(hip, hipMemsetAsync(start, 0_i32, size, *own))?;
                    call!(hip, hipStreamSynchronize(*own))
                })?,
            }
        }
        Ok(())
    }
}
