//! A command buffer while commands are appended to it.

use super::commands::Command;
use crate::reader::elements;
use crate::{Graph, Node, NodeKind, Runtime, Source, Span};
use rustc_hash::FxHashMap;
use trace_log::Entry;
use trace_log::record::{BufferCommand, NONE};

pub struct OpenBuffer {
    in_order: bool,
    source: Option<Source>,
    pub group: u32,
    nodes: Vec<Node>,
    edges: Vec<(u32, u32)>,
    nodes_by_sync_point: FxHashMap<u32, u32>,
    appends: Appends,
}

/// Each append's thread, time and node, in the order of time.
#[derive(Default)]
pub struct Appends(Vec<(u32, Span, u32)>);

impl Appends {
    /// The node whose append was in progress on that thread at that time.
    pub fn node_around(&self, (thread, time): (u32, u64)) -> Option<u32> {
        let &(own, span, node) =
            self.0.get(self.0.partition_point(|(_, span, _)| span.end < time))?;
        (own == thread && span.start <= time).then_some(node)
    }
}

impl OpenBuffer {
    pub fn new(in_order: bool, source: Option<Source>, group: u32) -> Self {
        let (nodes, edges, nodes_by_sync_point, appends) = Default::default();
        Self { in_order, source, group, nodes, edges, nodes_by_sync_point, appends }
    }

    pub fn append(&mut self, appended: &BufferCommand, entry: &Entry, command: Option<&Command>) {
        let count = self.nodes.len() as u32;
        let node_of = |command: &Command| {
            command
                .node
                .get()
                .filter(|&(buffer, node)| buffer == appended.buffer && node < count)
                .map(|(_, node)| node)
        };
        let id = command.and_then(node_of).unwrap_or(count);
        if id == count {
            let (kind, label) =
                (NodeKind::of(appended.kind), command.map(|command| &command.label));
            // Only a kernel has a name of its own.
            let symbol = label
                .filter(|_| kind == NodeKind::Kernel)
                .map(|label| label.symbol.clone())
                .unwrap_or_default();
            self.nodes.push(Node {
                kind,
                symbol,
                source: label.and_then(|label| label.source.clone()),
                ..Node::default()
            });
        }
        let mut before: Vec<_> = elements::<u32>(entry.tail)
            .filter_map(|point| self.nodes_by_sync_point.get(&point).copied())
            .collect();
        before.extend(id.checked_sub(1).filter(|_| self.in_order));
        if let Some(command) = command {
            before
                .extend(command.before.borrow().iter().filter_map(|scheduled| node_of(scheduled)));
            command.node.set(Some((appended.buffer, id)));
        }
        self.edges.extend(before.into_iter().filter(|&from| from < id).map(|from| (from, id)));
        if appended.sync_point != NONE {
            self.nodes_by_sync_point.insert(appended.sync_point, id);
        }
        self.appends.0.push((entry.thread, Span { start: appended.start, end: appended.time }, id));
    }

    pub fn into_graph(self) -> (Graph, Appends) {
        (
            Graph { source: self.source, ..Graph::new(Runtime::Sycl, self.nodes, self.edges) },
            self.appends,
        )
    }
}
