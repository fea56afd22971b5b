//! A record as it is read.

use crate::record::Record;
use zerocopy::FromBytes;

pub struct Entry<'a> {
    /// The index of the log, whose ids the record uses.
    pub log: usize,
    pub thread: u32,
    /// Its place in the order: its own time, or that of the thread's last record with one.
    pub time: u64,
    pub record: Record<'a>,
    pub tail: &'a [u8],
}

impl Entry<'_> {
    /// The tail as a list.
    pub fn elements<T: FromBytes>(&self) -> impl Iterator<Item = T> {
        self.tail.chunks_exact(size_of::<T>()).filter_map(|bytes| T::read_from_bytes(bytes).ok())
    }
}
