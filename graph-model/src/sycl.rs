//! SYCL's records. A node's task encloses the commands that the runtime makes of it: appends to a
//! command buffer when a graph is finalized, or an enqueue for an ordinary submission.

use crate::reader::{Shared, elements};
use crate::{Caller, Graph, Label, Launch, Node, NodeKind, Outcome, Runtime, Source, Span};
use rustc_hash::FxHashMap;
use std::io;
use std::sync::Arc;
use trace_log::record::{BufferCommand, BufferLaunched, NONE, SyclNode};
use trace_log::{Entry, Record};

#[derive(Default)]
pub struct Reader {
    /// By event and instance, until the node's task begins.
    announced: FxHashMap<(u64, u64), Announced>,
    /// By thread, innermost last.
    tasks: FxHashMap<u32, Vec<Task>>,
    /// By handle.
    buffers: FxHashMap<u64, Buffer>,
    execs: u32,
}

struct Announced {
    label: Arc<Label>,
    /// False for the runtime's own commands, such as moving a buffer to a device.
    is_users: bool,
}

struct Task {
    key: (u64, u64),
    announced: Option<Announced>,
    /// The buffer that it appends to, and its node there.
    node: Option<(u64, u32)>,
}

enum Buffer {
    Open(OpenBuffer),
    Finalized { graph: usize, exec: u32 },
}

#[derive(Default)]
struct OpenBuffer {
    in_order: bool,
    nodes: Vec<Node>,
    edges: Vec<(u32, u32)>,
    nodes_by_sync_point: FxHashMap<u32, u32>,
}

impl Reader {
    pub fn play(&mut self, shared: &mut Shared, entry: &Entry) -> io::Result<()> {
        let tasks = self.tasks.entry(entry.thread).or_default();
        match entry.record {
            Record::SyclNode(node) => drop(
                self.announced
                    .insert((node.event, node.instance), announce(shared, entry.log, node)),
            ),
            Record::SyclTaskBegin(task) => {
                let key = (task.event, task.instance);
                tasks.push(Task { key, announced: self.announced.remove(&key), node: None });
            }
            Record::SyclTaskEnd(end) => {
                let index = tasks.iter().rposition(|task| task.key == (end.event, end.instance));
                if let Some(Task { announced: Some(node), node: None, .. }) =
                    index.and_then(|index| tasks.drain(index..).next())
                    && node.is_users
                    && end.enqueued == 1
                {
                    shared
                        .process
                        .plain_work
                        .entry((Runtime::Sycl, node.label))
                        .or_default()
                        .count += 1;
                }
            }
            Record::BufferCreated(created) => {
                let buffer =
                    OpenBuffer { in_order: created.in_order == 1, ..OpenBuffer::default() };
                self.buffers.insert(created.buffer, Buffer::Open(buffer));
            }
            Record::BufferCommand(command) => match self.buffers.get_mut(&{ command.buffer }) {
                Some(Buffer::Open(buffer)) => buffer.append(command, entry.tail, tasks.last_mut()),
                _ => shared.skip_record(),
            },
            Record::BufferFinalized(finalized) => self.finalize(shared, finalized.buffer),
            Record::BufferLaunched(launch) => self.launch(shared, entry.thread, launch)?,
            _ => {}
        }
        Ok(())
    }

    fn finalize(&mut self, shared: &mut Shared, handle: u64) {
        let Some(Buffer::Open(buffer)) = self.buffers.remove(&handle) else {
            return shared.skip_record();
        };
        self.execs += 1;
        let graphs = &mut shared.process.graphs;
        self.buffers.insert(handle, Buffer::Finalized { graph: graphs.len(), exec: self.execs });
        graphs.push(Graph {
            execs: vec![self.execs],
            ..Graph::new(Runtime::Sycl, buffer.nodes, buffer.edges)
        });
    }

    fn launch(
        &mut self,
        shared: &mut Shared,
        thread: u32,
        launch: &BufferLaunched,
    ) -> io::Result<()> {
        let Some(&Buffer::Finalized { graph: index, exec }) = self.buffers.get(&{ launch.buffer })
        else {
            shared.skip_record();
            return Ok(());
        };
        let (graph, span) =
            (&mut shared.process.graphs[index], Span { start: launch.start, end: launch.time });
        let outcome = if launch.status == 0 { Outcome::Succeeded } else { Outcome::Failed };
        graph.count_launch(outcome, span);
        let caller = Caller { thread, ..Caller::default() };
        shared.sink.launch(
            &shared.process,
            &Launch { graph: Some(index), exec, caller, span, outcome, dispatches: Vec::new() },
        )
    }
}

fn announce(shared: &Shared, log: usize, node: &SyclNode) -> Announced {
    let (category, file) = (shared.text(log, node.category), shared.text(log, node.file));
    let source = (node.line > 0 && !file.is_empty()).then_some(Source { file, line: node.line });
    let operation = category.strip_prefix("memory_transfer_node::");
    let symbol = operation.map_or_else(|| shared.text(log, node.name), Into::into);
    Announced {
        label: Arc::new(Label { symbol, source }),
        is_users: operation.is_some() || &*category == "command_group_node",
    }
}

impl OpenBuffer {
    fn append(&mut self, command: &BufferCommand, waits: &[u8], task: Option<&mut Task>) {
        let earlier = task.as_ref().and_then(|task| task.node).filter(|&(buffer, node)| {
            buffer == command.buffer && (node as usize) < self.nodes.len()
        });
        let id = earlier.map_or(self.nodes.len() as u32, |(_, node)| node);
        if earlier.is_none() {
            let kind = NodeKind::of(command.kind);
            let label =
                task.as_ref().and_then(|task| task.announced.as_ref()).map(|node| &node.label);
            // Only a kernel has a name of its own. Others are announced under the function around them.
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
            self.edges
                .extend(id.checked_sub(1).filter(|_| self.in_order).map(|previous| (previous, id)));
        }
        if let Some(task) = task {
            task.node = Some((command.buffer, id));
        }
        let waited_for =
            elements::<u32>(waits).filter_map(|point| self.nodes_by_sync_point.get(&point));
        self.edges.extend(waited_for.filter(|&&from| from != id).map(|&from| (from, id)));
        if command.sync_point != NONE {
            self.nodes_by_sync_point.insert(command.sync_point, id);
        }
    }
}
