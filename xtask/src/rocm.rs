//! The releases of ROCm that programs are built with, and run on.

use crate::packages::{DEBIAN_ROCM_6, DEBIAN_ROCM_7, HIP, Package};
use crate::{debian, workspace};
use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

/// Names the release for tests that do not choose one.
pub const VARIABLE: &str = "DAGPROF_TEST_ROCM";
const DEBIAN_LIBRARIES: &str = "/usr/lib/x86_64-linux-gnu";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Rocm {
    /// HIP 6.3.3, from conda-forge
    Pinned,
    /// HIP 6, from Debian's sid, with llama.cpp and rocBLAS
    Debian6,
    /// HIP 7, from Debian's experimental, with RCCL
    Debian7,
}

impl Rocm {
    pub const ALL: [Self; 3] = [Self::Pinned, Self::Debian6, Self::Debian7];

    pub fn name(self) -> &'static str {
        ["pinned", "debian6", "debian7"][self as usize]
    }

    pub fn for_tests() -> Result<Self> {
        let name = std::env::var(VARIABLE).unwrap_or(Self::Pinned.name().into());
        let named = Self::ALL.into_iter().find(|rocm| rocm.name() == name);
        named.with_context(|| format!("{VARIABLE} takes {:?}", Self::ALL.map(Self::name)))
    }

    pub fn package(self) -> &'static Package {
        [&HIP, &DEBIAN_ROCM_6, &DEBIAN_ROCM_7][self as usize]
    }

    /// Where a command of this release finds one of its libraries.
    pub fn library(self, name: &str) -> PathBuf {
        let folder = if self == Self::Pinned { HIP.path("lib") } else { DEBIAN_LIBRARIES.into() };
        folder.join(name)
    }

    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        match self {
            Self::Pinned => Command::new(program),
            _ => debian::command_in(&self.package().path(""), program),
        }
    }

    pub fn on_simulator(self, program: impl AsRef<OsStr>) -> Command {
        workspace::with_simulator(self.command(program))
    }

    /// HIP's, from the name of its library. Debian's move, and it is an error if one has moved on
    /// to another major release.
    pub fn version(self) -> Result<String> {
        let inside = if self == Self::Pinned { "lib" } else { &DEBIAN_LIBRARIES[1..] };
        let major = if self == Self::Debian7 { 7 } else { 6 };
        let link = self.package().path(inside).join(format!("libamdhip64.so.{major}"));
        ensure!(link.exists(), "{} has no HIP {major}: {} is missing", self.name(), link.display());
        let file = link.canonicalize()?.to_string_lossy().into_owned();
        Ok(file.rsplit(".so.").next().unwrap_or_default().into())
    }
}
