//! What every collector needs to live in another program's process.
//!
//! The rules for code that runs there:
//! - Every entry from the program goes through [`Log::guard`], so no panic or `errno` escapes.
//! - Nothing happens until a runtime is used: no file, no thread, no message.
//! - Nothing is written to stdout, and nothing waits for a reader.
//! - No C++ runtime and no vendor library is linked.

mod forks;
mod lane;
pub mod loaded;
mod log;
mod stack;
mod stderr;

pub use log::Log;
pub use stderr::warn;

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even after a panic, which has turned tracing off and must not spread.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The bytes of a C string; none for a null pointer.
///
/// # Safety
/// `text` is null, or a C string that outlives the result.
pub unsafe fn c_bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text).to_bytes() } }
}

/// The elements of a C array; none for a null pointer.
///
/// # Safety
/// `first` is null, or points to `count` elements that outlive the result.
pub unsafe fn c_slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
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
