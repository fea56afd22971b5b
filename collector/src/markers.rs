//! The marks and ranges of ROCTx, NVTX, Kokkos and Python.

use crate::periods::is_collecting;
use crate::{Log, lock};
use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use trace_log::record::{Marker, MarkerKind, RangeEnd};
use trace_log::{MAX_TAIL, now};

struct Range {
    /// 0 if it only labels nodes and is not logged, as while collection is paused.
    id: u64,
    /// What the program ends it by. 0 for one that is popped.
    handle: u64,
    name: Box<[u8]>,
}

thread_local! {
    static NESTED: RefCell<Vec<Range>> = const { RefCell::new(Vec::new()) };
}

static STARTED: Mutex<Vec<Range>> = Mutex::new(Vec::new());

fn begin(log: &'static Log, id: u64, kind: MarkerKind, name: &[u8]) -> Range {
    let id = if is_collecting() { id } else { 0 };
    if id != 0 {
        log.write(&Marker { time: now(), id, kind }, &name[..name.len().min(MAX_TAIL)]);
    }
    Range { id, handle: 0, name: name.into() }
}

fn end(log: &'static Log, range: Option<Range>) {
    if let Some(Range { id: id @ 1.., .. }) = range {
        log.write(&RangeEnd { time: now(), id }, &[]);
    }
}

pub fn mark(log: &'static Log, id: u64, text: &[u8]) {
    begin(log, id, MarkerKind::MARK, text);
}

/// For a marker that is no call of a runtime's. It is above their ids.
pub fn new_id() -> u64 {
    static IDS: AtomicU64 = AtomicU64::new(1 << 41);
    IDS.fetch_add(1, Ordering::Relaxed)
}

fn nest(range: Range) {
    let _ = NESTED.try_with(|nested| nested.borrow_mut().push(range));
}

fn take(ranges: &mut Vec<Range>, handle: u64) -> Option<Range> {
    ranges.iter().rposition(|own| own.handle == handle).map(|index| ranges.remove(index))
}

pub fn push(log: &'static Log, id: u64, name: &[u8]) {
    nest(begin(log, id, MarkerKind::THREAD_RANGE, name));
}

pub fn pop(log: &'static Log) {
    close(log, 0);
}

/// Begins a range of the thread's that need not end before those around it.
pub fn open(log: &'static Log, handle: u64, name: &[u8], is_logged: bool) {
    let id = if is_logged { new_id() } else { 0 };
    nest(Range { handle, ..begin(log, id, MarkerKind::THREAD_RANGE, name) });
}

pub fn close(log: &'static Log, handle: u64) {
    end(log, NESTED.try_with(|nested| take(&mut nested.borrow_mut(), handle)).ok().flatten());
}

pub fn start(log: &'static Log, id: u64, handle: u64, name: &[u8]) {
    lock(&STARTED).push(Range { handle, ..begin(log, id, MarkerKind::PROCESS_RANGE, name) });
}

pub fn stop(log: &'static Log, handle: u64) {
    end(log, take(&mut lock(&STARTED), handle));
}

/// The text that names the ranges open now, outermost first, each ended by a zero byte.
pub fn open_ranges(log: &'static Log) -> u32 {
    let mut names = Vec::new();
    let mut add = |range: &Range| names.extend(range.name.iter().chain(&[0]));
    lock(&STARTED).iter().for_each(&mut add);
    let _ = NESTED.try_with(|nested| nested.borrow().iter().for_each(add));
    log.text(&names)
}

/// For a forked child. The ranges that it inherits still label its nodes.
pub fn forget_ids() {
    let _ = NESTED.try_with(|nested| {
        nested.try_borrow_mut().map(|mut nested| nested.iter_mut().for_each(|range| range.id = 0))
    });
    if let Ok(mut started) = STARTED.try_lock() {
        started.iter_mut().for_each(|range| range.id = 0);
    }
}
