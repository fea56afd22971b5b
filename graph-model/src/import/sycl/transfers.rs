//! The lines of recorded copies and fills. The runtime gives one when it is recorded, and none when
//! it is finalized, so the two are matched by the memory that they write.

use rustc_hash::FxHashMap;
use symbols::Source;

/// An address and a size.
pub type Target = (u64, u64);

const MOST_KEPT: usize = 1 << 16;

#[derive(Default)]
pub struct Transfers {
    /// By thread, for its next node or buffer command.
    pub announced: FxHashMap<u32, Target>,
    /// `None` if transfers from several lines have that target.
    recorded: FxHashMap<Target, Option<Source>>,
}

impl Transfers {
    pub fn record(&mut self, target: Target, source: &Option<Source>) {
        if self.recorded.len() < MOST_KEPT || self.recorded.contains_key(&target) {
            let known = self.recorded.entry(target).or_insert(source.clone());
            known.take_if(|known| Some(&*known) != source.as_ref());
        }
    }

    /// Of the transfer that the thread has announced.
    pub fn take_source(&mut self, thread: u32) -> Option<Source> {
        self.recorded.get(&self.announced.remove(&thread)?)?.clone()
    }
}
