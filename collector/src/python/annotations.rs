//! What the `dagprof` package for Python calls.

use crate::{Log, c_bytes, markers, periods};
use std::ffi::c_char;

/// Exports `dagprof_annotate` from a collector.
#[macro_export]
macro_rules! export_annotations {
    ($log:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn dagprof_annotate(
            operation: u32,
            handle: u64,
            text: *const std::ffi::c_char,
            is_logged: bool,
        ) {
            // SAFETY: the package passes null or a C string.
            unsafe { $crate::python::annotate(&$log, operation, handle, text, is_logged) }
        }
    };
}

/// Every collector is told, so that each can label its nodes, and one of them logs it.
///
/// # Safety
/// `text` is null or a C string.
pub unsafe fn annotate(
    log: &'static Log,
    operation: u32,
    handle: u64,
    text: *const c_char,
    is_logged: bool,
) {
    // SAFETY: the caller's promise.
    let text = unsafe { c_bytes(text) };
    log.guard(|| match operation {
        0 => markers::open(log, handle, text, is_logged),
        1 => markers::close(log, handle),
        2 if is_logged => markers::mark(log, markers::new_id(), text),
        3 => periods::set_paused(true),
        4 => periods::set_paused(false),
        _ => {}
    });
}
