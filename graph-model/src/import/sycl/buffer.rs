//! A command buffer while commands are appended to it.

use super::commands::Command;
use crate::event::{ExecId, Instantiation};
use crate::import::context::node_kind;
use crate::model::*;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use symbols::Source;
use trace_log::Entry;
use trace_log::record::{BufferCommand, NONE};

#[derive(Default)]
pub struct OpenBuffer {
    in_order: bool,
    source: Option<Source>,
    pub group: u32,
    nodes: Vec<NodeDeclaration>,
    edges: Vec<(u32, u32)>,
    nodes_by_sync_point: FxHashMap<u32, u32>,
    /// Each append's node, thread and time, in the order of time.
    appends: Vec<(NodeId, u32, Span)>,
}

impl OpenBuffer {
    pub fn new(in_order: bool, source: Option<Source>, group: u32) -> Self {
        Self { in_order, source, group, ..Self::default() }
    }

    pub fn append(
        &mut self,
        appended: &BufferCommand,
        entry: &Entry,
        command: Option<Rc<Command>>,
        recorded_at: Option<Source>,
    ) {
        let count = self.nodes.len() as u32;
        let node_of = |command: &Rc<Command>| {
            let (buffer, node) = command.node.get()?;
            (buffer == appended.buffer && node < count).then_some(node)
        };
        let id = command.as_ref().and_then(node_of).unwrap_or(count);
        if id == count {
            let label = command.as_ref().map(|command| (*command.label).clone());
            let (kind, Label { symbol, source, .. }) =
                (node_kind(appended.kind), label.unwrap_or_default());
            // Only a kernel has a name of its own.
            let symbol = if kind == NodeKind::Kernel { symbol } else { Default::default() };
            let source = source.or(recorded_at);
            self.nodes.push(NodeDeclaration { kind, symbol, source, ..Default::default() });
        }
        let waited_for = |point: u32| self.nodes_by_sync_point.get(&point).copied();
        let mut before = Vec::from_iter(entry.elements().filter_map(waited_for));
        before.extend(id.checked_sub(1).filter(|_| self.in_order));
        if let Some(command) = command {
            before.extend(command.before.borrow().iter().filter_map(node_of));
            command.node.set(Some((appended.buffer, id)));
        }
        self.edges.extend(before.into_iter().filter(|&from| from < id).map(|from| (from, id)));
        if appended.sync_point != NONE {
            self.nodes_by_sync_point.insert(appended.sync_point, id);
        }
        self.appends.push((id, entry.thread, Span { start: appended.start, end: appended.time }));
    }

    /// Its nodes have times only if a runtime beneath runs them.
    pub fn finalize(self, exec: ExecId, call: (u32, Span)) -> Instantiation {
        let topology = Topology::new(Runtime::Sycl, self.nodes, self.edges);
        let topology = Topology { source: self.source, is_timed: false, ..topology };
        Instantiation { creations: self.appends, ..Instantiation::new(exec, topology, Some(call)) }
    }
}
