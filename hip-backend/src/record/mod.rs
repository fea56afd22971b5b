//! Records the program's calls, and the host memory that the GPU reads and writes, for replay.
//!
//! A call is drafted on entry (`describe`), and completed and written on return (`outputs`), so
//! the archive's order is one that the program could have had. `flow` decides when host memory is
//! an input or a result. One lock guards it all, and is never held while HIP runs.

mod describe;
mod destination;
mod draft;
mod encoder;
mod flow;
mod graphs;
mod in_flight;
mod launches;
mod memory;
mod order;
mod output;
mod outputs;
mod questions;
mod ranges;
mod recorder;
mod registry;
mod threads;

pub use draft::Draft;
pub use recorder::is_on;
pub use registry::note_registration;

use crate::base::{Arguments, Call, ask, captures};
use archive::{Event, Role};
use encoder::Encoder;
use recorder::{Recorder, with_recorder};

/// # Safety
/// `arguments` are those of `call`, which is about to be made.
pub unsafe fn before(call: &Call, arguments: &Arguments) -> Option<Box<Draft>> {
    recorder::record_end_of_this_thread();
    let is_captured = captures::of(call).is_some();
    let attempt = |may_retry: bool| {
        with_recorder(|recorder| {
            let mut draft = Box::new(Draft::new(call, is_captured));
            // SAFETY: the caller's promise.
            unsafe { Encoder { recorder, draft: &mut draft }.describe(arguments) };
            if let Some(kernel) = draft.unloaded_kernel.filter(|_| may_retry) {
                return Err(kernel);
            }
            recorder.begin(&mut draft, arguments);
            Ok(draft)
        })
    };
    // The arguments of a kernel in a compressed bundle are known once HIP has loaded it.
    attempt(true)?.map(Some).unwrap_or_else(|kernel| {
        ask(call, |hip| hip.load(kernel));
        attempt(false)?.ok()
    })
}

/// # Safety
/// `arguments` are those of `call`, which has just returned `result`.
pub unsafe fn after(call: &Call, arguments: &Arguments, mut draft: Draft, result: u64) {
    let succeeded = result == 0 || call.function.is_roctx();
    draft.call.result = result;
    let mut change = None;
    if succeeded {
        threads::follow_device(call, arguments);
        // SAFETY: the caller's promise.
        change = unsafe { graphs::Change::of(call, arguments, &draft) };
    }
    with_recorder(|recorder| {
        if succeeded {
            // SAFETY: the caller's promise.
            unsafe { Encoder { recorder, draft: &mut draft }.complete(arguments) };
            recorder.save_pageable_inputs(&mut draft);
        }
        recorder.write_call(&mut draft, succeeded);
        recorder.end(&mut draft, arguments, succeeded);
        if let Some(change) = change {
            recorder.graphs.apply(change, draft.take_touches());
        }
    });
}

impl Recorder {
    /// A launch is written at once, since it may kill the process before it returns.
    fn begin(&mut self, draft: &mut Draft, arguments: &Arguments) {
        self.submit(draft, arguments);
        if matches!(draft.call.role, Role::KernelLaunch | Role::GraphLaunch) {
            draft.write(&mut self.out);
        }
    }

    fn write_call(&mut self, draft: &mut Draft, succeeded: bool) {
        match draft.event {
            None => draft.write(&mut self.out),
            Some(_) if succeeded => {}
            Some(event) => {
                self.out.append(&Event::Failed { event, status: draft.call.result as u32 });
            }
        }
        if let Some(reason) = draft.reason_to_fail().filter(|_| succeeded) {
            self.out.unsupported(format!("{}: {reason}", draft.call.function));
        }
    }
}
