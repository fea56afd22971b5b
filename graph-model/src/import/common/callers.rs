//! The host's side: calls, streams, markers and allocations.

use crate::event::{CallStart, Event};
use crate::import::Context;
use crate::model::{Allocation, Call, CallKind, CallSite, Caller, Marker, MarkerKind, Span};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;
use symbols::{StackId, Text};
use trace_log::calls::Api;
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
    /// The agent of each allocation, by its address and whether that is a handle.
    allocated: FxHashMap<(u64, bool), u16>,
    /// By thread: its last call whose kernels a library has a name for.
    names: FxHashMap<u32, (u64, Text)>,
    /// By the stack, and the text of the function's name.
    sites: FxHashMap<(StackId, u32), Arc<CallSite>>,
}

impl Callers {
    pub fn stream(&mut self, handle: u64) -> u32 {
        let number = || {
            self.streams_seen += 1;
            self.streams_seen
        };
        if handle == 0 { 0 } else { *self.streams.entry(handle).or_insert_with(number) }
    }

    pub fn caller(&mut self, context: &Context, call: u64, thread: u32, stream: u64) -> Caller {
        let stream = self.stream(stream);
        let range =
            self.nested_ranges.get(&thread).and_then(|ranges| Some(ranges.last()?.1.clone()));
        let enclosing = context.enclosing.get(&thread).and_then(Option::as_ref);
        let call = enclosing.filter(|_| call == 0).map_or(call, |work| work.call);
        Caller { call, thread, stream, range, submission: enclosing.map(|work| work.label.clone()) }
    }

    /// What a library calls the caller's kernels.
    pub fn kernel_name(&self, caller: &Caller) -> Option<Text> {
        self.names
            .get(&caller.thread)
            .filter(|(call, _)| *call == caller.call)
            .map(|own| own.1.clone())
    }

    pub fn import(&mut self, entry: &Entry, context: &mut Context) -> bool {
        let thread = entry.thread;
        match entry.record {
            Record::StreamDestroyed(destroyed) => drop(self.streams.remove(&{ destroyed.stream })),
            Record::Call(&record::Call { time, start, id, function, status }) => {
                let api = context.signatures.api(entry.log, function).map(Api::name);
                let function = context.definitions.text(entry.log, function);
                let arguments = context.signatures.arguments(entry, &function);
                let (span, kind) = (Span { start, end: time }, CallKind::Function);
                let call = Call { id, thread, function, span, status, kind, api };
                context.emit(Event::of_call(call, arguments));
            }
            Record::CallName(&record::CallName { call, name, .. }) => {
                self.names.insert(thread, (call, context.definitions.text(entry.log, name)));
            }
            Record::CallBegan(&record::CallBegan { time, call: id, function, stack, role }) => {
                let stack = StackId { log: entry.log, number: stack };
                let mut describe = || CallSite {
                    function: context.definitions.text(entry.log, function),
                    site: context.definitions.site(stack),
                    role: role.into(),
                };
                let site = self
                    .sites
                    .entry((stack, function))
                    .or_insert_with(|| describe().into())
                    .clone();
                context.emit(Event::CallBegan(CallStart { id, thread, time, site }));
            }
            Record::CallEnded(ended) => context.emit(Event::CallEnded(thread, ended.time)),
            Record::Marker(&record::Marker { time, id, kind }) => {
                let kind = match kind {
                    record::MarkerKind::THREAD_RANGE => MarkerKind::ThreadRange,
                    record::MarkerKind::PROCESS_RANGE => MarkerKind::ProcessRange,
                    _ => MarkerKind::Mark,
                };
                let (text, span) = (String::from_utf8_lossy(entry.tail).into(), Span::at(time));
                let marker = Marker { id, thread, kind, text, span };
                if kind == MarkerKind::Mark {
                    context.emit(Event::Marker(marker));
                    return true;
                }
                if kind == MarkerKind::ThreadRange {
                    self.nested_ranges.entry(thread).or_default().push((id, marker.text.clone()));
                }
                self.open_ranges.insert(id, marker);
            }
            Record::RangeEnd(end) => self.close_range(context, end.id, end.time),
            Record::Allocation(record @ &record::Allocation { address, bytes, .. }) => {
                let (is_release, is_virtual) = (record.is_release == 1, record.is_virtual == 1);
                let agent = if is_release {
                    self.allocated.remove(&(address, is_virtual))
                } else {
                    self.allocated.insert((address, is_virtual), record.agent);
                    Some(record.agent)
                };
                let caller = self.caller(context, record.call, thread, record.stream);
                let span = Span { start: record.start, end: record.time };
                let new =
                    Allocation { caller, span, is_release, is_virtual, address, bytes, agent };
                context.emit(Event::Allocation(new));
            }
            _ => return false,
        }
        true
    }

    fn close_range(&mut self, context: &mut Context, id: u64, end: u64) {
        let Some(mut range) = self.open_ranges.remove(&id) else {
            return context.skip_record();
        };
        self.nested_ranges.entry(range.thread).or_default().retain(|&(open, _)| open != id);
        range.span.end = end;
        context.emit(Event::Marker(range));
    }

    pub fn finish(mut self, end: u64, context: &mut Context) {
        while let Some((&id, _)) = self.open_ranges.last_key_value() {
            self.close_range(context, id, end);
        }
    }
}
