//! Runs one of the doctor's GPU programs, which are `dagprof` itself, in a process of its own.

use crate::collectors;
use anyhow::{Context, Result, ensure};
use graph_model::{Launch, Process, Sink, Trace};
use std::path::Path;
use std::process::Command;

/// After this long, such a program is taken to hang, and an alarm ends it.
pub const PATIENCE_SECONDS: u32 = 60;
/// ROCr converts the GPU's clock to the host's from samples.
const CLOCK_TOLERANCE_NS: u64 = 1_000_000;

fn command(runtime_folder: &Path, flags: &[&str]) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    collectors::search_in(&mut command, runtime_folder);
    command.arg("doctor").args(flags);
    for variable in [
        trace_log::OUTPUT_VARIABLE,
        trace_log::PERIODS_VARIABLE,
        trace_log::REGIONS_VARIABLE,
        trace_log::DETAIL_VARIABLE,
        archive::CAPTURE_VARIABLE,
        archive::RECORD_VARIABLE,
    ] {
        command.env_remove(variable);
    }
    Ok(command)
}

fn output(command: &mut Command, kind: &str) -> Result<String> {
    let run = command.output()?;
    let said = String::from_utf8_lossy(&run.stderr);
    let own = said.lines().rev().find_map(|line| line.strip_prefix("dagprof: "));
    let said = own.or(said.lines().last()).unwrap_or_default();
    ensure!(run.status.success(), "the {kind} run failed ({}): {said}", run.status);
    Ok(String::from_utf8_lossy(&run.stdout).into())
}

/// Returns what it printed.
pub fn untraced(runtime_folder: &Path, flags: &[&str]) -> Result<String> {
    output(&mut command(runtime_folder, flags)?, "untraced")
}

#[derive(Default)]
struct Launches(Vec<Launch>);

impl Sink for Launches {
    fn launch(&mut self, _: &Process, launch: &Launch) -> std::io::Result<()> {
        self.0.push(launch.clone());
        Ok(())
    }
}

/// Returns what it printed, and its trace, which has no notice and a likely time for each dispatch.
pub fn traced(runtime_folder: &Path, flags: &[&str]) -> Result<(String, Process, Vec<Launch>)> {
    let (folder, mut command) = (tempfile::tempdir()?, command(runtime_folder, flags)?);
    collectors::load_into(&mut command, false)?;
    let printed = output(command.env(trace_log::OUTPUT_VARIABLE, folder.path()), "traced")?;

    let mut launches = Launches::default();
    let process = Trace::open(folder.path())?.processes[0].read(&mut launches)?;
    ensure!(process.notices.is_empty(), "{}", process.notices.join(" "));
    for launch in &launches.0 {
        for dispatch in &launch.dispatches {
            let span = dispatch.timing.measured().context("a dispatch has no time")?;
            ensure!(
                launch.span.start <= span.start + CLOCK_TOLERANCE_NS
                    && span.end <= process.span.end + CLOCK_TOLERANCE_NS,
                "the GPU's times do not fit the host's clock"
            );
        }
    }
    Ok((printed, process, launches.0))
}

pub fn gpu_name<'a>(process: &'a Process, launch: &Launch) -> &'a str {
    let agent =
        launch.dispatches.first().and_then(|first| process.agents.get(&first.command.agent));
    agent.map_or("the GPU", |agent| &agent.name)
}

/// The very last comes first.
pub fn last_lines<const N: usize>(printed: &str) -> Result<[&str; N]> {
    let lines = Vec::from_iter(printed.lines().rev().take(N));
    lines.try_into().ok().context("the workload printed no result")
}
