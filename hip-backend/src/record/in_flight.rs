//! The writes to host memory that the program has not waited for yet.

use super::draft::Draft;
use super::order::{Clock, Order, Stream};
use super::ranges::{self, Ranges};
use super::threads;
use crate::base::Arguments::{self, *};
use archive::Id;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

const NON_BLOCKING: u32 = 1;

pub struct Write {
    pub ranges: Ranges,
    pub stream: Stream,
    pub last_kernel: Option<Arc<str>>,
    /// Finds it again when its call returns.
    pub ticket: u64,
    /// From then on: the tick, and the call's event.
    pub submitted: Option<(u64, u64)>,
}

#[derive(Default)]
pub struct Flow {
    pub order: Order,
    pub in_flight: FxHashMap<Id, Vec<Write>>,
    pub last_ticket: u64,
}

impl Flow {
    pub fn settled(&self, memory: Id, ranges: &[Range<u64>]) -> Ranges {
        let writes = self.in_flight.get(&memory).into_iter().flatten();
        ranges::without(ranges, writes.flat_map(|write| &write.ranges))
    }

    pub fn awaited_by(&self, arguments: &Arguments, stream: Stream) -> Option<Clock> {
        Some(match *arguments {
            hipDeviceSynchronize() | hipCtxSynchronize() => self.order.of_device(threads::device()),
            hipEventSynchronize(event) | hipEventQuery(event) => self.order.of_event(event as u64),
            hipStreamSynchronize(_)
            | hipStreamSynchronize_spt(_)
            | hipStreamQuery(_)
            | hipStreamQuery_spt(_) => self.order.of_stream(stream),
            _ => return None,
        })
    }

    pub fn follow_events(&mut self, arguments: &Arguments, draft: &Draft) {
        match *arguments {
            hipEventRecord(event, _)
            | hipEventRecord_spt(event, _)
            | hipEventRecordWithFlags(event, ..) => self.order.record(event as u64, draft.stream),
            hipStreamWaitEvent(_, event, _) | hipStreamWaitEvent_spt(_, event, _) => {
                self.order.wait(draft.stream, event as u64);
            }
            _ => {
                draft.stop_event.into_iter().for_each(|stop| self.order.record(stop, draft.stream))
            }
        }
    }

    pub fn add_stream(&mut self, handle: u64, flags: u32) {
        self.order.add_stream(Stream::Other(handle), threads::device(), flags & NON_BLOCKING == 0);
    }
}
