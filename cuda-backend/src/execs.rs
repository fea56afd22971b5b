//! Describes each exec when it is made, and follows its changes.

use crate::LOG;
use crate::content::Content;
use crate::libraries::{ask, cupti, driver};
use crate::nodes::{self, Handle, Seen};
use bindings::cuda::*;
use collector::lock;
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use trace_log::record::*;
use trace_log::{MAX_TAIL, now};
use zerocopy::{Immutable, IntoBytes};

/// Of destroyed execs, this many different ones are remembered.
const MOST_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Exec {
    pub id: u32,
    pub begins_with_memset: bool,
    pub launches: Mutex<Launches>,
    /// Equal for execs of the same nodes and edges.
    likeness: u64,
    /// Each node's index, by its handle in the program's graph and by CUPTI's id.
    by_handle: FxHashMap<Handle, u32>,
    by_id: FxHashMap<u64, u32>,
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

fn write_list<T: IntoBytes + Immutable>(record: &impl Body, list: &[T]) {
    list.chunks(MAX_TAIL / size_of::<T>()).for_each(|part| LOG.write(record, part.as_bytes()));
}

/// # Safety
/// The graph is alive.
unsafe fn nodes_and_edges(graph: CUgraph) -> Option<(Vec<CUgraphNode>, Vec<[CUgraphNode; 2]>)> {
    let (get_nodes, get_edges) = (driver().cuGraphGetNodes, driver().cuGraphGetEdges_v2);
    // SAFETY: the caller's promise, and each list has the length that is passed with it.
    unsafe {
        let mut nodes = vec![null_mut(); ask(|count| get_nodes(graph, null_mut(), count))?];
        let count = ask(|count| get_edges(graph, null_mut(), null_mut(), null_mut(), count))?;
        // Without room for the edges' data, the call fails for a graph that has some.
        let (mut from, mut to, mut data) =
            (vec![null_mut(); count], vec![null_mut(); count], vec![0; count]);
        let has_nodes =
            nodes.is_empty() || get_nodes(graph, nodes.as_mut_ptr(), &mut nodes.len()) == 0;
        let has_edges = count == 0
            || get_edges(graph, from.as_mut_ptr(), to.as_mut_ptr(), data.as_mut_ptr(), &mut {
                count
            }) == 0;
        (has_nodes && has_edges)
            .then(|| (nodes, from.into_iter().zip(to).map(Into::into).collect()))
    }
}

/// # Safety
/// The call that made the exec from this graph, and during which this was `seen`, is returning.
pub unsafe fn describe(handle: CUgraphExec, graph: CUgraph, call: Range<u64>, seen: Seen) {
    static IDS: AtomicU32 = AtomicU32::new(1);
    let mut new = Exec { id: IDS.fetch_add(1, Ordering::Relaxed), ..Exec::default() };
    let (exec, mut likeness, mut edges) = (new.id, FxHasher::default(), Vec::new());
    let mut graphs = vec![(graph, NONE)];
    while let Some((graph, parent)) = graphs.pop() {
        // SAFETY: the caller's promise. A child graph lives as long as its node.
        let Some((nodes, own_edges)) = (unsafe { nodes_and_edges(graph) }) else {
            return LOG
                .warn("The driver did not describe a graph, so its dispatches have no nodes.");
        };
        for node in nodes {
            let nodes::Facts { order, created, creator, stack, ranges, condition } =
                nodes::facts(node as Handle);
            // SAFETY: as above.
            let (Content { mut work, arguments }, index) =
                (unsafe { Content::of_node(node) }, new.by_handle.len() as u32);
            if work.kind == Kind::CHILD_GRAPH {
                // SAFETY: as above.
                let child =
                    ask(|child| unsafe { (driver().cuGraphChildGraphNodeGetGraph)(node, child) });
                graphs.extend(child.map(|child| (child, index)));
            } else if let Some((kind, bodies)) = condition {
                work.name = LOG.text(match kind {
                    CU_GRAPH_COND_TYPE_IF => b"if",
                    CU_GRAPH_COND_TYPE_WHILE => b"while",
                    _ => b"switch",
                });
                graphs.extend(bodies.into_iter().map(|body| (body as CUgraph, index)));
            }
            let is_first = || own_edges.iter().all(|&[_, to]| to != node);
            new.begins_with_memset =
                new.begins_with_memset || work.kind == Kind::FILL && is_first();
            (work.kind, work.name, work.grid, work.bytes).hash(&mut likeness);
            new.by_handle.insert(node as Handle, index);
            let time = call.end;
            LOG.write(
                &ExecNode {
                    time,
                    exec,
                    index,
                    parent,
                    order,
                    created,
                    creator,
                    stack,
                    ranges,
                    work,
                },
                &arguments,
            );
        }
        let index = |node: CUgraphNode| new.by_handle.get(&(node as Handle)).copied();
        edges.extend(
            own_edges
                .iter()
                .filter_map(|&[from, to]| Some(Edge { from: index(from)?, to: index(to)? })),
        );
    }
    edges.hash(&mut likeness);
    new.likeness = likeness.finish();
    // SAFETY: the caller's promise.
    let (declared, graph) =
        unsafe { (seen.declared_nodes(), ask(|id| (cupti().cuptiGetGraphId)(graph, id))) };
    new.by_id = declared.filter_map(|(id, node)| Some((id, *new.by_handle.get(&node)?))).collect();

    write_list(&ExecEdges { time: call.end, exec }, &edges);
    LOG.write(&ExecCost { time: call.end, exec, ns: nodes::take_cost_ns() }, &[]);
    let (time, graph, Range { start, end }) = (now(), graph.unwrap_or(0), call);
    let (nodes, edges) = (new.by_handle.len() as u32, edges.len() as u32);
    LOG.write(&ExecReady { time, exec, graph, nodes, edges, start, end }, &[]);
    let ids = Vec::from_iter(new.by_id.iter().map(|(&id, &index)| CudaNodeId { index, id }));
    write_list(&CudaNodeIds { time, exec }, &ids);

    let mut execs = lock(&EXECS);
    lock(&new.launches).count = execs.launches_by_likeness.get(&new.likeness).copied().unwrap_or(0);
    execs.live.insert(handle as usize, new.into());
}

/// `change` logs what a call that has succeeded did to the exec.
pub fn update(handle: CUgraphExec, Range { start, end }: Range<u64>, change: &dyn Fn(&Exec)) {
    if let Some(exec) = find(handle) {
        change(&exec);
        LOG.write(&ExecUpdated { time: now(), exec: exec.id, start, end }, &[]);
    }
}

impl Exec {
    fn write_change(&self, index: Option<&u32>, content: Option<Content>) {
        if let Some((&index, Content { work, arguments })) = index.zip(content) {
            LOG.write(&NodeChanged { time: now(), exec: self.id, index, work }, &arguments);
        }
    }

    pub fn change(&self, node: Handle, content: Option<Content>) {
        self.write_change(self.by_handle.get(&node), content);
    }

    pub fn enable(&self, node: Handle, is_on: bool) {
        if let Some(&index) = self.by_handle.get(&node) {
            LOG.write(
                &NodeEnabled { time: now(), exec: self.id, index, enabled: is_on.into() },
                &[],
            );
        }
    }

    /// # Safety
    /// The nodes are alive.
    pub unsafe fn take_parameters(&self, updated: &[(Handle, u64)]) {
        for (node, id) in updated {
            // SAFETY: the caller's promise.
            let content = unsafe { Content::of_node(*node as CUgraphNode) };
            let is_work = matches!(content.work.kind, Kind::KERNEL | Kind::COPY | Kind::FILL);
            self.write_change(self.by_id.get(id), is_work.then_some(content));
        }
    }
}
