//! Adds a launch to its graph's statistics.

use crate::{Attribution, Counts, Graph, Launch, Outcome, Process, Span, Timing};
use std::sync::Arc;

/// What one launch showed of a node.
#[derive(Clone, Copy, Default)]
struct Showing {
    may_have_run: bool,
    measured: u32,
    unmeasured: u32,
    busy: u64,
}

/// `required` lists the nodes that must have a dispatch, and `accounted` is how many of the
/// launch's dispatches could be theirs.
pub fn count(process: &mut Process, launch: &Launch, required: [&[u32]; 2], accounted: usize) {
    let absent = required.iter().map(|nodes| nodes.len()).sum::<usize>().saturating_sub(accounted);
    let mut counts =
        Counts { expected: (launch.dispatches.len() + absent) as u64, ..Counts::default() };
    for dispatch in
        launch.dispatches.iter().filter(|dispatch| dispatch.timing != Timing::Unfinished)
    {
        counts.seen += 1;
        process.losses.invalid_times += u64::from(dispatch.timing.measured().is_none());
        match dispatch.attribution {
            Attribution::Exact(_) => counts.exact += 1,
            Attribution::OneOf(_) => counts.among_equals += 1,
            _ => counts.launch_only += 1,
        }
    }
    let Some(graph) = launch.graph.map(|index| &mut process.graphs[index]) else {
        process.graphless = [process.graphless, counts].into_iter().sum();
        return;
    };
    graph.counts = [graph.counts, counts].into_iter().sum();
    graph.count_launch(launch.outcome, launch.span);
    let showings = count_by_node(graph, launch);
    if absent > 0
        && !launch.dispatches.iter().any(|dispatch| dispatch.attribution == Attribution::LaunchOnly)
    {
        for &node in required.into_iter().flatten() {
            graph.nodes[node as usize].lost += u64::from(!showings[node as usize].may_have_run);
        }
    }
    let spans = launch.dispatches.iter().map(|dispatch| dispatch.timing.measured());
    let whole = spans.reduce(|all, next| Some(all?.covering(next?))).flatten();
    if let Some(span) = whole.filter(|_| absent == 0 && launch.outcome == Outcome::Succeeded) {
        graph.device_times.add(span.duration());
    }
}

fn count_by_node(graph: &mut Graph, launch: &Launch) -> Vec<Showing> {
    let mut showings = vec![Showing::default(); graph.nodes.len()];
    let is_same_group = |left: &Attribution, right: &Attribution| match (left, right) {
        (Attribution::OneOf(left), Attribution::OneOf(right)) => Arc::ptr_eq(left, right),
        _ => false,
    };
    for run in launch
        .dispatches
        .chunk_by(|left, right| is_same_group(&left.attribution, &right.attribution))
    {
        let timings = run.iter().map(|dispatch| dispatch.timing);
        let lost = timings.clone().filter(|&timing| timing == Timing::Unfinished).count() as u64;
        match &run[0].attribution {
            Attribution::Exact(id) => {
                let (node, showing) = (&mut graph.nodes[*id as usize], &mut showings[*id as usize]);
                node.lost += lost;
                node.dispatches += 1 - lost;
                showing.may_have_run = true;
                match run[0].timing.measured() {
                    Some(span) => {
                        (showing.measured, showing.busy) =
                            (showing.measured + 1, showing.busy.saturating_add(span.duration()))
                    }
                    None => showing.unmeasured += 1,
                }
            }
            Attribution::OneOf(nodes) => {
                nodes.iter().for_each(|&node| showings[node as usize].may_have_run = true);
                let equal = graph.equal_nodes.entry(nodes.clone()).or_default();
                equal.lost += lost;
                equal.dispatches += run.len() as u64 - lost;
                timings
                    .filter_map(Timing::measured)
                    .for_each(|span| equal.times.add(span.duration()));
            }
            _ => {}
        }
    }
    for (node, showing) in graph.nodes.iter_mut().zip(&showings) {
        if showing.measured > 0 && showing.unmeasured == 0 {
            node.times.add(showing.busy);
        }
    }
    showings
}

impl Graph {
    pub(crate) fn count_launch(&mut self, outcome: Outcome, call: Span) {
        match outcome {
            Outcome::Succeeded => {
                self.launches += 1;
                self.host_times.add(call.duration());
            }
            Outcome::Failed => self.failed_launches += 1,
            Outcome::Unreturned => self.unreturned_launches += 1,
        }
    }
}
