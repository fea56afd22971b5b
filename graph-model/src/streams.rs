//! When each stream's recent work ended, so that waiting for it does not count as a launch's delay.

use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// Work is not logged in the order in which it ran, so the latest end is not enough.
const REMEMBERED: usize = 64;

/// Launches and other dispatches are kept apart, since a launch may be passed on late.
#[derive(Default)]
pub struct StreamEnds(FxHashMap<(u32, bool), VecDeque<u64>>);

impl StreamEnds {
    pub fn note(&mut self, stream: u32, is_launch: bool, end: u64) {
        let ends = self.0.entry((stream, is_launch)).or_default();
        ends.truncate(REMEMBERED - 1);
        ends.push_front(end);
    }

    fn latest_of(&self, key: (u32, bool), time: u64) -> Option<u64> {
        self.0.get(&key)?.iter().copied().filter(|&end| end <= time).max()
    }

    pub fn latest_until(&self, stream: u32, time: u64) -> u64 {
        self.latest_of((stream, true), time).max(self.latest_of((stream, false), time)).unwrap_or(0)
    }
}
