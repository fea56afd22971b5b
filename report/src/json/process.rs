//! A process in the JSON.

use super::figures::{Place, Source, Times};
use super::steps::StepFigures;
use graph_model::{Text, WriterState, names};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Process<'a> {
    pid: u32,
    rank: Option<u32>,
    complete: bool,
    running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended_by: Option<String>,
    graph_detail: String,
    host: &'a str,
    command: &'a [String],
    lost_records: u64,
    unreadable_records: u64,
    damaged_bytes: u64,
    invalid_times: u64,
    contested_dispatches: u64,
    failed_calls: &'a BTreeMap<Text, u64>,
    notices: &'a [String],
    remarks: &'a [String],
    changed_files: &'a [Text],
    outside_graphs: Vec<PlainWork<'a>>,
    steps: Option<StepFigures>,
    dropped_ns: Option<u64>,
}

#[derive(Serialize)]
struct PlainWork<'a> {
    runtime: &'a str,
    name: String,
    full_name: String,
    source: Option<Source<'a>>,
    count: u64,
    unfinished: u64,
    after: Vec<String>,
    time_ns: Option<Times>,
    sites: Vec<PlainSite>,
}

#[derive(Serialize)]
struct PlainSite {
    #[serde(flatten)]
    place: Place,
    time_ns: Option<Times>,
}

impl<'a> Process<'a> {
    pub fn new(process: &'a graph_model::Process) -> Self {
        let (origin, losses) = (&process.origin, process.losses);
        let plain_work = process.plain_work.iter().map(|(label, work)| PlainWork {
            runtime: label.runtime.name(),
            name: names::short(&label.symbol),
            full_name: names::demangled(&label.symbol),
            source: label.source.as_ref().map(Source::from),
            count: work.count,
            unfinished: work.unfinished,
            after: work.after.iter().map(|label| names::short(&label.symbol)).collect(),
            time_ns: Times::of(&work.times),
            sites: work
                .sites
                .iter()
                .map(|(site, times)| PlainSite {
                    place: Place::of(site),
                    time_ns: Times::of(times),
                })
                .collect(),
        });
        Self {
            pid: origin.pid,
            rank: origin.rank,
            complete: process.is_complete(),
            running: process.state == WriterState::Running,
            ended_by: process.abrupt_end.map(|end| end.to_string()),
            graph_detail: process.graph_detail.to_string(),
            host: &origin.host,
            command: &origin.command,
            lost_records: losses.lost_records,
            unreadable_records: losses.unreadable_records,
            damaged_bytes: losses.damaged_bytes,
            invalid_times: losses.invalid_times,
            contested_dispatches: losses.contested_dispatches,
            failed_calls: &process.failed_calls,
            notices: &process.notices,
            remarks: &process.remarks,
            changed_files: &process.changed_files,
            outside_graphs: plain_work.collect(),
            steps: process.steps.as_ref().map(StepFigures::of),
            dropped_ns: process.dropped_until.map(|time| time.saturating_sub(process.span.start)),
        }
    }
}
