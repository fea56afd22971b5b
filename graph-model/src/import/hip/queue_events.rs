//! What happens on a queue besides its work: the barriers of events, and changes to scratch memory.

use crate::event::{Event, WorkId};
use crate::import::Context;
use crate::model::{Caller, EventBarrier, Scratch, ScratchOperation, Span, Timing};
use rustc_hash::FxHashMap;
use trace_log::record;

#[derive(Default)]
pub struct Barriers(FxHashMap<WorkId, Vec<EventBarrier>>);

impl Barriers {
    pub fn submit(&mut self, caller: Caller, barrier: &record::EventBarrier) {
        let &record::EventBarrier { id, event, queue, source_queue, agent, is_wait, .. } = barrier;
        let (is_wait, span) = (is_wait == 1, Span::default());
        let new = EventBarrier { caller, is_wait, event, span, agent, queue, source_queue };
        self.0.entry(WorkId(id)).or_default().push(new);
    }

    /// Returns whether the work was a barrier. One without valid times is left out.
    pub fn complete(&mut self, context: &mut Context, id: WorkId, timing: Timing) -> bool {
        let Some(served) = self.0.remove(&id) else { return false };
        for (barrier, span) in served.into_iter().zip(timing.measured().into_iter().cycle()) {
            context.emit(Event::EventBarrier(EventBarrier { span, ..barrier }));
        }
        true
    }
}

pub fn add_scratch(context: &mut Context, thread: u32, scratch: &record::Scratch) {
    use ScratchOperation::*;
    let &record::Scratch { time, start, bytes, queue, flags, agent, operation } = scratch;
    let Some(&operation) = [Allocate, Free, Reclaim].get(usize::from(operation)) else {
        return context.skip_record();
    };
    let span = Span { start, end: time };
    context.emit(Event::Scratch(Scratch { operation, thread, span, agent, queue, flags, bytes }));
}
