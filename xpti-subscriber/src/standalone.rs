//! Sets up the rest of dagprof where the user has named only this subscriber.

use crate::log::LOG;
use crate::redirection::{File, redirect};
use collector::loaded;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

const HIP_COLLECTOR: &str = "libdagprof_hip.so";
const TRACING_LAYER: &str = "UR_LAYER_TRACING";

/// Only if it was not preloaded.
static LOADED: OnceLock<Library> = OnceLock::new();

/// XPTI loads its subscribers before the Unified Runtime reads its variables or starts ROCr.
#[used]
#[unsafe(link_section = ".init_array")]
static PREPARE: extern "C" fn() = prepare;

extern "C" fn prepare() {
    LOG.guard(|| {
        let is_subscriber = env::var_os("XPTI_SUBSCRIBERS").is_some();
        let layers = env::var("UR_ENABLE_LAYERS").unwrap_or_default();
        if is_subscriber && !layers.contains(TRACING_LAYER) {
            let layers = format!("{layers},{TRACING_LAYER}");
            // SAFETY: the C library's lock guards this against other changes, and it keeps old values
            // alive. SYCL is only starting, so none of its threads reads the variables yet.
            unsafe { env::set_var("UR_ENABLE_LAYERS", layers.trim_start_matches(',')) };
        }
        let own = loaded::around(prepare as *const () as usize)?;
        let path = Path::new(OsStr::from_bytes(&own.name)).with_file_name(HIP_COLLECTOR);
        if is_subscriber && File::named(HIP_COLLECTOR.as_bytes()).is_none() {
            // SAFETY: it is dagprof's own library, which does nothing until HIP is used.
            let library = unsafe { Library::open(Some(&path), RTLD_LAZY | RTLD_GLOBAL) };
            _ = LOADED.set(library.ok()?);
        }
        Some(())
    });
}

/// For when the Unified Runtime has loaded its adapters, and has not yet called one.
pub fn route_hip_calls() -> Option<()> {
    let (library, file) = (LOADED.get()?, File::named(HIP_COLLECTOR.as_bytes())?);
    // SAFETY: only the address is taken.
    let address = |name: &[u8]| Some(*unsafe { library.get::<*const ()>(name) }.ok()? as usize);
    // SAFETY: what that library exports is made to stand in for these functions, and it stays loaded.
    unsafe { redirect(&file, |_| true, |name| address(name).filter(|at| file.range.contains(at))) };
    Some(())
}
