//! Copies on the DMA engines, which pass no queue of ours.

use super::completion::{self, Timer};
use super::submission::{Submission, is_wanted};
use super::{agents, info, signals};
use crate::LOG;
use crate::api::current_context;
use bindings::hsa::*;
use code_object::{Blit, Region, Source};
use std::ffi::c_void;

/// # Safety
/// `ext` is ROCr's table, during `OnLoad`.
pub unsafe fn install(ext: *mut AmdExtTable) {
    // SAFETY: the caller's promise.
    unsafe {
        original!(ext.hsa_amd_profiling_async_copy_enable_fn(true));
        replace!(ext, ext:
            hsa_amd_profiling_async_copy_enable_fn => keep_timing,
            hsa_amd_memory_async_copy_fn => copy,
            hsa_amd_memory_async_copy_on_engine_fn => copy_on_engine,
            hsa_amd_memory_async_copy_rect_fn => copy_box,
        );
    }
}

unsafe extern "C" fn keep_timing(_: bool) -> hsa_status_t {
    // SAFETY: ROCr is loaded, or it would not call us.
    unsafe { original!(ext.hsa_amd_profiling_async_copy_enable_fn(true)) }
}

/// Runs `submit`, and logs the copy that `describe` gives if ROCr took it.
///
/// # Safety
/// `signal` is the copy's.
unsafe fn trace(
    signal: hsa_signal_t,
    describe: impl FnOnce() -> (Blit, hsa_agent_t, hsa_agent_t),
    submit: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    // SAFETY: the caller's promise.
    let is_unshared = signal.handle != 0 && unsafe { signals::value(signal) } == 1;
    let status = submit();
    LOG.guard(|| {
        let context = Some(current_context())
            .filter(|context| status == HSA_STATUS_SUCCESS && is_wanted(context))?;
        let (copy, to, from) = Some(describe()).filter(|(copy, ..)| !copy.size.contains(&0))?;
        let position = context.launch.as_ref().map_or(0, |launch| launch.take_positions(1));
        let work = Submission::of_copy(&copy, agents::number(to), agents::number(from))
            .log(context, position);
        if is_unshared {
            // SAFETY: the caller has not been told of the copy yet, so its signal lives.
            unsafe { completion::borrow_signal(signal, Timer::Copy, work) };
        } else {
            // Copies that share a signal overwrite each other's times.
            work.log_untimed();
        }
        Some(())
    });
    status
}

/// The agent whose memory holds `address`. The call's own agents only choose the engine.
fn owner(address: u64, engine: hsa_agent_t) -> hsa_agent_t {
    // SAFETY: ROCr takes any address, and writes no more than the size that it is told.
    let pointer: hsa_amd_pointer_info_t = unsafe {
        info(|place| {
            let (place, none) = (place.cast::<hsa_amd_pointer_info_t>(), std::ptr::null_mut());
            (*place).size = size_of::<hsa_amd_pointer_info_t>() as u32;
            original!(ext.hsa_amd_pointer_info_fn(
                address as *const _,
                place,
                None,
                none,
                none.cast()
            ))
        })
    };
    match pointer.type_ {
        HSA_EXT_POINTER_TYPE_HSA => pointer.agentOwner,
        // Agent 0 is a CPU.
        HSA_EXT_POINTER_TYPE_LOCKED => hsa_agent_t { handle: 0 },
        _ => engine,
    }
}

fn linear(
    to: u64,
    to_agent: hsa_agent_t,
    from: u64,
    from_agent: hsa_agent_t,
    bytes: usize,
) -> (Blit, hsa_agent_t, hsa_agent_t) {
    (Blit::copy(to, from, bytes as u64), owner(to, to_agent), owner(from, from_agent))
}

unsafe extern "C" fn copy(
    to: *mut c_void,
    to_agent: hsa_agent_t,
    from: *const c_void,
    from_agent: hsa_agent_t,
    bytes: usize,
    wait_count: u32,
    waits: *const hsa_signal_t,
    signal: hsa_signal_t,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on.
    unsafe {
        trace(
            signal,
            || linear(to as u64, to_agent, from as u64, from_agent, bytes),
            || {
                original!(ext.hsa_amd_memory_async_copy_fn(
                    to, to_agent, from, from_agent, bytes, wait_count, waits, signal
                ))
            },
        )
    }
}

unsafe extern "C" fn copy_on_engine(
    to: *mut c_void,
    to_agent: hsa_agent_t,
    from: *const c_void,
    from_agent: hsa_agent_t,
    bytes: usize,
    wait_count: u32,
    waits: *const hsa_signal_t,
    signal: hsa_signal_t,
    engine: hsa_amd_sdma_engine_id_t,
    force: bool,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on.
    unsafe {
        trace(
            signal,
            || linear(to as u64, to_agent, from as u64, from_agent, bytes),
            || {
                original!(ext.hsa_amd_memory_async_copy_on_engine_fn(
                    to, to_agent, from, from_agent, bytes, wait_count, waits, signal, engine, force
                ))
            },
        )
    }
}

unsafe extern "C" fn copy_box(
    to: *const hsa_pitched_ptr_t,
    to_corner: *const hsa_dim3_t,
    from: *const hsa_pitched_ptr_t,
    from_corner: *const hsa_dim3_t,
    size: *const hsa_dim3_t,
    agent: hsa_agent_t,
    direction: hsa_amd_copy_direction_t,
    wait_count: u32,
    waits: *const hsa_signal_t,
    signal: hsa_signal_t,
) -> hsa_status_t {
    let lengths = |size: hsa_dim3_t| [size.x, size.y, size.z].map(u64::from);
    let region = |memory: hsa_pitched_ptr_t, corner| {
        let whole = Region {
            start: memory.base as u64,
            row_pitch: memory.pitch as u64,
            slice_pitch: memory.slice as u64,
        };
        Region { start: whole.at(lengths(corner)), ..whole }
    };
    // SAFETY: the arguments are passed on, and read only after ROCr has accepted them.
    unsafe {
        let describe = || {
            let (to, from) = (region(*to, *to_corner), region(*from, *from_corner));
            let copy = Blit { destination: to, source: Source::Memory(from), size: lengths(*size) };
            (copy, owner(to.start, agent), owner(from.start, agent))
        };
        trace(signal, describe, || {
            original!(ext.hsa_amd_memory_async_copy_rect_fn(
                to,
                to_corner,
                from,
                from_corner,
                size,
                agent,
                direction,
                wait_count,
                waits,
                signal
            ))
        })
    }
}
