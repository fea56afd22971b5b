//! What goes on beside the program: a thread that harvests times, and the last harvest at exit.

use super::{completion, queues};
use crate::LOG;
use collector::{lock, without_signals};
use std::sync::Mutex;
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(10);

/// Locked for a whole round, so that none begins once ROCr may be gone.
static IS_ALLOWED: Mutex<bool> = Mutex::new(true);

fn round() -> bool {
    let is_allowed = lock(&IS_ALLOWED);
    if *is_allowed {
        queues::check_for_bypasses();
        completion::harvest_all();
    }
    *is_allowed
}

pub fn start() {
    /// Runs before ROCr's own destructors. Calls after it harvest when they wait.
    extern "C" fn at_exit() {
        LOG.guard(|| {
            *lock(&IS_ALLOWED) = false;
            queues::check_for_bypasses();
            completion::drain_at_exit();
        });
    }
    let run = || {
        while LOG.guard(round) == Some(true) {
            std::thread::sleep(INTERVAL);
        }
    };
    // Without the thread, times are still harvested at each wait and at exit.
    let _ = without_signals(|| std::thread::Builder::new().name("dagprof".into()).spawn(run));
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(at_exit) };
}
