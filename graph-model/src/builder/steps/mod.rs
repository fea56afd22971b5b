//! Finds a process's steps while its logs are read. It holds one batch of work at a time, so its
//! memory does not grow with the run.

mod cutting;
mod detection;
mod items;
mod measuring;
mod tallying;

pub use items::{Actions, Content, HostCall, Plain, Work, is_collective};

use super::output::Lifetime;
use crate::model::*;
use cutting::Cut;
use detection::{Anchor, FEWEST_STEPS, find_loop};
use measuring::Batch;
use rustc_hash::FxHashMap;
use symbols::Text;
use tallying::Tally;
use trace_log::labels::STEP_MARK;

/// A batch is full with this much work, or with this many dispatches in the lesser amount.
const MOST_WORK: usize = 1 << 16;
const MOST_DISPATCHES: usize = 1 << 17;
const LEAST_WORK: usize = 256;
const MOST_CALLS: usize = 1 << 19;
const MOST_RANGE_NAMES: usize = 20;

#[derive(Default)]
pub struct StepFinder {
    pub actions: Actions,
    pub slows_launch_calls: bool,
    /// By their start.
    work: Vec<Work>,
    dispatches: usize,
    calls: Vec<HostCall>,
    overhang: Vec<(Part, Span)>,
    /// The one that ran last is last.
    loops: Vec<(Anchor, Tally)>,
    ranges: Option<Ranges>,
}

/// The program's own marks of its steps.
#[derive(Default)]
struct Ranges {
    name: Text,
    waiting: Vec<Span>,
    /// A mark begins a step that lasts until the next one.
    last_mark: Option<u64>,
    reached: u64,
    tally: Tally,
}

/// Programs often put the step's number in its name.
fn is_named(text: &str, name: &str) -> bool {
    text.strip_prefix(name).is_some_and(|rest| !rest.contains(char::is_alphabetic))
}

impl StepFinder {
    pub fn new(range: Option<Text>) -> Self {
        Self { ranges: range.map(|name| Ranges { name, ..Ranges::default() }), ..Self::default() }
    }

    pub fn add_work(&mut self, work: Work) {
        self.dispatches += work.dispatches();
        self.work.push(work);
        let has_many = self.dispatches >= MOST_DISPATCHES && self.work.len() >= LEAST_WORK;
        if has_many || self.work.len() >= MOST_WORK || self.dispatches >= 8 * MOST_DISPATCHES {
            self.take_batch(false);
        }
    }

    pub fn add_call(&mut self, call: HostCall) {
        if self.calls.len() == MOST_CALLS {
            self.calls.drain(..MOST_CALLS / 2);
        }
        self.calls.push(call);
    }

    pub fn add_marker(&mut self, process: &mut Process, marker: &Marker) {
        if *marker.text == *STEP_MARK {
            self.ranges
                .get_or_insert_with(|| Ranges { name: marker.text.clone(), ..Ranges::default() });
        }
        let Some(ranges) = &mut self.ranges else { return };
        if !is_named(&marker.text, &ranges.name) {
            if process.range_names.len() < MOST_RANGE_NAMES {
                process
                    .range_names
                    .insert(marker.text.trim_end_matches(char::is_numeric).trim_end().into());
            }
        } else if marker.kind != MarkerKind::Mark {
            ranges.waiting.push(marker.span);
        } else if let Some(start) = ranges.last_mark.replace(marker.span.start) {
            ranges.waiting.push(Span { start, ..marker.span });
        }
    }

    fn take_batch(&mut self, is_last: bool) {
        self.calls.sort_by_key(|call| call.span.end);
        let done =
            if self.ranges.is_some() { self.take_ranges(is_last) } else { self.take_loop(is_last) };
        // What is left must leave room for new work.
        let done = done.max(self.work.len() / 4);
        let next = self.work.get(done).or(self.work.last());
        let needed = next.map_or(0, |own| own.span.start.min(own.called));
        self.calls.drain(..self.calls.partition_point(|call| call.span.end < needed));
        self.dispatches -= self.work.drain(..done).map(|own| own.dispatches()).sum::<usize>();
    }

    fn measure(&mut self, tally: &mut Tally, cuts: &[Cut]) {
        let Self { work, calls, actions, overhang, slows_launch_calls, .. } = self;
        let slows_launch_calls = *slows_launch_calls;
        tally.add(&mut Batch { work, calls, actions, overhang, slows_launch_calls }, cuts);
    }

    /// Returns how much of the work it is done with, as does the next.
    fn take_ranges(&mut self, is_last: bool) -> usize {
        let Some(mut ranges) = self.ranges.take() else { return 0 };
        ranges.waiting.sort_by_key(|range| range.start);
        let last_called = self.work.last().map_or(0, |own| own.called);
        let whole =
            ranges.waiting.iter().take_while(|range| is_last || range.end <= last_called).count();
        let cuts = cutting::by_ranges(&ranges.waiting[..whole], &self.work, &mut ranges.reached);
        ranges.waiting.drain(..whole);
        self.measure(&mut ranges.tally, &cuts);
        self.ranges = Some(ranges);
        cuts.last().map_or(0, |cut| cut.work.end)
    }

    fn take_loop(&mut self, is_last: bool) -> usize {
        let beginnings =
            |anchor| cutting::beginnings(anchor, &self.work, &self.calls, &self.actions);
        let current = self.loops.last().map(|&(anchor, _)| (anchor, beginnings(anchor)));
        let found = find_loop(&self.work, &self.calls, &self.actions).map(|anchor| {
            // Another action of a known loop may happen to come first in this batch.
            let (own, known) = (beginnings(anchor), self.loops.iter().rev().take(8));
            let mut known = known.map(|&(anchor, _)| (anchor, beginnings(anchor)));
            let is_same =
                |(_, theirs): &(_, Vec<usize>)| theirs.len().abs_diff(own.len()) <= own.len() / 4;
            known.find(is_same).unwrap_or((anchor, own))
        });
        // The end of a loop has too few steps to be found, and the loops inside them are not news.
        let goes_on = |(_, own): &(_, Vec<usize>)| {
            (2..FEWEST_STEPS).contains(&own.len()) && own[own.len() - 1] * 3 > self.work.len()
        };
        let found =
            found.filter(|(_, own)| !own.is_empty() && !current.as_ref().is_some_and(goes_on));
        let is_current = |anchor| current.as_ref().is_some_and(|current| current.0 == anchor);
        let (anchor, own) = match (found.filter(|found| !is_current(found.0)), current) {
            (None, None) => return self.work.len() / 2,
            (Some(only), None) | (None, Some(only)) => only,
            (Some(new), Some((old, mut earlier))) => {
                earlier.retain(|&index| index < new.1[0]);
                self.count_steps(old, &earlier, true);
                new
            }
        };
        let Some(&last) = own.last() else { return self.work.len() / 2 };
        let has_ended = is_last || last < self.work.len() / 4;
        self.count_steps(anchor, &own, has_ended);
        if has_ended { self.work.len() / 2 } else { last }
    }

    fn count_steps(&mut self, anchor: Anchor, beginnings: &[usize], has_ended: bool) {
        let known = self.loops.iter().position(|own| own.0 == anchor);
        let mut tally = known.map(|index| self.loops.remove(index).1).unwrap_or_default();
        self.measure(&mut tally, &cutting::between(beginnings, &self.work));
        if has_ended {
            tally.steps.count += u64::from(!beginnings.is_empty());
            self.overhang.clear();
        }
        self.loops.push((anchor, tally));
    }

    /// The loop with the most time. `lifetimes` tell where each graph has ended up.
    pub fn finish(mut self, lifetimes: &[Lifetime]) -> Option<Steps> {
        self.take_batch(true);
        let mut steps = match self.ranges {
            Some(ranges) => {
                let count = ranges.tally.steps.count + u64::from(ranges.last_mark.is_some());
                Steps { range: Some(ranges.name), count, ..ranges.tally.steps }
            }
            None => {
                let time = |steps: &Steps| steps.times.total().unwrap_or(0);
                let mut loops =
                    Vec::from_iter(self.loops.into_iter().map(|(_, tally)| tally.steps));
                loops.sort_by_key(time);
                let main = loops.pop()?;
                Steps { other_loops: loops.iter().map(time).fold(0, u64::saturating_add), ..main }
            }
        };
        steps.actions = self.actions.all;
        steps.has_calls = steps.actions.iter().any(|action| action.kind == ActionKind::Submit);
        steps.resized.retain(|&id| steps.actions[id as usize].kind == ActionKind::Kernel);
        renumber_graphs(&mut steps, lifetimes);
        (steps.times.count() > 0).then_some(steps)
    }
}

fn renumber_graphs(steps: &mut Steps, lifetimes: &[Lifetime]) {
    let moved = lifetimes
        .iter()
        .enumerate()
        .flat_map(|(new, own)| own.indices.iter().map(move |&old| (old, new)));
    let moved = FxHashMap::from_iter(moved);
    let renumber =
        |graph: &mut Option<usize>| *graph = graph.and_then(|old| moved.get(&old).copied());
    steps.actions.iter_mut().for_each(|action| renumber(&mut action.graph));
    let records = steps.slowest.iter_mut().chain([&mut steps.typical]);
    records.flat_map(|step| &mut step.slices).for_each(|slice| renumber(&mut slice.graph));
    let launches = std::mem::take(&mut steps.usual.launches).into_iter();
    steps.usual.launches =
        launches.filter_map(|(old, count)| Some((*moved.get(&old)?, count))).collect();
}
