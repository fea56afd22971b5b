//! What a typical step does, and what differs in a slow one.

use super::tandem::{Search, runs};
use crate::model::*;

/// A part of a step's sequence of calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passage {
    Once(ActionId),
    Repeated(usize, Vec<Passage>),
}

fn passages(sequence: &[ActionId]) -> Vec<Passage> {
    let (mut found, mut reached) = (Vec::new(), 0);
    let once = |ids: &[ActionId]| Vec::from_iter(ids.iter().copied().map(Passage::Once));
    for run in runs(sequence, Search::Exact, |_, _| true) {
        let first = run.repeats[0].clone();
        found.extend(once(&sequence[reached..first.start]));
        reached = first.start + first.len() * run.repeats.len();
        found.push(Passage::Repeated(run.repeats.len(), passages(&sequence[first])));
    }
    found.extend(once(&sequence[reached..]));
    found
}

pub struct SlowStep<'a> {
    pub step: &'a StepRecord,
    /// The part that is furthest over its usual time, and by how much.
    pub part: Part,
    pub excess: u64,
    /// The action that accounts for most of that, with how often it occurred beyond the usual.
    pub action: Option<(ActionId, f64)>,
}

impl Steps {
    /// The typical step's calls, in their order.
    pub fn passages(&self) -> Vec<Passage> {
        passages(&self.typical.sequence)
    }

    pub fn slow_count(&self) -> u64 {
        self.times.slow_limit().map_or(0, |limit| self.times.count_above(limit))
    }

    /// The slowest few.
    pub fn slow_steps<'a>(&'a self) -> Vec<SlowStep<'a>> {
        let (limit, usual) = (self.times.slow_limit().unwrap_or(u64::MAX), self.median_parts());
        let explain = |step: &'a StepRecord| {
            let StepRecord { parts, totals, .. } = step;
            let excesses = Part::ALL.map(|part| (parts[part].saturating_sub(usual[part]), part));
            let (excess, part) = excesses.into_iter().max()?;
            let over = |(&id, own): (&ActionId, &ActionTotals)| {
                let (usual, kind) = (
                    self.usual.actions.get(&id).copied().unwrap_or_default(),
                    self.actions[id as usize].kind,
                );
                let time = |own: &ActionTotals| match (part, kind) {
                    (Part::Host, ActionKind::Allocate | ActionKind::Submit) => own.time,
                    (Part::Host, _) if kind.is_blocking() => own.idle,
                    (Part::Host, _) => own.host_code + own.capturable_idle,
                    (Part::Changes, _) if !kind.is_blocking() => own.idle,
                    _ if kind.is_on_gpu() && part < Part::Changes => own.time,
                    _ => 0.0,
                };
                (
                    time(own) - self.per_step(time(&usual)),
                    id,
                    own.count - self.per_step(usual.count),
                )
            };
            // A call that took the time says more than the work that was late for it.
            let mut causes = Vec::from_iter(
                totals.actions.iter().map(over).filter(|own| own.0 > excess as f64 / 2.0),
            );
            causes.sort_by_key(|own| {
                let kind = self.actions[own.1 as usize].kind;
                (kind.is_blocking(), kind.is_on_gpu())
            });
            Some(SlowStep {
                step,
                part,
                excess,
                action: causes.first().map(|&(_, id, more)| (id, more)),
            })
        };
        self.slowest
            .iter()
            .filter(|step| step.span.duration() > limit)
            .filter_map(explain)
            .collect()
    }
}
