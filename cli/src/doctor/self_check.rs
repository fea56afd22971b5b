//! Traces a small graph on this machine's GPU, and checks the trace against what is known of it.

use crate::collectors;
use anyhow::{Context, Result, ensure};
use graph_model::{Attribution, Launch, Process, Sink, Trace};
use playback::{Hip, call};
use std::path::Path;
use std::process::Command;

const LAUNCHES: usize = 10;
/// Fills, since HIP brings their kernel along for every GPU.
const NODES: usize = 3;
const PART_BYTES: usize = 1 << 20;
const PATIENCE_SECONDS: u32 = 60;
/// ROCr converts the GPU's clock to the host's from samples.
const CLOCK_TOLERANCE_NS: u64 = 1_000_000;

/// The traced side.
pub fn run_graph() -> Result<()> {
    let hip = Hip::load()?;
    let [mut memory, mut stream, mut graph, mut exec] = [0_usize; 4];
    let mut copy = vec![0_u8; NODES * PART_BYTES];
    // SAFETY: the arguments have the types of HIP's interface, and each result has a place.
    unsafe {
        libc::alarm(PATIENCE_SECONDS);
        call!(hip, hipMalloc(&raw mut memory, copy.len()))?;
        call!(hip, hipStreamCreate(&raw mut stream))?;
        call!(hip, hipStreamBeginCapture(stream, 0_u32))?;
        for node in 0..NODES {
            call!(
                hip,
                hipMemsetAsync(memory + node * PART_BYTES, node as i32 + 1, PART_BYTES, stream)
            )?;
        }
        call!(hip, hipStreamEndCapture(stream, &raw mut graph))?;
        call!(hip, hipGraphInstantiateWithFlags(&raw mut exec, graph, 0_u64))?;
        for _ in 0..LAUNCHES {
            call!(hip, hipGraphLaunch(exec, stream))?;
            call!(hip, hipStreamSynchronize(stream))?;
        }
        call!(hip, hipMemcpyDtoH(copy.as_mut_ptr(), memory, copy.len()))?;
    }
    let mut parts = (1..).zip(copy.chunks(PART_BYTES));
    ensure!(
        parts.all(|(value, part)| part.iter().all(|&byte| byte == value)),
        "its result is wrong"
    );
    Ok(())
}

#[derive(Default)]
struct Launches(Vec<Launch>);

impl Sink for Launches {
    fn launch(&mut self, _: &Process, launch: &Launch) -> std::io::Result<()> {
        self.0.push(launch.clone());
        Ok(())
    }
}

/// Says what was seen.
pub fn perform(hip_folder: &Path) -> Result<String> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(std::env::current_exe()?));
    collectors::load_into(&mut command, false)?;
    collectors::search_in(&mut command, hip_folder);
    command.args(["doctor", "--run-graph"]).env(trace_log::OUTPUT_VARIABLE, folder.path());
    let narrowing = [trace_log::PERIODS_VARIABLE, trace_log::DETAIL_VARIABLE];
    for variable in
        narrowing.into_iter().chain([archive::CAPTURE_VARIABLE, archive::RECORD_VARIABLE])
    {
        command.env_remove(variable);
    }
    let run = command.output()?;
    let said = String::from_utf8_lossy(&run.stderr);
    let said = said.lines().last().unwrap_or_default().trim_start_matches("dagprof: ");
    ensure!(run.status.success(), "the traced graph failed ({}): {said}", run.status);

    let mut launches = Launches::default();
    let process = Trace::open(folder.path())?.processes[0].read(&mut launches)?;
    ensure!(process.notices.is_empty(), "{}", process.notices.join(" "));
    ensure!(launches.0.len() == LAUNCHES, "saw {} of {LAUNCHES} launches", launches.0.len());
    launches.0.iter().try_for_each(|launch| check(launch, process.span.end))?;
    let gpu = launches.0[0].dispatches[0].command.agent;
    let gpu = process.agents.get(&gpu).map_or("the GPU", |agent| &agent.name);
    Ok(format!(
        "passed on {gpu}: {LAUNCHES} launches of {NODES} nodes, each dispatch with its node and time"
    ))
}

fn check(launch: &Launch, end_of_trace: u64) -> Result<()> {
    let mut nodes = Vec::from_iter(launch.dispatches.iter().map(|it| it.attribution.clone()));
    nodes.dedup();
    let expected = (0..NODES as u32).map(Attribution::Exact);
    ensure!(nodes.iter().cloned().eq(expected), "a launch's dispatches came out as {nodes:?}");
    for dispatch in &launch.dispatches {
        let span = dispatch.timing.measured().context("a dispatch has no time")?;
        ensure!(
            launch.span.start <= span.start + CLOCK_TOLERANCE_NS
                && span.end <= end_of_trace + CLOCK_TOLERANCE_NS,
            "the GPU's times do not fit the host's clock"
        );
    }
    Ok(())
}
