//! Follows nodes as the driver makes, clones and destroys them. The driver may hold its own locks
//! during these callbacks, so they ask it nothing.

use crate::LOG;
use crate::libraries::{ask, cupti};
use bindings::cuda::*;
use collector::python::{Labels, labels_of_new_node};
use collector::{lock, markers};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::mem::{ManuallyDrop, take};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use trace_log::record::ExecCost;
use trace_log::{now, thread_id};

/// A node's handle.
pub type Handle = usize;

/// What only the moment of a node's creation tells.
#[derive(Clone, Default)]
pub struct Facts {
    pub order: u64,
    pub created: u64,
    pub creator: u32,
    pub stack: u32,
    pub ranges: u32,
    pub labels: Labels,
    /// Its creator's [`Thread::tracing_ns`] until then.
    tracing_ns: u64,
    /// A conditional node's type, and its graphs. The driver has no query for them.
    pub condition: Option<(CUgraphConditionalNodeType, Vec<usize>)>,
}

/// What happened to nodes during one of the program's calls.
#[derive(Default)]
pub struct Seen {
    is_instantiating: bool,
    /// The call's own, if that was taken. It serves for the nodes that the call makes.
    stack: Option<u32>,
    /// The thread's [`Thread::tracing_ns`] when the call began.
    tracing_ns: u64,
    pub has_added_node: bool,
    /// The declared node that each of an exec's own nodes stands for.
    clones: FxHashMap<Handle, Handle>,
    /// The driver's own node, if that was the last thing to be made.
    just_made: Option<Handle>,
}

#[derive(Default)]
struct Thread {
    seen: Seen,
    /// All the time that it has spent in the collector's callbacks, and that at its last instantiation.
    tracing_ns: u64,
    tracing_until_last_exec_ns: u64,
    /// Since that instantiation.
    destroying_ns: u64,
}

static FACTS: LazyLock<Mutex<FxHashMap<Handle, Facts>>> = LazyLock::new(Mutex::default);

thread_local! {
    /// With no destructor, it also serves the calls of a thread that is ending.
    static THREAD: ManuallyDrop<RefCell<Thread>> = ManuallyDrop::default();
}

fn with_thread<R>(work: impl FnOnce(&mut Thread) -> R) -> R {
    THREAD.with(|thread| work(&mut thread.borrow_mut()))
}

pub fn count_as_tracing<R>(callback: impl FnOnce() -> R) {
    let start = now();
    callback();
    with_thread(|thread| thread.tracing_ns += now() - start);
}

pub fn begin_call(is_instantiating: bool, stack: Option<u32>) {
    with_thread(|&mut Thread { ref mut seen, tracing_ns, .. }| {
        *seen = Seen { is_instantiating, stack, tracing_ns, ..Seen::default() }
    });
}

pub fn end_call() -> Seen {
    with_thread(|thread| take(&mut thread.seen))
}

/// For an exec that the call has made. Building it began with the first of its nodes that is newer
/// than the last exec, or else with the call.
pub fn take_cost<'a>(nodes: impl Iterator<Item = &'a Facts>, call: &Seen) -> ExecCost {
    let creator = thread_id();
    with_thread(|thread| {
        let last = std::mem::replace(&mut thread.tracing_until_last_exec_ns, thread.tracing_ns);
        let new = nodes.filter(|node| node.creator == creator && node.tracing_ns > last);
        let before = new.map(|node| node.tracing_ns).fold(call.tracing_ns, u64::min);
        let (tracing_ns, destroying_ns) =
            (thread.tracing_ns - before, take(&mut thread.destroying_ns));
        ExecCost { tracing_ns, destroying_ns, ..ExecCost::default() }
    })
}

pub fn note_destruction(ns: u64, call: &Seen) {
    with_thread(|thread| {
        thread.destroying_ns += ns.saturating_sub(thread.tracing_ns - call.tracing_ns)
    });
}

pub fn facts(node: Handle) -> Facts {
    lock(&FACTS).get(&node).cloned().unwrap_or_default()
}

pub fn note_condition(node: CUgraphNode, kind: CUgraphConditionalNodeType, bodies: &[CUgraph]) {
    let bodies = bodies.iter().map(|&body| body as usize).collect();
    lock(&FACTS).entry(node as Handle).or_default().condition = Some((kind, bodies));
}

/// # Safety
/// The node is alive.
unsafe fn id_of(node: Handle) -> Option<u64> {
    // SAFETY: the caller's promise.
    ask(|id| unsafe { (cupti().cuptiGetGraphNodeId)(node as CUgraphNode, id) })
}

impl Seen {
    /// The declared node for each id in CUPTI's records. Instantiating renumbers the nodes of child
    /// graphs, so the ids are asked for at its end.
    ///
    /// # Safety
    /// The exec that this call made is alive.
    pub unsafe fn declared_nodes(&self) -> impl Iterator<Item = (u64, Handle)> {
        // SAFETY: the clones that were destroyed are no longer listed.
        self.clones
            .iter()
            .filter_map(|(&clone, &declared)| Some((unsafe { id_of(clone) }?, declared)))
    }

    fn follow_instantiation(&mut self, id: u32, data: &CUpti_GraphData) {
        let (node, just_made) = (data.node as Handle, self.just_made.take());
        match id {
            CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED => self.just_made = Some(node),
            CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED => {
                let original = data.originalNode as Handle;
                self.clones.insert(node, self.clones.get(&original).copied().unwrap_or(original));
            }
            // The driver turns some copies and memsets into kernels: it makes one, which takes the
            // clone's place and id, and then destroys the clone.
            CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING => {
                let declared = self.clones.remove(&node);
                self.clones.extend(just_made.filter(|&made| made != node).zip(declared));
            }
            _ => {}
        }
    }
}

pub fn observe(id: u32, data: &CUpti_GraphData) {
    static ORDER: AtomicU64 = AtomicU64::new(1);
    let (node, original) = (data.node as Handle, data.originalNode as Handle);
    with_thread(|&mut Thread { ref mut seen, tracing_ns, .. }| match id {
        _ if seen.is_instantiating => seen.follow_instantiation(id, data),
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED => {
            seen.has_added_node = true;
            let facts = Facts {
                order: ORDER.fetch_add(1, Ordering::Relaxed),
                created: now(),
                creator: thread_id(),
                stack: seen.stack.unwrap_or_else(|| LOG.stack()),
                ranges: markers::open_ranges(&LOG),
                labels: labels_of_new_node(&LOG),
                tracing_ns,
                condition: None,
            };
            lock(&FACTS).insert(node, facts);
        }
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED => {
            let facts = Facts { condition: None, ..facts(original) };
            lock(&FACTS).insert(node, facts);
        }
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING => drop(lock(&FACTS).remove(&node)),
        _ => {}
    })
}
