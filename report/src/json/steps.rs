//! A loop and its findings in the JSON.

use super::figures::{Place, Times};
use crate::loops::{Loop, Shown};
use crate::summary::Summary;
use crate::{advice, step_answers, structure};
use graph_model::{Part, Parts, StepRecord};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StepFigures {
    count: u64,
    time_ns: Option<Times>,
    warm_up_ns: Option<Times>,
    parts_ns: BTreeMap<&'static str, u64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Steps<'a> {
    #[serde(flatten)]
    figures: StepFigures,
    pid: u32,
    rank: Option<u32>,
    range: Option<&'a str>,
    sequence: String,
    actions: Vec<Action>,
    kernels: Vec<KernelTime>,
    blocks: Vec<SharedBlock>,
    slow: SlowSteps,
    as_graph: Option<AsGraph>,
    over_time: OverTime,
    other_loops_ns: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Action {
    kind: &'static str,
    name: String,
    #[serde(flatten)]
    place: Place,
    gpu: Option<usize>,
    count: f64,
    time_ns: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct KernelTime {
    name: String,
    time_ns: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SharedBlock {
    repeats: u64,
    graphs: Vec<usize>,
    time_ns: Option<u64>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SlowSteps {
    limit_ns: Option<u64>,
    count: u64,
    slowest: Vec<SlowStep>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct SlowStep {
    step: u64,
    time_ns: u64,
    parts_ns: BTreeMap<&'static str, u64>,
    cause: &'static str,
    excess_ns: u64,
    action: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct AsGraph {
    saves_ns: u64,
    obstacles: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct OverTime {
    steps_each: u64,
    mean_ns: Vec<Option<u64>>,
    max_ns: Vec<Option<u64>>,
}

fn by_name(parts: Parts) -> BTreeMap<&'static str, u64> {
    Part::ALL.map(|part| (part.name(), parts[part])).into()
}

impl StepFigures {
    pub fn of(steps: &graph_model::Steps) -> Self {
        Self {
            count: steps.count,
            time_ns: Times::of(&steps.times),
            warm_up_ns: Times::of(&steps.warm_up),
            parts_ns: by_name(steps.median_parts()),
        }
    }
}

impl<'a> Steps<'a> {
    pub fn new(shown: &Shown<'a>, summaries: &[Summary]) -> Self {
        let own @ Loop { process, steps, .. } = shown.own;
        let actions = steps.usual_actions().map(|(id, action, totals)| Action {
            kind: action.kind.name(),
            name: own.name(id),
            place: Place::of(&action.site),
            gpu: action.agent.and_then(|agent| process.gpu_number(agent)),
            count: steps.per_step(totals.count),
            time_ns: steps.per_step(totals.time) as u64,
        });
        let blocks = structure::in_steps(own, summaries).into_iter().map(|shared| SharedBlock {
            repeats: shared.repeats(),
            graphs: shared.members.iter().map(|(summary, ..)| summary.first().number).collect(),
            time_ns: shared.time(),
        });
        let slowest = steps.slow_steps().into_iter().map(|slow| {
            let &StepRecord { number, span, parts, .. } = slow.step;
            SlowStep {
                step: number,
                time_ns: span.duration(),
                parts_ns: by_name(parts),
                cause: slow.part.name(),
                excess_ns: slow.excess,
                action: slow.action.map(|(id, _)| own.name_and_site(id)),
            }
        });
        let as_graph = || AsGraph {
            saves_ns: steps.graph_finding().saves,
            obstacles: steps
                .capture_obstacles()
                .into_iter()
                .map(|each| step_answers::obstacle(own, each))
                .collect(),
        };
        let kernels = step_answers::kernel_times(own, summaries).into_iter();
        let stretches = || steps.stretches.iter();
        Self {
            figures: StepFigures::of(steps),
            pid: process.origin.pid,
            rank: process.origin.rank,
            range: steps.range.as_deref(),
            sequence: step_answers::sequence(own, &steps.passages(), usize::MAX),
            actions: actions.collect(),
            kernels: kernels.map(|(name, time_ns)| KernelTime { name, time_ns }).collect(),
            blocks: blocks.collect(),
            slow: SlowSteps {
                limit_ns: steps.times.slow_limit(),
                count: steps.slow_count(),
                slowest: slowest.collect(),
            },
            as_graph: (!steps.has_graphs()).then(as_graph),
            over_time: OverTime {
                steps_each: steps.stretch_length,
                mean_ns: stretches().map(|own| own.total.checked_div(own.steps)).collect(),
                max_ns: stretches().map(|own| (own.steps > 0).then_some(own.longest)).collect(),
            },
            other_loops_ns: steps.other_loops,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Finding {
    kind: &'static str,
    saves_ns: u64,
    share: Option<f64>,
    graph: Option<usize>,
    nodes: Vec<u32>,
    #[serde(flatten)]
    place: Place,
    evidence: String,
    remedy: String,
}

impl From<advice::Advice> for Finding {
    fn from(advice: advice::Advice) -> Self {
        let advice::Advice { fault, saves, share, graph, nodes, site, evidence, remedy } = advice;
        Self {
            kind: fault.name(),
            saves_ns: saves,
            share,
            graph,
            nodes,
            place: Place::of(&site),
            evidence,
            remedy,
        }
    }
}
