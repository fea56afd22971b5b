//! Finds, reads and seals the chunks of a log's file.

use crate::layout::*;
use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use zerocopy::{FromZeros, IntoBytes};

#[derive(Clone)]
pub struct Chunk {
    pub offset: u64,
    /// As much of it as the file has.
    pub size: usize,
    pub is_cut: bool,
    header_size: usize,
    pub opened: u64,
    pub thread: u32,
    seal: Seal,
    /// Where reading begins: past what a bounded log has dropped.
    pub resume: Resume,
}

/// A place among a chunk's records.
#[derive(Clone, Copy, Default)]
pub struct Resume {
    pub at: usize,
    pub time: u64,
    pub thread: u32,
}

/// Those that begin before `end`, and the bytes in free ones. A page without a valid header is
/// passed over.
pub fn find(file: &File, version: u32, end: u64) -> io::Result<(Vec<Chunk>, u64)> {
    let (length, header_size) = (file.metadata()?.len(), ChunkHeader::size_in(version));
    let (mut chunks, mut offset, mut free) = (Vec::new(), PAGE as u64, 0);
    while offset + header_size as u64 <= length.min(end) {
        let mut header = ChunkHeader::new_zeroed();
        file.read_exact_at(&mut header.as_mut_bytes()[..header_size], offset)?;
        let ChunkHeader { magic, size, opened, thread, checksum, seal } = header;
        let size = size as usize;
        let is_sized = size.is_multiple_of(PAGE) && (PAGE..=MAX_CHUNK).contains(&size);
        if is_sized && magic == FREE_MAGIC {
            (offset, free) = (offset + size as u64, free + size as u64);
        } else if is_sized
            && magic == CHUNK_MAGIC
            && (version == 1 || checksum == header.expected_checksum())
        {
            let resume = Resume { at: 0, time: opened, thread };
            let present = (length - offset).min(size as u64) as usize;
            let is_cut = present < size;
            chunks.push(Chunk {
                offset,
                size: present,
                is_cut,
                header_size,
                opened,
                thread,
                seal,
                resume,
            });
            offset += size as u64;
        } else {
            offset += PAGE as u64;
        }
    }
    Ok((chunks, free))
}

impl Chunk {
    /// Whether its writer has moved on, and all its records lie before `at`.
    pub fn ends_by(&self, at: usize) -> bool {
        (1..=at).contains(&(self.seal.length as usize))
    }

    /// Whether the file has another chunk in its place by now.
    pub fn was_replaced(&self, file: &File) -> io::Result<bool> {
        let mut header = ChunkHeader::new_zeroed();
        file.read_exact_at(header.as_mut_bytes(), self.offset)?;
        Ok((header.opened, header.thread) != (self.opened, self.thread))
    }

    /// What follows its header. If a writer may be at it, that ends with the last whole record.
    pub fn records(&self, file: &File, may_grow: bool) -> io::Result<Vec<u8>> {
        let start = self.offset + self.header_size as u64;
        let mut bytes = vec![0; self.size - self.header_size];
        file.read_exact_at(&mut bytes, start)?;
        if may_grow {
            // One copy may see a record's word before its body. What a first copy shows as
            // committed is whole in a second.
            let mut end = 0;
            while let Some((_, length)) = record_at(&bytes, end) {
                end += record_size(length);
            }
            bytes.truncate(end);
            file.read_exact_at(&mut bytes, start)?;
        }
        Ok(bytes)
    }

    /// A cut is counted by itself, and what is left of such a chunk cannot be checked.
    pub fn is_damaged(&self, records: &[u8]) -> bool {
        !self.is_cut && !self.seal.fits(records)
    }

    /// Makes its seal cover all its records, unless it is already damaged.
    pub fn seal(&self, file: &File) -> io::Result<()> {
        let next = self.header_size + self.seal.length as usize;
        let mut word = [0; WORD];
        if next + WORD <= self.size {
            file.read_exact_at(&mut word, self.offset + next as u64)?;
        }
        if word == [0; WORD] {
            return Ok(());
        }
        let records = self.records(file, true)?;
        if !self.seal.fits(&records) {
            return Ok(());
        }
        let place = self.offset + offset_of!(ChunkHeader, seal) as u64;
        file.write_all_at(Seal::of(&records).as_bytes(), place)
    }
}
