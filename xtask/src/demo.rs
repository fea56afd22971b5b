//! Traces the examples.

use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Command;
use xtask::packages::{self, DEBIAN_KEYRING, DPCPP, RUNTIMES};
use xtask::rocm::Rocm;
use xtask::{compile, llama, workspace};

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

    // For the tutorial.
    compile::hip(&examples.join("solver.hip"), "solver", &gpu, &[])?;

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

pub fn run_llama() -> Result<()> {
    let rocm = Rocm::Debian6;
    packages::install(&[&DEBIAN_KEYRING, rocm.package()])?;
    workspace::build()?;
    let model = workspace::target_dir().join("llama-8-layers.gguf");
    llama::write_model(&model, 8)?;
    println!(
        "\n== llama.cpp on HIP {}, on the simulator: the times are simulated ==",
        rocm.version()?
    );
    let mut tracer =
        tracing(rocm.on_simulator(workspace::built("dagprof")), "llama-bench".as_ref())?;
    xtask::run(tracer.arg("-m").arg(model).args(["-p", "64", "-n", "300", "-r", "2", "-t", "1"]))
}

fn trace(tracer: Command, program: &Path) -> Result<()> {
    xtask::run(&mut tracing(tracer, program)?)
}

fn tracing(mut tracer: Command, program: &Path) -> Result<Command> {
    let folder = workspace::target_dir().join("demo").join(program.file_name().unwrap_or_default());
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    // The reports are the demo's output.
    tracer.arg("-d").arg(folder).arg("--").arg(program).stderr(std::io::stdout());
    Ok(tracer)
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
