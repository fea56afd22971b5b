//! Waits for work to complete, without ever making the program wait for it.
//!
//! A packet without a signal is lent one from a pool. A packet's own signal is borrowed, and read
//! before its owner changes it. Times are harvested in batches: when the program has waited for
//! the GPU, on a timer, and at exit.

use super::signals;
use super::tables::{info, original};
use crate::LOG;
use crate::base::launch::Launch;
use bindings::hsa::*;
use collector::lock;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use trace_log::now;
use trace_log::record::{Completed, GraphDispatch, LaunchEdge, ShortDispatch, Tick, UNFINISHED};

/// How long the end of the program waits for work that is still on the GPU.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

pub enum Work {
    OfLaunch { launch: Arc<Launch>, shape: u32, position: u32 },
    Alone { id: u64 },
    Edge { launch: Arc<Launch>, edge: Edge },
}

/// What marks the beginning or the end of a launch that is timed as a whole.
pub enum Edge {
    BarrierBefore,
    /// Where no barrier could be put before it.
    FirstDispatch,
    BarrierAfter,
    Copy,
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

/// One queue's signals. Its producers hold the lock for pushes, never for a conversion or a write.
#[derive(Default)]
pub struct Lender {
    lent: Mutex<Lent>,
    has_queue: AtomicBool,
}

#[derive(Default)]
pub struct Lent {
    /// In the order of submission.
    awaited: VecDeque<Awaited>,
    free: Vec<hsa_signal_t>,
}

/// A share of the borrowed signals, so that threads seldom meet at a lock.
struct Shard {
    /// Locked while a signal is read, so that its owner cannot change it meanwhile.
    borrowed: Mutex<Borrowed>,
    is_in_use: AtomicBool,
}

struct Borrowed {
    by_signal: BTreeMap<u64, Awaited>,
    /// Dispatches of launches whose signal has been read. They wait for the next batch.
    returned: Vec<([u64; 2], Work)>,
}

static LENDERS: Mutex<Vec<&'static Lender>> = Mutex::new(Vec::new());
static SHARDS: [Shard; 61] = [const {
    let borrowed = Mutex::new(Borrowed { by_signal: BTreeMap::new(), returned: Vec::new() });
    Shard { borrowed, is_in_use: AtomicBool::new(false) }
}; _];
/// Whether ROCr may be called. Locked for a whole harvest, so whoever takes it next finds all
/// that was complete in the log.
static ACTIVE: Mutex<bool> = Mutex::new(false);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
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
            Self::Edge { launch, edge } => {
                let (began, ended) = match edge {
                    // A barrier starts when it begins to wait for earlier work.
                    Edge::BarrierBefore => (Some(end), None),
                    Edge::FirstDispatch => (Some(start), None),
                    Edge::BarrierAfter => (None, Some(end)),
                    Edge::Copy => (Some(start), Some(end)),
                };
                for (is_end, at) in [(0, began), (1, ended)] {
                    if let Some(at) = at {
                        LOG.write(&LaunchEdge { launch: launch.id, is_end, at }, &[]);
                    }
                }
            }
            Self::Alone { id } => LOG.write(&Completed { id, start, end }, &[]),
        }
    }

    fn log_untimed(self) {
        tick();
        self.log(0, 0);
    }

    /// Work that shares a signal overwrites each other's times.
    pub fn log_sharing_a_signal(self) {
        static REPORTED: AtomicBool = AtomicBool::new(false);
        if !REPORTED.swap(true, Ordering::Relaxed) {
            LOG.notice("Work that shared its completion signal with other work has no times.");
        }
        self.log_untimed();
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

impl Lender {
    /// That of a destroyed queue if there is one, so that its signals are used again.
    pub fn take() -> &'static Self {
        let mut lenders = lock(&LENDERS);
        let idle = lenders.iter().find(|lender| !lender.has_queue.load(Ordering::Relaxed)).copied();
        let lender = idle.unwrap_or_else(|| {
            lenders.push(Box::leak(Box::default()));
            lenders[lenders.len() - 1]
        });
        lender.has_queue.store(true, Ordering::Relaxed);
        lender
    }

    pub fn give_back(&self) {
        self.has_queue.store(false, Ordering::Relaxed);
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Lent> {
        lock(&self.lent)
    }

    /// Returns whether work from before the exit is still awaited.
    fn harvest(&self, look_past_unfinished: bool) -> bool {
        let mut lent = self.lock();
        let awaited = &mut lent.awaited;
        let count = awaited.iter().take_while(|first| first.is_complete()).count();
        let mut complete = Vec::from_iter(awaited.drain(..count));
        if look_past_unfinished && awaited.iter().any(Awaited::is_complete) {
            let (done, rest): (VecDeque<_>, _) = awaited.drain(..).partition(Awaited::is_complete);
            complete.extend(done);
            *awaited = rest;
        }
        let is_waiting = awaited.front().is_some_and(|first| !first.is_late);
        drop(lent);
        if !complete.is_empty() {
            tick();
            let free: Vec<_> = complete.iter().map(|awaited| awaited.signal).collect();
            complete.into_iter().for_each(Awaited::log_times);
            // SAFETY: the signals are ours, and their packets have completed.
            free.iter().for_each(|&signal| unsafe { signals::rearm(signal) });
            self.lock().free.extend(free);
        }
        is_waiting
    }
}

impl Lent {
    /// A signal for the packet that does `work`.
    #[inline]
    pub fn lend(&mut self, timer: Timer, work: Work) -> Option<hsa_signal_t> {
        let signal = self.free.pop().unwrap_or_else(new_signal);
        if signal.handle == 0 {
            work.log_untimed();
            return None;
        }
        self.awaited.push_back(Awaited::new(signal, timer, work));
        Some(signal)
    }
}

#[cold]
fn new_signal() -> hsa_signal_t {
    // Nothing waits on it, so it needs none of the driver's scarce events.
    let no_interrupt = HSA_AMD_SIGNAL_AMD_GPU_ONLY.into();
    // SAFETY: ROCr is loaded, since it has a queue; the result is a signal.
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
}

impl Shard {
    #[inline]
    fn of(signal: hsa_signal_t) -> &'static Self {
        &SHARDS[signal.handle as usize % SHARDS.len()]
    }

    #[inline]
    fn is_in_use(&self) -> bool {
        self.is_in_use.load(Ordering::Acquire)
    }

    fn change<R>(&self, change: impl FnOnce(&mut Borrowed) -> R) -> R {
        let mut borrowed = lock(&self.borrowed);
        let result = change(&mut borrowed);
        let is_in_use = !borrowed.by_signal.is_empty() || !borrowed.returned.is_empty();
        self.is_in_use.store(is_in_use, Ordering::Release);
        result
    }
}

/// # Safety
/// `signal` is live, and drops from 1 to 0 when `work` completes.
pub unsafe fn borrow_signal(signal: hsa_signal_t, timer: Timer, work: Work) {
    Shard::of(signal).change(|borrowed| {
        let earlier = borrowed.by_signal.insert(signal.handle, Awaited::new(signal, timer, work));
        // The owner has reset the signal by writing to its memory, and the earlier times are gone.
        earlier.into_iter().for_each(|earlier| earlier.work.log_untimed());
    });
}

/// For when the signal's owner is about to change it.
#[inline]
pub fn return_signal(signal: hsa_signal_t) {
    let shard = Shard::of(signal);
    if !shard.is_in_use() {
        return;
    }
    let give_back = |borrowed: &mut Borrowed| match borrowed.by_signal.remove(&signal.handle) {
        Some(awaited @ Awaited { work: Work::OfLaunch { .. }, is_late: false, .. })
            if awaited.is_complete() =>
        {
            borrowed.returned.push((awaited.times(), awaited.work));
        }
        Some(awaited) if awaited.is_complete() => {
            tick();
            awaited.log_times();
        }
        Some(awaited) => awaited.work.log_untimed(),
        None => {}
    };
    LOG.guard(|| shard.change(give_back));
}

/// Logs the work that has completed in the order of its queue.
pub fn harvest() {
    harvest_if_active(false);
}

/// Also logs what has overtaken earlier work of its queue.
pub fn harvest_all() {
    harvest_if_active(true);
}

/// Returns whether work from before the exit is still awaited.
fn harvest_if_active(look_past_unfinished: bool) -> bool {
    let active = lock(&ACTIVE);
    if !*active {
        return false;
    }
    let mut is_waiting = false;
    for lender in lock(&LENDERS).iter() {
        is_waiting |= lender.harvest(look_past_unfinished);
    }
    let mut read = Vec::new();
    for shard in SHARDS.iter().filter(|shard| shard.is_in_use()) {
        shard.change(|Borrowed { by_signal, returned }| {
            let complete = by_signal.extract_if(.., |_, awaited| awaited.is_complete());
            read.extend(complete.map(|(_, awaited)| (awaited.times(), awaited.work)));
            read.append(returned);
            is_waiting |= by_signal.values().any(|awaited| !awaited.is_late);
        });
    }
    if !read.is_empty() {
        tick();
        read.into_iter().for_each(|([start, end], work)| work.log(start, end));
    }
    is_waiting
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

/// Waits a short while for what is still on the GPU, and logs the rest as unfinished.
fn drain(with_late_work: bool) {
    let deadline = Instant::now() + EXIT_PATIENCE;
    while harvest_if_active(true) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(200));
    }
    // Their signals are never used again: the GPU may yet write to them.
    let is_given_up = |awaited: &Awaited| with_late_work || !awaited.is_late;
    let mut unfinished = Vec::new();
    for lender in lock(&LENDERS).iter() {
        let awaited = &mut lender.lock().awaited;
        unfinished.extend(std::iter::from_fn(|| awaited.pop_front_if(|first| is_given_up(first))));
    }
    for shard in &SHARDS {
        shard.change(|borrowed| {
            let given_up = borrowed.by_signal.extract_if(.., |_, awaited| is_given_up(awaited));
            unfinished.extend(given_up.map(|(_, awaited)| awaited));
        });
    }
    // A signal may have been returned since the last harvest.
    harvest_if_active(true);
    tick();
    unfinished.into_iter().for_each(|awaited| awaited.work.log(UNFINISHED, UNFINISHED));
}

/// For before ROCr may shut down. Release 7 refuses all calls by the time that it tells its tools,
/// and some builds of it complain of signals that were not destroyed.
pub fn harvest_and_destroy_signals() {
    harvest_if_active(true);
    for lender in lock(&LENDERS).iter() {
        let free = std::mem::take(&mut lender.lock().free);
        for signal in free {
            // SAFETY: the signal is ours and in no packet, and ROCr is still there.
            unsafe { original!(core.hsa_signal_destroy_fn(signal)) };
        }
    }
}

/// For when ROCr shuts down, which frees every signal.
pub fn stop() {
    drain(true);
    *lock(&ACTIVE) = false;
    lock(&LENDERS).iter().for_each(|lender| lender.lock().free.clear());
}

pub fn drain_at_exit() {
    IS_EXITING.store(true, Ordering::Relaxed);
    drain(false);
}
