//! `cargo xtask bench`. `docs/performance.md` has the method and the figures.

mod advice;
mod callbacks;
mod converting;
mod floor;
mod launches;
mod page;
mod python;
mod ranks;
mod reading;
mod recording;
mod records;
mod synthetic;

use anyhow::{Context, Result, ensure};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use xtask::{compile, workspace};

type Benchmark = fn(&Path) -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("records", records::run),
    ("calls", callbacks::hip),
    ("xpti", callbacks::xpti),
    ("ompt", callbacks::ompt),
    ("launches", launches::time),
    ("launches7", launches::time_on_hip_7),
    ("packets", launches::packets_and_bytes),
    ("memory", launches::memory),
    ("report", reading::report),
    ("rebuilds", reading::rebuilds),
    ("convert", converting::run),
    ("ranks", ranks::run),
    ("advice", advice::run),
    ("page", page::run),
    ("recording", recording::run),
    ("labels", python::labels),
    ("stream", python::stream),
];

pub fn run(names: &[String]) -> Result<()> {
    let known = Vec::from_iter(BENCHMARKS.iter().map(|&(name, _)| name));
    for name in names {
        ensure!(known.contains(&&**name), "no benchmark {name}: there are {}", known.join(", "));
    }
    workspace::build()?;
    for (name, benchmark) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|chosen| chosen == name) {
            println!("\n== {name} ==");
            // The system's temporary folder may be in memory.
            benchmark(tempfile::tempdir_in(workspace::target_dir())?.path())?;
        }
    }
    Ok(())
}

/// Several runs' values of one figure.
#[derive(Clone, Default)]
struct Runs(Vec<f64>);

impl Runs {
    /// The least, the median and the greatest.
    fn spread(&self) -> [f64; 3] {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        [0, sorted.len() / 2, sorted.len() - 1].map(|index| sorted[index])
    }

    /// Run by run, so that both sides share the machine's mood.
    fn combined(&self, other: &Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&one, &other)| combine(one, other)).collect())
    }

    fn scaled(&self, factor: f64) -> Self {
        Self(self.0.iter().map(|value| value * factor).collect())
    }

    /// With whether the median meets a target.
    fn at_most(&self, target: f64) -> String {
        let verdict = if self.spread()[1] <= target { "met" } else { "MISSED" };
        format!("{self}; target at most {target:.2}: {verdict}")
    }

    fn at_least(&self, target: f64) -> String {
        let verdict = if self.spread()[1] >= target { "met" } else { "MISSED" };
        format!("{self}; target at least {target:.2}: {verdict}")
    }

    fn less(&self, baseline: &Self) -> Self {
        self.combined(baseline, |own, baseline| own - baseline)
    }

    fn over(&self, baseline: &Self) -> Self {
        self.combined(baseline, |own, baseline| own / baseline)
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [least, median, greatest] = self.spread();
        let digits = if median.abs() < 10.0 { 2 } else { 0 };
        write!(out, "{median:.digits$} ({least:.digits$} to {greatest:.digits$})")
    }
}

/// Measures each variant in turn, round after round.
fn interleaved<const N: usize>(
    rounds: usize,
    mut measure: impl FnMut(usize) -> Result<f64>,
) -> Result<[Runs; N]> {
    let mut all = std::array::from_fn(|_| Runs::default());
    for _ in 0..rounds {
        for (variant, runs) in all.iter_mut().enumerate() {
            runs.0.push(measure(variant)?);
        }
    }
    Ok(all)
}

fn source(name: &str) -> PathBuf {
    workspace::root().join("xtask/bench").join(name)
}

fn hip_program(name: &str) -> Result<PathBuf> {
    compile::hip(&source(&format!("{name}.hip")), name, "gfx90a", &[])
}

/// Runs in `folder`, which is emptied first, so that no run pays for another's files.
fn in_empty<'a>(folder: &Path, command: &'a mut Command) -> Result<&'a mut Command> {
    let own = folder.join("run");
    let _ = std::fs::remove_dir_all(&own);
    std::fs::create_dir(&own)?;
    Ok(command.current_dir(own).env_remove(trace_log::OUTPUT_VARIABLE))
}

/// On the simulator. The library is one of the build's, or has a path.
fn with_preload(program: &Path, library: Option<&str>) -> Command {
    preloading(workspace::on_simulator(program), library)
}

fn preloading(mut command: Command, library: Option<&str>) -> Command {
    command.env("LD_PRELOAD", [workspace::SIMULATOR, library.unwrap_or_default()].join(":"));
    command
}

/// The numbers that a program prints.
fn numbers(command: &mut Command) -> Result<Vec<f64>> {
    let output = command.output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({}): {said}", output.status);
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_whitespace()
        .map(|word| word.parse().with_context(|| format!("{command:?} printed {text}")))
        .collect()
}

/// What a program used, with all its threads.
struct Usage {
    cpu_seconds: f64,
    wall_seconds: f64,
    peak_mib: f64,
}

fn usage(command: &mut Command) -> Result<Usage> {
    let (start, child) = (std::time::Instant::now(), command.spawn()?);
    let mut status = 0;
    // SAFETY: the child is ours and has not been waited for, and zeros are a valid value.
    let used = unsafe {
        let mut used: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut used);
        used
    };
    ensure!(status == 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        cpu_seconds: seconds(used.ru_utime) + seconds(used.ru_stime),
        wall_seconds: start.elapsed().as_secs_f64(),
        peak_mib: used.ru_maxrss as f64 / 1024.0,
    })
}
