//! Stands in for the program's host functions, by writing what each of their runs wrote.

use crate::effects::Run;
use crate::host_memory::HostMemory;
use crate::lock;
use anyhow::Result;
use archive::{Bytes, Id};
use std::sync::Mutex;

impl HostMemory {
    fn write(&mut self, bytes: &Bytes) -> Result<()> {
        self.pair(bytes, |_, recorded, own| own.copy_from_slice(recorded))
    }

    fn run(&mut self, function: Id) -> Option<()> {
        let runs = self.effects.waiting.get_mut(&function)?;
        let writes = runs.pop_front()?;
        runs.extend(self.effects.repeats.then(|| writes.clone()));
        let (written, postponed) = writes.into_iter().partition(|bytes| self.write(bytes).is_ok());
        self.effects.early.push(Run { function, written, postponed });
        Some(())
    }

    /// For an `Effect` event. `None` if the function has yet to run.
    pub fn reach_effect(&mut self, function: Id) -> Option<Result<()>> {
        let run = self.effects.early.iter().position(|run| run.function == function)?;
        Some(
            self.effects.early.remove(run).postponed.iter().try_for_each(|bytes| self.write(bytes)),
        )
    }
}

pub struct HostData(&'static Mutex<HostMemory>, Id);

pub fn host_data(memory: &'static Mutex<HostMemory>, function: Id) -> u64 {
    Box::into_raw(Box::new(HostData(memory, function))) as u64
}

pub extern "C" fn host_function(data: &HostData) {
    lock(data.0).run(data.1);
}

pub extern "C" fn stream_callback(_stream: u64, _status: u32, data: &HostData) {
    host_function(data);
}
