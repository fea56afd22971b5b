//! `cargo xtask`: the demo, the tests and the simulator.

mod bench;
mod demo;
mod lint;

use anyhow::{Context, Result};
use clap::Parser;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;
use std::thread::{JoinHandle, spawn};
use xtask::packages::{
    self, CLANG_TIDY, DEBIAN_KEYRING, HIP_7_HEADERS, LINTERS, LTTNG_HEADERS, RUNTIMES, TEST_TOOLS,
};
use xtask::rocm::{self, Rocm};
use xtask::{dist, run, workspace};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Trace a HIP and a SYCL example, and print both reports
    Demo,
    /// Trace llama.cpp on a small model, on the simulator
    DemoLlama,
    /// Run the linters and every test
    Test,
    /// Run the tests that need an NVIDIA GPU, nvcc, Nsight, and PyTorch with transformers and pytest
    TestGpu {
        /// Measure what tracing costs there instead
        #[arg(long)]
        costs: bool,
    },
    /// Run the linters alone
    Lint,
    /// Measure what dagprof costs, beside baselines from the same run
    Bench {
        /// Only those whose name is given
        names: Vec<String>,
    },
    /// Build a tarball that runs from any folder, and a wheel, for glibc 2.28 and later
    Dist,
    /// Run a command on the simulated GPUs
    Sim {
        /// The release of ROCm that it sees
        #[arg(long, value_enum, default_value_t = Rocm::Pinned)]
        rocm: Rocm,
        #[arg(required = true, last = true)]
        command: Vec<OsString>,
    },
    /// Write the bindings again from the pinned headers
    Bindings,
}

fn install_everything() -> Result<()> {
    packages::install(
        &[RUNTIMES, TEST_TOOLS, &[&HIP_7_HEADERS, &CLANG_TIDY, &LINTERS, &LTTNG_HEADERS]].concat(),
    )
}

fn generate_bindings(arguments: &[&str]) -> Result<()> {
    // With the features of the whole workspace, it shares its crates with the tests.
    run(workspace::cargo().args(["build", "--workspace", "--example", "generate"]))?;
    run(std::process::Command::new(workspace::target_dir().join("debug/examples/generate"))
        .args(arguments))
}

/// All but the tests that use no HIP, choose their release, or are about what is done with a log.
fn test_again_on_hip_7() -> Result<()> {
    let others = "archives:: clients:: cuda:: damage:: diffs:: findings:: googletest:: installs:: jobs:: openmp:: \
        pages:: perfetto:: python:: pytorch:: questions:: servers:: source_lines:: steps:: sycl_ \
        _on_the_pinned_release _on_debians_hip_ _are_on_hip_6_1 _on_hip_7_";
    let mut cargo = workspace::cargo();
    cargo.env(rocm::VARIABLE, Rocm::Debian7.name());
    cargo.args(["test", "--workspace", "--test", "system", "--"]);
    run(cargo.args(others.split(' ').flat_map(|name| ["--skip", name])))
}

/// Installing and most linters use one core, and Cargo fills the rest.
fn lint_and_build() -> Result<()> {
    let joined = |thread: JoinHandle<Result<()>>| thread.join().expect("it returns its errors");
    let installing = spawn(install_everything);
    // It leaves a header that the linter of C++ reads.
    let linted = lint::rust();
    let linting = spawn(move || joined(installing).and_then(|()| lint::other_languages()));
    let built = linted.and_then(|()| workspace::build()).and_then(|()| test("--no-run"));
    let others = joined(linting);
    built.and(others)
}

fn test(flag: &str) -> Result<()> {
    run(workspace::cargo().args(["test", "--workspace", flag]))
}

fn main() -> ExitCode {
    let report = |error| eprintln!("xtask: {error:#}");
    perform(Task::parse()).map_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn perform(task: Task) -> Result<()> {
    match task {
        Task::Demo => demo::run(),
        Task::DemoLlama => demo::run_llama(),
        Task::Test => {
            lint_and_build()?;
            generate_bindings(&["--check"])?;
            test("--no-fail-fast")?;
            test_again_on_hip_7()
        }
        Task::TestGpu { costs } => {
            workspace::build()?;
            let words: &[_] = if costs {
                &["costs.py"]
            } else {
                &["-m", "pytest", "-rA", "-p", "no:cacheprovider"]
            };
            let mut python = std::process::Command::new("python3");
            python.arg("-B").args(words).current_dir(workspace::root().join("tests/gpu"));
            run(python.env("DAGPROF", workspace::built("dagprof")))
        }
        // Writing logs of gigabytes takes an optimized build.
        Task::Bench { names } if cfg!(debug_assertions) => {
            let again = "run --quiet --release --package xtask --example xtask -- bench";
            run(workspace::cargo().args(again.split(' ')).args(names))
        }
        Task::Bench { names } => install_everything().and_then(|()| bench::run(&names)),
        Task::Dist => {
            let folder = workspace::target_dir().join("dist");
            let built = [dist::build(&folder, &[])?, dist::build_wheel(&folder, &[])?];
            built.iter().for_each(|file| println!("{}", file.display()));
            Ok(())
        }
        Task::Lint => {
            lint::rust().and_then(|()| install_everything()).and_then(|()| lint::other_languages())
        }
        Task::Sim { rocm, command } => {
            if rocm != Rocm::Pinned {
                packages::install(&[&DEBIAN_KEYRING, rocm.package()])?;
            }
            run(workspace::cargo().args([
                "build",
                "--release",
                "--quiet",
                "--package",
                "sim-gpu",
            ]))?;
            let error = rocm.on_simulator(&command[0]).args(&command[1..]).exec();
            Err(error).with_context(|| format!("cannot run {}", command[0].display()))
        }
        Task::Bindings => install_everything().and_then(|()| generate_bindings(&[])),
    }
}
