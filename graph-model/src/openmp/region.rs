//! One run of a region, and the graph that it is a launch of.

use super::edges::Layout;
use crate::analysis::tally;
use crate::reader::Shared;
use crate::{
    Attribution, Caller, Command, Dispatch, Graph, Launch, Node, NodeKind, Outcome, Runtime,
    Source, Span, Timing,
};
use rustc_hash::FxHashMap;
use std::io;
use trace_log::openmp::{ImplicitTask, kind};
use trace_log::record::Dependence;

/// Tasks beyond these are left out of a launch, and its graph says so.
const MOST_TASKS: usize = 100_000;
const MOST_DEPTH: u16 = 256;
const TOO_LARGE: &str = "Tasks were left out: a launch holds 100,000, nested up to 256 deep.";
const WITHOUT_WAITS: &str = "Edges from taskwait and barriers are missing: sync was not traced.";

/// A log, and a stack in it.
pub type Site = (usize, u32);

/// What a task did that bears on the order of its children.
#[derive(Clone, Copy)]
pub enum Step {
    Child(usize),
    Wait,
    GroupBegin,
    GroupEnd,
}

#[derive(Default)]
pub struct Task {
    pub site: Site,
    pub flags: u32,
    pub dependences: Vec<Dependence>,
    pub steps: Vec<Step>,
    /// When it ran, and on which thread.
    pub segments: Vec<(Span, u32)>,
    pub is_waiting: bool,
    has_ended: bool,
    parent: usize,
    depth: u16,
}

pub struct Region {
    /// `None` for the tasks outside all regions, or where regions are not traced.
    pub site: Option<Site>,
    pub start: u64,
    thread: u32,
    /// With an entry for each implicit task between two barriers, if it created any.
    pub tasks: Vec<Task>,
    /// Those entries by thread, for each stretch between barriers.
    pub phases: Vec<std::collections::BTreeMap<u16, usize>>,
    phase: u16,
    running: usize,
    pub are_waits_known: bool,
    is_cut: bool,
}

impl Region {
    pub fn new(thread: u32, start: u64, site: Option<Site>) -> Self {
        let (tasks, phases, phase, running, are_waits_known, is_cut) = Default::default();
        Self { site, start, thread, tasks, phases, phase, running, are_waits_known, is_cut }
    }

    pub fn root(&mut self, implicit: ImplicitTask, may_add: bool) -> Option<usize> {
        let is_new_phase = self.phases.is_empty() || self.phase != implicit.phase;
        let known =
            self.phases.last().filter(|_| !is_new_phase).and_then(|it| it.get(&implicit.index));
        if known.is_some() || !may_add {
            return known.copied();
        }
        self.is_cut |= self.tasks.len() > MOST_TASKS;
        if self.tasks.len() > MOST_TASKS {
            return None;
        }
        self.phases.extend(is_new_phase.then(Default::default));
        self.phase = implicit.phase;
        self.phases.last_mut()?.insert(implicit.index, self.tasks.len());
        self.tasks.push(Task::default());
        Some(self.tasks.len() - 1)
    }

    pub fn add(
        &mut self,
        shared: &mut Shared,
        parent: usize,
        site: Site,
        flags: u32,
    ) -> Option<usize> {
        let (index, depth) = (self.tasks.len(), self.tasks.get(parent)?.depth + 1);
        if index > MOST_TASKS || depth > MOST_DEPTH {
            self.is_cut = true;
            return None;
        }
        self.running += 1;
        // For a task with `if(0)`, the runtime reports the clauses on a wait from the same line.
        let mut dependences = Vec::new();
        if let Some(&Step::Child(last)) = self.tasks[parent].steps.last()
            && flags & (kind::TASK_IS_UNDEFERRED | kind::TASK_IS_WAIT) == kind::TASK_IS_UNDEFERRED
            && self.tasks[last].flags & kind::TASK_IS_WAIT != 0
            && let [Some(own), Some(waits)] =
                [site, self.tasks[last].site].map(|(log, it)| shared.source(log, it))
            && own == waits
        {
            dependences = std::mem::take(&mut self.tasks[last].dependences);
            self.tasks[parent].steps.pop();
        }
        self.tasks[parent].steps.push(Step::Child(index));
        self.tasks.push(Task { site, flags, parent, depth, dependences, ..Task::default() });
        Some(index)
    }

    pub fn end_task(&mut self, index: usize) {
        let Some(task) = self.tasks.get_mut(index) else { return };
        task.has_ended = true;
        self.running = self.running.saturating_sub(1);
        if task.flags & kind::TASK_IS_WAIT != 0 {
            let parent = task.parent;
            self.tasks[parent].is_waiting = false;
        }
    }

    /// Outside regions, a launch ends at a wait that leaves no task.
    pub fn has_run_dry(&self) -> bool {
        self.site.is_none() && self.running == 0
    }

    /// For one that the trace leaves open.
    pub fn last_end(&self) -> Option<u64> {
        let ends = self.tasks.iter().filter_map(|task| Some(task.segments.last()?.0.end));
        ends.max().filter(|_| self.has_run_dry())
    }
}

/// Runs of a region are launches of one graph if their tasks and edges are the same.
type Signature = (Option<Line>, Vec<(NodeKind, &'static str, Line)>, Vec<(u32, u32)>);
/// Inlining and unrolling give one line several sites, so a site counts only where no line is known.
type Line = Result<Source, Site>;

#[derive(Default)]
pub struct Graphs {
    indices: FxHashMap<Signature, usize>,
    firsts: FxHashMap<Line, usize>,
}

impl Graphs {
    fn index_of(&mut self, shared: &mut Shared, region: &Region, layout: &Layout) -> usize {
        let nodes =
            layout.nodes.iter().map(|node| match node.task.map(|index| &region.tasks[index]) {
                // Its call has no line, or that of other code.
                Some(task) if task.flags & kind::TASK_IS_TARGET != 0 => {
                    (NodeKind::Task, node.name, (0, 0))
                }
                Some(task) if task.flags & kind::TASK_IS_WAIT == 0 => {
                    (NodeKind::Task, node.name, task.site)
                }
                task => (NodeKind::Empty, node.name, task.map_or((0, 0), |task| task.site)),
            });
        let nodes = Vec::from_iter(nodes);
        let mut line = |site @ (log, stack): Site| shared.source(log, stack).ok_or(site);
        let lines = nodes.iter().map(|&(kind, name, site)| (kind, name, line(site))).collect();
        let signature = (region.site.map(line), lines, layout.edges.clone());
        *self.indices.entry(signature).or_insert_with_key(|(own, _, edges)| {
            let mut work_ids = 0..;
            let describe = |&(kind, name, (log, site)): &(NodeKind, &str, Site)| Node {
                kind,
                symbol: name.into(),
                source: shared.source(log, site),
                stack: shared.stack(log, site),
                work_id: (kind == NodeKind::Task).then(|| work_ids.next()).flatten(),
                ..Node::default()
            };
            let graph =
                Graph::new(Runtime::OpenMp, nodes.iter().map(describe).collect(), edges.clone());
            let (index, source) = (shared.process.graphs.len(), own.clone().and_then(Result::ok));
            let first = own.clone().map(|line| *self.firsts.entry(line).or_insert(index));
            shared.process.graphs.push(Graph {
                is_timed: true,
                source,
                variant_of: first.filter(|&it| it != index),
                ..graph
            });
            index
        })
    }

    /// A task has a dispatch for each stretch that it ran.
    pub fn launch(
        &mut self,
        shared: &mut Shared,
        region: Region,
        end: Option<u64>,
    ) -> io::Result<()> {
        let layout = Layout::of(&region);
        if layout.nodes.iter().all(|node| node.name == "taskwait") {
            return Ok(());
        }
        let index = self.index_of(shared, &region, &layout);
        let graph = &mut shared.process.graphs[index];
        graph.caveats.extend(region.is_cut.then_some(TOO_LARGE));
        graph.caveats.extend((!region.are_waits_known).then_some(WITHOUT_WAITS));
        let number = graph.begin_launch(region.start);
        if !shared.selection.has_launch(Some(index), number) {
            return Ok(());
        }
        let caller = Caller { thread: region.thread, stream: u32::MAX, ..Caller::default() };
        let mut dispatches = Vec::new();
        for (id, task) in
            (0..).zip(&layout.nodes).filter_map(|(id, node)| Some((id, &region.tasks[node.task?])))
        {
            let measured =
                task.segments.iter().map(|&(span, thread)| (Timing::Measured(span), thread));
            let is_open = !task.has_ended && task.flags & kind::TASK_IS_WAIT == 0;
            dispatches.extend(measured.chain(is_open.then_some((Timing::Unfinished, 0))).map(
                |(timing, queue)| {
                    let command = Command { queue, is_task: true, ..Command::default() };
                    Dispatch {
                        id: shared.next_dispatch_id(),
                        caller: caller.clone(),
                        command,
                        timing,
                        attribution: Attribution::Exact(id),
                    }
                },
            ));
        }
        let span = Span { start: region.start, end: end.unwrap_or(region.start) };
        let outcome = if end.is_some() { Outcome::Succeeded } else { Outcome::Unreturned };
        let launch = Launch {
            graph: Some(index),
            number,
            exec: 0,
            caller,
            span,
            outcome,
            dispatches,
            is_timed_as_whole: false,
            whole: None,
        };
        tally::count(shared, &launch, [&[], &[]], 0);
        shared.sink.launch(&shared.process, &launch)
    }
}
