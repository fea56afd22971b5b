//! The `sycl` stream: nodes, and the tasks in which the runtime hands them to the device.

use crate::framework::{Event, Framework};
use crate::{LOG, ur, warn};
use bindings::xpti::{trace_node_create, trace_task_begin};
use collector::c_bytes;
use std::ffi::c_void;
use trace_log::now;
use trace_log::record::{SyclNode, SyclTaskBegin, SyclTaskEnd};

pub unsafe extern "C" fn notify(
    kind: u16,
    _parent: Event,
    event: Event,
    instance: u64,
    data: *const c_void,
) {
    LOG.guard(|| {
        // SAFETY: the event is null or valid during the notification.
        let id = unsafe { event.as_ref() }?.unique_id;
        if kind == trace_node_create {
            // SAFETY: this notification's data is null or a C string.
            unsafe { node_created(event, id, instance, c_bytes(data.cast())) }?;
        } else if kind == trace_task_begin {
            ur::take_enqueued();
            LOG.write(&SyclTaskBegin { time: now(), event: id, instance }, &[]);
        } else {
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
unsafe fn node_created(event: Event, id: u64, instance: u64, category: &[u8]) -> Option<()> {
    if ur::is_unexpectedly_silent() {
        warn("SYCL graphs and submissions are not traced: set UR_ENABLE_LAYERS=UR_LAYER_TRACING.");
    }
    let framework = Framework::get()?;
    // SAFETY: the caller's promise; a payload's texts are null or C strings.
    let (name, file, line) = unsafe {
        let payload = framework.payload(event)?;
        // The payload may be named after the function around the submission.
        let name = framework.text_metadata(event, b"kernel_name").filter(|name| !name.is_empty());
        (name.unwrap_or(c_bytes(payload.name)), c_bytes(payload.source_file), payload.line_no)
    };
    let line = if line == u32::MAX { 0 } else { line };
    let (category, name, file) = (LOG.text(category), LOG.text(name), LOG.text(file));
    LOG.write(&SyclNode { time: now(), event: id, instance, category, name, file, line }, &[]);
    Some(())
}
