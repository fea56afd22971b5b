//! What each run of a host function wrote, and which runs the replay has had.
//!
//! A stand-in never waits, so it may run sooner than its `Effect` event is played.

use archive::{Bytes, Id};
use rangemap::RangeSet;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

pub struct Run {
    pub function: Id,
    pub written: Vec<Bytes>,
    /// Into memory that was not there yet.
    pub postponed: Vec<Bytes>,
}

#[derive(Default)]
pub struct Effects {
    /// By function, the writes of each run to come.
    pub waiting: FxHashMap<Id, VecDeque<Vec<Bytes>>>,
    /// The runs whose events have not been played yet.
    pub early: Vec<Run>,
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
