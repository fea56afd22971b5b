//! Turns the model's events into the rows that every format shares.

use crate::files::Files;
use crate::{Domain, KernelNames, Options, Statistics, Table};
use graph_model::*;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::io;

pub const COPY_DIRECTIONS: [&str; 5] = [
    "MEMORY_COPY_NONE",
    "MEMORY_COPY_HOST_TO_HOST",
    "MEMORY_COPY_HOST_TO_DEVICE",
    "MEMORY_COPY_DEVICE_TO_HOST",
    "MEMORY_COPY_DEVICE_TO_DEVICE",
];
pub const ALLOCATION_OPERATIONS: [&str; 5] = [
    "MEMORY_ALLOCATION_NONE",
    "MEMORY_ALLOCATION_ALLOCATE",
    "MEMORY_ALLOCATION_VMEM_ALLOCATE",
    "MEMORY_ALLOCATION_FREE",
    "MEMORY_ALLOCATION_VMEM_FREE",
];
pub const MARKER_OPERATIONS: [&str; 3] = ["roctxMarkA", "roctxThreadRangeA", "roctxProcessRangeA"];
pub const SCRATCH_OPERATIONS: [&str; 4] = [
    "SCRATCH_MEMORY_NONE",
    "SCRATCH_MEMORY_ALLOC",
    "SCRATCH_MEMORY_FREE",
    "SCRATCH_MEMORY_ASYNC_RECLAIM",
];
pub const EVENT_OPERATIONS: [&str; 3] = ["HIP_EVENT_NONE", "HIP_EVENT_RECORD", "HIP_EVENT_WAIT"];

/// Each of these is an index into its list above.
pub fn copy_direction(process: &Process, copy: &Command) -> usize {
    1 + usize::from(process.is_gpu(copy.agent)) + 2 * usize::from(process.is_gpu(copy.source_agent))
}

pub fn allocation_operation(allocation: &Allocation) -> usize {
    1 + usize::from(allocation.is_virtual) + 2 * usize::from(allocation.is_release)
}

pub fn marker_operation(marker: &Marker) -> usize {
    match marker.kind {
        MarkerKind::Mark => 0,
        MarkerKind::ThreadRange => 1,
        MarkerKind::ProcessRange => 2,
    }
}

pub fn scratch_operation(scratch: &Scratch) -> usize {
    1 + scratch.operation as usize
}

pub fn event_operation(barrier: &EventBarrier) -> usize {
    1 + usize::from(barrier.is_wait)
}

pub fn table_of(call: &Call) -> Table {
    match (call.kind, call.api) {
        (CallKind::OpenMpRange | CallKind::OpenMpInstant, _) => Table::OpenMp,
        (_, Some(api)) if api.starts_with("HSA_") => Table::HsaCalls,
        (_, Some(api)) if api == Table::RcclCalls.kind() => Table::RcclCalls,
        _ => Table::Calls,
    }
}

/// What the call returned, if that is an error code and was recorded.
pub fn status_of(call: &Call) -> Option<i32> {
    (table_of(call) == Table::Calls && call.api != Some("HIP_COMPILER_API")).then_some(call.status)
}

/// What a row says that it is. `usual` gives the word for the domains that rocprofv3 has.
pub fn kind_of(call: &Call, usual: fn(Table) -> &'static str) -> &'static str {
    call.api.unwrap_or(usual(table_of(call)))
}

pub fn is_instant(call: &Call) -> bool {
    call.kind == CallKind::OpenMpInstant
}

impl KernelNames {
    pub(crate) fn of(self, symbol: &str) -> String {
        match self {
            Self::Demangled => names::demangled(symbol),
            // rocprofv3 gives the symbol of the kernel's descriptor.
            Self::Mangled => format!("{symbol}.kd"),
            Self::Truncated => names::truncated(symbol),
        }
    }
}

/// A dispatch with valid times.
pub struct DispatchRow<'a> {
    pub dispatch: &'a Dispatch,
    pub span: Span,
    /// A kernel's name as the options ask for it, or a copy's direction.
    pub name: Text,
    pub is_renamed: bool,
    pub exec: Option<u32>,
    pub node: Option<&'a Node>,
    /// `FILE:LINE`.
    pub source: Option<Text>,
    /// Those around its node, from the outermost, with slashes between them.
    pub ranges: Option<Text>,
}

impl DispatchRow<'_> {
    pub fn table(&self) -> Table {
        match self.dispatch.command {
            Command { is_task: true, .. } => Table::OpenMp,
            Command { kernel: Some(_), .. } => Table::Kernels,
            _ => Table::Copies,
        }
    }

    pub fn node_id(&self) -> Option<u32> {
        self.node?.work_id
    }

    pub fn attribution(&self) -> &'static str {
        match self.dispatch.attribution {
            Attribution::Exact(_) => "exact",
            Attribution::OneOf(_) => "equal_nodes",
            Attribution::LaunchOnly => "launch_only",
            Attribution::NotFromGraph => "none",
        }
    }

    /// What only its node's runtime has, by name.
    pub fn attributes(&self) -> &[(&'static str, Text)] {
        self.node.map_or(&[], |node| &node.attributes)
    }
}

pub struct LaunchRow<'a> {
    pub launch: &'a Launch,
    /// `None` if its dispatches were not looked at.
    pub kernel_count: Option<usize>,
    /// Those of its first dispatch.
    pub agent: Option<u16>,
    pub queue: u32,
}

pub trait Writer {
    fn dispatch(&mut self, process: &Process, row: &DispatchRow) -> io::Result<()>;
    fn launch(&mut self, process: &Process, row: &LaunchRow) -> io::Result<()>;
    fn call(
        &mut self,
        process: &Process,
        call: &Call,
        arguments: Option<&Arguments>,
    ) -> io::Result<()>;
    fn scratch(&mut self, process: &Process, scratch: &Scratch) -> io::Result<()>;
    fn event_barrier(&mut self, process: &Process, barrier: &EventBarrier) -> io::Result<()>;
    fn marker(&mut self, process: &Process, marker: &Marker) -> io::Result<()>;
    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()>;
    fn finish(
        self: Box<Self>,
        process: &Process,
        statistics: &Statistics,
        files: &mut Files,
    ) -> io::Result<()>;

    /// All that is wanted of one launch, for a format that shows it as a whole.
    fn launched(
        &mut self,
        process: &Process,
        launch: &Launch,
        row: Option<&LaunchRow>,
        dispatches: &[DispatchRow],
    ) -> io::Result<()> {
        // rocprofv3's rows are those of hipGraphLaunch calls.
        row.filter(|_| launch.caller.call != 0).map_or(Ok(()), |row| self.launch(process, row))?;
        dispatches
            .iter()
            .filter(|row| row.table() != Table::OpenMp)
            .try_for_each(|row| self.dispatch(process, row))
    }
}

pub struct Rows<'a> {
    options: &'a Options,
    writers: Vec<Box<dyn Writer + 'a>>,
    statistics: Statistics,
    kernel_names: FxHashMap<u32, Text>,
    directions: [Text; 5],
    sources: FxHashMap<Source, Text>,
    ranges: FxHashMap<Vec<Text>, Text>,
}

/// Makes a key's text once.
fn cached<Key: Hash + Eq + Clone>(
    known: &mut FxHashMap<Key, Text>,
    key: &Key,
    make: impl Fn() -> String,
) -> Text {
    known
        .get(key)
        .cloned()
        .unwrap_or_else(|| known.entry(key.clone()).or_insert(make().into()).clone())
}

impl<'a> Rows<'a> {
    pub fn new(options: &'a Options, writers: Vec<Box<dyn Writer + 'a>>) -> Self {
        let (statistics, kernel_names, sources, ranges) = Default::default();
        Self {
            options,
            writers,
            statistics,
            kernel_names,
            sources,
            ranges,
            directions: COPY_DIRECTIONS.map(Text::from),
        }
    }

    pub fn finish(self, process: &Process, files: &mut Files) -> io::Result<Statistics> {
        self.writers
            .into_iter()
            .try_for_each(|writer| writer.finish(process, &self.statistics, files))?;
        Ok(self.statistics)
    }

    /// Whether the table is wanted. If so, the event now counts in the statistics.
    fn admit(&mut self, table: Table, name: &str, span: Span) -> bool {
        let is_wanted = table.domain().is_none_or(|domain| self.options.domains.contains(&domain));
        if is_wanted && self.options.statistics {
            self.statistics.add(table, name, span.duration());
        }
        is_wanted
    }

    fn row<'b>(
        &mut self,
        process: &'b Process,
        launch: Option<&Launch>,
        dispatch: &'b Dispatch,
    ) -> Option<DispatchRow<'b>> {
        let node = match dispatch.attribution {
            Attribution::Exact(id) => process.graphs[launch?.graph?].nodes.get(id as usize),
            _ => None,
        };
        let submitted = || dispatch.caller.submission.as_ref()?.source.as_ref();
        let source = node.map_or_else(submitted, |node| node.source.as_ref()).map(|source| {
            cached(&mut self.sources, source, || format!("{}:{}", source.file, source.line))
        });
        let ranges = (node.map(|node| &node.ranges).filter(|ranges| !ranges.is_empty()))
            .map(|ranges| cached(&mut self.ranges, ranges, || ranges.join("/")))
            .filter(|ranges| !ranges.is_empty());
        if dispatch.command.is_task {
            let is_wanted = [Domain::OpenMp, Domain::Launches]
                .iter()
                .any(|domain| self.options.domains.contains(domain));
            let (span, name) =
                (dispatch.timing.measured().filter(|_| is_wanted)?, node?.name().into());
            return Some(DispatchRow {
                dispatch,
                span,
                name,
                is_renamed: false,
                exec: None,
                node,
                source,
                ranges,
            });
        }
        let range = node.and_then(|node| node.ranges.last()).or(dispatch.caller.range.as_ref());
        let range =
            range.filter(|_| self.options.rename_kernels && dispatch.command.kernel.is_some());
        let name = range.unwrap_or_else(|| match dispatch.command.kernel {
            None => &self.directions[copy_direction(process, &dispatch.command)],
            Some(id) => self.kernel_names.entry(id).or_insert_with(|| {
                process.kernels.get(&id).map_or("unknown kernel".into(), |kernel| {
                    self.options.kernel_names.of(&kernel.symbol).into()
                })
            }),
        });
        let (span, exec) = (dispatch.timing.measured()?, launch.map(|launch| launch.exec));
        let row = DispatchRow {
            dispatch,
            span,
            name: name.clone(),
            is_renamed: range.is_some(),
            exec,
            node,
            source,
            ranges,
        };
        self.admit(row.table(), &row.name, span).then_some(row)
    }

    fn write(
        &mut self,
        is_wanted: bool,
        write: impl Fn(&mut dyn Writer) -> io::Result<()>,
    ) -> io::Result<()> {
        self.writers.iter_mut().filter(|_| is_wanted).try_for_each(|writer| write(&mut **writer))
    }
}

impl Sink for Rows<'_> {
    fn launch(&mut self, process: &Process, launch: &Launch) -> io::Result<()> {
        let dispatches: Vec<_> = launch
            .dispatches
            .iter()
            .filter_map(|dispatch| self.row(process, Some(launch), dispatch))
            .collect();
        let commands = launch.dispatches.iter().map(|dispatch| &dispatch.command);
        let kernels = commands.clone().filter(|command| command.kernel.is_some());
        let mut agents = kernels
            .clone()
            .chain(commands)
            .flat_map(|command| [command.agent, command.source_agent]);
        let row = LaunchRow {
            launch,
            agent: agents.find(|&agent| process.is_gpu(agent)),
            queue: kernels.clone().next().map_or(0, |command| command.queue),
            kernel_count: (!launch.is_timed_as_whole).then(|| kernels.count()),
        };
        let is_wanted = launch.outcome == Outcome::Succeeded
            && self.options.domains.contains(&Domain::Launches);
        self.write(true, |writer| {
            writer.launched(process, launch, is_wanted.then_some(&row), &dispatches)
        })
    }

    fn dispatch(&mut self, process: &Process, dispatch: &Dispatch) -> io::Result<()> {
        let Some(row) = self.row(process, None, dispatch) else { return Ok(()) };
        self.write(true, |writer| writer.dispatch(process, &row))
    }

    fn call(&mut self, process: &Process, call: &Call) -> io::Result<()> {
        let is_wanted = self.admit(table_of(call), &call.function, call.span);
        self.write(is_wanted, |writer| writer.call(process, call, None))
    }

    fn call_with(
        &mut self,
        process: &Process,
        call: &Call,
        arguments: &Arguments,
    ) -> io::Result<()> {
        let is_wanted = self.admit(table_of(call), &call.function, call.span);
        self.write(is_wanted, |writer| writer.call(process, call, Some(arguments)))
    }

    fn scratch(&mut self, process: &Process, scratch: &Scratch) -> io::Result<()> {
        let name = SCRATCH_OPERATIONS[scratch_operation(scratch)];
        let is_wanted = self.admit(Table::Scratch, name, scratch.span);
        self.write(is_wanted, |writer| writer.scratch(process, scratch))
    }

    fn event_barrier(&mut self, process: &Process, barrier: &EventBarrier) -> io::Result<()> {
        let name = EVENT_OPERATIONS[event_operation(barrier)];
        let is_wanted = self.admit(Table::Events, name, barrier.span);
        self.write(is_wanted, |writer| writer.event_barrier(process, barrier))
    }

    fn marker(&mut self, process: &Process, marker: &Marker) -> io::Result<()> {
        let is_wanted = self.admit(Table::Markers, &marker.text, marker.span);
        self.write(is_wanted, |writer| writer.marker(process, marker))
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let is_wanted = self.admit(
            Table::Allocations,
            ALLOCATION_OPERATIONS[allocation_operation(allocation)],
            allocation.span,
        );
        self.write(is_wanted, |writer| writer.allocation(process, allocation))
    }
}
