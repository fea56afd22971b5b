//! Host tasks split a graph into several command buffers, and XPTI does not say which belong together.
//! This is for graphs whose `finalize()` the collector did not see, as in logs of version 1.
//! Two buffers count as parts of one graph if they were made one after the other under the same call
//! stack, and a launch ran them with only unplaced host tasks between.

use super::commands::{Command, LONGEST_HOST_CHAIN, Part, Role};
use crate::event::{Event, Piece};
use crate::import::Context;
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Default)]
pub struct Parts {
    /// By thread, until it launches: the stack of its last buffer, and that buffer's group.
    building: FxHashMap<u32, (u32, u32)>,
    groups: u32,
    pub host_tasks: u32,
}

/// A search from one launch, back through the host tasks that it had to wait for.
struct Search<'a> {
    launched: Part,
    /// Only a part's first launch tells the builder what follows what.
    is_first: bool,
    host_tasks: &'a mut u32,
    visited: Vec<Rc<Command>>,
}

impl Parts {
    pub fn group_for(&mut self, thread: u32, stack: u32) -> u32 {
        let same = self.building.get(&thread).filter(|(last, _)| *last == stack && stack != 0);
        self.groups += 1;
        let group = same.map_or(self.groups, |&(_, group)| group);
        self.building.insert(thread, (stack, group));
        group
    }

    /// `command` is the scheduler's, if it launched the part.
    pub fn launched(
        &mut self,
        context: &mut Context,
        thread: u32,
        (launched, is_first): (Part, bool),
        command: Option<&Command>,
    ) {
        self.building.remove(&thread);
        command.inspect(|command| command.launched.set(Some(launched)));
        if let Some(command) = command.filter(|command| command.launch.get() == 0) {
            let (host_tasks, visited) = (&mut self.host_tasks, Vec::new());
            let mut search = Search { launched, is_first, host_tasks, visited };
            search.leads_back(context, command, Piece::Part(launched.exec), 0);
        }
    }
}

impl Search<'_> {
    /// Whether host tasks lead back from `command` to an earlier part of the same graph.
    fn leads_back(
        &mut self,
        context: &mut Context,
        command: &Command,
        later: Piece,
        depth: u32,
    ) -> bool {
        let (Part { exec, group }, mut leads_back) = (self.launched, false);
        for before in command.before.borrow().iter() {
            let earlier = match before.launched.get() {
                Some(part) if part.exec < exec && part.group == group && depth > 0 => {
                    Piece::Part(part.exec)
                }
                None if before.role == Role::UnplacedHostTask && depth < LONGEST_HOST_CHAIN => {
                    if before.number.get().is_none() && self.is_first {
                        *self.host_tasks += 1;
                        before.number.set(Some(*self.host_tasks));
                    }
                    let host_task = Piece::HostTask(before.number.get().unwrap_or(0));
                    let is_visited = self.visited.iter().any(|seen| Rc::ptr_eq(seen, before));
                    if !before.is_in_graph.get() && !is_visited {
                        self.visited.push(before.clone());
                        if self.leads_back(context, before, host_task, depth + 1) {
                            before.is_in_graph.set(true);
                            context.emit(Event::HostWorkWasInGraph(before.label.clone()));
                        }
                    }
                    if !before.is_in_graph.get() {
                        continue;
                    }
                    host_task
                }
                _ => continue,
            };
            leads_back = true;
            if self.is_first {
                context.emit(Event::Follows(exec, [earlier, later]));
            }
        }
        leads_back
    }
}
