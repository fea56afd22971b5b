//! A Perfetto trace, laid out by the graph and not by the hardware's queues.

mod event;
mod protocol;
mod tracks;

use crate::agents::node_of;
use crate::files::Files;
use crate::rows::*;
use crate::{Statistics, Table};
use event::Event;
use graph_model::{
    Allocation, Arguments, Attribution, Call, EventBarrier, Graph, Launch, Marker, MarkerKind,
    Origin, Process, Scratch, Span,
};
use rustc_hash::FxHashMap;
use std::io;
use tracks::{Lane, Tracks};

pub struct Perfetto {
    tracks: Tracks,
    /// By graph.
    layouts: FxHashMap<usize, Layout>,
}

/// By node.
struct Layout {
    before: Vec<Vec<u32>>,
    branches: Vec<u32>,
}

impl Layout {
    /// A node continues the branch of one before it, if no other has. Branches that end in a join
    /// are free for the next fork.
    fn of(graph: &Graph) -> Self {
        let before = graph.work_before();
        let mut branches = vec![0; graph.nodes.len()];
        // For each branch, a node whose successors may take it.
        let mut tips: Vec<u32> = Vec::new();
        for node in
            graph.nodes_in_order().filter(|&node| graph.nodes[node as usize].work_id.is_some())
        {
            let follows = |tip: &u32| before[node as usize].binary_search(tip).is_ok();
            let branch = tips.iter().position(follows).unwrap_or(tips.len());
            if branch == tips.len() {
                tips.push(node);
            }
            // A join inherits the branches that it ends.
            tips.iter_mut().filter(|tip| follows(tip)).for_each(|tip| *tip = node);
            if before[node as usize].len() == 1 {
                let spare = tips.iter_mut().skip(branch + 1).filter(|tip| **tip == node);
                spare.for_each(|tip| *tip = before[node as usize][0]);
            }
            branches[node as usize] = branch as u32;
        }
        Self { before, branches }
    }
}

fn exact_node(row: &DispatchRow) -> Option<usize> {
    if let Attribution::Exact(node) = row.dispatch.attribution { Some(node as usize) } else { None }
}

fn as_product(sizes: [u32; 3]) -> String {
    let mut text = String::with_capacity(40);
    for (size, after) in sizes.into_iter().zip([" x ", " x ", ""]) {
        text.extend([itoa::Buffer::new().format(size), after]);
    }
    text
}

fn describe(process: &Process, row: &DispatchRow) -> Event {
    let (caller, command) = (&row.dispatch.caller, &row.dispatch.command);
    let event = (row.attributes().iter())
        .fold(Event::new(row.table().kind(), &row.name), |event, (name, value)| {
            event.text(name, Some(&**value))
        });
    if command.is_task {
        return event
            .number("thread", Some(command.queue))
            .number("node", exact_node(row).map(|node| node as u64))
            .text("source", row.source.as_deref());
    }
    let sizes = |sizes| command.kernel.map(|_| as_product(sizes));
    event
        .number("queue", command.kernel.map(|_| command.queue))
        .number("agent", Some(node_of(process, command.agent)))
        .number("stream", Some(caller.stream))
        .number("correlation_id", Some(caller.call))
        .number("graph_exec_id", row.exec)
        .number("graph_node_id", row.node_id())
        .number("node", exact_node(row).map(|node| node as u64))
        .number("bytes", Some(command.bytes).filter(|&bytes| bytes > 0))
        .text("attribution", row.exec.map(|_| row.attribution()))
        .text("grid", sizes(command.grid).as_deref())
        .text("workgroup", sizes(command.block).as_deref())
        .text("source", row.source.as_deref())
        .text("node_ranges", row.ranges.as_deref())
}

fn describe_launch(category: &str, launch: &Launch) -> Event {
    let name = launch.graph.map_or("launch".into(), |graph| format!("launch of graph {graph}"));
    Event::new(category, &name)
        .number("graph_exec_id", Some(launch.exec))
        .number("correlation_id", Some(launch.caller.call))
}

impl Perfetto {
    pub fn new(files: &Files, origin: &Origin) -> io::Result<Self> {
        let mut tracks = Tracks::new(files.draft()?, origin);
        tracks.first_track(Lane::Process)?;
        Ok(Self { tracks, layouts: FxHashMap::default() })
    }

    fn write_nodes(
        &mut self,
        process: &Process,
        graph: usize,
        rows: &[DispatchRow],
    ) -> io::Result<()> {
        let layout =
            self.layouts.entry(graph).or_insert_with(|| Layout::of(&process.graphs[graph]));
        let mut events: Vec<_> = rows.iter().map(|row| describe(process, row)).collect();
        // The first and the last dispatch of each node.
        let mut ends = FxHashMap::default();
        for (index, node) in
            rows.iter().enumerate().filter_map(|(index, row)| Some((index, exact_node(row)?)))
        {
            ends.entry(node).or_insert((index, index)).1 = index;
        }
        for (node, &(first, _)) in &ends {
            let sources =
                layout.before[*node].iter().filter_map(|from| ends.get(&(*from as usize)));
            // Perfetto draws an arrow from whichever slice begins first.
            for &(_, from) in sources.filter(|&&(_, from)| {
                (rows[from].span.start, from) < (rows[first].span.start, first)
            }) {
                let arrow = self.tracks.new_id();
                events[from].start_arrow(arrow);
                events[first].end_arrow(arrow);
            }
        }
        for (row, event) in rows.iter().zip(events) {
            let lane = exact_node(row).map_or(Lane::Undecided { graph }, |node| Lane::Branch {
                graph,
                branch: layout.branches[node],
            });
            self.tracks.slice(lane, row.span, event)?;
        }
        Ok(())
    }
}

impl Writer for Perfetto {
    fn launched(
        &mut self,
        process: &Process,
        launch: &Launch,
        row: Option<&LaunchRow>,
        dispatches: &[DispatchRow],
    ) -> io::Result<()> {
        if row.is_some() {
            let mut call = describe_launch(Table::Launches.kind(), launch);
            let on_device = launch
                .dispatches
                .iter()
                .map(|dispatch| dispatch.timing)
                .chain(launch.whole)
                .filter_map(graph_model::Timing::measured)
                .reduce(Span::covering);
            let on_device = launch.graph.zip(on_device);
            let mut work = describe_launch("GRAPH_ON_DEVICE", launch);
            if on_device.is_some_and(|(_, span)| launch.span.start <= span.start) {
                let arrow = self.tracks.new_id();
                call.start_arrow(arrow);
                work.end_arrow(arrow);
            }
            self.tracks.slice(
                Lane::LaunchCalls { thread: launch.caller.thread },
                launch.span,
                call,
            )?;
            if let Some((graph, span)) = on_device {
                self.tracks.slice(Lane::Launches { graph }, span, work)?;
            }
        }
        match launch.graph {
            Some(graph) => self.write_nodes(process, graph, dispatches),
            None => dispatches.iter().try_for_each(|row| self.dispatch(process, row)),
        }
    }

    fn launch(&mut self, process: &Process, row: &LaunchRow) -> io::Result<()> {
        self.launched(process, row.launch, Some(row), &[])
    }

    fn dispatch(&mut self, process: &Process, row: &DispatchRow) -> io::Result<()> {
        self.tracks.slice(
            Lane::Stream(row.dispatch.caller.stream),
            row.span,
            describe(process, row),
        )
    }

    fn call(&mut self, _: &Process, call: &Call, arguments: Option<&Arguments>) -> io::Result<()> {
        let mut event = Event::new(kind_of(call, Table::kind), &call.function)
            .number("correlation_id", Some(call.id))
            .number("status", status_of(call).map(|status| status as u32));
        for argument in arguments.into_iter().flat_map(Arguments::iter) {
            event = event.text(argument.name(), Some(&argument.to_string()));
        }
        let lane = match table_of(call) {
            Table::Calls => Lane::Calls { thread: call.thread },
            table => Lane::OtherCalls { thread: call.thread, table },
        };
        if is_instant(call) {
            self.tracks.instant(lane, call.span.start, event)
        } else {
            self.tracks.slice(lane, call.span, event)
        }
    }

    fn scratch(&mut self, process: &Process, own: &Scratch) -> io::Result<()> {
        let event = Event::new(Table::Scratch.kind(), SCRATCH_OPERATIONS[scratch_operation(own)])
            .number("agent", Some(node_of(process, own.agent)))
            .number("queue", Some(own.queue))
            .number("flags", Some(own.flags))
            .number("bytes", Some(own.bytes).filter(|&bytes| bytes > 0));
        self.tracks.slice(Lane::Allocations, own.span, event)
    }

    fn event_barrier(&mut self, process: &Process, own: &EventBarrier) -> io::Result<()> {
        let event = Event::new(Table::Events.kind(), EVENT_OPERATIONS[event_operation(own)])
            .number("agent", Some(node_of(process, own.agent)))
            .number("queue", Some(own.queue))
            .number("source_queue", Some(own.source_queue))
            .number("correlation_id", Some(own.caller.call))
            .text("event", Some(&format!("{:#x}", own.event)));
        self.tracks.slice(Lane::Stream(own.caller.stream), own.span, event)
    }

    fn marker(&mut self, _: &Process, marker: &Marker) -> io::Result<()> {
        let (event, own) = (
            Event::new(Table::Markers.kind(), &marker.text),
            Lane::Ranges { thread: marker.thread },
        );
        match marker.kind {
            MarkerKind::Mark => self.tracks.instant(own, marker.span.start, event),
            MarkerKind::ThreadRange => self.tracks.slice(own, marker.span, event),
            MarkerKind::ProcessRange => self.tracks.slice(Lane::ProcessRanges, marker.span, event),
        }
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        let event = Event::new(
            Table::Allocations.kind(),
            ALLOCATION_OPERATIONS[allocation_operation(allocation)],
        )
        .number("agent", allocation.agent.map(|agent| node_of(process, agent)))
        .number("bytes", Some(allocation.bytes).filter(|_| !allocation.is_release))
        .text("address", Some(&format!("{:#x}", allocation.address)));
        self.tracks.slice(Lane::Allocations, allocation.span, event)
    }

    fn finish(self: Box<Self>, _: &Process, _: &Statistics, files: &mut Files) -> io::Result<()> {
        files.publish(self.tracks.finish()?, "results.pftrace")
    }
}
