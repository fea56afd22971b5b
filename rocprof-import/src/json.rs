//! rocprofv3's JSON. Fields that are not named here are passed over.

use crate::rows::{Call, LAUNCH_CALL, Rows, Work};
use graph_model::{Agent, Command, Origin, Span};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use std::io::Read;

const GPU: u32 = 2;

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    metadata: Metadata,
    agents: Vec<AgentRow>,
    kernel_symbols: Vec<Symbol>,
    strings: Strings,
    buffer_records: Records,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    node: Node,
    pid: u32,
    init_time: u64,
    fini_time: u64,
    command: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    hostname: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Handle {
    handle: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct AgentRow {
    id: Handle,
    r#type: u32,
    node_id: u32,
    name: String,
    product_name: String,
    vendor_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Symbol {
    kernel_id: u32,
    kernel_name: String,
    sgpr_count: u32,
    arch_vgpr_count: u32,
    accum_vgpr_count: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    buffer_records: Vec<Kind>,
    marker_api: Vec<Message>,
}

#[derive(Deserialize)]
struct Kind {
    operations: Vec<String>,
}

#[derive(Deserialize)]
struct Message {
    key: u64,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    kernel_dispatch: Vec<WorkRow>,
    memory_copy: Vec<WorkRow>,
    hip_api: Vec<CallRow>,
    hip_graph: Vec<CallRow>,
    marker_api: Vec<CallRow>,
}

#[derive(Deserialize)]
struct Correlation {
    internal: u64,
}

#[derive(Deserialize)]
struct CallRow {
    kind: usize,
    operation: usize,
    thread_id: u32,
    correlation_id: Correlation,
    start_timestamp: u64,
    end_timestamp: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Id {
    Plain(i64),
    Wrapped(Handle),
}

#[derive(Deserialize)]
struct WorkRow {
    thread_id: u32,
    correlation_id: Correlation,
    start_timestamp: u64,
    end_timestamp: u64,
    stream_id: Option<Handle>,
    dispatch_info: Option<DispatchInfo>,
    dst_agent_id: Option<Handle>,
    src_agent_id: Option<Handle>,
    bytes: Option<u64>,
    graph_exec_id: Option<Id>,
    graph_node_id: Option<Id>,
    source: Option<Box<str>>,
}

#[derive(Deserialize)]
struct DispatchInfo {
    agent_id: Handle,
    queue_id: Handle,
    kernel_id: u32,
    private_segment_size: u32,
    group_segment_size: u32,
    workgroup_size: Axes,
    grid_size: Axes,
}

#[derive(Deserialize)]
struct Axes {
    x: u32,
    y: u32,
    z: u32,
}

impl Id {
    fn number(self) -> Option<u64> {
        match self {
            Self::Plain(number) => number.try_into().ok(),
            Self::Wrapped(Handle { handle }) => Some(handle),
        }
    }
}

impl WorkRow {
    fn add_to(self, rows: &mut Rows, agent: impl Fn(Option<Handle>) -> u16) {
        let command = match self.dispatch_info {
            Some(own) => Command {
                kernel: Some(own.kernel_id),
                grid: [own.grid_size.x, own.grid_size.y, own.grid_size.z],
                block: [own.workgroup_size.x, own.workgroup_size.y, own.workgroup_size.z],
                group_segment_size: own.group_segment_size,
                private_segment_size: own.private_segment_size,
                queue: own.queue_id.handle as u32,
                agent: agent(Some(own.agent_id)),
                source_agent: agent(Some(own.agent_id)),
                ..Command::default()
            },
            None => Command {
                agent: agent(self.dst_agent_id),
                source_agent: agent(self.src_agent_id),
                bytes: self.bytes.unwrap_or(0),
                ..Command::default()
            },
        };
        let work = Work {
            call: self.correlation_id.internal,
            thread: self.thread_id,
            // ROCm 6 names none, which does not make it the default stream.
            stream: self.stream_id.map_or(u32::MAX, |stream| stream.handle as u32),
            span: Span { start: self.start_timestamp, end: self.end_timestamp },
            command,
            exec: self.graph_exec_id.and_then(Id::number).unwrap_or(0),
            node: self.graph_node_id.and_then(|id| id.number()?.try_into().ok()),
        };
        rows.add_work(work, self.source.as_deref());
    }
}

impl CallRow {
    fn named(&self, rows: &mut Rows, function: &str) -> Call {
        let span = Span { start: self.start_timestamp, end: self.end_timestamp };
        Call {
            id: self.correlation_id.internal,
            thread: self.thread_id,
            function: rows.name(function),
            span,
        }
    }
}

impl From<Process> for Rows {
    fn from(
        Process { metadata, agents, kernel_symbols, strings, buffer_records: records }: Process,
    ) -> Self {
        let mut rows = Self::default();
        let Metadata { node, pid, init_time, fini_time, command } = metadata;
        rows.origin = Origin { host: node.hostname, pid, command, ..Origin::default() };
        rows.span = Span { start: init_time, end: fini_time };
        let indices =
            FxHashMap::from_iter(agents.iter().map(|agent| agent.id.handle).zip(0..u16::MAX));
        rows.agents.extend(agents.into_iter().map(|own| Agent {
            is_gpu: own.r#type == GPU,
            node: own.node_id,
            name: own.name.into(),
            product: own.product_name.into(),
            vendor: own.vendor_name.into(),
            ..Agent::default()
        }));
        for own in kernel_symbols.iter().filter(|own| !own.kernel_name.is_empty()) {
            rows.add_kernel(
                own.kernel_id,
                &own.kernel_name,
                [own.sgpr_count, own.arch_vgpr_count, own.accum_vgpr_count],
            );
        }
        let agent = |id: Option<Handle>| {
            id.and_then(|id| indices.get(&id.handle).copied()).unwrap_or(u16::MAX)
        };
        records
            .kernel_dispatch
            .into_iter()
            .chain(records.memory_copy)
            .for_each(|row| row.add_to(&mut rows, agent));

        let operation = |row: &CallRow| {
            strings.buffer_records.get(row.kind)?.operations.get(row.operation).map(String::as_str)
        };
        let launches = records
            .hip_graph
            .iter()
            .filter(|row| operation(row).is_some_and(|own| own.ends_with("LAUNCH")));
        let calls = records.hip_api.iter().filter_map(|row| Some((row, operation(row)?)));
        for (row, function) in calls.chain(launches.map(|row| (row, LAUNCH_CALL))) {
            let call = row.named(&mut rows, function);
            rows.calls.push(call);
        }
        let messages =
            FxHashMap::from_iter(strings.marker_api.iter().map(|own| (own.key, &own.value)));
        for row in &records.marker_api {
            if let Some((function, text)) =
                operation(row).zip(messages.get(&row.correlation_id.internal))
            {
                let call = row.named(&mut rows, function);
                rows.add_marker(call, text);
            }
        }
        rows
    }
}

pub fn read(file: impl Read) -> serde_json::Result<Vec<Rows>> {
    let document: Document = serde_json::from_reader(file)?;
    Ok(document.processes.into_iter().map(Rows::from).collect())
}
