//! Parquet tables, in folders by rank. `docs/parquet.md` lists the columns.

use crate::agents::node_of;
use crate::files::Files;
use crate::rows::*;
use crate::{Statistics, Table};
use graph_model::{
    Allocation, Arguments, Attribution, Call, EventBarrier, Launch, Marker, Origin, Process,
    Scratch, Span, Timing,
};
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rustc_hash::FxHashMap;
use std::io;
use std::sync::Arc;
use tempfile::NamedTempFile;

const GROUP_ROWS: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Cell<'a> {
    Number(Option<u64>),
    Text(Option<&'a str>),
}

fn number(value: impl Into<u64>) -> Cell<'static> {
    Cell::Number(Some(value.into()))
}

fn text(value: &str) -> Cell<'_> {
    Cell::Text(Some(value))
}

#[derive(Default)]
struct Column {
    is_text: bool,
    /// 0 for a null, and 1 for a value.
    levels: Vec<i16>,
    numbers: Vec<i64>,
    texts: Vec<ByteArray>,
}

struct TableFile {
    name: &'static str,
    writer: SerializedFileWriter<NamedTempFile>,
    columns: Vec<Column>,
    host: String,
    pid: u32,
    /// So that the rows of a group share a text's memory.
    known_texts: FxHashMap<Box<str>, ByteArray>,
}

impl TableFile {
    /// A name in `columns` that ends with `$` holds text.
    fn new(files: &Files, origin: &Origin, name: &'static str, columns: &str) -> io::Result<Self> {
        let names = format!("host$ pid thread correlation_id start_ns duration_ns {columns}");
        let field = |name: &str| match name.strip_suffix('$') {
            Some(name) => format!("OPTIONAL BYTE_ARRAY {name} (STRING);"),
            None => format!("OPTIONAL INT64 {name};"),
        };
        let schema = parse_message_type(&format!(
            "message {name} {{ {} }}",
            String::from_iter(names.split_whitespace().map(field))
        ))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(Self {
            name,
            writer: SerializedFileWriter::new(
                files.draft()?,
                Arc::new(schema),
                Arc::new(properties),
            )?,
            columns: names
                .split_whitespace()
                .map(|name| Column { is_text: name.ends_with('$'), ..Column::default() })
                .collect(),
            host: origin.host.clone(),
            pid: origin.pid,
            known_texts: FxHashMap::default(),
        })
    }

    fn add(&mut self, thread: u32, call: u64, span: Span, rest: &[Cell]) -> io::Result<()> {
        let call = Cell::Number((call != 0).then_some(call));
        let head = [
            text(&self.host),
            number(self.pid),
            number(thread),
            call,
            number(span.start),
            number(span.duration()),
        ];
        for (column, &cell) in self.columns.iter_mut().zip(head.iter().chain(rest)) {
            column.levels.push(matches!(cell, Cell::Number(Some(_)) | Cell::Text(Some(_))).into());
            match cell {
                Cell::Number(value) => column.numbers.extend(value.map(|value| value as i64)),
                Cell::Text(None) => {}
                Cell::Text(Some(value)) => {
                    let last = column.texts.last().filter(|last| last.data() == value.as_bytes());
                    let text = last.or_else(|| self.known_texts.get(value)).cloned();
                    column.texts.push(text.unwrap_or_else(|| {
                        self.known_texts.entry(value.into()).or_insert(value.into()).clone()
                    }));
                }
            }
        }
        if self.columns[0].levels.len() == GROUP_ROWS { self.write_group() } else { Ok(()) }
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.writer.next_row_group()?;
        for column in &mut self.columns {
            let Some(mut out) = group.next_column()? else { break };
            if column.is_text {
                out.typed::<ByteArrayType>().write_batch(
                    &column.texts,
                    Some(&column.levels),
                    None,
                )?;
            } else {
                out.typed::<Int64Type>().write_batch(
                    &column.numbers,
                    Some(&column.levels),
                    None,
                )?;
            }
            out.close()?;
            column.levels.clear();
            column.numbers.clear();
            column.texts.clear();
        }
        self.known_texts.clear();
        group.close()?;
        Ok(())
    }

    fn publish(mut self, rank: u32, files: &mut Files) -> io::Result<()> {
        if !self.columns[0].levels.is_empty() {
            self.write_group()?;
        }
        files.publish_in(
            self.writer.into_inner()?,
            &format!("parquet/{}/rank={rank}", self.name),
            "parquet",
        )
    }
}

pub struct Parquet {
    dispatches: TableFile,
    launches: TableFile,
    regions: TableFile,
    allocations: TableFile,
}

impl Parquet {
    pub fn new(files: &Files, origin: &Origin) -> io::Result<Self> {
        let table = |name, columns| TableFile::new(files, origin, name, columns);
        Ok(Self {
            dispatches: table(
                "dispatches",
                "kind$ name$ graph launch node graph_exec_id attribution$ source$ ranges$ agent queue stream bytes \
                 grid_x grid_y grid_z block_x block_y block_z",
            )?,
            launches: table(
                "launches",
                "graph launch graph_exec_id dispatches device_start_ns device_duration_ns",
            )?,
            regions: table("regions", "kind$ name$")?,
            allocations: table("allocations", "operation$ agent address bytes")?,
        })
    }

    fn add_dispatch(
        &mut self,
        process: &Process,
        launch: Option<&Launch>,
        row: &DispatchRow,
    ) -> io::Result<()> {
        let (caller, command) = (&row.dispatch.caller, &row.dispatch.command);
        let node = if let Attribution::Exact(node) = row.dispatch.attribution {
            Some(node.into())
        } else {
            None
        };
        let kind = match row.table() {
            Table::Kernels => "kernel",
            Table::Copies => "copy",
            _ => "task",
        };
        let [graph, launch] = numbers_of(launch);
        let on_gpu = |value: u32| Cell::Number((!command.is_task).then_some(value.into()));
        let [grid, block] = [command.grid, command.block]
            .map(|sizes| sizes.map(|size| Cell::Number(command.kernel.map(|_| size.into()))));
        self.dispatches.add(
            caller.thread,
            caller.call,
            row.span,
            &[
                text(kind),
                text(&row.name),
                graph,
                launch,
                Cell::Number(node),
                Cell::Number(row.exec.filter(|&exec| exec != 0).map(Into::into)),
                text(row.attribution()),
                Cell::Text(row.source.as_deref()),
                Cell::Text(row.ranges.as_deref()),
                on_gpu(node_of(process, command.agent)),
                number(command.queue),
                on_gpu(caller.stream),
                Cell::Number((command.bytes > 0).then_some(command.bytes)),
                grid[0],
                grid[1],
                grid[2],
                block[0],
                block[1],
                block[2],
            ],
        )
    }
}

/// The graph's in its process, and the launch's in its graph.
fn numbers_of(launch: Option<&Launch>) -> [Cell<'static>; 2] {
    let known = launch.and_then(|launch| Some((launch.graph? as u64, launch.number)));
    [known.map(|pair| pair.0), known.map(|pair| pair.1)].map(Cell::Number)
}

impl Writer for Parquet {
    fn launched(
        &mut self,
        process: &Process,
        launch: &Launch,
        row: Option<&LaunchRow>,
        dispatches: &[DispatchRow],
    ) -> io::Result<()> {
        row.map_or(Ok(()), |row| self.launch(process, row))?;
        dispatches.iter().try_for_each(|row| self.add_dispatch(process, Some(launch), row))
    }

    fn launch(&mut self, _: &Process, &LaunchRow { launch, .. }: &LaunchRow) -> io::Result<()> {
        let spans = launch
            .dispatches
            .iter()
            .map(|dispatch| dispatch.timing)
            .chain(launch.whole)
            .map(Timing::measured);
        let (whole, [graph, own]) = (
            spans.reduce(|all, next| Some(all?.covering(next?))).flatten(),
            numbers_of(Some(launch)),
        );
        self.launches.add(
            launch.caller.thread,
            launch.caller.call,
            launch.span,
            &[
                graph,
                own,
                Cell::Number((launch.exec != 0).then_some(launch.exec.into())),
                Cell::Number((!launch.is_timed_as_whole).then_some(launch.dispatches.len() as u64)),
                Cell::Number(whole.map(|span| span.start)),
                Cell::Number(whole.map(Span::duration)),
            ],
        )
    }

    fn dispatch(&mut self, process: &Process, row: &DispatchRow) -> io::Result<()> {
        self.add_dispatch(process, None, row)
    }

    fn call(&mut self, _: &Process, call: &Call, _: Option<&Arguments>) -> io::Result<()> {
        self.regions.add(
            call.thread,
            call.id,
            call.span,
            &[text(kind_of(call, Table::title)), text(&call.function)],
        )
    }

    fn scratch(&mut self, process: &Process, own: &Scratch) -> io::Result<()> {
        let (operation, agent) =
            (SCRATCH_OPERATIONS[scratch_operation(own)], node_of(process, own.agent));
        let bytes = Cell::Number(Some(own.bytes).filter(|&bytes| bytes > 0));
        self.allocations.add(
            own.thread,
            0,
            own.span,
            &[text(operation), number(agent), Cell::Number(None), bytes],
        )
    }

    fn event_barrier(&mut self, _: &Process, own: &EventBarrier) -> io::Result<()> {
        let names = [Table::Events.title(), EVENT_OPERATIONS[event_operation(own)]].map(text);
        self.regions.add(own.caller.thread, own.caller.call, own.span, &names)
    }

    fn marker(&mut self, _: &Process, marker: &Marker) -> io::Result<()> {
        self.regions.add(
            marker.thread,
            marker.id,
            marker.span,
            &[text(Table::Markers.title()), text(&marker.text)],
        )
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        self.allocations.add(
            allocation.caller.thread,
            allocation.caller.call,
            allocation.span,
            &[
                text(ALLOCATION_OPERATIONS[allocation_operation(allocation)]),
                Cell::Number(allocation.agent.map(|agent| node_of(process, agent).into())),
                number(allocation.address),
                Cell::Number((!allocation.is_release).then_some(allocation.bytes)),
            ],
        )
    }

    fn finish(
        self: Box<Self>,
        process: &Process,
        _: &Statistics,
        files: &mut Files,
    ) -> io::Result<()> {
        let tables = [self.dispatches, self.launches, self.regions, self.allocations];
        tables
            .into_iter()
            .try_for_each(|table| table.publish(process.origin.rank.unwrap_or(0), files))
    }
}
