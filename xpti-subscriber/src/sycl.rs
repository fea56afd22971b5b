//! The `sycl` stream: nodes, and the tasks in which the runtime hands them to the device.

use crate::framework::{Event, Framework};
use crate::log::LOG;
use crate::{libsycl, ur};
use bindings::xpti::{trace_edge_create, trace_node_create, trace_task_begin};
use collector::c_bytes;
use std::ffi::c_void;
use trace_log::now;
use trace_log::record::{SyclEdge, SyclNode, SyclTaskBegin, SyclTaskEnd, SyclTransfer};

pub unsafe extern "C" fn notify(
    kind: u16,
    _parent: Event,
    event: Event,
    instance: u64,
    data: *const c_void,
) {
    LOG.guard(|| {
        // SAFETY: the event is null or valid during the notification.
        let (id, from, to) = unsafe { event.as_ref() }
            .map(|event| (event.unique_id, event.source_id, event.target_id))?;
        if kind == trace_node_create {
            // SAFETY: this notification's data is null or a C string.
            unsafe { node_created(event, id, instance, c_bytes(data.cast())) }?;
        } else if kind == trace_edge_create {
            LOG.write(&SyclEdge { time: now(), from, to }, &[]);
        } else if kind == trace_task_begin {
            ur::take_enqueued();
            LOG.write(&SyclTaskBegin { time: now(), event: id, instance }, &[]);
            // SAFETY: the event is valid during the notification.
            if libsycl::watches_host_tasks() && unsafe { is_graphs_host_task(event) }? {
                libsycl::begin_host_task(id);
            }
        } else {
            libsycl::end_task();
            LOG.write(
                &SyclTaskEnd {
                    time: now(),
                    event: id,
                    instance,
                    enqueued: ur::take_enqueued().into(),
                },
                &[],
            );
        }
        Some(())
    });
}

/// # Safety
/// `event` is that of the notification in progress.
unsafe fn is_graphs_host_task(event: Event) -> Option<bool> {
    // SAFETY: the caller's promise; a payload's name is null or a C string.
    unsafe {
        let payload = Framework::get()?.payload(event)?;
        Some(matches!(payload.line_no, 0 | u32::MAX) && c_bytes(payload.name) == b"host task")
    }
}

/// A recorded copy loses its location. What it writes tells it again when the graph is finalized.
///
/// # Safety
/// `event` is that of the notification in progress.
unsafe fn note_transfer(framework: &Framework, event: Event) -> Option<()> {
    let number = |key: &[u8]| {
        // SAFETY: the caller's promise.
        let bytes = unsafe { framework.metadata(event, key) }?;
        Some(u64::from_ne_bytes(bytes.try_into().ok()?))
    };
    let address = number(b"dest_memory_ptr").or_else(|| number(b"memory_ptr"))?;
    LOG.write(&SyclTransfer { time: now(), address, bytes: number(b"memory_size")? }, &[]);
    Some(())
}

/// # Safety
/// `event` is that of the notification in progress.
unsafe fn node_created(event: Event, id: u64, instance: u64, category: &[u8]) -> Option<()> {
    if ur::is_unexpectedly_silent() {
        LOG.warn(
            "SYCL graphs and submissions are not traced: set UR_ENABLE_LAYERS=UR_LAYER_TRACING.",
        );
    }
    let framework = Framework::get()?;
    // SAFETY: the caller's promise; a payload's texts are null or C strings.
    let (name, [function, file], line) = unsafe {
        let payload = framework.payload(event)?;
        let name = framework.metadata(event, b"kernel_name").unwrap_or_default();
        (name, [payload.name, payload.source_file].map(|text| c_bytes(text)), payload.line_no)
    };
    // DPC++ 2026 spells out what earlier releases leave empty.
    let [function, file] =
        [function, file].map(|text| if text.starts_with(b"<unknown-") { &[] } else { text });
    let line = if line == u32::MAX { 0 } else { line };
    let is_transfer = category.starts_with(b"memory_transfer_node::");
    if is_transfer {
        // SAFETY: the caller's promise.
        unsafe { note_transfer(framework, event) };
    }
    // While a graph is finalized, the stack is not that of the call which made the node.
    let needs_stack = (is_transfer || category == b"command_group_node")
        && (line == 0 || file.is_empty())
        && !ur::is_building_graph()
        && name != b"exec command buffer";
    let (file, line, stack) = if file == libsycl::CALL_STACK.to_bytes() {
        (&[][..], 0, line)
    } else {
        (file, line, if needs_stack { LOG.stack() } else { 0 })
    };
    let [category, name, function, file] =
        [category, name, function, file].map(|text| LOG.text(text));
    LOG.write(
        &SyclNode { time: now(), event: id, instance, category, name, function, file, line, stack },
        &[],
    );
    Some(())
}
