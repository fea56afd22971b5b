//! Compiles HIP and SYCL programs with the pinned toolchains.

use crate::packages::{CLANG, DPCPP, HIP, HIP_HEADERS};
use crate::{run, workspace};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn flag(prefix: &str, path: PathBuf) -> OsString {
    OsString::from_iter([prefix.into(), path.into_os_string()])
}

/// What the compiler and the linter both need to read HIP source.
pub fn hip_flags(gpu: &str) -> Vec<OsString> {
    let mut flags =
        ["-xhip", "-std=c++17", "-nogpuinc", "-D__HIP_PLATFORM_AMD__"].map(OsString::from).to_vec();
    flags.extend([
        format!("--offload-arch={gpu}").into(),
        "-include__clang_hip_runtime_wrapper.h".into(),
        flag("-isystem", CLANG.path("lib/clang/19/include/cuda_wrappers")),
        flag("-isystem", HIP_HEADERS.path("")),
        flag("-idirafter", HIP.path("include")),
        flag("-I", workspace::root().join("sim-gpu/include")),
        flag("--rocm-device-lib-path=", HIP.path("lib/amdgcn/bitcode")),
    ]);
    flags
}

/// What the compiler and the linter both need to read SYCL source.
pub fn sycl_flags() -> Vec<OsString> {
    vec![
        "-fsycl".into(),
        "--target=x86_64-conda-linux-gnu".into(),
        flag("--gcc-toolchain=", DPCPP.path("")),
        flag("--sysroot=", DPCPP.path("x86_64-conda-linux-gnu/sysroot")),
    ]
}

/// Compiles `source` for the GPU named, into `target/programs/{name}`.
/// `LD_LIBRARY_PATH` can give the program another release of HIP.
pub fn hip(source: &Path, name: &str, gpu: &str, extra: &[&str]) -> Result<PathBuf> {
    let mut clang = Command::new(CLANG.path("bin/clang++"));
    clang.args(hip_flags(gpu)).args(["-O1", "-g", "-Wall", "-Werror"]).arg(source).args(extra);
    // -rdynamic lets the simulator find the kernels' host twins.
    clang.args(["-no-hip-rt", "-rdynamic", "-pthread", "-fuse-ld=lld", "-lamdhip64", "-ldl"]);
    clang.arg(flag("-L", HIP.path("lib"))).arg(flag("-Wl,-rpath,", HIP.path("lib")));
    clang.arg("-Wl,--allow-shlib-undefined,--enable-new-dtags");
    compile(clang, name)
}

/// Compiles `source` into `target/programs/{name}`.
pub fn sycl(source: &Path, name: &str) -> Result<PathBuf> {
    let mut icpx = Command::new(DPCPP.path("bin/icpx"));
    icpx.args(sycl_flags()).args(["-O1", "-g", "-Wall", "-Werror"]).arg(source);
    icpx.arg(flag("-Wl,-rpath,", DPCPP.path("lib")));
    compile(icpx, name)
}

/// The variable, and its value, that shows SYCL programs the OpenCL CPU device.
pub fn opencl_cpu_device() -> (&'static str, PathBuf) {
    ("OCL_ICD_VENDORS", DPCPP.path("etc/OpenCL/vendors"))
}

fn compile(mut compiler: Command, name: &str) -> Result<PathBuf> {
    let folder = workspace::target_dir().join("programs");
    fs::create_dir_all(&folder)?;
    let program = folder.join(name);
    // Renamed into place, since another test process may be running the old one.
    let unfinished = folder.join(format!("{name}.{}", std::process::id()));
    run(compiler.arg("-o").arg(&unfinished)).with_context(|| format!("cannot compile {name}"))?;
    fs::rename(unfinished, &program)?;
    Ok(program)
}
