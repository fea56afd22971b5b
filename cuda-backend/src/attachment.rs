//! Takes CUPTI's one place for a tool, and gives it up at exit or to another tool.

use crate::libraries::{self, check, cupti};
use crate::{LOG, activity, calls, modes};
use bindings::cuda::*;
use collector::{lock, without_signals};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use trace_log::now;
use trace_log::record::Tick;

/// CUPTI keeps its records until it is asked, and a killed program loses those.
const FLUSH_PERIOD: Duration = Duration::from_millis(50);

/// The handle, while dagprof is CUPTI's subscriber.
static SUBSCRIBER: Mutex<Option<usize>> = Mutex::new(None);
/// A forked child must leave its parent's CUPTI alone.
static PROCESS: AtomicU32 = AtomicU32::new(0);

pub fn attach() -> Result<(), String> {
    libraries::load()?;
    let (cupti, mut subscriber) = (cupti(), null_mut());
    // SAFETY: the arguments have the types that CUPTI declares, and the callback is never unloaded.
    let status =
        unsafe { (cupti.cuptiSubscribe)(&raw mut subscriber, Some(calls::callback), null_mut()) };
    if status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED {
        return Err("another tool is tracing it, and CUPTI serves one tool at a time".into());
    }
    check(status)?;
    *lock(&SUBSCRIBER) = Some(subscriber as usize);
    PROCESS.store(std::process::id(), Ordering::Relaxed);
    let start_flusher = |()| {
        let flusher = std::thread::Builder::new().name("dagprof-cuda".into());
        without_signals(|| flusher.spawn(flush_now_and_then))
            .map_err(|error| format!("no thread could be started: {error}"))
    };
    let started =
        activity::start().and_then(|()| modes::start()).and_then(|()| calls::start(subscriber));
    started.and_then(start_flusher).inspect_err(|_| _ = detach())?;
    // From now on, an abrupt end waits for that thread.
    LOG.write(&Tick { time: now() }, &[]);
    LOG.flush_if_asked(|| ());
    // SAFETY: the library is never unloaded. CUDA's own handlers are older, and so run later.
    unsafe { libc::atexit(flush_at_exit) };
    Ok(())
}

/// The caller holds the subscriber's lock, which keeps the process's exit waiting.
fn flush(flag: u32) {
    // SAFETY: CUPTI is loaded, and any thread may call this.
    unsafe { (cupti().cuptiActivityFlushAll)(flag) };
    activity::write_filled_buffers();
}

fn flush_now_and_then() {
    for round in 0_u64.. {
        std::thread::sleep(FLUSH_PERIOD);
        let subscriber = lock(&SUBSCRIBER);
        if subscriber.is_none() {
            LOG.flush_if_asked(|| ());
            continue;
        }
        // Asking slows the program's calls, and while buffers come back full, only a quiet thread's
        // buffer needs it.
        let is_quiet = !activity::write_filled_buffers();
        if is_quiet && !activity::asking_loses_times() || round % 20 == 0 {
            flush(0);
        }
        LOG.flush_if_asked(|| flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    }
}

extern "C" fn flush_at_exit() {
    let mut attached = is_attached_process().then(|| lock(&SUBSCRIBER));
    if attached.as_mut().and_then(|subscriber| subscriber.take()).is_some() {
        flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
}

fn is_attached_process() -> bool {
    PROCESS.load(Ordering::Relaxed) == std::process::id()
}

/// Returns whether dagprof was attached until now.
pub fn detach() -> bool {
    let Some(mut attached) = is_attached_process().then(|| lock(&SUBSCRIBER)) else { return false };
    let Some(subscriber) = attached.take() else { return false };
    modes::stop();
    // SAFETY: the handle is CUPTI's.
    unsafe { (cupti().cuptiUnsubscribe)(subscriber as CUpti_SubscriberHandle) };
    // Forcing leaves none of our buffers for the next tool to get.
    flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    true
}
