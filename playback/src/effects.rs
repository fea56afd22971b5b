//! Stands in for the program's host functions, by writing what each of their runs wrote.
//!
//! A stand-in never waits, so it may run sooner than its `Effect` event is played.

use crate::host_memory::HostMemory;
use crate::lock;
use anyhow::Result;
use archive::{Bytes, Id};
use rangemap::RangeSet;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Mutex;

struct Run {
    function: Id,
    written: Vec<Bytes>,
    /// Into memory that was not there yet.
    postponed: Vec<Bytes>,
}

#[derive(Default)]
pub struct Effects {
    /// By function, the writes of each run to come.
    waiting: FxHashMap<Id, VecDeque<Vec<Bytes>>>,
    /// The runs whose events have not been played yet.
    early: Vec<Run>,
    /// Whether the runs begin anew after the last.
    pub repeats: bool,
}

impl Effects {
    pub fn add(&mut self, function: Id, writes: Vec<Bytes>) {
        self.waiting.entry(function).or_default().push_back(writes);
    }

    pub fn written_early(&self, memory: Id) -> RangeSet<u64> {
        let own = self.early.iter().flat_map(|run| &run.written).filter(|own| own.memory == memory);
        own.flat_map(|own| own.ranges.iter().cloned()).filter(|range| !range.is_empty()).collect()
    }

    /// Each early run's function and writes.
    pub fn early_runs(&self) -> impl Iterator<Item = (Id, &[Bytes])> {
        self.early.iter().map(|run| (run.function, &run.written[..]))
    }
}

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
