//! Native recording: the runtime has the device's own API capture a queue, and makes no command
//! buffer. Such graphs are not followed, but must not pass for ordinary submissions.

use crate::log::LOG;
use bindings::xpti::function_with_args_t;
use collector::lock;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

static CAPTURED_QUEUES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static ANY_IS_CAPTURED: AtomicBool = AtomicBool::new(false);

fn change(change: impl FnOnce(&mut Vec<usize>)) {
    let mut captured = lock(&CAPTURED_QUEUES);
    change(&mut captured);
    ANY_IS_CAPTURED.store(!captured.is_empty(), Ordering::Relaxed);
}

/// Whether the call launches such a graph, or its command went into one.
///
/// # Safety
/// `call`, which has this name, has just succeeded.
pub unsafe fn takes(call: &function_with_args_t, name: &[u8]) -> bool {
    // SAFETY: it is used only for functions whose first parameter is a queue, and the data holds
    // the address of each parameter.
    let queue = || unsafe { **call.args_data.cast::<*const usize>() };
    // These came without a new version of the Unified Runtime.
    match name {
        b"urQueueBeginGraphCaptureExp" | b"urQueueBeginCaptureIntoGraphExp" => {
            change(|captured| captured.push(queue()))
        }
        b"urQueueEndGraphCaptureExp" => change(|captured| captured.retain(|&own| own != queue())),
        b"urEnqueueGraphExp" => {}
        _ => {
            return ANY_IS_CAPTURED.load(Ordering::Relaxed)
                && name.starts_with(b"urEnqueue")
                && lock(&CAPTURED_QUEUES).contains(&queue());
        }
    }
    LOG.warn(
        "SYCL graphs that are recorded natively are not traced: their nodes and launches are \
         missing.",
    );
    true
}
