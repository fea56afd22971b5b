//! `convert` on long logs, beside the least that each format can cost.

use super::reading::{dagprof, write_log};
use super::{Runs, interleaved, usage};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use xtask::packages::{self, QUERY_ENGINES};
use xtask::workspace;

const COPY_TABLE: &str =
    "import duckdb, sys; duckdb.read_parquet(sys.argv[1]).write_parquet(sys.argv[2])";

/// The one that holds the dispatches.
fn largest_file(folder: &Path) -> Result<Option<(u64, PathBuf)>> {
    let mut largest = None;
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let own =
            if path.is_dir() { largest_file(&path)? } else { Some((path.metadata()?.len(), path)) };
        largest = largest.max(own);
    }
    Ok(largest)
}

/// What it is, the command, and the most that `convert` may take over it.
fn baseline(format: &str, output: &Path) -> Result<(&'static str, Command, f64)> {
    let ((bytes, file), copy) =
        (largest_file(output)?.context("nothing was written")?, output.join("copy"));
    Ok(match format {
        "rocpd" => {
            let mut command = Command::new(workspace::built("examples/bare_inserts"));
            command.args([file, copy]);
            ("SQLite's bare inserts", command, 1.5)
        }
        "parquet" => {
            let mut command = Command::new(QUERY_ENGINES.path("bin/python"));
            command.args(["-c", COPY_TABLE]).args([file, copy]).stdout(Stdio::null());
            ("DuckDB's copy", command, 1.0)
        }
        _ => {
            let mut command = Command::new("dd");
            command.args(["if=/dev/zero", "bs=256K", "iflag=count_bytes", "status=none"]);
            command.args([format!("count={bytes}"), format!("of={}", copy.display())]);
            ("a plain write", command, 3.0)
        }
    })
}

pub fn run(folder: &Path) -> Result<()> {
    packages::install(&[&QUERY_ENGINES])?;
    xtask::run(workspace::cargo().args(["build", "--release", "--example", "bare_inserts"]))?;
    let (traces, output) = (["short", "long"].map(|name| folder.join(name)), folder.join("output"));
    write_log(&traces[0], 1, None)?;
    write_log(&traces[1], 10, None)?;
    println!("CPU seconds to convert 10 million dispatches");
    for format in ["csv", "json", "pftrace", "rocpd", "parquet"] {
        let (mut peaks, mut named) = ([Runs::default(), Runs::default()], ("", 0.0));
        let [_, own, least, report] = interleaved(3, |variant| {
            let used = match variant {
                0 | 1 => {
                    let _ = fs::remove_dir_all(&output);
                    let mut convert = dagprof("convert", &traces[variant]);
                    let used = usage(convert.args(["-f", format, "-d"]).arg(&output))?;
                    peaks[variant].0.push(used.peak_mib);
                    used
                }
                2 => {
                    let (name, mut command, target) = baseline(format, &output)?;
                    named = (name, target);
                    usage(&mut command)?
                }
                _ => usage(dagprof("report", &traces[1]).stdout(Stdio::null()))?,
            };
            Ok(used.cpu_seconds)
        })?;
        let is_plain = !matches!(format, "rocpd" | "parquet");
        let counted = if is_plain { own.less(&report) } else { own.clone() };
        println!("  {format}: {own}; {}: {least}; the report: {report}", named.0);
        let less = if is_plain { ", less the report" } else { "" };
        println!("    times that{less}: {}", counted.over(&least).at_most(named.1));
        println!("    MiB: {}; for 1 million: {}", peaks[1].at_most(256.0), peaks[0]);
    }
    Ok(())
}
