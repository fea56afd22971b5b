//! A process has room for one OMPT tool. This decides whether it is ours, and says why not.

use crate::{LOG, REGISTERED, categories, is_in};
use bindings::ompt::ompt_start_tool_result_t;
use collector::loaded;
use std::ffi::{c_char, c_uint, c_void};
use std::sync::atomic::Ordering;
use trace_log::openmp::{OPTIONAL_VARIABLE, Operation};

type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> *mut ompt_start_tool_result_t;

/// The answer for the runtime, if another tool comes first. Null makes it go on to the user's list.
pub fn leave_to_another(
    version: c_uint,
    runtime: *const c_char,
) -> Option<*mut ompt_start_tool_result_t> {
    let listed = std::env::var("OMP_TOOL_LIBRARIES").unwrap_or_default();
    if listed.contains("libdagprof_ompt") {
        return None;
    }
    // SAFETY: the names are C strings, and a function with the first has this type.
    let (next, has_sanitizer) = unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, c"ompt_start_tool".as_ptr());
        (
            std::mem::transmute::<*mut c_void, Option<StartTool>>(next),
            !libc::dlsym(libc::RTLD_DEFAULT, c"__tsan_init".as_ptr()).is_null(),
        )
    };
    if categories().is_some() {
        let linked = next
            .and_then(|next| loaded::around(next as usize))
            .map(|file| String::from_utf8_lossy(&file.name).into_owned());
        let linked = linked.filter(|name| {
            !name.contains("libomp") && !name.contains("libiomp") && !name.contains("libgomp")
        });
        for displaced in linked.into_iter().chain((!listed.is_empty()).then_some(listed)) {
            collector::warn(&format!(
                "OMPT was asked for, so dagprof takes the place of {displaced}"
            ));
        }
        return None;
    }
    // SAFETY: the arguments are the runtime's.
    let theirs = next.map_or(std::ptr::null_mut(), |next| unsafe { next(version, runtime) });
    // Under ThreadSanitizer, the runtime loads a tool of its own.
    let is_taken = !theirs.is_null() || !listed.is_empty() || has_sanitizer;
    if is_taken {
        collector::warn(
            "OpenMP is not traced: another OMPT tool comes first. --ompt-trace displaces it",
        );
    }
    is_taken.then_some(theirs)
}

/// Records may still follow the end of the log, so the order of the two does not matter.
#[used]
#[unsafe(link_section = ".fini_array")]
static EXPLAIN_SILENCE: extern "C" fn() = explain_silence;

extern "C" fn explain_silence() {
    LOG.guard(|| {
        let has = |name: &str| loaded::any(|file| file.rsplit(|&byte| byte == b'/').next().is_some_and(|base| base.starts_with(name.as_bytes())));
        let was_started = REGISTERED.load(Ordering::Relaxed) != 0;
        let is_required = categories().is_some() && std::env::var_os(OPTIONAL_VARIABLE).is_none();
        if !was_started && is_required && has("libgomp") {
            LOG.warn(
                "OpenMP was not traced: this program uses GCC's libgomp, which has no OMPT. Build it \
                 with clang -fopenmp, or run it on LLVM's runtime with --preload libomp.so.5.",
            );
        }
        // SAFETY: the name is a C string, and nothing gets loaded.
        let finds_runtime = || unsafe { !libc::dlopen(c"libomp.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD).is_null() };
        let saw_no_target = is_in(&REGISTERED, Operation::Target) && !crate::callbacks::SAW_TARGET.load(Ordering::Relaxed);
        if saw_no_target && has("libomptarget") && !finds_runtime() {
            LOG.warn("OpenMP reported no target operation. It does only if the folder of libomp.so is on LD_LIBRARY_PATH.");
        }
    });
}
