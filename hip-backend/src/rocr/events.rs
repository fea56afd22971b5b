//! The barriers by which HIP records an event, or makes a stream wait for one.
//!
//! HIP may write a wait's barrier only with the stream's next work. It is known by the signal that
//! it waits for, which is that of the event's own barrier.

use super::completion::Work;
use super::submitting;
use crate::LOG;
use crate::base::context::Context;
use crate::base::settings::SETTINGS;
use collector::lock;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use trace_log::record::EventBarrier;
use trace_log::{Extra, now};

#[derive(Default)]
struct Recording {
    call: u64,
    /// Both are 0 until its barrier has been seen.
    signal: u64,
    queue: u32,
}

#[derive(Default)]
struct Events {
    /// Each event's latest.
    recordings: FxHashMap<u64, Recording>,
    /// What is known of those that have no barrier yet, by call.
    to_record: FxHashMap<u64, EventBarrier>,
    /// The same for waits, each with its signal.
    waits: Vec<(u64, EventBarrier)>,
}

static EVENTS: LazyLock<Mutex<Events>> = LazyLock::new(Mutex::default);
/// Spares packets the lock while no call expects a barrier.
static EXPECTS_ANY: AtomicBool = AtomicBool::new(false);

fn change<R>(work: impl FnOnce(&mut Events) -> R) -> R {
    let mut events = lock(&EVENTS);
    let result = work(&mut events);
    EXPECTS_ANY.store(!events.to_record.is_empty() || !events.waits.is_empty(), Ordering::Relaxed);
    result
}

fn are_traced() -> bool {
    let is_wanted = collector::wants(Extra::Events);
    if is_wanted && SETTINGS.deferred {
        LOG.remark("Events have no rows: with AMD_DIRECT_DISPATCH=0, their barriers have no call.");
    }
    is_wanted && !SETTINGS.deferred
}

fn asked_for(&Context { call, thread, stream, .. }: &Context, event: u64) -> EventBarrier {
    EventBarrier { call, thread, stream, event, ..EventBarrier::default() }
}

pub fn forget(event: u64) {
    if are_traced() {
        change(|events| events.to_record.remove(&events.recordings.remove(&event)?.call));
    }
}

pub fn will_record(context: &Context, event: u64) {
    forget(event);
    if are_traced() && !context.hidden {
        change(|events| {
            events
                .recordings
                .insert(event, Recording { call: context.call, ..Recording::default() });
            events.to_record.insert(context.call, asked_for(context, event));
        });
    }
}

pub fn will_wait(context: &Context, event: u64) {
    if are_traced() && !context.hidden {
        change(|Events { recordings, waits, .. }| {
            waits.retain(|(_, wait)| (wait.stream, wait.event) != (context.stream, event));
            let recorded = recordings.get(&event).filter(|recording| recording.signal != 0);
            waits.extend(recorded.map(|&Recording { signal, queue, .. }| {
                (
                    signal,
                    EventBarrier { source_queue: queue, is_wait: 1, ..asked_for(context, event) },
                )
            }));
        });
    }
}

#[inline]
pub fn expects_any() -> bool {
    EXPECTS_ANY.load(Ordering::Relaxed)
}

/// A wait that has had no barrier before its stream's next kernel needed none.
pub fn note_dispatch(context: &Context) {
    change(|events| events.waits.retain(|(_, wait)| wait.stream != context.stream));
}

/// Logs a barrier if it serves any call, and then returns what to log at its completion.
pub fn note_barrier(
    context: &Context,
    (queue, agent): (u32, u16),
    awaited: &[u64],
    completion: u64,
) -> Option<Work> {
    let served = change(|Events { recordings, to_record, waits }| {
        let is_served = |(signal, wait): &mut (u64, EventBarrier)| {
            wait.stream == context.stream && awaited.contains(signal)
        };
        let mut served = Vec::from_iter(waits.extract_if(.., is_served).map(|(_, wait)| wait));
        if completion != 0
            && let Some(own) = to_record.remove(&context.call)
        {
            recordings.insert(own.event, Recording { call: own.call, signal: completion, queue });
            served.push(EventBarrier { source_queue: queue, ..own });
        }
        served
    });
    let id = (!served.is_empty()).then(submitting::new_id)?;
    for barrier in served {
        LOG.write(&EventBarrier { time: now(), id, queue, agent, ..barrier }, &[]);
    }
    Some(Work::Alone { id })
}
