//! The packets that one ring of a doorbell hands on. Each dispatch is written down, and gets a
//! signal to time it by.

use super::completion::{self, Lender, Lent, Timer, Work};
use super::packets::{Class, SYSTEM_FENCES, awaited_signals, barrier, classify};
use super::ring::{Packet, Ring};
use super::submitting::{self, is_wanted};
use super::{events, signals};
use crate::LOG;
use crate::base::context::{Context, current_context, submitting_context};
use crate::base::kernels;
use crate::base::launch::Launch;
use crate::base::submission::{Submission, raw};
use bindings::hsa::hsa_agent_t;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, MutexGuard};

/// What never changes about a queue.
pub struct QueueInfo {
    pub id: u32,
    pub doorbell: u64,
    pub agent: hsa_agent_t,
    pub agent_number: u16,
    /// Later releases keep metadata in a second ring, slot by slot, which would not move along.
    pub packets_may_move: bool,
    pub lender: &'static Lender,
}

pub struct Followed {
    pub ring: Ring,
    pub tickets: Tickets,
    pub kernels: kernels::Cache,
    /// The kinds of packet that have been reported as unknown.
    pub unknown_kinds: Vec<(u32, u32)>,
}

/// Streams share a queue, and whoever rings its doorbell hands on everyone's packets. So a
/// packet's origin is noted when its slot is reserved.
#[derive(Default)]
pub struct Tickets {
    waiting: VecDeque<Ticket>,
    /// A producer that counts slots by itself would write over a packet that we added.
    keeps_own_index: bool,
}

struct Ticket {
    slots: Range<u64>,
    first_position: u32,
    context: Context,
}

impl Tickets {
    #[inline]
    pub fn issue(&mut self, queue: &QueueInfo, slots: Range<u64>, keeps_own_index: bool) {
        let context = submitting_context();
        let first_position = context.launch.as_ref().map_or(0, |launch| {
            launch.whole.iter().for_each(|whole| whole.uses(queue.id, queue.doorbell));
            launch.take_positions((slots.end - slots.start) as u32)
        });
        self.keeps_own_index |= keeps_own_index;
        self.waiting.push_back(Ticket { slots, first_position, context });
    }
}

pub struct Batch<'a> {
    tickets: &'a mut Tickets,
    editor: Editor<'a>,
}

struct Editor<'a> {
    queue: &'a QueueInfo,
    ring: &'a mut Ring,
    kernels: &'a mut kernels::Cache,
    unknown_kinds: &'a mut Vec<(u32, u32)>,
    lent: MutexGuard<'static, Lent>,
    may_insert: bool,
    /// How many packets have been added, and so how far the later ones have moved.
    inserted: u64,
}

impl<'a> Batch<'a> {
    #[inline]
    pub fn new(queue: &'a QueueInfo, followed: &'a mut Followed) -> Self {
        let Followed { ring, tickets, kernels, unknown_kinds } = followed;
        let may_insert = queue.packets_may_move && !tickets.keeps_own_index;
        let lent = queue.lender.lock();
        Self {
            tickets,
            editor: Editor { queue, ring, kernels, unknown_kinds, lent, may_insert, inserted: 0 },
        }
    }

    /// `slots` are the ring's unpublished ones.
    #[inline]
    pub fn trace(mut self, slots: Range<u64>) {
        let waiting = &mut self.tickets.waiting;
        for slot in slots {
            match waiting.front().filter(|ticket| ticket.slots.contains(&slot)) {
                Some(Ticket { slots, first_position, context }) => {
                    let position = first_position + (slot - slots.start) as u32;
                    self.editor.trace(slot, context, position);
                    context.launch.iter().for_each(|launch| launch.has_handed_on(position));
                    waiting.pop_front_if(|ticket| ticket.slots.end == slot + 1);
                }
                None => {
                    let unknown = Context { call: 0, stream: 0, launch: None, ..current_context() };
                    self.editor.trace(slot, &unknown, 0);
                }
            }
        }
    }
}

impl Editor<'_> {
    /// The packet that its producer wrote into `slot`.
    #[inline]
    fn packet(&mut self, slot: u64) -> &mut Packet {
        // SAFETY: `slot` was unpublished, and the packet has moved along with those that were added.
        unsafe { self.ring.packet(slot + self.inserted) }
    }

    fn can_insert(&self) -> bool {
        self.may_insert && self.ring.can_insert()
    }

    /// Adds a packet before the one that was written into `slot`. Follows `can_insert`.
    fn insert(&mut self, slot: u64, packet: Packet) {
        // SAFETY: as the comment above says, and `slot` is at most one past the unpublished ones.
        unsafe { self.ring.insert(slot + self.inserted, packet) };
        self.inserted += 1;
    }

    #[inline]
    fn trace(&mut self, slot: u64, context: &Context, position: u32) {
        let written = *self.packet(slot);
        let packet = match classify(&written) {
            Class::Dispatch => written,
            Class::ExtendedDispatch(plain) => {
                // The GPUs that take these are the ones with a ring of metadata.
                self.may_insert = false;
                plain
            }
            Class::NoWork if events::expects_any() => return self.trace_barrier(slot, context),
            Class::NoWork => return,
            Class::Unknown { kind, format } => return self.report_unknown(kind, format),
        };
        if events::expects_any() {
            events::note_dispatch(context);
        }
        if !is_wanted(context) {
            return;
        }
        let (queue, kernels) = (self.queue, &mut *self.kernels);
        // SAFETY: the packet has not been published, so its arguments are still there.
        let mut describe = || unsafe {
            Submission::of_dispatch(
                &packet,
                kernels.at(packet.kernel_object),
                queue.agent_number,
                queue.id,
            )
        };
        let work = match &context.launch {
            Some(launch) if launch.whole.is_some() => return self.begin_whole_launch(slot, launch),
            Some(launch) => {
                let shape = launch.shape_of_dispatch(&raw(&packet), queue.id, position, describe);
                Work::OfLaunch { launch: launch.clone(), shape, position }
            }
            None => submitting::log(&describe(), context.clone(), position),
        };
        self.time(slot, work);
    }

    #[inline(never)]
    fn trace_barrier(&mut self, slot: u64, context: &Context) {
        let (packet, place) = (*self.packet(slot), (self.queue.id, self.queue.agent_number));
        let work = awaited_signals(&packet).and_then(|awaited| {
            events::note_barrier(context, place, &awaited, packet.completion_signal.handle)
        });
        work.into_iter().for_each(|work| self.time(slot, work));
    }

    #[inline]
    fn time(&mut self, slot: u64, work: Work) {
        let (theirs, timer) =
            (self.packet(slot).completion_signal, Timer::Dispatch(self.queue.agent));
        if theirs.handle == 0 {
            if let Some(ours) = self.lent.lend(timer, work) {
                self.packet(slot).completion_signal = ours;
            }
            return;
        }
        // SAFETY: a packet's signal lives until it completes.
        unsafe {
            // The runtime may read its own signal's times, so that one stays where it can.
            if signals::value(theirs) == 1 {
                return completion::borrow_signal(theirs, timer, work);
            }
        }
        if !self.can_insert() {
            return work.log_sharing_a_signal();
        }
        if let Some(ours) = self.lent.lend(timer, work) {
            self.packet(slot).completion_signal = ours;
            self.insert(slot + 1, barrier(SYSTEM_FENCES, theirs));
        }
    }

    /// Times the beginning of a launch, if this is its first dispatch on the queue.
    fn begin_whole_launch(&mut self, slot: u64, launch: &Arc<Launch>) {
        if !launch.whole.as_ref().is_some_and(|whole| whole.begins_on(self.queue.id)) {
            return;
        }
        let work = |edge| Work::Edge { launch: launch.clone(), edge };
        if !self.can_insert() {
            return self.time(slot, work(completion::Edge::FirstDispatch));
        }
        let timer = Timer::Dispatch(self.queue.agent);
        if let Some(ours) = self.lent.lend(timer, work(completion::Edge::BarrierBefore)) {
            self.insert(slot, barrier(0, ours));
        }
    }

    #[cold]
    fn report_unknown(&mut self, kind: u32, format: u32) {
        if !self.unknown_kinds.contains(&(kind, format)) {
            self.unknown_kinds.push((kind, format));
            LOG.notice(&format!(
                "A queue carried packets of type {kind}, format {format}, which dagprof does not \
                 know. Any work in them was not traced."
            ));
        }
    }
}
