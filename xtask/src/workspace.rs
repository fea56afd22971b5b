//! Where the checkout and its build products are.

use crate::run;
use anyhow::Result;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// A program or library that `build` leaves.
pub fn built(file_name: &str) -> PathBuf {
    target_dir().join("release").join(file_name)
}

pub fn cargo() -> Command {
    builder(env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// Cargo, or a program that runs it.
pub fn builder(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut cargo = Command::new(program);
    cargo.current_dir(root()).env(SEPARATE_COLLECTORS, "1");
    // Build scripts watch these, so inheriting them from `cargo run` would cause rebuilds.
    for (name, _) in env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&*name);
        }
    }
    cargo
}

/// Builds the product and the simulator.
pub fn build() -> Result<()> {
    run(cargo().args(["build", "--release"]))
}

/// `program`, with the simulated driver in place of AMD's.
pub fn on_simulator(program: impl AsRef<std::ffi::OsStr>) -> Command {
    with_simulator(Command::new(program))
}

pub fn with_simulator(mut command: Command) -> Command {
    let mut preload = std::ffi::OsString::from(SIMULATOR);
    if let Some(existing) = env::var_os("LD_PRELOAD") {
        preload.extend([":".as_ref(), existing.as_os_str()]);
    }
    // By name and search path, since LD_PRELOAD cannot hold a path with a space.
    let mut search_path = built("").into_os_string();
    if let Some(existing) = env::var_os("LD_LIBRARY_PATH") {
        search_path.extend([":".as_ref(), existing.as_os_str()]);
    }
    command.env("LD_PRELOAD", preload).env("LD_LIBRARY_PATH", search_path);
    command
}

/// Keeps a build from making a second copy of the collectors, to carry inside the program.
pub const SEPARATE_COLLECTORS: &str = "DAGPROF_SEPARATE_COLLECTORS";
pub const SIMULATOR: &str = "libsim_gpu.so";
