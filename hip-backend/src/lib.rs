//! The collector for HIP and ROCr: `LD_PRELOAD=libdagprof_hip.so`.
//!
//! `graphs` writes down what the program declared, `rocr` what reached the GPU, and `record` an
//! archive for replay. Each depends on `base`, and on no other. `api` is where the program's calls
//! enter, and shows each call to the three. The rules of the `collector` crate hold throughout.

mod api;
mod base;
mod endings;
mod graphs;
mod record;
mod rocr;

use collector::Log;

static LOG: Log = Log::new("hip");

collector::export_annotations!(LOG);
