//! Queues, which spread over HIP streams, and events.

use crate::Call::{self, *};
use crate::handle::{Query, get, hand_out, list, release, retain};
use crate::hip::{self, Shared, hip};
use crate::{NOT_MINE, Outcome, lock};
use bindings::hip::*;
use bindings::ur::*;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
pub enum Engine {
    Compute,
    Transfer,
}

struct Stream {
    hip: Shared<ihipStream_t>,
    commands: AtomicU64,
}

struct Queue {
    is_in_order: bool,
    /// By engine: its streams, and how many commands it has had.
    streams: Mutex<[(Vec<Arc<Stream>>, usize); 2]>,
    barrier: Mutex<Option<Arc<Event>>>,
}

pub struct Event {
    hip: Shared<ihipEvent_t>,
    stream: Arc<Stream>,
    /// Its command's number on that stream.
    command: u64,
}

// Each HIP handle below belongs to the object that holds it.
impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is live until here.
        let _ = unsafe {
            hip!(hipStreamSynchronize(self.hip.0)).and(hip!(hipStreamDestroy(self.hip.0)))
        };
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is live until here.
        let _ = unsafe { hip!(hipEventDestroy(self.hip.0)) };
    }
}

impl Event {
    pub fn wait(&self) -> Outcome {
        // SAFETY: the event is live.
        unsafe { hip!(hipEventSynchronize(self.hip.0)) }
    }
}

impl Queue {
    fn all_streams(&self) -> Vec<Arc<Stream>> {
        lock(&self.streams).iter().flat_map(|(streams, _)| streams.clone()).collect()
    }

    /// A command follows what it waits for onto its stream, if nothing came between.
    fn stream_for(&self, engine: Engine, waits: &[Arc<Event>]) -> Outcome<Arc<Stream>> {
        let (engine, most) = match engine {
            _ if self.is_in_order => (0, 1),
            Engine::Compute => (0, 128),
            Engine::Transfer => (1, 64),
        };
        let (streams, commands) = &mut lock(&self.streams)[engine];
        let is_last_on_ours = |event: &&Arc<Event>| {
            event.command == event.stream.commands.load(Ordering::Relaxed)
                && streams.iter().any(|own| Arc::ptr_eq(own, &event.stream))
        };
        if let Some(event) = waits.iter().find(is_last_on_ours).filter(|_| engine == 0) {
            return Ok(event.stream.clone());
        }
        if streams.len() < most {
            // SAFETY: the result has a place.
            let hip =
                Shared::from(|stream| unsafe { hip!(hipStreamCreateWithPriority(stream, 1, 0)) })?;
            streams.push(Arc::new(Stream { hip, commands: 0.into() }));
        }
        *commands += 1;
        Ok(streams[(*commands - 1) % most].clone())
    }
}

/// The arguments that every `urEnqueue` function has.
pub struct Enqueue {
    queue: Arc<Queue>,
    pub waits: Vec<Arc<Event>>,
    event: *mut ur_event_handle_t,
    /// Whether the adapter itself needs an event for the command.
    pub keeps_event: bool,
    pub is_blocking: bool,
}

impl Enqueue {
    /// # Safety
    /// The arguments are those of a call in progress, which outlives the result.
    pub unsafe fn new(
        queue: ur_queue_handle_t,
        count: u32,
        waits: *const ur_event_handle_t,
        event: *mut ur_event_handle_t,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (queue, waits) =
            unsafe { (get(queue), list(waits, count).iter().map(|&event| get(event)).collect()) };
        Self { queue, waits, event, keeps_event: false, is_blocking: false }
    }

    pub fn blocking(self, is_blocking: bool) -> Self {
        Self { is_blocking, ..self }
    }

    pub fn run(
        self,
        engine: Engine,
        command: impl FnOnce(hipStream_t) -> Outcome,
    ) -> Outcome<Option<Arc<Event>>> {
        let (stream, barrier) =
            (self.queue.stream_for(engine, &self.waits)?, lock(&self.queue.barrier).clone());
        // SAFETY: the streams and events are live, and `new` was promised a valid place.
        unsafe {
            for event in self
                .waits
                .iter()
                .chain(&barrier)
                .filter(|event| !Arc::ptr_eq(&event.stream, &stream))
            {
                hip!(hipStreamWaitEvent(stream.hip.0, event.hip.0, 0))?;
            }
            let create = || Shared::from(|event| hip!(hipEventCreateWithFlags(event, 2)));
            let number = stream.commands.fetch_add(1, Ordering::Relaxed) + 1;
            let event = (self.keeps_event || !self.event.is_null()).then(create).transpose()?;
            let event =
                event.map(|hip| Arc::new(Event { hip, stream: stream.clone(), command: number }));
            command(stream.hip.0)?;
            if let Some(event) = &event {
                hip!(hipEventRecord(event.hip.0, stream.hip.0))?;
                hand_out::<Event, _>(self.event, event.clone())?;
            }
            if self.is_blocking {
                hip!(hipStreamSynchronize(stream.hip.0))?;
            }
            Ok(event)
        }
    }

    fn barrier(self) -> Outcome {
        let (queue, waits_for_all) = (self.queue.clone(), self.waits.is_empty());
        let others = if waits_for_all { queue.all_streams() } else { Vec::new() };
        // SAFETY: the streams are live, and each event is until it is destroyed.
        let event = Self { keeps_event: true, ..self }.run(Engine::Compute, |stream| unsafe {
            others.iter().filter(|other| other.hip.0 != stream).try_for_each(|other| {
                let reached = Shared::from(|event| hip!(hipEventCreate(event)))?.0;
                hip!(hipEventRecord(reached, other.hip.0))
                    .and(hip!(hipStreamWaitEvent(stream, reached, 0)))
                    .and(hip!(hipEventDestroy(reached)))
            })
        })?;
        *lock(&queue.barrier) = event;
        Ok(())
    }
}

/// # Safety
/// `call` holds the arguments of a call in progress.
pub unsafe fn perform(call: &Call) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        match *call {
            urQueueCreate { pProperties, phQueue, .. } => {
                let is_in_order = pProperties.as_ref().is_none_or(|properties| {
                    properties.flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
                });
                hand_out::<Queue, _>(
                    phQueue,
                    Queue { is_in_order, streams: Mutex::default(), barrier: Mutex::default() },
                )
            }
            urQueueRetain { hQueue } => retain::<Queue>(hQueue),
            urQueueRelease { hQueue } => release::<Queue>(hQueue),
            urQueueFlush { .. } => Ok(()),
            urQueueFinish { hQueue } => get::<Queue>(hQueue)
                .all_streams()
                .iter()
                .try_for_each(|stream| hip!(hipStreamSynchronize(stream.hip.0))),
            urEventRetain { hEvent } => retain::<Event>(hEvent),
            urEventRelease { hEvent } => release::<Event>(hEvent),
            urEventWait { numEvents, phEventWaitList } => list(phEventWaitList, numEvents)
                .iter()
                .try_for_each(|&event| get::<Event>(event).wait()),
            urEventGetInfo {
                hEvent,
                propName: UR_EVENT_INFO_COMMAND_EXECUTION_STATUS,
                propSize,
                pPropValue,
                pPropSizeRet,
            } => {
                let is_complete =
                    !hip::is_present() || hip!(hipEventQuery(get::<Event>(hEvent).hip.0)).is_ok();
                Query(propSize, pPropValue, pPropSizeRet).one(if is_complete {
                    UR_EVENT_STATUS_COMPLETE
                } else {
                    UR_EVENT_STATUS_RUNNING
                })
            }
            urEnqueueEventsWait {
                hQueue,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            }
            | urEnqueueEventsWaitWithBarrier {
                hQueue,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            }
            | urEnqueueEventsWaitWithBarrierExt {
                hQueue,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
                ..
            } => Enqueue::new(hQueue, count, waits, phEvent).barrier(),
            _ => NOT_MINE,
        }
    }
}
