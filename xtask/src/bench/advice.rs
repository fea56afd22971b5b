//! The saving that each kind of finding predicts, against what its mended twin gains untraced.

use super::{in_empty, interleaved, numbers};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::Path;
use std::process::Command;
use xtask::{compile, workspace};

const KINDS: &str = "slow_node slow_kernel needless_edge tiny_kernels host_node rebuild \
    needless_update host_bound_loop blocking_copy blocking_wait idle_gpu no_graph late_rank \
    serial_copy";

/// A step's microseconds. A job is as slow as its slowest rank, and these run one after the other.
fn step_time(kind: &str, state: &str, command: &mut Command) -> Result<f64> {
    command.args([kind, state, "steps", "40"]).env("SIM_GPU_BYTES_PER_NS", "1");
    if kind != "late_rank" {
        return Ok(numbers(command)?[0]);
    }
    ["0", "1"].into_iter().try_fold(0.0, |longest, rank| {
        command.envs([("OMPI_COMM_WORLD_RANK", rank), ("OMPI_COMM_WORLD_SIZE", "2")]);
        Ok(numbers(command)?[0].max(longest))
    })
}

pub fn run(folder: &Path) -> Result<()> {
    let (programs, dagprof) =
        (workspace::root().join("tests/programs"), workspace::built("dagprof"));
    let roctx = programs.join("roctx.hip");
    let program = compile::hip(
        &programs.join("loops.hip"),
        "loops-bench",
        "gfx90a",
        &[&roctx.to_string_lossy()],
    )?;
    println!("The predicted saving, over the gain of the mended program, untraced");
    for kind in KINDS.split_whitespace() {
        let [planted, mended, predicted] = interleaved(3, |variant| {
            if let Some(state) = ["planted", "mended"].get(variant) {
                return step_time(kind, state, &mut workspace::on_simulator(&program));
            }
            let mut tracer = workspace::on_simulator(&dagprof);
            step_time(kind, "planted", in_empty(folder, &mut tracer)?.arg("--").arg(&program))?;
            let mut report = Command::new(&dagprof);
            report.args(["report", "--run", "all", "--format", "json"]).arg(folder);
            let report: Value = serde_json::from_slice(&report.output()?.stdout)?;
            let finding = report["findings"]
                .as_array()
                .and_then(|all| all.iter().find(|own| own["kind"] == kind));
            Ok(finding
                .and_then(|own| own["saves_ns"].as_f64())
                .with_context(|| format!("no finding {kind}"))?
                / 1e3)
        })?;
        let gained = planted.less(&mended);
        println!("  {kind:16} {}; the gain is {gained} us of {planted}", predicted.over(&gained));
    }
    Ok(())
}
