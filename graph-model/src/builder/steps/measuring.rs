//! Divides one step's time.

use super::cutting::Cut;
use super::items::{Actions, Content, HostCall, Work};
use crate::model::*;
use std::collections::BTreeMap;

/// Between two nodes of a graph, too, the GPU is idle for up to this long.
const NODE_GAP_NS: u64 = 1000;
/// Until so many launches are over, it is not known whether later ones are timed as wholes.
const FIRST_SAMPLE: u64 = 8;
/// In a timeline with more dispatches, each launch is one bar.
const MOST_SLICES: usize = 20_000;

/// Work by its start, and calls by their end.
pub struct Batch<'a> {
    pub work: &'a [Work],
    pub calls: &'a [HostCall],
    pub actions: &'a mut Actions,
    /// What earlier steps began, and had not finished when the last of them ended.
    pub overhang: &'a mut Vec<(Part, Span)>,
    /// Then the time from a call until its work starts is partly the tracer's.
    pub slows_launch_calls: bool,
}

fn overlap(one: Span, other: Span) -> u64 {
    one.end.min(other.end).saturating_sub(one.start.max(other.start))
}

/// The length of the union of spans that come by their start.
#[derive(Clone, Copy, Default)]
struct Union {
    reached: u64,
    length: u64,
}

impl Union {
    #[inline]
    fn add(&mut self, span: Span, within: Span) {
        let (start, end) =
            (span.start.max(self.reached).max(within.start), span.end.min(within.end));
        self.length += end.saturating_sub(start);
        self.reached = self.reached.max(end);
    }
}

/// `spans` are by their start. The parts of idle time stay 0.
fn divide(spans: &[(Part, Span)], within: Span) -> Parts {
    let mut unions = [Union::default(); Part::Changes as usize];
    for &(part, span) in spans {
        // A loop of a fixed length keeps the unions in registers.
        for (index, union) in unions.iter_mut().enumerate() {
            if index >= part as usize {
                union.add(span, within);
            }
        }
    }
    let (mut parts, mut before) = (Parts::default(), 0);
    for (part, union) in Part::ALL.into_iter().zip(unions) {
        parts[part] = union.length - std::mem::replace(&mut before, union.length);
    }
    parts
}

impl Batch<'_> {
    fn add_spans(&mut self, own: &Work) {
        let (spans, kind) = (&mut *self.overhang, self.actions.kind(own.action));
        let launched = own.graph().and_then(|graph| self.actions.graphs.get(&graph));
        match (&own.content, launched) {
            (Content::Nodes(_, timeline), Some(launched)) => {
                spans.push((Part::Gaps, own.span));
                let (first, part) =
                    (spans.len(), |node| launched.parts.get(node as usize).copied());
                let nodes = timeline.steps.iter();
                spans.extend(
                    nodes.map(|own| (own.node.and_then(part).unwrap_or(Part::Kernels), own.span)),
                );
                let sample = self.actions.samples.entry(own.action).or_default();
                if sample.is_needed || timeline.number < FIRST_SAMPLE {
                    sample.latest = Some(divide(&spans[first..], own.span));
                }
            }
            (Content::Whole(_), _) => {
                let sample = self.actions.samples.entry(own.action).or_default();
                sample.is_needed = true;
                let Some(parts) = sample.latest else {
                    return spans.push((Part::WholeLaunches, own.span));
                };
                // It divides as the launch that was timed by node, whose gaps the tracer widened.
                spans.push((Part::Gaps, own.span));
                let (mut start, scale) =
                    (own.span.start, own.span.duration() as f64 / parts.total() as f64);
                for part in [Part::Kernels, Part::Collectives, Part::Copies] {
                    let end = start.saturating_add((parts[part] as f64 * scale.min(1.0)) as u64);
                    spans.push((part, Span { start: std::mem::replace(&mut start, end), end }));
                }
            }
            _ if kind == ActionKind::Copy => spans.push((Part::Copies, own.span)),
            _ if kind == ActionKind::Collective => spans.push((Part::Collectives, own.span)),
            _ => spans.push((Part::Kernels, own.span)),
        }
    }

    /// Those that end during `span`.
    fn calls_in(&self, span: Span) -> std::ops::Range<usize> {
        let until = |time| self.calls.partition_point(|call| call.span.end < time);
        until(span.start)..until(span.end.max(span.start))
    }

    /// For a time without work on any GPU.
    fn explain_idle(&self, idle: Span, next: Option<&Work>, step: &mut StepRecord) {
        let called = next.map_or(idle.end, |work| work.called.clamp(idle.start, idle.end));
        let (mut blocker, mut changing) = (None, 0);
        let ending = self.calls_in(idle);
        for call in self.calls[ending.start..].iter().take(ending.len() + 1) {
            let part = match self.actions.kind(call.action) {
                ActionKind::Update | ActionKind::NeedlessUpdate | ActionKind::Build => {
                    Part::Changes
                }
                ActionKind::Tracing => Part::Tracing,
                kind => {
                    let has_waited = call.span.start <= idle.start && call.span.end <= called;
                    blocker = blocker.or((kind.is_blocking() && has_waited).then_some(call));
                    continue;
                }
            };
            let ns = overlap(call.span, idle).min(idle.duration() - changing);
            changing += ns;
            step.parts[part] += ns;
            step.totals.actions.entry(call.action).or_default().idle += ns as f64;
        }
        let resumed = blocker.map_or(idle.start, |call| call.span.end);
        let host_code = (called - resumed).saturating_sub(changing);
        if let Some(call) = blocker {
            let end = if self.slows_launch_calls { called } else { idle.end };
            let ns = (end - idle.start).saturating_sub(changing);
            step.totals.actions.entry(call.action).or_default().idle += ns as f64;
            step.totals.host_code_after_waits += host_code;
        }
        if let Some(next) = next {
            step.totals.actions.entry(next.action).or_default().host_code += host_code as f64;
        }
    }

    pub fn measure(&mut self, number: u64, cut: &Cut) -> StepRecord {
        let (work, within) = (&self.work[cut.work.clone()], cut.span);
        let mut reached =
            self.overhang.iter().map(|(_, span)| span.end).fold(within.start, u64::max);
        work.iter().for_each(|own| self.add_spans(own));
        self.overhang.sort_by_key(|(_, span)| span.start);
        let parts = divide(self.overhang, within);
        self.overhang.retain(|(_, span)| span.end > within.end);

        let totals = StepTotals { steps: 1, ..StepTotals::default() };
        let mut step = StepRecord { number, span: within, parts, totals, ..StepRecord::default() };
        let (mut busy, mut any_busy) = (BTreeMap::<u16, Union>::new(), Union::default());
        let (mut tiny, mut last_plain) = (TinyRun::default(), None);
        let mut busy_or_copying = Union::default();
        for own in work {
            let idle = Span { start: reached, end: own.span.start.min(within.end) };
            reached = reached.max(own.span.end);
            let before = step.totals.actions.get(&own.action).map_or(0.0, |own| own.host_code);
            if idle.duration() > 0 {
                self.explain_idle(idle, Some(own), &mut step);
            }
            let since = |start| &self.calls[self.calls_in(Span { start, end: own.called })];
            let blocks = |call: &HostCall| self.actions.kind(call.action).is_blocking();
            let follows_plain = last_plain.is_some_and(|called| !since(called).iter().any(blocks));
            let kind = self.actions.kind(own.action);
            let is_tiny = kind == ActionKind::Kernel && own.span.duration() < TINY_KERNEL_NS;
            if !follows_plain || !is_tiny {
                tiny.end(&mut step.totals);
            }
            if is_tiny {
                tiny.add(own, idle.duration());
            }
            let totals = step.totals.actions.entry(own.action).or_default();
            (totals.count, totals.time) =
                (totals.count + 1.0, totals.time + own.span.duration() as f64);
            if let Content::Plain(plain) = own.content {
                step.totals.uses_default_stream |= plain.is_on_default_stream;
                if follows_plain {
                    totals.host_code = before;
                    totals.capturable_idle += idle.duration().saturating_sub(NODE_GAP_NS) as f64;
                }
            }
            last_plain = matches!(own.content, Content::Plain(_)).then_some(own.called);
            own.graph()
                .into_iter()
                .for_each(|graph| *step.totals.launches.entry(graph).or_default() += 1);
            if let Some(agent) = own.agent.filter(|_| kind != ActionKind::Copy) {
                busy.entry(agent).or_default().add(own.span, within);
                any_busy.add(own.span, within);
                busy_or_copying.add(own.span, within);
            } else if kind == ActionKind::Copy && own.span.duration() >= TINY_KERNEL_NS {
                busy_or_copying.add(own.span, within);
            }
        }
        tiny.end(&mut step.totals);
        if reached < within.end {
            let idle = Span { start: reached, end: within.end };
            self.explain_idle(idle, self.work.get(cut.work.end), &mut step);
        }
        for call in &self.calls[self.calls_in(within)] {
            let totals = step.totals.actions.entry(call.action).or_default();
            (totals.count, totals.time) =
                (totals.count + 1.0, totals.time + call.span.duration() as f64);
        }
        step.totals.busy = busy.into_iter().map(|(agent, union)| (agent, union.length)).collect();
        step.totals.any_busy = any_busy.length;
        step.totals.only_copying = busy_or_copying.length.saturating_sub(any_busy.length);
        step.parts[Part::Host] = within.duration().saturating_sub(step.parts.total());
        step.totals.idle = within.duration().saturating_sub(step.parts.on_gpu());
        step
    }

    /// Gives the step its timeline and its sequence.
    pub fn illustrate(&self, cut: &Cut, step: &mut StepRecord) {
        let work = &self.work[cut.work.clone()];
        let shows_nodes = work.iter().map(Work::dispatches).sum::<usize>() <= MOST_SLICES;
        for own in work {
            let (action, graph) = (own.action, own.graph());
            let slice = |queue, node, span| Slice {
                lane: Lane::Queue(own.agent, queue),
                action,
                graph,
                node,
                span,
            };
            match &own.content {
                Content::Nodes(_, timeline) if shows_nodes => {
                    let nodes = timeline.steps.iter();
                    step.slices.extend(nodes.map(|own| slice(Some(own.queue), own.node, own.span)));
                }
                Content::Plain(plain) => step.slices.push(slice(Some(plain.queue), None, own.span)),
                _ => step.slices.push(slice(None, None, own.span)),
            }
        }
        let ending = self.calls_in(cut.span);
        // A wait that outlasts the step ends a few calls later.
        let calls = self.calls[ending.start..].iter().take(MOST_SLICES.min(ending.len() + 16));
        let slice = |&HostCall { action, thread, span }: &HostCall| Slice {
            lane: Lane::Thread(thread),
            action,
            graph: None,
            node: None,
            span,
        };
        step.slices.extend(calls.filter(|call| call.span.start < cut.span.end).map(slice));

        let waits = self.calls[ending]
            .iter()
            .filter(|call| self.actions.kind(call.action) == ActionKind::Wait);
        let waits = waits.map(|call| (call.span.start, call.action));
        let mut called =
            Vec::from_iter(work.iter().map(|own| (own.called, own.action)).chain(waits));
        called.sort_by_key(|&(time, _)| time);
        step.sequence = called.into_iter().map(|(_, action)| action).collect();
    }
}

/// Tiny kernels outside graphs that follow each other.
#[derive(Default)]
struct TinyRun {
    first: ActionId,
    /// Before each kernel.
    gaps: Vec<u64>,
    shortest: u64,
}

impl TinyRun {
    fn add(&mut self, kernel: &Work, gap: u64) {
        if self.gaps.is_empty() {
            (self.first, self.shortest) = (kernel.action, MOST_START_NS);
        }
        self.gaps.push(gap);
        self.shortest = self.shortest.min(kernel.span.duration());
    }

    fn end(&mut self, totals: &mut StepTotals) {
        if let kernels @ FEWEST_FUSED.. = self.gaps.len() {
            let own = totals.actions.entry(self.first).or_default();
            own.tiny_kernels += kernels as f64;
            let between = &mut self.gaps[1..];
            // A gap far over the usual one is other work of the host's, which fusing leaves.
            let usual = *between.select_nth_unstable((kernels - 2) / 2).1;
            let saving =
                |&gap: &u64| gap.min(usual.saturating_mul(4)) as f64 + self.shortest as f64;
            own.fusing_saves += between.iter().map(saving).sum::<f64>();
        }
        self.gaps.clear();
    }
}
