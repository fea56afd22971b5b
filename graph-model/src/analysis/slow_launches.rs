//! Why each slow launch was slow.

use crate::model::{Durations, Graph, Timeline};

/// The part of a launch that was furthest over its median.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    Node(u32),
    /// Dispatches whose node is not known, or many nodes by a little each.
    Work,
    Delay,
    Gaps,
}

pub struct SlowLaunch<'a> {
    pub timeline: &'a Timeline,
    pub culprit: Culprit,
    pub excess: u64,
}

impl Graph {
    /// The slowest first. [`LaunchTimes::slow_limit`] lets all be counted.
    pub fn slow_launches(&self) -> Vec<SlowLaunch<'_>> {
        let times = &self.launch_times;
        let over = |ns: u64, usual: &Durations| ns.saturating_sub(usual.median().unwrap_or(ns));
        let medians = std::cell::LazyCell::new(|| self.medians());
        let explain = |timeline: &'_ Timeline| {
            let mut own = vec![0u64; self.nodes.len()];
            for (node, span) in
                timeline.steps.iter().filter_map(|step| Some((step.node?, step.span)))
            {
                own[node as usize] = own[node as usize].saturating_add(span.duration());
            }
            let excesses =
                own.iter().zip(medians.iter()).map(|(ns, usual)| ns.saturating_sub(*usual));
            let worst = (0..).map(Culprit::Node).zip(excesses).max_by_key(|&(_, excess)| excess);
            let busy = over(timeline.split.busy, &times.busy);
            let parts = [
                (Culprit::Delay, over(timeline.split.delay, &times.delay)),
                (Culprit::Gaps, over(timeline.split.gaps, &times.gaps)),
                (Culprit::Work, busy),
            ];
            match parts.into_iter().max_by_key(|&(_, excess)| excess).unwrap_or(parts[2]) {
                work @ (Culprit::Work, _) => {
                    worst.filter(|&(_, excess)| excess > busy / 2).unwrap_or(work)
                }
                other => other,
            }
        };
        let explained = times.slow().map(|timeline| (timeline, explain(timeline)));
        explained
            .map(|(timeline, (culprit, excess))| SlowLaunch { timeline, culprit, excess })
            .collect()
    }
}
