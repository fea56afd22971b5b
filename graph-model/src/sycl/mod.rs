//! SYCL's records. A node's task encloses the commands that the runtime makes of it: appends to a
//! command buffer when a graph is finalized, or an enqueue for an ordinary submission. Those in
//! turn enclose HIP's calls, so nesting on one thread joins the layers.

mod buffer;
mod commands;
mod parts;

use crate::reader::Shared;
use crate::{Caller, Launch, Outcome, Runtime, Span, hip};
use buffer::OpenBuffer;
use commands::{Command, Commands, Role};
use parts::Parts;
use rustc_hash::FxHashMap;
use std::io;
use std::rc::Rc;
use trace_log::record::{BufferFinalized, BufferLaunched};
use trace_log::{Entry, Record};

#[derive(Default)]
pub struct Reader {
    commands: Commands,
    /// By thread, innermost last.
    tasks: FxHashMap<u32, Vec<Task>>,
    /// By handle.
    buffers: FxHashMap<u64, Buffer>,
    parts: Parts,
    execs: u32,
}

struct Task {
    key: (u64, u64),
    command: Option<Rc<Command>>,
}

enum Buffer {
    Open(OpenBuffer),
    Finalized { graph: usize, exec: u32 },
}

impl Reader {
    pub fn play(
        &mut self,
        shared: &mut Shared,
        hip: &mut hip::Reader,
        entry: &Entry,
    ) -> io::Result<()> {
        let thread = entry.thread;
        let tasks = self.tasks.entry(thread).or_default();
        let current = tasks.last().and_then(|task| task.command.clone());
        match entry.record {
            Record::SyclNode(node) => self.commands.announce(shared, entry.log, node),
            Record::SyclEdge(edge) => self.commands.link(edge.from, edge.to),
            Record::SyclTaskBegin(task) => {
                let key = (task.event, task.instance);
                tasks.push(Task { key, command: self.commands.take_announced(key) });
            }
            Record::SyclTaskEnd(end) => {
                let index = tasks.iter().rposition(|task| task.key == (end.event, end.instance));
                if let Some(command) = index.and_then(|index| tasks.drain(index..).next()?.command)
                {
                    command.finish(shared, end.enqueued == 1);
                }
            }
            // The runtime throws, and the task may never end.
            Record::UrFailed(failed) => {
                tasks.pop();
                *shared
                    .process
                    .failed_calls
                    .entry(shared.text(entry.log, failed.function))
                    .or_default() += 1;
            }
            Record::BufferCreated(created) => {
                let source = shared.source(entry.log, created.stack);
                let buffer = OpenBuffer::new(
                    created.in_order == 1,
                    source,
                    self.parts.group_for(thread, created.stack),
                );
                self.buffers.insert(created.buffer, Buffer::Open(buffer));
            }
            Record::BufferCommand(appended) => match self.buffers.get_mut(&{ appended.buffer }) {
                Some(Buffer::Open(buffer)) => buffer.append(appended, entry, current.as_deref()),
                _ => shared.skip_record(),
            },
            Record::BufferFinalized(finalized) => self.finalize(shared, hip, thread, finalized),
            Record::BufferUpdated(updated) => match self.buffers.get(&{ updated.buffer }) {
                Some(&Buffer::Finalized { graph: index, .. }) => {
                    let graph = &mut shared.process.graphs[index];
                    graph.updates +=
                        u64::from(shared.selection.has_launch(Some(index), graph.launch_calls));
                }
                _ => shared.skip_record(),
            },
            Record::BufferLaunched(launch) => self.launch(shared, hip, thread, launch, current)?,
            _ => {}
        }
        let current = self.tasks.get(&thread).and_then(|tasks| tasks.last()?.command.as_ref());
        hip.set_enclosing(
            thread,
            0,
            current.filter(|it| it.role == Role::Submission).map(|it| it.label.clone()),
        );
        Ok(())
    }

    fn finalize(
        &mut self,
        shared: &mut Shared,
        hip: &mut hip::Reader,
        thread: u32,
        finalized: &BufferFinalized,
    ) {
        let Some(Buffer::Open(buffer)) = self.buffers.remove(&{ finalized.buffer }) else {
            return shared.skip_record();
        };
        let (group, (mut graph, appends)) = (buffer.group, buffer.into_graph());
        let graphs = &mut shared.process.graphs;
        let joined = hip
            .join(graphs, (thread, finalized.start), &mut graph, |made| appends.node_around(made));
        let (index, exec) = joined.unwrap_or_else(|| {
            self.execs += 1;
            (graphs.len(), self.execs)
        });
        graph.execs.push(exec);
        graph.history.instantiated = finalized.start;
        graph
            .history
            .instantiations
            .add(Span { start: finalized.start, end: finalized.time }.duration());
        match graphs.get_mut(index) {
            Some(hips) => *hips = graph,
            None => graphs.push(graph),
        }
        self.parts.add(index, group);
        self.buffers.insert(finalized.buffer, Buffer::Finalized { graph: index, exec });
    }

    fn launch(
        &mut self,
        shared: &mut Shared,
        hip: &hip::Reader,
        thread: u32,
        launch: &BufferLaunched,
        command: Option<Rc<Command>>,
    ) -> io::Result<()> {
        let Some(&Buffer::Finalized { graph: index, exec }) = self.buffers.get(&{ launch.buffer })
        else {
            shared.skip_record();
            return Ok(());
        };
        let outcome = if launch.status == 0 { Outcome::Succeeded } else { Outcome::Failed };
        if outcome == Outcome::Succeeded {
            self.commands.note_launch(launch.event, index);
            self.parts.launched(shared, thread, index, command.as_deref());
        }
        let (graph, span) =
            (&mut shared.process.graphs[index], Span { start: launch.start, end: launch.time });
        // HIP's reader counts what reached HIP, unless collection was paused.
        if hip.has_launched_since(thread, span.start)
            || graph.is_timed && outcome == Outcome::Succeeded
        {
            return Ok(());
        }
        let (number, caller) =
            (graph.begin_launch(span.start), Caller { thread, ..Caller::default() });
        let launch = Launch {
            is_timed_as_whole: false,
            whole: None,
            graph: Some(index),
            number,
            exec,
            caller,
            span,
            outcome,
            dispatches: Vec::new(),
        };
        if !shared.selection.has_launch(launch.graph, number) {
            return Ok(());
        }
        graph.count_launch(&launch);
        shared.sink.launch(&shared.process, &launch)
    }

    pub fn finish(self, shared: &mut Shared) {
        self.parts.merge(&mut shared.process.graphs);
        shared.process.plain_work.retain(|label, work| {
            label.runtime != Runtime::Sycl || work.count + work.times.count() > 0
        });
    }
}
