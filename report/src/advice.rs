//! Findings in sentences, ranked by what they would save.

use crate::loops::{Late, Loop, Shown};
use crate::summary::Summary;
use crate::words::{at, brief, capitalized, counted, duration, list, node, often, percent, who};
use graph_model::{Fault, Finding, Graph, Part, Site};
use std::cmp::Reverse;

pub struct Advice {
    pub fault: Fault,
    /// In nanoseconds: for each step, or for each launch if there are no steps.
    pub saves: u64,
    /// Its part of a step.
    pub share: Option<f64>,
    pub graph: Option<usize>,
    pub nodes: Vec<u32>,
    pub site: Site,
    /// What was seen, and what to do.
    pub evidence: String,
    pub remedy: String,
}

impl Advice {
    pub fn text(&self) -> String {
        format!("{} {}", self.evidence, self.remedy)
    }

    /// `1.20 ms, 35%`.
    pub fn saving(&self) -> String {
        list([duration(self.saves)].into_iter().chain(self.share.map(percent)), 2)
    }
}

fn fusing(saves: &str) -> String {
    format!("Fusing each run into one kernel gains up to {saves}.")
}

/// The graph is launched so often in a step.
fn about_graph(graph: &Graph, number: usize, finding: Finding, launches: f64) -> Advice {
    let Finding { fault, nodes, .. } = finding;
    let saves = (finding.saves as f64 * launches) as u64;
    let nodes_of = || nodes.iter().map(|&id| &graph.nodes[id as usize]);
    let site =
        nodes_of().next().or(graph.nodes.first()).map(|node| node.site()).unwrap_or_default();
    let time =
        duration(nodes_of().filter_map(|node| node.times.median()).fold(0, u64::saturating_add));
    let (gain, place, name) =
        (duration(saves), at(&site), |index: usize| node(graph, nodes[index]));
    let (evidence, remedy) = match fault {
        Fault::SlowNode => (
            format!(
                "{}{place} takes {time} on the critical path of graph {number}.",
                capitalized(&name(0))
            ),
            format!("A faster one gains up to {gain}."),
        ),
        Fault::SlowKernel => (
            format!(
                "Graph {number} runs {}{place} in {}, for {time}.",
                brief(&graph.nodes[nodes[0] as usize].name()),
                counted(nodes.len(), "node")
            ),
            format!("A faster one gains up to {gain}."),
        ),
        Fault::NeedlessEdge => (
            format!(
                "In graph {number}, {} waits for {}{place}, though their parameters have no address in common.",
                name(1),
                name(0)
            ),
            format!(
                "If it need not, and the GPU has room for both, dropping that edge gains up to {gain}."
            ),
        ),
        Fault::TinyKernels => (
            format!(
                "Graph {number} has {} under 5 us in runs, from {}{place} on.",
                counted(nodes.len(), "kernel"),
                name(0)
            ),
            fusing(&gain),
        ),
        Fault::HostNode => (
            format!(
                "In graph {number}, the GPU waits for {}{place}{}.",
                name(0),
                if nodes.len() > 1 { ", and for other host nodes" } else { "" }
            ),
            format!("Doing that work on the GPU, or outside the graph, gains up to {gain}."),
        ),
        _ => (
            format!(
                "Graph {number}, begun{}, is built anew for most launches, while the GPU is idle.",
                if place.is_empty() { " at one place" } else { &place }
            ),
            format!("Keeping one exec gains about {gain}."),
        ),
    };
    Advice { fault, saves, share: None, graph: Some(number), nodes, site, evidence, remedy }
}

fn about_loop(own: Loop, Finding { fault, saves, action, count, .. }: Finding) -> Advice {
    let what = action.map_or("the next work".into(), |id| own.name_and_site(id));
    let (gain, times) = (duration(saves), often(count));
    let (evidence, remedy) = match fault {
        Fault::SlowKernel => (
            format!("The kernel {what} runs {times}, and takes the most time outside graphs."),
            format!("A faster one gains up to {gain}."),
        ),
        Fault::TinyKernels => (
            format!("A step has {count:.0} kernels under 5 us in runs, from {what} on."),
            fusing(&gain),
        ),
        Fault::BlockingCopy => (
            format!("{what} blocks {times}, and the GPU is idle after it."),
            format!("Copying asynchronously, and using the data later, gains up to {gain}."),
        ),
        Fault::BlockingWait => (
            format!("{what} waits {times}, and the GPU is idle after it."),
            format!(
                "If the host does not need the result yet, dropping the wait gains up to {gain}."
            ),
        ),
        Fault::SerialCopy => (
            format!("Copies run while no kernel does, most of all {what}."),
            format!(
                "If their data allow, copying on another stream while kernels run gains up to {gain}."
            ),
        ),
        Fault::NeedlessUpdate => (
            format!(
                "{what} changes no kernel, size, address or argument {times}, while the GPU is idle."
            ),
            format!("Skipping such updates gains about {gain}."),
        ),
        Fault::IdleGpu => {
            let busy = own.steps.usual.busy.iter().map(|(&agent, &ns)| {
                format!(
                    "{} works for {}",
                    own.gpu(agent),
                    duration(own.steps.per_step(ns as f64) as u64)
                )
            });
            (
                format!("The GPUs take turns: {}.", list(busy, 4)),
                format!(
                    "Overlapping {what} with the other's work, as a pipeline does, gains up to {gain}."
                ),
            )
        }
        Fault::NoGraph => (
            format!(
                "The GPU is idle between a step's {count:.0} dispatches outside graphs, from {what} on{}.",
                own.steps.longest_awaited().map_or(String::new(), |id| {
                    format!(", and mostly before {}", own.name_and_site(id))
                })
            ),
            format!("Capturing them in a graph gains up to {gain}."),
        ),
        _ => (
            format!(
                "The loop is host-bound: the GPU is idle while the host works, most of all before {what}."
            ),
            format!("Doing that work while the GPU runs gains up to {gain}."),
        ),
    };
    let action = action.map(|id| own.action(id));
    let graph = action.and_then(|action| action.graph).map(|index| own.first + index);
    let site = action.map(|action| action.site.clone()).unwrap_or_default();
    Advice { fault, saves, share: None, graph, nodes: Vec::new(), site, evidence, remedy }
}

fn about_ranks(shown: &Shown) -> Option<Advice> {
    let Late { rank: late, usual: other, excess } = shown.late?;
    let host = late.steps.median_parts()[Part::Host];
    let usual = |id| {
        let mut alike = other
            .steps
            .usual_actions()
            .filter(|own| other.action(own.0).site == late.action(id).site);
        alike.next().map_or(0.0, |(.., totals)| other.steps.per_step(totals.host_code))
    };
    let excesses = late
        .steps
        .usual_actions()
        .map(|(id, _, own)| (id, late.steps.per_step(own.host_code) - usual(id)));
    let (action, _) = excesses.max_by(|one, other| one.1.total_cmp(&other.1))?;
    Some(Advice {
        fault: Fault::LateRank,
        saves: excess,
        share: None,
        graph: None,
        nodes: Vec::new(),
        site: late.action(action).site.clone(),
        evidence: format!(
            "{} is late in host code, before its call{}: its GPU waits {} for the host, against {}.",
            capitalized(&who(late.process)),
            at(&late.action(action).site),
            duration(host),
            duration(host - excess)
        ),
        remedy: format!("Evening out that work gains up to {}.", duration(excess)),
    })
}

/// For each launch.
pub fn for_graph(summary: &Summary) -> Vec<Advice> {
    scaled(summary, 1.0)
}

fn scaled(summary: &Summary, launches: f64) -> Vec<Advice> {
    let (graph, number) = (summary.graph(), summary.first().number);
    graph
        .findings()
        .into_iter()
        .map(|finding| about_graph(graph, number, finding, launches))
        .collect()
}

/// For each step, the greatest saving first.
pub fn for_loop(shown: &Shown, summaries: &[Summary]) -> Vec<Advice> {
    let (own, step) = (shown.own, shown.own.median());
    let launched = summaries.iter().map(|summary| (summary, own.launches_of(summary)));
    let launched = launched.filter(|&(_, launches)| launches > 0.0);
    let mut all =
        Vec::from_iter(launched.flat_map(|(summary, launches)| scaled(summary, launches)));
    // Tracing slows the calls that build a graph, so a lesser rest may be its doing.
    let building =
        all.iter().filter(|advice| advice.fault == Fault::Rebuild).map(|advice| advice.saves).max();
    let is_late = shown.late.is_some_and(|late| std::ptr::eq(late.rank.process, own.process));
    let is_real = |finding: &Finding| {
        finding.fault != Fault::HostBoundLoop || Some(finding.saves) > building && !is_late
    };
    all.extend(
        own.steps.findings().into_iter().filter(is_real).map(|finding| about_loop(own, finding)),
    );
    all.extend(about_ranks(shown));
    all.retain(|advice| advice.saves >= step / 100);
    for advice in &mut all {
        advice.share = Some((advice.saves as f64 / step.max(1) as f64).min(1.0));
    }
    all.sort_by_key(|advice| Reverse(advice.saves));
    all
}

/// That of all loops, and without any, that of all graphs.
pub fn for_all(loops: &[Shown], summaries: &[Summary]) -> Vec<Advice> {
    let mut all = match loops {
        [] => Vec::from_iter(summaries.iter().flat_map(for_graph)),
        _ => loops.iter().flat_map(|shown| for_loop(shown, summaries)).collect(),
    };
    all.sort_by_key(|advice| Reverse(advice.saves));
    all
}
