//! What the GoogleTest cases in `cases` need from Rust. They run under the shipped subscriber, and
//! this reads its log while it is written, so the subscriber holds nothing for tests.

mod notifications;

use graph_model::Trace;
use notifications::*;
use std::ffi::{CString, c_char};
use std::path::PathBuf;

#[cxx::bridge]
mod ffi {
    struct Edge {
        from: String,
        to: String,
    }

    struct Graph {
        names: Vec<String>,
        edges: Vec<Edge>,
        launches: u64,
        failed_launches: u64,
    }

    extern "Rust" {
        fn next_notification(kind: &mut u16, message: &mut String) -> bool;
        fn drop_notifications();
        fn watch_kind(kind: u16);
        fn watch_nothing();

        /// Throws unless every record so far is readable.
        fn graphs() -> Result<Vec<Graph>>;

        /// Expects `times` more calls of an entry point. They return `result`, unless it is 0.
        fn expect_calls(name: &str, times: usize, result: u32) -> Result<()>;
        fn calls_were_as_expected() -> Result<bool>;
    }
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn log_folder() -> PathBuf {
    std::env::var_os(trace_log::OUTPUT_VARIABLE).unwrap_or(trace_log::DEFAULT_OUTPUT.into()).into()
}

fn graphs() -> Result<Vec<ffi::Graph>> {
    let process = Trace::open(&log_folder())?.processes[0].read(&mut ())?;
    if process.losses != Default::default() {
        return Err(format!("{:?}", process.losses).into());
    }
    let view = |graph: &graph_model::Graph| {
        let names: Vec<_> = graph.nodes.iter().map(|node| node.name()).collect();
        let edge = |&(from, to): &(u32, u32)| ffi::Edge {
            from: names[from as usize].clone(),
            to: names[to as usize].clone(),
        };
        ffi::Graph {
            edges: graph.edges.iter().map(edge).collect(),
            launches: graph.launches,
            failed_launches: graph.failed_launches,
            names,
        }
    };
    Ok(process.graphs.iter().map(view).collect())
}

/// The copy that the Unified Runtime's loader has.
fn adapter() -> Result<libloading::Library> {
    // SAFETY: the library is our mock, which runs nothing when it is loaded.
    Ok(unsafe { libloading::Library::new(std::env::var("UR_ADAPTERS_FORCE_LOAD")?) }?)
}

fn expect_calls(name: &str, times: usize, result: u32) -> Result<()> {
    type Expect = unsafe extern "C" fn(*const c_char, usize, u32) -> bool;
    // SAFETY: that is the function's type, and the name is a C string.
    let is_known = unsafe {
        adapter()?.get::<Expect>("mock_ur_expect")?(CString::new(name)?.as_ptr(), times, result)
    };
    if is_known { Ok(()) } else { Err(format!("no entry point is named {name}").into()) }
}

fn calls_were_as_expected() -> Result<bool> {
    // SAFETY: that is the function's type.
    Ok(unsafe { adapter()?.get::<extern "C" fn() -> bool>("mock_ur_verify")?() })
}
