//! Turns events into the model. It knows no runtime.

mod execs;
mod graphs;
mod launches;
mod nesting;
mod occupancy;
mod output;
mod parts;
mod queues;
mod splits;
mod tally;

pub use output::{Lifetime, Output};

use crate::event::Event;
use crate::model::*;
use std::io;

pub struct Builder<'a> {
    pub output: Output<'a>,
    execs: execs::Execs,
    launches: launches::Launches,
}

impl<'a> Builder<'a> {
    pub fn new(output: Output<'a>) -> Self {
        Self { output, execs: Default::default(), launches: Default::default() }
    }

    /// `runtime` is that of the importer, and so tells its ids from those of others.
    pub fn apply(&mut self, runtime: Runtime, event: Event) -> io::Result<()> {
        let Self { output, execs, launches } = self;
        let (process, key) = (&mut output.process, |exec| (runtime, exec));
        match event {
            Event::Agent(id, agent) => _ = process.agents.entry(id).or_insert(agent),
            Event::AgentFile(agent, path, content) => match process.agents.get_mut(&agent) {
                Some(agent) => _ = agent.files.insert(path, content),
                None => output.skip_event(),
            },
            Event::CodeObject(id, object) => _ = process.code_objects.insert(id, object),
            Event::Kernel(id, kernel) => _ = process.kernels.insert(id, kernel),
            Event::GraphDetail(detail) => process.graph_detail = detail,

            Event::Instantiated(new) => execs.instantiate(output, runtime, new),
            Event::NodeChanged(exec, node, both) => execs.change(output, key(exec), node, *both),
            Event::NodeEnabled(exec, node, is_on) => execs.enable(output, key(exec), node, is_on),
            Event::Updated(exec, call) => execs.count_update(output, key(exec), call),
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

            Event::WorkSubmitted(id, caller, work) => launches.submit((runtime, id), caller, work),
            Event::WorkEnded(id, timing) => launches.complete(output, (runtime, id), timing)?,
            Event::HostWork(label, timing, after) => {
                let work = output.add_plain_work(label, timing);
                work.count += 1;
                work.after.extend(after);
            }
            Event::HostWorkWasInGraph(label) => {
                let work = process.plain_work.entry(label).or_default();
                work.count = work.count.saturating_sub(1);
            }

            Event::Call(call) => output.send(Some(call.span), &call, Sink::call)?,
            Event::CallFailed(function) => *process.failed_calls.entry(function).or_default() += 1,
            Event::Marker(marker) => output.send(Some(marker.span), &marker, Sink::marker)?,
            Event::Allocation(event) => output.send(Some(event.span), &event, Sink::allocation)?,
            Event::Remark(sentence) => process.remarks.push(sentence),
            Event::ContestedDispatch => process.losses.contested_dispatches += 1,
        }
        Ok(())
    }

    /// For when the records have ended, before the importers pass on what they still hold.
    pub fn end_work_in_flight(&mut self) -> io::Result<()> {
        self.launches.end_work_in_flight(&mut self.output)
    }

    /// Also gives each graph's lifetime.
    pub fn finish(mut self) -> io::Result<(Process, Vec<Lifetime>)> {
        self.launches.finish(&mut self.output)?;
        let Output { mut process, mut lifetimes, selection, .. } = self.output;
        for (index, graph) in process.graphs.iter_mut().enumerate() {
            graph.is_selected = selection.has_graph(index);
        }
        self.execs.finish(&mut process, &mut lifetimes);
        if selection.window.is_none() && process.activity.time > 0 {
            process.activity.before_and_after =
                process.span.duration().saturating_sub(process.activity.time);
        }
        let is_shown =
            |work: &PlainWork| selection.window.is_none() && work.count + work.times.count() > 0;
        process.plain_work.retain(|_, work| is_shown(work));
        Ok((process, lifetimes))
    }
}
