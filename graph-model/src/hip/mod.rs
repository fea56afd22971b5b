//! HIP's and ROCr's records.

mod callers;
mod deferred;
mod devices;
mod edges;
mod execs;
mod launches;
mod room;
mod version;

use crate::reader::Shared;
use crate::{
    Attribution, Caller, Command, Dispatch, Graph, Label, Process, Runtime, Timing, openmp,
};
use callers::Callers;
use deferred::{Backlog, Owner};
use execs::Execs;
use launches::Launches;
use rustc_hash::FxHashMap;
use std::io;
use std::sync::Arc;
use trace_log::record::{Completed, Detail, GraphDispatch, Packet, ShortDispatch, Submitted};
use trace_log::{Entry, GraphDetail, Record};

#[derive(Default)]
pub struct Reader {
    callers: Callers,
    execs: Execs,
    launches: Launches,
    backlog: Backlog,
    /// When each thread last began a launch.
    last_launches: FxHashMap<u32, u64>,
    /// By id, until they complete.
    submitted: FxHashMap<u64, InFlight>,
    /// By kernel; `Err` holds whether a copy's two sides are GPUs.
    labels: FxHashMap<Result<u32, (bool, bool)>, Arc<Label>>,
}

enum InFlight {
    Plain { caller: Caller, command: Command },
    OfLaunch { launch: u32, index: usize },
    Hidden,
}

fn command_of(packet: &Packet) -> Command {
    let work = packet.work;
    Command {
        kernel: (packet.queue != 0).then_some(packet.kernel),
        grid: work.grid,
        block: work.block,
        group_segment_size: packet.group_segment_size,
        private_segment_size: packet.private_segment_size,
        is_task: false,
        queue: packet.queue,
        agent: packet.agent,
        source_agent: packet.source_agent,
        destination: work.destination,
        source: work.source,
        bytes: work.bytes,
    }
}

impl Reader {
    #[inline]
    pub fn play(&mut self, shared: &mut Shared, entry: &Entry) -> io::Result<()> {
        match entry.record {
            Record::ShortDispatch(&ShortDispatch { launch, shape, position, start, duration }) => {
                let end = start.saturating_add(duration.into());
                self.launches
                    .add_dispatch(shared, &GraphDispatch { launch, shape, position, start, end });
            }
            Record::GraphDispatch(dispatch) => self.launches.add_dispatch(shared, dispatch),
            Record::Shape(shape) => self.launches.add_shape(shared, shape, entry.tail),
            Record::LaunchBegin(begin) => {
                let caller = self.callers.caller(begin.call, entry.thread, begin.stream);
                self.last_launches.insert(entry.thread, begin.time);
                if begin.deferred == 1 {
                    self.backlog.add_launch(caller.stream, begin.launch, begin.exec);
                }
                self.launches.begin(shared, begin, caller, self.execs.version(begin.exec));
            }
            Record::LaunchEdge(edge) => self.launches.add_edge(shared, edge),
            Record::Detail(&Detail { every_nth_launch, .. }) => {
                shared.process.graph_detail = GraphDetail { every_nth_launch };
            }
            Record::LaunchEnd(end) => self.launches.end(shared, end),
            Record::LaunchRetired(retired) => self.launches.retire(shared, retired.launch)?,
            Record::Submitted(submitted) => self.submit(shared, submitted, entry)?,
            Record::Completed(&Completed { id, start, end }) => {
                self.complete(shared, id, Timing::new(start, end))?
            }
            Record::Request(request) => {
                let caller = self.callers.caller(request.call, entry.thread, request.stream);
                self.backlog.add_request(caller, request, entry.tail);
            }
            Record::RequestFailed(failed) => self.backlog.drop_request(failed.call),
            _ => {
                self.execs.play(shared, entry);
                devices::play(shared, entry);
                self.callers.play(shared, entry)?;
            }
        }
        Ok(())
    }

    fn submit(
        &mut self,
        shared: &mut Shared,
        submitted: &Submitted,
        entry: &Entry,
    ) -> io::Result<()> {
        let (packet, arguments) = (&submitted.packet, entry.tail);
        let owner = if submitted.call == 0 {
            self.backlog.claim(shared, &mut self.launches, submitted, arguments)?
        } else {
            None
        };
        let in_flight = match owner {
            Some(Owner::Launch { launch, index }) => InFlight::OfLaunch { launch, index },
            Some(Owner::Request { hidden: true, .. }) => InFlight::Hidden,
            Some(Owner::Request { caller, .. }) => {
                InFlight::Plain { caller, command: command_of(packet) }
            }
            Some(Owner::Contested) => {
                shared.process.losses.contested_dispatches += 1;
                InFlight::Plain {
                    caller: Caller { thread: submitted.thread, ..Caller::default() },
                    command: command_of(packet),
                }
            }
            None if submitted.hidden == 1 => InFlight::Hidden,
            None => {
                let mut caller =
                    self.callers.caller(submitted.call, submitted.thread, submitted.stream);
                // If another thread handed the packet on, its caller may be at other work by now.
                caller.submission.take_if(|_| entry.thread != submitted.thread);
                if let Some(label) =
                    caller.submission.take_if(|label| label.runtime == Runtime::OpenMp)
                {
                    let kernel = shared
                        .process
                        .kernels
                        .get(&{ packet.kernel })
                        .map_or("", |kernel| &kernel.symbol);
                    let unplaced = || Label { source: None, ..Label::clone(&label) };
                    caller.submission = Some(
                        openmp::with_kernels_line(&label, kernel).unwrap_or_else(unplaced).into(),
                    );
                }
                InFlight::Plain { caller, command: command_of(packet) }
            }
        };
        self.submitted.insert(submitted.id, in_flight);
        Ok(())
    }

    fn complete(&mut self, shared: &mut Shared, id: u64, timing: Timing) -> io::Result<()> {
        match self.submitted.remove(&id) {
            None => shared.skip_record(),
            Some(InFlight::Hidden) => {}
            Some(InFlight::OfLaunch { launch, index }) => {
                self.launches.complete_deferred(shared, launch, index, timing)?
            }
            Some(InFlight::Plain { caller, command }) => {
                if let Some(span) = timing.measured() {
                    shared.stream_ends.note(caller.stream, false, span.end);
                }
                let label = caller
                    .submission
                    .clone()
                    .unwrap_or_else(|| self.label(&shared.process, &command));
                let runtime = label.runtime;
                let work = shared.process.plain_work.entry(label).or_default();
                // SYCL's reader counts its submissions.
                work.count += u64::from(runtime != Runtime::Sycl);
                match timing {
                    Timing::Measured(span) => work.times.add(span.duration()),
                    Timing::Invalid { .. } => shared.process.losses.invalid_times += 1,
                    Timing::Unfinished => work.unfinished += 1,
                }
                let (id, attribution) = (shared.next_dispatch_id(), Attribution::NotFromGraph);
                shared.sink.dispatch(
                    &shared.process,
                    &Dispatch { id, caller, command, timing, attribution },
                )?;
            }
        }
        Ok(())
    }

    fn label(&mut self, process: &Process, command: &Command) -> Arc<Label> {
        let key = command
            .kernel
            .ok_or_else(|| (process.is_gpu(command.source_agent), process.is_gpu(command.agent)));
        let side = |is_gpu| if is_gpu { "device" } else { "host" };
        let symbol = || match key {
            Ok(kernel) => process
                .kernels
                .get(&kernel)
                .map_or("unknown kernel".into(), |kernel| kernel.symbol.clone()),
            Err((from, to)) => format!("copy, {} to {}", side(from), side(to)).into(),
        };
        self.labels
            .entry(key)
            .or_insert_with(|| {
                Arc::new(Label { runtime: Runtime::Hip, symbol: symbol(), source: None })
            })
            .clone()
    }

    pub fn set_enclosing(&mut self, thread: u32, call: u64, work: Option<Arc<Label>>) {
        self.callers.enclosing.insert(thread, (call, work));
    }

    pub fn has_launched_since(&self, thread: u32, time: u64) -> bool {
        self.last_launches.get(&thread).is_some_and(|&launched| launched >= time)
    }

    /// Makes the exec that a thread has instantiated since a time count for another runtime's
    /// graph. `node_around` gives that graph's node for a HIP node's creator and time. Returns the
    /// index that the graph must take, and the exec.
    pub fn join(
        &mut self,
        graphs: &[Graph],
        since: (u32, u64),
        outer: &mut Graph,
        node_around: impl Fn((u32, u64)) -> Option<u32>,
    ) -> Option<(usize, u32)> {
        self.execs.join(graphs, since, outer, node_around)
    }

    /// Passes on what the end of the trace left open.
    pub fn finish(&mut self, shared: &mut Shared) -> io::Result<()> {
        let mut open: Vec<_> = self.submitted.keys().copied().collect();
        open.sort_unstable();
        open.into_iter().try_for_each(|id| self.complete(shared, id, Timing::Unfinished))?;
        self.launches.finish(shared)?;
        self.callers.finish(shared)
    }
}
