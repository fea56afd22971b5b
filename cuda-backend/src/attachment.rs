//! Takes CUPTI's one place for a tool, and gives it up at exit or to another tool.

use crate::libraries::{self, ask, cupti};
use crate::{LOG, activity, calls, modes, other_tools};
use bindings::cuda::*;
use collector::{c_bytes, lock, without_signals};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// CUPTI keeps its records until it is asked, and a killed program loses those.
const FLUSH_PERIOD: Duration = Duration::from_millis(100);

/// The handle, while dagprof is CUPTI's subscriber.
static SUBSCRIBER: Mutex<Option<usize>> = Mutex::new(None);
/// A forked child must leave its parent's CUPTI alone.
static PROCESS: AtomicU32 = AtomicU32::new(0);

pub fn check(status: u32) -> Result<(), String> {
    if status == 0 {
        return Ok(());
    }
    // SAFETY: it gives a static C string.
    let name =
        unsafe { ask(|name| (cupti().cuptiGetResultString)(status, name)).map(|own| c_bytes(own)) };
    Err(format!(
        "CUPTI gave error {status} ({})",
        String::from_utf8_lossy(name.unwrap_or_default())
    ))
}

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
    let started =
        activity::start().and_then(|()| modes::start()).and_then(|()| calls::start(subscriber));
    started.inspect_err(|_| _ = detach())?;
    other_tools::watch();
    // SAFETY: the library is never unloaded. CUDA's own handlers are older, and so run later.
    unsafe { libc::atexit(flush_at_exit) };
    let flusher = std::thread::Builder::new().name("dagprof-cuda".into());
    if without_signals(|| flusher.spawn(flush_now_and_then)).is_err() {
        LOG.remark("No thread could be started, so CUDA's times reached the log late.");
    }
    Ok(())
}

fn flush_now_and_then() {
    loop {
        std::thread::sleep(FLUSH_PERIOD);
        let subscriber = lock(&SUBSCRIBER);
        if subscriber.is_none() {
            return;
        }
        // SAFETY: CUPTI is attached, and the lock keeps the process's exit waiting.
        unsafe { (cupti().cuptiActivityFlushAll)(0) };
    }
}

extern "C" fn flush_at_exit() {
    if is_attached_process() && lock(&SUBSCRIBER).take().is_some() {
        // SAFETY: CUPTI is still attached.
        unsafe { (cupti().cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) };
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
    // SAFETY: the handle is CUPTI's. Forcing leaves none of our buffers for the next tool to get.
    unsafe {
        (cupti().cuptiUnsubscribe)(subscriber as CUpti_SubscriberHandle);
        (cupti().cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
    true
}
