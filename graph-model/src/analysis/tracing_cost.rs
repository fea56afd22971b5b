//! What timing each node adds to a launch, measured against the launches that were timed as wholes.

use crate::model::{Bound, Durations, Graph, Split};

/// With fewer, one exceptional launch could be the median.
const FEWEST_WHOLE_LAUNCHES: u64 = 3;

/// By medians, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TracingCost {
    /// From a launch's first start to its last end.
    pub on_gpu: u64,
    /// Until that start.
    pub in_delay: u64,
    /// A launch without either. The cost is taken from its gaps, and only the rest from its nodes.
    pub launch: Split,
    /// `None` if it depends on where in the launch the cost lies.
    pub bound: Option<Bound>,
}

impl Graph {
    /// `None` unless some launches were timed by node, and some as wholes.
    pub fn tracing_cost(&self) -> Option<TracingCost> {
        let (by_node, wholes) = (self.launch_times.medians()?, &self.whole_launches);
        let time =
            wholes.times.median().filter(|_| wholes.times.count() >= FEWEST_WHOLE_LAUNCHES)?;
        let (delay, slows_calls) =
            (wholes.delays.median()?, self.runtime.info().slows_launch_calls);
        let added = (by_node.busy + by_node.gaps).saturating_sub(time);
        // There, a first node may run at once, and the rest only when the longer call is over.
        let in_call = if slows_calls { added.min(by_node.gaps_in_call) } else { 0 };
        let (on_gpu, in_delay) = (added - in_call, (by_node.delay + in_call).saturating_sub(delay));
        let split = |delay, busy: u64| {
            let gaps = time.saturating_sub(busy);
            let gaps_in_call = if slows_calls { 0 } else { gaps.min(by_node.gaps_in_call) };
            Split { delay, busy: time - gaps, gaps, gaps_in_call }
        };
        let launch = split(delay, by_node.busy);
        let call = self.host_times.median().filter(|_| slows_calls).unwrap_or(0);
        let delays = [delay, delay.saturating_sub(call)];
        let busy_times = [by_node.busy, by_node.busy.saturating_sub(on_gpu)];
        let mut extremes =
            delays.into_iter().flat_map(|delay| busy_times.map(|busy| split(delay, busy)));
        let bound = extremes.all(|other| other.bound() == launch.bound()).then(|| launch.bound());
        Some(TracingCost { on_gpu, in_delay, launch, bound })
    }

    /// What bounds its launches. `None` if nothing was measured, or if tracing could be the cause.
    pub fn verdict(&self) -> Option<Bound> {
        match self.tracing_cost() {
            Some(cost) => cost.bound,
            None => {
                let (bound, _) = self.launch_times.verdict()?;
                (bound == Bound::Kernel || !self.runtime.info().slows_launch_calls).then_some(bound)
            }
        }
    }

    /// From a launch's first start on the GPU to its last end, as little disturbed as it is known.
    pub fn launch_durations(&self) -> &Durations {
        let wholes = &self.whole_launches.times;
        if wholes.count() > 0 { wholes } else { &self.device_times }
    }

    /// Whether only nodes were timed, and a tenth or more of a launch lies where that adds time.
    pub fn may_show_tracing_cost(&self) -> bool {
        let (info, later) = (self.runtime.info(), self.launch_times.total.count());
        let is_exposed = |split: Split| {
            let delay = if info.slows_launch_calls { split.delay } else { 0 };
            split.gaps + delay > split.total() / 10
        };
        info.has_graph_detail
            && self.whole_launches.count == 0
            && later >= 2 * FEWEST_WHOLE_LAUNCHES
            && self.launch_times.medians().is_some_and(is_exposed)
    }

    /// Each node's median, without its share of the cost that the gaps do not account for. No path
    /// through them is longer than a whole launch.
    pub(crate) fn untraced_medians(&self) -> Vec<u64> {
        let medians = self.medians();
        let Some(cost) = self.tracing_cost() else { return medians };
        let longest = self.order.path_lengths(&medians, true).into_iter().max().unwrap_or(0);
        let share = |part: u64, whole: f64| (part as f64 / whole.max(1.0)).min(1.0);
        let busy = share(cost.launch.busy, self.launch_times.busy.median().unwrap_or(0) as f64);
        let scale = busy.min(share(cost.launch.busy + cost.launch.gaps, longest as f64));
        medians.into_iter().map(|ns| (ns as f64 * scale) as u64).collect()
    }
}
