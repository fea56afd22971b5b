//! When host memory is saved. It is an input when work that reads it is submitted, and a result
//! when the program has waited for work that writes it. While such work is in flight it is neither.

use super::draft::{Draft, Submission, Touch};
use super::in_flight::{Flow, Write};
use super::memory::{Kind, Memory};
use super::order::Clock;
use super::ranges::Ranges;
use super::recorder::Recorder;
use crate::base::Arguments;
use archive::{Bytes, Event, Id};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// So that an event stays within its limit.
const RANGES_IN_AN_EVENT: usize = 1 << 16;

impl Recorder {
    /// On a call's entry.
    pub(super) fn submit(&mut self, draft: &mut Draft, arguments: &Arguments) {
        self.flow.last_ticket += 1;
        draft.entry.ticket = self.flow.last_ticket;
        draft.entry.awaited = self.flow.awaited_by(arguments, draft.stream);
        self.set_going(&draft.frees, true);
        if draft.is_for_later {
            return;
        }
        self.save_inputs(draft, false);
        if draft.is_launch() {
            self.give_reachable(draft);
        }
        for Submission { stream, touches } in &draft.work {
            for touch in touches {
                let Some((memory, ranges, last_kernel)) = self.written_by(touch) else { continue };
                let (stream, ticket) = (*stream, draft.entry.ticket);
                let write = Write { ranges, stream, last_kernel, ticket, submitted: None };
                self.flow.in_flight.entry(memory).or_default().push(write);
                draft.entry.written.push(memory);
            }
        }
    }

    /// Saving one such allocation may reveal more.
    fn give_reachable(&mut self, draft: &mut Draft) {
        let Some(Submission { touches, .. }) =
            draft.work.first_mut().filter(|_| !self.memory.reachable.is_empty())
        else {
            return;
        };
        let given = touches.iter().filter_map(|touch| match touch {
            Touch::Given { memory, .. } => self.memory.on_host(*memory),
            _ => None,
        });
        let mut given = BTreeSet::from_iter(given);
        while let rest @ [_, ..] = &Vec::from_iter(&self.memory.reachable - &given)[..] {
            for &memory in rest {
                given.insert(memory);
                if self.whole(memory).is_some_and(|(_, all)| self.save(memory, &all, Event::Input))
                {
                    touches.push(Touch::Given { memory, kernel: None });
                }
            }
        }
    }

    /// On the return of a call that succeeded, before it is written.
    pub(super) fn save_pageable_inputs(&mut self, draft: &mut Draft) {
        for &id in &draft.temporary {
            self.memory.get_mut(id).into_iter().for_each(Memory::note_copied);
        }
        if !draft.temporary.is_empty() {
            self.save_inputs(draft, true);
        }
    }

    fn save_inputs(&mut self, draft: &mut Draft, are_temporary: bool) {
        for touch in draft.work.iter().flat_map(|submission| &submission.touches) {
            if let Some((memory, ranges)) = self.read_by(touch)
                && draft.temporary.contains(&memory) == are_temporary
                && !self.save(memory, &ranges, Event::Input)
            {
                draft.caveat = Some("it reads host memory that the recorder cannot read");
            }
        }
    }

    fn whole(&self, memory: Id) -> Option<(Id, Ranges)> {
        let memory = self.memory.on_host(memory)?;
        Some((memory, std::iter::once(0..self.memory.get(memory)?.size()).collect()))
    }

    fn read_by(&self, touch: &Touch) -> Option<(Id, Ranges)> {
        match touch {
            Touch::Given { memory, .. } => self.whole(*memory),
            Touch::Read { memory, ranges } => Some((self.memory.on_host(*memory)?, ranges.clone())),
            Touch::Write { .. } => None,
        }
    }

    fn written_by(&mut self, touch: &Touch) -> Option<(Id, Ranges, Option<Arc<str>>)> {
        match touch {
            Touch::Given { memory, kernel } => {
                self.memory.get_mut(*memory)?.last_kernel = kernel.clone();
                self.whole(*memory).map(|(memory, ranges)| (memory, ranges, kernel.clone()))
            }
            Touch::Write { memory, ranges, source } => {
                let kernel = source.and_then(|id| self.memory.get(id)?.last_kernel.clone());
                Some((self.memory.on_host(*memory)?, ranges.clone(), kernel))
            }
            Touch::Read { .. } => None,
        }
    }

    /// Leaves out what is still being written. Returns whether the rest could be read.
    fn save(&mut self, memory: Id, ranges: &[Range<u64>], event: impl Fn(Bytes) -> Event) -> bool {
        self.flow.settled(memory, ranges).chunks(RANGES_IN_AN_EVENT).all(|ranges| {
            let bytes = self.memory.save(&mut self.out, memory, ranges);
            bytes.map(|bytes| self.out.append(&event(bytes))).is_some()
        })
    }

    /// On a call's return, when it has been written.
    pub(super) fn end(&mut self, draft: &mut Draft, arguments: &Arguments, succeeded: bool) {
        if !self.flow.in_flight.is_empty() && !draft.is_for_later {
            self.confirm(draft, succeeded);
            if succeeded {
                self.flow.follow_events(arguments, draft);
                let own = draft.is_synchronous.then(|| self.flow.order.of_stream(draft.stream));
                own.or(draft.entry.awaited.take()).inspect(|clock| self.save_results(clock));
            }
        }
        self.set_going(&draft.frees, false);
        let freed = if succeeded { &draft.frees[..] } else { &[] };
        for &id in freed.iter().chain(&draft.temporary) {
            self.flow.in_flight.remove(&id);
            let kind = self.memory.remove(id).map(|memory| memory.kind);
            if matches!(kind, Some(Kind::Pageable | Kind::Registered)) {
                self.out.append(&Event::Release(id));
            }
        }
        if self.flow.in_flight.is_empty() {
            self.flow.order.forget_work();
        }
    }

    fn set_going(&mut self, ids: &[Id], is_going: bool) {
        for &id in ids {
            if let Some(memory) = self.memory.get_mut(id) {
                memory.is_going = is_going;
            }
        }
    }

    fn confirm(&mut self, draft: &Draft, succeeded: bool) {
        let Flow { order, in_flight, .. } = &mut self.flow;
        let submitted = draft.work.iter().filter(|_| succeeded);
        let ticks = FxHashMap::from_iter(
            submitted.map(|submission| (submission.stream, order.submit(submission.stream))),
        );
        for memory in &draft.entry.written {
            let Some(writes) = in_flight.get_mut(memory) else { continue };
            let is_own =
                |write: &Write| write.ticket == draft.entry.ticket && write.submitted.is_none();
            let Some(own) = writes.iter().position(is_own) else { continue };
            let own = writes.remove(own);
            if let (Some(&tick), Some(event)) = (ticks.get(&own.stream), draft.event) {
                // Nobody can count on seeing what an earlier one left in the same bytes.
                writes.retain(|write| {
                    write.submitted.is_none()
                        || write.stream != own.stream
                        || write.ranges != own.ranges
                });
                writes.push(Write { submitted: Some((tick, event)), ..own });
            } else if writes.is_empty() {
                in_flight.remove(memory);
            }
        }
    }

    fn save_results(&mut self, clock: &Clock) {
        let mut done = Vec::new();
        self.flow.in_flight.retain(|&memory, writes| {
            let is_done = |write: &mut Write| {
                write.submitted.is_some_and(|(tick, _)| clock.covers(write.stream, tick))
            };
            done.extend(writes.extract_if(.., is_done).map(|write| (memory, write)));
            !writes.is_empty()
        });
        done.sort_by_key(|(memory, write)| (write.submitted, *memory));
        for (memory, write) in done {
            let written_by = write.submitted.map_or(0, |(_, event)| event);
            let last_kernel = || write.last_kernel.as_deref().map(Into::into);
            let result = |bytes| Event::Result { bytes, written_by, last_kernel: last_kernel() };
            let is_going = self.memory.get(memory).is_none_or(|memory| memory.is_going);
            if !is_going && !self.save(memory, &write.ranges, result) {
                self.out.unsupported("a copy's result is in memory that cannot be read".into());
            }
        }
    }
}
