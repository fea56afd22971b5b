//! One callback for each operation. Each takes the first of OMPT's parameters that it needs.

use crate::{ASKED_FOR, LOG, REGISTERED, is_in};
use bindings::ompt::*;
use collector::c_slice;
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use trace_log::now;
use trace_log::openmp::Operation::{self, *};
use trace_log::openmp::{self, kind};
use trace_log::record::{Dependence, OmpEvent};
use zerocopy::IntoBytes;

/// The runtime's word for a task or region, which is the tool's to fill. The runtime passes null or
/// a valid one, and hands each to one thread at a time.
type Data<'a> = Option<&'a Cell<u64>>;
type Unused = *const c_void;

const ID_BLOCK: u64 = 1024;

/// Where the runtime's own code is.
pub static RUNTIME: OnceLock<Option<Range<usize>>> = OnceLock::new();
pub static SAW_TARGET: AtomicBool = AtomicBool::new(false);

fn value(data: Data) -> u64 {
    data.map_or(0, Cell::get)
}

/// Threads take blocks, so that they share no counter for each task.
fn new_id() -> u64 {
    static BLOCKS: AtomicU64 = AtomicU64::new(ID_BLOCK);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    let next = NEXT.get();
    let id = if next.is_multiple_of(ID_BLOCK) {
        BLOCKS.fetch_add(ID_BLOCK, Ordering::Relaxed)
    } else {
        next
    };
    NEXT.set(id + 1);
    id
}

fn assign(data: Data, id: u64) -> u64 {
    data.inspect(|data| data.set(id));
    id
}

/// `None` for a place inside the runtime.
fn site(code: usize) -> Option<u32> {
    let is_runtimes =
        RUNTIME.get().and_then(Option::as_ref).is_some_and(|range| range.contains(&code));
    (code != 0 && !is_runtimes).then(|| LOG.site(code))
}

/// `fill` gives the fields that the operation has.
#[inline]
fn record_with(operation: Operation, endpoint: u32, tail: &[u8], fill: impl FnOnce() -> OmpEvent) {
    LOG.guard(|| {
        let mark = |set, operation, bit| if is_in(set, operation) { bit } else { 0 };
        let marks = endpoint as u8 & (openmp::BEGINS | openmp::ENDS)
            | mark(&ASKED_FOR, operation, openmp::ASKED_FOR)
            | mark(&REGISTERED, SyncRegion, openmp::WAITS_KNOWN);
        let fields = fill();
        LOG.write(&OmpEvent { time: now(), operation: operation as u8, marks, ..fields }, tail);
    });
}

#[inline]
fn record(operation: Operation, endpoint: u32, kind: u32, [id, other]: [u64; 2]) {
    record_with(operation, endpoint, &[], || OmpEvent { kind, id, other, ..OmpEvent::default() });
}

extern "C" fn instant<const OPERATION: usize>() {
    record(Operation::ALL[OPERATION], 0, 0, [0, 0]);
}

extern "C" fn range<const OPERATION: usize>(endpoint: u32) {
    record(Operation::ALL[OPERATION], endpoint, 0, [0, 0]);
}

extern "C" fn range_of_kind<const OPERATION: usize>(kind: u32, endpoint: u32) {
    record(Operation::ALL[OPERATION], endpoint, kind, [0, 0]);
}

extern "C" fn parallel_begin(_: Data, _: Unused, region: Data, _: u32, _: i32, code: usize) {
    record_with(ParallelBegin, 0, &[], || OmpEvent {
        id: assign(region, new_id() & openmp::ImplicitTask::REGION_MASK),
        site: site(code).unwrap_or(0),
        ..OmpEvent::default()
    });
}

extern "C" fn parallel_end(region: Data) {
    record(ParallelEnd, 0, 0, [value(region), 0]);
}

/// For a task in no region that has a record.
fn lone_task() -> u64 {
    openmp::ImplicitTask { region: new_id(), index: 0, phase: 0 }.id()
}

extern "C" fn implicit_task(endpoint: u32, region: Data, task: Data, _: u32, index: u32) {
    if endpoint == ompt_scope_begin {
        let in_region =
            openmp::ImplicitTask { region: value(region), index: index as u16, phase: 0 };
        assign(task, if in_region.region == 0 { lone_task() } else { in_region.id() });
    }
    if is_in(&ASKED_FOR, ImplicitTask) {
        record(ImplicitTask, endpoint, 0, [value(task), 0]);
    }
}

extern "C" fn task_create(parent: Data, _: Unused, task: Data, kind: u32, _: i32, code: usize) {
    record_with(TaskCreate, 0, &[], || OmpEvent {
        id: assign(task, new_id()),
        other: if value(parent) == 0 { assign(parent, lone_task()) } else { value(parent) },
        // The runtime makes a taskloop's tasks itself.
        site: site(code).unwrap_or_else(|| LOG.stack()),
        kind,
        ..OmpEvent::default()
    });
}

extern "C" fn task_schedule(prior: Data, status: u32, next: Data) {
    record(TaskSchedule, 0, status, [value(prior), value(next)]);
}

unsafe extern "C" fn dependences(task: Data, list: *const ompt_dependence_t, count: i32) {
    // SAFETY: the runtime passes this many.
    let list = unsafe { c_slice(list, count.max(0) as usize) };
    for some in list.chunks(32) {
        let mut tail = [Dependence::default(); 32];
        for (place, given) in tail.iter_mut().zip(some) {
            // SAFETY: both forms of the variable are a word.
            let address = unsafe { given.variable.value };
            *place = Dependence { address, kind: given.dependence_type };
        }
        record_with(Dependences, 0, tail[..some.len()].as_bytes(), || OmpEvent {
            id: value(task),
            ..OmpEvent::default()
        });
    }
}

extern "C" fn task_dependence(from: Data, to: Data) {
    record(TaskDependence, 0, 0, [value(to), value(from)]);
}

extern "C" fn synchronize<const OPERATION: usize>(kind: u32, endpoint: u32, _: Data, task: Data) {
    let (operation, is_barrier) =
        (Operation::ALL[OPERATION], ![kind::TASKWAIT, kind::TASKGROUP].contains(&kind));
    if is_barrier
        && (operation, endpoint) == (SyncRegion, ompt_scope_begin)
        && let Some(own) = openmp::ImplicitTask::of(value(task))
    {
        assign(task, openmp::ImplicitTask { phase: own.phase.wrapping_add(1), ..own }.id());
    }
    if !is_barrier || is_in(&ASKED_FOR, operation) {
        record(operation, endpoint, kind, [value(task), 0]);
    }
}

extern "C" fn target(kind: u32, endpoint: u32, _: i32, _: Data, _: Data, _: Data, code: usize) {
    SAW_TARGET.store(true, Ordering::Relaxed);
    record_with(Target, endpoint, &[], || OmpEvent {
        kind,
        site: site(code).unwrap_or(0),
        ..OmpEvent::default()
    });
}

extern "C" fn target_data_op(endpoint: u32, _: Data, _: Data, _: Unused, kind: u32) {
    record(TargetDataOp, endpoint, kind, [0, 0]);
}

/// OMPT's number for the operation, and its callback.
pub fn of(operation: Operation) -> (ompt_callbacks_t, *const ()) {
    macro_rules! table {
        ($($operation:ident $event:ident $callback:ident $(<$generic:ident>)?,)*) => {
            match operation {
                $($operation => ($event, $callback $(::<{ table!(@ $generic $operation) }>)? as *const ())),*
            }
        };
        (@ $generic:ident $operation:ident) => { $operation as usize };
    }
    table! {
        ThreadBegin ompt_callback_thread_begin instant<Self>,
        ThreadEnd ompt_callback_thread_end instant<Self>,
        ParallelBegin ompt_callback_parallel_begin parallel_begin,
        ParallelEnd ompt_callback_parallel_end parallel_end,
        ImplicitTask ompt_callback_implicit_task implicit_task,
        Work ompt_callback_work range_of_kind<Self>,
        Dispatch ompt_callback_dispatch instant<Self>,
        Reduction ompt_callback_reduction range_of_kind<Self>,
        Masked ompt_callback_masked range<Self>,
        TaskCreate ompt_callback_task_create task_create,
        TaskSchedule ompt_callback_task_schedule task_schedule,
        Dependences ompt_callback_dependences dependences,
        TaskDependence ompt_callback_task_dependence task_dependence,
        SyncRegion ompt_callback_sync_region synchronize<Self>,
        SyncRegionWait ompt_callback_sync_region_wait synchronize<Self>,
        Flush ompt_callback_flush instant<Self>,
        Cancel ompt_callback_cancel instant<Self>,
        LockInit ompt_callback_lock_init instant<Self>,
        LockDestroy ompt_callback_lock_destroy instant<Self>,
        MutexAcquire ompt_callback_mutex_acquire instant<Self>,
        MutexAcquired ompt_callback_mutex_acquired instant<Self>,
        MutexReleased ompt_callback_mutex_released instant<Self>,
        NestLock ompt_callback_nest_lock range<Self>,
        Target ompt_callback_target_emi target,
        TargetDataOp ompt_callback_target_data_op_emi target_data_op,
        TargetSubmit ompt_callback_target_submit_emi range<Self>,
        DeviceInitialize ompt_callback_device_initialize instant<Self>,
        DeviceFinalize ompt_callback_device_finalize instant<Self>,
        DeviceLoad ompt_callback_device_load instant<Self>,
        Error ompt_callback_error instant<Self>,
    }
}
