//! Packets of compute queues: dispatches and barriers.

use super::kernels::number_in;
use super::record::Entry;
use super::{Chip, Queue, Ring};
use crate::clock::host_now;
use crate::driver::Driver;
use crate::fail;
use bindings::hsa::*;
use bindings::hsa_later::*;
use std::mem::offset_of;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, Ordering};

const PACKET: u64 = 64;
/// Between one packet's end and the next one's start.
const GAP_NS: u64 = 120;
/// Added to that before a kernel whose packet has a completion signal, as a tracer's all do.
static TIMING_COST_NS: LazyLock<u64> =
    LazyLock::new(|| number_in("SIM_GPU_TIMING_COST_NS").unwrap_or(0));
/// Vendor packets: ROCr flushes caches with the first.
const PM4_COMMANDS: u32 = 1;
const INSUFFICIENT_SCRATCH: i64 = 1;

#[derive(Clone, Copy, PartialEq)]
pub struct Signal(u64);

impl Signal {
    fn of(signal: hsa_signal_t) -> Option<Self> {
        (signal.handle != 0).then_some(Self(signal.handle))
    }

    fn fields(self) -> *mut amd_signal_t {
        self.0 as *mut amd_signal_t
    }

    fn value(&self) -> &AtomicI64 {
        // SAFETY: a signal in a packet lives until the packet completes.
        unsafe { AtomicI64::from_ptr(&raw mut (*self.fields()).__bindgen_anon_1.value) }
    }

    pub fn decrement(self, driver: &Driver) {
        self.add(driver, -1);
    }

    fn add(self, driver: &Driver, amount: i64) {
        // SAFETY: the signal lives at least until its value changes.
        let (mailbox, event) =
            unsafe { ((*self.fields()).event_mailbox_ptr, (*self.fields()).event_id) };
        self.value().fetch_add(amount, Ordering::Release);
        if mailbox != 0 {
            // A waiter that saw the value may have destroyed the event already.
            let _ = driver.events.set(event);
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
union Packet {
    words: [u32; 16],
    dispatch: hsa_kernel_dispatch_packet_t,
    extended: hsa_amd_ext_kernel_dispatch_packet_t,
    barrier: hsa_barrier_and_packet_t,
    barrier_value: hsa_amd_barrier_value_packet_t,
}

enum Parsed {
    /// With the signal that it waits for.
    Dispatch(hsa_kernel_dispatch_packet_t, Option<Signal>),
    Barrier {
        all: bool,
        signals: [hsa_signal_t; 5],
    },
    BarrierValue(hsa_amd_barrier_value_packet_t),
    CacheFlush,
}

/// The ring's first packet, and its completion signal.
fn first_packet(ring: &Ring) -> (Parsed, Option<Signal>) {
    let words = ring.words(ring.read_index() * PACKET);
    let packet = Packet { words };
    // SAFETY: every form is plain data of the same size, and the header says which one it is.
    unsafe {
        let parsed = match (words[0] & 0xff, words[0] >> 16 & 0xff) {
            (HSA_PACKET_TYPE_KERNEL_DISPATCH, _) => Parsed::Dispatch(packet.dispatch, None),
            // A real gfx90a has no such packet.
            (HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_EXT_KERNEL_DISPATCH) => {
                let packet = packet.extended;
                Parsed::Dispatch(packet.as_plain_dispatch(), Signal::of(packet.dep_signal))
            }
            (kind @ (HSA_PACKET_TYPE_BARRIER_AND | HSA_PACKET_TYPE_BARRIER_OR), _) => {
                Parsed::Barrier {
                    all: kind == HSA_PACKET_TYPE_BARRIER_AND,
                    signals: packet.barrier.dep_signal,
                }
            }
            (HSA_PACKET_TYPE_VENDOR_SPECIFIC, HSA_AMD_PACKET_TYPE_BARRIER_VALUE) => {
                Parsed::BarrierValue(packet.barrier_value)
            }
            (HSA_PACKET_TYPE_VENDOR_SPECIFIC, PM4_COMMANDS) => Parsed::CacheFlush,
            (kind, format) => {
                fail(format_args!("unknown AQL packet: type {kind}, format {format}"))
            }
        };
        (parsed, Signal::of(packet.dispatch.completion_signal))
    }
}

/// The index past the last valid packet, given that those before `known` are.
pub fn filled_until(ring: &Ring, known: u64) -> u64 {
    let end = ring.write_index().min(ring.read_index() + ring.bytes() / PACKET);
    let invalid =
        |index: &u64| ring.words::<1>(index * PACKET)[0] & 0xff == HSA_PACKET_TYPE_INVALID;
    (known..end).find(invalid).unwrap_or(end)
}

pub fn waits_for(ring: &Ring, signal: Signal) -> bool {
    match first_packet(ring).0 {
        Parsed::Barrier { signals, .. } => signals.iter().any(|each| each.handle == signal.0),
        Parsed::BarrierValue(packet) => packet.signal.handle == signal.0,
        _ => false,
    }
}

fn is_ready(packet: &Parsed) -> bool {
    let value = |signal| Signal::of(signal).map(|signal| signal.value().load(Ordering::Acquire));
    match *packet {
        Parsed::Barrier { all: true, signals } => {
            signals.into_iter().filter_map(value).all(|value| value == 0)
        }
        Parsed::Barrier { all: false, signals } => {
            signals.into_iter().filter_map(value).any(|value| value == 0)
        }
        Parsed::BarrierValue(packet) => value(packet.signal).is_none_or(|value| {
            let value = value & packet.mask;
            match packet.cond {
                HSA_SIGNAL_CONDITION_EQ => value == packet.value,
                HSA_SIGNAL_CONDITION_NE => value != packet.value,
                HSA_SIGNAL_CONDITION_LT => value < packet.value,
                _ => value >= packet.value,
            }
        }),
        Parsed::Dispatch(_, Some(signal)) => signal.value().load(Ordering::Acquire) == 0,
        _ => true,
    }
}

/// A queue whose kernel needs more scratch memory stops, until the runtime has cleared the error.
fn lacks_scratch(driver: &Driver, ring: &Ring, packet: &Parsed) -> bool {
    let Parsed::Dispatch(
        hsa_kernel_dispatch_packet_t { private_segment_size: needed @ 1.., .. },
        _,
    ) = *packet
    else {
        return false;
    };
    // SAFETY: a compute queue's read index is a field of its `amd_queue_t`.
    let (given, signal) = unsafe {
        let queue = ring.read_index_address() - offset_of!(amd_queue_t, read_dispatch_id);
        let queue = queue as *const amd_queue_t;
        let given = (&raw const (*queue).scratch_wave64_lane_byte_size).read_volatile();
        (given, Signal((*queue).queue_inactive_signal.handle))
    };
    if signal.value().load(Ordering::Acquire) != 0 {
        return true;
    }
    if given < needed {
        signal.add(driver, INSUFFICIENT_SCRATCH);
    }
    given < needed
}

pub struct Running {
    signal: Option<Signal>,
    held: bool,
    start: u64,
    end: u64,
}

/// Starts the first packet and returns when it ends, or `None` if it must wait.
pub(super) fn start(chip: &mut Chip, queue: &mut Queue, earliest: u64) -> Option<u64> {
    let (packet, signal) = first_packet(&queue.ring);
    if !is_ready(&packet) || lacks_scratch(chip.driver, &queue.ring, &packet) {
        return None;
    }
    // Scratch memory may have come only after this turn began.
    let has_scratch = matches!(packet, Parsed::Dispatch(own, _) if own.private_segment_size > 0);
    let earliest = if queue.blocked && has_scratch { host_now() } else { earliest };
    let is_timed = signal.is_some() && matches!(packet, Parsed::Dispatch(..));
    let start =
        queue.clock().next_tick(earliest + GAP_NS + if is_timed { *TIMING_COST_NS } else { 0 });
    let mut entry = Entry {
        gpu: queue.gpu,
        queue: queue.id,
        kind: "barrier",
        signal: signal.is_some(),
        start,
        end: start,
        ..Entry::default()
    };
    match &packet {
        Parsed::Dispatch(packet, _) => {
            let (name, dispatch) = chip.kernels.run(chip.driver, packet, queue.gpu);
            entry = Entry {
                kind: "kernel",
                name,
                grid: dispatch.grid,
                tag: dispatch.tag,
                held: dispatch.hold_completion != 0,
                end: queue.clock().next_tick(start + dispatch.duration_ns),
                ..entry
            };
        }
        Parsed::CacheFlush => {
            chip.kernels.forget();
            entry.kind = "cache_flush";
        }
        _ => {}
    }
    chip.record.write(&entry);
    queue.running = Some(Running { signal, held: entry.held, start, end: entry.end });
    queue
        .ring
        .word(queue.ring.read_index() * PACKET)
        .store(HSA_PACKET_TYPE_INVALID, Ordering::Release);
    queue.ring.advance(1);
    Some(entry.end)
}

impl Running {
    /// Returns the signal that changed.
    pub(super) fn complete(self, chip: &mut Chip, queue: &Queue) -> Option<Signal> {
        let signal = self.signal?;
        // SAFETY: the signal lives until its value changes, and its times are the GPU's to write.
        unsafe {
            (*signal.fields()).start_ts = queue.clock().ticks(self.start);
            (*signal.fields()).end_ts = queue.clock().ticks(self.end);
        }
        if self.held {
            chip.held.push(signal);
            return None;
        }
        signal.decrement(chip.driver);
        Some(signal)
    }
}
