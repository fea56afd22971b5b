//! `report` on long logs.

use super::synthetic::Chain;
use super::{Runs, interleaved, usage};
use anyhow::{Result, ensure};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use xtask::workspace;

const NODES: u32 = 250;

pub fn write_log(folder: &Path, millions: u32, rank: Option<u32>) -> Result<()> {
    Chain { nodes: NODES, launches: millions * 1_000_000 / NODES, rank, ..Chain::default() }
        .write(folder)
}

pub fn dagprof(subcommand: &str, trace: &Path) -> Command {
    let mut command = Command::new(workspace::built("dagprof"));
    command.arg(subcommand).arg(trace).stderr(Stdio::null());
    command
}

pub fn report(folder: &Path) -> Result<()> {
    let (trace, text) = (folder.join("trace"), folder.join("report.txt"));
    for (title, ranks) in [("one process", &[None][..]), ("two ranks", &[Some(0), Some(1)])] {
        let _ = fs::remove_dir_all(&trace);
        ranks.iter().try_for_each(|&rank| write_log(&trace, 100 / ranks.len() as u32, rank))?;
        let logs = fs::read_dir(&trace)?.map(|log| Ok(log?.path())).collect::<Result<Vec<_>>>()?;
        let [mut cores, mut peak, mut waited]: [Runs; 3] = Default::default();
        let [own, reading] = interleaved(5, |variant| {
            if variant == 1 {
                return Ok(
                    usage(Command::new("cat").args(&logs).stdout(Stdio::null()))?.cpu_seconds
                );
            }
            let used = usage(dagprof("report", &trace).arg("-o").arg(&text))?;
            ensure!(
                fs::read_to_string(&text)?.contains("saw 100000000 of 100000000"),
                "it saw too few"
            );
            cores.0.push(used.cpu_seconds / used.wall_seconds);
            waited.0.push(used.wall_seconds);
            peak.0.push(used.peak_mib);
            Ok(used.cpu_seconds)
        })?;
        let rate = Runs(own.0.iter().map(|seconds| 100.0 / seconds).collect());
        println!("A report on 100 million dispatches of {title}");
        println!("  millions in a CPU second: {}", rate.at_least(5.0));
        println!("  CPU seconds: {own}, or {} times those of reading the file", own.over(&reading));
        println!(
            "  seconds on the clock: {waited}, or times: {}",
            waited.over(&reading).at_most(8.0)
        );
        println!("  cores in use: {cores}\n  MiB: {}", peak.at_most(256.0));
    }
    Ok(())
}

pub fn rebuilds(folder: &Path) -> Result<()> {
    let (counts, text) = ([100_000, 1_000_000], folder.join("report.txt"));
    let trace = |launches: u32| folder.join(launches.to_string());
    for launches in counts {
        Chain { nodes: 8, launches, is_rebuilt: true, ..Chain::default() }
            .write(&trace(launches))?;
    }
    let [fewer, more] = interleaved(3, |size| {
        let used = usage(dagprof("report", &trace(counts[size])).arg("-o").arg(&text))?;
        let all = format!("Complete: saw {0} of {0}", 8 * counts[size]);
        ensure!(fs::read_to_string(&text)?.contains(&all), "it saw too few");
        Ok(used.peak_mib)
    })?;
    println!("MiB for a report on 100,000 and 1,000,000 rebuilds of a graph of 8 nodes");
    println!("  {fewer} and {more}, or times: {}", more.over(&fewer).at_most(1.2));
    Ok(())
}
