//! Makes a program's runtimes load the collectors.

use crate::installation::{CUDA, HIP, OPENMP, SYCL, collectors_folder};
use crate::output::say;
use anyhow::Result;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

/// Keeps what the user has in the variable, and adds `item` unless it is there.
fn append(command: &mut Command, variable: &str, separator: u8, item: impl AsRef<OsStr>) {
    let own = command
        .get_envs()
        .find(|(name, _)| *name == variable)
        .and_then(|(_, value)| value.map(OsString::from));
    let mut list = own.or_else(|| env::var_os(variable)).unwrap_or_default();
    if !list
        .as_bytes()
        .split(|&byte| byte == separator)
        .any(|known| known == item.as_ref().as_bytes())
    {
        if !list.is_empty() {
            list.push(OsStr::from_bytes(&[separator]));
        }
        list.push(item);
        command.env(variable, list);
    }
}

pub fn search_in(command: &mut Command, folder: &Path) {
    append(command, "LD_LIBRARY_PATH", b':', folder);
}

/// LD_PRELOAD is also split at spaces, so a path with one goes through the search path.
pub fn preload(command: &mut Command, library: &Path) {
    match (library.parent(), library.file_name()) {
        (Some(folder), Some(name)) if folder.as_os_str().as_bytes().contains(&b' ') => {
            search_in(command, folder);
            append(command, "LD_PRELOAD", b':', name);
        }
        _ => append(command, "LD_PRELOAD", b':', library),
    }
}

/// Each names one library, so another tool's stays.
const CUDA_INJECTION: &str = "CUDA_INJECTION64_PATH";
const NVTX_INJECTION: &str = "NVTX_INJECTION64_PATH";
/// These refuse to start while that variable names a library, or replace it.
const NVIDIA_TOOLS: [&str; 4] = ["compute-sanitizer", "cuda-gdb", "ncu", "nsys"];
/// Nsight Compute sets this for the programs that it starts.
const UNDER_NSIGHT_COMPUTE: &str = "NV_NSIGHT_INJECTION_PORT_BASE";

fn names_other_tool(variable: &str) -> Option<String> {
    let value =
        env::var_os(variable).filter(|own| !own.is_empty() && !Path::new(own).ends_with(CUDA))?;
    Some(format!("{variable}={}", value.display()))
}

/// What shows that another tool traces this command's use of CUDA.
pub fn other_cuda_tool(command: &Command) -> Option<String> {
    let mut words = std::iter::once(command.get_program()).chain(command.get_args()).map(Path::new);
    let named = words.find_map(|word| {
        NVIDIA_TOOLS.into_iter().find(|tool| word.ends_with(tool) && !word.is_dir())
    });
    named
        .map(Into::into)
        .or([CUDA_INJECTION, UNDER_NSIGHT_COMPUTE].into_iter().find_map(names_other_tool))
}

pub fn load_for_gpus(command: &mut Command) -> Result<()> {
    let folder = collectors_folder()?;
    preload(command, &folder.join(HIP));
    // Stock ROCr passes over tools like ours when a rocprofiler-sdk tool is loaded as well.
    command.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");

    // A script that copies the three older collectors by name still works.
    if other_cuda_tool(command).is_none() && folder.join(CUDA).is_file() {
        command.env(CUDA_INJECTION, folder.join(CUDA));
        if names_other_tool(NVTX_INJECTION).is_none() {
            command.env(NVTX_INJECTION, folder.join(CUDA));
        }
    }
    Ok(())
}

pub fn load_into(command: &mut Command, with_openmp: bool) -> Result<()> {
    let folder = collectors_folder()?;
    // Preloaded, it can give way to another tool, and notice a runtime that never asks for one.
    if with_openmp {
        preload(command, &folder.join(OPENMP));
    }
    load_for_gpus(command)?;
    append(command, "XPTI_SUBSCRIBERS", b',', folder.join(SYCL));
    append(command, "UR_ENABLE_LAYERS", b',', "UR_LAYER_TRACING");
    command.env("XPTI_TRACE_ENABLE", "1");
    if env::var_os("XPTI_FRAMEWORK_DISPATCHER").is_none_or(|dispatcher| dispatcher.is_empty()) {
        command.env("XPTI_FRAMEWORK_DISPATCHER", "libxptifw.so");
    }
    Ok(())
}

/// Kokkos loads only the first library in its variable.
pub fn load_into_kokkos(command: &mut Command) -> Result<()> {
    const TOOLS: &str = "KOKKOS_TOOLS_LIBS";
    let ours = collectors_folder()?.join(HIP);
    if let Some(other) = env::var_os(TOOLS).filter(|own| !own.is_empty() && *own != ours) {
        say(format_args!("--kokkos-trace makes dagprof take the place of {}", other.display()));
    }
    // Its older name, which must not differ.
    command.env(TOOLS, ours).env_remove("KOKKOS_PROFILE_LIBRARY");
    Ok(())
}
