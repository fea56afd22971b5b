//! What to change in a graph or around it, and what that would save in each launch.

use super::Schedule;
use crate::model::{Graph, NodeId};
use std::cmp::Reverse;

/// With fewer launches, nothing is said about the loop around them.
const FEWEST_LAUNCHES: u64 = 5;
/// A finding other than the slowest node must be this part of a launch and the idle time before it.
const LEAST_PART: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The node that would gain most by taking no time.
    SlowNode(NodeId),
    /// The node that takes longest, though making it faster gains nothing.
    OffPath(NodeId),
    /// It joins nodes that have no address in common.
    NeedlessEdge(NodeId, NodeId),
    /// The GPU is idle until the program calls for the next launch.
    HostBoundLoop,
    /// The graph is built or instantiated anew for most launches.
    Rebuild,
}

impl Fault {
    /// As in the JSON report.
    pub fn name(self) -> &'static str {
        match self {
            Self::SlowNode(_) => "slow_node",
            Self::OffPath(_) => "off_critical_path",
            Self::NeedlessEdge(..) => "needless_edge",
            Self::HostBoundLoop => "host_bound_loop",
            Self::Rebuild => "rebuild",
        }
    }

    pub fn nodes(self) -> Vec<NodeId> {
        match self {
            Self::SlowNode(node) | Self::OffPath(node) => vec![node],
            Self::NeedlessEdge(from, to) => vec![from, to],
            Self::HostBoundLoop | Self::Rebuild => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finding {
    pub fault: Fault,
    /// The most that mending it gains, in nanoseconds for each launch.
    pub saves: u64,
}

impl Graph {
    /// The greatest saving first. One inside the graph is withheld if the
    /// [cost of tracing](Self::tracing_cost) is greater.
    pub fn findings(&self) -> Vec<Finding> {
        let period =
            [self.launch_durations(), &self.idle_times].map(|times| times.median().unwrap_or(0));
        let least = period[0].saturating_add(period[1]) / LEAST_PART;
        let inside = self.schedule().map(|schedule| self.findings_inside(&schedule, least));
        let around =
            self.findings_around().into_iter().flatten().filter(|finding| finding.saves > least);
        let mut findings = Vec::from_iter(inside.into_iter().flatten().chain(around));
        findings.sort_by_key(|finding| Reverse(finding.saves));
        findings
    }

    fn findings_inside(&self, schedule: &Schedule, least: u64) -> Vec<Finding> {
        let (weights, cost) =
            (self.untraced_medians(), self.tracing_cost().map_or(0, |cost| cost.on_gpu));
        let greatest = |values: &[u64]| {
            (0..)
                .zip(values.iter().copied())
                .max_by_key(|&(id, ns): &(NodeId, u64)| (ns, Reverse(id)))
        };
        let slow = greatest(&schedule.gain).filter(|&(_, gain)| gain > cost);
        let off_path =
            greatest(&weights).filter(|&(id, ns)| ns > least && schedule.slack[id as usize] > cost);
        let edge = self
            .needless_edge(&schedule.path, &weights)
            .filter(|&(_, gain)| gain > cost.max(least));
        let all = [
            slow.map(|(id, saves)| Finding { fault: Fault::SlowNode(id), saves }),
            off_path.map(|(id, _)| Finding { fault: Fault::OffPath(id), saves: 0 }),
            edge.map(|((from, to), saves)| Finding { fault: Fault::NeedlessEdge(from, to), saves }),
        ];
        all.into_iter().flatten().collect()
    }

    /// A launch's delay is left out of both: tracing lengthens it by a time that is not known.
    fn findings_around(&self) -> Option<[Finding; 2]> {
        let is_loop = self.runtime.info().has_graph_detail && !self.is_split;
        let wait = self
            .host_waits
            .median()
            .filter(|_| is_loop && self.host_waits.count() >= FEWEST_LAUNCHES)?;
        let is_rebuilt = self.history.builds.count() * 2 > self.launches;
        let [build, tracing] = [&self.history.builds, &self.history.build_tracing]
            .map(|times| times.median().filter(|_| is_rebuilt).unwrap_or(0));
        let wait = wait.saturating_sub(tracing);
        // Tracing slows the calls that build a graph, so a lesser rest may be its doing.
        let rest = Some(wait.saturating_sub(build)).filter(|&rest| rest > build).unwrap_or(0);
        Some([
            Finding { fault: Fault::Rebuild, saves: build.min(wait) },
            Finding { fault: Fault::HostBoundLoop, saves: rest },
        ])
    }
}
