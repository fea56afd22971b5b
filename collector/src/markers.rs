//! The marks and ranges of ROCTx and NVTX.

use crate::periods::is_collecting;
use crate::{Log, lock};
use std::cell::RefCell;
use std::sync::Mutex;
use trace_log::record::{Marker, MarkerKind, RangeEnd};
use trace_log::{MAX_TAIL, now};

struct Range {
    /// 0 if it began while collection was paused: it labels nodes, and is not logged.
    id: u64,
    name: Box<[u8]>,
}

thread_local! {
    static NESTED: RefCell<Vec<Range>> = const { RefCell::new(Vec::new()) };
}

/// By the handle that the program got for each.
static STARTED: Mutex<Vec<(u64, Range)>> = Mutex::new(Vec::new());

fn begin(log: &'static Log, id: u64, kind: MarkerKind, name: &[u8]) -> Range {
    let id = if is_collecting() { id } else { 0 };
    if id != 0 {
        log.write(&Marker { time: now(), id, kind }, &name[..name.len().min(MAX_TAIL)]);
    }
    Range { id, name: name.into() }
}

fn end(log: &'static Log, range: Option<Range>) {
    if let Some(Range { id: id @ 1.., .. }) = range {
        log.write(&RangeEnd { time: now(), id }, &[]);
    }
}

pub fn mark(log: &'static Log, id: u64, text: &[u8]) {
    begin(log, id, MarkerKind::MARK, text);
}

pub fn push(log: &'static Log, id: u64, name: &[u8]) {
    let _ = NESTED.try_with(|nested| {
        nested.borrow_mut().push(begin(log, id, MarkerKind::THREAD_RANGE, name))
    });
}

pub fn pop(log: &'static Log) {
    end(log, NESTED.try_with(|nested| nested.borrow_mut().pop()).ok().flatten());
}

pub fn start(log: &'static Log, id: u64, handle: u64, name: &[u8]) {
    lock(&STARTED).push((handle, begin(log, id, MarkerKind::PROCESS_RANGE, name)));
}

pub fn stop(log: &'static Log, handle: u64) {
    let mut started = lock(&STARTED);
    let found = started.iter().rposition(|(own, _)| *own == handle);
    end(log, found.map(|index| started.remove(index).1));
}

/// The text that names the ranges open now, outermost first, each ended by a zero byte.
pub fn open_ranges(log: &'static Log) -> u32 {
    let mut names = Vec::new();
    let mut add = |range: &Range| names.extend(range.name.iter().chain(&[0]));
    lock(&STARTED).iter().for_each(|(_, range)| add(range));
    let _ = NESTED.try_with(|nested| nested.borrow().iter().for_each(add));
    log.text(&names)
}

/// For a forked child. The ranges that it inherits still label its nodes.
pub fn forget_ids() {
    let _ = NESTED.try_with(|nested| {
        nested.try_borrow_mut().map(|mut nested| nested.iter_mut().for_each(|range| range.id = 0))
    });
    if let Ok(mut started) = STARTED.try_lock() {
        started.iter_mut().for_each(|(_, range)| range.id = 0);
    }
}
