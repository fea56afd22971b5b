//! Records the program's calls, and the host memory that the GPU reads and writes, for replay.
//!
//! A call is drafted on entry (`describe`), and completed and written on return (`outputs`), so
//! the archive's order is one that the program could have had. `flow` decides when host memory is
//! an input or a result. One lock guards it all, and is never held while HIP runs.

mod arrays;
mod compressor;
mod describe;
mod destination;
mod draft;
mod encoder;
mod flow;
mod graphs;
mod host_functions;
mod in_flight;
mod launches;
mod memory;
mod order;
mod output;
mod outputs;
mod pointers;
mod ranges;
mod recorder;
mod registry;
mod sites;
mod threads;

pub use draft::Draft;
pub use recorder::is_on;
pub use registry::note_registration;

use crate::base::{Arguments, Call, Edit, ask, captures, edit_of};
use archive::Event;
use encoder::Encoder;
use recorder::{Recorder, with_recorder};

/// # Safety
/// `arguments` are those of `call`, which is about to be made.
pub unsafe fn before(call: &Call, arguments: &Arguments) -> Option<Box<Draft>> {
    recorder::record_end_of_this_thread();
    let is_captured = captures::of(call).is_some();
    let is_launch = call.function.name().windows(6).any(|part| part == b"Launch");
    let has_site = is_captured || is_launch || matches!(edit_of(arguments), Some(Edit::Add(..)));
    let site = has_site.then(sites::current);
    let attempt = |may_retry: bool| {
        with_recorder(|recorder| {
            let mut draft = Box::new(Draft { site, ..Draft::new(call, is_captured) });
            // SAFETY: the caller's promise.
            unsafe { Encoder { recorder, draft: &mut draft }.describe(arguments) };
            if let Some(kernel) = draft.unloaded_kernel.filter(|_| may_retry) {
                return Err(kernel);
            }
            // SAFETY: the caller's promise.
            draft.substitute = draft
                .host_function
                .map(|own| unsafe { host_functions::substitute(own, *arguments) });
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
        unsafe {
            host_functions::hide_stand_in(arguments);
            change = graphs::Change::of(call, arguments, &draft);
        }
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
    /// A launch is written at once, since it may kill the process before it returns. So is a host
    /// function, which may run by then.
    fn begin(&mut self, draft: &mut Draft, arguments: &Arguments) {
        self.submit(draft, arguments);
        if draft.is_launch() || (draft.host_function.is_some() && !draft.is_for_later) {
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
