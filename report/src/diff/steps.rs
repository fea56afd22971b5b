//! The steps and the blocks of two runs, compared. The gate does not judge these: it has their parts.

use super::Diff;
use super::figures::{shift_sentence, signed};
use super::pairs::Pair;
use crate::loops::Loop;
use crate::step_answers::part_name;
use crate::structure::{block_name, total_time};
use crate::words::{counted, duration, list};
use graph_model::{Block, Part, Shift};
use std::collections::{BTreeSet, HashMap};

pub struct StepShift<'a> {
    pub loops: [Loop<'a>; 2],
    pub time: Shift,
}

impl StepShift<'_> {
    pub fn parts(&self) -> [(Part, [u64; 2]); Part::ALL.len()] {
        let sides = self.loops.map(|own| own.steps.median_parts());
        Part::ALL.map(|part| (part, sides.map(|parts| parts[part])))
    }

    pub fn sentence(&self) -> String {
        let [old, new] = self.loops.map(|own| own.steps.count);
        let counts =
            if old == new { counted(new, "step") } else { format!("{old} steps, and now {new}") };
        let mut growths = self.parts().map(|(part, [old, new])| (part, new as f64 - old as f64));
        growths.sort_by(|one, other| other.1.abs().total_cmp(&one.1.abs()));
        let moved = growths.iter().filter(|(_, ns)| {
            self.time.is_change() && ns.abs() > self.time.old_median as f64 / 100.0
        });
        let moved =
            list(moved.map(|&(part, ns)| format!("{} {}", signed(ns, "+"), part_name(part))), 4);
        let moved = if moved.is_empty() { moved } else { format!(" By part: {moved}.") };
        format!("{counts}, from {}{moved}", shift_sentence(self.time))
    }
}

impl Diff<'_> {
    pub(super) fn steps(&self) -> Option<StepShift<'_>> {
        let [old, new] = self.reports.map(|report| report.loops().first().map(|shown| shown.own));
        let loops = [old?, new?];
        let time =
            Shift::between(&loops[0].steps.times, &loops[1].steps.times, Shift::NOISE_PERCENT, 1)?;
        Some(StepShift { loops, time })
    }
}

/// The old one, and the new.
pub struct BlockShift<'a> {
    pub blocks: [&'a Block; 2],
    pub times: [Option<u64>; 2],
    /// How many of its nodes changed.
    pub changed: usize,
}

impl BlockShift<'_> {
    pub fn sentence(&self) -> String {
        let [old, new] =
            self.blocks.map(|block| format!("{} × a {}", block.repeats.len(), block_name(block)));
        let what = if old == new { new } else { format!("{old}, and now {new}") };
        let times = self.times[0].zip(self.times[1]).map(|(old, new)| {
            format!(
                ": {} to {} in all, with {} changed",
                duration(old),
                duration(new),
                counted(self.changed, "node")
            )
        });
        format!("{what}{}.", times.unwrap_or_default())
    }
}

impl Pair<'_> {
    /// Each new block with the old one from which most of its nodes come.
    pub(super) fn blocks(&self) -> Vec<BlockShift<'_>> {
        let olds = self.old.blocks().iter().enumerate();
        let block_of: HashMap<_, _> = olds
            .flat_map(|(index, block)| {
                block.repeats.concat().into_iter().map(move |id| (id, index))
            })
            .collect();
        let came_from: HashMap<_, _> = self
            .alignment
            .pairs
            .iter()
            .filter_map(|(old, new)| Some((*new, *block_of.get(old)?)))
            .collect();
        let changed = BTreeSet::from_iter(
            self.shifts.iter().filter(|(_, shift)| shift.is_change()).map(|&((_, new), _)| new),
        );
        let shifts = self.new.blocks().iter().filter_map(|new| {
            let nodes = new.repeats.concat();
            let mut origins = Vec::from_iter(nodes.iter().filter_map(|id| came_from.get(id)));
            origins.sort_unstable();
            let old = &self.old.blocks()
                [*origins.chunk_by(PartialEq::eq).max_by_key(|same| same.len())?[0]];
            Some(BlockShift {
                blocks: [old, new],
                times: [total_time(old, self.old.graph()), total_time(new, self.new.graph())],
                changed: nodes.iter().filter(|id| changed.contains(id)).count(),
            })
        });
        shifts.collect()
    }
}
