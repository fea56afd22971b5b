//! ROCr's functions for writing to a queue: those for its write index, and its doorbell.

use super::queue::Reservation;
use super::tables::{original, replace};
use super::{queues, signals};
use crate::LOG;
use bindings::hsa::*;
use std::sync::atomic::{AtomicBool, Ordering};

/// # Safety
/// `core` is ROCr's table, during `OnLoad`.
pub unsafe fn install(core: *mut CoreApiTable) {
    macro_rules! on_followed_queues {
        ($($($function:ident)* => $arguments:tt -> $result:ty = $ours:expr;)*) => {
            $($(on_followed_queues!($function $arguments -> $result = $ours);)*)*
        };
        ($function:ident ($($argument:ident),*) -> $result:ty = $ours:expr) => {
            replace!(core, core: $function => {
                unsafe extern "C" fn hook(handle: *const hsa_queue_t $(, $argument: u64)*) -> $result {
                    // SAFETY: the caller passes a live queue, and the arguments are passed on.
                    unsafe {
                        (queues::with_handle(handle).and_then($ours))
                            .unwrap_or_else(|| original!(core.$function(handle $(, $argument)*)))
                    }
                }
                hook
            })
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        on_followed_queues! {
            hsa_queue_load_write_index_relaxed_fn hsa_queue_load_write_index_scacquire_fn
                => () -> u64 = |queue| queue.write_index();
            hsa_queue_add_write_index_relaxed_fn hsa_queue_add_write_index_scacquire_fn
            hsa_queue_add_write_index_screlease_fn hsa_queue_add_write_index_scacq_screl_fn
                => (count) -> u64 = |queue| queue.reserve(Reservation::Add(count));
            hsa_queue_store_write_index_relaxed_fn hsa_queue_store_write_index_screlease_fn
                => (index) -> () = |queue| queue.reserve(Reservation::Store(index)).map(drop);
            hsa_queue_cas_write_index_relaxed_fn hsa_queue_cas_write_index_scacquire_fn
            hsa_queue_cas_write_index_screlease_fn hsa_queue_cas_write_index_scacq_screl_fn
                => (expected, index) -> u64
                = |queue| queue.reserve(Reservation::Swap { expected, index });
        }
    }
}

/// What to store in `signal` in place of `value`. That differs for a followed queue's doorbell,
/// which gets nothing until there is a whole packet.
///
/// # Safety
/// `signal` is null or live.
#[inline]
pub unsafe fn value_to_store(signal: hsa_signal_t, value: i64) -> Option<i64> {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    if let Some(queue) = queues::with_doorbell(signal) {
        return queue.hand_on(value as u64).map_or(Some(value), |last| Some(last? as i64));
    }
    // SAFETY: the caller's promise.
    if unsafe { signals::is_hardware_doorbell(signal) } && !REPORTED.swap(true, Ordering::Relaxed) {
        let sentence = "Work went through a queue that was made in a way that dagprof does not \
            know, or is not a GPU's. It was not traced.";
        LOG.guard(|| LOG.notice(sentence));
    }
    Some(value)
}
