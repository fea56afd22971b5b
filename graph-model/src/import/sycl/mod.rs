//! SYCL's records. A node's task encloses the commands that the runtime makes of it: appends to a
//! command buffer when a graph is finalized, or an enqueue for an ordinary submission. Those in
//! turn enclose HIP's calls, so nesting on one thread joins the layers.

mod buffer;
mod commands;
mod graphs;
mod parts;
mod transfers;

use super::context::{Context, Enclosing, Importer};
use crate::event::{Event, ExecId, LaunchCall, LaunchResult};
use crate::model::{Caller, Outcome, Runtime, Span};
use buffer::OpenBuffer;
use commands::{Command, Commands, Part, Role};
use graphs::Graphs;
use parts::Parts;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use symbols::StackId;
use trace_log::record::{BufferFinalized, BufferLaunched};
use trace_log::{Entry, Record};
use transfers::Transfers;

#[derive(Default)]
pub struct Sycl {
    commands: Commands,
    /// By thread, innermost last.
    tasks: FxHashMap<u32, Vec<Task>>,
    /// By handle.
    buffers: FxHashMap<u64, Buffer>,
    graphs: Graphs,
    parts: Parts,
    transfers: Transfers,
    last_finalized: Option<Part>,
}

struct Task {
    key: (u64, u64),
    command: Option<Rc<Command>>,
}

enum Buffer {
    Open(OpenBuffer),
    /// With whether it was launched.
    Finalized(Part, bool),
}

impl Importer for Sycl {
    fn runtime(&self) -> Runtime {
        Runtime::Sycl
    }

    fn import(&mut self, entry: &Entry, context: &mut Context) -> bool {
        let (log, thread) = (entry.log, entry.thread);
        match entry.record {
            Record::SyclNode(node) => {
                let command =
                    self.commands.announce(context, log, node, self.graphs.launch_of(thread));
                command.target.set(self.transfers.announced.remove(&thread));
                if command.role == Role::UnplacedHostTask {
                    command.member.set(self.graphs.take_host_task(
                        context,
                        thread,
                        &mut self.parts.host_tasks,
                    ));
                }
            }
            Record::SyclEdge(edge) => {
                self.commands.link(edge.from, edge.to);
                if let [Some(from), Some(to)] =
                    [edge.from, edge.to].map(|event| self.commands.latest(event))
                {
                    self.graphs.link(context, thread, [from, to]);
                }
            }
            Record::SyclGraphFinalized(finalized) => {
                self.graphs.finalize(context, thread, finalized.graph, finalized.start)
            }
            Record::SyclLaunching(launching) => self.graphs.begin_launch(thread, launching.graph),
            Record::SyclHostTaskRuns(task) => {
                if let Some(member) =
                    self.commands.latest(task.event).and_then(|own| own.member.get())
                {
                    self.graphs.place_host_task(
                        context,
                        member,
                        StackId { log, number: task.stack },
                    );
                }
            }
            Record::SyclTransfer(transfer) => {
                self.transfers.announced.insert(thread, (transfer.address, transfer.bytes));
            }
            Record::SyclTaskBegin(task) => {
                let key = (task.event, task.instance);
                let command = self.commands.take_announced(key);
                self.tasks.entry(thread).or_default().push(Task { key, command });
            }
            Record::SyclTaskEnd(end) => {
                let tasks = self.tasks.entry(thread).or_default();
                let index = tasks.iter().rposition(|task| task.key == (end.event, end.instance));
                let command = index.and_then(|index| tasks.drain(index..).next()?.command);
                if let Some(command) = command {
                    command.finish(context, end.enqueued == 1);
                    let recorded = command.target.get().filter(|_| end.enqueued == 0);
                    recorded
                        .inspect(|&target| self.transfers.record(target, &command.label.source));
                }
            }
            // The runtime throws, and the task may never end.
            Record::UrFailed(failed) => {
                self.tasks.entry(thread).or_default().pop();
                context.emit(Event::CallFailed(context.definitions.text(log, failed.function)));
            }
            Record::BufferCreated(created) => {
                let source = context.definitions.source(StackId { log, number: created.stack });
                let group = self.parts.group_for(thread, created.stack);
                let buffer = Buffer::Open(OpenBuffer::new(created.in_order == 1, source, group));
                // That its handle is used again is the only sign that a buffer has gone.
                let old = self.buffers.insert(created.buffer, buffer);
                if let Some(Buffer::Finalized(part, _)) = old {
                    context.emit(Event::Destroyed(part.exec));
                }
            }
            Record::BufferCommand(added) => {
                let line = self.transfers.take_source(thread);
                match (self.current(thread), self.buffers.get_mut(&{ added.buffer })) {
                    (command, Some(Buffer::Open(open))) => open.append(added, entry, command, line),
                    _ => context.skip_record(),
                }
            }
            Record::BufferFinalized(finalized) => self.finalize(context, thread, finalized),
            Record::BufferUpdated(updated) => match self.buffers.get(&{ updated.buffer }) {
                Some(Buffer::Finalized(part, _)) => context.emit(Event::Updated(part.exec, None)),
                _ => context.skip_record(),
            },
            Record::BufferLaunched(launch) => self.launch(context, thread, launch),
            _ => return false,
        }
        let submission = self.current(thread).filter(|command| command.role == Role::Submission);
        let enclosing = |label| Enclosing { call: 0, label, with_kernel: None };
        context.enclosing.insert(thread, submission.map(|own| enclosing(own.label.clone())));
        true
    }
}

impl Sycl {
    fn current(&self, thread: u32) -> Option<Rc<Command>> {
        self.tasks.get(&thread)?.last()?.command.clone()
    }

    fn finalize(&mut self, context: &mut Context, thread: u32, finalized: &BufferFinalized) {
        let Some(Buffer::Open(buffer)) = self.buffers.remove(&{ finalized.buffer }) else {
            return context.skip_record();
        };
        let exec = ExecId(self.last_finalized.map_or(1, |last| last.exec.0 + 1));
        let part = Part { exec, group: buffer.group };
        let call = Span { start: finalized.start, end: finalized.time };
        let instantiation = buffer.finalize(exec, (thread, call));
        if !instantiation.topology.declarations.is_empty() {
            self.graphs.add_buffer(thread, call.end, exec);
        }
        context.emit(Event::Instantiated(instantiation));
        let sibling = self.last_finalized.replace(part).filter(|last| last.group == part.group);
        sibling.inspect(|last| context.emit(Event::Siblings([last.exec, exec])));
        self.buffers.insert(finalized.buffer, Buffer::Finalized(part, false));
    }

    fn launch(&mut self, context: &mut Context, thread: u32, launch: &BufferLaunched) {
        let (command, buffer) = (self.current(thread), self.buffers.get_mut(&{ launch.buffer }));
        let Some(Buffer::Finalized(part, was_launched)) = buffer else {
            return context.skip_record();
        };
        let outcome = if launch.status == 0 { Outcome::Succeeded } else { Outcome::Failed };
        if outcome == Outcome::Succeeded {
            let whole =
                command.as_ref().map_or(self.graphs.launch_of(thread), |own| own.launch.get());
            self.commands.note_launch(launch.event, *part, whole);
            let is_first = !std::mem::replace(was_launched, true);
            self.parts.launched(context, thread, (*part, is_first), command.as_deref());
            self.graphs.resolve(context);
        }
        let caller = Caller { thread, ..Caller::default() };
        let call = LaunchCall { exec: part.exec, caller, time: launch.start, is_paused: false };
        context
            .emit(Event::OpaqueLaunch(call, LaunchResult::new(launch.time, outcome, Vec::new())));
    }
}
