//! Kokkos's interface for tools: `KOKKOS_TOOLS_LIBS=libdagprof_hip.so`. Its regions become ranges, and
//! the label of a parallel pattern also names that pattern's kernels.

use crate::LOG;
use crate::base::context::{name_kernels, new_call_id};
use collector::{c_bytes, lock, markers};
use std::ffi::c_char;
use std::sync::Mutex;

/// Keeps the handles of Kokkos's ranges apart from ROCTx's.
const FENCE: u64 = 1 << 63;
const SECTION: u64 = 1 << 62;

static SECTIONS: Mutex<Vec<Box<[u8]>>> = Mutex::new(Vec::new());

/// The start of `Kokkos_Tools_ToolSettings`.
#[repr(C)]
struct Settings {
    requires_global_fencing: bool,
}

/// Kokkos would otherwise wait for the GPU around every kernel.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_: u32, settings: &mut Settings) {
    settings.requires_global_fencing = false;
}

macro_rules! patterns {
    ($($begin:ident $end:ident,)*) => {$(
        /// Kokkos hands `outer_name` back at the end.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $begin(label: *const c_char, _: u32, outer_name: *mut u64) {
            // SAFETY: Kokkos passes a C string, and a place for the tool's number.
            LOG.guard(|| unsafe {
                markers::push(&LOG, new_call_id(), c_bytes(label));
                *outer_name = name_kernels(LOG.text(c_bytes(label))).into();
            });
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(outer_name: u64) {
            LOG.guard(|| {
                name_kernels(outer_name as u32);
                markers::pop(&LOG);
            });
        }
    )*};
}

patterns! {
    kokkosp_begin_parallel_for kokkosp_end_parallel_for,
    kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce,
    kokkosp_begin_parallel_scan kokkosp_end_parallel_scan,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_push_profile_region(name: *const c_char) {
    // SAFETY: Kokkos passes a C string.
    LOG.guard(|| markers::push(&LOG, new_call_id(), unsafe { c_bytes(name) }));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    LOG.guard(|| markers::pop(&LOG));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_profile_event(name: *const c_char) {
    // SAFETY: Kokkos passes a C string.
    LOG.guard(|| markers::mark(&LOG, new_call_id(), unsafe { c_bytes(name) }));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_begin_fence(name: *const c_char, _: u32, handle: *mut u64) {
    // SAFETY: Kokkos passes a C string, and a place for the tool's number.
    LOG.guard(|| unsafe {
        let id = new_call_id();
        *handle = FENCE | id;
        markers::start(&LOG, id, *handle, c_bytes(name));
    });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_end_fence(handle: u64) {
    LOG.guard(|| markers::stop(&LOG, handle));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kokkosp_create_profile_section(name: *const c_char, section: *mut u32) {
    // SAFETY: Kokkos passes a C string, and a place for the tool's number.
    LOG.guard(|| unsafe {
        let mut sections = lock(&SECTIONS);
        *section = sections.len() as u32;
        sections.push(c_bytes(name).into());
    });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_start_profile_section(section: u32) {
    LOG.guard(|| {
        if let Some(name) = lock(&SECTIONS).get(section as usize) {
            markers::start(&LOG, new_call_id(), SECTION | u64::from(section), name);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_stop_profile_section(section: u32) {
    LOG.guard(|| markers::stop(&LOG, SECTION | u64::from(section)));
}
