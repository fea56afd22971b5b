//! Copies on the DMA engines, which pass no queue of ours.

use super::completion::{self, Timer};
use super::submitting::{self, is_wanted};
use super::tables::{info, original, replace};
use super::{agents, signals};
use crate::LOG;
use crate::base::context::current_context;
use crate::base::submission::Submission;
use bindings::hsa::*;
use bindings::hsa_later::*;
use code_object::{Blit, Region, Source};
use collector::c_slice;
use smallvec::SmallVec;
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
        let later = ext.cast::<LaterAmdExtTable>();
        replace!(later, later_ext: hsa_amd_memory_async_batch_copy_fn => copy_batch);
    }
}

unsafe extern "C" fn keep_timing(_: bool) -> hsa_status_t {
    // SAFETY: ROCr is loaded, or it would not call us.
    unsafe { original!(ext.hsa_amd_profiling_async_copy_enable_fn(true)) }
}

/// A copy, with the agents that own its destination and its source.
type Described = (Blit, hsa_agent_t, hsa_agent_t);

/// Runs `submit`, and logs the copies that `describe` gives if ROCr took them.
///
/// # Safety
/// `signal` is that of the copies.
unsafe fn trace<Copies: IntoIterator<Item = Described>>(
    signal: hsa_signal_t,
    describe: impl FnOnce() -> Copies,
    submit: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    // SAFETY: the caller's promise.
    let is_unshared = signal.handle != 0 && unsafe { signals::value(signal) } == 1;
    let status = submit();
    LOG.guard(|| {
        let context = Some(current_context())
            .filter(|context| status == HSA_STATUS_SUCCESS && is_wanted(context))?;
        let copies = describe().into_iter().filter(|(copy, ..)| !copy.size.contains(&0));
        let copies = SmallVec::<[_; 1]>::from_iter(copies);
        for (copy, to, from) in &copies {
            let position = context.launch.as_ref().map_or(0, |launch| launch.take_positions(1));
            let copy = Submission::of_copy(copy, agents::number(*to), agents::number(*from));
            let work = submitting::log(&copy, context.clone(), position);
            if is_unshared && copies.len() == 1 {
                // SAFETY: the caller has not been told of the copy yet, so its signal lives.
                unsafe { completion::borrow_signal(signal, Timer::Copy, work) };
            } else {
                work.log_sharing_a_signal();
            }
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
) -> Described {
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
            || [linear(to as u64, to_agent, from as u64, from_agent, bytes)],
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
            || [linear(to as u64, to_agent, from as u64, from_agent, bytes)],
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
            [(copy, owner(to.start, agent), owner(from.start, agent))]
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

unsafe extern "C" fn copy_batch(
    first: *const hsa_amd_memory_copy_op_t,
    count: u32,
    wait_count: u32,
    waits: *const hsa_signal_t,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on. Operations are read only in the version whose size we
    // know, and their lists only after ROCr has accepted them. All share the first one's signal.
    unsafe {
        let is_known =
            count > 0 && !first.is_null() && (*first).version == HSA_AMD_MEMORY_COPY_OP_VERSION;
        let operations = if is_known { c_slice(first, count as usize) } else { &[] };
        let signal =
            operations.first().map_or(hsa_signal_t { handle: 0 }, |one| one.completion_signal);
        let describe = || {
            let copies = operations.iter().map(|operation| copies_of(operation));
            let copies: Option<Vec<_>> = copies.collect::<Option<_>>().filter(|_| is_known);
            if copies.is_none() {
                LOG.notice(
                    "A batch of copies has a form that dagprof does not know. It was not traced.",
                );
            }
            copies.into_iter().flatten().flatten()
        };
        trace(signal, describe, || {
            original!(later_ext.hsa_amd_memory_async_batch_copy_fn(first, count, wait_count, waits))
        })
    }
}

/// # Safety
/// ROCr has accepted the operation.
unsafe fn copies_of(operation: &hsa_amd_memory_copy_op_t) -> Option<Vec<Described>> {
    let (kind, entries) = (operation.type_, usize::from(operation.num_entries));
    // The engine reads an indirect side's address only when it runs. 0 stands for an unknown one.
    let (knows_source, knows_destination) = match kind {
        HSA_AMD_MEMORY_COPY_OP_LINEAR
        | HSA_AMD_MEMORY_COPY_OP_LINEAR_BROADCAST
        | HSA_AMD_MEMORY_COPY_OP_LINEAR_SWAP => (true, true),
        HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_SRC => (false, true),
        HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_DST => (true, false),
        HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_SRCDST => (false, false),
        _ => return None,
    };
    let has_lists = entries > 0;
    let has_source_lists = has_lists && kind != HSA_AMD_MEMORY_COPY_OP_LINEAR_BROADCAST;
    let mut copies = Vec::new();
    for index in 0..entries.max(1) {
        // SAFETY: the caller's promise, by which each list has that many entries of 64 bits.
        let entry = |field: u64, is_list| unsafe {
            if is_list { *(field as *const u64).add(index) } else { field }
        };
        let to = if knows_destination { entry(operation.dst, has_lists) } else { 0 };
        let from = if knows_source { entry(operation.src, has_source_lists) } else { 0 };
        let to_agent = hsa_agent_t { handle: entry(operation.dst_agent, has_lists) };
        let bytes = entry(operation.size, has_source_lists) as usize;
        copies.push(linear(to, to_agent, from, operation.src_agent, bytes));
        if kind == HSA_AMD_MEMORY_COPY_OP_LINEAR_SWAP {
            copies.push(linear(from, operation.src_agent, to, to_agent, bytes));
        }
    }
    Some(copies)
}
