//! `dagprof doctor --check`: the workload's results, counts and nodes, traced against untraced.

use super::trial::{self, last_lines};
use super::workload::{BRANCHING, CHAIN, Plan, bytes_of_step};
use anyhow::{Context, Result, bail, ensure};
use graph_model::{Attribution, Launch};
use std::ops::Range;
use std::path::Path;

/// Says what was seen. `gpus` gets their number as soon as it is known.
pub fn perform(hip_folder: &Path, gpu: u32, gpus: &mut u32) -> Result<String> {
    let flags = ["--run-workload", &gpu.to_string()];
    let untraced = trial::untraced(hip_folder, &flags)?;
    // HIP and other tools may print before it.
    let [results, steps, count] = last_lines(&untraced)?;
    *gpus = count.parse()?;

    let (traced, process, launches) = trial::traced(hip_folder, &flags)?;
    ensure!(last_lines(&traced)? == [results], "the traced and untraced results differ");
    let expected = BRANCHING.launches + CHAIN.launches;
    ensure!(launches.len() == expected, "saw {} of {expected} launches", launches.len());
    let (branching, chain) = launches.split_at(BRANCHING.launches);
    check(branching, &BRANCHING, 1..BRANCHING.nodes - 1).context("in the branching graph")?;
    check(chain, &CHAIN, 0..CHAIN.nodes).context("past a full ring")?;

    let (name, counts) = (trial::gpu_name(&process, &launches[0]), process.counts());
    Ok(format!(
        "passed on {name}: equal results, and {} of {} dispatches of {steps} on their nodes",
        counts.exact, counts.expected
    ))
}

fn check(launches: &[Launch], plan: &Plan, steps: Range<u32>) -> Result<()> {
    for launch in launches {
        let (number, mut nodes) = (launch.number, Vec::new());
        for dispatch in &launch.dispatches {
            let Attribution::Exact(node) = dispatch.attribution else {
                bail!("a dispatch of launch {number} came out as {:?}", dispatch.attribution)
            };
            let sizes = [dispatch.command.group_segment_size.into(), dispatch.command.bytes];
            // Later releases of HIP do not tell their fill kernel its length.
            let is_untold = sizes == [0, 0];
            ensure!(
                !steps.contains(&node) || is_untold || sizes.contains(&bytes_of_step(node).into()),
                "launch {number} has another node's dispatch on node {node}"
            );
            nodes.push(node);
        }
        nodes.sort_unstable();
        ensure!(
            nodes.iter().copied().eq(0..plan.nodes),
            "launch {number} has {} dispatches for its {} nodes",
            nodes.len(),
            plan.nodes
        );
    }
    Ok(())
}
