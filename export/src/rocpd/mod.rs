//! rocprofv3's SQLite database. Every value is bound, never spliced into a statement.

mod schema;

use crate::agents::{self, node_of};
use crate::files::Files;
use crate::json::catalog;
use crate::rows::*;
use crate::{Options, Statistics, Table};
use graph_model::{
    Allocation, Arguments, Call, EventBarrier, Marker, MarkerKind, Origin, Process, Scratch, Span,
};
use rusqlite::types::Null;
use rusqlite::{Connection, ToSql, params_from_iter};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};
use serde_json::json;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use tempfile::NamedTempFile;

/// A row's columns, each with its value. SQLite's integers are signed, so `u64`s are cast.
type Columns<'a> = [(&'static str, &'a dyn ToSql)];

macro_rules! columns {
    ($($name:ident: $value:expr),* $(,)?) => { &[$((stringify!($name), &$value as &dyn ToSql)),*] };
}

pub struct Rocpd<'a> {
    options: &'a Options,
    database: Connection,
    file: NamedTempFile,
    suffix: String,
    /// By table.
    statements: RefCell<FxHashMap<&'static str, String>>,
    /// The ids of the machine and the process.
    owner: (u32, u32),
    strings: FxHashMap<Box<str>, i64>,
    /// By thread and name.
    tracks: FxHashMap<(u32, i64), i64>,
    threads: BTreeSet<u32>,
    queues: BTreeSet<u32>,
    streams: BTreeSet<u32>,
}

impl<'a> Rocpd<'a> {
    pub fn new(files: &Files, origin: &Origin, options: &'a Options) -> io::Result<Self> {
        let (file, host) = (files.draft()?, catalog::host_hash(&origin.host));
        let digits = format!("{:016x}{host:08x}{:08x}", origin.started_unix_ns, origin.pid);
        let guid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-");
        let suffix = format!("_{}", guid.replace('-', "_"));
        let database = Connection::open(file.path()).map_err(io::Error::other)?;
        // The file is a draft until it is whole, so it needs no journal.
        let start = format!(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; {}",
            schema::statements(&guid, &suffix)
        );
        database.execute_batch(&start).map_err(io::Error::other)?;
        let (statements, strings, tracks, threads, queues, streams) = Default::default();
        let rocpd = Self {
            options,
            database,
            file,
            suffix,
            statements,
            owner: (host, origin.pid),
            strings,
            tracks,
            threads,
            queues,
            streams,
        };

        let [major, minor, patch] = schema::VERSION.map(|part| part.to_string());
        for (tag, value) in [
            ("schema_version", &format!("{major}.{minor}.{patch}")),
            ("schema_version_major", &major),
            ("schema_version_minor", &minor),
            ("schema_version_patch", &patch),
            ("uuid", &rocpd.suffix),
            ("guid", &guid),
        ] {
            rocpd.insert("metadata", &[columns! {tag: tag, value: value}])?;
        }
        Ok(rocpd)
    }

    /// Returns the row's id. All rows of a table must have the same columns.
    fn insert(&self, table: &'static str, parts: &[&Columns]) -> io::Result<i64> {
        let columns = || parts.iter().copied().flatten();
        let mut statements = self.statements.borrow_mut();
        let sql = statements.entry(table).or_insert_with(|| {
            let names: Vec<_> = columns().map(|&(name, _)| name).collect();
            format!(
                "INSERT INTO rocpd_{table}{} ({}) VALUES (?{})",
                self.suffix,
                names.join(","),
                ",?".repeat(names.len() - 1)
            )
        });
        let values = params_from_iter(columns().map(|&(_, value)| value));
        self.database
            .prepare_cached(sql)
            .and_then(|mut statement| statement.insert(values))
            .map_err(io::Error::other)
    }

    fn insert_owned(&self, table: &'static str, columns: &Columns) -> io::Result<i64> {
        self.insert(table, &[columns! {nid: self.owner.0, pid: self.owner.1}, columns])
    }

    fn string(&mut self, text: &str) -> io::Result<i64> {
        if let Some(&id) = self.strings.get(text) {
            return Ok(id);
        }
        let id = self.insert("string", &[columns! {string: text}])?;
        self.strings.insert(text.into(), id);
        Ok(id)
    }

    fn event(&mut self, kind: &str, thread: u32, call: u64, extdata: &str) -> io::Result<i64> {
        self.threads.insert(thread);
        let category = self.string(kind)?;
        self.insert("event", &[columns! {category_id: category, stack_id: call as i64, parent_stack_id: 0, correlation_id: 0, extdata: extdata}])
    }

    fn insert_timed(
        &self,
        table: &'static str,
        event: i64,
        thread: u32,
        span: Span,
        parts: [&Columns; 2],
    ) -> io::Result<()> {
        let (start, end) = (span.start as i64, span.end as i64);
        let head: &Columns = columns! {nid: self.owner.0, pid: self.owner.1, tid: thread, start: start, end: end, event_id: event};
        self.insert(table, &[head, parts[0], parts[1]]).map(drop)
    }

    /// A region, or for an instant a sample.
    fn insert_on_host(
        &mut self,
        event: i64,
        name: i64,
        thread: u32,
        span: Span,
        is_instant: bool,
    ) -> io::Result<()> {
        if !is_instant {
            return self.insert_timed(
                "region",
                event,
                thread,
                span,
                [columns! {name_id: name}, &[]],
            );
        }
        let track = match self.tracks.get(&(thread, name)) {
            Some(&track) => track,
            None => self.insert_owned("track", columns! {tid: thread, name_id: name})?,
        };
        self.tracks.insert((thread, name), track);
        self.insert(
            "sample",
            &[columns! {track_id: track, timestamp: span.start as i64, event_id: event}],
        )
        .map(drop)
    }

    fn describe_process(&self, process: &Process) -> io::Result<()> {
        let (origin, host, (node, pid)) = (&process.origin, &process.host, self.owner);
        self.insert("info_node", &[columns! {
            id: node, hash: node, machine_id: host.machine_id, system_name: host.system, hostname: origin.host,
            release: host.release, version: host.version, hardware_name: host.hardware, domain_name: host.domain,
        }])?;
        let (start, end) = (process.span.start as i64, process.span.end as i64);
        self.insert_owned("info_process", columns! {
            id: pid, ppid: origin.parent_pid, init: start, fini: end, start: start, end: end,
            command: origin.command.join(" "), extdata: json!({"dagprof": catalog::completeness(process)}).to_string(),
        })?;
        for thread in &self.threads {
            self.insert_owned(
                "info_thread",
                columns! {id: thread, ppid: origin.parent_pid, tid: thread},
            )?;
        }
        for (table, noun, ids) in
            [("info_queue", "Queue", &self.queues), ("info_stream", "Stream", &self.streams)]
        {
            for id in ids {
                let name =
                    if *id == 0 { format!("Default {noun}") } else { format!("{noun} {id}") };
                self.insert_owned(table, columns! {id: id, name: name})?;
            }
        }
        Ok(())
    }

    fn describe_devices(&self, process: &Process) -> io::Result<()> {
        // The node is the table's key, and a damaged log may give one to several agents.
        let mut nodes = BTreeSet::new();
        for agent in process.agents.values().filter(|agent| nodes.insert(agent.node)) {
            self.insert_owned("info_agent", columns! {
                id: agent.node, type: agents::kind(agent), absolute_index: agent.node, logical_index: agent.node,
                type_index: agents::index_in_kind(process, agent) as i64, uuid: agents::number(agent, "device_id") as i64,
                name: agent.name, model_name: agents::model_name(agent), vendor_name: agent.vendor,
                product_name: agent.product, user_name: agent.product, extdata: agents::describe(process, agent).to_string(),
            })?;
        }
        for (&id, object) in &process.code_objects {
            self.insert_owned("info_code_object", columns! {
                id: id, agent_id: node_of(process, object.agent), uri: object.uri, load_base: object.load_base as i64,
                load_size: object.load_size as i64, load_delta: object.load_delta, storage_type: "MEMORY",
                extdata: catalog::code_object(process, id, object).to_string(),
            })?;
        }
        for (&id, kernel) in &process.kernels {
            let form = self.options.kernel_names;
            self.insert_owned("info_kernel_symbol", columns! {
                id: id, code_object_id: kernel.code_object, kernel_name: format!("{}.kd", kernel.symbol),
                display_name: form.of(&kernel.symbol), kernel_object: kernel.address as i64,
                kernarg_segment_size: kernel.kernarg_size, kernarg_segment_alignment: kernel.kernarg_alignment,
                group_segment_size: kernel.group_segment_size, private_segment_size: kernel.private_segment_size,
                sgpr_count: kernel.sgprs, arch_vgpr_count: kernel.vgprs, accum_vgpr_count: kernel.accumulation_vgprs,
                extdata: catalog::kernel(id, kernel, form).to_string(),
            })?;
        }
        Ok(())
    }
}

/// A dispatch's `extdata`.
struct Labels<'a>(&'a DispatchRow<'a>);

impl Serialize for Labels<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let row = self.0;
        let common = [
            ("attribution", Some(row.attribution())),
            ("source", row.source.as_deref()),
            ("node_ranges", row.ranges.as_deref()),
        ];
        let own = row.attributes().iter().map(|(name, value)| (*name, Some(&**value)));
        out.collect_map(common.into_iter().chain(own))
    }
}

impl Writer for Rocpd<'_> {
    fn dispatch(&mut self, process: &Process, row: &DispatchRow) -> io::Result<()> {
        let (caller, command) = (&row.dispatch.caller, &row.dispatch.command);
        self.queues.insert(command.queue);
        self.streams.insert(caller.stream);
        let event = self.event(row.table().kind(), caller.thread, caller.call, "{}")?;
        let (name, agent) = (self.string(&row.name)?, node_of(process, command.agent));
        let labels = serde_json::to_string(&Labels(row))?;
        let shared: &Columns = columns! {
            region_name_id: name, graph_exec_id: row.exec.unwrap_or(0),
            graph_node_id: row.exec.map_or(Some(0), |_| row.node_id()),
            queue_id: command.queue, stream_id: caller.stream, extdata: labels,
        };
        let (block, grid) = (command.block, command.grid);
        match command.kernel {
            Some(kernel) => self.insert_timed("kernel_dispatch", event, caller.thread, row.span, [shared, columns! {
                agent_id: agent, kernel_id: kernel, dispatch_id: row.dispatch.id as i64,
                private_segment_size: command.private_segment_size, group_segment_size: command.group_segment_size,
                workgroup_size_x: block[0], workgroup_size_y: block[1], workgroup_size_z: block[2],
                grid_size_x: grid[0], grid_size_y: grid[1], grid_size_z: grid[2],
            }]),
            None => self.insert_timed("memory_copy", event, caller.thread, row.span, [shared, columns! {
                name_id: name, dst_agent_id: agent, dst_address: command.destination as i64,
                src_agent_id: node_of(process, command.source_agent), src_address: command.source as i64,
                size: command.bytes as i64,
            }]),
        }
    }

    fn launch(&mut self, process: &Process, row: &LaunchRow) -> io::Result<()> {
        let caller = &row.launch.caller;
        self.queues.insert(row.queue);
        let event = self.event(Table::Launches.kind(), caller.thread, caller.call, "{}")?;
        let own: &Columns = columns! {
            agent_id: row.agent.map(|agent| node_of(process, agent)), queue_id: row.queue,
            graph_exec_id: row.launch.exec, kernel_dispatch_count: row.kernel_count.map(|count| count as i64),
        };
        self.insert_timed("graph_launch", event, caller.thread, row.launch.span, [own, &[]])
    }

    fn call(&mut self, _: &Process, call: &Call, arguments: Option<&Arguments>) -> io::Result<()> {
        let (event, name) = (
            self.event(kind_of(call, Table::kind), call.thread, call.id, "{}")?,
            self.string(&call.function)?,
        );
        for (position, own) in (0..).zip(arguments.into_iter().flat_map(Arguments::iter)) {
            self.insert("arg", &[columns! {
                event_id: event, position: position, type: own.type_name(), name: own.name(), value: own.to_string(),
            }])?;
        }
        self.insert_on_host(event, name, call.thread, call.span, is_instant(call))
    }

    fn scratch(&mut self, process: &Process, scratch: &Scratch) -> io::Result<()> {
        self.queues.insert(scratch.queue);
        let flags = json!({"flags": scratch.flags}).to_string();
        let event = self.event(Table::Scratch.kind(), scratch.thread, 0, &flags)?;
        let own: &Columns = columns! {
            agent_id: node_of(process, scratch.agent), type: ["ALLOC", "FREE", "RECLAIM"][scratch.operation as usize],
            level: "SCRATCH", address: Null, size: scratch.bytes as i64, stream_id: Null, queue_id: scratch.queue,
        };
        self.insert_timed("memory_allocate", event, scratch.thread, scratch.span, [own, &[]])
    }

    fn event_barrier(&mut self, process: &Process, barrier: &EventBarrier) -> io::Result<()> {
        let caller = &barrier.caller;
        self.queues.extend([barrier.queue, barrier.source_queue]);
        self.streams.insert(caller.stream);
        let event = self.event(Table::Events.kind(), caller.thread, caller.call, "{}")?;
        let name = self.string(EVENT_OPERATIONS[event_operation(barrier)])?;
        let own: &Columns = columns! {
            name_id: name, agent_id: node_of(process, barrier.agent), queue_id: barrier.queue, stream_id: caller.stream,
            hip_event_handle: barrier.event as i64, source_queue_id: barrier.source_queue,
        };
        self.insert_timed("hip_event", event, caller.thread, barrier.span, [own, &[]])
    }

    /// As upstream, the row is named after the operation, and its event holds the text.
    fn marker(&mut self, _: &Process, marker: &Marker) -> io::Result<()> {
        let event = self.event(
            Table::Markers.kind(),
            marker.thread,
            marker.id,
            &json!({"message": marker.text}).to_string(),
        )?;
        let name = self.string(MARKER_OPERATIONS[marker_operation(marker)])?;
        self.insert_on_host(
            event,
            name,
            marker.thread,
            marker.span,
            marker.kind == MarkerKind::Mark,
        )
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let caller = &allocation.caller;
        self.streams.insert(caller.stream);
        let event = self.event(Table::Allocations.kind(), caller.thread, caller.call, "{}")?;
        let own: &Columns = columns! {
            agent_id: allocation.agent.map(|agent| node_of(process, agent)),
            type: if allocation.is_release { "FREE" } else { "ALLOC" },
            level: if allocation.is_virtual { "VIRTUAL" } else { "REAL" },
            address: allocation.address as i64, size: allocation.bytes as i64, stream_id: caller.stream, queue_id: Null,
        };
        self.insert_timed("memory_allocate", event, caller.thread, allocation.span, [own, &[]])
    }

    fn finish(
        self: Box<Self>,
        process: &Process,
        _: &Statistics,
        files: &mut Files,
    ) -> io::Result<()> {
        self.describe_process(process)?;
        self.describe_devices(process)?;
        self.database.execute_batch("COMMIT").map_err(io::Error::other)?;
        self.database.close().map_err(|(_, error)| io::Error::other(error))?;
        files.publish(self.file, "results.db")
    }
}
