//! The CUDA collector's records. CUPTI names each dispatch's node, so nothing is matched.

mod bodies;
mod launches;
mod nodes;
mod shapes;

use super::common::packets::timing_of;
use super::common::{CUDA_COLLECTOR, callers::Callers, devices, execs::Execs};
use super::context::{Context, Importer};
use crate::event::{Event, ExecId, LaunchCall, LaunchId, WorkId};
use crate::model::{Caller, Command, Runtime, RuntimeInfo};
use nodes::Expected;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;
use trace_log::record::{
    CudaCall, CudaDispatch, CudaDispatches, CudaWholeLaunch, Detail, LaunchBegin,
};
use trace_log::{Entry, GraphDetail, Record};

const CUDA: Runtime = Runtime::Other(&RuntimeInfo {
    lane: "stream",
    slows_launch_calls: true,
    ..RuntimeInfo::new("cuda", "CUDA")
});

#[derive(Default)]
pub struct Cuda {
    callers: Callers,
    execs: Execs<Rc<Expected>>,
    launches: launches::Launches,
    shapes: shapes::Shapes,
    /// The calls for work outside graphs of which nothing has been seen yet, by id.
    requests: FxHashMap<u32, Request>,
    /// The last one of which something has. A copy may be done in several pieces.
    answered: Option<(u32, Request)>,
    work: u64,
}

struct Request {
    caller: Caller,
    kernel: Option<u32>,
    is_paused: bool,
}

impl Importer for Cuda {
    fn runtime(&self) -> Runtime {
        CUDA
    }

    fn reads(&self, collector: &str) -> bool {
        collector == CUDA_COLLECTOR
    }

    fn import(&mut self, entry: &Entry, context: &mut Context) -> bool {
        match entry.record {
            Record::CudaDispatches(heading) => self.add_dispatches(context, heading, entry),
            Record::CudaWholeLaunch(&CudaWholeLaunch { call, agent, start, end }) => {
                let agent = shapes::agent_id(context, agent);
                self.launches.add_whole(context, call, agent, timing_of(start, end))
            }
            Record::LaunchBegin(begin) => self.begin_launch(context, begin, entry.thread),
            Record::LaunchEnd(end) => self.launches.end(context, end),
            Record::CudaCall(&CudaCall { call, kernel, hidden, .. }) => {
                let caller = self.callers.caller(context, call.into(), entry.thread, 0);
                let kernel =
                    (kernel != 0).then(|| self.shapes.kernel(context, entry.log, kernel, None));
                self.requests.insert(call, Request { caller, kernel, is_paused: hidden == 1 });
            }
            Record::RequestFailed(failed) => _ = self.requests.remove(&(failed.call as u32)),
            Record::CudaShape(shape) => {
                let stream = self.callers.stream(shape.stream.into());
                self.shapes.define(context, entry.log, shape, stream)
            }
            Record::CudaNodeIds(ids) => match self.execs.get(ids.exec) {
                Some(exec) => self.launches.name_nodes(ids.exec, exec, entry.elements()),
                None => context.skip_record(),
            },
            Record::Detail(&Detail { every_nth_launch, .. }) => {
                context.emit(Event::GraphDetail(GraphDetail { every_nth_launch }))
            }
            Record::Agent(agent) => {
                let id = shapes::agent_id(context, agent.agent);
                context.emit(Event::Agent(id, devices::agent(context, entry.log, agent)))
            }
            other => {
                if let Record::ExecDestroyed(destroyed) = other {
                    self.launches.forget_exec(destroyed.exec);
                }
                return self.callers.import(entry, context)
                    || self.execs.import(CUDA, entry, context);
            }
        }
        true
    }

    fn finish(mut self: Box<Self>, end: u64, context: &mut Context) {
        let mut transfers = 0;
        for (_, request) in BTreeMap::from_iter(std::mem::take(&mut self.requests)) {
            match request.kernel {
                _ if request.is_paused => {}
                None => transfers += 1,
                kernel => {
                    _ = self.submit(
                        context,
                        request.caller,
                        Command { kernel, ..Command::default() },
                    )
                }
            }
        }
        if transfers > 0 {
            context.emit(Event::Remark(format!(
                "Of the calls that copy or set memory, {transfers} got no time from CUPTI. One for 0 bytes never does."
            )));
        }
        self.launches.finish(context);
        self.callers.finish(end, context);
    }
}

impl Cuda {
    fn begin_launch(&mut self, context: &mut Context, begin: &LaunchBegin, thread: u32) {
        let caller = self.callers.caller(context, begin.call, thread, begin.stream);
        let (id, exec, time) = (LaunchId(begin.launch), ExecId(begin.exec), begin.time);
        let expected = self.execs.revision(begin.exec, |exec| Expected::of(exec).into());
        self.launches.begin(context, begin, caller.clone(), expected.unwrap_or_default());
        context.emit(Event::LaunchBegan(
            id,
            LaunchCall { exec, caller, time, is_paused: begin.hidden == 1 },
        ));
    }

    fn submit(&mut self, context: &mut Context, caller: Caller, command: Command) -> WorkId {
        self.work += 1;
        context.emit(Event::WorkSubmitted(WorkId(self.work), caller, command));
        WorkId(self.work)
    }

    fn add_dispatches(&mut self, context: &mut Context, heading: &CudaDispatches, entry: &Entry) {
        let &CudaDispatches { call, graph } = heading;
        let mut of_launch = Vec::new();
        for CudaDispatch { node, shape, start, end } in entry.elements() {
            let Some((command, stream)) = self.shapes.get(shape) else {
                context.skip_record();
                continue;
            };
            if graph != 0 {
                of_launch.push((
                    u64::from(graph) << 32 | u64::from(node),
                    command,
                    timing_of(start, end),
                ));
                continue;
            }
            if let Some(request) = self.requests.remove(&call) {
                self.answered = Some((call, request));
            }
            // The driver also does work of its own, which no call asked for.
            let caller = match self.answered.as_ref().filter(|&&(own, _)| own == call) {
                Some((_, request)) if request.is_paused => continue,
                Some((_, request)) => Caller { stream, ..request.caller.clone() },
                None => Caller { stream, ..Caller::default() },
            };
            let id = self.submit(context, caller, command);
            context.emit(Event::WorkEnded(id, timing_of(start, end)));
        }
        if !of_launch.is_empty() {
            self.launches.add_dispatches(context, call, of_launch);
        }
    }
}
