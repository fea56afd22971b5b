//! Execs: the graph as it was instantiated, and every change since.

use super::content::Content;
use super::facts::{self, NodeFacts};
use crate::LOG;
use crate::base::query::Hip;
use crate::base::shapes::Shapes;
use crate::base::{Call, Live, Scope, ask};
use bindings::hip::{hipGraph_t, hipGraphExec_t, hipGraphNode_t};
use collector::lock;
use dashmap::DashMap;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use trace_log::now;
use trace_log::record::*;

struct Node {
    handle: usize,
    parent: u32,
    /// Past the last node inside it. For all but child graphs, its own index plus 1.
    end: usize,
    facts: Option<NodeFacts>,
    content: Content,
}

/// A graph's nodes in HIP's order, each child graph followed by its own.
#[derive(Default)]
struct Snapshot {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl Snapshot {
    fn take(call: &Call, graph: Live<hipGraph_t>) -> Option<Self> {
        let mut snapshot = Self::default();
        ask(call, |hip| snapshot.add(hip, call.scope, graph, NONE)).map(|()| snapshot)
    }

    fn add(
        &mut self,
        hip: Hip,
        scope: &'static Scope,
        graph: Live<hipGraph_t>,
        parent: u32,
    ) -> Option<()> {
        let graph_id = facts::graph_id(*graph);
        let mut indices = FxHashMap::default();
        for node in hip.nodes(graph)? {
            let (index, facts) = (self.nodes.len(), facts::of(*node, graph_id));
            let content =
                Content::of_node(hip, scope, node, facts.and_then(|facts| facts.transfer));
            let is_child = content.work.kind == Kind::CHILD_GRAPH;
            self.nodes.push(Node { handle: *node as usize, parent, end: 0, facts, content });
            if is_child {
                self.add(hip, scope, hip.child(node)?, index as u32)?;
            }
            self.nodes[index].end = self.nodes.len();
            indices.insert(*node, index as u32);
        }
        for (from, to) in hip.edges(graph)? {
            self.edges.push(Edge { from: *indices.get(&from)?, to: *indices.get(&to)? });
        }
        Some(())
    }
}

pub struct Exec {
    pub id: u32,
    pub launches: u64,
    nodes: Vec<Node>,
    indices: FxHashMap<usize, usize>,
    is_chain: bool,
    /// Made for the first launch after a change.
    shapes: Option<Arc<Shapes>>,
}

static EXECS: LazyLock<DashMap<usize, Arc<Mutex<Exec>>>> = LazyLock::new(DashMap::new);

pub fn find(exec: hipGraphExec_t) -> Option<Arc<Mutex<Exec>>> {
    EXECS.get(&(exec as usize)).map(|found| found.clone())
}

pub fn instantiated(call: &Call, handle: hipGraphExec_t, graph: Live<hipGraph_t>) {
    static IDS: AtomicU32 = AtomicU32::new(1);
    forget_exec(handle);
    let Some(Snapshot { nodes, edges }) = Snapshot::take(call, graph) else {
        LOG.notice(
            "HIP would not describe a graph. Its dispatches have their launch, and no node.",
        );
        return;
    };
    let (exec, time) = (IDS.fetch_add(1, Ordering::Relaxed), now());
    for (index, node) in (0..).zip(&nodes) {
        let NodeFacts { created, creator, stack, ranges, name, labels, .. } =
            node.facts.unwrap_or_default();
        let (order, parent) = (node.facts.map_or(u64::MAX, |facts| facts.order), node.parent);
        let work = node.content.work;
        let record =
            ExecNode { time, exec, index, parent, order, created, creator, stack, ranges, work };
        LOG.write(&record, &node.content.arguments);
        labels.write(&LOG, [exec, index], if work.kind == Kind::KERNEL { name } else { 0 });
    }
    LOG.write_list(&ExecEdges { time, exec }, &edges);
    let (graph, start, end) = (facts::graph_id(*graph), call.start, call.end);
    let (node_count, edge_count) = (nodes.len() as u32, edges.len() as u32);
    LOG.write(
        &ExecReady { time, exec, graph, nodes: node_count, edges: edge_count, start, end },
        &[],
    );

    let is_chain =
        edges.len() + 1 == nodes.len() && edges.iter().all(|edge| edge.from + 1 == { edge.to });
    let indices = nodes.iter().enumerate().map(|(index, node)| (node.handle, index)).collect();
    EXECS.insert(
        handle as usize,
        Arc::new(Mutex::new(Exec {
            id: exec,
            launches: 0,
            nodes,
            indices,
            is_chain,
            shapes: None,
        })),
    );
}

pub fn forget_exec(handle: hipGraphExec_t) {
    if let Some((_, exec)) = EXECS.remove(&(handle as usize)) {
        LOG.write(&ExecDestroyed { time: now(), exec: lock(&exec).id }, &[]);
    }
}

impl Exec {
    pub fn shapes(&mut self) -> Arc<Shapes> {
        let contents =
            self.nodes.iter().map(|node| (node.content.work, &node.content.arguments[..]));
        self.shapes.get_or_insert_with(|| Arc::new(Shapes::new(contents, self.is_chain))).clone()
    }

    fn set(&mut self, index: usize, content: Content) {
        if self.nodes[index].content != content {
            let record =
                NodeChanged { time: now(), exec: self.id, index: index as u32, work: content.work };
            LOG.write(&record, &content.arguments);
            self.nodes[index].content = content;
            self.shapes = None;
        }
    }

    /// HIP pairs the nodes of two graphs by their order, level by level.
    fn set_level(
        &mut self,
        own: std::ops::Range<usize>,
        source: &[Node],
        theirs: std::ops::Range<usize>,
    ) {
        let (mut index, mut from) = (own.start, theirs.start);
        while own.contains(&index) && theirs.contains(&from) {
            let (end, their_end) = (self.nodes[index].end, source[from].end);
            if end == index + 1 && their_end == from + 1 {
                self.set(index, source[from].content.clone());
            }
            self.set_level(index + 1..end, source, from + 1..their_end);
            (index, from) = (end, their_end);
        }
    }

    fn log_update(&self, call: &Call) {
        LOG.write(
            &ExecUpdated { time: now(), exec: self.id, start: call.start, end: call.end },
            &[],
        );
    }
}

fn change(
    call: &Call,
    exec: hipGraphExec_t,
    node: hipGraphNode_t,
    change: impl FnOnce(&mut Exec, usize),
) {
    let Some(exec) = find(exec) else { return };
    let mut exec = lock(&exec);
    if let Some(&index) = exec.indices.get(&(node as usize)) {
        change(&mut exec, index);
        exec.log_update(call);
    }
}

pub fn set_node(call: &Call, exec: hipGraphExec_t, node: hipGraphNode_t, content: Option<Content>) {
    change(call, exec, node, |exec, index| {
        content.into_iter().for_each(|content| exec.set(index, content))
    });
}

pub fn set_enabled(call: &Call, exec: hipGraphExec_t, node: hipGraphNode_t, enabled: bool) {
    change(call, exec, node, |exec, index| {
        LOG.write(
            &NodeEnabled {
                time: now(),
                exec: exec.id,
                index: index as u32,
                enabled: enabled.into(),
            },
            &[],
        );
        exec.shapes = None;
    });
}

pub fn set_child(call: &Call, exec: hipGraphExec_t, node: hipGraphNode_t, graph: Live<hipGraph_t>) {
    let Some(Snapshot { nodes, .. }) = Snapshot::take(call, graph) else { return };
    change(call, exec, node, |exec, index| {
        exec.set_level(index + 1..exec.nodes[index].end, &nodes, 0..nodes.len())
    });
}

/// An update that fails at a node has already changed those before it.
pub fn updated(
    call: &Call,
    exec: hipGraphExec_t,
    graph: Live<hipGraph_t>,
    failed_at: Option<hipGraphNode_t>,
) {
    let Some(exec) = find(exec) else { return };
    let Some(Snapshot { nodes, .. }) = Snapshot::take(call, graph) else { return };
    let failed_index =
        |failed| nodes.iter().position(|node| node.handle == failed as usize).unwrap_or(0);
    let mut exec = lock(&exec);
    let own = 0..exec.nodes.len();
    exec.set_level(own, &nodes, 0..failed_at.map_or(nodes.len(), failed_index));
    if failed_at.is_none() {
        exec.log_update(call);
    }
}
