//! What reached the GPU, seen as a tool that ROCr loads. It works with or without HIP.

mod agents;
mod allocations;
mod batch;
mod calls;
mod completion;
mod copies;
pub mod events;
mod executables;
mod packets;
mod producers;
mod queue;
mod queues;
mod ring;
mod scratch;
mod signal_hooks;
mod signals;
mod submitting;
mod tables;
mod timer;
mod whole_launch;

pub use completion::harvest;
pub use queues::has_followed_any as has_followed_any_queue;
pub use tables::was_attached;
pub use whole_launch::end_whole_launch;

use crate::LOG;
use crate::base::kernels;
use bindings::hsa::*;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, Ordering};
use tables::{original, replace};

static IS_FORKED_CHILD: AtomicBool = AtomicBool::new(false);

/// ROCr looks for this symbol in every loaded library.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 100;

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(
    api: *mut HsaApiTable,
    _: u64,
    _: u64,
    _: *const *const c_char,
) -> bool {
    let attach = || {
        // SAFETY: ROCr passes its table.
        unsafe { attach(api) }
            .inspect_err(|reason| LOG.warn(&format!("Dispatches are not traced: {reason}.")))
    };
    matches!(LOG.guard(attach), Some(Ok(())))
}

unsafe extern "C" fn shut_down() -> hsa_status_t {
    LOG.guard(completion::harvest_and_destroy_signals);
    // SAFETY: the call is passed on.
    unsafe { original!(core.hsa_shut_down_fn()) }
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    if !IS_FORKED_CHILD.load(Ordering::Relaxed) {
        queues::forget_all();
    }
    LOG.guard(|| {
        completion::stop();
        kernels::forget_all();
    });
    tables::detach();
}

/// # Safety
/// `api` is ROCr's table, which no other thread uses yet.
unsafe fn attach(api: *mut HsaApiTable) -> Result<(), String> {
    // SAFETY: the caller's promise.
    unsafe {
        let is_first = !was_attached();
        tables::keep_originals(api)?;
        let (core, ext) = ((*api).core_, (*api).amd_ext_);
        if is_first {
            turn_off_in_forked_children();
            timer::start();
        }
        agents::discover();
        completion::start();
        replace!(core, core: hsa_shut_down_fn => shut_down);
        executables::install(core);
        queues::install(core, ext);
        producers::install(core);
        signal_hooks::install(core);
        copies::install(ext);
        allocations::install(core, ext);
        scratch::install(api);
        calls::install(api);
    }
    Ok(())
}

/// A forked child cannot use its parent's GPU state, and our locks may be held in it.
fn turn_off_in_forked_children() {
    extern "C" fn turn_off() {
        LOG.turn_off();
        IS_FORKED_CHILD.store(true, Ordering::Relaxed);
        queues::forget_parents();
    }
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(turn_off)) };
}
