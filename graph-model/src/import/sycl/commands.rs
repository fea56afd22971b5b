//! The nodes that the runtime announces, and its scheduler's edges between them.

use super::transfers::Target;
use crate::event::{Event, ExecId, Piece};
use crate::import::Context;
use crate::model::{Label, Runtime};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use symbols::{Source, StackId};
use trace_log::record::SyclNode;

/// Edges name recent nodes. Past this many, the older half is forgotten.
const MOST_REMEMBERED: usize = 1 << 16;
pub const LONGEST_HOST_CHAIN: u32 = 64;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Role {
    /// The user's work for a device.
    Submission,
    HostTask,
    /// A host task without a location, as when a graph's launch submits it.
    UnplacedHostTask,
    /// Launches a buffer, moves memory, or stands for an event.
    #[default]
    RuntimesOwn,
}

/// A finalized command buffer: a graph, or a part of one.
#[derive(Clone, Copy, Default)]
pub struct Part {
    pub exec: ExecId,
    /// Equal for buffers that were made one after the other, under the same call stack.
    pub group: u32,
}

/// A host task of a graph whose launches the collector saw.
#[derive(Clone, Copy)]
pub struct Member {
    pub first_part: ExecId,
    pub number: u32,
}

#[derive(Default)]
pub struct Command {
    pub label: Arc<Label>,
    pub role: Role,
    /// The buffer that it was appended to, and its node there.
    pub node: Cell<Option<(u64, u32)>>,
    /// The buffer that it launched, or whose event it stands for.
    pub launched: Cell<Option<Part>>,
    /// The launch of a whole graph that it is a piece of, or 0.
    pub launch: Cell<u64>,
    pub member: Cell<Option<Member>>,
    /// Of a copy or a fill.
    pub target: Cell<Option<Target>>,
    /// Until its task ends. Only unplaced host tasks keep theirs.
    pub before: RefCell<Vec<Rc<Command>>>,
    /// The nearest submissions before it.
    submissions_before: RefCell<BTreeSet<Arc<Label>>>,
    hosts_in_a_row: Cell<u32>,
    pub is_in_graph: Cell<bool>,
    /// Of a host task, once a first launch has reached it.
    pub number: Cell<Option<u32>>,
}

/// A killed program can leave a long row of waiting commands, which recursion would not survive.
impl Drop for Command {
    fn drop(&mut self) {
        let mut rest = self.before.take();
        while let Some(earlier) = rest.pop() {
            rest.extend(Rc::into_inner(earlier).into_iter().flat_map(|last| last.before.take()));
        }
    }
}

/// A map from ids that forgets its oldest entries.
#[derive(Default)]
struct Recent<V>([FxHashMap<u64, V>; 2]);

impl<V> Recent<V> {
    fn insert(&mut self, key: u64, value: V) {
        if self.0[0].len() == MOST_REMEMBERED / 2 {
            self.0[1] = std::mem::take(&mut self.0[0]);
        }
        self.0[0].insert(key, value);
    }

    fn get(&self, key: &u64) -> Option<&V> {
        self.0.iter().find_map(|entries| entries.get(key))
    }
}

#[derive(Default)]
pub struct Commands {
    /// By event and instance, until the task begins. Ids are reused, so edges go by the latest.
    announced: FxHashMap<(u64, u64), Rc<Command>>,
    latest: Recent<Rc<Command>>,
    /// By its event in the Unified Runtime, each launched buffer with the launch of its whole graph.
    launches: Recent<(Part, u64)>,
}

impl Commands {
    /// `launch` is the one that the thread is submitting, or 0.
    pub fn announce(
        &mut self,
        context: &mut Context,
        log: usize,
        node: &SyclNode,
        launch: u64,
    ) -> Rc<Command> {
        let [category, name, function, file] = [node.category, node.name, node.function, node.file]
            .map(|id| context.definitions.text(log, id));
        let given = (node.line > 0 && !file.is_empty()).then_some(Source { file, line: node.line });
        let source =
            given.or_else(|| context.definitions.source(StackId { log, number: node.stack }));
        let operation = category.strip_prefix("memory_transfer_node::");
        let role = match (&*category, &*name) {
            ("command_group_node", "host task") if node.line == 0 => Role::UnplacedHostTask,
            ("command_group_node", "host task") => Role::HostTask,
            (_, "exec command buffer") => Role::RuntimesOwn,
            ("command_group_node", _) => Role::Submission,
            _ if operation.is_some() => Role::Submission,
            _ => Role::RuntimesOwn,
        };
        let event = function.strip_prefix("virtual_node[").and_then(|rest| {
            u64::from_str_radix(rest.strip_suffix(']')?.trim_start_matches("0x"), 16).ok()
        });
        let symbol = operation.map_or(if name.is_empty() { function } else { name }, Into::into);
        let mut command = Command::default();
        (command.label, command.role) =
            (Label { runtime: Runtime::Sycl, symbol, source }.into(), role);
        if let Some(&(part, launch)) = event.and_then(|event| self.launches.get(&event)) {
            (command.launched, command.launch) = (Some(part).into(), launch.into());
        } else if role == Role::UnplacedHostTask || &*command.label.symbol == "exec command buffer"
        {
            command.launch.set(launch);
        }
        let command = Rc::new(command);
        self.latest.insert(node.event, command.clone());
        // An event's node has no task.
        if event.is_none() {
            self.announced.insert((node.event, node.instance), command.clone());
        }
        command
    }

    pub fn latest(&self, event: u64) -> Option<Rc<Command>> {
        self.latest.get(&event).cloned()
    }

    pub fn take_announced(&mut self, key: (u64, u64)) -> Option<Rc<Command>> {
        self.announced.remove(&key)
    }

    pub fn note_launch(&mut self, event: u64, part: Part, launch: u64) {
        self.launches.insert(event, (part, launch));
    }

    pub fn link(&mut self, from: u64, to: u64) {
        let both = self.latest.get(&from).zip(self.latest.get(&to));
        let Some((from, to)) = both.filter(|_| from != to) else { return };
        let inherited = match from.role {
            Role::RuntimesOwn => from.submissions_before.borrow().clone(),
            _ => [from.label.clone()].into(),
        };
        to.submissions_before.borrow_mut().extend(inherited);
        if from.hosts_in_a_row.get() < LONGEST_HOST_CHAIN {
            let in_a_row =
                if from.role == Role::UnplacedHostTask { from.hosts_in_a_row.get() + 1 } else { 0 };
            to.hosts_in_a_row.update(|known| known.max(in_a_row));
            to.before.borrow_mut().push(from.clone());
        }
    }
}

impl Command {
    /// `None` until it has launched its buffer.
    pub fn piece(&self) -> Option<Piece> {
        let host_task = self.member.get().map(|member| Piece::HostTask(member.number));
        host_task.or(self.launched.get().map(|part| Piece::Part(part.exec)))
    }

    /// A task that enqueued nothing built a graph or recorded into one: it is no submission.
    pub fn finish(&self, context: &mut Context, enqueued: bool) {
        let is_host = matches!(self.role, Role::HostTask | Role::UnplacedHostTask)
            && self.member.get().is_none();
        if is_host || self.role == Role::Submission && enqueued && self.node.get().is_none() {
            context.emit(Event::HostWork(self.label.clone(), None, self.submissions_before.take()));
        }
        if self.role != Role::UnplacedHostTask {
            self.before.take();
        }
    }
}
