//! The collector for CUDA: `CUDA_INJECTION64_PATH=libdagprof_cuda.so`, and the same library in
//! `NVTX_INJECTION64_PATH` for ranges. It keeps the rules of the `collector` crate.

mod activity;
mod attachment;
mod buffers;
mod calls;
mod content;
mod devices;
mod execs;
mod injection;
mod launches;
mod libraries;
mod modes;
mod nodes;
mod nvtx;
mod other_tools;
mod outline;

use collector::Log;

static LOG: Log = Log::new("cuda");

collector::export_annotations!(LOG);
