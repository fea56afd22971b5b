//! Adds a launch to its graph's statistics.

use super::Timeline;
use crate::reader::Shared;
use crate::{Attribution, Counts, Graph, Launch, Outcome, Span, Timing};
use std::sync::Arc;

const MOST_UNFINISHED: usize = 4;

/// A launch that was not seen to end.
#[derive(Clone, Debug)]
pub struct Unfinished {
    pub number: u64,
    pub has_returned: bool,
    /// Those that were not seen to complete, though all before them were.
    pub next_nodes: Vec<u32>,
}

/// What one launch showed of a node.
#[derive(Clone, Copy, Default)]
struct Showing {
    may_have_run: bool,
    measured: u32,
    unmeasured: u32,
    is_missing: bool,
    busy: u64,
}

/// `required` lists the nodes that must have a dispatch, and `accounted` is how many of the
/// launch's dispatches could be theirs.
pub fn count(shared: &mut Shared, launch: &Launch, required: [&[u32]; 2], accounted: usize) {
    let Shared { process, stream_ends, .. } = shared;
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
    graph.count_launch(launch);
    if launch.is_timed_as_whole && launch.outcome == Outcome::Succeeded {
        let (wholes, span) = (&mut graph.whole_launches, launch.whole.and_then(Timing::measured));
        wholes.count += 1;
        wholes.unmeasured += u64::from(launch.whole.is_some() && span.is_none());
        return span.into_iter().for_each(|span| wholes.times.add(span.duration()));
    }
    let mut showings = count_by_node(graph, launch);
    if absent > 0
        && !launch.dispatches.iter().any(|dispatch| dispatch.attribution == Attribution::LaunchOnly)
    {
        for &node in required.into_iter().flatten() {
            let showing = &mut showings[node as usize];
            showing.is_missing |= !showing.may_have_run;
            graph.nodes[node as usize].lost += u64::from(!showing.may_have_run);
        }
    }
    if counts.lost() > 0 || launch.outcome == Outcome::Unreturned {
        graph.note_unfinished(launch, &showings);
    } else if launch.outcome == Outcome::Succeeded
        && let Some(timeline) =
            Timeline::of(launch, |time| stream_ends.latest_until(launch.caller.stream, time))
    {
        graph.device_times.add(timeline.split.busy + timeline.split.gaps);
        graph.count_queue_waits(&timeline);
        graph.launch_times.add(timeline);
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
                showing.is_missing |= lost > 0;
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
            _ => timings
                .filter_map(Timing::measured)
                .for_each(|span| graph.unplaced_times.add(span.duration())),
        }
    }
    for (node, showing) in graph.nodes.iter_mut().zip(&showings).filter(|(_, it)| it.measured > 0) {
        if showing.unmeasured > 0 {
            graph.unplaced_times.add(showing.busy);
            continue;
        }
        node.times.add(showing.busy);
        if launch.number == 0 {
            node.first_time = Some(showing.busy);
        }
    }
    showings
}

impl Graph {
    /// The number of the launch whose call begins now.
    pub(crate) fn begin_launch(&mut self, time: u64) -> u64 {
        self.history.last_launched = Some(time);
        self.launch_calls += 1;
        self.launch_calls - 1
    }

    pub(crate) fn count_launch(&mut self, launch: &Launch) {
        match launch.outcome {
            Outcome::Succeeded => {
                self.launches += 1;
                self.host_times.add(launch.span.duration());
            }
            Outcome::Failed => self.failed_launches += 1,
            Outcome::Unreturned => self.unreturned_launches += 1,
        }
        let spans = launch.dispatches.iter().filter_map(|dispatch| dispatch.timing.measured());
        if let Some(work) = spans.clone().map(Span::duration).reduce(u64::saturating_add) {
            self.work_times.add(work);
        }
        self.active = Some(
            spans
                .chain(launch.whole.and_then(Timing::measured))
                .chain(self.active)
                .fold(launch.span, Span::covering),
        );
    }

    fn note_unfinished(&mut self, launch: &Launch, showings: &[Showing]) {
        self.unfinished_launches += 1;
        if self.unfinished.len() == MOST_UNFINISHED {
            return;
        }
        let is_missing = |&id: &u32| showings[id as usize].is_missing;
        let before = self.work_before();
        let missing = (0..self.nodes.len() as u32).filter(is_missing);
        self.unfinished.push(Unfinished {
            number: launch.number,
            has_returned: launch.outcome != Outcome::Unreturned,
            next_nodes: missing.filter(|&id| !before[id as usize].iter().any(is_missing)).collect(),
        });
    }
}
