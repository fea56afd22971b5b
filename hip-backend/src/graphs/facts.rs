//! What only the calls can tell about a node: when and where it was made, and what it copies.

use crate::LOG;
use crate::base::query::Hip;
use crate::base::{Arguments, Call, Live, ask, captures, transfer};
use bindings::hip::{hipGraph_t, hipGraphNode_t};
use collector::python::{Labels, labels_of_new_node};
use dashmap::DashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use trace_log::record::Work;

#[derive(Clone, Copy, Default)]
pub struct NodeFacts {
    /// HIP reuses addresses, so facts count only for the graph with this id.
    graph: u32,
    pub order: u64,
    pub created: u64,
    pub creator: u32,
    pub stack: u32,
    pub ranges: u32,
    /// What a library calls it.
    pub name: u32,
    pub labels: Labels,
    pub transfer: Option<Work>,
}

struct GraphFacts {
    id: u32,
    nodes: Vec<usize>,
    /// The handles and ids of its nodes' own copies of child graphs.
    children: Vec<(usize, u32)>,
}

static NODES: LazyLock<DashMap<usize, NodeFacts>> = LazyLock::new(DashMap::new);
static GRAPHS: LazyLock<DashMap<usize, GraphFacts>> = LazyLock::new(DashMap::new);

fn with_graph<R>(graph: hipGraph_t, change: impl FnOnce(&mut GraphFacts) -> R) -> R {
    static IDS: AtomicU32 = AtomicU32::new(1);
    let new = || GraphFacts {
        id: IDS.fetch_add(1, Ordering::Relaxed),
        nodes: Vec::new(),
        children: Vec::new(),
    };
    change(&mut GRAPHS.entry(graph as usize).or_insert_with(new))
}

pub fn graph_id(graph: hipGraph_t) -> u32 {
    with_graph(graph, |graph| graph.id)
}

pub fn of(node: hipGraphNode_t, graph_id: u32) -> Option<NodeFacts> {
    NODES.get(&(node as usize)).map(|facts| *facts).filter(|facts| facts.graph == graph_id)
}

fn store(node: hipGraphNode_t, graph: hipGraph_t, facts: NodeFacts) {
    let graph = with_graph(graph, |graph| {
        graph.nodes.push(node as usize);
        graph.id
    });
    NODES.insert(node as usize, NodeFacts { graph, ..facts });
}

pub fn forget_graph(graph: hipGraph_t) {
    let mut gone: Vec<_> = GRAPHS.remove(&(graph as usize)).into_iter().collect();
    while let Some((_, graph)) = gone.pop() {
        for node in graph.nodes {
            NODES.remove_if(&node, |_, facts| facts.graph == graph.id);
        }
        let remove = |(child, id)| GRAPHS.remove_if(&child, |_, child| child.id == id);
        gone.extend(graph.children.into_iter().filter_map(remove));
    }
}

pub fn forget_node(node: hipGraphNode_t) {
    NODES.remove(&(node as usize));
}

pub fn added(
    call: &Call,
    node: Live<hipGraphNode_t>,
    graph: hipGraph_t,
    transfer: Option<Work>,
    child: Option<Live<hipGraph_t>>,
) {
    static ORDER: AtomicU64 = AtomicU64::new(0);
    let facts = NodeFacts {
        graph: 0,
        order: ORDER.fetch_add(1, Ordering::Relaxed),
        created: trace_log::now(),
        creator: call.context.thread,
        stack: LOG.stack(),
        ranges: collector::markers::open_ranges(&LOG),
        name: call.kernel_name(),
        labels: labels_of_new_node(&LOG),
        transfer,
    };
    store(*node, graph, facts);
    if let Some(child) = child {
        ask(call, |hip| inherit_child(hip, graph, hip.child(node)?, child));
    }
}

pub fn set_transfer(node: hipGraphNode_t, transfer: Option<Work>) {
    if let Some(mut facts) = NODES.get_mut(&(node as usize)) {
        facts.transfer = transfer;
    }
}

/// The child graph in `node` took its parameters from `source`.
pub fn set_child_transfers(call: &Call, node: Live<hipGraphNode_t>, source: Live<hipGraph_t>) {
    fn take(hip: Hip, graph: Live<hipGraph_t>, source: Live<hipGraph_t>) -> Option<()> {
        for (node, from) in hip.nodes(graph)?.into_iter().zip(hip.nodes(source)?) {
            set_transfer(*node, of(*from, graph_id(*source)).and_then(|facts| facts.transfer));
            if let Some((child, source)) = hip.child(node).zip(hip.child(from)) {
                take(hip, child, source)?;
            }
        }
        Some(())
    }
    ask(call, |hip| take(hip, hip.child(node)?, source));
}

pub fn cloned(call: &Call, clone: Live<hipGraph_t>, original: Live<hipGraph_t>) {
    forget_graph(*clone);
    ask(call, |hip| inherit(hip, clone, original));
}

/// A clone lists its nodes in the same order as its original.
fn inherit(hip: Hip, clone: Live<hipGraph_t>, original: Live<hipGraph_t>) -> Option<()> {
    let original_id = graph_id(*original);
    for (node, from) in hip.nodes(clone)?.into_iter().zip(hip.nodes(original)?) {
        if let Some(facts) = of(*from, original_id) {
            store(*node, *clone, facts);
        }
        if let Some((child, original)) = hip.child(node).zip(hip.child(from)) {
            inherit_child(hip, *clone, child, original)?;
        }
    }
    Some(())
}

fn inherit_child(
    hip: Hip,
    parent: hipGraph_t,
    child: Live<hipGraph_t>,
    original: Live<hipGraph_t>,
) -> Option<()> {
    if child == original {
        return Some(());
    }
    forget_graph(*child);
    let id = graph_id(*child);
    with_graph(parent, |parent| parent.children.push((*child as usize, id)));
    inherit(hip, child, original)
}

/// # Safety
/// `arguments` are those of `call`, which has just succeeded.
pub unsafe fn note_captured_node(call: &Call, arguments: &Arguments) {
    let Some((graph, last)) = captures::of(call) else { return };
    if let [node] = last[..]
        && of(*node, graph_id(*graph)).is_none()
    {
        // SAFETY: the caller's promise.
        added(call, node, *graph, unsafe { transfer::work_of(call, arguments) }, None);
    }
}

pub fn is_known(graph: hipGraph_t) -> bool {
    GRAPHS.contains_key(&(graph as usize))
}
