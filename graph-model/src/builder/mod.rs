//! Turns events into the model. It knows no runtime.

mod calls;
mod execs;
mod graphs;
mod launches;
mod nesting;
mod occupancy;
mod output;
mod parts;
mod plain;
mod queues;
mod splits;
mod steps;
mod tally;

pub use output::{Lifetime, Output};

use crate::event::Event;
use crate::model::*;
use crate::totals;
use rustc_hash::FxHashSet;
use std::io;
use trace_log::record::Totals;

pub struct Builder<'a> {
    pub output: Output<'a>,
    execs: execs::Execs,
    launches: launches::Launches,
    plain: plain::PlainDispatches,
}

impl<'a> Builder<'a> {
    pub fn new(output: Output<'a>) -> Self {
        let mut launches = launches::Launches::default();
        launches.occupancy.steps = steps::StepFinder::new(output.selection.step_range.clone());
        Self { output, execs: Default::default(), launches, plain: Default::default() }
    }

    /// `runtime` is that of the importer, and so tells its ids from those of others.
    pub fn apply(&mut self, runtime: Runtime, event: Event) -> io::Result<()> {
        let Self { output, execs, launches, plain } = self;
        let (process, key) = (&mut output.process, |exec| (runtime, exec));
        let (steps, now) = (&mut launches.occupancy.steps, process.span.end);
        match event {
            Event::Agent(id, agent) => _ = process.agents.entry(id).or_insert(agent),
            Event::AgentFile(agent, path, content) => match process.agents.get_mut(&agent) {
                Some(agent) => _ = agent.files.insert(path, content),
                None => output.skip_event(),
            },
            Event::CodeObject(id, object) => _ = process.code_objects.insert(id, object),
            Event::Kernel(id, kernel) => _ = process.kernels.insert(id, kernel),
            Event::GraphDetail(detail) => process.graph_detail = detail,

            Event::Instantiated(new) => {
                if let Some((thread, build)) = execs.instantiate(output, runtime, new) {
                    calls::add_build(steps, thread, build, now);
                }
            }
            Event::NodeChanged(exec, node, both) => execs.change(output, key(exec), node, *both),
            Event::NodeEnabled(exec, node, is_on) => execs.enable(output, key(exec), node, is_on),
            Event::Updated(exec, call) => {
                let is_needless = !execs.take_changed(key(exec));
                call.inspect(|&span| launches.calls.add_update(steps, span, now, is_needless));
                execs.count_update(output, key(exec), call)
            }
            Event::Destroyed(exec) => execs.destroy(&process.graphs, key(exec)),
            Event::Siblings(siblings) => execs.note_siblings(runtime, siblings),
            Event::Parts(parts) => {
                let indices = execs.note_parts(runtime, &parts);
                launches.parts.join(&process.graphs, &indices);
            }
            Event::HostTask(exec, number, source) => {
                execs.note_host_task(key(exec), number, source)
            }
            Event::Follows(exec, pieces) => execs.link(key(exec), pieces),

            Event::LaunchBegan(id, call) => {
                launches.begin(output, (runtime, id), execs.target(key(call.exec)), call)
            }
            Event::LaunchEnded(id, result) => launches.end(output, (runtime, id), result)?,
            Event::OpaqueLaunch(call, result) => {
                launches.add_opaque(output, execs.target(key(call.exec)), call, result)?
            }

            Event::WorkSubmitted(id, caller, work) => {
                let asked = launches.asked(runtime, &caller, now);
                plain.submit((runtime, id), caller, work, asked)
            }
            Event::WorkEnded(id, timing) => {
                plain.complete(output, launches, (runtime, id), timing)?
            }
            Event::HostWork(..) | Event::HostWorkWasInGraph(_)
                if !output.selection.has_time(now) => {}
            Event::HostWork(label, timing, after) => {
                let work = output.add_plain_work(label, timing);
                work.count += 1;
                work.after.extend(after);
            }
            Event::HostWorkWasInGraph(label) => {
                let work = process.plain_work.entry(label).or_default();
                work.count = work.count.saturating_sub(1);
            }

            Event::CallBegan(call) => {
                steps.slows_launch_calls |= runtime.info().slows_launch_calls;
                launches.calls.begin(runtime, call)
            }
            Event::CallEnded(thread, time) => launches.calls.end(steps, thread, time),
            Event::Call(call) => output.send(Some(call.span), &call, Sink::call)?,
            Event::CallWith(call, arguments) => {
                output.send(Some(call.span), &(call, arguments), |sink, process, (call, own)| {
                    sink.call_with(process, call, own)
                })?
            }
            Event::CallFailed(function) => *process.failed_calls.entry(function).or_default() += 1,
            Event::Marker(marker) => {
                if output.selection.has_time(marker.span.start) {
                    steps.add_marker(process, &marker);
                }
                output.send(Some(marker.span), &marker, Sink::marker)?
            }
            Event::Allocation(event) => output.send(Some(event.span), &event, Sink::allocation)?,
            Event::Scratch(event) => output.send(Some(event.span), &event, Sink::scratch)?,
            Event::EventBarrier(own) => output.send(Some(own.span), &own, Sink::event_barrier)?,
            Event::Remark(sentence) => process.remarks.push(sentence),
            Event::ContestedDispatch => process.losses.contested_dispatches += 1,
        }
        Ok(())
    }

    /// Takes the totals of events that a bounded log has dropped.
    pub fn restore(&mut self, runtime: Runtime, record: (&Totals, &[u8])) {
        let Output { process, selection, lifetimes, .. } = &mut self.output;
        let has_all_times = selection.period.is_none() && selection.launches.is_none();
        let counts = |graph| has_all_times && selection.has_launch(graph, 0);
        match totals::read(process, runtime, record, counts) {
            None => return self.output.skip_event(),
            Some(None) => {}
            Some(Some(earlier)) => {
                process.graphs[earlier.graph].launch_calls += earlier.count;
                let last = &mut lifetimes[earlier.graph].last_launched;
                *last = earlier.last.max(*last);
                self.launches.number_from(earlier.graph, earlier.count);
            }
        }
        // The GPU was not idle since the last launch that was kept.
        self.launches.occupancy.passed_untimed.get_or_insert_default();
    }

    /// Counts only what has ended. Also gives the ids of the launches that have not.
    pub fn finish_early(mut self) -> io::Result<(Process, Vec<Lifetime>, FxHashSet<u32>)> {
        let in_flight = self.launches.forget_those_in_flight(&mut self.output.process);
        self.launches.finish(&mut self.output)?;
        Ok((self.output.process, self.output.lifetimes, in_flight))
    }

    /// For when the records have ended, before the importers pass on what they still hold.
    pub fn end_work_in_flight(&mut self) -> io::Result<()> {
        self.plain.end_in_flight(&mut self.output, &mut self.launches)
    }

    /// Also gives each graph's lifetime.
    pub fn finish(mut self) -> io::Result<(Process, Vec<Lifetime>)> {
        self.end_work_in_flight()?;
        self.launches.finish(&mut self.output)?;
        let Output { mut process, mut lifetimes, selection, .. } = self.output;
        for (index, graph) in process.graphs.iter_mut().enumerate() {
            graph.is_selected = selection.has_graph(index);
        }
        self.execs.finish(&mut process, &mut lifetimes);
        // Chosen graphs and launches are only pieces of steps.
        if selection.window.is_none() && selection.launches.is_none() {
            process.steps = self.launches.occupancy.steps.finish(&lifetimes);
        }
        if selection.window.or(selection.period).is_none() && process.activity.time > 0 {
            process.activity.before_and_after =
                process.span.duration().saturating_sub(process.activity.time);
        }
        let is_shown =
            |work: &PlainWork| selection.window.is_none() && work.count + work.times.count() > 0;
        process.plain_work.retain(|_, work| is_shown(work));
        Ok((process, lifetimes))
    }
}
