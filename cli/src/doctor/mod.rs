//! `dagprof doctor`: the runtimes on this machine, and what would stop them from being traced.

mod libraries;
mod self_check;

pub use self_check::run_graph;

use crate::installation;
use anyhow::Result;
use libraries::{Library, SearchPath, on_path};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

const GPU_DRIVER: &str = "/dev/kfd";

#[derive(Default)]
struct Findings {
    rows: Vec<(&'static str, String)>,
    problems: Vec<String>,
}

pub fn run() -> Result<ExitCode> {
    let (mut found, search) = (Findings::default(), SearchPath::of_this_machine());
    found.own_needs();
    found.hip(&search);
    found.sycl(&search);
    found.openmp(&search);
    found.launchers();

    let mut out = std::io::stdout().lock();
    for (topic, text) in &found.rows {
        writeln!(out, "{topic:<18}{text}")?;
    }
    if found.problems.is_empty() {
        writeln!(out, "\nNothing was found that would stop tracing.")?;
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(out, "\nWhat would stop tracing:")?;
    found.problems.iter().try_for_each(|problem| writeln!(out, "- {problem}"))?;
    Ok(ExitCode::FAILURE)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

impl Findings {
    fn problem_if(&mut self, is_so: bool, problem: impl Into<String>) {
        self.problems.extend(is_so.then(|| problem.into()));
    }

    fn library(&mut self, topic: &'static str, found: Option<Library>) -> Option<Library> {
        let describe = |it: &Library| {
            format!("{}, {}", it.version().unwrap_or("no version in its name"), it.path.display())
        };
        self.rows.push((topic, found.as_ref().map_or("not found".into(), describe)));
        found
    }

    fn own_needs(&mut self) {
        self.rows.push(("dagprof", env!("CARGO_PKG_VERSION").into()));
        match installation::collectors_folder() {
            Ok(folder) => self.rows.push(("Collectors", folder.display().to_string())),
            Err(error) => self.problems.push(format!("{error:#}")),
        }
        let output =
            std::path::absolute(variable(trace_log::OUTPUT_VARIABLE)).unwrap_or(".".into());
        let existing = output.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        if let Err(error) = tempfile::tempfile_in(existing) {
            self.problems.push(format!(
                "No trace can be written in {}: {error}. Name a folder with -d.",
                existing.display()
            ));
        }
        let limit = trace_log::file_size_limit();
        self.problem_if(limit < 1 << 30, format!("A log ends at {limit} bytes, by `ulimit -f`."));
    }

    fn hip(&mut self, search: &SearchPath) {
        let hip = self.library("HIP", search.find("libamdhip64"));
        let near = hip.as_ref().map(|hip| search.starting_at(hip.folder()));
        self.library("ROCr", near.as_ref().unwrap_or(search).find("libhsa-runtime64"));
        let Some(hip) = hip else { return };
        let major = hip.version().and_then(|version| version.split('.').next());
        self.problem_if(
            major.is_some_and(|it| it != "6" && it != "7"),
            "dagprof knows HIP 6 and 7, and no other.",
        );
        for name in ["HSA_TOOLS_LIB", "ROCP_TOOL_LIBRARIES"] {
            self.problem_if(
                !variable(name).is_empty(),
                format!("{name} loads another profiler, which may take ROCr's queues."),
            );
        }
        let check = match fs::OpenOptions::new().read(true).write(true).open(GPU_DRIVER) {
            Ok(_) => self_check::perform(hip.folder()).unwrap_or_else(|error| {
                self.problems.push(format!("The self-check failed: {error:#}"));
                "FAILED".into()
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                format!("not run: there is no AMD GPU ({GPU_DRIVER})")
            }
            Err(error) => {
                self.problems.push(format!(
                    "{GPU_DRIVER} cannot be opened: {error}. Its group is usually `render`."
                ));
                "not run".into()
            }
        };
        self.rows.push(("Self-check", check));
    }

    fn sycl(&mut self, search: &SearchPath) {
        let Some(sycl) = self.library("SYCL", search.find("libsycl")) else { return };
        let search = search.starting_at(sycl.folder());
        let runtime = self.library("Unified Runtime", search.find("libur_loader"));
        let version = runtime.as_ref().and_then(Library::version);
        self.problem_if(
            version.is_none_or(|version| !version.starts_with("0.12")),
            "SYCL graphs are traced only with version 0.12 of the Unified Runtime.",
        );
        self.problem_if(
            search.find("libxptifw").is_none() && variable("XPTI_FRAMEWORK_DISPATCHER").is_empty(),
            "SYCL loads no subscriber without libxptifw.so, which was not found.",
        );
    }

    fn openmp(&mut self, search: &SearchPath) {
        let runtime = search.find("libomp").or_else(|| search.find("libiomp5"));
        if let Some(runtime) = self.library("OpenMP", runtime) {
            let problem = format!("{} was built without OMPT.", runtime.path.display());
            self.problem_if(!runtime.mentions("ompt_start_tool"), problem);
        }
        if search.find("libgomp").is_some() {
            self.rows.push((
                "GCC's OpenMP",
                "has no OMPT: trace its programs with --preload libomp.so.5".into(),
            ));
        }
        let is_disabled = variable("OMP_TOOL").eq_ignore_ascii_case("disabled");
        self.problem_if(is_disabled, "OMP_TOOL=disabled keeps OpenMP from loading any tool.");
        let tools = variable("OMP_TOOL_LIBRARIES");
        self.problem_if(
            !tools.is_empty() && !tools.contains(installation::OPENMP),
            "The tool in OMP_TOOL_LIBRARIES takes OpenMP's one slot, unless --ompt-trace is given.",
        );
    }

    fn launchers(&mut self) {
        for path in ["mpirun", "srun"].into_iter().filter_map(on_path) {
            let said = Command::new(&path).arg("--version").output().map(|it| it.stdout);
            let said = String::from_utf8_lossy(&said.unwrap_or_default()).into_owned();
            let version = said.lines().find(|line| line.contains(|it: char| it.is_ascii_digit()));
            let words = Vec::from_iter(version.unwrap_or("no version").split_whitespace());
            self.rows.push(("Launcher", format!("{}, {}", words.join(" "), path.display())));
        }
    }
}
