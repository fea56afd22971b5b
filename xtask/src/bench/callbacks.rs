//! What a collector adds to one HIP call, XPTI notification or OMPT callback.

use super::floor::Records;
use super::{hip_program, in_empty, interleaved, numbers, source, with_preload};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use xtask::packages::DPCPP;
use xtask::{compile, workspace};

const ROUNDS: usize = 11;

pub fn hip(folder: &Path) -> Result<()> {
    let (program, records) = (hip_program("calls")?, Records::new(folder)?);
    let extras = ["", "", "calls", "calls,arguments"];
    // The first is among the questions that the collector passes over unless calls are traced.
    for (index, function) in ["hipGetDevice", "hipSetDevice"].into_iter().enumerate() {
        let [untraced, passed, logged, with_arguments, floor] = interleaved(ROUNDS, |variant| {
            let Some(extras) = extras.get(variant) else { return records.floor() };
            let mut command = with_preload(&program, (variant > 0).then_some("libdagprof_hip.so"));
            Ok(numbers(in_empty(folder, command.env(trace_log::EXTRAS_VARIABLE, extras))?)?[index])
        })?;
        println!("CPU ns for {function}: untraced {untraced}; the floor is {floor}");
        for (name, traced, target) in [
            ("by default", passed, 3.0),
            ("with --hip-trace for CSV", logged, 3.0),
            ("with its arguments too", with_arguments, 5.0),
        ] {
            let added = traced.less(&untraced);
            println!("  added {name}: {added}; in floors {}", added.over(&floor).at_most(target));
        }
    }
    Ok(())
}

fn empty_tools() -> Result<PathBuf> {
    compile::openmp(
        &source("empty_tools.cc"),
        "libempty_tools.so",
        false,
        &["-shared", "-fPIC", "-Wl,--as-needed"],
    )
}

pub fn ompt(folder: &Path) -> Result<()> {
    let program = compile::openmp(&source("tasks.cc"), "tasks", false, &[])?;
    let (tools, records) =
        ([empty_tools()?, workspace::built("libdagprof_ompt.so")], Records::new(folder)?);
    let run = |tool: usize| {
        numbers(in_empty(folder, Command::new(&program).env("OMP_TOOL_LIBRARIES", &tools[tool]))?)
    };
    let callbacks = run(0)?[1];
    let [empty, traced, floor] = interleaved(ROUNDS, |variant| {
        if variant == 2 { records.floor() } else { Ok(run(variant)?[0] / callbacks) }
    })?;
    let added = traced.less(&empty);
    println!(
        "CPU ns for each of {callbacks} callbacks: {empty} with an empty tool; the floor is {floor}"
    );
    println!("  added: {added}; in floors {}", added.over(&floor).at_most(3.0));
    Ok(())
}

pub fn xpti(folder: &Path) -> Result<()> {
    let program = compile::sycl(&DPCPP, &source("submissions.cpp"), "submissions", &[])?;
    let (subscribers, records) =
        ([empty_tools()?, workspace::built("libxpti_rs.so")], Records::new(folder)?);
    let command = |variant: usize| {
        let mut command =
            Command::new(if variant == 2 { DPCPP.path("bin/sycl-trace") } else { program.clone() });
        match subscribers.get(variant) {
            Some(subscriber) => command.env("XPTI_SUBSCRIBERS", subscriber),
            None => command.arg("--ur.call").arg(&program).stdout(Stdio::null()),
        };
        command.arg("20000").env("UR_ADAPTERS_FORCE_LOAD", workspace::built("libmock_ur.so"));
        command.env("XPTI_FRAMEWORK_DISPATCHER", "libxptifw.so").env("XPTI_TRACE_ENABLE", "1");
        command
            .env("UR_ENABLE_LAYERS", "UR_LAYER_TRACING")
            .env("LD_LIBRARY_PATH", DPCPP.path("lib"));
        command
    };
    let counts = numbers(in_empty(folder, &mut command(0))?)?;
    let (of_nodes, all) = (counts[0], counts[1]);
    let [empty, traced, peer, floor] = interleaved(4 * ROUNDS + 1, |variant| {
        if variant == 3 {
            return records.floor();
        }
        numbers(in_empty(folder, &mut command(variant))?)?;
        Ok(std::fs::read_to_string(folder.join("run/time.txt"))?.parse::<f64>()? / all)
    })?;
    let added = traced.less(&empty);
    println!(
        "CPU ns for each of {all} notifications: {empty} with an empty subscriber; the floor is {floor}"
    );
    println!("  added: {added}; in floors {}", added.over(&floor).at_most(4.0));
    let worst = added.scaled(all / of_nodes).over(&floor);
    println!("  if all of that falls on the {of_nodes} of the sycl stream, in floors: {worst}");
    println!(
        "  the whole run takes {} times as long as under sycl-trace --ur.call",
        traced.over(&peer)
    );
    Ok(())
}
