//! One traced process: what it ran on, its graphs, and how whole its trace is.

use super::{Counts, Durations, Graph, Label, Span, Steps};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use symbols::{Site, Text};
use trace_log::ending::AbruptEnd;
use trace_log::{GraphDetail, Origin, WriterState};

#[derive(Clone, Debug, Default)]
pub struct Host {
    pub system: String,
    pub release: String,
    pub version: String,
    pub hardware: String,
    pub domain: String,
    pub machine_id: String,
}

#[derive(Clone, Debug, Default)]
pub struct Agent {
    pub is_gpu: bool,
    /// The driver's number for it.
    pub node: u32,
    pub name: Text,
    pub product: Text,
    pub vendor: Text,
    pub uuid: Text,
    pub max_workgroup_size: u32,
    pub max_workgroup: [u32; 3],
    pub max_grid_size: u32,
    pub max_grid: [u32; 3],
    /// The driver's files about it, by their path in its topology folder.
    pub files: BTreeMap<Text, String>,
}

#[derive(Clone, Debug, Default)]
pub struct CodeObject {
    pub agent: u16,
    pub uri: Text,
    pub load_base: u64,
    pub load_size: u64,
    pub load_delta: i64,
    /// Where it was loaded from.
    pub memory_base: u64,
    pub memory_size: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub symbol: Text,
    pub code_object: u32,
    /// Of its descriptor, from which its code is `entry_offset` away.
    pub address: u64,
    pub entry_offset: i64,
    pub kernarg_size: u32,
    pub kernarg_alignment: u32,
    pub group_segment_size: u32,
    pub private_segment_size: u32,
    pub sgprs: u32,
    pub vgprs: u32,
    pub accumulation_vgprs: u32,
}

/// Work of one name outside any graph.
#[derive(Clone, Debug, Default)]
pub struct PlainWork {
    /// SYCL's submissions, or else the dispatches.
    pub count: u64,
    pub unfinished: u64,
    /// Submissions that SYCL's scheduler made it wait for.
    pub after: BTreeSet<Arc<Label>>,
    pub times: Durations,
    /// Before each dispatch, the time for which none of the process's work had run.
    pub idle_times: Durations,
    /// The same times by who asked for the work, where that is known.
    pub sites: BTreeMap<Site, Durations>,
}

/// How a process's time divides, in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    /// From its first dispatch's start to its last one's end.
    pub time: u64,
    /// At least this much of that time, some dispatch ran.
    pub busy: u64,
    /// The rest of its span. 0 if only a part of the trace was read.
    pub before_and_after: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Process {
    pub origin: Origin,
    pub host: Host,
    pub state: WriterState,
    /// How it died, if its collectors had first written all they had.
    pub abrupt_end: Option<AbruptEnd>,
    pub graph_detail: GraphDetail,
    /// From its first log's creation to its last record.
    pub span: Span,
    pub activity: Activity,
    pub agents: BTreeMap<u16, Agent>,
    pub code_objects: BTreeMap<u32, CodeObject>,
    pub kernels: BTreeMap<u32, Kernel>,
    pub graphs: Vec<Graph>,
    pub plain_work: BTreeMap<Arc<Label>, PlainWork>,
    /// Whether it was read from another tool's file, which does not tell what it lacks.
    pub is_foreign: bool,
    /// Its main loop, if it has one.
    pub steps: Option<Steps>,
    /// If steps were to follow a range: some of the names that its ranges have.
    pub range_names: BTreeSet<Text>,
    /// In a bounded log, the time before which only totals are left.
    pub dropped_until: Option<u64>,
    /// Of launches whose exec is not known.
    pub graphless: Counts,
    /// The Unified Runtime's calls for building or enqueuing work that returned an error, by name.
    pub failed_calls: BTreeMap<Text, u64>,
    pub losses: Losses,
    /// The collectors' sentences about what they could not trace.
    pub notices: Vec<String>,
    /// Their sentences about what may have affected it.
    pub remarks: Vec<String>,
    /// Programs and libraries that are no longer those that ran, so their lines are unknown.
    pub changed_files: Vec<Text>,
}

/// What is missing or doubtful, besides dispatches that were not seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// The collector could not write them.
    pub lost_records: u64,
    /// Of an unknown kind, or about something that the log does not define.
    pub unreadable_records: u64,
    pub damaged_bytes: u64,
    /// Dispatches whose times are zero or reversed. They are in no statistic.
    pub invalid_times: u64,
    /// Dispatches from the runtime's own threads that fit calls on several streams.
    pub contested_dispatches: u64,
}

impl Process {
    /// With nothing read yet.
    pub(crate) fn new(origin: Origin, state: WriterState) -> Self {
        Self { span: Span::at(origin.started), origin, state, ..Self::default() }
    }

    /// Whether it has ended, and its collectors wrote all they had.
    pub fn is_complete(&self) -> bool {
        self.state == WriterState::Finished || self.abrupt_end.is_some()
    }

    pub fn counts(&self) -> Counts {
        self.graphs.iter().map(|graph| graph.counts).chain([self.graphless]).sum()
    }

    /// GPUs count from 0, in the order in which the runtime lists them.
    pub fn gpu_number(&self, agent: u16) -> Option<usize> {
        let before = self.agents.range(..agent).filter(|(_, other)| other.is_gpu);
        self.is_gpu(agent).then(|| before.count())
    }

    pub fn is_gpu(&self, agent: u16) -> bool {
        self.agents.get(&agent).is_some_and(|agent| agent.is_gpu)
    }
}
