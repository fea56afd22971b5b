//! `dagprof doctor`: the runtimes on this machine, and what would stop them from being traced.

mod comparison;
mod cuda_check;
mod cuda_workload;
mod hiprtc;
mod libraries;
mod self_check;
mod trial;
mod workload;

pub use cuda_workload::run as run_cuda_workload;
pub use self_check::run_graph;
pub use workload::run as run_workload;

use crate::{collectors, installation};
use anyhow::Result;
use libraries::{Library, SearchPath, on_path};
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, fs};

const GPU_DRIVER: &str = "/dev/kfd";
/// Variables that start so change how HIP, ROCr and CUDA work.
const RUNTIME_PREFIXES: [&str; 9] =
    ["AMD_", "CUDA_", "DEBUG_CLR_", "DEBUG_HIP_", "GPU_", "HIP_", "HSA_", "ROC_", "ROCR_"];

const WHERE_TO_LOOK: &str = "If there is one, put its folder on LD_LIBRARY_PATH.";

#[derive(Default)]
struct Findings {
    rows: Vec<(&'static str, String)>,
    problems: Vec<String>,
    has_runtime: bool,
}

/// With `compares`, it also runs the comparison on each GPU.
pub fn run(compares: bool) -> Result<ExitCode> {
    let (mut found, search) = (Findings::default(), SearchPath::of_this_machine());
    found.own_needs();
    let has_gpu = [found.hip(&search, compares), found.cuda(&search, compares)].contains(&true);
    found.problem_if(
        compares && !has_gpu,
        format!("--check needs an AMD GPU ({GPU_DRIVER}) or an NVIDIA one."),
    );
    found.sycl(&search);
    found.openmp(&search);
    found.launchers();

    let mut out = std::io::stdout().lock();
    if compares {
        found.machine();
        writeln!(out, "For a bug report, paste this block:\n\n```text")?;
    }
    for (topic, text) in &found.rows {
        writeln!(out, "{topic:<18}{text}")?;
    }
    if !found.problems.is_empty() {
        writeln!(out, "\nWhat would stop tracing:")?;
        found.problems.iter().try_for_each(|problem| writeln!(out, "- {problem}"))?;
    } else if found.has_runtime {
        writeln!(out, "\nNothing was found that would stop tracing.")?;
    } else {
        writeln!(out, "\nNo runtime was found, so there was nothing to check. {WHERE_TO_LOOK}")?;
    }
    if compares {
        writeln!(out, "```")?;
    }
    Ok(if found.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

impl Findings {
    fn problem_if(&mut self, is_so: bool, problem: impl Into<String>) {
        self.problems.extend(is_so.then(|| problem.into()));
    }

    fn library(&mut self, topic: &'static str, found: Option<Library>) -> Option<Library> {
        let describe = |library: &Library| {
            format!(
                "{}, {}",
                library.version().unwrap_or("no version in its name"),
                library.path.display()
            )
        };
        self.rows.push((topic, found.as_ref().map_or("not found".into(), describe)));
        self.has_runtime |= found.is_some();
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

    /// Returns whether there is a GPU for it, as the next does.
    fn hip(&mut self, search: &SearchPath, compares: bool) -> bool {
        let hip = self.library("HIP", search.find("libamdhip64"));
        let near = hip.as_ref().map(|hip| search.starting_at(hip.folder()));
        self.library("ROCr", near.as_ref().unwrap_or(search).find("libhsa-runtime64"));
        let driver = fs::OpenOptions::new().read(true).write(true).open(GPU_DRIVER);
        let has_gpu = !driver.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let Some(hip) = hip else {
            self.problem_if(
                has_gpu,
                format!("This machine has an AMD GPU, but no HIP was found. {WHERE_TO_LOOK}"),
            );
            return has_gpu;
        };
        let major = hip.version().and_then(|version| version.split('.').next());
        self.problem_if(
            has_gpu && major.is_some_and(|major| major != "6" && major != "7"),
            "dagprof knows HIP 6 and 7, and no other.",
        );
        let check = match &driver {
            Ok(_) => self_check::perform(hip.folder()).unwrap_or_else(|error| {
                self.problems.push(format!("The self-check failed: {error:#}"));
                "FAILED".into()
            }),
            Err(_) if !has_gpu => format!("not run: there is no AMD GPU ({GPU_DRIVER})"),
            Err(error) => {
                self.problems.push(format!(
                    "{GPU_DRIVER} cannot be opened: {error}. Its group is usually `render`."
                ));
                "not run".into()
            }
        };
        self.rows.push(("Self-check", check));
        if compares && driver.is_ok() {
            self.compare_on_each_gpu(hip.folder());
        }
        has_gpu
    }

    /// Unless it `compares`, it checks only the first GPU.
    fn cuda(&mut self, search: &SearchPath, compares: bool) -> bool {
        let Some(driver) = self.library("CUDA driver", search.find("libcuda")) else {
            return false;
        };
        if let Some(tool) = collectors::other_cuda_tool(&Command::new("")) {
            self.problems
                .push(format!("CUDA serves one tool at a time, and another is set: {tool}."));
            return true;
        }
        let (mut gpu, mut gpus) = (0, 1);
        while gpu < gpus && (compares || gpu == 0) {
            let outcome =
                cuda_check::perform(driver.folder(), gpu, &mut gpus).unwrap_or_else(|error| {
                    self.problems.push(format!("The check of CUDA's GPU {gpu} failed: {error:#}"));
                    Some("FAILED".into())
                });
            let outcome = outcome
                .map_or("not run: there is no NVIDIA GPU".into(), |own| format!("GPU {gpu} {own}"));
            self.rows.push(("CUDA check", outcome));
            gpu += 1;
        }
        gpus > 0
    }

    fn compare_on_each_gpu(&mut self, hip_folder: &Path) {
        let (mut gpu, mut gpus) = (0, 1);
        while gpu < gpus {
            let outcome = comparison::perform(hip_folder, gpu, &mut gpus).unwrap_or_else(|error| {
                self.problems.push(format!("The check of GPU {gpu} failed: {error:#}"));
                "FAILED".into()
            });
            self.rows.push(("Check", format!("GPU {gpu} {outcome}")));
            gpu += 1;
        }
    }

    /// What else a bug report needs.
    fn machine(&mut self) {
        for (topic, path) in [
            ("Linux", "/proc/sys/kernel/osrelease"),
            ("amdgpu driver", "/sys/module/amdgpu/version"),
        ] {
            self.rows.extend(fs::read_to_string(path).map(|text| (topic, text.trim().into())));
        }
        let all =
            env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
        let mut set =
            Vec::from_iter(all.filter(|variable| {
                RUNTIME_PREFIXES.iter().any(|prefix| variable.starts_with(prefix))
            }));
        set.sort();
        self.rows.extend(set.into_iter().map(|variable| ("Variable", variable)));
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
            let said = Command::new(&path).arg("--version").output().map(|output| output.stdout);
            let said = String::from_utf8_lossy(&said.unwrap_or_default()).into_owned();
            let version =
                said.lines().find(|line| line.contains(|letter: char| letter.is_ascii_digit()));
            let words = Vec::from_iter(version.unwrap_or("no version").split_whitespace());
            self.rows.push(("Launcher", format!("{}, {}", words.join(" "), path.display())));
        }
    }
}
