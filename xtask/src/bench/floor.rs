//! The floor: a timestamp and a 32-byte record into a file mapping.

use super::{in_empty, numbers, source};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;
use xtask::{compile, workspace};

pub struct Records {
    program: PathBuf,
    folder: PathBuf,
}

impl Records {
    pub fn new(folder: &Path) -> Result<Self> {
        let flags = [&format!("-I{}", source("").display()), "-llttng-ust", "-ldl", "-pthread"];
        let program = compile::openmp(&source("records.cc"), "records", false, &flags)?;
        Ok(Self { program, folder: folder.into() })
    }

    /// CPU nanoseconds for each record.
    pub fn measure(&self, way: &str, threads: u32) -> Result<f64> {
        let mut command = Command::new(&self.program);
        command.args([way, &threads.to_string()]).env("LTTNG_HOME", &self.folder);
        command.env("LD_LIBRARY_PATH", workspace::built("examples"));
        Ok(numbers(in_empty(&self.folder, &mut command)?)?[0])
    }

    pub fn floor(&self) -> Result<f64> {
        self.measure("floor", 1)
    }
}
