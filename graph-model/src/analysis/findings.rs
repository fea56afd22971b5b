//! What to change in a graph, and what that would save in each launch.

use super::{GroupBy, Schedule};
use crate::model::*;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// With fewer launches, nothing is said about the loop around them.
const FEWEST_LAUNCHES: u64 = 5;
/// Of the kernels with most time on the critical path, so many are tried.
const MOST_TRIED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The node that would gain most by taking no time.
    SlowNode,
    /// The same for a kernel that runs from one place several times, or outside graphs.
    SlowKernel,
    /// It joins nodes that have no address in common.
    NeedlessEdge,
    TinyKernels,
    /// The GPU waits for a node that runs on the host.
    HostNode,
    /// The graph is built or instantiated anew for most launches.
    Rebuild,
    /// The GPU is idle until the program calls for more work.
    HostBoundLoop,
    BlockingCopy,
    BlockingWait,
    NeedlessUpdate,
    IdleGpu,
    /// The GPU is idle between dispatches that one graph could hold.
    NoGraph,
    LateRank,
    /// A copy outside graphs runs while no kernel does.
    SerialCopy,
}

impl Fault {
    /// As in the JSON report.
    pub fn name(self) -> &'static str {
        match self {
            Self::SlowNode => "slow_node",
            Self::SlowKernel => "slow_kernel",
            Self::NeedlessEdge => "needless_edge",
            Self::TinyKernels => "tiny_kernels",
            Self::HostNode => "host_node",
            Self::Rebuild => "rebuild",
            Self::HostBoundLoop => "host_bound_loop",
            Self::BlockingCopy => "blocking_copy",
            Self::BlockingWait => "blocking_wait",
            Self::NeedlessUpdate => "needless_update",
            Self::IdleGpu => "idle_gpu",
            Self::NoGraph => "no_graph",
            Self::LateRank => "late_rank",
            Self::SerialCopy => "serial_copy",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub fault: Fault,
    /// The most that mending it gains, in nanoseconds: for each launch of a graph, or each step.
    pub saves: u64,
    /// Where it is in a graph, and where in a step.
    pub nodes: Vec<NodeId>,
    pub action: Option<ActionId>,
    /// How many kernels or calls of a step it is about.
    pub count: f64,
}

impl Finding {
    pub(crate) fn new(fault: Fault, saves: u64, nodes: Vec<NodeId>) -> Self {
        Self { fault, saves, count: nodes.len() as f64, nodes, action: None }
    }

    /// Whether it saves a hundredth of this time.
    pub fn matters_in(&self, ns: u64) -> bool {
        self.saves > 0 && self.saves >= ns / 100
    }
}

/// A graph's median times without the cost of tracing, and its critical path by them.
struct Plan<'a> {
    graph: &'a Graph,
    weights: Vec<u64>,
    schedule: Schedule,
}

impl Plan<'_> {
    fn gain_by(&self, cuts: impl Iterator<Item = (NodeId, u64)>) -> u64 {
        let mut weights = self.weights.clone();
        cuts.for_each(|(id, ns)| weights[id as usize] = weights[id as usize].saturating_sub(ns));
        let best = self.graph.order.path_lengths(&weights, true).into_iter().max().unwrap_or(0);
        self.schedule.best_time.saturating_sub(best.try_into().unwrap_or(u64::MAX))
    }

    fn is_tiny(&self, id: NodeId) -> bool {
        let node = &self.graph.nodes[id as usize];
        node.kind == NodeKind::Kernel
            && node.times.count() > 0
            && self.weights[id as usize] < TINY_KERNEL_NS
    }

    fn all_gaps(&self) -> Option<u64> {
        self.graph.tracing_cost().map(|cost| cost.launch.gaps).or(self
            .graph
            .launch_times
            .gaps
            .median())
    }

    /// They are not timed, so this takes the gaps before the work that follows them.
    fn host_nodes(&self) -> Option<Finding> {
        let (graph, is_host) =
            (self.graph, |&id: &NodeId| self.graph.nodes[id as usize].kind == NodeKind::Host);
        let nodes = Vec::from_iter((0..graph.nodes.len() as NodeId).filter(is_host));
        nodes.first()?;
        let mut is_held = vec![false; graph.order.before.len()];
        for &vertex in graph.order.sorted.as_ref()? {
            let holds = |&from: &NodeId| match graph.nodes.get(from as usize) {
                Some(node) if node.kind == NodeKind::Host => true,
                node => node.is_none_or(|node| node.work_id.is_none()) && is_held[from as usize],
            };
            is_held[vertex as usize] = graph.order.before[vertex as usize].iter().any(holds);
        }
        let gaps = |timeline: &&Timeline| {
            let mut reached = timeline.steps[0].span.start;
            let gap = |step: &Step| {
                let gap = step.span.start.saturating_sub(reached);
                reached = reached.max(step.span.end);
                if step.node.is_some_and(|id| is_held.get(id as usize) == Some(&true)) {
                    gap
                } else {
                    0
                }
            };
            timeline.steps.iter().map(gap).fold(0, u64::saturating_add)
        };
        let gaps =
            Durations::from_iter(graph.launch_times.timelines().iter().map(gaps)).median()?;
        Some(Finding::new(Fault::HostNode, gaps.min(self.all_gaps()?), nodes))
    }

    fn slow_node(&self) -> Option<Finding> {
        let gains = (0..).zip(&self.schedule.gain);
        let (id, &gain) = gains.max_by_key(|&(id, gain): &(NodeId, _)| (gain, Reverse(id)))?;
        Some(Finding::new(Fault::SlowNode, gain, vec![id]))
    }

    fn slow_kernel(&self) -> Option<Finding> {
        let mut groups = FxHashMap::<_, Vec<NodeId>>::default();
        for (id, node) in (0..).zip(&self.graph.nodes) {
            // A tiny kernel can be fused, but hardly made faster.
            if self.weights[id as usize] > 0 && !self.is_tiny(id) {
                groups.entry((node.kind, &node.symbol, &node.source)).or_default().push(id);
            }
        }
        let mut groups = Vec::from_iter(groups.into_values().filter(|nodes| nodes.len() > 1));
        groups.sort_by_cached_key(|nodes| {
            let critical = nodes.iter().filter(|&&id| self.schedule.slack[id as usize] == 0);
            (
                Reverse(critical.map(|&id| self.weights[id as usize]).fold(0, u64::saturating_add)),
                nodes[0],
            )
        });
        let finding = |nodes: Vec<_>| {
            Finding::new(
                Fault::SlowKernel,
                self.gain_by(nodes.iter().map(|&id| (id, u64::MAX))),
                nodes,
            )
        };
        groups.into_iter().take(MOST_TRIED).map(finding).min_by_key(|own| Reverse(own.saves))
    }

    /// Each kernel that is fused into the one before saves its start, and the gap before it.
    fn tiny_kernels(&self) -> Option<Finding> {
        let (graph, order) = (self.graph, &self.graph.order);
        let is_link = |&from: &NodeId, &to: &NodeId| {
            order.after[from as usize] == [to]
                && order.before[to as usize] == [from]
                && self.is_tiny(from)
                && self.is_tiny(to)
        };
        let runs = Vec::from_iter(
            self.schedule.path.chunk_by(is_link).filter(|run| run.len() >= FEWEST_FUSED),
        );
        let nodes = runs.concat();
        let start = nodes.iter().map(|&id| self.weights[id as usize]).min()?.min(MOST_START_NS);
        let links = || runs.iter().flat_map(|run| run.windows(2));
        let starts = self.gain_by(links().map(|link| (link[1], start)));

        let spans = graph.launch_times.timelines().last()?.node_spans(graph.nodes.len());
        let gap = |link: &[NodeId]| {
            Some(spans[link[1] as usize]?.start.saturating_sub(spans[link[0] as usize]?.end))
        };
        let gaps = Durations::from_iter(links().filter_map(gap))
            .median()?
            .saturating_mul(links().count() as u64);
        Some(Finding::new(
            Fault::TinyKernels,
            starts.saturating_add(gaps.min(self.all_gaps()?)),
            nodes,
        ))
    }

    fn findings(&self) -> Vec<Finding> {
        let (kernel, tiny) = (self.slow_kernel(), self.tiny_kernels());
        let is_apart = |node: &Finding| {
            let others = kernel.iter().chain(&tiny).filter(|other| other.saves / 2 > node.saves);
            !others.flat_map(|other| &other.nodes).any(|id| *id == node.nodes[0])
        };
        let node = self.slow_node().filter(is_apart);
        let edge = self.graph.needless_edge(&self.schedule.path, &self.weights);
        let edge = edge
            .map(|((from, to), saves)| Finding::new(Fault::NeedlessEdge, saves, vec![from, to]));
        [node, kernel, tiny, edge, self.host_nodes()].into_iter().flatten().collect()
    }
}

impl Graph {
    fn plan(&self) -> Option<Plan<'_>> {
        Some(Plan { graph: self, schedule: self.schedule()?, weights: self.untraced_medians() })
    }

    fn cost_on_gpu(&self) -> u64 {
        self.tracing_cost().map_or(0, |cost| cost.on_gpu)
    }

    /// The greatest saving first. One inside the graph is withheld if the
    /// [cost of tracing](Self::tracing_cost) is greater.
    pub fn findings(&self) -> Vec<Finding> {
        let (mut findings, cost) =
            (self.plan().map(|plan| plan.findings()).unwrap_or_default(), self.cost_on_gpu());
        findings.retain(|finding| finding.saves > cost);
        findings.extend(self.rebuilds().into_iter().chain(self.slow_without_edges()));
        let launch = self.launch_durations().median().unwrap_or(0);
        findings.retain(|finding| finding.matters_in(launch));
        findings.sort_by_key(|finding| Reverse(finding.saves));
        findings
    }

    /// The node that takes longest, if making it faster gains nothing.
    pub fn longest_off_path(&self) -> Option<NodeId> {
        let Plan { weights, schedule, .. } = self.plan()?;
        let (id, _) =
            (0..).zip(&weights).max_by_key(|&(id, ns): &(NodeId, _)| (ns, Reverse(id)))?;
        (schedule.slack[id as usize] > self.cost_on_gpu()).then_some(id)
    }

    /// With no critical path, a kernel can gain at most its own time.
    fn slow_without_edges(&self) -> Option<Finding> {
        let longest = (!self.runtime.info().reveals_edges).then(|| self.groups(GroupBy::Kernel))?;
        let nodes = longest.into_iter().find(|group| !group.nodes.is_empty())?.nodes;
        let medians = nodes.iter().filter_map(|&id| self.nodes[id as usize].times.median());
        let saves = medians.fold(0, u64::saturating_add).min(self.device_times.median()?);
        Some(Finding::new(Fault::SlowKernel, saves, nodes))
    }

    /// A launch's delay is left out: tracing lengthens it by a time that is not known.
    fn rebuilds(&self) -> Option<Finding> {
        let is_loop = self.runtime.info().has_graph_detail && !self.is_split;
        let is_rebuilt = self.host_waits.count() >= FEWEST_LAUNCHES
            && self.history.builds.count() * 2 > self.launches;
        let wait = self.host_waits.median().filter(|_| is_loop && is_rebuilt)?;
        let wait = wait.saturating_sub(self.history.build_tracing.median()?);
        Some(Finding::new(Fault::Rebuild, self.history.builds.median()?.min(wait), Vec::new()))
    }
}
