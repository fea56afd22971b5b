//! Adds a launch to its graph's statistics.

use crate::event::Missing;
use crate::model::*;
use std::sync::Arc;

const MOST_UNFINISHED: usize = 4;

/// What one launch showed of a node.
#[derive(Clone, Copy, Default)]
struct NodeRun {
    may_have_run: bool,
    is_unmeasured: bool,
    is_missing: bool,
    busy: Option<u64>,
}

/// Gives its timeline if it has one. That is counted later, once the work around it is known.
pub fn count(process: &mut Process, launch: &Launch, missing: &Missing) -> Option<Timeline> {
    let (dispatches, absent) = (&launch.dispatches, missing.dispatches);
    let mut counts = Counts { expected: (dispatches.len() + absent) as u64, ..Counts::default() };
    for dispatch in dispatches.iter().filter(|dispatch| dispatch.timing != Timing::Unfinished) {
        counts.seen += 1;
        process.losses.invalid_times += u64::from(dispatch.timing.measured().is_none());
        match dispatch.attribution {
            Attribution::Exact(_) => counts.exact += 1,
            Attribution::OneOf(_) => counts.among_equals += 1,
            _ => counts.launch_only += 1,
        }
    }
    let Some(graph) = launch.graph.map(|index| &mut process.graphs[index]) else {
        process.graphless += counts;
        return None;
    };
    graph.counts += counts;
    graph.count_launch(launch);
    if launch.is_timed_as_whole && launch.outcome == Outcome::Succeeded {
        let (wholes, span) = (&mut graph.whole_launches, launch.whole.and_then(Timing::measured));
        wholes.count += 1;
        wholes.unmeasured += u64::from(launch.whole.is_some() && span.is_none());
        return None;
    }
    let mut runs = count_by_node(graph, launch);
    if absent > 0 && dispatches.iter().all(|other| other.attribution != Attribution::LaunchOnly) {
        for &node in &missing.candidates {
            let run = &mut runs[node as usize];
            run.is_missing |= !run.may_have_run;
            graph.nodes[node as usize].lost += u64::from(!run.may_have_run);
        }
    }
    if counts.lost() > 0 || launch.outcome == Outcome::Unreturned {
        graph.note_unfinished(launch, &runs);
        return None;
    }
    let timeline = Timeline::of(launch).filter(|_| launch.outcome == Outcome::Succeeded)?;
    graph.count_queue_waits(&timeline);
    Some(timeline)
}

fn count_by_node(graph: &mut Statistics, launch: &Launch) -> Vec<NodeRun> {
    let mut runs = vec![NodeRun::default(); graph.nodes.len()];
    let is_same_group =
        |one: &Dispatch, next: &Dispatch| match (&one.attribution, &next.attribution) {
            (Attribution::OneOf(one), Attribution::OneOf(next)) => Arc::ptr_eq(one, next),
            _ => false,
        };
    for group in launch.dispatches.chunk_by(is_same_group) {
        let timings = group.iter().map(|dispatch| dispatch.timing);
        let lost = timings.clone().filter(|&timing| timing == Timing::Unfinished).count() as u64;
        let durations = timings.filter_map(Timing::measured).map(Span::duration);
        match &group[0].attribution {
            Attribution::Exact(id) => {
                let (node, run) = (&mut graph.nodes[*id as usize], &mut runs[*id as usize]);
                node.lost += lost;
                node.dispatches += 1 - lost;
                run.may_have_run = true;
                run.is_missing |= lost > 0;
                run.is_unmeasured |= group[0].timing.measured().is_none();
                run.busy = durations.chain(run.busy).reduce(u64::saturating_add);
            }
            Attribution::OneOf(nodes) => {
                nodes.iter().for_each(|&node| runs[node as usize].may_have_run = true);
                let equal = graph.equal_nodes.entry(nodes.clone()).or_default();
                equal.lost += lost;
                equal.dispatches += group.len() as u64 - lost;
                durations.for_each(|ns| equal.times.add(ns));
            }
            _ => durations.for_each(|ns| graph.unplaced_times.add(ns)),
        }
    }
    for (node, run) in graph.nodes.iter_mut().zip(&runs) {
        let Some(busy) = run.busy else { continue };
        if run.is_unmeasured {
            graph.unplaced_times.add(busy);
        } else {
            node.times.add(busy);
            node.first_time = node.first_time.or((launch.number == 0).then_some(busy));
        }
    }
    runs
}

impl Graph {
    pub(super) fn count_launch(&mut self, launch: &Launch) {
        match launch.outcome {
            Outcome::Succeeded => {
                self.launches += 1;
                self.host_times.add(launch.span.duration());
            }
            Outcome::Failed => self.failed_launches += 1,
            Outcome::Unreturned => self.unreturned_launches += 1,
        }
        let spans = launch.dispatches.iter().filter_map(|dispatch| dispatch.timing.measured());
        if let Some(work) = spans.map(Span::duration).reduce(u64::saturating_add) {
            self.work_times.add(work);
        }
    }

    fn note_unfinished(&mut self, launch: &Launch, runs: &[NodeRun]) {
        self.unfinished_launches += 1;
        if self.unfinished.len() == MOST_UNFINISHED {
            return;
        }
        let is_missing = |&id: &u32| runs[id as usize].is_missing;
        let before = self.work_before();
        let missing = (0..self.nodes.len() as u32).filter(is_missing);
        self.unfinished.push(Unfinished {
            number: launch.number,
            has_returned: launch.outcome != Outcome::Unreturned,
            next_nodes: missing.filter(|&id| !before[id as usize].iter().any(is_missing)).collect(),
        });
    }
}
