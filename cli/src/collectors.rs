//! Makes a program's runtimes load the collectors.

use crate::installation::{CUDA, HIP, OPENMP, SYCL, collectors_folder};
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
const CUDA_VARIABLES: [&str; 2] = ["CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"];

/// The first of those that is taken, as `NAME=value`.
pub fn other_cuda_tool() -> Option<String> {
    CUDA_VARIABLES.into_iter().find_map(other_tool_in)
}

fn other_tool_in(variable: &str) -> Option<String> {
    let library =
        env::var_os(variable).filter(|own| !own.is_empty() && !Path::new(own).ends_with(CUDA))?;
    Some(format!("{variable}={}", library.display()))
}

pub fn load_into(command: &mut Command, with_openmp: bool) -> Result<()> {
    let folder = collectors_folder()?;
    // Preloaded, it can give way to another tool, and notice a runtime that never asks for one.
    if with_openmp {
        preload(command, &folder.join(OPENMP));
    }
    preload(command, &folder.join(HIP));
    // Stock ROCr passes over tools like ours when a rocprofiler-sdk tool is loaded as well.
    command.env("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1");

    for variable in CUDA_VARIABLES.into_iter().take_while(|name| other_tool_in(name).is_none()) {
        command.env(variable, folder.join(CUDA));
    }

    append(command, "XPTI_SUBSCRIBERS", b',', folder.join(SYCL));
    append(command, "UR_ENABLE_LAYERS", b',', "UR_LAYER_TRACING");
    command.env("XPTI_TRACE_ENABLE", "1");
    if env::var_os("XPTI_FRAMEWORK_DISPATCHER").is_none_or(|dispatcher| dispatcher.is_empty()) {
        command.env("XPTI_FRAMEWORK_DISPATCHER", "libxptifw.so");
    }
    Ok(())
}
