//! The collector for SYCL: `XPTI_SUBSCRIBERS=libxpti_rs.so`.
//!
//! The `sycl` stream names nodes and brackets their tasks. Edges and launches show only in the
//! calls of the Unified Runtime, on the `ur.call` stream. The rules of the `collector` crate hold.

mod framework;
mod libsycl;
mod log;
mod native_graphs;
mod redirection;
mod standalone;
mod sycl;
mod ur;

use bindings::xpti::*;
use collector::c_bytes;
use framework::Framework;
use log::LOG;
use std::ffi::c_char;

#[unsafe(no_mangle)]
unsafe extern "C" fn xptiTraceInit(
    major: u32,
    minor: u32,
    _version: *const c_char,
    stream: *const c_char,
) {
    LOG.guard(|| {
        let Some(framework) = Framework::get() else {
            return LOG.warn("SYCL is not traced: the XPTI dispatcher lacks a function that dagprof needs.");
        };
        // SAFETY: the stream's name is a C string.
        match unsafe { c_bytes(stream) } {
            b"sycl" => {
                // So that a program that submits nothing still has a trace that says so.
                LOG.text(b"sycl");
                libsycl::interpose();
                framework.subscribe(c"sycl", &[trace_node_create, trace_edge_create, trace_task_begin, trace_task_end], sycl::notify);
            }
            b"ur.call" if ur::KNOWN_VERSIONS.contains(&(major, minor)) => {
                let kinds = [trace_function_with_args_begin, trace_function_with_args_end];
                framework.subscribe(c"ur.call", &kinds, ur::notify);
            }
            b"ur.call" => {
                ur::expect_silence();
                LOG.warn(&format!(
                    "SYCL graphs are not traced: dagprof does not know version {major}.{minor} of the Unified Runtime."
                ));
            }
            _ => {}
        }
    });
}

/// Notifications may still follow, from static destructors. The log ends with the process.
#[unsafe(no_mangle)]
extern "C" fn xptiTraceFinish(_stream: *const c_char) {}
