//! rocprofv3's JSON. Each kind of record is a list of its own. The kernels, which are usually the
//! most, go straight into the document. The others are spooled to scratch files, and follow at the end.

pub mod catalog;
mod record;

use crate::agents::handle_of;
use crate::files::{BUFFER_BYTES, Files};
use crate::rows::*;
use crate::{Domain, Options, Statistics};
use graph_model::{Allocation, Call, Marker, Process, Span, Text};
use record::{Field, Handle, Object, fields, open};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use tempfile::NamedTempFile;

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
const DISPATCH_INFO_BYTES: u32 = 72;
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
    file: File,
    text: Vec<u8>,
    is_empty: bool,
}

impl Spool {
    fn new(file: File) -> Self {
        Self { file, text: Vec::new(), is_empty: true }
    }

    fn add(&mut self, item: impl Field) -> io::Result<()> {
        self.text.extend_from_slice(if std::mem::take(&mut self.is_empty) {
            b"\n"
        } else {
            b",\n"
        });
        item.write(&mut self.text);
        if self.text.len() >= BUFFER_BYTES {
            self.file.write_all(&self.text)?;
            self.text.clear();
        }
        Ok(())
    }

    fn write_as(mut self, key: &str, out: &mut impl Write) -> io::Result<()> {
        self.file.rewind()?;
        write!(out, "\"{key}\":[")?;
        io::copy(&mut self.file, out)?;
        out.write_all(&self.text)?;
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
    document: NamedTempFile,
    records: BTreeMap<Domain, Spool>,
    marker_texts: Spool,
    functions: Numbering,
    openmp_events: Numbering,
    /// A kernel's external correlation id is 1 more than its new name's number.
    new_names: Numbering,
}

/// What every record starts with.
struct Head {
    domain: Domain,
    operation: usize,
    thread: u32,
    call: u64,
    external: usize,
    span: Span,
}

impl Head {
    fn new(domain: Domain, operation: usize, thread: u32, call: u64, span: Span) -> Self {
        Self { domain, operation, thread, call, external: 0, span }
    }
}

impl<'a> Json<'a> {
    pub fn new(files: &Files, options: &'a Options) -> io::Result<Self> {
        let mut document = files.draft()?;
        let kernels = layout(Domain::Kernels).0;
        write!(document, "{{\"rocprofiler-sdk-tool\":[{{\"buffer_records\":{{\"{kernels}\":[")?;
        let file_for = |domain| match domain {
            Domain::Kernels => document.as_file().try_clone(),
            _ => files.scratch(),
        };
        let records = (Domain::ALL.into_iter())
            .map(|domain| Ok((domain, Spool::new(file_for(domain)?))))
            .collect::<io::Result<_>>()?;
        let (functions, openmp_events, new_names) = Default::default();
        Ok(Self {
            options,
            document,
            records,
            marker_texts: Spool::new(files.scratch()?),
            functions,
            openmp_events,
            new_names,
        })
    }

    fn add(&mut self, head: Head, fill: impl Fn(&mut Vec<u8>)) -> io::Result<()> {
        let Some(spool) = self.records.get_mut(&head.domain) else { return Ok(()) };
        let correlation = Object(|text: &mut Vec<u8>| {
            open!(text, internal: head.call, external: head.external);
        });
        spool.add(Object(|text: &mut Vec<u8>| {
            open!(text,
                size: layout(head.domain).1,
                kind: catalog::kind_number(head.domain),
                operation: head.operation,
                thread_id: head.thread,
                correlation_id: correlation,
                start_timestamp: head.span.start,
                end_timestamp: head.span.end,
            );
            fill(text);
        }))
    }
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
        let agent = |agent| Handle(handle_of(process, Some(agent)));
        let head = Head::new(row.domain(), operation, caller.thread, caller.call, row.span);
        self.add(Head { external, ..head }, |text| {
            if let Some(kernel) = command.kernel {
                let info = Object(|text: &mut Vec<u8>| {
                    open!(text,
                        size: DISPATCH_INFO_BYTES,
                        agent_id: agent(command.agent),
                        queue_id: Handle(command.queue),
                        kernel_id: kernel,
                        dispatch_id: row.dispatch.id,
                        private_segment_size: command.private_segment_size,
                        group_segment_size: command.group_segment_size,
                        workgroup_size: command.block,
                        grid_size: command.grid,
                    );
                });
                fields!(text, dispatch_info: info);
            } else {
                fields!(text,
                    dst_agent_id: agent(command.agent),
                    src_agent_id: agent(command.source_agent),
                    bytes: command.bytes,
                );
            }
            // 0 is a node, so an unknown one needs another integer.
            let node = row.node_id().map_or(-i64::from(row.exec.is_some()), i64::from);
            fields!(text,
                stream_id: Handle(caller.stream),
                graph_exec_id: row.exec.unwrap_or(0),
                graph_node_id: node,
            );
            if row.exec.is_some() {
                fields!(text, graph_attribution: row.attribution());
            }
            if row.source.is_some() {
                fields!(text, source: row.source);
            }
            if row.ranges.is_some() {
                fields!(text, node_ranges: row.ranges);
            }
        })
    }

    fn launch(&mut self, process: &Process, row: &LaunchRow) -> io::Result<()> {
        let (caller, span) = (&row.launch.caller, row.launch.span);
        let head = Head::new(Domain::Launches, EXEC_LAUNCH, caller.thread, caller.call, span);
        self.add(head, |text| {
            fields!(text,
                agent_id: Handle(handle_of(process, row.agent)),
                queue_id: Handle(row.queue),
                graph_exec_id: Handle(row.launch.exec),
                kernel_dispatch_count: row.kernel_count,
            );
        })
    }

    fn call(&mut self, _: &Process, call: &Call) -> io::Result<()> {
        if domain_of(call) == Domain::OpenMp {
            let operation = self.openmp_events.of(&call.function);
            let head = Head::new(Domain::OpenMp, operation, call.thread, call.id, call.span);
            return self.add(head, |_| {});
        }
        let operation = self.functions.of(&call.function);
        let result = Object(|text: &mut Vec<u8>| {
            open!(text, hipError_t_retval: call.status);
        });
        self.add(Head::new(Domain::Calls, operation, call.thread, call.id, call.span), |text| {
            fields!(text, retval: result);
        })
    }

    fn marker(&mut self, _: &Process, marker: &Marker) -> io::Result<()> {
        self.marker_texts.add(Object(|text: &mut Vec<u8>| {
            open!(text, key: marker.id, value: marker.text);
        }))?;
        let operation = marker_operation(marker);
        self.add(
            Head::new(Domain::Markers, operation, marker.thread, marker.id, marker.span),
            |_| {},
        )
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let (operation, caller, span) =
            (allocation_operation(allocation), &allocation.caller, allocation.span);
        let head = Head::new(Domain::Allocations, operation, caller.thread, caller.call, span);
        self.add(head, |text| {
            fields!(text,
                agent_id: Handle(handle_of(process, allocation.agent)),
                address: format!("{:#018x}", allocation.address),
                allocation_size: allocation.bytes,
                stream_id: Handle(caller.stream),
            );
        })
    }

    fn finish(
        mut self: Box<Self>,
        process: &Process,
        statistics: &Statistics,
        files: &mut Files,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(self.document);
        if let Some(kernels) = self.records.remove(&Domain::Kernels) {
            out.write_all(&kernels.text)?;
        }
        writeln!(out, "],")?;
        for (domain, spool) in self.records {
            spool.write_as(layout(domain).0, &mut out)?;
            writeln!(out, ",")?;
        }
        writeln!(out, "{}}},", EMPTY_LISTS.map(|key| format!("\"{key}\":[]")).join(","))?;
        write_fields(&catalog::describe(process, statistics, self.options, files), &mut out)?;
        write!(out, "\"strings\":{{")?;
        write_fields(
            &catalog::strings(
                &self.functions.in_order(),
                &self.openmp_events.in_order(),
                &self.new_names.in_order(),
            ),
            &mut out,
        )?;
        self.marker_texts.write_as("marker_api", &mut out)?;
        writeln!(out, "}}}}]}}")?;
        files.publish(out.into_inner()?, "results.json")
    }
}
