//! A process's main loop. One pass through it is a step.

use super::durations::Durations;
use super::topology::NodeId;
use super::work::Span;
use derive_more::AddAssign;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use symbols::{Site, Text};

/// A kernel that takes less is mostly the cost of starting one.
pub const TINY_KERNEL_NS: u64 = 5000;
/// The most that is put down to that cost.
pub(crate) const MOST_START_NS: u64 = 2000;
/// So many tiny kernels in a row are worth fusing.
pub(crate) const FEWEST_FUSED: usize = 3;

/// Each moment of a step counts for the first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Kernels,
    Collectives,
    Copies,
    /// In launches of a graph whose nodes were never timed.
    WholeLaunches,
    /// Inside a launch, while no node runs.
    Gaps,
    /// From here on, no GPU has work.
    Changes,
    /// The collector is noting an update or a new exec.
    Tracing,
    Host,
}

impl Part {
    pub const ALL: [Self; 8] = [
        Self::Kernels,
        Self::Collectives,
        Self::Copies,
        Self::WholeLaunches,
        Self::Gaps,
        Self::Changes,
        Self::Tracing,
        Self::Host,
    ];

    /// As in the JSON report.
    pub fn name(self) -> &'static str {
        ["kernels", "collectives", "copies", "whole_launches", "gaps", "changes", "tracing", "host"]
            [self as usize]
    }
}

/// Nanoseconds by [`Part`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parts([u64; Part::ALL.len()]);

impl Index<Part> for Parts {
    type Output = u64;

    fn index(&self, part: Part) -> &u64 {
        &self.0[part as usize]
    }
}

impl IndexMut<Part> for Parts {
    fn index_mut(&mut self, part: Part) -> &mut u64 {
        &mut self.0[part as usize]
    }
}

impl Parts {
    pub fn total(&self) -> u64 {
        self.0.into_iter().fold(0, u64::saturating_add)
    }

    /// The time in which some GPU has work.
    pub fn on_gpu(&self) -> u64 {
        self.0[..Part::Changes as usize].iter().copied().fold(0, u64::saturating_add)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.0 = std::array::from_fn(|part| self.0[part].saturating_add(other.0[part]));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ActionKind {
    Launch,
    Kernel,
    Collective,
    Copy,
    /// From here on, they are on the host.
    Wait,
    BlockingCopy,
    Allocate,
    Submit,
    Update,
    /// One that changed no kernel, size, address or argument.
    NeedlessUpdate,
    Build,
    Tracing,
}

impl ActionKind {
    /// As in the JSON report.
    pub fn name(self) -> &'static str {
        [
            "launch",
            "kernel",
            "collective",
            "copy",
            "wait",
            "blocking_copy",
            "allocate",
            "submit",
            "update",
            "needless_update",
            "build",
            "tracing",
        ][self as usize]
    }

    pub fn is_on_gpu(self) -> bool {
        self < Self::Wait
    }

    pub fn is_blocking(self) -> bool {
        matches!(self, Self::Wait | Self::BlockingCopy)
    }
}

/// Something that a program does again and again, from one place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Action {
    pub kind: ActionKind,
    /// A kernel's symbol, or the function that was called.
    pub symbol: Text,
    pub site: Site,
    pub agent: Option<u16>,
    /// For a launch, the index of its graph; the latest, if that was built anew.
    pub graph: Option<usize>,
}

/// An index into [`Steps::actions`].
pub type ActionId = u32;

/// What an action came to in some steps. Times are nanoseconds.
#[derive(Clone, Copy, Debug, Default, AddAssign)]
pub struct ActionTotals {
    pub count: f64,
    pub time: f64,
    /// For a blocking call, the time after it in which no GPU had work. For an update or a build,
    /// such time during it.
    pub idle: f64,
    /// The part of such time that the program spent in its own code before asking for this.
    pub host_code: f64,
    /// For a dispatch outside graphs, such time since one that the same graph could hold.
    pub capturable_idle: f64,
    /// Of the runs of tiny kernels that it begins: their kernels, and what fusing them would save.
    pub tiny_kernels: f64,
    pub fusing_saves: f64,
}

/// What some steps came to.
#[derive(Clone, Debug, Default)]
pub struct StepTotals {
    pub steps: u64,
    pub actions: BTreeMap<ActionId, ActionTotals>,
    /// By the graph's index.
    pub launches: BTreeMap<usize, u64>,
    /// By agent, the time in which it had a launch or a kernel.
    pub busy: BTreeMap<u16, u64>,
    /// The time in which any of them had.
    pub any_busy: u64,
    /// The time in which none had, and a copy ran that is outside graphs and not tiny.
    pub only_copying: u64,
    /// The time in which none had any work.
    pub idle: u64,
    /// The part of the actions' `host_code` that followed a blocking call.
    pub host_code_after_waits: u64,
    pub uses_default_stream: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Thread(u32),
    /// An agent, and one of its queues. That is 0 for a DMA engine, and `None` for a whole launch.
    Queue(Option<u16>, Option<u32>),
}

/// One bar of a step's timeline.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub lane: Lane,
    pub action: ActionId,
    /// The index of its graph, and its node there.
    pub graph: Option<usize>,
    pub node: Option<NodeId>,
    pub span: Span,
}

/// One step.
#[derive(Clone, Debug, Default)]
pub struct StepRecord {
    /// Counted from 0.
    pub number: u64,
    pub span: Span,
    pub parts: Parts,
    pub totals: StepTotals,
    /// Only the typical step and the slowest have these two. The sequence is the order of the calls.
    pub slices: Vec<Slice>,
    pub sequence: Vec<ActionId>,
}

/// Consecutive steps, as one point of a chart.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stretch {
    /// Those that were timed.
    pub steps: u64,
    pub total: u64,
    pub longest: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Steps {
    /// The name of the program's own range, if that marks them.
    pub range: Option<Text>,
    pub actions: Vec<Action>,
    /// Whether the host's waits and allocations are among them.
    pub has_calls: bool,
    /// All of them. Some have no time: the last of a loop, and those that tracing disturbed.
    pub count: u64,
    /// The leading steps that were slow.
    pub warm_up: Durations,
    /// The others.
    pub times: Durations,
    /// Of those that were not slow.
    pub usual: StepTotals,
    pub typical: StepRecord,
    /// The slowest first.
    pub slowest: Vec<StepRecord>,
    /// Step time over the run. Each point stands for `stretch_length` steps.
    pub stretches: Vec<Stretch>,
    pub stretch_length: u64,
    /// Kernels outside graphs whose grid differs from step to step.
    pub resized: BTreeSet<ActionId>,
    /// The time in the process's other loops.
    pub other_loops: u64,
    /// By [`Self::class_of`] a step's time: how many steps, and their parts.
    pub(crate) classes: BTreeMap<u64, (u64, Parts)>,
}

impl Steps {
    /// Times of one class are within 0.4% of each other.
    pub(crate) fn class_of(ns: u64) -> u64 {
        let dropped_bits = ns.checked_ilog2().unwrap_or(0).saturating_sub(8);
        ns >> dropped_bits << dropped_bits
    }

    /// The mean parts of the steps that took the median time. So they add up to it.
    pub fn median_parts(&self) -> Parts {
        let mut left = self.classes.values().map(|(steps, _)| steps).sum::<u64>().div_ceil(2);
        let middle = self.classes.values().find(|(steps, _)| {
            left = left.saturating_sub(*steps);
            left == 0
        });
        middle.map_or_else(Parts::default, |(steps, parts)| Parts(parts.0.map(|ns| ns / steps)))
    }

    /// A total of the [`usual`](Self::usual) steps, for one of them.
    pub fn per_step(&self, total: f64) -> f64 {
        total / self.usual.steps.max(1) as f64
    }

    /// The actions of the usual steps, with their totals.
    pub fn usual_actions(
        &self,
    ) -> impl Iterator<Item = (ActionId, &Action, &ActionTotals)> + Clone {
        self.usual.actions.iter().map(|(&id, totals)| (id, &self.actions[id as usize], totals))
    }

    /// For one rank of many: drops the timelines, and exact quantiles.
    pub fn condense(&mut self) {
        self.classes = [(0, (1, self.median_parts()))].into();
        self.times.condense();
        self.stretches = Vec::new();
        for step in self.slowest.iter_mut().chain([&mut self.typical]) {
            step.slices = Vec::new();
        }
    }
}
