//! A bounded log, which uses its chunks again once another process has freed them.

use crate::layout::{FREE_MAGIC, MAX_CHUNK, PAGE};
use crate::mapping::Mapping;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The bytes that a log and its [kept part](crate::Kept) may take together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound(u64);

impl Bound {
    pub const LEAST: u64 = 256 << 10;

    /// `None` below the least.
    pub fn new(bytes: u64) -> Option<Self> {
        (bytes >= Self::LEAST).then_some(Self(bytes.min(u64::from(u32::MAX) * PAGE as u64)))
    }

    pub fn bytes(self) -> u64 {
        self.0
    }

    /// Once the events exceed the second, old ones are dropped down to the first. The rest of the
    /// file is for what the program writes meanwhile.
    pub fn of_events(self) -> [u64; 2] {
        [self.0 / 4, self.0 / 8 * 3]
    }

    /// There are two copies of it while it is replaced.
    pub fn of_kept_part(self) -> u64 {
        self.0 / 8
    }

    pub(crate) fn of_chunk(self) -> usize {
        ((self.0 / 64).min(MAX_CHUNK as u64) as usize / PAGE).max(1) * PAGE
    }

    /// The last eighth is for records that need a larger chunk than the others.
    fn of_file(self, chunk: usize) -> u64 {
        self.0 / 8 * if chunk > self.of_chunk() { 6 } else { 5 }
    }
}

pub struct Ring {
    pub bound: Bound,
    /// Each one's offset and size.
    chunks: Vec<(u64, usize)>,
    next: usize,
}

impl Ring {
    pub fn new(bound: Bound) -> Self {
        Self { bound, chunks: Vec::new(), next: 0 }
    }

    /// Returns whether a file of this length may get a new chunk, which is then noted.
    pub fn grows(&mut self, length: u64, size: usize) -> bool {
        let fits = length + size as u64 <= self.bound.of_file(size);
        if fits {
            // The file may have failed to get the last one.
            self.chunks.pop_if(|&mut (offset, _)| offset == length);
            self.chunks.push((length, size));
        }
        fits
    }

    pub fn reuse(&mut self, file: &File, needed: usize) -> io::Result<Mapping> {
        for _ in 0..self.chunks.len() {
            let ((offset, size), mut magic) = (self.chunks[self.next % self.chunks.len()], [0; 4]);
            self.next += 1;
            file.read_exact_at(&mut magic, offset)?;
            if size >= needed && magic == FREE_MAGIC.to_le_bytes() {
                return Mapping::of_existing(file, offset, size);
            }
        }
        Err(io::Error::new(io::ErrorKind::QuotaExceeded, "it is as large as --keep allows"))
    }
}
