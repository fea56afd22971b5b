//! Merging the ranks of a large job.

use super::synthetic::Chain;
use super::{interleaved, usage};
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::Command;
use xtask::workspace;

pub fn run(folder: &Path) -> Result<()> {
    // The first 256 are in a subfolder, which is a job too.
    let jobs = [folder.join("job/quarter"), folder.join("job")];
    for rank in 0..1024 {
        let chain = Chain {
            nodes: 100,
            launches: 200,
            rank: Some(rank),
            slow_node: (rank == 77).then_some(34),
            is_rebuilt: false,
        };
        chain.write(&jobs[usize::from(rank >= 256)])?;
    }
    let (report, mut peak) = (folder.join("report.txt"), 0.0_f64);
    let [quarter, whole] = interleaved(3, |job| {
        let used = usage(
            Command::new(workspace::built("dagprof"))
                .arg("report")
                .arg(&jobs[job])
                .arg("-o")
                .arg(&report),
        )?;
        let answer = "Rank 77 is late. It falls behind at node 34";
        ensure!(std::fs::read_to_string(&report)?.contains(answer), "the report lacks: {answer}");
        peak = peak.max(used.peak_mib);
        Ok(used.cpu_seconds)
    })?;
    println!("CPU seconds for a report on ranks of 100 nodes by 200 launches");
    println!(
        "  256 ranks: {quarter}\n  1,024 ranks: {whole}, or {} times as long (linear: 4)",
        whole.over(&quarter)
    );
    println!("  at most {peak:.0} MiB (target: 512)");
    Ok(())
}
