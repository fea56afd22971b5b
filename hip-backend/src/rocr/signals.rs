//! Reads completion signals, and notices when their owner is about to use one again.

use super::{completion, producers};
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

/// # Safety
/// `core` is ROCr's table, during `OnLoad`.
pub unsafe fn install(core: *mut CoreApiTable) {
    macro_rules! returning_first {
        ($($($function:ident)* => $arguments:tt -> $result:ty;)*) => {
            $($(returning_first!($function $arguments -> $result);)*)*
        };
        ($function:ident ($($argument:ident),*) -> $result:ty) => { replace!(core, core: $function => {
            unsafe extern "C" fn change(signal: hsa_signal_t $(, $argument: i64)*) -> $result {
                completion::return_signal(signal);
                // SAFETY: the arguments are passed on.
                unsafe { original!(core.$function(signal $(, $argument)*)) }
            }
            change
        }) };
    }
    macro_rules! storing {
        ($($function:ident)*) => { replace!(core, core: $($function => {
            unsafe extern "C" fn store(signal: hsa_signal_t, value: i64) {
                completion::return_signal(signal);
                // SAFETY: the caller passes a live signal.
                unsafe {
                    if let Some(value) = producers::value_to_store(signal, value) {
                        original!(core.$function(signal, value));
                    }
                }
            }
            store
        }),*) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        storing! {
            hsa_signal_store_relaxed_fn hsa_signal_store_screlease_fn
            hsa_signal_silent_store_relaxed_fn hsa_signal_silent_store_screlease_fn
        }
        returning_first! {
            hsa_signal_destroy_fn => () -> hsa_status_t;
            hsa_signal_add_relaxed_fn hsa_signal_add_scacquire_fn
            hsa_signal_add_screlease_fn hsa_signal_add_scacq_screl_fn => (value) -> ();
            hsa_signal_exchange_relaxed_fn hsa_signal_exchange_scacquire_fn
            hsa_signal_exchange_screlease_fn hsa_signal_exchange_scacq_screl_fn => (value) -> i64;
            hsa_signal_cas_relaxed_fn hsa_signal_cas_scacquire_fn
            hsa_signal_cas_screlease_fn hsa_signal_cas_scacq_screl_fn => (expected, value) -> i64;
        }
    }
}
