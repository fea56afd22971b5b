//! Follows PyTorch's operators while a graph is being captured, and its `record_function`s always:
//! one may begin before the capture does.

use super::libtorch::{Input, Libtorch, NEEDS_INPUTS, OPERATORS, Record, USER_RANGES};
use super::modules;
use crate::{Log, lock, markers, wants};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};
use trace_log::Extra;

pub struct Operator {
    record: Record,
    /// Counts the process's operators from 1.
    pub number: u32,
    pub name: SmallVec<[u8; 64]>,
    pub inputs: Option<Vec<Input>>,
}

static ATTACHED: OnceLock<(&'static Log, Libtorch)> = OnceLock::new();
/// The handle of the callback for operators, while a capture goes on.
static CALLBACK: Mutex<Option<u64>> = Mutex::new(None);
static CAPTURES: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// Innermost last.
    static RUNNING: RefCell<Vec<Operator>> = const { RefCell::new(Vec::new()) };
}

fn attach(log: &'static Log) -> Option<&'static Libtorch> {
    if ATTACHED.get().is_none() {
        let Some(torch) = Libtorch::find()? else {
            log.remark(
                "Nodes have no module or operator: this PyTorch lacks what dagprof asks it.",
            );
            return None;
        };
        if ATTACHED.set((log, torch)).is_ok() {
            let scopes = [USER_RANGES, OPERATORS];
            let scopes = &scopes[..1 + usize::from(wants(Extra::PyTorch))];
            ATTACHED.get()?.1.add_callback(begin_range, end_range, scopes);
        }
    }
    Some(&ATTACHED.get()?.1)
}

/// For when the program uses a GPU. Only the first time counts.
#[inline]
pub fn attach_once(log: &'static Log) {
    static HAS_TRIED: AtomicBool = AtomicBool::new(false);
    if !HAS_TRIED.load(Ordering::Relaxed) && !HAS_TRIED.swap(true, Ordering::Relaxed) {
        attach(log);
    }
}

/// For when a capture has begun or ended. `is_capturing` says whether any goes on.
pub fn set_capturing(log: &'static Log, is_capturing: fn() -> bool) {
    let Some(torch) = attach(log) else { return };
    let mut callback = lock(&CALLBACK);
    match (is_capturing(), *callback) {
        (true, None) => {
            CAPTURES.fetch_add(1, Ordering::Relaxed);
            *callback =
                Some(torch.add_callback(begin_operator, end_operator, &[OPERATORS, NEEDS_INPUTS]));
        }
        (false, Some(handle)) => {
            // SAFETY: PyTorch gave the handle. Operators that have begun keep their callbacks.
            unsafe { (torch.remove_callback)(handle) };
            *callback = None;
        }
        _ => {}
    }
}

/// The innermost module that the thread is in.
pub fn current_module() -> Option<Rc<str>> {
    modules::current_path(ATTACHED.get().map(|_| CAPTURES.load(Ordering::Relaxed))?)
}

pub fn with_current_operator<R>(read: impl FnOnce(&Operator) -> R) -> Option<R> {
    RUNNING.try_with(|running| running.borrow().last().map(read)).ok()?
}

unsafe extern "C-unwind" fn begin_range(context: *mut usize, record: Record) -> *mut usize {
    // SAFETY: PyTorch passes a place for the result, and the record.
    unsafe {
        context.write(0);
        if let Some((log, torch)) = ATTACHED.get() {
            log.guard(|| {
                markers::open(log, record as u64, torch.name(record), wants(Extra::PyTorch))
            });
        }
    }
    context
}

unsafe extern "C" fn end_range(record: Record, _: usize) {
    ATTACHED.get().map(|(log, _)| log.guard(|| markers::close(log, record as u64)));
}

/// Views and allocations. With the next, they are three in four of a model's operators, and
/// reading their inputs would be most of the labels' cost.
fn does_no_work(operator: &[u8]) -> bool {
    matches!(
        operator,
        b"_unsafe_view"
            | b"as_strided"
            | b"empty"
            | b"empty_like"
            | b"empty_strided"
            | b"expand"
            | b"narrow"
            | b"permute"
            | b"result_type"
            | b"select"
            | b"slice"
            | b"squeeze"
            | b"t"
            | b"transpose"
            | b"unsqueeze"
            | b"view"
    )
}

fn only_calls_others(operator: &[u8]) -> bool {
    matches!(
        operator,
        b"_to_copy" | b"contiguous" | b"linear" | b"matmul" | b"reshape" | b"resolve_conj" | b"to"
    )
}

unsafe extern "C-unwind" fn begin_operator(context: *mut usize, record: Record) -> *mut usize {
    static NUMBERS: AtomicU32 = AtomicU32::new(1);
    // SAFETY: PyTorch passes a place for the result.
    unsafe { context.write(0) };
    let Some((log, torch)) = ATTACHED.get().filter(|(log, _)| !log.is_off()) else {
        return context;
    };
    // SAFETY: the record is this callback's, here and below.
    let name = unsafe { torch.name(record) };
    let inputs = match name.strip_prefix(b"aten::") {
        Some(name) if does_no_work(name) => return context,
        Some(name) if only_calls_others(name) => None,
        // SAFETY: as above. An exception must not meet the guard, which would abort.
        _ => Some(unsafe { torch.inputs(record) }),
    };
    log.guard(|| {
        if with_current_operator(|_| ()).is_none() {
            modules::learn(CAPTURES.load(Ordering::Relaxed));
        }
        let (name, number) = (SmallVec::from_slice(name), NUMBERS.fetch_add(1, Ordering::Relaxed));
        RUNNING.try_with(|running| {
            running.borrow_mut().push(Operator { record, number, name, inputs })
        })
    });
    context
}

unsafe extern "C" fn end_operator(record: Record, _: usize) {
    let end =
        |running: &RefCell<Vec<Operator>>| running.borrow_mut().retain(|own| own.record != record);
    ATTACHED.get().map(|(log, _)| log.guard(|| RUNNING.try_with(end)));
}
