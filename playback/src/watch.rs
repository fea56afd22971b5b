//! What watches a replay from the side: the watchdog, progress, and the GPU's time.

use crate::options::Watch;
use crate::verdict::STOPPED_EARLY;
use crate::{Hip, call};
use crate::{lock, log, say};
use anyhow::Result;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// How many launches may be in flight before the timer waits for the oldest.
const TIMED_IN_FLIGHT: usize = 256;

/// The calls in progress, the oldest first: each one's event, its name, and when it began.
type Current = Arc<Mutex<Vec<(u64, &'static str, Instant)>>>;

#[derive(Clone)]
pub struct Watchdog(Option<Current>);

impl Watchdog {
    pub fn start(limit_ms: u64) -> Self {
        let current = (limit_ms > 0).then(Current::default);
        if let Some(current) = current.clone() {
            std::thread::spawn(move || {
                loop {
                    std::thread::sleep(Duration::from_millis(limit_ms.div_ceil(8)));
                    if let Some((event, name, start)) = lock(&current).first()
                        && start.elapsed() > Duration::from_millis(limit_ms)
                    {
                        say(format_args!(
                            "STOPPED: event {event} ({name}) has not returned after {limit_ms} ms"
                        ));
                        // SAFETY: it has no precondition. HIP's exit handlers would wait as well.
                        unsafe { libc::_exit(STOPPED_EARLY.into()) };
                    }
                }
            });
        }
        Self(current)
    }

    pub fn guard<R>(&self, event: u64, name: &'static str, work: impl FnOnce() -> R) -> R {
        let Some(current) = &self.0 else { return work() };
        lock(current).push((event, name, Instant::now()));
        let result = work();
        lock(current).retain(|own| own.0 != event);
        result
    }
}

pub struct Progress {
    pub start: Instant,
    last_line: Instant,
    pub launches: u64,
    events: u64,
}

impl Progress {
    pub fn new(events: u64) -> Self {
        Self { start: Instant::now(), last_line: Instant::now(), launches: 0, events }
    }

    pub fn after_call(&mut self, watch: &Watch, event: u64, is_launch: bool) {
        self.launches += u64::from(is_launch);
        let seconds = watch.progress_seconds;
        if (is_launch && self.launches.is_multiple_of(watch.progress_kernels))
            || (seconds > 0.0 && self.last_line.elapsed().as_secs_f64() >= seconds)
        {
            self.last_line = Instant::now();
            log(format_args!(
                "at event {event} of {}, after {} launches",
                self.events, self.launches
            ));
        }
    }
}

/// Times launches by a pair of events around each.
#[derive(Default)]
pub struct Timer {
    in_flight: VecDeque<([u64; 2], bool)>,
    pub kernel_ms: f64,
    pub graph_ms: f64,
}

impl Timer {
    /// # Safety
    /// `stream` is one of HIP's.
    pub unsafe fn mark(hip: Hip, stream: u64) -> Result<u64> {
        let mut event = 0_u64;
        // SAFETY: the caller's promise, and the result has a place.
        unsafe {
            call!(hip, hipEventCreate(&raw mut event))?;
            call!(hip, hipEventRecord(event, stream)).map(|()| event)
        }
    }

    pub fn add(&mut self, hip: Hip, marks: [u64; 2], is_graph: bool) -> Result<()> {
        self.in_flight.push_back((marks, is_graph));
        self.settle(hip, TIMED_IN_FLIGHT)
    }

    /// Waits until no more than `left` are in flight.
    pub fn settle(&mut self, hip: Hip, left: usize) -> Result<()> {
        let done = self.in_flight.len().saturating_sub(left);
        for ([start, end], is_graph) in self.in_flight.drain(..done) {
            let mut ms = 0_f32;
            // SAFETY: the events are the timer's own.
            hip.beside_captures(|| unsafe {
                call!(hip, hipEventSynchronize(end))?;
                call!(hip, hipEventElapsedTime(&raw mut ms, start, end))?;
                call!(hip, hipEventDestroy(start)).and(call!(hip, hipEventDestroy(end)))
            })?;
            *(if is_graph { &mut self.graph_ms } else { &mut self.kernel_ms }) += f64::from(ms);
        }
        Ok(())
    }
}
