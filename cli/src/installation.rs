//! Where the collectors are: beside the program, in a tarball's `lib`, or inside the program.

use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub const CUDA: &str = "libdagprof_cuda.so";
pub const HIP: &str = "libdagprof_hip.so";
pub const OPENMP: &str = "libdagprof_ompt.so";
pub const SYCL: &str = "libxpti_rs.so";

static EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/collectors.rs"));

pub fn collectors_folder() -> Result<PathBuf> {
    let program = env::current_exe().context("cannot find dagprof's own path")?;
    let beside = program.parent().unwrap_or(Path::new("/"));
    let missing =
        |folder: &Path| [HIP, SYCL, OPENMP].into_iter().find(|file| !folder.join(file).is_file());
    let mut installed = [beside.into(), beside.with_file_name("lib/dagprof")].into_iter();
    let folder = match installed.find(|folder: &PathBuf| missing(folder).is_none()) {
        Some(folder) => folder,
        None => {
            let (name, shown) = (missing(beside).unwrap_or(HIP), beside.display());
            ensure!(
                !EMBEDDED.is_empty(),
                "{name} is not beside dagprof in {shown}, nor in ../lib/dagprof"
            );
            unpacked()?
        }
    };
    // Each runtime's list of libraries is split at one of these, and none can be escaped.
    let has_separator = folder.as_os_str().as_bytes().iter().any(|byte| b":;,".contains(byte));
    ensure!(
        !has_separator,
        "cannot load collectors from {}: move them to a path without ':', ';' or ','",
        folder.display()
    );
    Ok(folder)
}

/// In the user's cache, where a job's other hosts usually find them too.
fn unpacked() -> Result<PathBuf> {
    let named =
        env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
    let cache = named.or_else(|| Some(env::home_dir()?.join(".cache")));
    let mut hasher = DefaultHasher::new();
    EMBEDDED.hash(&mut hasher);
    let name = format!("dagprof/{}-{:016x}", env!("CARGO_PKG_VERSION"), hasher.finish());
    let folder =
        cache.context("there is no place for the collectors: set XDG_CACHE_HOME")?.join(name);
    let unpack = |&(name, bytes): &(&str, &[u8])| -> std::io::Result<()> {
        let path = folder.join(name);
        let is_there = || path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64);
        if is_there() {
            return Ok(());
        }
        fs::create_dir_all(&folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(bytes)?;
        // Other ranks may be doing the same, and a file that one has loaded must not be replaced.
        match draft.persist_noclobber(&path) {
            Err(failed) if !is_there() => failed.file.persist(&path).map(drop).map_err(Into::into),
            _ => Ok(()),
        }
    };
    EMBEDDED.iter().try_for_each(unpack).with_context(|| {
        format!("cannot unpack the collectors into {} (XDG_CACHE_HOME moves it)", folder.display())
    })?;
    Ok(folder)
}
