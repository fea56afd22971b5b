//! Gathers each launch's dispatches, and attributes them when the launch is whole.

use super::command_of;
use super::edges::Edges;
use super::room::Room;
use super::version::{Seen, Shape, Version};
use crate::analysis::tally;
use crate::matching::{Candidates, Role};
use crate::reader::Shared;
use crate::{Caller, Dispatch, Launch, Outcome, Span, Timing};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::rc::Rc;
use trace_log::record::{self, GraphDispatch, Kind, LaunchBegin, LaunchEdge, LaunchEnd, Packet};

/// Launches are passed on in the order in which they began, until this many dispatches wait for
/// one that does not end.
const MOST_HELD_BACK: usize = 1 << 18;

struct Open {
    version: Rc<RefCell<Version>>,
    launch: Launch,
    is_hidden: bool,
    is_retired: bool,
    is_overtaken: bool,
    /// Written by the launch call, and by the runtime's threads.
    direct: Vec<Seen>,
    deferred: Vec<Seen>,
    deferred_in_flight: usize,
    /// While the runtime's threads may still write more.
    room: Option<Room>,
    edges: Edges,
}

#[derive(Default)]
pub struct Launches {
    open: FxHashMap<u32, Open>,
    /// The ids of open and ended launches, in the order in which they began.
    begun: VecDeque<u32>,
    ended: FxHashMap<u32, Open>,
    held_back: usize,
}

impl Launches {
    pub fn begin(
        &mut self,
        shared: &mut Shared,
        begin: &LaunchBegin,
        caller: Caller,
        version: Rc<RefCell<Version>>,
    ) {
        let graph = version.borrow().graph.as_ref().map(|&(index, _)| index);
        let counted = graph.filter(|_| begin.hidden == 0);
        let number =
            counted.map_or(0, |index| shared.process.graphs[index].begin_launch(begin.time));
        let span = Span { start: begin.time, end: begin.time };
        let room = (begin.deferred == 1).then(|| Room::new(&version.borrow().index));
        let open = Open {
            version,
            launch: Launch {
                graph,
                number,
                exec: begin.exec,
                caller,
                span,
                outcome: Outcome::Unreturned,
                dispatches: Vec::new(),
                is_timed_as_whole: begin.as_whole == 1,
                whole: None,
            },
            is_hidden: begin.hidden == 1 || !shared.selection.has_launch(graph, number),
            is_retired: false,
            is_overtaken: false,
            direct: Vec::new(),
            deferred: Vec::new(),
            deferred_in_flight: 0,
            room,
            edges: Edges::default(),
        };
        self.open.insert(begin.launch, open);
        self.begun.push_back(begin.launch);
    }

    pub fn end(&mut self, shared: &mut Shared, end: &LaunchEnd) {
        let Some(open) = self.open.get_mut(&{ end.launch }) else { return shared.skip_record() };
        open.launch.span.end = end.time;
        open.launch.outcome = if end.status == 0 { Outcome::Succeeded } else { Outcome::Failed };
        if end.status != 0 {
            open.room = None;
        }
    }

    pub fn add_shape(&mut self, shared: &mut Shared, shape: &record::Shape, arguments: &[u8]) {
        let Some(open) = self.open.get(&{ shape.launch }) else { return shared.skip_record() };
        let mut version = open.version.borrow_mut();
        let (id, candidates) = (shape.shape, version.index.candidates(&shape.packet, arguments));
        version
            .shapes
            .insert(id, Rc::new(Shape { id, command: command_of(&shape.packet), candidates }));
    }

    #[inline]
    pub fn add_dispatch(&mut self, shared: &mut Shared, dispatch: &GraphDispatch) {
        let Some(open) = self.open.get_mut(&{ dispatch.launch }) else {
            return shared.skip_record();
        };
        let version = open.version.borrow();
        let Some(shape) = version.shapes.get(&{ dispatch.shape }) else {
            return shared.skip_record();
        };
        if let Some(room) = &mut open.room {
            room.take(&shape.candidates, shape.command.bytes);
        }
        let timing = Timing::new(dispatch.start, dispatch.end);
        open.direct.push(Seen { shape: shape.clone(), position: dispatch.position, timing });
    }

    pub fn add_edge(&mut self, shared: &mut Shared, edge: &LaunchEdge) {
        match self.open.get_mut(&{ edge.launch }) {
            Some(open) => open.edges.add(edge),
            None => shared.skip_record(),
        }
    }

    /// The nodes that the packet may be from, if the launch still lacks such a dispatch.
    pub fn awaits(&self, launch: u32, packet: &Packet, arguments: &[u8]) -> Option<Candidates> {
        let open = self.open.get(&launch)?;
        let room =
            open.room.as_ref().filter(|room| room.lacks_any(packet.work.kind == Kind::KERNEL))?;
        let candidates = open.version.borrow_mut().index.candidates(packet, arguments);
        room.has(&candidates).then_some(candidates)
    }

    pub fn awaits_any(&self, launch: u32) -> bool {
        self.open
            .get(&launch)
            .and_then(|open| open.room.as_ref())
            .is_some_and(|room| !room.is_full())
    }

    pub fn graph_of(&self, launch: u32) -> Option<usize> {
        self.open.get(&launch)?.launch.graph
    }

    /// Returns the dispatch's index, for when it completes.
    pub fn add_deferred(
        &mut self,
        launch: u32,
        packet: &Packet,
        candidates: Candidates,
    ) -> Option<usize> {
        let open = self.open.get_mut(&launch)?;
        open.room.as_mut()?.take(&candidates, packet.work.bytes);
        let shape = Rc::new(Shape { id: 0, command: command_of(packet), candidates });
        open.deferred.push(Seen { shape, position: 0, timing: Timing::Unfinished });
        open.deferred_in_flight += 1;
        Some(open.deferred.len() - 1)
    }

    pub fn complete_deferred(
        &mut self,
        shared: &mut Shared,
        launch: u32,
        index: usize,
        timing: Timing,
    ) -> io::Result<()> {
        self.change(shared, launch, |open| {
            if let Some(seen) = open.deferred.get_mut(index) {
                seen.timing = timing;
                open.deferred_in_flight = open.deferred_in_flight.saturating_sub(1);
            }
        })
    }

    pub fn stop_awaiting(&mut self, shared: &mut Shared, launch: u32) -> io::Result<()> {
        self.change(shared, launch, |open| open.room = None)
    }

    pub fn retire(&mut self, shared: &mut Shared, launch: u32) -> io::Result<()> {
        self.change(shared, launch, |open| open.is_retired = true)
    }

    /// Passes the launch on if that was the last thing to happen to it.
    fn change(
        &mut self,
        shared: &mut Shared,
        launch: u32,
        change: impl FnOnce(&mut Open),
    ) -> io::Result<()> {
        let std::collections::hash_map::Entry::Occupied(mut entry) = self.open.entry(launch) else {
            return Ok(());
        };
        let open = entry.get_mut();
        change(open);
        let is_over = open.is_retired
            && open.deferred_in_flight == 0
            && open.room.as_ref().is_none_or(Room::is_full);
        if !is_over {
            return Ok(());
        }
        let ended = entry.remove();
        if ended.is_overtaken {
            return ended.close(shared);
        }
        self.held_back += ended.weight();
        self.ended.insert(launch, ended);
        self.pass_on(shared)
    }

    fn pass_on(&mut self, shared: &mut Shared) -> io::Result<()> {
        while let Some(first) = self
            .begun
            .pop_front_if(|first| !self.open.contains_key(first) || self.held_back > MOST_HELD_BACK)
        {
            if let Some(ended) = self.ended.remove(&first) {
                self.held_back -= ended.weight();
                ended.close(shared)?;
            } else if let Some(open) = self.open.get_mut(&first) {
                open.is_overtaken = true;
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, shared: &mut Shared) -> io::Result<()> {
        let mut rest: Vec<_> = self.open.drain().chain(self.ended.drain()).collect();
        rest.sort_by_key(|(id, open)| (open.launch.span.start, *id));
        rest.into_iter().try_for_each(|(_, open)| open.close(shared))
    }
}

impl Open {
    /// Its memory, in dispatches.
    fn weight(&self) -> usize {
        8 + self.direct.len() + self.deferred.len()
    }

    fn close(mut self, shared: &mut Shared) -> io::Result<()> {
        let (stream, all) = (self.launch.caller.stream, self.direct.iter().chain(&self.deferred));
        if self.launch.is_timed_as_whole {
            self.launch.whole = self.edges.timing(self.is_retired);
        }
        let timings = all.map(|seen| seen.timing).chain(self.launch.whole);
        let end = timings.filter_map(|timing| Some(timing.measured()?.end)).max();
        if !self.is_hidden {
            self.attribute_and_count(shared)?;
        }
        end.into_iter().for_each(|end| shared.stream_ends.note(stream, true, end));
        Ok(())
    }

    fn attribute_and_count(&mut self, shared: &mut Shared) -> io::Result<()> {
        let losses = shared.process.losses;
        let has_all_records =
            losses.lost_records == 0 && losses.damaged_bytes == 0 && losses.unreadable_records == 0;
        let may_get_more =
            self.room.as_ref().is_some_and(|room| !room.is_full()) && !shared.process.is_complete();
        let is_whole = self.is_retired && has_all_records && !may_get_more;

        let mut version = self.version.borrow_mut();
        self.direct.sort_by_key(|seen| seen.position);
        // The two lists cannot be ordered with each other, so each may lack any of the other's.
        let direct = if self.deferred.is_empty() {
            version.attribute_direct(&self.direct, is_whole)
        } else {
            version.attribute(&self.direct, true, |_, _| u32::MAX).into()
        };
        let unseen = if self.direct.is_empty() && has_all_records { 0 } else { u32::MAX };
        let deferred = if self.deferred.is_empty() {
            Vec::new()
        } else {
            version.attribute(&self.deferred, false, |_, _| unseen)
        };

        let all = || self.direct.iter().chain(&self.deferred);
        let dispatch = |(seen, attribution): (&Seen, _)| Dispatch {
            id: shared.next_dispatch_id(),
            caller: self.launch.caller.clone(),
            command: seen.shape.command,
            timing: seen.timing,
            attribution,
        };
        self.launch.dispatches =
            all().zip(direct.iter().cloned().chain(deferred)).map(dispatch).collect();

        // If every packet was seen, a copy without one was done by the host.
        let (kernels, transfers) = (&version.index.kernels[..], &version.index.transfers[..]);
        let required = match self.launch.outcome {
            Outcome::Succeeded if !self.launch.is_timed_as_whole => {
                [kernels, if is_whole { &[] } else { transfers }]
            }
            _ => [&[][..], &[]],
        };
        let may_be_required = |candidates: &Candidates| {
            let is_first = candidates.role != Role::Later;
            is_first && (candidates.is_kernel || !is_whole)
        };
        let accounted = all().filter(|seen| may_be_required(&seen.shape.candidates)).count();
        let [kernels, transfers] = required.map(|nodes| version.shown(nodes));
        tally::count(shared, &self.launch, [&kernels, &transfers], accounted);
        shared.sink.launch(&shared.process, &self.launch)
    }
}
