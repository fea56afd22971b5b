//! The host's part of this run's memory. HIP's threads reach it too, so its lock is never held
//! while HIP runs.

use crate::effects::Effects;
use anyhow::{Context, Result, ensure};
use archive::{Bytes, Id, Store};
use memmap2::{MmapMut, MmapOptions};
use rangemap::RangeMap;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub struct HostMemory {
    store: Store,
    ranges: FxHashMap<Id, Range<u64>>,
    buffers: FxHashMap<Id, MmapMut>,
    piece: Vec<u8>,
    /// By recorded address, how far memory has moved to which data may point.
    shifts: RangeMap<u64, u64>,
    pub translated_words: u64,
    pub effects: Effects,
}

impl HostMemory {
    pub fn new(store: Store, effects: Effects) -> Self {
        let (ranges, buffers, piece, shifts) = Default::default();
        Self { store, ranges, buffers, piece, shifts, translated_words: 0, effects }
    }

    /// Returns its addresses.
    pub fn add_buffer(&mut self, id: Id, size: u64, page_offset: u16) -> Result<Range<u64>> {
        let length = size.saturating_add(page_offset.into()).max(1) as usize;
        let mapped = MmapOptions::new().len(length).no_reserve_swap().map_anon();
        let mut buffer =
            mapped.with_context(|| format!("cannot get {size} bytes of host memory"))?;
        let start = buffer.as_mut_ptr().expose_provenance() as u64 + u64::from(page_offset);
        self.buffers.insert(id, buffer);
        self.ranges.insert(id, start..start + size);
        Ok(start..start + size)
    }

    pub fn add_shared(&mut self, id: Id, range: Range<u64>) {
        self.ranges.insert(id, range);
    }

    pub fn release(&mut self, id: Id) {
        self.ranges.remove(&id);
        self.buffers.remove(&id);
    }

    /// What was at these recorded addresses now begins at `start`.
    pub fn note_place(&mut self, recorded: Range<u64>, start: u64) {
        match start.wrapping_sub(recorded.start) {
            _ if recorded.is_empty() => {}
            0 => self.shifts.remove(recorded),
            shift => self.shifts.insert(recorded, shift),
        }
    }

    fn translate_piece(&mut self) {
        let Some((first, last)) =
            self.shifts.first_range_value().zip(self.shifts.last_range_value())
        else {
            return;
        };
        let all = first.0.start..=last.0.end;
        for bytes in self.piece.as_chunks_mut().0 {
            let word = u64::from_le_bytes(*bytes);
            // A pointer may also lead to the end.
            if all.contains(&word)
                && let Some(shift) =
                    self.shifts.get(&word).or(self.shifts.get(&word.wrapping_sub(1)))
            {
                *bytes = word.wrapping_add(*shift).to_le_bytes();
                self.translated_words += 1;
            }
        }
    }

    /// Leaves out what a host function has written sooner than it did in the recording.
    pub fn write_input(&mut self, bytes: &Bytes) -> Result<()> {
        let written = self.effects.written_early(bytes.memory);
        self.pair(bytes, |start, recorded, own| {
            for gap in written.gaps(&(start..start + own.len() as u64)) {
                let gap = (gap.start - start) as usize..(gap.end - start) as usize;
                own[gap.clone()].copy_from_slice(&recorded[gap]);
            }
        })
    }

    /// Shows `visit` the recorded bytes beside this run's, in parts, each after its offset.
    pub fn pair(
        &mut self,
        bytes: &Bytes,
        mut visit: impl FnMut(u64, &[u8], &mut [u8]),
    ) -> Result<()> {
        let whole = self
            .ranges
            .get(&bytes.memory)
            .context("it names host memory that no event made")?
            .clone();
        let is_inside =
            |range: &Range<u64>| range.start <= range.end && range.end <= whole.end - whole.start;
        ensure!(bytes.ranges.iter().all(is_inside), "it lies outside its memory");
        let total =
            bytes.ranges.iter().map(|range| range.end - range.start).fold(0, u64::saturating_add);
        ensure!(total == bytes.length(), "it has {} bytes for {total}", bytes.length());

        let (mut ranges, mut range) = (bytes.ranges.iter().cloned(), 0..0);
        for piece in &bytes.pieces {
            self.store.read_piece(piece, &mut self.piece)?;
            self.translate_piece();
            let mut rest = &self.piece[..];
            while !rest.is_empty() {
                while range.is_empty() {
                    range = ranges.next().context("it has more bytes than places")?;
                }
                let length = rest.len().min((range.end - range.start) as usize);
                let start = (whole.start + range.start) as *mut u8;
                // SAFETY: the bytes lie in host memory of this replay. The recorder saved only what
                // no work in flight writes.
                visit(range.start, &rest[..length], unsafe {
                    std::slice::from_raw_parts_mut(start, length)
                });
                (rest, range.start) = (&rest[length..], range.start + length as u64);
            }
        }
        Ok(())
    }
}
