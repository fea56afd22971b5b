//! The time of a launch that was timed as a whole.

use crate::model::Timing;
use trace_log::record::{LaunchEdge, UNFINISHED};

/// The earliest beginning and the latest end on any queue.
#[derive(Default)]
pub struct WholeLaunch {
    start: Option<u64>,
    end: Option<u64>,
    has_invalid: bool,
    has_unfinished: bool,
}

impl WholeLaunch {
    pub fn add(&mut self, &LaunchEdge { is_end, at, .. }: &LaunchEdge) {
        self.has_invalid |= at == 0;
        self.has_unfinished |= at == UNFINISHED;
        if is_end == 1 {
            self.end = self.end.max(Some(at));
        } else {
            self.start = Some(self.start.map_or(at, |start| start.min(at)));
        }
    }

    /// `None` if the launch gave the GPU no work.
    pub fn timing(&self, are_all_here: bool) -> Option<Timing> {
        if self.has_unfinished || !are_all_here {
            return Some(Timing::Unfinished);
        }
        let start = self.start.map(|start| if self.has_invalid { 0 } else { start })?;
        Some(Timing::new(start, self.end.unwrap_or(0)))
    }
}
