//! How soon a large HTML report can be used.

use super::{interleaved, numbers};
use anyhow::Result;
use std::path::Path;
use std::process::Command;
use xtask::{browser, compile, workspace};

pub fn run(folder: &Path) -> Result<()> {
    let program =
        compile::hip(&workspace::root().join("examples/decode.hip"), "decode", "gfx90a", &[])?;
    let (dagprof, layers) = (workspace::built("dagprof"), ["1", "1111"]);
    for layers in layers {
        let mut tracer = workspace::on_simulator(&dagprof);
        tracer.args(["--log-level", "error", "-d", layers, "--"]).arg(&program).arg(layers);
        xtask::run(tracer.current_dir(folder))?;
        let flags = ["report", layers, "--format", "html", "-o", &format!("{layers}.html")];
        xtask::run(Command::new(&dagprof).args(flags).current_dir(folder))?;
    }
    let [small, large] = interleaved(5, |variant| {
        let page = folder.join(format!("{}.html", layers[variant]));
        Ok(numbers(&mut browser::open(&page, &workspace::root().join("xtask/time_to_use.js"))?)?[0])
    })?;
    println!("From opening to a selected node, in ms of wall time (target: 1000)");
    println!(
        "  11 nodes: {small}\n  10,001 nodes: {large}, or {} times as long",
        large.over(&small)
    );
    Ok(())
}
