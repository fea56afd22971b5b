//! What goes on beside the program: a thread that harvests times, and the last harvest at exit.

use super::tables::{is_attached, original};
use super::{completion, queues};
use crate::LOG;
use bindings::hsa::HSA_STATUS_SUCCESS;
use collector::{lock, without_signals};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(10);

/// Locked for a whole round, so that none begins once ROCr may be gone.
static IS_ALLOWED: Mutex<bool> = Mutex::new(true);

fn round() -> bool {
    let is_allowed = lock(&IS_ALLOWED);
    if *is_allowed {
        queues::check_for_bypasses();
        completion::harvest_all();
        LOG.flush_if_asked(completion::harvest_all);
    }
    *is_allowed
}

/// HIP 7 frees its commands at exit while ROCr's thread may still be running their handlers, and
/// then crashes. Tracing shifts the threads' timing, so we must not leave that race open.
fn wait_for_signal_handlers() {
    /// One turn of that thread takes in the new handlers, and the next runs them and their own.
    const TURNS: u32 = 3;
    /// The thread may be this one, or be in a callback of the program's.
    const PATIENCE: Duration = Duration::from_millis(500);
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count_turn(_: *mut c_void) {
        TAKEN.fetch_add(1, Ordering::Release);
    }
    let deadline = Instant::now() + PATIENCE;
    for turn in 0..TURNS {
        // SAFETY: ROCr has not shut down, and the function takes no data.
        let ask =
            || unsafe { original!(ext.hsa_amd_async_function_fn(Some(count_turn), null_mut())) };
        if !is_attached() || ask() != HSA_STATUS_SUCCESS {
            return;
        }
        while TAKEN.load(Ordering::Acquire) == turn && Instant::now() < deadline {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

pub fn start() {
    /// Runs before ROCr's own destructors. Calls after it harvest when they wait.
    extern "C" fn at_exit() {
        LOG.guard(|| {
            *lock(&IS_ALLOWED) = false;
            queues::check_for_bypasses();
            completion::drain_at_exit();
            wait_for_signal_handlers();
        });
    }
    let run = || {
        while LOG.guard(round) == Some(true) {
            std::thread::sleep(INTERVAL);
        }
    };
    // From now on, an abrupt end waits for that thread.
    LOG.flush_if_asked(|| ());
    // Without the thread, times are still harvested at each wait and at exit.
    let _ = without_signals(|| std::thread::Builder::new().name("dagprof".into()).spawn(run));
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(at_exit) };
}
