//! Keeps the collector's locks and threads from affecting the program.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even after a panic, which has turned tracing off and must not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `start_thread` with all signals blocked, so that the new thread inherits the mask and
/// never takes a signal that the program expects on a thread of its own.
pub fn without_signals<R>(start_thread: impl FnOnce() -> R) -> R {
    // SAFETY: the sets are valid, and only the calling thread's mask changes, until the end.
    unsafe {
        let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = start_thread();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}
