//! Notices when a signal's owner is about to use it again, or rings a doorbell.

use super::tables::{original, replace};
use super::{completion, producers};
use bindings::hsa::*;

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
