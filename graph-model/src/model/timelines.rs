//! Where a launch's time goes, and which launches were slow.

use super::durations::Durations;
use super::work::{Launch, Span};
use std::cmp::Reverse;

/// Timelines are kept for this many launches at the start, and as many of the slowest.
const KEPT: usize = 16;
/// Of a large graph, fewer are kept at the start.
const MOST_EARLY_STEPS: usize = 120_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Host,
    Gap,
    Kernel,
}

impl Bound {
    pub const ALL: [Self; 3] = [Self::Host, Self::Gap, Self::Kernel];

    pub fn name(self) -> &'static str {
        ["host-bound", "gap-bound", "kernel-bound"][self as usize]
    }
}

/// The first three add up to the launch's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split {
    /// Until its first dispatch, from the call or from the end of earlier work on its GPU.
    pub delay: u64,
    /// While at least one dispatch ran.
    pub busy: u64,
    pub gaps: u64,
    /// The part of the gaps in which the launch call had not yet returned, and nothing else ran.
    pub gaps_in_call: u64,
}

impl Split {
    /// `steps` are by their start, and there is one at least.
    fn of(steps: &[Step], start: u64, in_call: Span) -> Self {
        let mut reached = steps[0].span.start;
        let mut split = Self { delay: reached - start, ..Self::default() };
        for &Step { span, .. } in steps {
            split.gaps += span.start.saturating_sub(reached);
            split.gaps_in_call +=
                span.start.min(in_call.end).saturating_sub(reached.max(in_call.start));
            split.busy += span.end.saturating_sub(reached.max(span.start));
            reached = reached.max(span.end);
        }
        split
    }

    pub fn total(self) -> u64 {
        self.delay.saturating_add(self.busy).saturating_add(self.gaps)
    }

    pub fn bound(self) -> Bound {
        let (host, gaps) =
            (self.delay.saturating_add(self.gaps_in_call), self.gaps - self.gaps_in_call);
        if self.busy >= host.max(gaps) {
            Bound::Kernel
        } else if host >= gaps {
            Bound::Host
        } else {
            Bound::Gap
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// If it is known exactly.
    pub node: Option<u32>,
    pub queue: u32,
    pub span: Span,
}

/// One launch, all of whose dispatches were measured.
#[derive(Clone, Debug)]
pub struct Timeline {
    pub number: u64,
    pub call: Span,
    /// Where its delay begins.
    pub start: u64,
    pub split: Split,
    /// By their start.
    pub steps: Vec<Step>,
}

impl Timeline {
    pub(crate) fn of(launch: &Launch) -> Option<Self> {
        let mut steps = Vec::with_capacity(launch.dispatches.len());
        for dispatch in &launch.dispatches {
            let (node, queue) = (dispatch.attribution.exact(), dispatch.command.queue);
            steps.push(Step { node, queue, span: dispatch.timing.measured()? });
        }
        Self::new(launch.number, launch.span, steps)
    }

    pub(crate) fn new(number: u64, call: Span, mut steps: Vec<Step>) -> Option<Self> {
        steps.sort_by_key(|step| step.span.start);
        let start = call.start.min(steps.first()?.span.start);
        Some(Self { number, call, start, split: Split::of(&steps, start, call), steps })
    }

    /// The host did not hold the GPU up while that ran other work: until `busy_until`, and for
    /// the durations of the work that began during the call.
    pub(crate) fn leave_out_other_work(
        &mut self,
        busy_until: u64,
        later: impl Iterator<Item = u64>,
    ) {
        let first = self.steps[0].span.start;
        self.start = self.start.max(busy_until).min(first);
        self.split.delay = first - self.start;
        if self.split.gaps_in_call > 0 {
            self.split =
                Split::of(&self.steps, self.start, Span { start: busy_until, ..self.call });
            self.split.gaps_in_call = later.fold(self.split.gaps_in_call, u64::saturating_sub);
        }
    }

    /// From each node's first start to its last end.
    pub(crate) fn node_spans(&self, nodes: usize) -> Vec<Option<Span>> {
        let mut spans = vec![None::<Span>; nodes];
        for step in &self.steps {
            if let Some(known) = step.node.and_then(|node| spans.get_mut(node as usize)) {
                *known = Some(known.map_or(step.span, |span| span.covering(step.span)));
            }
        }
        spans
    }
}

/// Over the launches after the first, which also loads code and warms caches.
#[derive(Clone, Debug, Default)]
pub struct LaunchTimes {
    pub total: Durations,
    pub delay: Durations,
    pub busy: Durations,
    pub gaps: Durations,
    pub gaps_in_call: Durations,
    /// How many launches had each of [`Bound::ALL`].
    pub bounds: [u64; 3],
    pub first: Option<Timeline>,
    early: Vec<Timeline>,
    /// The slowest first.
    slowest: Vec<Timeline>,
}

impl LaunchTimes {
    fn parts(&mut self) -> [&mut Durations; 5] {
        [&mut self.total, &mut self.delay, &mut self.busy, &mut self.gaps, &mut self.gaps_in_call]
    }

    pub(crate) fn add(&mut self, timeline: &Timeline) {
        if timeline.number == 0 {
            self.first = Some(timeline.clone());
            return;
        }
        let split = timeline.split;
        let own = [split.total(), split.delay, split.busy, split.gaps, split.gaps_in_call];
        self.parts().into_iter().zip(own).for_each(|(part, ns)| part.add(ns));
        self.bounds[split.bound() as usize] += 1;
        if self.early.len() < KEPT && self.early.len() * timeline.steps.len() < MOST_EARLY_STEPS {
            self.early.push(timeline.clone());
        }
        let place = self.slowest.partition_point(|kept| kept.split.total() >= split.total());
        if place < KEPT {
            self.slowest.truncate(KEPT - 1);
            self.slowest.insert(place, timeline.clone());
        }
    }

    /// `other`'s launches are numbered on from `offset`. Its first counts as a later one, unless
    /// both began at once.
    pub(crate) fn absorb(&mut self, other: &Self, offset: Option<u64>) {
        let theirs = [&other.total, &other.delay, &other.busy, &other.gaps, &other.gaps_in_call];
        self.parts().into_iter().zip(theirs).for_each(|(part, other)| part.absorb(other));
        self.bounds = std::array::from_fn(|bound| self.bounds[bound] + other.bounds[bound]);
        let Some(offset) = offset else { return };
        let renumbered =
            |kept: &Timeline| Timeline { number: kept.number + offset, ..kept.clone() };
        self.slowest.extend(other.slowest.iter().map(renumbered));
        self.slowest.sort_by_key(|kept| Reverse(kept.split.total()));
        self.slowest.truncate(KEPT);
        other.first.iter().for_each(|first| self.add(&renumbered(first)));
    }

    pub(crate) fn condense(&mut self) {
        self.parts().into_iter().for_each(Durations::condense);
        self.early = Vec::new();
        self.slowest.truncate(self.slow().count().min(2));
    }

    /// Each part's own, so they need not add up to the median launch.
    pub fn medians(&self) -> Option<Split> {
        let [delay, busy, gaps, gaps_in_call] =
            [&self.delay, &self.busy, &self.gaps, &self.gaps_in_call].map(Durations::median);
        Some(Split { delay: delay?, busy: busy?, gaps: gaps?, gaps_in_call: gaps_in_call? })
    }

    /// The commonest bound, and how many launches had it. It is not the host if the launches were
    /// busy for nine tenths of their time, as when many short ones wait and a few long ones do not.
    pub fn verdict(&self) -> Option<(Bound, u64)> {
        let is_busy = self.busy.total() > self.total.total().map(|total| total / 10 * 9);
        let bounds = Bound::ALL.into_iter().zip(self.bounds).skip(is_busy.into());
        let commonest = bounds.max_by_key(|&(_, count)| count);
        let first = self.first.as_ref().map(|first| (first.split.bound(), 1));
        commonest.filter(|&(_, count)| count > 0).or(first)
    }

    /// A launch that takes longer is slow.
    pub fn slow_limit(&self) -> Option<u64> {
        self.total.slow_limit()
    }

    pub(crate) fn slow(&self) -> impl Iterator<Item = &Timeline> {
        let limit = self.slow_limit().unwrap_or(u64::MAX);
        self.slowest.iter().take_while(move |kept| kept.split.total() > limit)
    }

    /// The first launches and the slow ones, by number.
    pub fn timelines(&self) -> Vec<&Timeline> {
        let mut kept: Vec<_> = self.first.iter().chain(&self.early).chain(self.slow()).collect();
        kept.sort_by_key(|timeline| timeline.number);
        kept.dedup_by_key(|timeline| timeline.number);
        kept
    }
}
