//! rocprofv3's CSV files. Our own columns follow upstream's, so positions stay as they were.

mod sheet;

use crate::files::Files;
use crate::rows::*;
use crate::{Options, Statistics, Summary, Table, agents};
use graph_model::{
    Allocation, Arguments, Call, EventBarrier, Kernel, Marker, Process, Scratch, Span,
};
use sheet::{AgentName, Decimal, Fields, Sheet};
use std::collections::btree_map::{BTreeMap, Entry};
use std::io;

const GRAPH_COLUMNS: &str = "Graph_Exec_Id Graph_Node_Id Graph_Attribution Source Node_Ranges";
const STATISTICS_COLUMNS: &str =
    "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev";
/// Local memory is handed out in blocks of this many bytes.
const LDS_BLOCK: u32 = 512;

fn columns(table: Table) -> String {
    match table {
        Table::Scratch => "Kind Operation Agent_Id Queue_Id Thread_Id Alloc_Flags Start_Timestamp End_Timestamp Allocation_Size".into(),
        Table::Events => "Kind Operation Agent_Id Queue_Id Stream_Id Thread_Id Correlation_Id Hip_Event_Handle \
             Source_Queue_Id Start_Timestamp End_Timestamp"
            .into(),
        Table::Calls | Table::Markers | Table::OpenMp | Table::HsaCalls | Table::RcclCalls => "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp".into(),
        Table::Kernels => format!(
            "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Id Kernel_Name Correlation_Id \
             Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count \
             SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y \
             Grid_Size_Z {GRAPH_COLUMNS}"
        ),
        Table::Copies => format!(
            "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id \
             Start_Timestamp End_Timestamp {GRAPH_COLUMNS} Bytes"
        ),
        Table::Allocations => "Kind Operation Agent_Id Allocation_Size Address Correlation_Id Start_Timestamp End_Timestamp".into(),
        Table::Launches => "Kind Agent_Id Queue_Id Thread_Id Correlation_Id Graph_Exec_Id Kernel_Dispatch_Count \
             Start_Timestamp End_Timestamp Stream_Id"
            .into(),
    }
}

fn agent(process: &Process, agent: u16) -> AgentName {
    AgentName(agents::node_of(process, agent))
}

fn times(span: Span) -> [u64; 2] {
    [span.start, span.end]
}

pub struct Csv {
    files: Files,
    sheets: BTreeMap<Table, Sheet>,
}

impl Csv {
    /// A domain that was asked for has its file, even without a row.
    pub fn new(files: &Files, options: &Options) -> io::Result<Self> {
        let mut csv = Self { files: files.clone(), sheets: BTreeMap::new() };
        options.domains.iter().try_for_each(|&domain| csv.sheet(domain.into()).map(drop))?;
        Ok(csv)
    }

    fn sheet(&mut self, table: Table) -> io::Result<&mut Sheet> {
        Ok(match self.sheets.entry(table) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Sheet::new(&self.files, &columns(table))?),
        })
    }

    fn add(&mut self, table: Table, rest: impl Fields) -> io::Result<()> {
        self.sheet(table)?.add((table.kind(), rest))
    }
}

impl Writer for Csv {
    fn dispatch(&mut self, process: &Process, row: &DispatchRow) -> io::Result<()> {
        let (caller, command) = (&row.dispatch.caller, &row.dispatch.command);
        let graph = (
            row.exec,
            row.node_id(),
            row.exec.map(|_| row.attribution()),
            row.source.as_deref(),
            row.ranges.as_deref(),
        );
        let (place, when) = (agent(process, command.agent), (caller.call, times(row.span)));
        let Some(id) = command.kernel else {
            return self.add(
                Table::Copies,
                (
                    &*row.name,
                    caller.stream,
                    agent(process, command.source_agent),
                    place,
                    when,
                    graph,
                    command.bytes,
                ),
            );
        };
        let registers =
            |kernel: &Kernel| [kernel.vgprs, kernel.accumulation_vgprs, kernel.sgprs].map(Some);
        let registers = process.kernels.get(&id).map_or([None; 3], registers);
        let memory = (
            u64::from(command.group_segment_size).next_multiple_of(LDS_BLOCK.into()),
            command.private_segment_size,
        );
        let origin =
            (place, command.queue, caller.stream, caller.thread, row.dispatch.id, id, &*row.name);
        self.add(
            Table::Kernels,
            (origin, when, memory, registers, command.block, command.grid, graph),
        )
    }

    fn launch(&mut self, process: &Process, row: &LaunchRow) -> io::Result<()> {
        let (launch, caller, place) =
            (row.launch, &row.launch.caller, row.agent.map(|number| agent(process, number)));
        self.add(
            Table::Launches,
            (
                place,
                row.queue,
                caller.thread,
                caller.call,
                launch.exec,
                row.kernel_count,
                times(launch.span),
                caller.stream,
            ),
        )
    }

    fn call(&mut self, process: &Process, call: &Call, _: Option<&Arguments>) -> io::Result<()> {
        let rest = (&*call.function, process.origin.pid, call.thread, call.id, times(call.span));
        self.sheet(table_of(call))?.add((kind_of(call, Table::kind), rest))
    }

    fn scratch(&mut self, process: &Process, own: &Scratch) -> io::Result<()> {
        let (operation, place) =
            (SCRATCH_OPERATIONS[scratch_operation(own)], agent(process, own.agent));
        self.add(
            Table::Scratch,
            (operation, place, own.queue, own.thread, own.flags, times(own.span), own.bytes),
        )
    }

    fn event_barrier(&mut self, process: &Process, own: &EventBarrier) -> io::Result<()> {
        let (operation, place) =
            (EVENT_OPERATIONS[event_operation(own)], agent(process, own.agent));
        let caller = (own.caller.stream, own.caller.thread, own.caller.call);
        self.add(
            Table::Events,
            (operation, place, own.queue, caller, own.event, own.source_queue, times(own.span)),
        )
    }

    fn marker(&mut self, process: &Process, marker: &Marker) -> io::Result<()> {
        self.add(
            Table::Markers,
            (&*marker.text, process.origin.pid, marker.thread, marker.id, times(marker.span)),
        )
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let (operation, place) = (
            ALLOCATION_OPERATIONS[allocation_operation(allocation)],
            allocation.agent.map(|number| agent(process, number)),
        );
        let address = format!("{:#018x}", allocation.address);
        self.add(
            Table::Allocations,
            (
                operation,
                place,
                allocation.bytes,
                &*address,
                allocation.caller.call,
                times(allocation.span),
            ),
        )
    }

    fn finish(
        self: Box<Self>,
        process: &Process,
        statistics: &Statistics,
        files: &mut Files,
    ) -> io::Result<()> {
        for (table, sheet) in self.sheets {
            sheet.publish(files, &format!("{}_trace", table.file_stem()))?;
        }
        for table in statistics.tables() {
            write_statistics(files, table.file_stem(), statistics.by_name(table))?;
        }
        if statistics.tables().next().is_some() {
            write_statistics(files, "domain", statistics.by_domain())?;
        }
        write_agents(process, files)
    }
}

fn write_statistics(files: &mut Files, stem: &str, summaries: Vec<Summary>) -> io::Result<()> {
    let mut sheet = Sheet::new(files, STATISTICS_COLUMNS)?;
    for Summary { name, count, total, mean, percent, min, max, variance, .. } in summaries {
        sheet.add((
            name,
            count,
            total,
            Decimal(mean, 6),
            Decimal(percent, 4),
            min,
            max,
            Decimal(variance.sqrt(), 6),
        ))?;
    }
    sheet.publish(files, &format!("{stem}_stats"))
}

fn write_agents(process: &Process, files: &mut Files) -> io::Result<()> {
    let mut is_word_start = true;
    let capitalise = |letter: char| {
        let capital = std::mem::replace(&mut is_word_start, matches!(letter, ' ' | '_'));
        if capital { letter.to_ascii_uppercase() } else { letter }
    };
    let numbers: String = agents::NUMBERS.chars().map(capitalise).collect();
    let columns = format!(
        "Node_Id Logical_Node_Id Agent_Type {numbers} Workgroup_Max_Dim_X Workgroup_Max_Dim_Y Workgroup_Max_Dim_Z \
         Grid_Max_Dim_X Grid_Max_Dim_Y Grid_Max_Dim_Z Name Vendor_Name Product_Name Model_Name"
    );
    let mut sheet = Sheet::new(files, &columns)?;
    for agent in process.agents.values() {
        let numbers: Vec<_> =
            agents::NUMBERS.split_whitespace().map(|name| agents::number(agent, name)).collect();
        let names: [&str; 4] =
            [&agent.name, &agent.vendor, &agent.product, agents::model_name(agent)];
        sheet.add((
            agent.node,
            agent.node,
            agents::kind(agent),
            &numbers[..],
            agent.max_workgroup,
            agent.max_grid,
            names,
        ))?;
    }
    sheet.publish(files, "agent_info")
}
