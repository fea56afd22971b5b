//! The pinned runtimes, and how to build and run programs on them.
//! `cargo xtask`, the tests and the bindings generator share this.
#![forbid(unsafe_code)]

pub mod browser;
pub mod circles;
pub mod compile;
pub mod debian;
pub mod dist;
pub mod llama;
pub mod packages;
pub mod rocm;
pub mod workspace;

use anyhow::{Context, Result, ensure};
use std::process::Command;

/// Runs `command` to its end, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
