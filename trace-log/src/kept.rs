//! The kept part of a bounded log: what stands for its records up to some time. It is a file of
//! its own beside the log, and is replaced as a whole.

use crate::chunks::{Chunk, Resume};
use crate::entry::Entry;
use crate::layout::{FREE_MAGIC, FileHeader, record_size, record_word};
use crate::record::{Body, Thread, Tick, is_timed};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

const MAGIC: [u8; 8] = *b"DAGKEPT\0";

#[derive(FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C, packed)]
struct Header {
    magic: [u8; 8],
    /// Of all that follows it.
    checksum: u32,
    positions: u32,
    until: u64,
}

/// How far a chunk of the log has been read. The first three fields name the chunk.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C, packed)]
pub(crate) struct Position {
    pub offset: u64,
    pub opened: u64,
    pub opener: u32,
    pub at: u32,
    pub thread: u32,
    pub is_at_end: u8,
}

/// Records in their order, as in a chunk.
#[derive(Clone, Default)]
pub struct Records {
    pub(crate) bytes: Vec<u8>,
    thread: u32,
    time: u64,
}

impl Records {
    fn put(&mut self, kind: u8, body: &[u8], tail: &[u8]) {
        let (length, start) = (body.len() + tail.len(), self.bytes.len());
        for part in [&record_word(kind, length).to_le_bytes(), body, tail] {
            self.bytes.extend_from_slice(part);
        }
        self.bytes.resize(start + record_size(length), 0);
    }

    /// Adds a record of no thread in particular.
    pub fn add<B: Body>(&mut self, body: &B, tail: &[u8]) {
        self.put(B::KIND, body.as_bytes(), tail);
    }

    /// Adds one with its thread and its time.
    pub fn copy(&mut self, entry: &Entry) {
        let (kind, body) = entry.record.bytes();
        if std::mem::replace(&mut self.thread, entry.thread) != entry.thread {
            self.add(&Thread { thread: entry.thread }, &[]);
        }
        if std::mem::replace(&mut self.time, entry.time) != entry.time && !is_timed(kind) {
            self.add(&Tick { time: entry.time }, &[]);
        }
        self.put(kind, body, entry.tail);
    }
}

#[derive(Clone, Default)]
pub struct Kept {
    /// No record here is later, and none that is still to be read in the log counts as earlier.
    pub until: u64,
    pub records: Records,
    pub(crate) positions: Vec<Position>,
}

impl Kept {
    /// Where that of a log lies.
    pub fn path(log: &Path) -> PathBuf {
        log.with_extension("kept")
    }

    /// `None` if the bytes are damaged.
    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let (header, rest) = Header::ref_from_prefix(bytes).ok()?;
        let (positions, records) =
            <[Position]>::ref_from_prefix_with_elems(rest, header.positions as usize).ok()?;
        let is_intact = header.magic == MAGIC
            && header.checksum == crc32fast::hash(&bytes[offset_of!(Header, positions)..]);
        let records = Records { bytes: records.into(), ..Records::default() };
        is_intact.then(|| Self { until: header.until, records, positions: positions.into() })
    }

    /// Makes reading begin past what this stands for.
    pub(crate) fn skip(&self, chunks: &mut [Chunk]) {
        let positions: HashMap<_, _> =
            self.positions.iter().map(|own| ((own.offset, own.opened, own.opener), own)).collect();
        for chunk in chunks {
            let time = chunk.opened.max(self.until);
            match positions.get(&(chunk.offset, chunk.opened, chunk.thread)) {
                Some(own) => {
                    chunk.resume = Resume { at: own.at as usize, time, thread: own.thread }
                }
                // A thread's first chunk stays first, as source lines that are added later need.
                None if chunk.opened == 0 => {}
                None => chunk.resume.time = time,
            }
        }
    }

    /// Writes it beside the log, and frees the chunks that it stands for. Returns its size.
    pub fn store(&self, log: &Path) -> io::Result<u64> {
        let header = Header {
            magic: MAGIC,
            checksum: 0,
            positions: self.positions.len() as u32,
            until: self.until,
        };
        let mut bytes =
            [header.as_bytes(), self.positions.as_bytes(), &self.records.bytes].concat();
        let checksum = crc32fast::hash(&bytes[offset_of!(Header, positions)..]);
        bytes[offset_of!(Header, checksum)..offset_of!(Header, positions)]
            .copy_from_slice(checksum.as_bytes());
        let unfinished = log.with_extension("new");
        fs::write(&unfinished, &bytes)?;
        fs::rename(unfinished, Self::path(log))?;

        let (file, mut finished) = (File::options().read(true).write(true).open(log)?, [0; 4]);
        file.read_exact_at(&mut finished, offset_of!(FileHeader, finished) as u64)?;
        // A process that ends seals the chunks that its threads are still writing to.
        let is_open = u32::from_le_bytes(finished) != crate::ending::FINISHED;
        for position in self.positions.iter().filter(|own| own.is_at_end == 1 && is_open) {
            file.write_all_at(FREE_MAGIC.as_bytes(), position.offset)?;
        }
        Ok(bytes.len() as u64)
    }
}
