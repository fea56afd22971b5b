//! OpenMP's records. The tasks of one parallel region are a graph, and each run of the region is a
//! launch.

mod edges;
mod ranges;
mod region;
mod tasks;

pub use ranges::with_kernels_line;

use crate::reader::Shared;
use crate::{Agent, hip};
use std::io;
use trace_log::Entry;
use trace_log::openmp::Operation;
use trace_log::record::OmpEvent;

#[derive(Default)]
pub struct Reader {
    ranges: ranges::Ranges,
    tasks: tasks::Tasks,
    has_seen_any: bool,
}

impl Reader {
    pub fn play(
        &mut self,
        shared: &mut Shared,
        hip: &mut hip::Reader,
        entry: &Entry,
        event: &OmpEvent,
    ) -> io::Result<()> {
        let Some(&operation) = Operation::ALL.get(usize::from(event.operation)) else {
            shared.skip_record();
            return Ok(());
        };
        self.has_seen_any = true;
        self.ranges.play(shared, hip, entry, operation, event)?;
        self.tasks.play(shared, entry, operation, event)
    }

    pub fn finish(self, shared: &mut Shared) -> io::Result<()> {
        // Only ROCr lists agents, and a program on the host alone never starts it.
        if self.has_seen_any && shared.process.agents.is_empty() {
            shared.process.agents.insert(0, Agent { name: "CPU".into(), ..Agent::default() });
        }
        self.ranges.finish(shared)?;
        self.tasks.finish(shared)
    }
}
