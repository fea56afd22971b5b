//! The memory that ROCr gives a queue for its kernels' private variables.

use super::queues;
use crate::LOG;
use bindings::hsa::*;
use collector::lock;
use collector::periods::is_collecting;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::Mutex;
use trace_log::record::Scratch;
use trace_log::{Extra, now};

/// What other tools had put into the table, in the order of the events' kinds.
static NEXT: Mutex<[hsa_amd_tool_event; 6]> = Mutex::new([None; _]);
/// Each queue's id and agent. Its scratch memory is freed after the queue has been forgotten.
static OWNERS: Mutex<BTreeMap<usize, (u32, u16)>> = Mutex::new(BTreeMap::new());

/// # Safety
/// `api` is ROCr's table, during `OnLoad`.
pub unsafe fn install(api: *mut HsaApiTable) {
    if !collector::wants(Extra::Scratch) {
        return;
    }
    // SAFETY: the caller's promise. A table's minor version is its size.
    let tools = unsafe {
        let has_table = (*api).version.minor_id as usize > offset_of!(HsaApiTable, tools_);
        has_table.then(|| (*api).tools_.as_mut()).flatten()
    };
    let Some(tools) = tools.filter(|own| own.version.major_id == HSA_TOOLS_API_TABLE_MAJOR_VERSION)
    else {
        return LOG.remark("Scratch memory has no rows: this ROCr does not tell of it.");
    };
    *lock(&NEXT) = [
        &mut tools.hsa_amd_tool_scratch_event_alloc_start_fn,
        &mut tools.hsa_amd_tool_scratch_event_alloc_end_fn,
        &mut tools.hsa_amd_tool_scratch_event_free_start_fn,
        &mut tools.hsa_amd_tool_scratch_event_free_end_fn,
        &mut tools.hsa_amd_tool_scratch_event_async_reclaim_start_fn,
        &mut tools.hsa_amd_tool_scratch_event_async_reclaim_end_fn,
    ]
    .map(|entry| {
        entry.replace(on_event).filter(|next| *next as usize != on_event as *const () as usize)
    });
}

unsafe extern "C" fn on_event(event: hsa_amd_tool_event_t) -> hsa_status_t {
    // SAFETY: ROCr passes one of the six events, and all start alike.
    unsafe {
        let index =
            (*event.none).kind.wrapping_sub(HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_START) as usize;
        let next = LOG.guard(|| {
            note(event, index);
            lock(&NEXT).get(index).copied()?
        });
        next.flatten().map_or(HSA_STATUS_SUCCESS, |next| next(event))
    }
}

/// Starts and ends alternate, in the order of the record's operations.
///
/// # Safety
/// `event` is ROCr's, and has this index.
unsafe fn note(event: hsa_amd_tool_event_t, index: usize) {
    thread_local!(static START: Cell<u64> = const { Cell::new(0) });
    if index.is_multiple_of(2) {
        return START.set(now());
    }
    // SAFETY: the caller's promise. A queue is alive while it is given memory.
    let (owner, flags, bytes) = unsafe {
        let &hsa_amd_event_scratch_free_end_t { queue, flags, .. } = &*event.scratch_free_end;
        let mut owners = lock(&OWNERS);
        let allocated = (index == 1).then(|| (*event.scratch_alloc_end).size as u64);
        if let Some(own) = allocated.and_then(|_| queues::with_handle(queue)) {
            owners.insert(queue as usize, (own.info.id, own.info.agent_number));
        }
        (owners.get(&(queue as usize)).copied(), flags, allocated.unwrap_or(0))
    };
    if let Some((queue, agent)) = owner.filter(|_| is_collecting()) {
        let (start, operation) = (START.get(), index as u8 / 2);
        LOG.write(&Scratch { time: now(), start, bytes, queue, flags, agent, operation }, &[]);
    }
}
