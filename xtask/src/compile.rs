//! Compiles HIP and SYCL programs with the pinned toolchains.

use crate::packages::{CLANG, CUDA_HEADERS, GOOGLETEST, HIP, HIP_HEADERS, OPENMP_FOLDER, Package};
use crate::rocm::Rocm;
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
pub fn hip_flags(gpu: &str, clang_resources: &Path) -> Vec<OsString> {
    let mut flags =
        ["-xhip", "-std=c++17", "-nogpuinc", "-D__HIP_PLATFORM_AMD__"].map(OsString::from).to_vec();
    flags.extend([
        format!("--offload-arch={gpu}").into(),
        "-include__clang_hip_runtime_wrapper.h".into(),
        flag("-isystem", clang_resources.join("include/cuda_wrappers")),
        flag("-isystem", HIP_HEADERS.path("")),
        flag("-idirafter", HIP.path("include")),
        flag("-idirafter", HIP.path("include/hsa")),
        flag("-I", workspace::root().join("sim-gpu/include")),
        flag("--rocm-device-lib-path=", HIP.path("lib/amdgcn/bitcode")),
    ]);
    flags
}

/// Compiles `source` for the GPU named, into `target/programs/{name}`.
/// `LD_LIBRARY_PATH` can give the program another release of HIP.
pub fn hip(source: &Path, name: &str, gpu: &str, extra: &[&str]) -> Result<PathBuf> {
    let mut clang = Command::new(CLANG.path("bin/clang++"));
    clang
        .args(hip_flags(gpu, &CLANG.path("lib/clang/19")))
        .args(["-O1", "-g", "-Wall", "-Werror"])
        .arg(source)
        .args(extra);
    // -rdynamic lets the simulator find the kernels' host twins.
    clang.args(["-no-hip-rt", "-rdynamic", "-pthread", "-fuse-ld=lld", "-lamdhip64", "-ldl"]);
    clang.arg(flag("-L", HIP.path("lib"))).arg(flag("-Wl,-rpath,", HIP.path("lib")));
    clang.arg("-Wl,--allow-shlib-undefined,--enable-new-dtags");
    compile(clang, name)
}

/// The same for the simulated GPU, with the compiler that comes with this release.
pub fn hip_with(rocm: Rocm, source: &Path, name: &str, extra: &[&str]) -> Result<PathBuf> {
    if rocm == Rocm::Pinned {
        return hip(source, name, "gfx90a", extra);
    }
    let mut hipcc = rocm.command("hipcc");
    hipcc.args(["--offload-arch=gfx90a", "-std=c++17", "-O1", "-g", "-Wall", "-Werror"]);
    hipcc.args(["-Wno-unused-command-line-argument", "-idirafter/usr/include/hsa"]);
    hipcc.arg(flag("-I", workspace::root().join("sim-gpu/include"))).arg(source).args(extra);
    hipcc.args(["-rdynamic", "-pthread"]);
    compile(hipcc, &format!("{}/{name}", rocm.name()))
}

/// Compiles `source` with one release of DPC++, into `target/programs/{name}`.
pub fn sycl(dpcpp: &Package, source: &Path, name: &str, extra: &[OsString]) -> Result<PathBuf> {
    let mut icpx = Command::new(dpcpp.path("bin/icpx"));
    icpx.args(["-fsycl", "--target=x86_64-conda-linux-gnu", "-O1", "-g", "-Wall", "-Werror"]);
    icpx.arg(flag("--gcc-toolchain=", dpcpp.path("")));
    icpx.arg(flag("--sysroot=", dpcpp.path("x86_64-conda-linux-gnu/sysroot")));
    icpx.arg(flag("-I", workspace::root().join("sim-gpu/include"))).arg(source).args(extra);
    icpx.args(["-pthread", "-ldl"]).arg(flag("-Wl,-rpath,", dpcpp.path("lib")));
    compile(icpx, name)
}

/// Compiles `source` with LLVM's OpenMP, into `target/programs/{name}`.
pub fn openmp(source: &Path, name: &str, for_gpu: bool, extra: &[&str]) -> Result<PathBuf> {
    let mut clang = Command::new(format!("{OPENMP_FOLDER}/bin/clang++"));
    // Below -O3, the linker crashes on code for the GPU.
    clang
        .args(["-fopenmp", "-std=c++17", "-O3", "-g", "-Wall", "-Werror", "-rdynamic"])
        .arg(source)
        .args(extra);
    clang
        .arg(flag("-I", workspace::root().join("sim-gpu/include")))
        .arg(format!("-Wl,-rpath,{OPENMP_FOLDER}/lib"));
    if for_gpu {
        clang
            .arg("--offload-arch=gfx90a")
            .arg(flag("--rocm-device-lib-path=", HIP.path("lib/amdgcn/bitcode")));
    }
    compile(clang, name)
}

pub fn cuda_include_folder() -> PathBuf {
    CUDA_HEADERS.path("targets/x86_64-linux/include")
}

/// Compiles C++ that uses CUDA's headers, into `target/programs/{name}`.
pub fn with_cuda_headers(sources: &[PathBuf], name: &str, extra: &[OsString]) -> Result<PathBuf> {
    let mut clang = Command::new(format!("{OPENMP_FOLDER}/bin/clang++"));
    clang.args(["-std=c++17", "-O1", "-g", "-Wall", "-Werror", "-pthread"]);
    clang.arg(flag("-isystem", cuda_include_folder())).args(sources).args(extra);
    compile(clang, name)
}

/// What a SYCL program needs to run on the simulated GPU.
pub fn sycl_for_simulator() -> Vec<OsString> {
    let flags = [
        "-fsycl-targets=amdgcn-amd-amdhsa",
        "-Xsycl-target-backend",
        "--offload-arch=gfx90a",
        "-rdynamic",
    ];
    let device_library = flag("--rocm-device-lib-path=", HIP.path("lib/amdgcn/bitcode"));
    flags.map(OsString::from).into_iter().chain([device_library]).collect()
}

/// Where the compiler and the linter find GoogleTest, and the header that building `cpp-tests` leaves.
pub fn googletest_flags() -> Vec<OsString> {
    vec![
        flag("-isystem", GOOGLETEST.path("include")),
        flag("-isystem", workspace::target_dir().join("cxxbridge")),
    ]
}

/// The variables that show SYCL programs the OpenCL CPU device.
pub fn opencl_cpu_device(dpcpp: &Package) -> [(&'static str, OsString); 2] {
    [
        ("OCL_ICD_VENDORS", dpcpp.path("etc/OpenCL/vendors").into()),
        ("ONEAPI_DEVICE_SELECTOR", "opencl:cpu".into()),
    ]
}

/// The variables that show them the simulated GPU instead, through the mock adapter and HIP.
pub fn mock_hip_device() -> [(&'static str, OsString); 4] {
    let search_path = [workspace::built("").into(), ":".into(), HIP.path("lib").into_os_string()];
    [
        ("UR_ADAPTERS_FORCE_LOAD", workspace::built("libmock_ur.so").into()),
        ("MOCK_UR_BACKEND", "hip".into()),
        ("ONEAPI_DEVICE_SELECTOR", "hip:*".into()),
        ("LD_LIBRARY_PATH", OsString::from_iter(search_path)),
    ]
}

fn compile(mut compiler: Command, name: &str) -> Result<PathBuf> {
    let folder = workspace::target_dir().join("programs");
    let program = folder.join(name);
    fs::create_dir_all(program.parent().unwrap_or(&folder))?;
    // Renamed into place, since another test process may be running the old one.
    let unfinished = folder.join(format!("{name}.{}", std::process::id()));
    run(compiler.arg("-o").arg(&unfinished)).with_context(|| format!("cannot compile {name}"))?;
    fs::rename(unfinished, &program)?;
    Ok(program)
}
