//! Streams the records of one process's logs in the order in which they were written.

use crate::chunks::{Chunk, Resume};
use crate::entry::Entry;
use crate::kept::{Kept, Position, Records};
use crate::layout::{WORD, record_at, record_size};
use crate::reader::{LogReader, ReadError, WriterState};
use crate::record::{Record, is_timed};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

struct Cursor<'a> {
    log: usize,
    /// `None` for the log's kept part.
    chunk: Option<&'a Chunk>,
    /// Loaded when the merge reaches the chunk, and dropped at its end.
    bytes: Vec<u8>,
    at: usize,
    time: u64,
    thread: u32,
}

/// Holds one chunk in memory for each thread that was writing at the same time.
pub struct Merge<'a> {
    logs: &'a [LogReader],
    cursors: Vec<Cursor<'a>>,
    /// By time, then by place in the file, which keeps a thread's chunks in order.
    waiting: BinaryHeap<Reverse<(u64, usize)>>,
    current: Option<usize>,
    /// Records of an unknown kind or an impossible size, which were passed over.
    pub unreadable_records: u64,
    /// The size of the chunks that were passed over, since their checksum was wrong.
    pub damaged_bytes: u64,
}

impl<'a> Merge<'a> {
    pub fn new(logs: &'a [LogReader]) -> Self {
        let of_log = |(log, reader): (usize, &'a LogReader)| {
            let kept = (!reader.kept.records.bytes.is_empty()).then_some(None);
            kept.into_iter().chain(reader.chunks.iter().map(Some)).map(move |chunk| {
                let Resume { at, time, thread } = chunk.map(|own| own.resume).unwrap_or_default();
                Cursor { log, chunk, bytes: Vec::new(), at, time, thread }
            })
        };
        let cursors = Vec::from_iter(logs.iter().enumerate().flat_map(of_log));
        let is_unread = |(_, own): &(usize, &Cursor)| {
            own.time <= logs[own.log].horizon
                && !own.chunk.is_some_and(|chunk| chunk.ends_by(own.at))
        };
        let unread = cursors.iter().enumerate().filter(is_unread);
        let waiting = unread.map(|(index, at)| Reverse((at.time, index))).collect();
        Self { logs, cursors, waiting, current: None, unreadable_records: 0, damaged_bytes: 0 }
    }

    // Copying an entry out of the call takes longer than parsing it.
    #[inline(always)]
    pub fn next_entry(&mut self) -> Result<Option<Entry<'_>>, ReadError> {
        loop {
            let next_waiting = || self.waiting.pop().map(|Reverse((_, index))| index);
            let Some(index) = self.current.take().or_else(next_waiting) else { return Ok(None) };
            let cursor = &mut self.cursors[index];
            let log = &self.logs[cursor.log];
            if cursor.bytes.is_empty() {
                cursor.bytes = match cursor.chunk {
                    None => log.kept.records.bytes.clone(),
                    Some(chunk) => match log.read_chunk(chunk)? {
                        Some(records) => records,
                        None => {
                            self.damaged_bytes += chunk.size as u64;
                            continue;
                        }
                    },
                };
            }
            let Some((kind, length)) = record_at(&cursor.bytes, cursor.at) else {
                self.unreadable_records += u64::from(cursor.hides_records(log.state));
                cursor.bytes = Vec::new();
                continue;
            };
            let body = cursor.at + WORD..cursor.at + WORD + length;
            let Some(bytes) = cursor.bytes.get(body.clone()) else {
                self.unreadable_records += 1;
                cursor.bytes = Vec::new();
                continue;
            };
            if is_timed(kind)
                && let Some(time) = bytes.first_chunk()
            {
                cursor.time = cursor.time.max(u64::from_le_bytes(*time));
            }
            if cursor.time > log.horizon {
                cursor.bytes = Vec::new();
                continue;
            }
            if self.waiting.peek().is_some_and(|Reverse(next)| *next < (cursor.time, index)) {
                self.waiting.push(Reverse((cursor.time, index)));
                continue;
            }
            cursor.at += record_size(length);
            self.current = Some(index);
            match Record::parse(kind, bytes) {
                None => self.unreadable_records += 1,
                Some((Record::Thread(next), _)) => cursor.thread = next.thread,
                Some((Record::Tick(_), _)) => {}
                Some(_) => {
                    // Borrowed anew, since a borrow that leaves the loop may not start above.
                    let Cursor { log, thread, time, ref bytes, .. } = self.cursors[index];
                    let parsed = Record::parse(kind, &bytes[body]);
                    return Ok(parsed.map(|(record, tail)| Entry {
                        log,
                        thread,
                        time,
                        record,
                        tail,
                    }));
                }
            }
        }
    }
}

impl LogReader {
    /// All its records up to this time, as a kept part that drops nothing yet.
    pub fn gather(&self, until: u64) -> Result<Kept, ReadError> {
        let (logs, mut records) = ([self.up_to(until)], Records::default());
        let mut merge = Merge::new(&logs);
        while let Some(entry) = merge.next_entry()? {
            records.copy(&entry);
        }
        let position = |&Cursor { chunk, at, thread, .. }: &Cursor| {
            let chunk @ &Chunk { offset, opened, thread: opener, .. } = chunk.filter(|_| at > 0)?;
            Some(Position {
                offset,
                opened,
                opener,
                at: at as u32,
                thread,
                is_at_end: chunk.ends_by(at).into(),
            })
        };
        let positions = merge.cursors.iter().filter_map(position).collect();
        Ok(Kept { until: logs[0].horizon, records, positions })
    }
}

impl Cursor<'_> {
    /// A zero word ends a chunk. Only an interrupted writer leaves anything behind it.
    fn hides_records(&self, state: WriterState) -> bool {
        let rest = self.bytes.get(self.at..).unwrap_or_default();
        let unfinished_record = if state == WriterState::Finished { 256 } else { usize::MAX };
        rest.iter().skip(unfinished_record).any(|&byte| byte != 0)
    }
}
