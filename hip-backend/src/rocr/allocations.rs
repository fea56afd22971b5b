//! Memory that ROCr hands out and takes back.

use super::agents;
use super::tables::{original, replace};
use crate::LOG;
use crate::base::context::{Context, current_context};
use bindings::hsa::*;
use std::ffi::c_void;
use trace_log::record::Allocation;
use trace_log::{Extra, now};

/// # Safety
/// The tables are ROCr's, during `OnLoad`.
pub unsafe fn install(core: *mut CoreApiTable, ext: *mut AmdExtTable) {
    if collector::wants(Extra::Allocations) {
        // SAFETY: the caller's promise.
        unsafe {
            replace!(core, core: hsa_memory_allocate_fn => allocate_in_region, hsa_memory_free_fn => free_in_region);
            replace!(ext, ext:
                hsa_amd_memory_pool_allocate_fn => allocate,
                hsa_amd_memory_pool_free_fn => free,
                hsa_amd_vmem_handle_create_fn => create_handle,
                hsa_amd_vmem_handle_release_fn => release_handle,
            );
        }
    }
}

/// Runs `call`, and logs what `describe` gives if it succeeded.
fn trace(
    call: impl FnOnce() -> hsa_status_t,
    describe: impl FnOnce() -> Allocation,
) -> hsa_status_t {
    let start = now();
    let status = call();
    LOG.guard(|| {
        let Context { call, stream, hidden, .. } = current_context();
        if status == HSA_STATUS_SUCCESS && !hidden {
            LOG.write(&Allocation { time: now(), start, call, stream, ..describe() }, &[]);
        }
    });
    status
}

fn taken(pool: u64, address: u64, bytes: usize) -> Allocation {
    Allocation {
        address,
        bytes: bytes as u64,
        agent: agents::owner_of_pool(pool),
        ..Allocation::default()
    }
}

fn released(address: u64) -> Allocation {
    Allocation { address, is_release: 1, ..Allocation::default() }
}

unsafe extern "C" fn allocate(
    pool: hsa_amd_memory_pool_t,
    bytes: usize,
    flags: u32,
    place: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on, and the result is read only after success.
    unsafe {
        trace(
            || original!(ext.hsa_amd_memory_pool_allocate_fn(pool, bytes, flags, place)),
            || taken(pool.handle, *place as u64, bytes),
        )
    }
}

unsafe extern "C" fn allocate_in_region(
    region: hsa_region_t,
    bytes: usize,
    place: *mut *mut c_void,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on, and the result is read only after success.
    unsafe {
        trace(
            || original!(core.hsa_memory_allocate_fn(region, bytes, place)),
            || taken(region.handle, *place as u64, bytes),
        )
    }
}

unsafe extern "C" fn create_handle(
    pool: hsa_amd_memory_pool_t,
    bytes: usize,
    kind: hsa_amd_memory_type_t,
    flags: u64,
    place: *mut hsa_amd_vmem_alloc_handle_t,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on, and the result is read only after success.
    unsafe {
        let describe =
            || Allocation { is_virtual: 1, ..taken(pool.handle, (*place).handle, bytes) };
        trace(
            || original!(ext.hsa_amd_vmem_handle_create_fn(pool, bytes, kind, flags, place)),
            describe,
        )
    }
}

unsafe extern "C" fn free(address: *mut c_void) -> hsa_status_t {
    // SAFETY: the argument is passed on.
    trace(
        || unsafe { original!(ext.hsa_amd_memory_pool_free_fn(address)) },
        || released(address as u64),
    )
}

unsafe extern "C" fn free_in_region(address: *mut c_void) -> hsa_status_t {
    // SAFETY: the argument is passed on.
    trace(|| unsafe { original!(core.hsa_memory_free_fn(address)) }, || released(address as u64))
}

unsafe extern "C" fn release_handle(handle: hsa_amd_vmem_alloc_handle_t) -> hsa_status_t {
    let describe = || Allocation { is_virtual: 1, ..released(handle.handle) };
    // SAFETY: the argument is passed on.
    trace(|| unsafe { original!(ext.hsa_amd_vmem_handle_release_fn(handle)) }, describe)
}
