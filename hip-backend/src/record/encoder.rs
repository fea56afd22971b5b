//! The steps of which a call's description is made.

use super::draft::{Draft, Place, Submission, Touch};
use super::memory::Kind;
use super::order::Stream;
use super::recorder::Recorder;
use super::{ranges, registry};
use crate::base::transfer::{Side, Transfer};
use archive::{Id, Link, Target};
use collector::c_slice;

/// `hipStreamLegacy` and `hipStreamPerThread` are 1 and 2 in every process.
const LAST_SPECIAL_HANDLE: u64 = 2;

pub struct Encoder<'a> {
    pub(super) recorder: &'a mut Recorder,
    pub draft: &'a mut Draft,
}

impl Encoder<'_> {
    /// 0 past the block's end.
    pub fn word(&self, place: Place) -> u64 {
        let bytes = self.draft.call.blocks[place.block as usize].get(place.offset as usize..);
        bytes.and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word))
    }

    /// The argument needs no link.
    pub fn explain(&mut self, argument: usize) {
        self.draft.unexplained &= !1_u32.unbounded_shl(argument as u32);
    }

    pub fn is_unexplained(&self, argument: usize) -> bool {
        self.draft.unexplained & 1 << argument != 0
    }

    pub fn link(&mut self, place: Place, target: Target) {
        self.explain(place.block as usize);
        self.draft.call.links.push(Link { block: place.block, offset: place.offset, target });
    }

    /// Makes the pointer at `place` lead to a new block.
    pub fn point_to(&mut self, place: Place, bytes: Vec<u8>) -> Place {
        let block = self.draft.call.blocks.len() as u32;
        self.draft.call.blocks.push(bytes);
        self.link(place, Target::Block(block));
        Place { block, offset: 0 }
    }

    /// Copies what the pointer at `place` leads to. Null stays null.
    ///
    /// # Safety
    /// It is null, or leads to that many bytes.
    pub unsafe fn follow(&mut self, place: Place, length: usize) -> Option<Place> {
        let pointer = self.word(place) as *const u8;
        if length > archive::MAX_EVENT_BYTES && !pointer.is_null() {
            self.draft.obstacle = Some("an argument is larger than an event may be");
            return None;
        }
        // SAFETY: the caller's promise.
        (!pointer.is_null())
            .then(|| self.point_to(place, unsafe { c_slice(pointer, length) }.into()))
    }

    /// Returns whether the handle is one that the replay will have.
    pub fn handle(&mut self, place: Place) -> bool {
        let handle = self.word(place);
        match self.recorder.handles.get(&handle) {
            Some(&id) => self.link(place, Target::Known { id, offset: 0 }),
            None if handle <= LAST_SPECIAL_HANDLE => self.explain(place.block as usize),
            None => return false,
        }
        true
    }

    /// The same, for memory, a variable or a kernel.
    pub fn address(&mut self, place: Place) -> bool {
        let address = self.word(place);
        let pageable = self.draft.pageable.iter().find(|(pointer, _)| *pointer == address);
        let target = pageable.map(|&(_, target)| target).or_else(|| {
            let (id, start) = self.recorder.memory.around(address).or_else(|| {
                let Recorder { memory, out, .. } = &mut *self.recorder;
                Some((registry::symbol_at(address)?.record(out, memory)?.id, address))
            })?;
            Some(Target::Known { id, offset: (address - start) as i64 })
        });
        target.inspect(|&target| self.link(place, target)).is_some() || address == 0
    }

    /// For what lies inside a structure, where an argument's bit cannot say it.
    pub fn require(&mut self, is_known: bool) {
        if !is_known {
            self.draft.obstacle = Some("it uses something that the recorder did not see made");
        }
    }

    pub fn submit(&mut self, stream: Stream, touches: Vec<Touch>) {
        self.draft.work.push(Submission { stream, touches });
    }

    pub fn transfer(&mut self, transfer: Transfer) {
        let is_copy = transfer.kind != trace_log::record::Kind::FILL;
        let source = self.side(transfer.source, transfer.size, is_copy);
        let destination = self.side(transfer.destination, transfer.size, is_copy);
        let source_id = source.as_ref().map(|&(id, _)| id);
        let is_on_host = |(id, _): &(Id, _)| self.recorder.memory.on_host(*id).is_some();
        let read = source.filter(is_on_host).map(|(memory, ranges)| Touch::Read { memory, ranges });
        let write = destination.filter(is_on_host);
        let is_pageable = |(id, _): &(Id, _)| {
            self.recorder.memory.get(*id).is_some_and(|memory| memory.kind == Kind::Pageable)
        };
        // HIP waits for a call that touches the host, if it is a plain one or fills pageable memory.
        self.draft.is_synchronous = if self.draft.is_asynchronous_form {
            write.as_ref().is_some_and(is_pageable)
        } else {
            read.is_some() || write.is_some()
        };
        let write =
            write.map(|(memory, ranges)| Touch::Write { memory, ranges, source: source_id });
        self.submit(self.draft.stream, read.into_iter().chain(write).collect());
    }

    /// The memory, and for the host's also the offsets in it.
    fn side(
        &mut self,
        side: Side,
        size: [u64; 3],
        may_be_pageable: bool,
    ) -> Option<(Id, ranges::Ranges)> {
        let Side::Memory { pointer, region } = side else { return None };
        let (id, start) = match self.recorder.memory.around(pointer) {
            Some((id, _)) if self.recorder.memory.on_host(id).is_none() => {
                return Some((id, Vec::new()));
            }
            Some(found) => found,
            None if may_be_pageable => {
                let span = if size.contains(&0) { 0 } else { region.span(size) };
                self.pageable(pointer, region.start..region.start.checked_add(span)?)
            }
            None => return None,
        };
        let inside = code_object::Region { start: region.start.wrapping_sub(start), ..region };
        let ranges = ranges::of_box(inside, size);
        if ranges.is_none() {
            self.draft.obstacle = Some("it copies more than 16 million rows");
        }
        Some((id, ranges?))
    }

    fn pageable(&mut self, pointer: u64, bytes: std::ops::Range<u64>) -> (Id, u64) {
        let Recorder { memory, out, .. } = &mut *self.recorder;
        let (id, start) = memory.kept_pageable(bytes.clone()).unwrap_or_else(|| {
            let id = memory.add_buffer(out, bytes.clone(), Kind::Pageable);
            if self.draft.is_for_later {
                memory.keep_pageable(bytes.start, id);
            } else {
                self.draft.temporary.push(id);
            }
            (id, bytes.start)
        });
        let offset = pointer.wrapping_sub(start) as i64;
        self.draft.pageable.push((pointer, Target::Known { id, offset }));
        (id, start)
    }
}
