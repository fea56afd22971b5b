//! The report for scripts. It is a public interface: fields are added, never changed or removed.
//! `docs/json.md` says what each means.

mod analysis;
mod blocks;
mod changes;
mod figures;
mod graph;
mod launches;
mod process;
mod steps;

pub use figures::{Source, Times};
pub use graph::GraphFields;
pub use steps::{Finding, Steps};

use crate::summary::Summary;
use crate::{Detail, Report, advice, completeness};
use figures::Dispatches;
use process::Process;
use serde::{Serialize, Serializer};
use std::io::{self, Write};

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    processes: Vec<Process<'a>>,
    dispatches: Dispatches,
    #[serde(serialize_with = "one_graph_at_a_time")]
    graphs: &'a Report,
    steps: Option<Steps<'a>>,
    findings: Vec<Finding>,
    unreadable_logs: &'a [String],
    whole: bool,
    completeness: Vec<String>,
    job: Option<Vec<AcrossRanks>>,
}

fn one_graph_at_a_time<S: Serializer>(report: &&Report, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(report.graphs().map(GraphFields::new))
}

/// Writes the whole report as one JSON document.
pub fn write_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let job = || report.summaries(true).iter().map(AcrossRanks::new).collect();
    let (summaries, loops) = (report.summaries(report.is_job()), report.loops());
    let document = Document {
        schema: 1,
        processes: report.processes.iter().map(Process::new).collect(),
        dispatches: Dispatches::new(report.counts(), report.is_foreign()),
        graphs: report,
        steps: loops.first().map(|shown| Steps::new(shown, &summaries)),
        findings: advice::for_all(&loops, &summaries).into_iter().map(Finding::from).collect(),
        unreadable_logs: &report.unreadable,
        whole: report.is_whole(),
        completeness: completeness::sentences(report, Detail::Full),
        job: report.is_job().then(job),
    };
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}

#[derive(Serialize)]
struct AcrossRanks {
    graphs: Vec<usize>,
    ranks: Vec<Option<u32>>,
    launches: u64,
    late: Option<LateRank>,
    node_time_ns: Vec<Option<Times>>,
}

#[derive(Serialize)]
struct LateRank {
    rank: Option<u32>,
    node: u32,
    median_ns: u64,
    usual_median_ns: u64,
}

impl AcrossRanks {
    fn new(summary: &Summary) -> Self {
        let members = summary.members.iter().map(|member| member.first);
        Self {
            graphs: members.clone().map(|member| member.number).collect(),
            ranks: members.map(|member| member.process.origin.rank).collect(),
            launches: summary.graph().launches,
            late: summary.lag().map(|(process, lag)| LateRank {
                rank: process.origin.rank,
                node: lag.node,
                median_ns: lag.shift.new_median,
                usual_median_ns: lag.shift.old_median,
            }),
            node_time_ns: summary.graph().nodes.iter().map(|node| Times::of(&node.times)).collect(),
        }
    }
}
