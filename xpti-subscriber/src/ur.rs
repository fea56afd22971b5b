//! The `ur.call` stream: a SYCL graph becomes a command buffer of the Unified Runtime.

use crate::framework::Event;
use crate::log::LOG;
use crate::{native_graphs, standalone};
use bindings::ur::*;
use bindings::xpti::{function_with_args_t, trace_function_with_args_begin};
use collector::{c_bytes, c_slice};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};
use trace_log::now;
use trace_log::record::{
    BufferCommand, BufferCreated, BufferFinalized, BufferLaunched, BufferUpdated, Kind, NONE,
    SyclTransfer, UrFailed,
};
use zerocopy::IntoBytes;

/// The versions whose structures are those in `bindings`.
pub const KNOWN_VERSIONS: &[(u32, u32)] = &[(0, 12)];

/// DPC++ 2026 added this function without a new version.
const APPEND_KERNEL_WITH_ARGUMENTS: u32 = 310;

#[repr(C)]
#[allow(non_snake_case)]
struct KernelWithArguments {
    phCommandBuffer: *mut ur_exp_command_buffer_handle_t,
    kernel_sizes_arguments_and_alternatives: [*const c_void; 9],
    pnumSyncPointsInWaitList: *mut u32,
    ppSyncPointWaitList: *mut *const u32,
    events: [*const c_void; 2],
    ppSyncPoint: *mut *mut u32,
}

static ACCOUNTED_FOR: AtomicBool = AtomicBool::new(false);

thread_local! {
    static STARTED: Cell<u64> = const { Cell::new(0) };
    static BUILDING: Cell<bool> = const { Cell::new(false) };
    static ENQUEUED: Cell<bool> = const { Cell::new(false) };
}

pub fn expect_silence() {
    ACCOUNTED_FOR.store(true, Ordering::Relaxed);
}

/// Whether no call has been seen, though the runtime cannot have got this far without any.
pub fn is_unexpectedly_silent() -> bool {
    !ACCOUNTED_FOR.load(Ordering::Relaxed)
}

/// Whether this thread is between creating a command buffer and finalizing it.
pub fn is_building_graph() -> bool {
    BUILDING.get()
}

/// Whether this thread has put a command into a device's queue since the last time of asking.
pub fn take_enqueued() -> bool {
    ENQUEUED.take()
}

pub unsafe extern "C" fn notify(
    kind: u16,
    _parent: Event,
    _event: Event,
    _instance: u64,
    data: *const c_void,
) {
    LOG.guard(|| {
        if is_unexpectedly_silent() {
            ACCOUNTED_FOR.store(true, Ordering::Relaxed);
            standalone::route_hip_calls();
        }
        // SAFETY: on this stream the data describes a call, whose name is a C string.
        let (call, name) = unsafe {
            let call = data.cast::<function_with_args_t>().as_ref()?;
            (call, c_bytes(call.function_name))
        };
        let is_about_buffer = name.starts_with(b"urCommandBuffer")
            || call.function_id == UR_FUNCTION_ENQUEUE_COMMAND_BUFFER_EXP;
        if kind == trace_function_with_args_begin {
            STARTED.set(if is_about_buffer { now() } else { 0 });
            return Some(());
        }
        // SAFETY: the call has returned, and the stream's version is a known one.
        let status = unsafe {
            if is_about_buffer {
                buffer_call_returned(call, name);
            }
            status(call)
        };
        let is_enqueue = name.starts_with(b"urEnqueue");
        if status != 0
            && (is_enqueue
                || is_about_buffer && call.function_id != UR_FUNCTION_COMMAND_BUFFER_GET_INFO_EXP)
        {
            BUILDING.set(false);
            LOG.write(&UrFailed { function: LOG.text(name), time: now(), status }, &[]);
        } else if status == 0 && !is_about_buffer {
            // SAFETY: the call has succeeded.
            let is_native = unsafe { native_graphs::takes(call, name) };
            ENQUEUED.set(ENQUEUED.get() || is_enqueue && !is_native);
        }
        Some(())
    });
}

/// # Safety
/// `call` has returned.
unsafe fn status(call: &function_with_args_t) -> i32 {
    // SAFETY: every function returns a result code.
    unsafe { call.ret_data.cast::<i32>().as_ref() }.copied().unwrap_or(0)
}

/// # Safety
/// `call` has returned, and its parameters are laid out as in `bindings`.
unsafe fn buffer_call_returned(call: &function_with_args_t, name: &[u8]) {
    let (start, time) = (STARTED.get(), now());
    // SAFETY: the function's id says which structure holds the addresses of its arguments.
    // Outputs are read only after success.
    unsafe {
        macro_rules! parameters {
            ($kind:ty) => {
                &*call.args_data.cast::<$kind>()
            };
        }
        macro_rules! appended {
            ($parameters:ty, $kind:ident) => {{
                let command = parameters!($parameters);
                let waits = c_slice(
                    *command.ppSyncPointWaitList,
                    *command.pnumSyncPointsInWaitList as usize,
                );
                let sync_point = (*command.ppSyncPoint).as_ref().copied().unwrap_or(NONE);
                let buffer = *command.phCommandBuffer as u64;
                LOG.write(
                    &BufferCommand { time, start, buffer, kind: Kind::$kind, sync_point },
                    waits.as_bytes(),
                );
            }};
        }
        let note_transfer = |address: *mut c_void, bytes: usize| {
            LOG.write(&SyclTransfer { time, address: address as u64, bytes: bytes as u64 }, &[])
        };
        let status = status(call);
        match call.function_id {
            UR_FUNCTION_ENQUEUE_COMMAND_BUFFER_EXP => {
                let launch = parameters!(ur_enqueue_command_buffer_exp_params_t);
                let (buffer, queue) = (*launch.phCommandBuffer as u64, *launch.phQueue as u64);
                let event = (*launch.pphEvent)
                    .as_ref()
                    .filter(|_| status == 0)
                    .map_or(0, |&event| event as u64);
                LOG.write(&BufferLaunched { time, start, buffer, queue, event, status }, &[]);
            }
            _ if status != 0 => {}
            UR_FUNCTION_COMMAND_BUFFER_CREATE_EXP => {
                let created = parameters!(ur_command_buffer_create_exp_params_t);
                let in_order = (*created.ppCommandBufferDesc)
                    .as_ref()
                    .is_some_and(|options| options.isInOrder != 0)
                    .into();
                let (buffer, stack) = (**created.pphCommandBuffer as u64, LOG.stack());
                LOG.write(&BufferCreated { time: now(), buffer, in_order, stack }, &[]);
                BUILDING.set(true);
            }
            UR_FUNCTION_COMMAND_BUFFER_FINALIZE_EXP => {
                let buffer =
                    *parameters!(ur_command_buffer_finalize_exp_params_t).phCommandBuffer as u64;
                LOG.write(&BufferFinalized { time, start, buffer }, &[]);
                BUILDING.set(false);
            }
            UR_FUNCTION_COMMAND_BUFFER_UPDATE_KERNEL_LAUNCH_EXP => {
                let buffer = *parameters!(ur_command_buffer_update_kernel_launch_exp_params_t)
                    .phCommandBuffer as u64;
                LOG.write(&BufferUpdated { time, buffer }, &[]);
            }
            APPEND_KERNEL_WITH_ARGUMENTS => appended!(KernelWithArguments, KERNEL),
            UR_FUNCTION_COMMAND_BUFFER_APPEND_KERNEL_LAUNCH_EXP => {
                appended!(ur_command_buffer_append_kernel_launch_exp_params_t, KERNEL)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_USM_MEMCPY_EXP => {
                let copy = parameters!(ur_command_buffer_append_usm_memcpy_exp_params_t);
                note_transfer(*copy.ppDst, *copy.psize);
                appended!(ur_command_buffer_append_usm_memcpy_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_USM_FILL_EXP => {
                let fill = parameters!(ur_command_buffer_append_usm_fill_exp_params_t);
                note_transfer(*fill.ppMemory, *fill.psize);
                appended!(ur_command_buffer_append_usm_fill_exp_params_t, FILL)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_COPY_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_copy_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_WRITE_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_write_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_READ_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_read_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_COPY_RECT_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_copy_rect_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_WRITE_RECT_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_write_rect_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_READ_RECT_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_read_rect_exp_params_t, COPY)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_MEM_BUFFER_FILL_EXP => {
                appended!(ur_command_buffer_append_mem_buffer_fill_exp_params_t, FILL)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_USM_PREFETCH_EXP => {
                appended!(ur_command_buffer_append_usm_prefetch_exp_params_t, OTHER)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_USM_ADVISE_EXP => {
                appended!(ur_command_buffer_append_usm_advise_exp_params_t, OTHER)
            }
            UR_FUNCTION_COMMAND_BUFFER_APPEND_NATIVE_COMMAND_EXP => {
                appended!(ur_command_buffer_append_native_command_exp_params_t, OTHER)
            }
            _ if name.starts_with(b"urCommandBufferAppend") => {
                let name = String::from_utf8_lossy(name);
                LOG.warn(&format!(
                    "SYCL graphs lack the nodes and edges of {name}, which dagprof does not know."
                ));
            }
            _ => {}
        }
    }
}
