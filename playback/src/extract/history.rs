//! The events that made what exists, and which of them one graph launch needs.
//!
//! An event either makes ids, or changes a **subject**: a graph, an exec, a capture, or memory.

use crate::functions::{Function, Stream, id_of_own_stream};
use crate::player::calls::{CAPTURE_BEGINNINGS, CAPTURE_ENDS};
use archive::{Call, Event, Id, Role};
use rustc_hash::{FxHashMap, FxHashSet};

/// The subject of settings that every launch needs. No archive has this id.
const PROCESS: Id = 0;
/// With the number of its first event, the id of a capture.
const CAPTURE: Id = 1 << 61;

pub struct Entry {
    pub event: Event,
    pub site: Option<u32>,
    pub device: i32,
    subject: Option<Id>,
}

#[derive(Default)]
pub struct History {
    entries: Vec<Entry>,
    /// For a node or a captured graph, the subject that it is part of.
    owners: FxHashMap<Id, Id>,
    /// The capture that each stream and event is in.
    captures: FxHashMap<Id, Id>,
    devices: FxHashMap<u32, i32>,
    site: Option<u32>,
}

/// For each id, whether the launch uses it. Others are needed only for calls whose effect was replaced.
pub type Needs = FxHashMap<Id, bool>;

fn starts_with(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// Whether the call takes a graph as it is at that moment.
fn copies_graph(name: &str) -> bool {
    ["Instantiate", "ExecUpdate", "hipGraphClone", "ChildGraphNode"]
        .iter()
        .any(|part| name.contains(part))
}

impl History {
    pub fn device_of(&self, thread: u32) -> i32 {
        self.devices.get(&thread).copied().unwrap_or(0)
    }

    fn owner_of(&self, id: Id) -> Id {
        self.owners.get(&id).copied().unwrap_or(id)
    }

    pub fn note(&mut self, number: u64, event: &Event) {
        let mut device = 0;
        let subject = match *event {
            Event::Site(stack) => return self.site = Some(stack),
            Event::Call(ref call) if call.role != Role::Listed && !call.has_failed() => {
                device = self.device_of(call.thread);
                self.subject_of(number, call)
            }
            Event::Kernel { id, .. }
            | Event::Variable { id, .. }
            | Event::Managed { id, .. }
            | Event::FatBinary { id, .. }
            | Event::Buffer { id, .. } => Some(id),
            Event::Definition { .. } => Some(PROCESS),
            Event::Release(id) => {
                return drop(self.entries.pop_if(|last| last.subject == Some(id)));
            }
            _ => return,
        };
        let site = self.site.take();
        if subject.is_some() || matches!(event, Event::Call(call) if call.made().next().is_some()) {
            self.entries.push(Entry { event: event.clone(), site, device, subject });
        }
    }

    fn subject_of(&mut self, number: u64, call: &Call) -> Option<Id> {
        let (name, function) = (call.function.as_str(), Function::named(&call.function)?);
        let own_stream = (function.stream_in(call) == Some(Stream::OfThread))
            .then(|| id_of_own_stream(call.thread));
        let used = Vec::from_iter(call.used().chain(own_stream));
        let first =
            (0..function.parameters.len()).find_map(|index| call.known_at(index)).map(|own| own.0);
        let subject = if CAPTURE_BEGINNINGS.contains(&name) {
            let capture =
                call.known_at(1).map_or(CAPTURE | number, |(graph, _)| self.owner_of(graph));
            self.captures.insert(own_stream.or(first)?, capture);
            capture
        } else if let Some(&capture) = used.iter().find_map(|id| self.captures.get(id)) {
            if starts_with(name, &["hipEventRecord", "hipStreamWaitEvent"]) {
                self.captures.extend(used.iter().map(|&id| (id, capture)));
            } else if CAPTURE_ENDS.contains(&name) {
                self.captures.retain(|_, own| *own != capture);
            }
            capture
        } else if starts_with(name, &["hipGraphCreate", "hipGraphClone", "hipGraphInstantiate"]) {
            return call.made().next();
        } else if matches!(name, "hipGraphDestroy" | "hipGraphExecDestroy")
            || starts_with(name, &["hipGraphLaunch", "hipGraphUpload"])
        {
            return None;
        } else if starts_with(name, &["hipGraph", "hipDrvGraph"]) {
            self.owner_of(if name == "hipGraphNodeFindInClone" {
                call.known_at(2)?.0
            } else {
                first?
            })
        } else if starts_with(
            name,
            &[
                "hipMemMap",
                "hipMemUnmap",
                "hipMemSetAccess",
                "hipHostRegister",
                "hipFuncSet",
                "hipMemPoolSet",
            ],
        ) {
            return first;
        } else {
            if let ("hipSetDevice", Some(&device)) =
                (name, call.blocks.first().and_then(|own| own.first_chunk()))
            {
                self.devices.insert(call.thread, i32::from_le_bytes(device));
            }
            return matches!(
                name,
                "hipDeviceEnablePeerAccess" | "hipDeviceDisablePeerAccess" | "hipDeviceSetLimit"
            )
            .then_some(PROCESS);
        };
        self.owners.extend(call.made().map(|id| (id, subject)));
        Some(subject)
    }

    /// The entries that these ids need, in their order, and all that those need.
    pub fn slice(&self, roots: impl Iterator<Item = Id>) -> (Vec<&Entry>, Needs) {
        let mut walk = Walk {
            history: self,
            needs: Needs::default(),
            updated: FxHashSet::default(),
            changes: FxHashSet::default(),
            replaced: FxHashSet::default(),
        };
        roots.chain([PROCESS]).for_each(|id| walk.need(id, true));
        let mut kept = Vec::from_iter(self.entries.iter().rev().filter(|entry| walk.keeps(entry)));
        kept.reverse();
        (kept, walk.needs)
    }
}

/// Goes from the launch back to the start.
struct Walk<'a> {
    history: &'a History,
    needs: Needs,
    /// The execs whose nodes were all replaced later.
    updated: FxHashSet<Id>,
    /// Each later change of a node: its subject, its function and the node.
    changes: FxHashSet<(Id, &'a str, Id)>,
    /// The nodes whose first parameters the launch does not use.
    replaced: FxHashSet<Id>,
}

impl<'a> Walk<'a> {
    fn need(&mut self, id: Id, is_used: bool) {
        for id in [id, self.history.owner_of(id)] {
            *self.needs.entry(id).or_default() |= is_used;
        }
    }

    fn keeps(&mut self, entry: &'a Entry) -> bool {
        let made = match &entry.event {
            Event::Call(call) => Vec::from_iter(call.made()),
            _ => Vec::new(),
        };
        let Some(&is_used) =
            entry.subject.iter().chain(&made).filter_map(|id| self.needs.get(id)).max()
        else {
            return false;
        };
        match entry.event {
            Event::Call(ref call) => {
                return self.keeps_call(call, entry.subject.unwrap_or(PROCESS), is_used);
            }
            Event::Kernel { binary: Some(binary), .. }
            | Event::Variable { binary, .. }
            | Event::Managed { binary, .. } => self.need(binary, is_used),
            _ => {}
        }
        true
    }

    fn keeps_call(&mut self, call: &'a Call, subject: Id, mut is_used: bool) -> bool {
        let name = call.function.as_str();
        let (is_on_exec, sets_node) = (
            name.contains("GraphExec") || name == "hipGraphNodeSetEnabled",
            name.contains("NodeSet"),
        );
        if self.updated.contains(&subject) && name != "hipGraphNodeSetEnabled" {
            if is_on_exec {
                return false;
            }
            is_used = false;
        }
        if let Some((node, _)) =
            call.known_at(is_on_exec.into()).filter(|_| sets_node && !name.ends_with("Attribute"))
        {
            if !self.changes.insert((subject, name, node)) {
                return false;
            }
            self.replaced.extend((is_used && name.contains("SetParams")).then_some(node));
        }
        if copies_graph(name) {
            let graphs = Vec::from_iter(
                call.used().map(|id| self.history.owner_of(id)).filter(|&id| id != subject),
            );
            self.changes.retain(|(changed, ..)| !graphs.contains(changed));
            self.updated.extend((name == "hipGraphExecUpdate").then_some(subject));
        }
        is_used &= !call.made().any(|node| self.replaced.contains(&node));
        for id in call.used() {
            // Naming a node does not make the graph's other nodes part of an exec.
            let is_node = self.history.owners.contains_key(&id) && !copies_graph(name);
            self.need(id, is_used && !is_node);
        }
        true
    }
}
