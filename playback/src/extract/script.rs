//! Writes the events of an extracted archive, with calls of its own where the recording has none.

use super::history::Entry;
use crate::memory::Part;
use archive::{Bytes, Call, Event, Id, Link, Piece, Role, Target};
use bindings::hip::hipMemcpyDefault;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Above the ids of any recording.
const FIRST_ID: Id = 1 << 60;

/// Some bytes of a part, before the launch and after it.
pub struct Content {
    pub part: Part,
    pub offsets: Range<u64>,
    pub before: Piece,
    pub after: Piece,
}

#[derive(Default)]
pub struct Script {
    pub events: Vec<Event>,
    devices: FxHashMap<u32, i32>,
    /// For a variable, the id of its address on the device.
    variables: FxHashMap<Id, Id>,
    ids: Id,
}

fn link(block: u32, target: Target) -> Link {
    Link { block, offset: 0, target }
}

impl Script {
    fn new_id(&mut self) -> Id {
        self.ids += 1;
        FIRST_ID + self.ids
    }

    fn call(&mut self, thread: u32, function: &str, blocks: Vec<Vec<u8>>, links: Vec<Link>) {
        let role = if function.ends_with("Synchronize") { Role::Wait } else { Role::Plain };
        self.events.push(Event::Call(Call {
            function: function.into(),
            thread,
            role,
            result: 0,
            blocks,
            links,
        }));
    }

    pub fn choose_device(&mut self, thread: u32, device: i32) {
        if self.devices.insert(thread, device).unwrap_or(0) != device {
            self.call(thread, "hipSetDevice", vec![device.to_le_bytes().into()], Vec::new());
        }
    }

    pub fn wait(&mut self, thread: u32) {
        self.call(thread, "hipDeviceSynchronize", Vec::new(), Vec::new());
    }

    pub fn add(&mut self, entry: &Entry) {
        if let Event::Call(call) = &entry.event {
            self.choose_device(call.thread, entry.device);
            self.events.extend(entry.site.map(Event::Site));
        }
        self.events.push(entry.event.clone());
        if let Event::Variable { id: variable, size, .. } = entry.event {
            let id = self.new_id();
            let made = Target::NewMemory { id, size, offset: 0, kind: archive::MemoryKind::Given };
            let links = vec![
                link(0, Target::Block(2)),
                link(1, Target::Known { id: variable, offset: 0 }),
                link(2, made),
            ];
            self.call(0, "hipGetSymbolAddress", vec![vec![0; 8]; 3], links);
            self.variables.insert(variable, id);
        }
    }

    pub fn memory_of(&self, part: &Part) -> Id {
        self.variables.get(&part.id).copied().unwrap_or(part.id)
    }

    /// Puts the first bytes in place, or with `launch` compares the last, as that event's result.
    pub fn transfer(&mut self, thread: u32, content: &Content, launch: Option<u64>) {
        let Content { part, offsets, before, after } = content;
        let (start, size) = (part.offset + offsets.start, offsets.end - offsets.start);
        let event = |memory, start| {
            let bytes = |piece: &Piece| Bytes {
                memory,
                ranges: std::iter::once(start..start + size).collect(),
                pieces: vec![piece.clone()],
            };
            match launch {
                Some(written_by) => {
                    Event::Result { bytes: bytes(after), written_by, last_kernel: None }
                }
                None => Event::Input(bytes(before)),
            }
        };
        if part.is_on_host {
            return self.events.push(event(part.id, start));
        }
        let buffer = self.new_id();
        let mut ends = [
            Target::Known { id: self.memory_of(part), offset: start as i64 },
            Target::Known { id: buffer, offset: 0 },
        ];
        self.events.push(Event::Buffer { id: buffer, size, page_offset: 0 });
        match launch {
            Some(_) => ends.reverse(),
            None => self.events.push(event(buffer, 0)),
        }
        let blocks = vec![
            vec![0; 8],
            vec![0; 8],
            size.to_le_bytes().into(),
            hipMemcpyDefault.to_le_bytes().into(),
        ];
        self.call(thread, "hipMemcpy", blocks, vec![link(0, ends[0]), link(1, ends[1])]);
        self.events
            .extend(launch.map(|_| event(buffer, 0)).into_iter().chain([Event::Release(buffer)]));
    }
}
