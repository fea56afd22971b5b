//! A simulated AMD kernel driver and two GPUs, preloaded under the unmodified ROCr and HIP.
//! `docs/simulator.md` is its manual.
//!
//! Device memory is host memory at the same address, and the simulator trusts the addresses that
//! the runtime gives it, as hardware does. What it does not understand ends the process.

mod clock;
mod driver;
mod drm;
mod files;
mod gpu;
mod topology;

use std::sync::{Mutex, MutexGuard};

fn fail(message: std::fmt::Arguments) -> ! {
    eprintln!("sim-gpu: {message}");
    std::process::abort()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(|_| fail(format_args!("an earlier failure left it broken")))
}
