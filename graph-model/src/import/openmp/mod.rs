//! OpenMP's records. The tasks of one parallel region are a graph, and each run of the region is a
//! launch.

mod edges;
mod launches;
mod ranges;
mod region;
mod tasks;

use super::context::{Context, Importer};
use crate::event::Event;
use crate::model::{Agent, Runtime};
use trace_log::openmp::Operation;
use trace_log::{Entry, Record};

#[derive(Default)]
pub struct OpenMp {
    ranges: ranges::Ranges,
    tasks: tasks::Tasks,
    has_seen_any: bool,
}

impl Importer for OpenMp {
    fn runtime(&self) -> Runtime {
        Runtime::OpenMp
    }

    fn import(&mut self, entry: &Entry, context: &mut Context) -> bool {
        let Record::OmpEvent(event) = entry.record else { return false };
        let Some(&operation) = Operation::ALL.get(usize::from(event.operation)) else {
            return false;
        };
        self.has_seen_any = true;
        self.ranges.import(context, entry, operation, event);
        self.tasks.import(context, entry, operation, event);
        true
    }

    fn finish(self: Box<Self>, _: u64, context: &mut Context) {
        // A program on the host alone starts no runtime that would list the agents.
        if self.has_seen_any {
            context.emit(Event::Agent(0, Agent { name: "CPU".into(), ..Agent::default() }));
        }
        self.ranges.finish(context);
        self.tasks.finish(context);
    }
}
