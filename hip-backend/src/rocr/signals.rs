//! Reads completion signals, and notices when their owner is about to use one again.

use super::completion;
use crate::LOG;
use bindings::hsa::*;
use std::sync::atomic::{AtomicI64, Ordering};

const USER_SIGNAL: i64 = 1;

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
                // SAFETY: the caller passes a live signal, and the arguments are passed on.
                unsafe {
                    if completion::borrows_any() && signal.handle != 0 && (*fields(signal)).kind == USER_SIGNAL {
                        LOG.guard(|| completion::return_signal(signal));
                    }
                    original!(core.$function(signal $(, $argument)*))
                }
            }
            change
        }) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        returning_first! {
            hsa_signal_destroy_fn => () -> hsa_status_t;
            hsa_signal_store_relaxed_fn hsa_signal_store_screlease_fn
            hsa_signal_silent_store_relaxed_fn hsa_signal_silent_store_screlease_fn
            hsa_signal_add_relaxed_fn hsa_signal_add_scacquire_fn
            hsa_signal_add_screlease_fn hsa_signal_add_scacq_screl_fn => (value) -> ();
            hsa_signal_exchange_relaxed_fn hsa_signal_exchange_scacquire_fn
            hsa_signal_exchange_screlease_fn hsa_signal_exchange_scacq_screl_fn => (value) -> i64;
            hsa_signal_cas_relaxed_fn hsa_signal_cas_scacquire_fn
            hsa_signal_cas_screlease_fn hsa_signal_cas_scacq_screl_fn => (expected, value) -> i64;
        }
    }
}
