//! Traces a small graph on this machine's GPU, and checks the trace against what is known of it.

use super::trial::{self, PATIENCE_SECONDS};
use anyhow::{Result, ensure};
use graph_model::{Attribution, Launch};
use playback::{Hip, call};
use std::path::Path;

const LAUNCHES: usize = 10;
/// Fills, since HIP brings their kernel along for every GPU.
const NODES: usize = 3;
const PART_BYTES: usize = 1 << 20;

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

/// Says what was seen.
pub fn perform(hip_folder: &Path) -> Result<String> {
    let (_, process, launches) = trial::traced(hip_folder, &["--run-graph"])?;
    ensure!(launches.len() == LAUNCHES, "saw {} of {LAUNCHES} launches", launches.len());
    launches.iter().try_for_each(check_nodes)?;
    let gpu = trial::gpu_name(&process, &launches[0]);
    Ok(format!(
        "passed on {gpu}: {LAUNCHES} launches of {NODES} nodes, each dispatch with its node and time"
    ))
}

fn check_nodes(launch: &Launch) -> Result<()> {
    let mut nodes =
        Vec::from_iter(launch.dispatches.iter().map(|dispatch| dispatch.attribution.clone()));
    nodes.dedup();
    let expected = (0..NODES as u32).map(Attribution::Exact);
    ensure!(nodes.iter().cloned().eq(expected), "a launch's dispatches came out as {nodes:?}");
    Ok(())
}
