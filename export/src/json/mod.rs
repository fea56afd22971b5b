//! rocprofv3's JSON. Each kind of record is a list of its own. The kernels, which are usually the
//! most, go straight into the document. The others are spooled to scratch files, and follow at the end.

pub mod catalog;
mod record;

use crate::agents::handle_of;
use crate::files::{BUFFER_BYTES, Files};
use crate::rows::*;
use crate::{Options, Statistics, Table};
use graph_model::{
    Allocation, Arguments, Call, EventBarrier, Marker, Process, Scratch, Span, Text,
};
use record::{Field, Handle, Object, fields, open};
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use tempfile::NamedTempFile;

/// The lists of kinds that dagprof does not trace. Readers expect them.
const EMPTY_LISTS: [&str; 4] =
    ["rocdecode_api", "rocjpeg_api", "pc_sample_host_trap", "pc_sample_stochastic"];
const DISPATCH_COMPLETE: usize = 2;
const DISPATCH_INFO_BYTES: u32 = 72;
const EXEC_LAUNCH: usize = 3;

/// The key of a table's list, and the size of upstream's structure for it.
fn layout(table: Table) -> (&'static str, u32) {
    match table {
        Table::Calls => ("hip_api", 64),
        Table::Markers => ("marker_api", 64),
        Table::Kernels => ("kernel_dispatch", 184),
        Table::Copies => ("memory_copy", 104),
        Table::Allocations => ("memory_allocation", 88),
        Table::Launches => ("hip_graph", 96),
        Table::OpenMp => ("ompt", 64),
        Table::HsaCalls => ("hsa_api", 64),
        Table::RcclCalls => ("rccl_api", 64),
        Table::Scratch => ("scratch_memory", 96),
        Table::Events => ("hip_event", 96),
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
    records: BTreeMap<Table, Spool>,
    marker_texts: Spool,
    /// By table, that of its usual kind of record.
    kind_numbers: Vec<usize>,
    /// Those of the other kinds that have appeared.
    kinds: FxHashMap<&'static str, Option<usize>>,
    /// By the number of their kind.
    functions: FxHashMap<usize, Numbering>,
    /// A kernel's external correlation id is 1 more than its new name's number.
    new_names: Numbering,
}

/// What every record starts with.
struct Head {
    table: Table,
    /// Where the table has several.
    kind: Option<usize>,
    operation: usize,
    thread: u32,
    call: u64,
    external: usize,
    span: Span,
}

impl Head {
    fn new(table: Table, operation: usize, thread: u32, call: u64, span: Span) -> Self {
        Self { table, kind: None, operation, thread, call, external: 0, span }
    }
}

impl<'a> Json<'a> {
    pub fn new(files: &Files, options: &'a Options) -> io::Result<Self> {
        let mut document = files.draft()?;
        let kernels = layout(Table::Kernels).0;
        write!(document, "{{\"rocprofiler-sdk-tool\":[{{\"buffer_records\":{{\"{kernels}\":[")?;
        let file_for = |table| match table {
            Table::Kernels => document.as_file().try_clone(),
            _ => files.scratch(),
        };
        let records = (Table::ALL.iter())
            .map(|&table| Ok((table, Spool::new(file_for(table)?))))
            .collect::<io::Result<_>>()?;
        let (kinds, functions, new_names) = Default::default();
        Ok(Self {
            options,
            document,
            records,
            marker_texts: Spool::new(files.scratch()?),
            kind_numbers: Table::ALL
                .iter()
                .filter_map(|own| catalog::kind_number(own.kind()))
                .collect(),
            kinds,
            functions,
            new_names,
        })
    }

    fn add(&mut self, head: Head, fill: impl Fn(&mut Vec<u8>)) -> io::Result<()> {
        let kind = head.kind.unwrap_or_else(|| self.kind_numbers[head.table as usize]);
        let Some(spool) = self.records.get_mut(&head.table) else { return Ok(()) };
        let correlation = Object(|text: &mut Vec<u8>| {
            open!(text, internal: head.call, external: head.external);
        });
        spool.add(Object(|text: &mut Vec<u8>| {
            open!(text,
                size: layout(head.table).1,
                kind: kind,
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
        let head = Head::new(row.table(), operation, caller.thread, caller.call, row.span);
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
        let head = Head::new(Table::Launches, EXEC_LAUNCH, caller.thread, caller.call, span);
        self.add(head, |text| {
            fields!(text,
                agent_id: Handle(handle_of(process, row.agent)),
                queue_id: Handle(row.queue),
                graph_exec_id: Handle(row.launch.exec),
                kernel_dispatch_count: row.kernel_count,
            );
        })
    }

    fn call(&mut self, _: &Process, call: &Call, arguments: Option<&Arguments>) -> io::Result<()> {
        let table = table_of(call);
        let own = call
            .api
            .and_then(|api| *self.kinds.entry(api).or_insert_with(|| catalog::kind_number(api)));
        let kind = own.unwrap_or(self.kind_numbers[table as usize]);
        let operation = self.functions.entry(kind).or_default().of(&call.function);
        let head = Head::new(table, operation, call.thread, call.id, call.span);
        self.add(Head { kind: Some(kind), ..head }, |text| {
            if let Some(arguments) = arguments {
                fields!(text, args: arguments);
            }
            if let Some(status) = status_of(call) {
                let result = Object(|text: &mut Vec<u8>| {
                    open!(text, hipError_t_retval: status);
                });
                fields!(text, retval: result);
            }
        })
    }

    fn scratch(&mut self, process: &Process, own: &Scratch) -> io::Result<()> {
        self.add(
            Head::new(Table::Scratch, scratch_operation(own), own.thread, 0, own.span),
            |text| {
                fields!(text,
                    agent_id: Handle(handle_of(process, Some(own.agent))),
                    queue_id: Handle(own.queue),
                    flags: own.flags,
                    allocation_size: own.bytes,
                );
            },
        )
    }

    fn event_barrier(&mut self, process: &Process, own: &EventBarrier) -> io::Result<()> {
        let head = Head::new(
            Table::Events,
            event_operation(own),
            own.caller.thread,
            own.caller.call,
            own.span,
        );
        self.add(head, |text| {
            fields!(text,
                agent_id: Handle(handle_of(process, Some(own.agent))),
                queue_id: Handle(own.queue),
                hip_event_handle: own.event,
                source_queue_id: Handle(own.source_queue),
                stream_id: Handle(own.caller.stream),
            );
        })
    }

    fn marker(&mut self, _: &Process, marker: &Marker) -> io::Result<()> {
        self.marker_texts.add(Object(|text: &mut Vec<u8>| {
            open!(text, key: marker.id, value: marker.text);
        }))?;
        let operation = marker_operation(marker);
        self.add(
            Head::new(Table::Markers, operation, marker.thread, marker.id, marker.span),
            |_| {},
        )
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let (operation, caller, span) =
            (allocation_operation(allocation), &allocation.caller, allocation.span);
        let head = Head::new(Table::Allocations, operation, caller.thread, caller.call, span);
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
        if let Some(kernels) = self.records.remove(&Table::Kernels) {
            out.write_all(&kernels.text)?;
        }
        writeln!(out, "],")?;
        for (table, spool) in self.records {
            spool.write_as(layout(table).0, &mut out)?;
            writeln!(out, ",")?;
        }
        writeln!(out, "{}}},", EMPTY_LISTS.map(|key| format!("\"{key}\":[]")).join(","))?;
        write_fields(&catalog::describe(process, statistics, self.options, files), &mut out)?;
        write!(out, "\"strings\":{{")?;
        let functions = |kind| self.functions.get(&kind).map_or(Vec::new(), Numbering::in_order);
        write_fields(&catalog::strings(functions, &self.new_names.in_order()), &mut out)?;
        self.marker_texts.write_as("marker_api", &mut out)?;
        writeln!(out, "}}}}]}}")?;
        files.publish(out.into_inner()?, "results.json")
    }
}
