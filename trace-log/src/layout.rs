//! The file's framing: one header page, then chunks of records.

use std::mem::offset_of;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// The version of the format that is written. Earlier ones are read too.
pub const VERSION: u32 = 2;
/// The ending of a log's file name.
pub const EXTENSION: &str = "dagprof";
pub const FILE_MAGIC: [u8; 8] = *b"DAGPROF\0";
pub const CHUNK_MAGIC: u32 = u32::from_le_bytes(*b"CHNK");
/// In place of that, in a chunk of a bounded log that may be used again.
pub const FREE_MAGIC: u32 = u32::from_le_bytes(*b"FREE");

pub const PAGE: usize = 4096;
pub const MAX_CHUNK: usize = 512 << 10;
/// The most bytes that may follow a record's fixed part.
pub const MAX_TAIL: usize = 256 << 10;

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct FileHeader {
    pub magic: [u8; 8],
    pub version: u32,
    pub finished: u32,
    pub lost_records: u64,
    /// The end of the last chunk, which shows whether a file was cut short.
    pub length: u64,
    pub started: u64,
    pub started_unix_ns: u64,
    pub run: u64,
    pub pid: u32,
    pub parent_pid: u32,
    pub image: u32,
    /// `NONE` outside a parallel job.
    pub rank: u32,
    pub collector: [u8; 16],
    pub host: [u8; 72],
    /// In version 1, it takes the room of the later fields too.
    pub command: [u8; 3920],
    pub job: u64,
    /// The pages that a bounded log may take on disk, or 0.
    pub bound: u32,
    /// `fixed_checksum` while the log may change, and `final_checksum` afterwards.
    pub checksum: u32,
}

impl FileHeader {
    pub fn fixed_checksum(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[offset_of!(Self, started)..offset_of!(Self, checksum)])
    }

    pub fn final_checksum(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[..offset_of!(Self, checksum)])
    }

    pub fn is_intact(&self) -> bool {
        self.version == 1 || [self.fixed_checksum(), self.final_checksum()].contains(&self.checksum)
    }

    pub fn command(&self) -> &[u8] {
        let rest = &self.as_bytes()[offset_of!(Self, command)..];
        if self.version == 1 { rest } else { &self.command }
    }
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct ChunkHeader {
    pub magic: u32,
    pub size: u32,
    /// No record in the chunk is ordered before this time.
    pub opened: u64,
    pub thread: u32,
    /// Of the three fields before it. Version 1 has 0 here, and its records begin right after.
    pub checksum: u32,
    pub seal: Seal,
}

impl ChunkHeader {
    pub const fn size_in(version: u32) -> usize {
        if version == 1 { offset_of!(Self, seal) } else { size_of::<Self>() }
    }

    pub fn expected_checksum(&self) -> u32 {
        crc32fast::hash(&self.as_bytes()[offset_of!(Self, size)..offset_of!(Self, checksum)])
    }
}

/// Vouches for the records at the start of a chunk. It is all zero while there is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Seal {
    pub length: u32,
    pub checksum: u32,
}

impl Seal {
    pub fn of(records: &[u8]) -> Self {
        Self { length: records.len() as u32, checksum: crc32fast::hash(records) }
    }

    pub fn fits(self, records: &[u8]) -> bool {
        records.get(..self.length as usize).is_some_and(|sealed| Self::of(sealed) == self)
    }
}

const _: () = assert!(size_of::<FileHeader>() == PAGE && size_of::<ChunkHeader>() == 32);

/// A record starts with a word that holds its kind and the length of what follows.
pub const WORD: usize = 4;

pub const fn record_word(kind: u8, length: usize) -> u32 {
    kind as u32 | (length as u32) << 8
}

pub const fn record_size(length: usize) -> usize {
    WORD + length.next_multiple_of(WORD)
}

/// The kind of the record at `at` and the length of what follows its word, if one is committed there.
#[inline]
pub fn record_at(chunk: &[u8], at: usize) -> Option<(u8, usize)> {
    let word = u32::from_le_bytes(*chunk.get(at..)?.first_chunk()?);
    (word != 0).then_some((word as u8, (word >> 8) as usize))
}

/// `bytes` in a field of fixed size, cut or padded with zeros.
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

pub fn unpadded(field: &[u8]) -> String {
    String::from_utf8_lossy(field).trim_end_matches('\0').into()
}
