//! Follows tasks through their regions and threads.

use super::launches::Launches;
use super::region::{Region, Step, Task};
use crate::event::Event;
use crate::import::Context;
use crate::model::{Label, Runtime, Span, Timing};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use symbols::StackId;
use trace_log::Entry;
use trace_log::openmp::{BEGINS, ImplicitTask, Operation, WAITS_KNOWN, kind};
use trace_log::record::{Dependence, OmpEvent};

/// A region's id, and an index into its tasks.
type Place = (u64, usize);

#[derive(Default)]
struct Thread {
    /// Counted from 1, as threads first run a task.
    number: u32,
    task: Option<Place>,
    since: u64,
    /// The tasks that began the parallel regions that it is in.
    outer: Vec<(Option<Place>, u64)>,
}

#[derive(Default)]
pub struct Tasks {
    regions: FxHashMap<u64, Region>,
    /// Those that have not ended, by id.
    places: FxHashMap<u64, Place>,
    threads: FxHashMap<u32, Thread>,
    working_threads: u32,
    /// Each with its end. The GPU's times may be written down after that.
    ended: VecDeque<(Region, Option<u64>)>,
    launches: Launches,
}

impl Tasks {
    fn task(&mut self, (region, index): Place) -> Option<&mut Task> {
        self.regions.get_mut(&region)?.tasks.get_mut(index)
    }

    /// Counts the time since the thread's last event for the task that it ran, unless that waited.
    fn advance(&mut self, thread: u32, time: u64) {
        let thread = self.threads.entry(thread).or_default();
        let span = Span { start: std::mem::replace(&mut thread.since, time), end: time };
        let Some(place) = thread.task else { return };
        if thread.number == 0 {
            self.working_threads += 1;
            thread.number = self.working_threads;
        }
        let number = thread.number;
        let Some(task) = self.task(place).filter(|task| !task.is_waiting) else { return };
        match task.segments.last_mut() {
            Some((last, own)) if (last.end, *own) == (span.start, number) => last.end = time,
            _ => task.segments.push((span, number)),
        }
    }

    /// The place of a task that creates or waits. An implicit one gets it now, and its region too.
    fn parent(&mut self, id: u64, start: Option<(u32, u64)>) -> Option<Place> {
        let Some(implicit) = ImplicitTask::of(id) else { return self.places.get(&id).copied() };
        if let Some((thread, time)) = start {
            self.regions.entry(implicit.region).or_insert_with(|| Region::new(thread, time, None));
        }
        let root = self.regions.get_mut(&implicit.region)?.root(implicit, start.is_some())?;
        Some((implicit.region, root))
    }

    fn set_waiting(&mut self, entry: &Entry, place: Option<Place>, is_waiting: bool) {
        self.advance(entry.thread, entry.time);
        if let Some(task) = place.and_then(|place| self.task(place)) {
            task.is_waiting = is_waiting;
        }
    }

    pub fn import(
        &mut self,
        context: &mut Context,
        entry: &Entry,
        operation: Operation,
        event: &OmpEvent,
    ) {
        let &OmpEvent { time, id, other, site, kind, marks, .. } = event;
        let (begins, site) = (marks & BEGINS != 0, StackId { log: entry.log, number: site });
        match operation {
            Operation::ParallelBegin => {
                let thread = self.threads.entry(entry.thread).or_default();
                thread.outer.push((thread.task.take(), thread.since));
                self.regions.insert(id, Region::new(entry.thread, time, Some(site)));
            }
            Operation::ParallelEnd => {
                let thread = self.threads.entry(entry.thread).or_default();
                (thread.task, thread.since) = thread.outer.pop().unwrap_or_default();
                self.close(context, id, Some(time));
            }
            Operation::TaskCreate => {
                let parent = self.parent(other, Some((entry.thread, time)));
                let created = parent.and_then(|(region, parent)| {
                    let own = self.regions.get_mut(&region)?;
                    own.are_waits_known = marks & WAITS_KNOWN != 0;
                    Some((region, own.add(&mut context.definitions, parent, site, kind)?))
                });
                self.places.extend(created.map(|place| (id, place)));
                if created.is_some() && kind & kind::TASK_IS_WAIT != 0 {
                    self.set_waiting(entry, parent, true);
                }
            }
            Operation::Dependences => {
                let Some(task) = self.places.get(&id).copied().and_then(|at| self.task(at)) else {
                    return;
                };
                task.dependences.extend(entry.elements::<Dependence>());
            }
            Operation::TaskSchedule => self.switch(entry, id, kind, other),
            Operation::SyncRegionWait if [kind::TASKWAIT, kind::TASKGROUP].contains(&kind) => {
                let place = self.parent(id, None);
                self.set_waiting(entry, place, begins);
            }
            Operation::SyncRegion => {
                let step = match (kind, begins) {
                    (kind::TASKGROUP, true) => Step::GroupBegin,
                    (kind::TASKGROUP, false) => Step::GroupEnd,
                    (kind::TASKWAIT, false) => Step::Wait,
                    _ => return,
                };
                let Some(place @ (region, _)) = self.parent(id, None) else { return };
                self.task(place).into_iter().for_each(|task| task.steps.push(step));
                if !begins && self.regions.get(&region).is_some_and(Region::has_run_dry) {
                    self.close(context, region, Some(time));
                }
            }
            Operation::TargetSubmit | Operation::TargetDataOp if begins => {
                let call =
                    context.enclosing.get(&entry.thread).and_then(|own| Some(own.as_ref()?.call));
                let place = self.threads.get(&entry.thread).and_then(|thread| thread.task);
                let task = place.and_then(|place| self.task(place));
                if let Some((task, call)) =
                    task.filter(|task| task.flags & kind::TASK_IS_TARGET != 0).zip(call)
                {
                    task.handovers.push(call);
                    context.handed_over.insert(call, Default::default());
                }
            }
            // The others bear on no task, and are only calls.
            _ => {}
        }
        let has_all_times = |region: &Region, context: &Context| {
            region
                .handovers()
                .all(|call| context.handed_over.get(call).is_none_or(|own| own.in_flight == 0))
        };
        while let Some((region, end)) =
            self.ended.pop_front_if(|(own, _)| has_all_times(own, context))
        {
            self.launches.add(context, region, end);
        }
    }

    fn switch(&mut self, entry: &Entry, prior: u64, status: u32, next: u64) {
        self.advance(entry.thread, entry.time);
        let ends =
            [kind::TASK_COMPLETE, kind::TASK_CANCELLED, kind::TASK_DETACHED, kind::WAIT_COMPLETE];
        if ends.contains(&status)
            && let Some((region, index)) = self.places.remove(&prior)
            && let Some(region) = self.regions.get_mut(&region)
        {
            region.end_task(index);
        }
        // Fulfilling an event, or the end of a wait, leaves the thread at its task.
        if next != 0 || ends[..3].contains(&status) {
            self.threads.entry(entry.thread).or_default().task = self.places.get(&next).copied();
        }
    }

    fn close(&mut self, context: &mut Context, id: u64, end: Option<u64>) {
        let Some(region) = self.regions.remove(&id) else { return };
        if !region.tasks.is_empty() {
            return self.ended.push_back((region, end));
        }
        // A region without a site is the runtime's own.
        if let Some(site) = region.site.filter(|site| site.number != 0) {
            let (symbol, source) = ("parallel region".into(), context.definitions.source(site));
            let measured = |end| Timing::Measured(Span { start: region.start, end });
            let timing = Some(end.map_or(Timing::Unfinished, measured));
            let label = Label { runtime: Runtime::OpenMp, symbol, source }.into();
            context.emit(Event::HostWork(label, timing, Default::default()));
        }
    }

    pub fn finish(mut self, context: &mut Context) {
        let open = self.regions.iter().map(|(&id, region)| (region.start, id, region.last_end()));
        let mut open = Vec::from_iter(open);
        open.sort_unstable();
        open.into_iter().for_each(|(_, id, end)| self.close(context, id, end));
        self.ended.into_iter().for_each(|(region, end)| self.launches.add(context, region, end))
    }
}
