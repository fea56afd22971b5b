//! The memory that the recorded calls have made or named, and reading the host's part of it.

use super::output::Output;
use super::ranges;
use archive::{Bytes, Event, Id, PIECE_BYTES, Piece};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

const PAGE: u64 = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Device,
    /// Pinned or managed.
    Shared,
    Registered,
    /// The GPU's own address for registered memory.
    View(Id),
    Pageable,
}

pub struct Memory {
    pub range: Range<u64>,
    pub kind: Kind,
    pub device: i32,
    pub last_kernel: Option<Arc<str>>,
    /// Whether its address was seen in other memory, or only in arguments; `None` if in neither.
    pub is_pointed_from_memory: Option<bool>,
    /// While a call is freeing it.
    pub is_going: bool,
    /// Whether it can be read without the kernel's check, which takes as long as storing it.
    is_readable: bool,
}

#[derive(Default)]
pub struct Memories {
    by_id: FxHashMap<Id, Memory>,
    allocated: BTreeMap<u64, Id>,
    /// What graphs copy from and to. The program frees it without a word.
    kept_pageable: BTreeMap<u64, Id>,
    /// Host memory that a kernel can reach without being given it.
    pub reachable: BTreeSet<Id>,
    piece: Vec<u8>,
}

impl Memories {
    pub fn get(&self, id: Id) -> Option<&Memory> {
        self.by_id.get(&id)
    }

    pub fn get_mut(&mut self, id: Id) -> Option<&mut Memory> {
        self.by_id.get_mut(&id)
    }

    /// The memory that holds the bytes that the host sees of this one.
    pub fn on_host(&self, id: Id) -> Option<Id> {
        match self.get(id)?.kind {
            Kind::Device => None,
            Kind::View(host) => Some(host),
            _ => Some(id),
        }
    }

    fn holding(&self, starts: &BTreeMap<u64, Id>, bytes: Range<u64>) -> Option<(Id, u64)> {
        let (&start, &id) = starts.range(..=bytes.start).next_back()?;
        (bytes.end <= self.get(id)?.range.end).then_some((id, start))
    }

    /// The allocation that the address lies in, and its start.
    pub fn around(&self, address: u64) -> Option<(Id, u64)> {
        self.holding(&self.allocated, address..address.saturating_add(1))
    }

    /// A kernel may also be given an allocation's end.
    pub fn around_or_before(&self, address: u64) -> Option<(Id, u64)> {
        self.holding(&self.allocated, address..address)
    }

    /// From the first allocation to the last.
    pub fn bounds(&self) -> Option<Range<u64>> {
        let (first, last) = (self.allocated.first_key_value()?, self.allocated.last_key_value()?);
        Some(*first.0..self.get(*last.1)?.range.end)
    }

    pub fn on_device(&self, device: i32) -> impl Iterator<Item = Id> {
        self.allocated.values().copied().filter(move |id| self.by_id[id].device == device)
    }

    pub fn add(&mut self, id: Id, range: Range<u64>, kind: Kind) {
        if kind != Kind::Pageable {
            // What lay here has gone without a call, as a module's variables do.
            while let Some((_, &old)) = self.allocated.range(..range.end).next_back()
                && self.by_id[&old].range.end > range.start
            {
                self.remove(old);
            }
            self.allocated.insert(range.start, id);
        }
        let (device, is_readable) = (super::threads::device(), kind == Kind::Shared);
        let memory = Memory {
            range,
            kind,
            device,
            last_kernel: None,
            is_pointed_from_memory: None,
            is_going: false,
            is_readable,
        };
        self.by_id.insert(id, memory);
    }

    /// For host memory that the replay has to provide.
    pub fn add_buffer(&mut self, out: &mut Output, range: Range<u64>, kind: Kind) -> Id {
        let (id, size, page_offset) = (out.new_id(), range.end - range.start, range.start % PAGE);
        out.append(&Event::Buffer { id, size, page_offset: page_offset as u16 });
        self.add(id, range, kind);
        id
    }

    pub fn kept_pageable(&self, bytes: Range<u64>) -> Option<(Id, u64)> {
        self.holding(&self.kept_pageable, bytes)
    }

    pub fn keep_pageable(&mut self, start: u64, id: Id) {
        self.kept_pageable.insert(start, id);
    }

    pub fn remove(&mut self, id: Id) -> Option<Memory> {
        let memory = self.by_id.remove(&id)?;
        self.reachable.remove(&id);
        if self.allocated.get(&memory.range.start) == Some(&id) {
            self.allocated.remove(&memory.range.start);
        }
        Some(memory)
    }

    /// Stores what these offsets hold now. `None` if they cannot be read.
    pub fn save(&mut self, out: &mut Output, id: Id, ranges: &[Range<u64>]) -> Option<Bytes> {
        let (mut pieces, mut filled) = (Vec::new(), 0);
        for mut rest in ranges.iter().cloned() {
            while !rest.is_empty() {
                let length = (PIECE_BYTES - filled).min((rest.end - rest.start) as usize);
                self.piece.resize(PIECE_BYTES, 0);
                self.by_id.get(&id)?.read(rest.start, &mut self.piece[filled..][..length])?;
                (filled, rest.start) = (filled + length, rest.start + length as u64);
                if filled == PIECE_BYTES {
                    pieces.push(self.put_piece(out, id, std::mem::take(&mut filled))?);
                }
            }
        }
        if filled > 0 {
            pieces.push(self.put_piece(out, id, filled)?);
        }
        Some(Bytes { memory: id, ranges: ranges.into(), pieces })
    }

    fn put_piece(&mut self, out: &mut Output, id: Id, length: usize) -> Option<Piece> {
        let piece = std::mem::take(&mut self.piece);
        self.note_pointers(out, id, &piece[..length]);
        self.piece = piece;
        out.put_piece(&self.piece[..length])
    }

    /// All the host memory that the GPU can see.
    pub fn copy_host_side(&self) -> Vec<(Id, Vec<u8>)> {
        let all = self.allocated.values().chain(self.kept_pageable.values());
        let own = all.filter(|&&id| self.on_host(id) == Some(id));
        own.filter_map(|&id| Some((id, self.get(id)?.copy()?))).collect()
    }

    /// Stores the bytes that differ from `old`, if any do.
    pub fn save_changes(&mut self, out: &mut Output, id: Id, old: &[u8]) -> Option<Bytes> {
        let changed = ranges::differing(old, &self.get(id)?.copy()?);
        self.save(out, id, &changed).filter(|_| !changed.is_empty())
    }
}

impl Memory {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// HIP has just copied all of it, so it is the host's if its first byte is.
    pub fn note_copied(&mut self) {
        self.is_readable = self.read(0, &mut [0]).is_some();
    }

    fn copy(&self) -> Option<Vec<u8>> {
        let mut copy = Vec::new();
        copy.try_reserve_exact(self.size() as usize).ok()?;
        copy.resize(self.size() as usize, 0);
        self.read(0, &mut copy).map(|()| copy)
    }

    fn read(&self, offset: u64, copy: &mut [u8]) -> Option<()> {
        offset
            .checked_add(copy.len() as u64)
            .filter(|&end| end <= self.size() && !self.is_going)?;
        let (start, length) = ((self.range.start + offset) as *mut u8, copy.len());
        if self.is_readable {
            // SAFETY: the bytes lie in an allocation that no call has begun to free, or belong to a
            // copy that has yet to return to the program.
            unsafe { start.copy_to_nonoverlapping(copy.as_mut_ptr(), length) };
            return Some(());
        }
        // The program may have unmapped its own memory. The kernel then says so, with no signal.
        let [to, from] = [copy.as_mut_ptr(), start]
            .map(|start| libc::iovec { iov_base: start.cast(), iov_len: length });
        // SAFETY: only `copy` is written.
        let read = unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) };
        (read == length as isize).then_some(())
    }
}
