//! rocprofv3's JSON. Each kind of record is a list of its own, so each is spooled to a scratch
//! file, and the document is put together at the end.

pub mod catalog;

use crate::agents::{axes, handle_of};
use crate::files::Files;
use crate::rows::*;
use crate::{Domain, Options, Statistics};
use graph_model::{Allocation, Call, Marker, Process, Span, Text};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

/// The lists of kinds that dagprof does not trace. Readers expect them.
const EMPTY_LISTS: [&str; 7] = [
    "hsa_api",
    "rccl_api",
    "scratch_memory",
    "rocdecode_api",
    "rocjpeg_api",
    "pc_sample_host_trap",
    "pc_sample_stochastic",
];
const DISPATCH_COMPLETE: usize = 2;
const EXEC_LAUNCH: usize = 3;

/// The key of a domain's list, and the size of upstream's structure for it.
fn layout(domain: Domain) -> (&'static str, u32) {
    match domain {
        Domain::Calls => ("hip_api", 64),
        Domain::Markers => ("marker_api", 64),
        Domain::Kernels => ("kernel_dispatch", 184),
        Domain::Copies => ("memory_copy", 104),
        Domain::Allocations => ("memory_allocation", 88),
        Domain::Launches => ("hip_graph", 96),
        Domain::OpenMp => ("ompt", 64),
    }
}

struct Spool {
    file: BufWriter<File>,
    is_empty: bool,
}

impl Spool {
    fn new(files: &Files) -> io::Result<Self> {
        Ok(Self { file: BufWriter::new(files.scratch()?), is_empty: true })
    }

    fn add(&mut self, item: &Value) -> io::Result<()> {
        self.file.write_all(if std::mem::take(&mut self.is_empty) { b"\n" } else { b",\n" })?;
        Ok(serde_json::to_writer(&mut self.file, item)?)
    }

    fn write_as(self, key: &str, out: &mut impl Write) -> io::Result<()> {
        let mut file = self.file.into_inner()?;
        file.rewind()?;
        write!(out, "\"{key}\":[")?;
        io::copy(&mut file, out)?;
        write!(out, "]")
    }
}

/// Texts numbered as they appear.
#[derive(Default)]
struct Numbering(FxHashMap<Text, usize>);

impl Numbering {
    fn of(&mut self, text: &Text) -> usize {
        let next = self.0.len();
        *self.0.entry(text.clone()).or_insert(next)
    }

    fn in_order(&self) -> Vec<&str> {
        let mut texts = vec![""; self.0.len()];
        self.0.iter().for_each(|(text, &number)| texts[number] = text);
        texts
    }
}

pub struct Json<'a> {
    options: &'a Options,
    records: BTreeMap<Domain, Spool>,
    marker_texts: Spool,
    functions: Numbering,
    /// A kernel's external correlation id is 1 more than its new name's number.
    new_names: Numbering,
}

/// What every record starts with.
struct Head {
    domain: Domain,
    operation: usize,
    thread: u32,
    call: u64,
    span: Span,
}

impl<'a> Json<'a> {
    pub fn new(files: &Files, options: &'a Options) -> io::Result<Self> {
        let records = Domain::ALL
            .into_iter()
            .filter(|&domain| domain != Domain::OpenMp)
            .map(|domain| Ok((domain, Spool::new(files)?)))
            .collect::<io::Result<_>>()?;
        let (functions, new_names) = Default::default();
        Ok(Self { options, records, marker_texts: Spool::new(files)?, functions, new_names })
    }

    fn add(&mut self, head: Head, fill: impl FnOnce(&mut Value)) -> io::Result<()> {
        let mut record = json!({
            "size": layout(head.domain).1,
            "kind": catalog::kind_number(head.domain),
            "operation": head.operation,
            "thread_id": head.thread,
            "correlation_id": {"internal": head.call, "external": 0},
            "start_timestamp": head.span.start,
            "end_timestamp": head.span.end,
        });
        fill(&mut record);
        self.records.get_mut(&head.domain).map_or(Ok(()), |spool| spool.add(&record))
    }
}

fn handle(id: impl Into<Value>) -> Value {
    json!({"handle": id.into()})
}

/// Writes an object's fields, each followed by a comma.
fn write_fields(object: &Value, out: &mut impl Write) -> io::Result<()> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .try_for_each(|(key, value)| writeln!(out, "\"{key}\":{value},"))
}

impl Writer for Json<'_> {
    fn dispatch(&mut self, process: &Process, row: &DispatchRow) -> io::Result<()> {
        let (caller, command) = (&row.dispatch.caller, &row.dispatch.command);
        let operation =
            command.kernel.map_or_else(|| copy_direction(process, command), |_| DISPATCH_COMPLETE);
        let external = if row.is_renamed { self.new_names.of(&row.name) + 1 } else { 0 };
        let agent = |agent| handle(handle_of(process, Some(agent)));
        self.add(
            Head {
                domain: row.domain(),
                operation,
                thread: caller.thread,
                call: caller.call,
                span: row.span,
            },
            |record| {
                record["correlation_id"]["external"] = external.into();
                if let Some(kernel) = command.kernel {
                    record["dispatch_info"] = json!({
                        "size": 72,
                        "agent_id": agent(command.agent),
                        "queue_id": handle(command.queue),
                        "kernel_id": kernel,
                        "dispatch_id": row.dispatch.id,
                        "private_segment_size": command.private_segment_size,
                        "group_segment_size": command.group_segment_size,
                        "workgroup_size": axes(command.block),
                        "grid_size": axes(command.grid),
                    });
                } else {
                    record["dst_agent_id"] = agent(command.agent);
                    record["src_agent_id"] = agent(command.source_agent);
                    record["bytes"] = command.bytes.into();
                }
                record["stream_id"] = handle(caller.stream);
                record["graph_exec_id"] = row.exec.unwrap_or(0).into();
                // 0 is a node, so an unknown one needs another integer.
                record["graph_node_id"] =
                    row.node_id().map_or(-i64::from(row.exec.is_some()), i64::from).into();
                let labels = [
                    ("graph_attribution", row.exec.map(|_| row.attribution().into())),
                    ("source", row.source()),
                    ("node_ranges", row.ranges()),
                ];
                labels
                    .into_iter()
                    .filter(|(_, label)| label.is_some())
                    .for_each(|(key, label)| record[key] = label.into());
            },
        )
    }

    fn launch(&mut self, process: &Process, row: &LaunchRow) -> io::Result<()> {
        let (caller, span) = (&row.launch.caller, row.launch.span);
        self.add(
            Head {
                domain: Domain::Launches,
                operation: EXEC_LAUNCH,
                thread: caller.thread,
                call: caller.call,
                span,
            },
            |record| {
                record["agent_id"] = handle(handle_of(process, row.agent));
                record["queue_id"] = handle(row.queue);
                record["graph_exec_id"] = handle(row.launch.exec);
                record["kernel_dispatch_count"] = row.kernel_count.into();
            },
        )
    }

    fn call(&mut self, _: &Process, call: &Call) -> io::Result<()> {
        // As upstream's, this file has no OMPT rows.
        if domain_of(call) == Domain::OpenMp {
            return Ok(());
        }
        let operation = self.functions.of(&call.function);
        self.add(
            Head {
                domain: Domain::Calls,
                operation,
                thread: call.thread,
                call: call.id,
                span: call.span,
            },
            |record| {
                record["retval"] = json!({"hipError_t_retval": call.status});
            },
        )
    }

    fn marker(&mut self, _: &Process, marker: &Marker) -> io::Result<()> {
        self.marker_texts.add(&json!({"key": marker.id, "value": marker.text}))?;
        let operation = marker_operation(marker);
        self.add(
            Head {
                domain: Domain::Markers,
                operation,
                thread: marker.thread,
                call: marker.id,
                span: marker.span,
            },
            |_| {},
        )
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let (operation, caller, span) =
            (allocation_operation(allocation), &allocation.caller, allocation.span);
        self.add(
            Head {
                domain: Domain::Allocations,
                operation,
                thread: caller.thread,
                call: caller.call,
                span,
            },
            |record| {
                record["agent_id"] = handle(handle_of(process, allocation.agent));
                record["address"] = format!("{:#018x}", allocation.address).into();
                record["allocation_size"] = allocation.bytes.into();
                record["stream_id"] = handle(caller.stream);
            },
        )
    }

    fn finish(
        self: Box<Self>,
        process: &Process,
        statistics: &Statistics,
        files: &mut Files,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(files.draft()?);
        write!(out, "{{\"rocprofiler-sdk-tool\":[{{")?;
        write_fields(&catalog::describe(process, statistics, self.options, files), &mut out)?;
        write!(out, "\"strings\":{{")?;
        write_fields(
            &catalog::strings(&self.functions.in_order(), &self.new_names.in_order()),
            &mut out,
        )?;
        self.marker_texts.write_as("marker_api", &mut out)?;
        write!(out, "}},\n\"buffer_records\":{{")?;
        for (domain, spool) in self.records {
            spool.write_as(layout(domain).0, &mut out)?;
            writeln!(out, ",")?;
        }
        writeln!(out, "{}}}}}]}}", EMPTY_LISTS.map(|key| format!("\"{key}\":[]")).join(","))?;
        files.publish(out.into_inner()?, "results.json")
    }
}
