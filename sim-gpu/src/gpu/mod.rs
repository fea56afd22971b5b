//! The GPUs' packet processors, played by one thread on a timeline of its own.
//!
//! A packet starts when it has been noticed and its queue is free, and ends a set time later.
//! The timeline never runs ahead of the host's clock, and catches up when the thread is late, so
//! the times do not depend on how the host schedules it.

mod aql;
mod images;
mod kernels;
mod loaded_image;
mod record;
mod ring;
mod sdma;
mod time_model;
mod transfer;

use crate::clock::{GpuClock, host_now};
use crate::driver::{self, Driver};
use crate::lock;
use crate::topology::GPUS;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

pub use ring::Ring;

/// The most packets in one turn, during which the driver cannot change the queues.
const TURN: usize = 1024;

struct Queue {
    id: u32,
    gpu: usize,
    is_aql: bool,
    ring: Ring,
    /// How far the ring was filled, and when that was noticed.
    noticed: VecDeque<(u64, u64)>,
    /// When the packet in progress ends.
    busy_until: Option<u64>,
    running: Option<aql::Running>,
    /// Whether the first packet was found waiting for memory to change.
    blocked: bool,
}

impl Queue {
    fn clock(&self) -> GpuClock {
        GPUS[self.gpu].clock
    }

    /// When the first packet was noticed, if there is one.
    fn first_noticed(&mut self) -> Option<u64> {
        let read = self.ring.read_index();
        while self.noticed.pop_front_if(|(end, _)| *end <= read).is_some() {}
        self.noticed.front().map(|&(_, time)| time)
    }

    fn notice(&mut self, now: u64) {
        let known = self.noticed.back().map_or(0, |&(end, _)| end).max(self.ring.read_index());
        let end = if self.is_aql {
            aql::filled_until(&self.ring, known)
        } else {
            self.ring.write_index()
        };
        if end > known {
            self.noticed.push_back((end, now));
        }
    }
}

/// What packets need besides their queue.
struct Chip {
    driver: &'static Driver,
    kernels: kernels::Kernels,
    record: record::Record,
    held: Vec<aql::Signal>,
}

#[derive(Default)]
pub struct Queues {
    live: BTreeMap<u32, Queue>,
    created: u32,
    chip: Option<Chip>,
}

impl Queues {
    pub fn create(&mut self, driver: &'static Driver, gpu: usize, ring: Ring, is_aql: bool) -> u32 {
        self.chip.get_or_insert_with(|| {
            // Benchmarks leave this thread out by its name.
            let thread = std::thread::Builder::new().name("sim-gpu".into());
            thread.spawn(move || run(driver)).expect("a thread can be started");
            Chip {
                driver,
                kernels: kernels::Kernels::new(),
                record: record::Record::open(),
                held: Vec::new(),
            }
        });
        let id = self.created;
        self.created += 1;
        let noticed = VecDeque::new();
        self.live.insert(
            id,
            Queue {
                id,
                gpu,
                is_aql,
                ring,
                noticed,
                busy_until: None,
                running: None,
                blocked: false,
            },
        );
        id
    }

    pub fn destroy(&mut self, id: u32) {
        self.live.remove(&id);
    }

    /// Plays the timeline up to now. Returns whether anything happened.
    fn turn(&mut self) -> bool {
        let Some(chip) = &mut self.chip else { return false };
        let now = host_now();
        self.live.values_mut().for_each(|queue| queue.notice(now));
        for played in 0..TURN {
            let ends = self.live.values_mut().filter_map(|queue| Some((queue.busy_until?, queue)));
            let Some((time, queue)) =
                ends.filter(|(end, _)| *end <= now).min_by_key(|(end, _)| *end)
            else {
                let idle = self.live.values_mut();
                return idle.fold(played > 0, |any, queue| start_next(chip, queue, now) || any);
            };
            queue.busy_until = None;
            let signal = queue.running.take().and_then(|running| running.complete(chip, queue));
            start_next(chip, queue, time);
            for waiting in self.live.values_mut().filter(|queue| queue.blocked && queue.is_aql) {
                if signal.is_some_and(|signal| aql::waits_for(&waiting.ring, signal)) {
                    start_next(chip, waiting, time);
                }
            }
        }
        true
    }
}

/// Starts the queue's first packet, no earlier than `time`, if it can start.
fn start_next(chip: &mut Chip, queue: &mut Queue, time: u64) -> bool {
    let Some(noticed) = queue.first_noticed().filter(|_| queue.busy_until.is_none()) else {
        return false;
    };
    let start = queue.clock().next_tick(time.max(noticed));
    queue.busy_until =
        if queue.is_aql { aql::start(chip, queue, start) } else { sdma::run(chip, queue, start) };
    queue.blocked = queue.busy_until.is_none();
    !queue.blocked
}

fn run(driver: &'static Driver) {
    // SAFETY: both calls change only this thread, and `signals` is a valid set.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000);
    }
    let mut idle_turns = 0u64;
    loop {
        idle_turns = if lock(&driver.queues).turn() { 0 } else { idle_turns + 1 };
        if idle_turns > 0 {
            std::thread::sleep(Duration::from_micros(idle_turns.clamp(10, 200)));
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn sim_gpu_release() {
    if let Some(chip) = &mut lock(&driver::get().queues).chip {
        chip.held.drain(..).for_each(|signal| signal.decrement(chip.driver));
    }
}
