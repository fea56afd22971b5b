//! Finds the loop in a stretch of a program's work. `docs/steps.md` gives the rules.

use super::items::{Actions, HostCall, Work};
use crate::model::{ActionId, ActionKind};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

pub const FEWEST_STEPS: usize = 5;
/// An action that occurs up to this often in each step can still mark it.
const LONGEST_STRIDE: usize = 8;
/// If this part of the GPU's time is outside an inner loop, the outer one is the step.
const OUTER_PART: u64 = 20;

/// Each `stride`th occurrence of the action begins a step. A blocking call ends one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    pub action: ActionId,
    pub stride: usize,
}

#[derive(Default)]
struct Occurrences {
    /// In the sequence.
    places: Vec<usize>,
    time: u64,
}

/// How many of the `inner` lie between two of the `outer`, if that is nearly always the same.
fn ratio(inner: &[usize], outer: &[usize]) -> Option<usize> {
    let before =
        Vec::from_iter(outer.iter().map(|&place| inner.partition_point(|&own| own < place)));
    let (ratio, count) = commonest(before.windows(2).map(|pair| pair[1] - pair[0]))?;
    let is_regular = count * 5 >= (outer.len() - 1) * 4;
    (is_regular && (count + 1) * ratio * 2 > inner.len()).then_some(ratio)
}

fn commonest<T: Ord>(values: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
}

/// Whether the passes of `inner` that have one of `outer` are as long as the others. Then that only
/// takes another action's place, as when a library chooses its kernel by a size that grows.
fn is_variant(inner: &[usize], outer: &[usize]) -> bool {
    let usual_length = |has_it: bool| {
        let passes = inner.windows(2).filter(|pass| {
            let next = outer.get(outer.partition_point(|&place| place < pass[0]));
            next.is_some_and(|&place| place < pass[1]) == has_it
        });
        commonest(passes.map(|pass| pass[1] - pass[0])).map(|(length, _)| length)
    };
    usual_length(true) == usual_length(false)
}

/// The actions that occur once for each of the first's occurrences.
struct Level<'a> {
    members: Vec<(ActionId, &'a Occurrences)>,
    has_launch: bool,
    has_wait: bool,
}

impl<'a> Level<'a> {
    fn new(of: &Occurrences, all: &'a BTreeMap<ActionId, Occurrences>, actions: &Actions) -> Self {
        let count = of.places.len();
        let is_member = |own: &Occurrences| {
            own.places.len().abs_diff(count) <= 1 + count / 100
                && ratio(&of.places, &own.places) == Some(1)
        };
        let members = all.iter().filter(|(_, own)| std::ptr::eq(*own, of) || is_member(own));
        let members = Vec::from_iter(members.map(|(&id, own)| (id, own)));
        let kinds = || members.iter().map(|&(id, _)| actions.kind(id));
        let has_launch = kinds().any(|kind| kind == ActionKind::Launch);
        Self { has_launch, has_wait: kinds().any(ActionKind::is_blocking), members }
    }

    fn time(&self) -> u64 {
        self.members.iter().map(|(_, own)| own.time).fold(0, u64::saturating_add)
    }

    /// Layers inside a step look like steps between two checkpoints, so this goes by their content.
    fn is_inside(&self, outer: &Self, ratio: usize, all_time: u64) -> bool {
        let only_outer_waits = outer.has_wait && !self.has_wait;
        let [own, theirs] = [self, outer].map(|level| &level.members[0].1.places);
        outer.time() > all_time / OUTER_PART
            || only_outer_waits && (outer.has_launch || !self.has_launch)
            || !self.has_launch && theirs.len() >= ratio && !is_variant(own, theirs)
    }
}

/// The least stride at which most steps have the same content.
fn stride(sequence: &[ActionId], places: &[usize]) -> Option<usize> {
    let content = |bounds: &[usize]| {
        let hash = |action| rustc_hash::FxBuildHasher.hash_one(action).wrapping_pow(3);
        sequence[bounds[0]..bounds[1]].iter().map(hash).fold(0, u64::wrapping_add)
    };
    let contents = Vec::from_iter(places.windows(2).map(content));
    (1..=LONGEST_STRIDE.min(places.len() / FEWEST_STEPS)).find(|&stride| {
        let steps = contents.chunks_exact(stride);
        let count = steps.len();
        let sums = steps.map(|own| own.iter().copied().fold(0, u64::wrapping_add));
        commonest(sums).is_some_and(|(_, alike)| alike * 3 >= count * 2)
    })
}

pub fn find_loop(work: &[Work], calls: &[HostCall], actions: &Actions) -> Option<Anchor> {
    let mut totals = FxHashMap::<_, (usize, u64)>::default();
    for own in work {
        let (count, time) = totals.entry((own.action, own.thread)).or_default();
        (*count, *time) = (*count + 1, time.saturating_add(own.span.duration()));
    }
    // Loading a model takes many long copies, and is not the loop.
    let recurring = totals.into_iter().filter(|(_, (count, _))| *count >= FEWEST_STEPS);
    let ((heaviest, thread), _) = recurring.max_by_key(|&(key @ (action, _), (_, time))| {
        (actions.kind(action) != ActionKind::Copy, time, Reverse(key))
    })?;

    // One thread's order of calls is the same in each step, and that of the GPU's queues is not.
    let on_gpu = work.iter().map(|own| (own.thread, own.called, own.action, own.span.duration()));
    let waits = calls.iter().filter(|call| actions.kind(call.action).is_blocking());
    let waits = waits.map(|call| (call.thread, call.span.end, call.action, 0));
    let mut called = Vec::from_iter(on_gpu.chain(waits).filter(|own| own.0 == thread));
    called.sort_by_key(|&(_, time, ..)| time);
    let mut all = BTreeMap::<ActionId, Occurrences>::new();
    for (place, &(.., action, time)) in called.iter().enumerate() {
        let own = all.entry(action).or_default();
        own.places.push(place);
        own.time = own.time.saturating_add(time);
    }
    all.retain(|_, own| own.places.len() >= FEWEST_STEPS);

    let all_time = all.values().map(|own| own.time).fold(0, u64::saturating_add);
    let mut inner = &all[&heaviest];
    let mut level = Level::new(inner, &all, actions);
    let mut rarer = Vec::from_iter(all.values());
    rarer.sort_by_key(|own| Reverse(own.places.len()));
    let mut tried = 0;
    for outer in rarer {
        let is_new = outer.places.len() != tried && outer.places.len() < inner.places.len();
        if let Some(ratio @ 2..) = is_new.then(|| ratio(&inner.places, &outer.places)).flatten() {
            let outer_level = Level::new(outer, &all, actions);
            tried = outer.places.len();
            if level.is_inside(&outer_level, ratio, all_time) {
                (inner, level) = (outer, outer_level);
            }
        }
    }
    // One that occurs more often than the others does so before the loop too.
    let fewest = level.members.iter().map(|(_, own)| own.places.len()).min()?;
    let members = level.members.iter().filter(|(_, own)| own.places.len() <= fewest + 1);
    let (waits, on_gpu): (Vec<_>, Vec<_>) =
        members.partition(|(id, _)| actions.kind(*id).is_blocking());
    let first_on_gpu = on_gpu.into_iter().min_by_key(|(_, own)| own.places[0]);
    let last_wait = waits.into_iter().max_by_key(|(_, own)| own.places[0]);
    let sequence = Vec::from_iter(called.iter().map(|&(.., action, _)| action));
    // A step that begins with an inner loop is marked by the wait that ends it.
    let precedes_inner_loop = |(_, wait): &(ActionId, &Occurrences)| {
        let mut later = sequence[wait.places[wait.places.len() / 2]..].iter();
        let next = later.find(|&&id| actions.kind(id).is_on_gpu());
        next.and_then(|id| all.get(id)).is_some_and(|next| next.places.len() > fewest * 3 / 2)
    };
    let (action, first) = last_wait.filter(precedes_inner_loop).or(first_on_gpu).or(last_wait)?;
    let waits_often = all.iter().any(|(&id, own)| {
        actions.kind(id).is_blocking() && ratio(&own.places, &inner.places) > Some(1)
    });
    // Where other work comes and goes, a launch or a wait in each pass is evidence enough.
    let is_marked = level.members.len() > 1 && (level.has_launch || level.has_wait || waits_often);
    let stride = if is_marked { 1 } else { stride(&sequence, &first.places)? };
    Some(Anchor { action, stride })
}
