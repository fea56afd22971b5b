//! HIP's and ROCr's records.

mod deferred;
mod launches;
mod matching;
mod outstanding;
mod queue_events;
mod revision;
mod whole_launch;

use super::common::packets::{command_of, timing_of};
use super::common::{CUDA_COLLECTOR, callers, devices, execs};
use super::context::{Context, Importer};
use crate::event::{Event, ExecId, LaunchCall, LaunchId, WorkId};
use crate::model::{Caller, Label, Runtime, Timing};
use deferred::{Backlog, Owner};
use revision::Revision;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use trace_log::record::{Completed, Detail, GraphDispatch, Kind, ShortDispatch, Submitted};
use trace_log::{Entry, GraphDetail, Record};

#[derive(Default)]
pub struct Hip {
    callers: callers::Callers,
    execs: execs::Execs<Rc<RefCell<Revision>>>,
    launches: launches::Launches,
    backlog: Backlog,
    barriers: queue_events::Barriers,
    /// The enclosing call of work whose end another importer waits for.
    watched: FxHashMap<WorkId, u64>,
    /// Submitted work that the builder is not told of by itself: that of a launch, with its index
    /// there, or `None` while collection was paused.
    withheld: FxHashMap<WorkId, Option<(LaunchId, usize)>>,
}

impl Importer for Hip {
    fn runtime(&self) -> Runtime {
        Runtime::Hip
    }

    fn reads(&self, collector: &str) -> bool {
        collector != CUDA_COLLECTOR
    }

    fn import(&mut self, entry: &Entry, context: &mut Context) -> bool {
        match entry.record {
            Record::ShortDispatch(&ShortDispatch { launch, shape, position, start, duration }) => {
                let timing = timing_of(start, start.saturating_add(duration.into()));
                self.launches.add_dispatch(context, [launch, shape, position], timing);
            }
            Record::GraphDispatch(&GraphDispatch { launch, shape, position, start, end }) => self
                .launches
                .add_dispatch(context, [launch, shape, position], timing_of(start, end)),
            Record::Shape(shape) => self.launches.add_shape(context, shape, entry.tail),
            Record::LaunchBegin(begin) => {
                let caller = self.callers.caller(context, begin.call, entry.thread, begin.stream);
                let (id, exec, time) = (LaunchId(begin.launch), ExecId(begin.exec), begin.time);
                if begin.deferred == 1 {
                    self.backlog.add_launch(caller.stream, id, begin.exec);
                }
                let revision =
                    self.execs.revision(begin.exec, |exec| Rc::new(Revision::of(exec).into()));
                self.launches.begin(begin, caller.clone(), revision.unwrap_or_default());
                let call = LaunchCall { exec, caller, time, is_paused: begin.hidden == 1 };
                context.emit(Event::LaunchBegan(id, call));
            }
            Record::LaunchEdge(edge) => self.launches.add_edge(context, edge),
            Record::Detail(&Detail { every_nth_launch, .. }) => {
                context.emit(Event::GraphDetail(GraphDetail { every_nth_launch }))
            }
            Record::LaunchEnd(end) => self.launches.end(context, end),
            Record::LaunchRetired(done) => self.launches.retire(context, LaunchId(done.launch)),
            Record::Submitted(submitted) => self.submit(context, submitted, entry),
            Record::Completed(&Completed { id, start, end }) => {
                self.complete(context, WorkId(id), timing_of(start, end))
            }
            Record::Request(request) => {
                let mut caller =
                    self.callers.caller(context, request.call, entry.thread, request.stream);
                self.name_kernel(&mut caller, request.work.kind);
                self.backlog.add_request(caller, request, entry.tail);
            }
            Record::EventBarrier(own) => self
                .barriers
                .submit(self.callers.caller(context, own.call, own.thread, own.stream), own),
            Record::Scratch(scratch) => queue_events::add_scratch(context, entry.thread, scratch),
            Record::RequestFailed(failed) => self.backlog.drop_request(failed.call),
            _ => {
                return self.callers.import(entry, context)
                    || self.execs.import(Runtime::Hip, entry, context)
                    || devices::import(entry, context);
            }
        }
        true
    }

    fn finish(self: Box<Self>, end: u64, context: &mut Context) {
        self.launches.finish(context);
        self.callers.finish(end, context);
    }
}

impl Hip {
    fn name_kernel(&self, caller: &mut Caller, kind: Kind) {
        if kind == Kind::KERNEL && caller.submission.is_none() {
            let label = |symbol| Label { runtime: Runtime::Hip, symbol, source: None }.into();
            caller.submission = self.callers.kernel_name(caller).map(label);
        }
    }

    fn submit(&mut self, context: &mut Context, submitted: &Submitted, entry: &Entry) {
        let &Submitted { call, thread, stream, hidden, packet, .. } = submitted;
        let id = WorkId(submitted.id);
        let owner = (call == 0)
            .then(|| self.backlog.claim(context, &mut self.launches, submitted, entry.tail));
        let caller = match owner.flatten() {
            Some(Owner::Launch(launch, at)) => {
                self.withheld.insert(id, Some((launch, at)));
                return;
            }
            Some(Owner::Request(caller)) => caller,
            Some(Owner::Contested) => {
                context.emit(Event::ContestedDispatch);
                Some(Caller { thread, ..Caller::default() })
            }
            None if hidden == 1 => {
                let enclosing = context.enclosing.get(&thread).and_then(Option::as_ref);
                let of_openmp = enclosing.filter(|own| own.label.runtime == Runtime::OpenMp);
                context.paused_calls.extend(of_openmp.map(|own| own.call));
                None
            }
            None => {
                let mut caller = self.callers.caller(context, call, thread, stream);
                // If another thread handed the packet on, its caller may be at other work by now.
                caller.submission.take_if(|_| entry.thread != thread);
                let with_kernel =
                    context.enclosing.get(&thread).and_then(|work| work.as_ref()?.with_kernel);
                if let Some((label, with_kernel)) = caller.submission.as_mut().zip(with_kernel) {
                    let kernel = context.definitions.text(entry.log, packet.work.name);
                    *label = with_kernel(label, &kernel).into();
                }
                if let Some(watched) = context.handed_over.get_mut(&caller.call) {
                    watched.in_flight += 1;
                    watched.source = caller.submission.as_ref().and_then(|own| own.source.clone());
                    self.watched.insert(id, caller.call);
                }
                self.name_kernel(&mut caller, packet.work.kind);
                Some(caller)
            }
        };
        match caller {
            Some(caller) => context.emit(Event::WorkSubmitted(id, caller, command_of(&packet))),
            None => _ = self.withheld.insert(id, None),
        }
    }

    fn complete(&mut self, context: &mut Context, work: WorkId, timing: Timing) {
        if let Some(watched) =
            self.watched.remove(&work).and_then(|call| context.handed_over.get_mut(&call))
        {
            watched.in_flight -= 1;
            watched.timings.push(timing);
        }
        match self.withheld.remove(&work) {
            None if self.barriers.complete(context, work, timing) => {}
            None => context.emit(Event::WorkEnded(work, timing)),
            Some(Some((launch, index))) => self.launches.complete(context, launch, index, timing),
            Some(None) => {}
        }
    }
}
