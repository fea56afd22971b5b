//! Cuts a stretch of work into steps.

use super::detection::Anchor;
use super::items::{Actions, HostCall, Work};
use crate::model::Span;
use std::ops::Range;

/// One step.
pub struct Cut {
    /// Indices of its work.
    pub work: Range<usize>,
    pub span: Span,
}

/// The index of each step's first work.
pub fn beginnings(
    anchor: Anchor,
    work: &[Work],
    calls: &[HostCall],
    actions: &Actions,
) -> Vec<usize> {
    if actions.kind(anchor.action).is_on_gpu() {
        let marked = (0..work.len()).filter(|&index| work[index].action == anchor.action);
        return marked.step_by(anchor.stride).collect();
    }
    let waits = calls.iter().filter(|call| call.action == anchor.action).step_by(anchor.stride);
    let mut next = 0;
    let after = |wait: &HostCall| {
        next += work[next..].iter().position(|own| own.called >= wait.span.end)?;
        Some(next)
    };
    let mut beginnings = Vec::from_iter(waits.map_while(after));
    // No wait comes before the first step, and no step after the last wait.
    let Some(usual) =
        beginnings.get(beginnings.len().saturating_sub(1) / 2).map(|&index| work[index].action)
    else {
        return beginnings;
    };
    beginnings.pop_if(|&mut last| work[last].action != usual);
    let first = work[..beginnings[0]].iter().position(|own| own.action == usual);
    beginnings.splice(..0, first);
    beginnings.dedup();
    beginnings
}

/// Each step lasts until the next one's first work begins. So the last is not among these.
pub fn between(beginnings: &[usize], work: &[Work]) -> Vec<Cut> {
    let cut = |pair: &[usize]| Cut {
        work: pair[0]..pair[1],
        span: Span { start: work[pair[0]].span.start, end: work[pair[1]].span.start },
    };
    beginnings.windows(2).map(cut).collect()
}

/// A step has the work that was asked for during its range. It lasts until that is done, and
/// begins no earlier than `reached`, where the step before it ended.
pub fn by_ranges(ranges: &[Span], work: &[Work], reached: &mut u64) -> Vec<Cut> {
    let mut next = 0;
    let cut = |range: &Span| {
        let mut pass = |time| {
            next += work[next..].iter().take_while(|own| own.called < time).count();
            next
        };
        let own = pass(range.start)..pass(range.end);
        let start = range.start.max(*reached);
        *reached =
            work[own.clone()].iter().map(|own| own.span.end).fold(range.end.max(start), u64::max);
        Cut { work: own, span: Span { start, end: *reached } }
    };
    ranges.iter().map(cut).collect()
}
