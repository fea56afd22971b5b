//! Which earlier events an event must wait for.
//!
//! The ids that one call uses form a group, such as a stream with the memory of its kernels. An archive
//! does not tell reads from writes, so all events of a group keep their recorded order.

use crate::functions::{Function, Stream, id_of_own_stream};
use crate::player::calls::{CAPTURE_BEGINNINGS, CAPTURE_ENDS};
use archive::{Call, Event, Id, Role};
use rustc_hash::{FxHashMap, FxHashSet};

/// For events that are no calls and follow no thread's.
const SPARE_THREAD: u32 = u32::MAX;
/// The group of all memory that a kernel can reach without being given it. No archive has this id.
const REACHABLE: Id = 0;

/// A thread, and the place of one of its events among all.
pub type Mark = (u32, u64);

#[derive(Default)]
pub struct Order {
    /// An id that is missing stands for its own group.
    parents: FxHashMap<Id, Id>,
    last_of_group: FxHashMap<Id, Mark>,
    /// Since the last barrier.
    last_of_thread: FxHashMap<u32, u64>,
    ended_threads: FxHashSet<u32>,
    /// Kernels and fat binaries are only read, so each use waits for the maker alone.
    code: FxHashMap<Id, Mark>,
    last_barrier: Option<Mark>,
    /// These may get the addresses of memory that another thread frees.
    placed: FxHashSet<Id>,
    count: u64,
}

fn stream_of(call: &Call) -> Option<Stream> {
    Function::named(&call.function)?.stream_in(call)
}

impl Order {
    pub fn new(placed: impl Iterator<Item = Id>) -> Self {
        Self { placed: placed.collect(), ..Self::default() }
    }

    fn group_of(&mut self, id: Id) -> Id {
        let mut root = id;
        while let Some(&parent) = self.parents.get(&root) {
            root = parent;
        }
        self.parents.entry(id).and_modify(|parent| *parent = root);
        root
    }

    /// Whether it concerns a whole device, or what other threads may do.
    fn is_barrier(&self, call: &Call) -> bool {
        let name = call.function.as_str();
        let starts_with = |all: &[&str]| all.iter().any(|start| name.starts_with(start));
        let implies_null = call.role == Role::KernelLaunch
            || starts_with(&["hipMemcpy", "hipMemset", "hipDrvMemcpy"]);
        stream_of(call).map_or(implies_null, |stream| stream == Stream::Null)
            || starts_with(&[
                "hipDevice",
                "hipCtx",
                "hipModuleUnload",
                "hipLibraryUnload",
                "hipFuncSet",
            ])
            || CAPTURE_BEGINNINGS.iter().chain(&CAPTURE_ENDS).any(|own| *own == name)
            || call.made().any(|id| self.placed.contains(&id))
    }

    fn ids_of(&self, event: &Event) -> Vec<Id> {
        match *event {
            Event::Call(ref call) => {
                let own_stream = (stream_of(call) == Some(Stream::OfThread))
                    .then(|| id_of_own_stream(call.thread));
                let is_launch = matches!(call.role, Role::KernelLaunch | Role::GraphLaunch);
                let has_reachable = self.parents.contains_key(&REACHABLE)
                    || self.last_of_group.contains_key(&REACHABLE);
                let reachable = (is_launch && has_reachable).then_some(REACHABLE);
                call.used().chain(call.made()).chain(own_stream).chain(reachable).collect()
            }
            Event::Kernel { id, binary, .. } => [id].into_iter().chain(binary).collect(),
            Event::Variable { id, binary, .. } => vec![id, binary],
            Event::Managed { id, .. } => vec![id, REACHABLE],
            Event::FatBinary { id, .. } | Event::Buffer { id, .. } | Event::Release(id) => vec![id],
            Event::Pointed { id, is_from_memory, .. } => {
                [id].into_iter().chain(is_from_memory.then_some(REACHABLE)).collect()
            }
            Event::Input(ref bytes) | Event::Result { ref bytes, .. } => vec![bytes.memory],
            _ => Vec::new(),
        }
    }

    /// Gives the event its own mark, and those that it waits for.
    pub fn add(&mut self, event: &Event) -> (Mark, Vec<Mark>) {
        let (code, others): (Vec<_>, Vec<_>) =
            self.ids_of(event).into_iter().partition(|id| self.code.contains_key(id));
        let groups = Vec::from_iter(others.into_iter().map(|id| self.group_of(id)));
        let mut awaited =
            Vec::from_iter(groups.iter().filter_map(|group| self.last_of_group.remove(group)));
        let (thread, is_barrier) = match *event {
            Event::Call(ref call) => {
                (call.thread, call.role != Role::Listed && self.is_barrier(call))
            }
            Event::ThreadEnd(thread) => {
                self.ended_threads.insert(thread);
                (thread, false)
            }
            // These change what later inputs mean.
            Event::Effect { .. } | Event::Pointed { .. } => (SPARE_THREAD, true),
            _ => {
                let followed = awaited.first().filter(|mark| !self.ended_threads.contains(&mark.0));
                (followed.map_or(SPARE_THREAD, |mark| mark.0), false)
            }
        };
        self.count += 1;
        let mark = (thread, self.count);
        awaited.extend(code.iter().map(|id| self.code[id]).chain(self.last_barrier));
        if is_barrier {
            awaited.extend(self.last_of_thread.drain());
            self.last_barrier = Some(mark);
        }
        // A call after its thread's end, from a destructor, is played by a new thread.
        awaited.extend(self.last_of_thread.insert(thread, self.count).map(|last| (thread, last)));
        if let Some(&first) = groups.first() {
            self.parents.extend(
                groups.iter().filter(|&&other| other != first).map(|&other| (other, first)),
            );
            self.last_of_group.insert(first, mark);
        }
        if let Event::Kernel { id, .. } | Event::FatBinary { id, .. } = *event {
            self.code.insert(id, mark);
        }
        (mark, awaited)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use archive::{Link, Target};

    #[test]
    fn what_follows_a_threads_end_waits_for_that_thread() {
        let link = Link { block: 0, offset: 0, target: Target::Known { id: 7, offset: 0 } };
        let call = Event::Call(Call { thread: 1, links: vec![link], ..Call::default() });
        let mut order = Order::default();
        let (used, _) = order.add(&call);
        let (ended, _) = order.add(&Event::ThreadEnd(1));
        assert_eq!(order.add(&Event::Release(7)), ((SPARE_THREAD, 3), vec![used]));
        assert!(order.add(&call).1.contains(&ended));
    }
}
