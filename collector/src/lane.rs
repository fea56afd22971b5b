//! The calling thread's place in the log. It has no Rust destructor, so it also serves calls that
//! the program makes while a thread or the process ends.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, take};
use std::sync::OnceLock;
use trace_log::record::Body;
use trace_log::{Lane, LogWriter};

struct ThreadLane {
    lane: RefCell<ManuallyDrop<Lane>>,
    will_retire: Cell<bool>,
}

thread_local! {
    static THREAD: ThreadLane = const {
        ThreadLane { lane: RefCell::new(ManuallyDrop::new(Lane::new())), will_retire: Cell::new(false) }
    };
}

static RETIREMENT: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

#[inline(always)]
pub fn append<B: Body>(writer: &'static LogWriter, body: &B, tail: &[u8]) {
    // SAFETY: it has no destructor, and the reference stays in this function. Unlike a closure,
    // this lets the record's size be known where it is copied.
    let thread = unsafe { &*THREAD.with(std::ptr::from_ref) };
    if !thread.will_retire.replace(true) {
        retire_at_thread_end(writer);
    }
    match thread.lane.try_borrow_mut() {
        Ok(mut lane) => lane.append(writer, body, tail),
        // A signal handler interrupted an append.
        Err(_) => writer.count_lost(1),
    }
}

/// For a forked child, which does not have the lane's mapping.
pub fn forget() {
    THREAD.with(|thread| {
        if let Ok(mut lane) = thread.lane.try_borrow_mut() {
            *lane = ManuallyDrop::new(Lane::new());
        }
        thread.will_retire.set(false);
    });
}

#[cold]
fn retire_at_thread_end(writer: &'static LogWriter) {
    let key = RETIREMENT.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is a valid place, and the library is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, Some(retire)) } == 0).then_some(key)
    });
    if let Some(key) = *key {
        // SAFETY: the key was created above.
        unsafe { libc::pthread_setspecific(key, std::ptr::from_ref(writer).cast()) };
    }
}

unsafe extern "C" fn retire(writer: *mut c_void) {
    THREAD.with(|thread| {
        if thread.will_retire.replace(false)
            && let Ok(mut lane) = thread.lane.try_borrow_mut()
        {
            // SAFETY: the key's value is a writer that is never freed.
            unsafe { &*writer.cast::<LogWriter>() }.retire(take(&mut **lane));
        }
    });
}
