//! Traces the examples.

use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;
use xtask::packages::{self, DPCPP, RUNTIMES};
use xtask::{compile, workspace};

pub fn run() -> Result<()> {
    packages::install(RUNTIMES)?;
    workspace::build()?;
    let dagprof = workspace::built("dagprof");
    let examples = workspace::root().join("examples");

    let (gpu, tracer) = match installed_gpu() {
        Some(gpu) => {
            println!("\n== HIP, on this machine's {gpu} ==");
            (gpu, Command::new(&dagprof))
        }
        None => {
            println!(
                "\n== HIP, on the simulator: no AMD GPU was found, so the times are simulated =="
            );
            ("gfx90a".into(), workspace::on_simulator(&dagprof))
        }
    };
    trace(tracer, &compile::hip(&examples.join("stencil.hip"), "stencil", &gpu, &[])?)?;

    println!("\n== SYCL, on the OpenCL CPU device ==");
    let (mut tracer, diamond) = (Command::new(&dagprof), examples.join("diamond.cpp"));
    tracer.envs(compile::opencl_cpu_device(&DPCPP));
    trace(tracer, &compile::sycl(&DPCPP, &diamond, "diamond", &[])?)?;

    println!(
        "\n== SYCL, through a mock adapter and HIP on the simulator: the times are simulated =="
    );
    let mut tracer = workspace::on_simulator(&dagprof);
    tracer.envs(compile::mock_hip_device());
    trace(
        tracer,
        &compile::sycl(&DPCPP, &diamond, "diamond-gfx90a", &compile::sycl_for_simulator())?,
    )
}

fn trace(mut tracer: Command, program: &Path) -> Result<()> {
    let folder = workspace::target_dir().join("demo").join(program.file_name().unwrap_or_default());
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    // The reports are the demo's output.
    xtask::run(tracer.arg("-d").arg(folder).arg("--").arg(program).stderr(std::io::stdout()))
}

/// The architecture of the first AMD GPU that this user may open, such as `gfx90a`.
fn installed_gpu() -> Option<String> {
    fs::File::open("/dev/kfd").ok()?;
    let nodes = fs::read_dir("/sys/devices/virtual/kfd/kfd/topology/nodes").ok()?;
    nodes.flatten().find_map(|node| {
        let properties = fs::read_to_string(node.path().join("properties")).ok()?;
        let line = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
        let version = line.parse::<u32>().ok().filter(|&version| version != 0)?;
        Some(format!("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100))
    })
}
