//! The CUDA workload's results, counts and nodes, traced against untraced.

use super::cuda_workload::{LAUNCHES, NODES};
use super::trial;
use anyhow::{Result, ensure};
use graph_model::Launch;
use std::path::Path;

/// Says what was seen, or nothing if there is no GPU. `gpus` gets their number.
pub fn perform(driver_folder: &Path, gpu: u32, gpus: &mut u32) -> Result<Option<String>> {
    let flags = ["--run-cuda-workload", &gpu.to_string()];
    let untraced = trial::untraced(driver_folder, &flags)?;
    let [count, results] = trial::last_lines(&untraced)?;
    *gpus = count.parse()?;
    if *gpus == 0 {
        return Ok(None);
    }
    let (traced, process, launches) = trial::traced(driver_folder, &flags)?;
    ensure!(
        trial::last_lines(&traced)? == [count, results],
        "the traced and untraced results differ"
    );
    ensure!(launches.len() == LAUNCHES as usize, "saw {} of {LAUNCHES} launches", launches.len());
    launches.iter().filter(|launch| !launch.is_timed_as_whole).try_for_each(check_nodes)?;
    let wholes = launches.iter().filter_map(|launch| launch.whole?.measured()).count();
    let (name, counts) = (trial::gpu_name(&process, &launches[0]), process.counts());
    ensure!(wholes > 0 && counts.exact > 0, "launches were not timed both by node and as wholes");
    Ok(Some(format!(
        "passed on {name}: equal results, {} of {} dispatches on their nodes, and {wholes} whole launches",
        counts.exact, counts.expected
    )))
}

fn check_nodes(launch: &Launch) -> Result<()> {
    let mut seen = Vec::from_iter(
        launch.dispatches.iter().map(|own| (own.attribution.exact(), own.command.grid[0])),
    );
    seen.sort_unstable();
    let expected = (0..NODES).map(|node| (Some(node), node + 1));
    ensure!(
        seen.iter().copied().eq(expected),
        "launch {} has these nodes and grids: {seen:?}",
        launch.number
    );
    Ok(())
}
