//! This run's memory: zeroing it, and reaching the host's part of it.

use crate::{Hip, call};
use anyhow::{Context, Result, ensure};
use archive::{Bytes, Id, MemoryKind, Store};
use memmap2::{MmapMut, MmapOptions};
use rustc_hash::FxHashMap;
use std::ops::Range;

const NON_BLOCKING: u32 = 1;

#[derive(Default)]
pub struct Memory {
    on_host: FxHashMap<Id, Range<u64>>,
    buffers: FxHashMap<Id, MmapMut>,
    /// By device. The null stream would wait for the program's streams, and break their captures.
    zeroing_streams: FxHashMap<i32, u64>,
    piece: Vec<u8>,
}

impl Memory {
    /// Returns its address.
    pub fn add_buffer(&mut self, id: Id, size: u64, page_offset: u16) -> Result<u64> {
        let length = size.saturating_add(page_offset.into()).max(1) as usize;
        let mapped = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let mut buffer =
            mapped.with_context(|| format!("cannot get {size} bytes of host memory"))?;
        let start = buffer.as_mut_ptr().expose_provenance() as u64 + u64::from(page_offset);
        self.buffers.insert(id, buffer);
        self.on_host.insert(id, start..start + size);
        Ok(start)
    }

    pub fn add_shared(&mut self, id: Id, range: Range<u64>) {
        self.on_host.insert(id, range);
    }

    pub fn release(&mut self, id: Id) {
        self.on_host.remove(&id);
        self.buffers.remove(&id);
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
                MemoryKind::Given => {}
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

    /// Shows `visit` the recorded bytes beside this run's, in parts.
    pub fn pair(
        &mut self,
        store: &mut Store,
        bytes: &Bytes,
        mut visit: impl FnMut(&[u8], &mut [u8]),
    ) -> Result<()> {
        let whole =
            self.on_host.get(&bytes.memory).context("it names host memory that no event made")?;
        let is_inside =
            |range: &Range<u64>| range.start <= range.end && range.end <= whole.end - whole.start;
        ensure!(bytes.ranges.iter().all(is_inside), "it lies outside its memory");
        let total =
            bytes.ranges.iter().map(|range| range.end - range.start).fold(0, u64::saturating_add);
        ensure!(total == bytes.length(), "it has {} bytes for {total}", bytes.length());

        let (mut ranges, mut range) = (bytes.ranges.iter().cloned(), 0..0);
        for piece in &bytes.pieces {
            store.read_piece(piece, &mut self.piece)?;
            let mut rest = &self.piece[..];
            while !rest.is_empty() {
                if range.is_empty() {
                    range = ranges.next().context("it has more bytes than places")?;
                }
                let length = rest.len().min((range.end - range.start) as usize);
                let start = (whole.start + range.start) as *mut u8;
                // SAFETY: the bytes lie in host memory of this replay. The recorder saved only what
                // no work in flight writes.
                visit(&rest[..length], unsafe { std::slice::from_raw_parts_mut(start, length) });
                (rest, range.start) = (&rest[length..], range.start + length as u64);
            }
        }
        Ok(())
    }
}
