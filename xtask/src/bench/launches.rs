//! What tracing adds to a graph's launches: time, packets, bytes and memory.

use super::{Runs, hip_program, in_empty, interleaved, numbers, preloading, source, with_preload};
use anyhow::Result;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use trace_log::{DEFAULT_OUTPUT, DETAIL_VARIABLE};
use xtask::rocm::Rocm;
use xtask::{compile, workspace};

const NODES: f64 = 256.0;
const COLLECTOR: Option<&str> = Some("libdagprof_hip.so");

pub fn time(folder: &Path) -> Result<()> {
    time_on(Rocm::Pinned, folder, [1.0 / 3.0, 0.5])
}

pub fn time_on_hip_7(folder: &Path) -> Result<()> {
    time_on(Rocm::Debian7, folder, [0.25, 0.25])
}

/// The targets are for the launch call, and for all threads.
fn time_on(rocm: Rocm, folder: &Path, targets: [f64; 2]) -> Result<()> {
    println!("HIP {}", rocm.version()?);
    let program = compile::hip_with(rocm, &source("launches.hip"), "launches", &[])?;
    let flags = ["-shared", "-fPIC", "-O3", "-Wl,--as-needed"];
    let tracer =
        compile::hip_with(rocm, &source("plain_tracer.hip"), "libplain_tracer.so", &flags)?;
    let variants = [
        ("untraced", None, ("TRACER", "")),
        ("the baseline", tracer.to_str(), ("TRACER", "handlers")),
        ("an empty intercept queue", tracer.to_str(), ("TRACER", "empty")),
        ("dagprof", COLLECTOR, (DETAIL_VARIABLE, "nodes")),
        ("--graph-detail sample:16", COLLECTOR, (DETAIL_VARIABLE, "sample:16")),
        ("--graph-detail launch", COLLECTOR, (DETAIL_VARIABLE, "launch")),
    ];
    for shape in ["chain", "branching"] {
        let mut all_threads: [Runs; 6] = Default::default();
        let in_call = interleaved(9, |variant| {
            let (_, library, (name, value)) = variants[variant];
            let mut command = preloading(rocm.on_simulator(&program), library);
            command.args([shape, "time", "400"]).env(name, value);
            let times = numbers(in_empty(folder, &mut command)?)?;
            all_threads[variant].0.push(times[1]);
            Ok(times[0])
        })?;
        for (place, runs, target) in [
            ("in hipGraphLaunch", in_call, targets[0]),
            ("on all threads", all_threads, targets[1]),
        ] {
            let added = runs.each_ref().map(|traced| traced.less(&runs[0]));
            println!("CPU ns for a node of the {shape} graph, {place}: untraced {}", runs[0]);
            println!("  the baseline adds {}", added[1]);
            for ((name, ..), own) in variants.iter().zip(&added).skip(2) {
                let share = own.over(&added[1]);
                let share =
                    if *name == "dagprof" { share.at_most(target) } else { share.to_string() };
                println!("  {name} adds {own}; of the baseline's, {share}");
            }
        }
    }
    Ok(())
}

/// Both are counts, and need no repeats.
pub fn packets_and_bytes(folder: &Path) -> Result<()> {
    let (program, run) = (hip_program("launches")?, folder.join("run"));
    let counter = workspace::root().join("tests/programs/slot_counter.hip");
    let counter = compile::hip(&counter, "libslot_counter.so", "gfx90a", &["-shared", "-fPIC"])?;
    let preloads = format!("libdagprof_hip.so:{}", counter.display());
    for shape in ["chain", "branching"] {
        let mut command = with_preload(&program, Some(&preloads));
        command.args([shape, "launch", "4000"]).env("SIM_GPU_RECORD", "packets");
        numbers(in_empty(folder, &mut command)?)?;
        let lines =
            BufReader::new(fs::File::open(run.join("packets"))?).lines().map_while(Result::ok);
        let ran =
            lines.filter(|line| line.contains("\"barrier\"") || line.contains("step")).count();
        let written: usize = fs::read_to_string(run.join("slots.txt"))?.parse()?;
        let logs = fs::read_dir(run.join(DEFAULT_OUTPUT))?.map(|log| Ok(log?.metadata()?.len()));
        let bytes = logs.sum::<Result<u64>>()? as f64 / 4000.0 / NODES;
        println!("4,000 launches of the {shape} graph");
        println!(
            "  the GPU ran {ran} packets and HIP wrote {written}: {:.3} times (target: 1)",
            ran as f64 / written as f64
        );
        println!(
            "  the whole log has {bytes:.1} bytes for a dispatch (target: 32), or {:.3} of rocprofv3's 433",
            bytes / 433.0
        );
    }
    Ok(())
}

pub fn memory(folder: &Path) -> Result<()> {
    let program = hip_program("launches")?;
    for (title, what, count) in
        [("30 million dispatches", "launch", "117190"), ("100,000 graphs", "rebuild", "100000")]
    {
        let mut early: [Runs; 2] = Default::default();
        let [untraced, traced] = interleaved(3, |variant| {
            let mut command = with_preload(&program, COLLECTOR.filter(|_| variant == 1));
            let resident = numbers(in_empty(folder, command.args(["chain", what, count]))?)?;
            early[variant].0.push(resident[0]);
            Ok(resident[1])
        })?;
        println!(
            "Resident MiB after {title}: untraced {untraced}; traced, {} times that",
            traced.over(&untraced)
        );
        println!("  added: {}", traced.less(&untraced).at_most(32.0));
        println!("  added after a tenth: {}", early[1].less(&early[0]));
    }
    Ok(())
}
