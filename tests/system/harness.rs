//! Builds the product and the test programs, and runs them in a folder of their own.

use crate::truth::{self, Ran};
use graph_model::{Dispatch, Launch, Process, ProcessLogs, Sink, Trace};
use serde_json::Value;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use tempfile::TempDir;
use xtask::packages::{self, DPCPP, HIP_6_1, OLDER_DPCPP, RUNTIMES, TEST_TOOLS};
use xtask::rocm::Rocm;
use xtask::{compile, workspace};

static READY: LazyLock<()> = LazyLock::new(|| {
    packages::install(&[RUNTIMES, TEST_TOOLS].concat()).unwrap();
    workspace::build().unwrap();
    for rocm in Rocm::ALL {
        let (name, version) = (rocm.name(), rocm.version().unwrap());
        let role = if rocm == *ROCM { ", for tests that choose none" } else { "" };
        // Past the test runner, which shows a test's output only if it fails.
        let line = format!("ROCm {name} has HIP {version}{role}\n");
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
});

pub static ROCM: LazyLock<Rocm> = LazyLock::new(|| Rocm::for_tests().unwrap());

pub fn built(name: &str) -> PathBuf {
    LazyLock::force(&READY);
    workspace::built(name)
}

pub fn source(name: &str) -> PathBuf {
    let example = workspace::root().join("examples").join(name);
    if example.exists() { example } else { workspace::root().join("tests/programs").join(name) }
}

/// Runs `make` once for each name.
pub fn made_once(name: &str, make: impl FnOnce() -> PathBuf) -> PathBuf {
    static MADE: LazyLock<Mutex<HashMap<String, Arc<OnceLock<PathBuf>>>>> =
        LazyLock::new(Mutex::default);
    LazyLock::force(&READY);
    let slot = MADE.lock().unwrap().entry(name.into()).or_default().clone();
    slot.get_or_init(make).clone()
}

/// The compiled form of a `.hip`, a SYCL `.cpp` or an OpenMP `.cc` file.
pub fn program(file: &str) -> PathBuf {
    program_for(*ROCM, file)
}

/// The linker's flags for ROCTx. Debian has AMD's, which lacks the two functions for pausing.
pub fn roctx(rocm: Rocm) -> Vec<String> {
    let (flags, real) = match rocm {
        Rocm::Pinned => (&[][..], None),
        _ => (&["-DONLY_PAUSES"][..], Some("-lroctx64".into())),
    };
    let stand_in = library_for(rocm, "roctx.hip", "roctx", flags);
    [format!("-Wl,{}", stand_in.display())].into_iter().chain(real).collect()
}

pub fn program_for(rocm: Rocm, file: &str) -> PathBuf {
    let hip = |name, extra: &[&str]| compile::hip_with(rocm, &source(file), name, extra).unwrap();
    let with_roctx = |name, extra: &[&str]| {
        hip(name, &[extra, &Vec::from_iter(roctx(rocm).iter().map(String::as_str))].concat())
    };
    let key = if file.ends_with(".hip") { format!("{rocm:?}/{file}") } else { file.into() };
    made_once(&key, || match file.rsplit_once('.').unwrap() {
        (name @ ("loops" | "markers" | "questions" | "regions" | "survivor"), _) => {
            with_roctx(name, &[])
        }
        ("replayed", _) => with_roctx("replayed", &["-lhiprtc"]),
        (name @ ("modules" | "named_kernel" | "partial" | "replayed_more"), _) => {
            hip(name, &["-lhiprtc"])
        }
        (name, _) if name.starts_with("rocr_") => {
            hip(name, &["-Wl,--as-needed", "-lhsa-runtime64"])
        }
        (name @ "rocblas", _) => hip(name, &["-lrocblas"]),
        (name @ "rccl", _) => hip(name, &["-lrccl"]),
        (name, "cc") => compile::openmp(&source(file), name, false, &[]).unwrap(),
        (name, "hip") => hip(name, &[]),
        _ => sycl_program(file, SyclBuild::Current),
    })
}

#[derive(Debug)]
pub enum SyclBuild {
    Current,
    Older,
    ForSimulator,
}

pub fn sycl_program(file: &str, build: SyclBuild) -> PathBuf {
    let name = format!("{}-{build:?}", file.trim_end_matches(".cpp"));
    let (dpcpp, flags) = match build {
        SyclBuild::Current => (&DPCPP, Vec::new()),
        SyclBuild::Older => (&OLDER_DPCPP, Vec::new()),
        SyclBuild::ForSimulator => (&DPCPP, compile::sycl_for_simulator()),
    };
    made_once(&name, || compile::sycl(dpcpp, &source(file), &name, &flags).unwrap())
}

/// A `.hip` file as a shared library, which needs HIP only if it calls it.
pub fn library(file: &str, name: &str, extra: &[&str]) -> PathBuf {
    library_for(*ROCM, file, name, extra)
}

pub fn library_for(rocm: Rocm, file: &str, name: &str, extra: &[&str]) -> PathBuf {
    let (name, flags) =
        (format!("lib{name}.so"), [&["-shared", "-fPIC", "-Wl,--as-needed"], extra].concat());
    let make = || compile::hip_with(rocm, &source(file), &name, &flags).unwrap();
    made_once(&format!("{rocm:?}/{name}"), make)
}

/// `SEEDS` asks a property test for more than its usual count.
pub fn seeds(usual: u32) -> std::ops::RangeInclusive<u32> {
    1..=std::env::var("SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// Without it, HIP 7 does small copies with a kernel.
pub const DMA_COPIES: &str = "GPU_FORCE_BLIT_COPY_SIZE=0";

/// The number of the only line in a program that holds `text`.
pub fn line_of(file: &str, text: &str) -> usize {
    let code = std::fs::read_to_string(source(file)).unwrap();
    let lines: Vec<_> = (1..).zip(code.lines()).filter(|(_, line)| line.contains(text)).collect();
    assert_eq!(lines.len(), 1, "{text} in {file}");
    lines[0].0
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| -> String { String::from_utf8(bytes).unwrap() };
        // Debian's HIP 7 gets this line from its ROCr at every exit, traced or not.
        let is_said = |line: &&str| !line.starts_with("Warning: Resource leak detected by Shared");
        let stderr = text(output.stderr).split_inclusive('\n').filter(is_said).collect();
        Self { status: output.status, stdout: text(output.stdout), stderr }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

pub struct Lab {
    folder: TempDir,
    pub rocm: Rocm,
    variables: Vec<(String, OsString)>,
}

/// Everything in a trace of one process.
pub struct Events {
    pub process: Process,
    pub launches: Vec<Launch>,
    pub plain: Vec<Dispatch>,
}

impl Events {
    pub fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        self.launches.iter().flat_map(|launch| &launch.dispatches).chain(&self.plain)
    }
}

#[derive(Default)]
struct Keeper(Vec<Launch>, Vec<Dispatch>);

impl Sink for Keeper {
    fn launch(&mut self, _: &Process, launch: &Launch) -> std::io::Result<()> {
        self.0.push(launch.clone());
        Ok(())
    }

    fn dispatch(&mut self, _: &Process, dispatch: &Dispatch) -> std::io::Result<()> {
        self.1.push(dispatch.clone());
        Ok(())
    }
}

impl Lab {
    pub fn new() -> Self {
        Self::on(*ROCM)
    }

    pub fn on(rocm: Rocm) -> Self {
        LazyLock::force(&READY);
        Self { folder: TempDir::new().unwrap(), rocm, variables: Vec::new() }
    }

    /// Takes `NAME=value` words.
    pub fn with(mut self, variables: &str) -> Self {
        let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        self.variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
        self
    }

    pub fn with_all(
        mut self,
        variables: impl IntoIterator<Item = (&'static str, OsString)>,
    ) -> Self {
        self.variables.extend(variables.into_iter().map(|(name, value)| (name.into(), value)));
        self
    }

    /// It runs the pinned release's programs.
    pub fn on_hip_6_1() -> Self {
        Self::on(Rocm::Pinned).with_all([(
            "LD_LIBRARY_PATH",
            std::env::join_paths([built(""), HIP_6_1.path("lib")]).unwrap(),
        )])
    }

    pub fn on_mock_hip_device(self) -> Self {
        self.with_all(compile::mock_hip_device())
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        self.folder.path().join(inside)
    }

    pub fn read(&self, inside: &str) -> String {
        std::fs::read_to_string(self.path(inside))
            .unwrap_or_else(|error| panic!("{inside}: {error}"))
    }

    /// Runs in this folder, on the simulator, and is killed if it hangs.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.rocm.on_simulator("timeout");
        command
            .args(["--foreground", "--signal=KILL", "90"])
            .arg(program)
            .current_dir(self.path(""));
        command.env("SIM_GPU_RECORD", self.path("ran.jsonl")).env_remove("DAGPROF_OUTPUT");
        command.envs(compile::opencl_cpu_device(&DPCPP));
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Arguments are words, here and below.
    pub fn untraced(&self, program: &Path, arguments: &str) -> Finished {
        Finished::of(
            self.command(program)
                .args(arguments.split_whitespace())
                .env("SIM_GPU_RECORD", self.path("untraced.jsonl")),
        )
    }

    pub fn dagprof(&self, arguments: &str) -> Finished {
        Finished::of(self.command(built("dagprof")).args(arguments.split_whitespace()))
    }

    pub fn trace_with(&self, flags: &str, program: &Path, arguments: &str) -> Finished {
        let mut command = self.command(built("dagprof"));
        Finished::of(
            command
                .args(flags.split_whitespace())
                .arg("--")
                .arg(program)
                .args(arguments.split_whitespace()),
        )
    }

    pub fn trace(&self, file: &str, arguments: &str) -> Finished {
        self.trace_with("", &self.program(file), arguments)
    }

    pub fn program(&self, file: &str) -> PathBuf {
        program_for(self.rocm, file)
    }

    pub fn text(&self) -> String {
        self.dagprof("report dagprof-trace").succeeded().stdout
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.dagprof("report dagprof-trace --format json").succeeded().stdout)
            .unwrap()
    }

    pub fn events(&self) -> Events {
        let [only] = self.events_of_each_process().try_into().ok().expect("one process");
        only
    }

    pub fn events_of_each_process(&self) -> Vec<Events> {
        let read = |logs: &ProcessLogs| {
            let mut keeper = Keeper::default();
            let process = logs.read(&mut keeper).unwrap();
            keeper.0.sort_by_key(|launch| launch.caller.call);
            Events { process, launches: keeper.0, plain: keeper.1 }
        };
        Trace::open(&self.path("dagprof-trace")).unwrap().processes.iter().map(read).collect()
    }

    /// The simulator's record of the traced run.
    pub fn ran(&self) -> Vec<Ran> {
        truth::parse(&self.read("ran.jsonl"))
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// One field of each object in a list.
pub fn each(objects: &Value, field: &str) -> Value {
    list(objects).iter().map(|object| object[field].clone()).collect()
}
