//! The host's side: calls, streams, markers and allocations.

use crate::reader::Shared;
use crate::{Allocation, Call, CallKind, Caller, Label, Marker, MarkerKind, Span, Text};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use trace_log::{Entry, Record, record};

#[derive(Default)]
pub struct Callers {
    /// By handle.
    streams: FxHashMap<u64, u32>,
    streams_seen: u32,
    /// By id.
    open_ranges: BTreeMap<u64, Marker>,
    /// By thread, innermost last.
    nested_ranges: FxHashMap<u32, Vec<(u64, Text)>>,
    /// By thread: another runtime's work that it is at, and its id for that if it has one.
    pub enclosing: FxHashMap<u32, (u64, Option<Arc<Label>>)>,
    /// The agent of each allocation, by its address and whether that is a handle.
    allocated: FxHashMap<(u64, bool), u16>,
}

impl Callers {
    pub fn caller(&mut self, call: u64, thread: u32, stream: u64) -> Caller {
        let number = || {
            self.streams_seen += 1;
            self.streams_seen
        };
        let stream =
            if stream == 0 { 0 } else { *self.streams.entry(stream).or_insert_with(number) };
        let range =
            self.nested_ranges.get(&thread).and_then(|ranges| Some(ranges.last()?.1.clone()));
        let (enclosing, submission) = self.enclosing.get(&thread).cloned().unwrap_or_default();
        Caller { call: if call == 0 { enclosing } else { call }, thread, stream, range, submission }
    }

    pub fn play(&mut self, shared: &mut Shared, entry: &Entry) -> io::Result<()> {
        let thread = entry.thread;
        match entry.record {
            Record::StreamDestroyed(destroyed) => drop(self.streams.remove(&{ destroyed.stream })),
            Record::Call(&record::Call { time, start, id, function, status }) => {
                let (function, span) =
                    (shared.text(entry.log, function), Span { start, end: time });
                shared.sink.call(
                    &shared.process,
                    &Call { id, thread, function, span, status, kind: CallKind::Hip },
                )?;
            }
            Record::Marker(&record::Marker { time, id, kind }) => {
                let kind = match kind {
                    record::MarkerKind::THREAD_RANGE => MarkerKind::ThreadRange,
                    record::MarkerKind::PROCESS_RANGE => MarkerKind::ProcessRange,
                    _ => MarkerKind::Mark,
                };
                let (text, span) =
                    (String::from_utf8_lossy(entry.tail).into(), Span { start: time, end: time });
                let marker = Marker { id, thread, kind, text, span };
                if kind == MarkerKind::Mark {
                    return shared.sink.marker(&shared.process, &marker);
                }
                if kind == MarkerKind::ThreadRange {
                    self.nested_ranges.entry(thread).or_default().push((id, marker.text.clone()));
                }
                self.open_ranges.insert(id, marker);
            }
            Record::RangeEnd(end) => self.close_range(shared, end.id, end.time)?,
            Record::Allocation(record) => {
                let (is_release, is_virtual, address) =
                    (record.is_release == 1, record.is_virtual == 1, record.address);
                let agent = if is_release {
                    self.allocated.remove(&(address, is_virtual))
                } else {
                    self.allocated.insert((address, is_virtual), record.agent);
                    Some(record.agent)
                };
                let (caller, span) = (
                    self.caller(record.call, thread, record.stream),
                    Span { start: record.start, end: record.time },
                );
                let allocation = Allocation {
                    caller,
                    span,
                    is_release,
                    is_virtual,
                    address,
                    bytes: record.bytes,
                    agent,
                };
                shared.sink.allocation(&shared.process, &allocation)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn close_range(&mut self, shared: &mut Shared, id: u64, end: u64) -> io::Result<()> {
        let Some(mut range) = self.open_ranges.remove(&id) else {
            shared.skip_record();
            return Ok(());
        };
        self.nested_ranges.entry(range.thread).or_default().retain(|&(open, _)| open != id);
        range.span.end = end;
        shared.sink.marker(&shared.process, &range)
    }

    pub fn finish(&mut self, shared: &mut Shared) -> io::Result<()> {
        while let Some((&id, _)) = self.open_ranges.last_key_value() {
            self.close_range(shared, id, shared.process.span.end)?;
        }
        Ok(())
    }
}
