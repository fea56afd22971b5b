//! Graphs whose `finalize()` and launches the collector saw. Whatever a launch submits is a piece
//! of its graph: a command buffer, or a host task.

use super::commands::{Command, Member};
use crate::event::{Event, ExecId, Piece};
use crate::import::Context;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;

/// The scheduler leaves out an edge from work that has ended, so those of several launches are joined.
const LAUNCHES_FOR_EDGES: u32 = 64;

/// A graph with a command buffer that has nodes.
struct Whole {
    first_part: ExecId,
    launches: u32,
    /// The number of each, in the order in which a launch submits them.
    host_tasks: Vec<u32>,
    edges: FxHashSet<[Piece; 2]>,
}

type Shared = Rc<RefCell<Whole>>;

struct Launching {
    whole: Shared,
    launch: u64,
    host_tasks: usize,
}

#[derive(Default)]
pub struct Graphs {
    /// By handle.
    wholes: FxHashMap<u64, Shared>,
    /// By thread, as is the next: its buffers with nodes that no graph has claimed, with their times.
    finalized: FxHashMap<u32, Vec<(u64, ExecId)>>,
    launching: FxHashMap<u32, Launching>,
    launches: u64,
    /// Edges from or to a command that has not yet shown which buffer it launches.
    unresolved: Vec<(Shared, [Rc<Command>; 2])>,
    /// The host tasks whose line is known.
    placed: FxHashSet<u32>,
}

impl Graphs {
    pub fn add_buffer(&mut self, thread: u32, time: u64, exec: ExecId) {
        self.finalized.entry(thread).or_default().push((time, exec));
    }

    pub fn finalize(&mut self, context: &mut Context, thread: u32, graph: u64, start: u64) {
        let buffers = self.finalized.remove(&thread).unwrap_or_default().into_iter();
        let parts =
            Vec::from_iter(buffers.filter(|&(time, _)| time >= start).map(|(_, exec)| exec));
        self.wholes.remove(&graph);
        let Some(&first_part) = parts.first() else { return };
        let whole =
            Whole { first_part, launches: 0, host_tasks: Vec::new(), edges: Default::default() };
        self.wholes.insert(graph, Rc::new(whole.into()));
        if parts.len() > 1 {
            context.emit(Event::Parts(parts));
        }
    }

    /// With a graph that is not known, such as 0, the thread's launch ends.
    pub fn begin_launch(&mut self, thread: u32, graph: u64) {
        self.launching.remove(&thread);
        if let Some(whole) = self.wholes.get(&graph).cloned() {
            whole.borrow_mut().launches += 1;
            self.launches += 1;
            self.launching
                .insert(thread, Launching { whole, launch: self.launches, host_tasks: 0 });
        }
    }

    /// The launch that the thread is submitting, or 0.
    pub fn launch_of(&self, thread: u32) -> u64 {
        self.launching.get(&thread).map_or(0, |launching| launching.launch)
    }

    /// Makes a host task a piece of the thread's launch, if there is one. `numbers` counts host tasks.
    pub fn take_host_task(
        &mut self,
        context: &mut Context,
        thread: u32,
        numbers: &mut u32,
    ) -> Option<Member> {
        let launching = self.launching.get_mut(&thread)?;
        let mut whole = launching.whole.borrow_mut();
        if launching.host_tasks == whole.host_tasks.len() {
            *numbers += 1;
            whole.host_tasks.push(*numbers);
            context.emit(Event::HostTask(whole.first_part, *numbers, None));
        }
        launching.host_tasks += 1;
        Some(Member {
            first_part: whole.first_part,
            number: whole.host_tasks[launching.host_tasks - 1],
        })
    }

    pub fn place_host_task(
        &mut self,
        context: &mut Context,
        member: Member,
        stack: symbols::StackId,
    ) {
        if self.placed.insert(member.number) {
            let source = context.definitions.source(stack);
            context.emit(Event::HostTask(member.first_part, member.number, source));
        }
    }

    pub fn link(&mut self, context: &mut Context, thread: u32, ends: [Rc<Command>; 2]) {
        let Some(Launching { whole, launch, .. }) = self.launching.get(&thread) else { return };
        if whole.borrow().launches <= LAUNCHES_FOR_EDGES
            && ends.iter().all(|end| end.launch.get() == *launch)
        {
            self.unresolved.push((whole.clone(), ends));
            self.resolve(context);
        }
    }

    /// For when a command may have shown its buffer.
    pub fn resolve(&mut self, context: &mut Context) {
        self.unresolved.retain(|(whole, ends)| {
            let [Some(earlier), Some(later)] = ends.each_ref().map(|end| end.piece()) else {
                return true;
            };
            let mut whole = whole.borrow_mut();
            if earlier != later && whole.edges.insert([earlier, later]) {
                context.emit(Event::Follows(whole.first_part, [earlier, later]));
            }
            false
        });
    }
}
