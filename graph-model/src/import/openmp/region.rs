//! One run of a region, with its tasks.

use crate::model::Span;
use symbols::{Definitions, StackId};
use trace_log::openmp::{ImplicitTask, kind};
use trace_log::record::Dependence;

/// Tasks beyond these are left out of a launch, and its graph says so.
const MOST_TASKS: usize = 100_000;
const MOST_DEPTH: u16 = 256;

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
    pub site: StackId,
    pub flags: u32,
    pub dependences: Vec<Dependence>,
    pub steps: Vec<Step>,
    /// When it ran, and on which thread.
    pub segments: Vec<(Span, u32)>,
    /// The calls by which a target task handed work to a GPU.
    pub handovers: Vec<u64>,
    pub is_waiting: bool,
    pub has_ended: bool,
    parent: usize,
    depth: u16,
}

#[derive(Default)]
pub struct Region {
    /// `None` for the tasks outside all regions, or where regions are not traced.
    pub site: Option<StackId>,
    pub start: u64,
    pub thread: u32,
    /// With an entry for each implicit task between two barriers, if it created any.
    pub tasks: Vec<Task>,
    /// Those entries by thread, for each stretch between barriers.
    pub phases: Vec<std::collections::BTreeMap<u16, usize>>,
    phase: u16,
    running: usize,
    pub are_waits_known: bool,
    pub is_cut: bool,
}

impl Region {
    pub fn new(thread: u32, start: u64, site: Option<StackId>) -> Self {
        Self { site, start, thread, ..Self::default() }
    }

    pub fn root(&mut self, implicit: ImplicitTask, may_add: bool) -> Option<usize> {
        let is_new_phase = self.phases.is_empty() || self.phase != implicit.phase;
        let known = self
            .phases
            .last()
            .filter(|_| !is_new_phase)
            .and_then(|phase| phase.get(&implicit.index));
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
        lines: &mut Definitions,
        parent: usize,
        site: StackId,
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
                [site, self.tasks[last].site].map(|site| lines.source(site))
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

    pub fn handovers(&self) -> impl Iterator<Item = &u64> {
        self.tasks.iter().flat_map(|task| &task.handovers)
    }

    /// For one that the trace leaves open.
    pub fn last_end(&self) -> Option<u64> {
        let ends = self.tasks.iter().filter_map(|task| Some(task.segments.last()?.0.end));
        ends.max().filter(|_| self.has_run_dry())
    }
}
