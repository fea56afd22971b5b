//! What the page shows beyond the JSON report.

use crate::answers::{Answer, answers, queue_waits, title};
use crate::diff::DiffData;
use crate::json::{Finding, GraphFields, Steps, Times};
use crate::loops::{Loop, Shown};
use crate::summary::Summary;
use crate::words::{at, brief, site, who};
use crate::{Detail, Numbered, Report, advice, completeness, step_answers, tables};
use graph_model::{GroupBy, Lane, StepRecord, names};
use serde::Serialize;
use std::collections::BTreeSet;

/// Of many processes, only so many have their steps and their work outside graphs shown.
const MOST_PROCESSES: usize = 16;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PageData<'a> {
    command: Option<String>,
    is_whole: bool,
    completeness: Vec<String>,
    group_by: Option<&'static str>,
    loops: Vec<PageLoop<'a>>,
    graphs: Vec<Graph<'a>>,
    outside_graphs: Vec<Outside>,
    diff: Option<DiffData<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Graph<'a> {
    #[serde(flatten)]
    fields: GraphFields<'a>,
    title: String,
    process: String,
    lane: &'a str,
    answers: Vec<Answer>,
    /// The sentences about queues that the answers leave out.
    more_queue_waits: Vec<String>,
    /// The numbers of the later graphs that count here too.
    rebuilt_as: &'a [usize],
    /// For each of `blocks`, the nodes of each of its boxes.
    folds: Vec<Fold>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Fold {
    boxes: Vec<Vec<u32>>,
    is_large: bool,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct PageLoop<'a> {
    #[serde(flatten)]
    fields: Steps<'a>,
    title: String,
    process: String,
    answers: Vec<Answer>,
    findings: Vec<Finding>,
    part_names: Vec<[&'static str; 2]>,
    timelines: Vec<StepTimeline>,
}

/// Its last six lists are columns.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct StepTimeline {
    step: u64,
    role: &'static str,
    time_ns: u64,
    lanes: Vec<String>,
    /// The name and the kind of each.
    actions: Vec<[String; 2]>,
    lane: Vec<usize>,
    action: Vec<usize>,
    graph: Vec<Option<usize>>,
    node: Vec<Option<u32>>,
    start_ns: Vec<i64>,
    duration_ns: Vec<u64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Outside {
    process: String,
    name: String,
    full_name: String,
    place: String,
    count: u64,
    time_ns: Option<Times>,
}

impl StepTimeline {
    fn new(own: Loop, role: &'static str, step: &StepRecord) -> Self {
        let slices = || step.slices.iter();
        let lanes = Vec::from_iter(BTreeSet::from_iter(slices().map(|slice| slice.lane)));
        let actions = Vec::from_iter(BTreeSet::from_iter(slices().map(|slice| slice.action)));
        let lane_name = |lane: &Lane| match *lane {
            Lane::Thread(thread) => format!("host thread {thread}"),
            Lane::Queue(agent, queue) => {
                let gpu = agent.map_or("a GPU".into(), |agent| own.gpu(agent));
                match queue {
                    None => format!("{gpu}, launches"),
                    Some(0) => format!("{gpu}, DMA engines"),
                    Some(queue) => format!("{gpu}, queue {queue}"),
                }
            }
        };
        let action = |&id: &u32| {
            [own.name(id) + &at(&own.action(id).site), own.action(id).kind.name().into()]
        };
        Self {
            step: step.number,
            role,
            time_ns: step.span.duration(),
            lane: slices().map(|slice| lanes.partition_point(|&lane| lane < slice.lane)).collect(),
            action: slices()
                .map(|slice| actions.partition_point(|&id| id < slice.action))
                .collect(),
            graph: slices().map(|slice| Some(own.first + slice.graph?)).collect(),
            node: slices().map(|slice| slice.node).collect(),
            start_ns: slices()
                .map(|slice| slice.span.start.wrapping_sub(step.span.start) as i64)
                .collect(),
            duration_ns: slices().map(|slice| slice.span.duration()).collect(),
            lanes: lanes.iter().map(lane_name).collect(),
            actions: actions.iter().map(action).collect(),
        }
    }
}

impl<'a> PageLoop<'a> {
    fn new(shown: &Shown<'a>, summaries: &[Summary]) -> Self {
        let steps = shown.own.steps;
        let kept = [("typical", &steps.typical)]
            .into_iter()
            .chain(steps.slowest.first().map(|step| ("slowest", step)));
        let drawn = kept.filter(|(_, step)| !step.slices.is_empty());
        Self {
            fields: Steps::new(shown, summaries),
            title: step_answers::title(shown),
            process: who(shown.own.process),
            answers: step_answers::answers(shown, summaries, Detail::Full),
            findings: advice::for_loop(shown, summaries).into_iter().map(Finding::from).collect(),
            part_names: graph_model::Part::ALL
                .map(|part| [part.name(), step_answers::part_name(part)])
                .into(),
            timelines: drawn.map(|(role, step)| StepTimeline::new(shown.own, role, step)).collect(),
        }
    }
}

impl<'a> Graph<'a> {
    fn new(summary: &'a Summary, loops: &[Shown]) -> Self {
        let is_ranked = loops.iter().any(|shown| shown.own.launches_of(summary) > 0.0);
        let (graph, answers) = (summary.graph(), answers(summary, Detail::Summary, is_ranked));
        let mut more_queue_waits = queue_waits(graph, usize::MAX);
        let shown = answers
            .iter()
            .find(|(topic, _)| *topic == "Queues")
            .map_or(0, |(_, own)| own.len() - 1);
        more_queue_waits.pop();
        more_queue_waits.drain(..shown);
        let fold = |block: &graph_model::Block| Fold {
            boxes: block.folded(),
            is_large: block.is_worth_folding(),
        };
        Self {
            fields: GraphFields::new(Numbered { graph, ..summary.first() }),
            title: title(summary),
            process: who(summary.first().process),
            lane: graph.runtime.lane(),
            answers,
            more_queue_waits,
            rebuilt_as: &summary.members[0].rebuilt_as,
            folds: summary.blocks().iter().map(fold).collect(),
        }
    }
}

impl<'a> PageData<'a> {
    /// `summaries` are the report's, in the order in which to show them.
    pub fn new(
        report: &'a Report,
        summaries: &'a [Summary],
        group_by: Option<GroupBy>,
        diff: Option<DiffData<'a>>,
    ) -> Self {
        let loops = report.loops();
        let with_plain_work =
            report.processes.iter().filter(|process| !process.plain_work.is_empty());
        let outside_graphs = with_plain_work.take(MOST_PROCESSES).flat_map(|process| {
            tables::plain_rows(process).into_iter().map(|row| Outside {
                process: who(process),
                name: brief(&names::short(row.symbol)),
                full_name: names::demangled(row.symbol),
                place: site(&row.site),
                count: row.count,
                time_ns: Times::of(row.times),
            })
        });
        Self {
            command: report.processes.first().map(|process| process.origin.command.join(" ")),
            is_whole: report.is_whole(),
            completeness: completeness::sentences(report, Detail::Summary),
            group_by: group_by.map(GroupBy::name),
            graphs: summaries.iter().map(|summary| Graph::new(summary, &loops)).collect(),
            loops: loops
                .iter()
                .take(MOST_PROCESSES)
                .map(|shown| PageLoop::new(shown, summaries))
                .collect(),
            outside_graphs: outside_graphs.collect(),
            diff,
        }
    }
}
