//! PyTorch's labels, and the `dagprof` package.

use super::{Runs, in_empty, interleaved, numbers, reading, source, usage};
use anyhow::Result;
use std::path::Path;
use std::process::Command;
use std::{env, fs};
use xtask::packages::{PYTORCH, QUERY_ENGINES};
use xtask::rocm::Rocm;
use xtask::workspace;

pub fn labels(folder: &Path) -> Result<()> {
    let (mut nodes, mut captures) = (0.0, <[Runs; 3]>::default());
    let [untraced, labelled, bare] = interleaved(9, |variant| {
        let mut command = workspace::on_simulator("env");
        if variant > 0 {
            command.arg(workspace::built("dagprof")).arg("--");
        }
        command.arg(PYTORCH.path("bin/python")).arg("-B").arg(source("labels.py"));
        command.args((variant == 2).then_some("bare"));
        command.env("PYTHONPATH", workspace::root().join("tests/programs"));
        command.env("HIP_LIBRARY", Rocm::Pinned.library("libamdhip64.so"));
        let printed = numbers(in_empty(folder, &mut command)?)?;
        nodes = printed[0];
        captures[variant].0.push(printed[1] * 1e3);
        Ok(printed[2] * 1e6)
    })?;
    let [plain, traced, _] = captures;
    println!("CPU ms for capturing {nodes} nodes: untraced {plain}; traced {traced}");
    println!("  or times: {}", traced.over(&plain).at_most(2.0));
    println!("CPU us for a replay: untraced {untraced}; traced {bare}; with labels {labelled}");
    println!("  with labels, over traced without: {}", labelled.over(&bare));
    Ok(())
}

const COUNT_ROWS: &str = "import dagprof, sys
rows = sum(batch.num_rows for batch in dagprof.load(sys.argv[1]).dispatches)
assert rows == int(sys.argv[2]) * 1_000_000, rows";

pub fn stream(folder: &Path) -> Result<()> {
    // The package finds its program by the list of installed files.
    for inside in ["bin", "dagprof-0.dist-info"] {
        fs::create_dir(folder.join(inside))?;
    }
    fs::write(folder.join("dagprof-0.dist-info/RECORD"), "bin/dagprof,,\n")?;
    std::os::unix::fs::symlink(workspace::built("dagprof"), folder.join("bin/dagprof"))?;
    let search_path = env::join_paths([folder, &workspace::root().join("python")])?;

    let sizes = [1, 10];
    let trace = |millions: u32| folder.join(millions.to_string());
    sizes.iter().try_for_each(|&millions| reading::write_log(&trace(millions), millions, None))?;
    let [fewer, more] = interleaved(3, |size| {
        let mut python = Command::new(QUERY_ENGINES.path("bin/python"));
        python.args(["-B", "-c", COUNT_ROWS]).arg(trace(sizes[size])).arg(sizes[size].to_string());
        Ok(usage(python.env("PYTHONPATH", &search_path).env("TMPDIR", folder))?.peak_mib)
    })?;
    println!("MiB for streaming dispatches into Python");
    println!("  1 million: {fewer}\n  10 million: {}", more.at_most(256.0));
    Ok(())
}
