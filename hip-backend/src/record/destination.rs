//! Where to record, if at all.

use crate::LOG;
use archive::{CAPTURE_VARIABLE, RECORD_VARIABLE};
use collector::c_bytes;
use std::ffi::{CString, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

unsafe extern "C" {
    static mut environ: *mut *mut c_char;
}

static ROOT: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let named = |variable| std::env::var_os(variable).filter(|value| !value.is_empty());
    let root = named(CAPTURE_VARIABLE).or_else(|| named(RECORD_VARIABLE))?;
    // The program, or a child of it, may change its working folder.
    let root = std::path::absolute(&root).unwrap_or(root.into());
    take_over_variables(&root);
    if named(trace_log::OUTPUT_VARIABLE).is_none() {
        LOG.mute();
    }
    Some(root)
});

/// Before the program has threads, unless a library's constructor calls HIP even earlier.
#[used]
#[unsafe(link_section = ".init_array")]
static READ_VARIABLES: extern "C" fn() = {
    extern "C" fn read() {
        LOG.guard(root);
    }
    read
};

#[inline]
pub fn root() -> Option<&'static Path> {
    ROOT.as_deref()
}

/// New releases of HIP record too if they see their variable, so it gives way to ours. Entries
/// are replaced in place: a shell has its own `setenv`, and reads the list that `main` is given.
fn take_over_variables(root: &Path) {
    let entry = [RECORD_VARIABLE.as_bytes(), b"=", root.as_os_str().as_bytes()].concat();
    let Ok(entry) = CString::new(entry).map(CString::into_raw) else { return };
    // SAFETY: the list ends with null. A reader sees either string, and both are never freed.
    unsafe {
        let mut place = environ;
        while !(*place).is_null() {
            let name = c_bytes(*place).split(|&byte| byte == b'=').next();
            if [CAPTURE_VARIABLE, RECORD_VARIABLE]
                .iter()
                .any(|variable| name == Some(variable.as_bytes()))
            {
                *place = entry;
            }
            place = place.add(1);
        }
    }
}
