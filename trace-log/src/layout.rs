//! The file's framing: one header page, then chunks of records.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

pub const VERSION: u32 = 1;
pub const EXTENSION: &str = "dagprof";
pub const FILE_MAGIC: [u8; 8] = *b"DAGPROF\0";
pub const CHUNK_MAGIC: u32 = u32::from_le_bytes(*b"CHNK");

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
    pub command: [u8; 3936],
}

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct ChunkHeader {
    pub magic: u32,
    pub size: u32,
    /// No record in the chunk is ordered before this time.
    pub opened: u64,
    pub thread: u32,
    pub reserved: u32,
}

const _: () = assert!(size_of::<FileHeader>() == PAGE && size_of::<ChunkHeader>() == 24);

/// A record starts with a word that holds its kind and the length of what follows.
pub const WORD: usize = 4;

pub const fn record_word(kind: u8, length: usize) -> u32 {
    kind as u32 | (length as u32) << 8
}

/// The kind, and the length of what follows the word.
pub const fn split_record_word(word: u32) -> (u8, usize) {
    (word as u8, (word >> 8) as usize)
}

pub const fn record_size(length: usize) -> usize {
    WORD + length.next_multiple_of(WORD)
}

/// `bytes` in a field of fixed size, cut or padded with zeros.
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

pub fn unpadded(field: &[u8]) -> String {
    String::from_utf8_lossy(field).trim_end_matches('\0').into()
}
