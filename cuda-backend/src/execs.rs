//! Describes each exec when it is made, and follows its changes.

use crate::LOG;
use crate::content::Content;
use crate::libraries::{ask, cupti};
use crate::nodes::{self, Facts, Handle, Seen};
use crate::outline::{Member, Outline};
use bindings::cuda::*;
use collector::lock;
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use trace_log::now;
use trace_log::record::*;

/// Of destroyed execs, this many different ones are remembered.
const MOST_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Exec {
    pub id: u32,
    pub begins_with_memset: bool,
    pub launches: Mutex<Launches>,
    /// Equal for execs of the same nodes and edges.
    likeness: u64,
    /// By each node's handle in the program's graph.
    indices: FxHashMap<Handle, u32>,
    /// With the content that its nodes have now.
    outline: Mutex<Outline>,
}

#[derive(Default)]
pub struct Launches {
    /// With those of the destroyed execs like it, or a graph that is built for each launch would
    /// have the nodes of all its launches timed.
    pub count: u64,
    /// Whether the latest one had its nodes timed.
    pub is_instrumented: bool,
}

#[derive(Default)]
struct Execs {
    live: FxHashMap<usize, Arc<Exec>>,
    launches_by_likeness: FxHashMap<u64, u64>,
}

static EXECS: LazyLock<Mutex<Execs>> = LazyLock::new(Mutex::default);

pub fn find(handle: CUgraphExec) -> Option<Arc<Exec>> {
    lock(&EXECS).live.get(&(handle as usize)).cloned()
}

pub fn destroy(handle: CUgraphExec) {
    let mut execs = lock(&EXECS);
    let Some(exec) = execs.live.remove(&(handle as usize)) else { return };
    if execs.launches_by_likeness.len() >= MOST_REMEMBERED {
        execs.launches_by_likeness.clear();
    }
    execs.launches_by_likeness.insert(exec.likeness, lock(&exec.launches).count);
    LOG.write(&ExecDestroyed { time: now(), exec: exec.id }, &[]);
}

/// # Safety
/// The call that made the exec from this graph, and during which this was `seen`, is returning.
pub unsafe fn describe(handle: CUgraphExec, graph: CUgraph, call: Range<u64>, seen: Seen) {
    static IDS: AtomicU32 = AtomicU32::new(1);
    // SAFETY: the caller's promise.
    let Some(outline) = (unsafe { Outline::of(graph) }) else {
        return LOG.warn("The driver did not describe a graph, so its dispatches have no nodes.");
    };
    let (exec, time, mut likeness) =
        (IDS.fetch_add(1, Ordering::Relaxed), call.end, FxHasher::default());
    for (index, &Member { parent, ref facts, ref content, .. }) in (0..).zip(&outline.members) {
        let (&Facts { order, created, creator, stack, ranges, .. }, work) = (facts, content.work);
        LOG.write(
            &ExecNode { time, exec, index, parent, order, created, creator, stack, ranges, work },
            &content.arguments,
        );
        facts.labels.write(&LOG, [exec, index], 0);
        (work.kind, work.name, work.grid, work.bytes).hash(&mut likeness);
    }
    outline.edges.hash(&mut likeness);
    LOG.write_list(&ExecEdges { time, exec }, &outline.edges);
    let cost = nodes::take_cost(outline.members.iter().map(|member| &member.facts), &seen);
    LOG.write(&ExecCost { time, exec, ..cost }, &[]);

    let indices = FxHashMap::from_iter(outline.members.iter().map(|member| member.handle).zip(0..));
    // SAFETY: the caller's promise.
    let (declared, graph) =
        unsafe { (seen.declared_nodes(), ask(|id| (cupti().cuptiGetGraphId)(graph, id))) };
    let ids = Vec::from_iter(
        declared.filter_map(|(id, node)| Some(CudaNodeId { index: *indices.get(&node)?, id })),
    );
    let (time, graph, Range { start, end }) = (now(), graph.unwrap_or(0), call);
    let (nodes, edges) = (outline.members.len() as u32, outline.edges.len() as u32);
    LOG.write(&ExecReady { time, exec, graph, nodes, edges, start, end }, &[]);
    LOG.write_list(&CudaNodeIds { time, exec }, &ids);

    let (likeness, mut execs) = (likeness.finish(), lock(&EXECS));
    let begins_with_memset = outline.begins_with_memset();
    let count = execs.launches_by_likeness.get(&likeness).copied().unwrap_or(0);
    let (launches, outline) = (Launches { count, is_instrumented: false }.into(), outline.into());
    execs.live.insert(
        handle as usize,
        Exec { id: exec, begins_with_memset, launches, likeness, indices, outline }.into(),
    );
}

/// `change` logs what a call that has succeeded did to the exec.
pub fn update(handle: CUgraphExec, Range { start, end }: Range<u64>, change: &dyn Fn(&Exec)) {
    if let Some(exec) = find(handle) {
        change(&exec);
        LOG.write(&ExecUpdated { time: now(), exec: exec.id, start, end }, &[]);
    }
}

impl Exec {
    fn set_content(&self, outline: &mut Outline, index: u32, new: Content) {
        let content = &mut outline.members[index as usize].content;
        if *content != new {
            LOG.write(
                &NodeChanged { time: now(), exec: self.id, index, work: new.work },
                &new.arguments,
            );
            *content = new;
        }
    }

    pub fn change(&self, node: Handle, content: Option<Content>) {
        if let Some((&index, content)) = self.indices.get(&node).zip(content) {
            self.set_content(&mut lock(&self.outline), index, content);
        }
    }

    pub fn enable(&self, node: Handle, is_on: bool) {
        if let Some(&index) = self.indices.get(&node) {
            LOG.write(
                &NodeEnabled { time: now(), exec: self.id, index, enabled: is_on.into() },
                &[],
            );
        }
    }

    /// For the child graph in `node`, or else for all of it.
    ///
    /// # Safety
    /// The graph is alive.
    pub unsafe fn take_parameters(&self, node: Option<Handle>, graph: CUgraph) {
        let parent = node.map_or(Some(NONE), |node| self.indices.get(&node).copied());
        // SAFETY: the caller's promise.
        let (new, mut outline) = (unsafe { Outline::of(graph) }, lock(&self.outline));
        let paired = new.and_then(|new| Some((outline.counterparts(parent?, &new)?, new.members)));
        let Some((indices, members)) = paired else {
            return LOG.remark("A graph that updated an exec has its nodes in another order, so what that changed is not known.");
        };
        for (index, member) in indices.into_iter().zip(members) {
            self.set_content(&mut outline, index, member.content);
        }
    }
}
