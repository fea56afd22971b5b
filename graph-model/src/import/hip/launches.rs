//! Gathers each launch's dispatches, and attributes them when the launch is whole.

use super::matching::{Candidates, Role};
use super::outstanding::Outstanding;
use super::revision::{Revision, Seen, Shape};
use super::whole_launch::WholeLaunch;
use crate::event::{Event, Identity, LaunchId, LaunchResult, Missing};
use crate::import::Context;
use crate::import::common::packets::command_of;
use crate::model::{Caller, Dispatch, Outcome, Timing};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use trace_log::record::{self, Kind, LaunchBegin, LaunchEdge, LaunchEnd, Packet};

#[derive(Default)]
struct Open {
    revision: Rc<RefCell<Revision>>,
    caller: Caller,
    returned: u64,
    outcome: Outcome,
    is_retired: bool,
    /// Written by the launch call, and by the runtime's threads.
    direct: Vec<Seen>,
    deferred: Vec<Seen>,
    deferred_in_flight: usize,
    /// While the runtime's threads may still write more.
    outstanding: Option<Outstanding>,
    whole: Option<WholeLaunch>,
}

#[derive(Default)]
pub struct Launches(FxHashMap<LaunchId, Open>);

impl Launches {
    pub fn begin(&mut self, begin: &LaunchBegin, caller: Caller, revision: Rc<RefCell<Revision>>) {
        let outstanding = (begin.deferred == 1).then(|| Outstanding::new(&revision.borrow().index));
        let (whole, returned) = ((begin.as_whole == 1).then(WholeLaunch::default), begin.time);
        let direct =
            Vec::with_capacity(whole.as_ref().map_or(revision.borrow().index.kernels.len(), |_| 0));
        let open =
            Open { revision, caller, returned, direct, outstanding, whole, ..Open::default() };
        self.0.insert(LaunchId(begin.launch), open);
    }

    pub fn end(&mut self, context: &mut Context, end: &LaunchEnd) {
        let Some(open) = self.0.get_mut(&LaunchId(end.launch)) else {
            return context.skip_record();
        };
        (open.returned, open.outcome) = (end.time, Outcome::Succeeded);
        if end.status != 0 {
            (open.outcome, open.outstanding) = (Outcome::Failed, None);
        }
    }

    pub fn add_shape(&mut self, context: &mut Context, shape: &record::Shape, arguments: &[u8]) {
        let Some(open) = self.0.get(&LaunchId(shape.launch)) else { return context.skip_record() };
        let mut revision = open.revision.borrow_mut();
        let (id, candidates) = (shape.shape, revision.index.candidates(&shape.packet, arguments));
        let command = command_of(&shape.packet);
        revision.shapes.insert(id, Rc::new(Shape { id, command, candidates }));
    }

    #[inline(always)]
    pub fn add_dispatch(
        &mut self,
        context: &mut Context,
        [launch, shape, position]: [u32; 3],
        timing: Timing,
    ) {
        let Some(open) = self.0.get_mut(&LaunchId(launch)) else { return context.skip_record() };
        let revision = open.revision.borrow();
        let Some(shape) = revision.shapes.get(&shape) else { return context.skip_record() };
        if let Some(outstanding) = &mut open.outstanding {
            outstanding.take(&shape.candidates, shape.command.bytes);
        }
        open.direct.push(Seen { shape: shape.clone(), position, timing });
    }

    pub fn add_edge(&mut self, context: &mut Context, edge: &LaunchEdge) {
        match self.0.get_mut(&LaunchId(edge.launch)).and_then(|open| open.whole.as_mut()) {
            Some(whole) => whole.add(edge),
            None => context.skip_record(),
        }
    }

    /// The nodes that the packet may be from, if the launch still lacks such a dispatch.
    pub fn awaits(&self, id: LaunchId, packet: &Packet, arguments: &[u8]) -> Option<Candidates> {
        let (open, is_kernel) = (self.0.get(&id)?, packet.work.kind == Kind::KERNEL);
        let outstanding = open.outstanding.as_ref().filter(|rest| rest.lacks_any(is_kernel))?;
        let candidates = open.revision.borrow_mut().index.candidates(packet, arguments);
        outstanding.has(&candidates).then_some(candidates)
    }

    pub fn awaits_any(&self, launch: LaunchId) -> bool {
        self.0.get(&launch).is_some_and(Open::awaits_any)
    }

    pub fn graph_of(&self, launch: LaunchId) -> Option<Identity> {
        Some(self.0.get(&launch)?.revision.borrow().graph.as_ref()?.0)
    }

    /// Returns the dispatch's index, for `complete`.
    pub fn add_deferred(&mut self, id: LaunchId, packet: &Packet, of: Candidates) -> Option<usize> {
        let open = self.0.get_mut(&id)?;
        open.outstanding.as_mut()?.take(&of, packet.work.bytes);
        let shape = Rc::new(Shape { id: 0, command: command_of(packet), candidates: of });
        open.deferred.push(Seen { shape, position: 0, timing: Timing::Unfinished });
        open.deferred_in_flight += 1;
        Some(open.deferred.len() - 1)
    }

    pub fn complete(&mut self, context: &mut Context, id: LaunchId, index: usize, timing: Timing) {
        self.change(context, id, |open| {
            if let Some(seen) = open.deferred.get_mut(index) {
                seen.timing = timing;
                open.deferred_in_flight = open.deferred_in_flight.saturating_sub(1);
            }
        })
    }

    pub fn stop_awaiting(&mut self, context: &mut Context, launch: LaunchId) {
        self.change(context, launch, |open| open.outstanding = None)
    }

    pub fn retire(&mut self, context: &mut Context, launch: LaunchId) {
        self.change(context, launch, |open| open.is_retired = true)
    }

    /// Ends the launch if that was the last thing to happen to it.
    fn change(&mut self, context: &mut Context, launch: LaunchId, change: impl FnOnce(&mut Open)) {
        let Entry::Occupied(mut entry) = self.0.entry(launch) else { return };
        let open = entry.get_mut();
        change(open);
        if open.is_retired && open.deferred_in_flight == 0 && !open.awaits_any() {
            context.emit(Event::LaunchEnded(launch, entry.remove().result(context)));
        }
    }

    pub fn finish(self, context: &mut Context) {
        for (launch, open) in BTreeMap::from_iter(self.0) {
            context.emit(Event::LaunchEnded(launch, open.result(context)));
        }
    }
}

impl Open {
    fn awaits_any(&self) -> bool {
        self.outstanding.as_ref().is_some_and(|outstanding| !outstanding.is_empty())
    }

    fn result(mut self, context: &Context) -> LaunchResult {
        let has_all_records = context.has_all_records();
        let may_get_more = self.awaits_any() && !context.has_finished();
        let is_whole = self.is_retired && has_all_records && !may_get_more;

        let mut revision = self.revision.borrow_mut();
        self.direct.sort_by_key(|seen| seen.position);
        // The two lists cannot be ordered with each other, so each may lack any of the other's.
        let (direct, deferred) = if self.deferred.is_empty() {
            (revision.attribute_direct(&self.direct, is_whole), Vec::new())
        } else {
            let unseen = if self.direct.is_empty() && has_all_records { 0 } else { u32::MAX };
            let direct = revision.attribute(&self.direct, true, |_, _| u32::MAX);
            (direct.into(), revision.attribute(&self.deferred, false, |_, _| unseen))
        };
        let all = || self.direct.iter().chain(&self.deferred);
        let mut dispatches = Vec::with_capacity(direct.len() + deferred.len());
        for (seen, attributions) in [(&self.direct, &*direct), (&self.deferred, &deferred)] {
            dispatches.extend(seen.iter().zip(attributions).map(|(seen, attribution)| {
                Dispatch::new(
                    self.caller.clone(),
                    seen.shape.command,
                    seen.timing,
                    attribution.clone(),
                )
            }));
        }

        let mut result = LaunchResult::new(self.returned, self.outcome, dispatches);
        if let Some(whole) = &self.whole {
            (result.is_timed_as_whole, result.whole) = (true, whole.timing(self.is_retired));
        } else if self.outcome == Outcome::Succeeded {
            // If every packet was seen, a copy without one was done by the host.
            let transfers = if is_whole { &[][..] } else { &revision.index.transfers };
            let required = [&revision.index.kernels, transfers];
            let may_be_required =
                |own: &Candidates| own.role != Role::Later && (own.is_kernel || !is_whole);
            let seen = all().filter(|seen| may_be_required(&seen.shape.candidates)).count();
            if let dispatches @ 1.. = (required[0].len() + required[1].len()).saturating_sub(seen) {
                result.missing = Missing { dispatches, candidates: required.concat() };
            }
        }
        result
    }
}
