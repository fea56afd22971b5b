//! Reads completion signals.

use bindings::hsa::*;
use std::sync::atomic::{AtomicI64, Ordering};

const DOORBELL: i64 = -1;
const LEGACY_DOORBELL: i64 = -2;

/// A signal's handle is the address of the part that the GPU writes.
fn fields(signal: hsa_signal_t) -> *mut amd_signal_t {
    signal.handle as *mut amd_signal_t
}

/// # Safety
/// `signal` is live.
pub unsafe fn value(signal: hsa_signal_t) -> i64 {
    // SAFETY: the caller's promise; the value is only ever touched atomically.
    unsafe { AtomicI64::from_ptr(&raw mut (*fields(signal)).__bindgen_anon_1.value) }
        .load(Ordering::Acquire)
}

/// # Safety
/// `signal` is null or live.
#[inline]
pub unsafe fn is_hardware_doorbell(signal: hsa_signal_t) -> bool {
    // SAFETY: the caller's promise.
    signal.handle != 0 && matches!(unsafe { (*fields(signal)).kind }, DOORBELL | LEGACY_DOORBELL)
}

/// Whether the GPU wrote both times. ROCr would convert a 0 into a time that looks real.
///
/// # Safety
/// `signal` is live, and its dispatch has completed.
pub unsafe fn has_times(signal: hsa_signal_t) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (*fields(signal)).start_ts != 0 && (*fields(signal)).end_ts != 0 }
}

/// # Safety
/// `signal` is live, ours, and in no packet.
pub unsafe fn rearm(signal: hsa_signal_t) {
    // SAFETY: the caller's promise.
    unsafe {
        let fields = &mut *fields(signal);
        (fields.start_ts, fields.end_ts, fields.__bindgen_anon_1.value) = (0, 0, 1);
    }
}
