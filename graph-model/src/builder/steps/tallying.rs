//! Adds steps to their loop's statistics.

use super::cutting::Cut;
use super::items::{Content, Work};
use super::measuring::Batch;
use crate::model::*;
use rustc_hash::FxHashMap;

const MOST_SLOWEST: usize = 5;
const MOST_STRETCHES: usize = 400;
/// With fewer steps that tracing left alone, those that were timed by node count too.
const FEWEST_UNDISTURBED: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fitness {
    Undisturbed,
    /// Its launches were timed by node, and those of other steps as wholes.
    ByNode,
    Unmeasured,
}

#[derive(Default)]
pub struct Tally {
    pub steps: Steps,
    has_wholes: bool,
    /// The grids of each kernel outside graphs in a step, as a sum.
    grids: FxHashMap<ActionId, u64>,
}

impl StepTotals {
    fn add(&mut self, other: &Self) {
        self.steps += other.steps;
        other.actions.iter().for_each(|(&id, &own)| *self.actions.entry(id).or_default() += own);
        other
            .launches
            .iter()
            .for_each(|(&graph, own)| *self.launches.entry(graph).or_default() += own);
        for (&agent, &ns) in &other.busy {
            let busy = self.busy.entry(agent).or_default();
            *busy = busy.saturating_add(ns);
        }
        self.idle = self.idle.saturating_add(other.idle);
        self.any_busy = self.any_busy.saturating_add(other.any_busy);
        self.host_code_after_waits =
            self.host_code_after_waits.saturating_add(other.host_code_after_waits);
        self.only_copying = self.only_copying.saturating_add(other.only_copying);
        self.uses_default_stream |= other.uses_default_stream;
    }
}

impl Steps {
    fn chart(&mut self, number: u64, ns: u64) {
        self.stretch_length = self.stretch_length.max(1);
        let join = |one: Stretch, other: &Stretch| Stretch {
            steps: one.steps + other.steps,
            total: one.total.saturating_add(other.total),
            longest: one.longest.max(other.longest),
        };
        while number / self.stretch_length >= MOST_STRETCHES as u64 {
            let pairs = self.stretches.chunks(2);
            self.stretches = pairs.map(|pair| pair.iter().fold(Stretch::default(), join)).collect();
            self.stretch_length *= 2;
        }
        let index = (number / self.stretch_length) as usize;
        self.stretches.resize(self.stretches.len().max(index + 1), Stretch::default());
        self.stretches[index] =
            join(self.stretches[index], &Stretch { steps: 1, total: ns, longest: ns });
    }
}

/// The longest start that ends with a slow step, and of which half the steps are slow.
fn warm_up_length(are_slow: impl Iterator<Item = bool>) -> usize {
    let slow = are_slow.zip(1..).filter(|&(is_slow, _)| is_slow).map(|(_, length)| length);
    slow.zip(1..).filter(|&(length, count)| count * 2 >= length).last().map_or(0, |own| own.0)
}

impl Tally {
    fn note_grids(&mut self, work: &[Work]) {
        let mut grids = FxHashMap::<ActionId, u64>::default();
        for own in work {
            if let Content::Plain(plain) = own.content {
                let sum = grids.entry(own.action).or_default();
                *sum = sum
                    .wrapping_add(plain.grid.into_iter().map(u64::from).fold(1, u64::wrapping_mul));
            }
        }
        let is_resized = |(action, sum): &(&ActionId, &u64)| {
            self.grids.get(action).is_some_and(|old| old != *sum)
        };
        self.steps.resized.extend(grids.iter().filter(is_resized).map(|(&action, _)| action));
        self.grids = grids;
    }

    pub fn add(&mut self, batch: &mut Batch, cuts: &[Cut]) {
        let work = batch.work;
        self.has_wholes |= work.iter().any(|own| matches!(own.content, Content::Whole(_)));
        let of_work = |own: &Work| match own.content {
            Content::Unmeasured => Fitness::Unmeasured,
            Content::Nodes(..) if self.has_wholes => Fitness::ByNode,
            _ => Fitness::Undisturbed,
        };
        let of_step = |cut: &Cut| work[cut.work.clone()].iter().map(of_work).max();
        let fitness =
            Vec::from_iter(cuts.iter().map(|cut| of_step(cut).unwrap_or(Fitness::Undisturbed)));
        let undisturbed = fitness.iter().filter(|&&own| own == Fitness::Undisturbed).count();
        let has_enough = undisturbed + self.steps.times.count() as usize >= FEWEST_UNDISTURBED;
        let worst = if has_enough { Fitness::Undisturbed } else { Fitness::ByNode };

        let timed =
            || cuts.iter().zip(&fitness).filter(|&(_, &own)| own <= worst).map(|(cut, _)| cut);
        let mut known = Durations::from_iter(timed().map(|cut| cut.span.duration()));
        if known.count() < self.steps.times.count().min(64) {
            known.absorb(&self.steps.times);
        }
        let (limit, median) = (known.slow_limit().unwrap_or(u64::MAX), known.median().unwrap_or(0));
        let distance = |span: Span| span.duration().abs_diff(median);

        let mut warm_up = match self.steps.times.count() {
            0 => warm_up_length(timed().map(|cut| cut.span.duration() > limit)),
            _ => 0,
        };
        let typical =
            timed().skip(warm_up).min_by_key(|cut| distance(cut.span)).map(|cut| cut.span);

        for (cut, &own) in cuts.iter().zip(&fitness) {
            let (mut step, ns) = (batch.measure(self.steps.count, cut), cut.span.duration());
            self.steps.count += 1;
            if own > worst {
                continue;
            }
            self.steps.chart(step.number, ns);
            if warm_up > 0 {
                warm_up -= 1;
                self.steps.warm_up.add(ns);
                continue;
            }
            if ns <= limit {
                self.note_grids(&work[cut.work.clone()]);
                self.steps.usual.add(&step.totals);
            }
            let steps = &mut self.steps;
            steps.times.add(ns);
            let (count, parts) = steps.classes.entry(Steps::class_of(ns)).or_default();
            *count += 1;
            parts.add(&step.parts);

            let place = steps.slowest.partition_point(|kept| kept.span.duration() >= ns);
            let is_typical = typical == Some(cut.span) && {
                let median = steps.times.median().filter(|_| steps.typical.totals.steps > 0);
                median.is_none_or(|median| {
                    ns.abs_diff(median) < steps.typical.span.duration().abs_diff(median)
                })
            };
            if is_typical || place == 0 {
                batch.illustrate(cut, &mut step);
            }
            if is_typical {
                steps.typical = step.clone();
            }
            if place < MOST_SLOWEST {
                steps.slowest.truncate(MOST_SLOWEST - 1);
                steps.slowest.insert(place, step);
                steps.slowest.iter_mut().skip(1).for_each(|slower| slower.slices = Vec::new());
            }
        }
    }
}
