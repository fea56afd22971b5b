//! rocprofv3's SQLite database. A merged one has several processes, each with its own `guid`.

use crate::rows::{Call, LAUNCH_CALL, Rows, Work};
use graph_model::{Agent, Command, Origin, Span};
use rusqlite::{Connection, OpenFlags, Result, Row};
use rustc_hash::FxHashMap;
use std::path::Path;

struct Reader<'a> {
    database: &'a Connection,
    guid: String,
    rows: Rows,
    agents: FxHashMap<i64, u16>,
}

/// SQLite's integers are signed, and a column that is not known is null.
fn number(row: &Row, column: usize) -> Result<u64> {
    Ok(row.get::<_, Option<i64>>(column)?.unwrap_or(0) as u64)
}

fn small<const N: usize>(row: &Row, first: usize) -> Result<[u32; N]> {
    let mut numbers = [0; N];
    for (column, own) in (first..).zip(&mut numbers) {
        *own = number(row, column)? as u32;
    }
    Ok(numbers)
}

fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str_or_null()?.unwrap_or_default())
}

fn span(row: &Row, first: usize) -> Result<Span> {
    Ok(Span { start: number(row, first)?, end: number(row, first + 1)? })
}

const EVENT: &str =
    "LEFT JOIN rocpd_event event ON event.id = own.event_id AND event.guid = own.guid";

impl Reader<'_> {
    /// `query` calls its main table `own`.
    fn each(
        &mut self,
        query: &str,
        mut take: impl FnMut(&mut Self, &Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.database.prepare(&format!("{query} WHERE own.guid = ?1"))?;
        let mut rows = statement.query([self.guid.clone()])?;
        while let Some(row) = rows.next()? {
            take(self, row)?;
        }
        Ok(())
    }

    /// Graphs came with schema 3.0.2.
    fn has_graph_ids(&self, table: &str) -> Result<bool> {
        self.database
            .prepare("SELECT 1 FROM pragma_table_info(?1) WHERE name = 'graph_exec_id'")?
            .exists([table])
    }

    fn agent(&self, row: &Row, column: usize) -> Result<u16> {
        let id: Option<i64> = row.get(column)?;
        Ok(id.and_then(|id| self.agents.get(&id).copied()).unwrap_or(u16::MAX))
    }

    fn read_devices(&mut self) -> Result<()> {
        let agents = "SELECT id, type, absolute_index, name, product_name, vendor_name FROM rocpd_info_agent own";
        self.each(agents, |reader, row| {
            reader.agents.insert(row.get(0)?, reader.rows.agents.len() as u16);
            reader.rows.agents.push(Agent {
                is_gpu: text(row, 1)? == "GPU",
                node: number(row, 2)? as u32,
                name: text(row, 3)?.into(),
                product: text(row, 4)?.into(),
                vendor: text(row, 5)?.into(),
                ..Agent::default()
            });
            Ok(())
        })?;
        let kernels = "SELECT id, kernel_name, sgpr_count, arch_vgpr_count, accum_vgpr_count FROM rocpd_info_kernel_symbol own";
        self.each(kernels, |reader, row| {
            reader.rows.add_kernel(number(row, 0)? as u32, text(row, 1)?, small(row, 2)?);
            Ok(())
        })
    }

    /// `command` reads `columns`, which start at 8.
    fn read_work(
        &mut self,
        table: &str,
        columns: &str,
        command: fn(&Self, &Row) -> Result<Command>,
    ) -> Result<()> {
        let graph =
            if self.has_graph_ids(table)? { "graph_exec_id, graph_node_id" } else { "0, NULL" };
        let query = format!(
            "SELECT event.stack_id, tid, stream_id, start, end, {graph}, \
             CASE WHEN json_valid(own.extdata) THEN own.extdata ->> 'source' END, {columns} FROM {table} own {EVENT}"
        );
        self.each(&query, |reader, row| {
            let ([thread, stream], node) = (small(row, 1)?, row.get::<_, Option<i64>>(6)?);
            let (command, node) = (command(reader, row)?, node.and_then(|id| id.try_into().ok()));
            let work = Work {
                call: number(row, 0)?,
                thread,
                stream,
                span: span(row, 3)?,
                command,
                exec: number(row, 5)?,
                node,
            };
            reader.rows.add_work(work, Some(text(row, 7)?));
            Ok(())
        })
    }

    fn read_dispatches_and_copies(&mut self) -> Result<()> {
        let columns = "agent_id, kernel_id, queue_id, private_segment_size, group_segment_size, workgroup_size_x, \
                       workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y, grid_size_z";
        self.read_work("rocpd_kernel_dispatch", columns, |reader, row| {
            let (agent, [kernel, queue, private_segment_size, group_segment_size]) =
                (reader.agent(row, 8)?, small(row, 9)?);
            let (kernel, block, grid) = (Some(kernel), small(row, 13)?, small(row, 16)?);
            Ok(Command {
                kernel,
                grid,
                block,
                group_segment_size,
                private_segment_size,
                queue,
                agent,
                source_agent: agent,
                ..Command::default()
            })
        })?;
        self.read_work(
            "rocpd_memory_copy",
            "dst_agent_id, src_agent_id, dst_address, src_address, size",
            |reader, row| {
                let (agent, source_agent) = (reader.agent(row, 8)?, reader.agent(row, 9)?);
                let (destination, source, bytes) =
                    (number(row, 10)?, number(row, 11)?, number(row, 12)?);
                Ok(Command {
                    agent,
                    source_agent,
                    destination,
                    source,
                    bytes,
                    ..Command::default()
                })
            },
        )
    }

    /// A row has the call's id, thread and times, its function, its category and its message.
    fn add_call(&mut self, row: &Row) -> Result<()> {
        let function = self.rows.name(text(row, 4)?);
        let call = Call {
            id: number(row, 0)?,
            thread: number(row, 1)? as u32,
            span: span(row, 2)?,
            function,
        };
        match text(row, 5)? {
            category if category.starts_with("HIP_RUNTIME_API") => self.rows.calls.push(call),
            category if category.starts_with("MARKER") => self.rows.add_marker(call, text(row, 6)?),
            _ => {}
        }
        Ok(())
    }

    fn read_calls(&mut self) -> Result<()> {
        let string = |alias, id| {
            format!("JOIN rocpd_string {alias} ON {alias}.id = {id} AND {alias}.guid = own.guid")
        };
        let words = "name.string, category.string, CASE WHEN json_valid(event.extdata) THEN event.extdata ->> 'message' END";
        let (category, name) = (string("category", "event.category_id"), string("name", "name_id"));
        self.each(&format!("SELECT stack_id, tid, start, end, {words} FROM rocpd_region own {EVENT} {category} {name}"), Self::add_call)?;
        let track = "JOIN rocpd_track track ON track.id = own.track_id AND track.guid = own.guid";
        self.each(&format!("SELECT stack_id, tid, timestamp, timestamp, {words} FROM rocpd_sample own {EVENT} {track} {category} {name}"), Self::add_call)?;
        if self.has_graph_ids("rocpd_graph_launch")? {
            let launches = format!(
                "SELECT stack_id, tid, start, end, '{LAUNCH_CALL}', 'HIP_RUNTIME_API' FROM rocpd_graph_launch own {EVENT}"
            );
            self.each(&launches, Self::add_call)?;
        }
        Ok(())
    }
}

pub fn read(path: &Path) -> Result<Vec<Rows>> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut processes = database.prepare(
        "SELECT own.guid, hostname, pid, ppid, command, own.start, own.end FROM rocpd_info_process own \
         LEFT JOIN rocpd_info_node node ON node.id = own.nid AND node.guid = own.guid",
    )?;
    let read_one = |row: &Row| {
        let mut reader = Reader {
            database: &database,
            guid: row.get(0)?,
            rows: Rows::default(),
            agents: FxHashMap::default(),
        };
        let ([pid, parent_pid], command) = (small(row, 2)?, vec![text(row, 4)?.into()]);
        reader.rows.origin =
            Origin { host: text(row, 1)?.into(), pid, parent_pid, command, ..Origin::default() };
        reader.rows.span = span(row, 5)?;
        reader.read_devices()?;
        reader.read_dispatches_and_copies()?;
        reader.read_calls()?;
        Ok(reader.rows)
    };
    processes.query_map([], read_one)?.collect()
}
