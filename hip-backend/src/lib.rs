//! The collector for HIP and ROCr: `LD_PRELOAD=libdagprof_hip.so`.
//!
//! `api` stands between the program and HIP, `graphs` writes down what the program declared, and
//! `rocr` writes down what reached the GPU. `record` writes an archive for replay. The rules
//! of the `collector` crate hold throughout.

mod api;
mod graphs;
mod markers;
mod record;
mod rocr;
mod settings;

use collector::Log;

static LOG: Log = Log::new("hip");
