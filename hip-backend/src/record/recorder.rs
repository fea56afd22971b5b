//! The recorder's state, from the first recorded call until the process ends.

use super::output::Output;
use super::{destination, draft, graphs, in_flight, memory, registry, threads};
use crate::LOG;
use archive::{Event, Id};
use collector::{lock, warn};
use rustc_hash::FxHashMap;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

pub struct Recorder {
    pub out: Output,
    pub handles: FxHashMap<u64, Id>,
    /// Of each array, by its handle.
    pub element_bytes: FxHashMap<u64, u64>,
    pub modules: registry::Modules,
    pub memory: memory::Memories,
    pub flow: in_flight::Flow,
    pub graphs: graphs::Graphs,
    /// By thread.
    pub configured: FxHashMap<u32, draft::Configured>,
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
    let (handles, element_bytes, modules, memory, flow, graphs, configured) = Default::default();
    let recorder = Recorder {
        out: out.ok()?,
        handles,
        element_bytes,
        modules,
        memory,
        flow,
        graphs,
        configured,
    };
    IS_OPEN.store(true, Ordering::Relaxed);
    Some(recorder)
}

pub fn with_recorder<R>(work: impl FnOnce(&mut Recorder) -> R) -> Option<R> {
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

struct ThreadEndGuard;

impl Drop for ThreadEndGuard {
    fn drop(&mut self) {
        // The main thread goes on to run exit handlers, with the same HIP state.
        if trace_log::thread_id() != std::process::id() {
            let end = Event::ThreadEnd(threads::number());
            LOG.guard(|| with_recorder(|recorder| recorder.out.append(&end)));
        }
    }
}

pub fn record_end_of_this_thread() {
    thread_local!(static GUARD: ThreadEndGuard = const { ThreadEndGuard });
    let _ = GUARD.try_with(|_| ());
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
