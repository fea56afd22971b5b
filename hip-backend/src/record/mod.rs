//! Records the program's calls, and the host memory that the GPU reads and writes, for replay.
//!
//! A call is drafted on entry (`describe`), and completed and written on return (`outputs`), so
//! the archive's order is one that the program could have had. `flow` decides when host memory is
//! an input or a result. One lock guards it all, and is never held while HIP runs.

mod describe;
mod destination;
mod draft;
mod flow;
mod graphs;
mod launches;
mod memory;
mod order;
mod output;
mod outputs;
mod ranges;
mod registry;
mod threads;

pub use draft::Draft;
pub use registry::note_registration;

use crate::LOG;
use crate::api::{Arguments, Call, ask};
use archive::{Event, Id, Role};
use collector::{lock, warn};
use draft::Encoder;
use output::Output;
use rustc_hash::FxHashMap;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

struct Recorder {
    out: Output,
    handles: FxHashMap<u64, Id>,
    modules: registry::Modules,
    memory: memory::Memories,
    flow: flow::Flow,
    graphs: graphs::Graphs,
    /// By thread: the launch that `hipConfigureCall` has begun.
    configured: FxHashMap<u32, launches::Configured>,
}

/// Never dropped: its file's descriptor may have become one of the program's.
static RECORDER: Mutex<Option<ManuallyDrop<Recorder>>> = Mutex::new(None);
static IS_OPEN: AtomicBool = AtomicBool::new(false);
static STOPPED: AtomicBool = AtomicBool::new(false);

#[inline]
pub fn is_on() -> bool {
    destination::root().is_some() && !STOPPED.load(Ordering::Relaxed)
}

extern "C" fn stop() {
    STOPPED.store(true, Ordering::Relaxed);
}

fn open() -> Option<Recorder> {
    let out = Output::create(destination::root()?).inspect_err(|error| {
        stop();
        warn(&format!("cannot record: {error}; running unrecorded"));
    });
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(stop)) };
    let (handles, modules, memory, flow, graphs, configured) = Default::default();
    let recorder = Recorder { out: out.ok()?, handles, modules, memory, flow, graphs, configured };
    IS_OPEN.store(true, Ordering::Relaxed);
    Some(recorder)
}

fn with_recorder<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
    // A forked child must not wait for the lock.
    let mut slot = is_on().then(|| lock(&RECORDER)).filter(|_| is_on())?;
    if slot.is_none() {
        *slot = open().map(ManuallyDrop::new);
    }
    let recorder = slot.as_mut()?;
    let result = work(recorder);
    if let Some(error) = recorder.out.failure() {
        stop();
        warn(&format!("the recording ends here, and the program runs on: {error}"));
    }
    Some(result)
}

/// # Safety
/// `arguments` are those of `call`, which is about to be made.
pub unsafe fn before(call: &Call, arguments: &Arguments) -> Option<Box<Draft>> {
    let is_captured = crate::graphs::capture_of(call).is_some();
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

/// Runs after the program's exit handlers, and not on `_exit` or a fatal signal.
#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = {
    extern "C" fn finish() {
        if !IS_OPEN.load(Ordering::Relaxed) || !is_on() {
            return;
        }
        if LOG.guard(|| with_recorder(|recorder| recorder.out.finish())).is_none() {
            warn("the recording ended early, when tracing did");
        }
        stop();
    }
    finish
};
