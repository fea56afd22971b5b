//! Waits for work to complete, without ever making the program wait for it.
//!
//! A packet without a signal is lent one from a pool. A packet's own signal is borrowed, and read
//! before its owner changes it. Times are harvested in batches: when the program has waited for
//! the GPU, on a timer, and at exit.

use super::{info, signals};
use crate::LOG;
use crate::graphs::Launch;
use bindings::hsa::*;
use collector::{lock, without_signals};
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use trace_log::now;
use trace_log::record::{Completed, GraphDispatch, LaunchEdge, ShortDispatch, Tick, UNFINISHED};

const HARVEST_INTERVAL: Duration = Duration::from_millis(10);
/// How long the end of the program waits for work that is still on the GPU.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

pub enum Work {
    OfLaunch {
        launch: Arc<Launch>,
        shape: u32,
        position: u32,
    },
    Alone {
        id: u64,
    },
    /// Of a launch that is timed as a whole: a barrier before or after its work, or a copy in it.
    Edges {
        launch: Arc<Launch>,
        begins: bool,
        ends: bool,
    },
}

#[derive(Clone, Copy)]
pub enum Timer {
    Dispatch(hsa_agent_t),
    Copy,
}

struct Awaited {
    signal: hsa_signal_t,
    timer: Timer,
    work: Work,
    /// Whether it came after the program had begun to exit, as other threads' work may for ever.
    is_late: bool,
}

/// Submitting threads hold this lock for a push, never for a conversion or a write.
struct Lent {
    /// By queue, in the order of submission.
    awaited: BTreeMap<u32, VecDeque<Awaited>>,
    free: Vec<hsa_signal_t>,
}

static LENT: Mutex<Lent> = Mutex::new(Lent { awaited: BTreeMap::new(), free: Vec::new() });
/// By signal. Locked while one is read, so that its owner cannot change it meanwhile.
static BORROWED: Mutex<BTreeMap<u64, Awaited>> = Mutex::new(BTreeMap::new());
/// Dispatches of launches whose borrowed signal has been read. They wait for the next batch.
static RETURNED: Mutex<Vec<([u64; 2], Work)>> = Mutex::new(Vec::new());
static BORROWS_ANY: AtomicBool = AtomicBool::new(false);
/// Whether ROCr may be called. Locked for a whole harvest, so whoever takes it next finds all
/// that was complete in the log.
static ACTIVE: Mutex<bool> = Mutex::new(false);
static TIMER_RUNS: AtomicBool = AtomicBool::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static TIMER_ALLOWED: Mutex<bool> = Mutex::new(true);
static NS_PER_TICK: AtomicU64 = AtomicU64::new(1);

impl Work {
    /// The thread's latest record must be from after the work was submitted.
    fn log(self, start: u64, end: u64) {
        match self {
            Self::OfLaunch { launch, shape, position } => {
                let launch = launch.id;
                match end.checked_sub(start).and_then(|duration| duration.try_into().ok()) {
                    Some(duration) => {
                        LOG.write(&ShortDispatch { launch, shape, position, start, duration }, &[])
                    }
                    None => LOG.write(&GraphDispatch { launch, shape, position, start, end }, &[]),
                }
            }
            Self::Edges { launch, begins, ends } => {
                let edge =
                    |is_end, at| LOG.write(&LaunchEdge { launch: launch.id, is_end, at }, &[]);
                if begins {
                    // A barrier starts when it begins to wait for earlier work.
                    edge(0, if ends { start } else { end });
                }
                if ends {
                    edge(1, end);
                }
            }
            Self::Alone { id } => LOG.write(&Completed { id, start, end }, &[]),
        }
    }

    pub fn log_untimed(self) {
        tick();
        self.log(0, 0);
    }
}

fn tick() {
    LOG.write(&Tick { time: now() }, &[]);
}

// Every signal below is live: ours until ROCr shuts down, a borrowed one until it is returned.
impl Awaited {
    fn new(signal: hsa_signal_t, timer: Timer, work: Work) -> Self {
        Self { signal, timer, work, is_late: IS_EXITING.load(Ordering::Relaxed) }
    }

    fn is_complete(&self) -> bool {
        // SAFETY: the signal is live.
        unsafe { signals::value(self.signal) < 1 }
    }

    fn log_times(self) {
        let [start, end] = self.times();
        self.work.log(start, end);
    }

    fn times(&self) -> [u64; 2] {
        // SAFETY: the signal is live and complete, and both results are a start and an end.
        let times: [u64; 2] = unsafe {
            info(|times| match self.timer {
                Timer::Copy => original!(
                    ext.hsa_amd_profiling_get_async_copy_time_fn(self.signal, times.cast())
                ),
                Timer::Dispatch(agent) if signals::has_times(self.signal) => {
                    original!(ext.hsa_amd_profiling_get_dispatch_time_fn(
                        agent,
                        self.signal,
                        times.cast()
                    ))
                }
                Timer::Dispatch(_) => HSA_STATUS_ERROR,
            })
        };
        times.map(|ticks| ticks.wrapping_mul(NS_PER_TICK.load(Ordering::Relaxed)))
    }
}

/// A signal for the packet that does `work`.
pub fn lend_signal(queue: u32, timer: Timer, work: Work) -> Option<hsa_signal_t> {
    let mut lent = lock(&LENT);
    let signal = lent.free.pop().unwrap_or_else(|| {
        // Nothing waits on it, so it needs none of the driver's scarce events.
        let no_interrupt = HSA_AMD_SIGNAL_AMD_GPU_ONLY.into();
        // SAFETY: ROCr is loaded, since it is handing us a packet; the result is a signal.
        unsafe {
            info(|signal| {
                original!(ext.hsa_amd_signal_create_fn(
                    1,
                    0,
                    std::ptr::null(),
                    no_interrupt,
                    signal.cast()
                ))
            })
        }
    });
    if signal.handle == 0 {
        work.log_untimed();
        return None;
    }
    lent.awaited.entry(queue).or_default().push_back(Awaited::new(signal, timer, work));
    drop(lent);
    start_timer();
    Some(signal)
}

/// # Safety
/// `signal` is live, and drops from 1 to 0 when `work` completes.
pub unsafe fn borrow_signal(signal: hsa_signal_t, timer: Timer, work: Work) {
    let mut borrowed = lock(&BORROWED);
    BORROWS_ANY.store(true, Ordering::Release);
    // The owner has reset the signal by writing to its memory, and the earlier times are gone.
    if let Some(earlier) = borrowed.insert(signal.handle, Awaited::new(signal, timer, work)) {
        earlier.work.log_untimed();
    }
    drop(borrowed);
    start_timer();
}

#[inline]
pub fn borrows_any() -> bool {
    BORROWS_ANY.load(Ordering::Acquire)
}

pub fn return_signal(signal: hsa_signal_t) {
    let mut borrowed = lock(&BORROWED);
    match borrowed.remove(&signal.handle) {
        Some(awaited @ Awaited { work: Work::OfLaunch { .. }, is_late: false, .. })
            if awaited.is_complete() =>
        {
            lock(&RETURNED).push((awaited.times(), awaited.work));
        }
        Some(awaited) if awaited.is_complete() => {
            tick();
            awaited.log_times();
        }
        Some(awaited) => awaited.work.log_untimed(),
        None => {}
    }
    BORROWS_ANY.store(!borrowed.is_empty(), Ordering::Release);
}

/// Logs the work that has completed in the order of its queue.
pub fn harvest() {
    harvest_if_active(false);
}

/// Returns whether work from before the exit is still awaited.
fn harvest_if_active(look_past_unfinished: bool) -> bool {
    let active = lock(&ACTIVE);
    if !*active {
        return false;
    }
    let mut complete = Vec::new();
    let mut is_waiting = false;
    for awaited in lock(&LENT).awaited.values_mut() {
        complete.extend(std::iter::from_fn(|| awaited.pop_front_if(|first| first.is_complete())));
        if look_past_unfinished && awaited.iter().any(Awaited::is_complete) {
            let (done, rest): (VecDeque<_>, _) = awaited.drain(..).partition(Awaited::is_complete);
            complete.extend(done);
            *awaited = rest;
        }
        is_waiting |= awaited.front().is_some_and(|first| !first.is_late);
    }
    if !complete.is_empty() {
        tick();
        let free: Vec<_> = complete.iter().map(|awaited| awaited.signal).collect();
        complete.into_iter().for_each(Awaited::log_times);
        // SAFETY: the signals are ours, and their packets have completed.
        free.iter().for_each(|&signal| unsafe { signals::rearm(signal) });
        lock(&LENT).free.extend(free);
    }

    let mut borrowed = lock(&BORROWED);
    let complete = borrowed.extract_if(.., |_, awaited| awaited.is_complete());
    let read = complete.map(|(_, awaited)| (awaited.times(), awaited.work));
    for (index, ([start, end], work)) in
        read.chain(std::mem::take(&mut *lock(&RETURNED))).enumerate()
    {
        if index == 0 {
            tick();
        }
        work.log(start, end);
    }
    BORROWS_ANY.store(!borrowed.is_empty(), Ordering::Release);
    is_waiting || borrowed.values().any(|awaited| !awaited.is_late)
}

/// # Safety
/// ROCr has called `OnLoad`.
pub unsafe fn start() {
    // SAFETY: the caller's promise; the frequency is 64 bits wide.
    let per_second: u64 = unsafe {
        info(|value| {
            original!(core.hsa_system_get_info_fn(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, value))
        })
    };
    NS_PER_TICK
        .store(1_000_000_000u64.checked_div(per_second).unwrap_or(1).max(1), Ordering::Relaxed);
    *lock(&ACTIVE) = true;
}

#[inline]
fn start_timer() {
    if TIMER_RUNS.load(Ordering::Relaxed) || TIMER_RUNS.swap(true, Ordering::Relaxed) {
        return;
    }
    let run = || {
        // The flag is read under the lock, so that no harvest begins once ROCr may be gone.
        while LOG
            .guard(|| lock(&TIMER_ALLOWED).then(|| harvest_if_active(true)))
            .flatten()
            .is_some()
        {
            std::thread::sleep(HARVEST_INTERVAL);
        }
    };
    // Without the thread, times are still harvested at each wait and at exit.
    let _ = without_signals(|| std::thread::Builder::new().name("dagprof".into()).spawn(run));
}

/// Waits a short while for what is still on the GPU, and logs the rest as unfinished.
fn drain(with_late_work: bool) {
    let deadline = Instant::now() + EXIT_PATIENCE;
    while harvest_if_active(true) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
    // Their signals are never used again: the GPU may yet write to them.
    let is_given_up = |awaited: &Awaited| with_late_work || !awaited.is_late;
    let mut unfinished = Vec::new();
    for awaited in lock(&LENT).awaited.values_mut() {
        unfinished.extend(std::iter::from_fn(|| awaited.pop_front_if(|first| is_given_up(first))));
    }
    unfinished.extend(lock(&BORROWED).extract_if(.., |_, it| is_given_up(it)).map(|it| it.1));
    // A signal may have been returned since the last harvest.
    harvest_if_active(true);
    tick();
    unfinished.into_iter().for_each(|awaited| awaited.work.log(UNFINISHED, UNFINISHED));
}

/// For when ROCr shuts down, which frees every signal.
pub fn stop() {
    drain(true);
    *lock(&ACTIVE) = false;
    lock(&LENT).free.clear();
}

/// The handler runs before ROCr's own destructors. Calls after it harvest when they wait.
pub fn stop_at_exit() {
    extern "C" fn at_exit() {
        LOG.guard(|| {
            *lock(&TIMER_ALLOWED) = false;
            IS_EXITING.store(true, Ordering::Relaxed);
            drain(false);
        });
    }
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::atexit(at_exit) };
}
