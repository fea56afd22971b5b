//! The collector for CUDA: `CUDA_INJECTION64_PATH=libdagprof_cuda.so`, and the same library in
//! `NVTX_INJECTION64_PATH` for ranges. It keeps the rules of the `collector` crate.

mod activity;
mod attachment;
mod buffers;
mod calls;
mod content;
mod devices;
mod execs;
mod launches;
mod libraries;
mod modes;
mod nodes;
mod nvtx;
mod other_tools;
mod outline;

use collector::Log;
use std::ffi::c_int;

static LOG: Log = Log::new("cuda");

/// The driver calls this from `cuInit`, before there is a context.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    LOG.guard(|| {
        if let Err(cause) = attachment::attach() {
            LOG.warn(&format!("CUDA is not traced: {cause}."));
        }
    });
    1
}
