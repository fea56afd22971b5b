//! Which kinds of record CUPTI makes. That is one setting for the whole process, so each call says
//! which modes it accepts, and the mode changes only when all calls in progress accept the new one.

use crate::libraries::{check, cupti};
use bindings::cuda::*;
use collector::lock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::Duration;
use trace_log::{DETAIL_VARIABLE, GraphDetail};

pub static DETAIL: LazyLock<GraphDetail> = LazyLock::new(|| {
    let chosen = std::env::var(DETAIL_VARIABLE).ok().filter(|text| !text.trim().is_empty());
    chosen.map_or(Ok(GraphDetail::AUTO), |text| text.parse()).unwrap_or_else(|cause| {
        collector::warn(&format!("{DETAIL_VARIABLE} counts as auto: {cause}"));
        GraphDetail::AUTO
    })
});

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Launches are timed as wholes, and other work piece by piece.
    Wholes,
    /// While memsets are timed, a launch that begins with one seems to begin with its call. Without
    /// them, copies outside graphs get no record either.
    WholesWithoutMemsets,
    Nodes,
    /// An exec whose nodes were timed stays slower until it is launched once like this.
    WithoutKernels,
    Off,
}
use Mode::*;

const KINDS: [CUpti_ActivityKind; 5] = [
    CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,
];

impl Mode {
    /// For each of [`KINDS`].
    fn enabled(self) -> [bool; 5] {
        match self {
            Wholes => [true; 5],
            WholesWithoutMemsets => [true, true, false, true, true],
            Nodes => [false, true, true, true, true],
            WithoutKernels => [false, false, true, true, true],
            Off => [false; 5],
        }
    }
}

/// What a call needs of the mode.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Kernel,
    Transfer,
    /// For a launch that is timed as a whole, and for making or changing an exec: CUPTI crashes on
    /// timing a whole launch of one that it saw made in another mode.
    Wholes,
    /// The same for a launch that begins with a memset.
    WholesFromMemset,
    /// A launch can do without this one.
    Preferably(Mode),
}

impl Need {
    /// The preferred one is first.
    fn modes(&self) -> &[Mode] {
        match self {
            Self::Kernel => &[Wholes, WholesWithoutMemsets, Nodes],
            Self::Transfer => &[Wholes, Nodes, WithoutKernels],
            Self::Wholes => &[Wholes, WholesWithoutMemsets],
            Self::WholesFromMemset => &[WholesWithoutMemsets, Wholes],
            Self::Preferably(mode) => std::slice::from_ref(mode),
        }
    }

    /// A call in progress may be waiting for the GPU, and that for this call. So no wait is endless.
    fn patience(self) -> Duration {
        Duration::from_millis(if matches!(self, Self::Preferably(_)) { 5 } else { 1000 })
    }
}

struct State {
    mode: Mode,
    /// By CUPTI's id of each call.
    in_progress: Vec<(u32, Need)>,
    waiting: u32,
}

static STATE: Mutex<State> = Mutex::new(State { mode: Off, in_progress: Vec::new(), waiting: 0 });
static CALL_ENDED: Condvar = Condvar::new();
static HAS_TIMED_NODES: AtomicBool = AtomicBool::new(false);

impl State {
    fn change_to(&mut self, mode: Mode) -> Result<(), String> {
        let before = std::mem::replace(&mut self.mode, mode).enabled();
        let changes = KINDS.into_iter().zip(before).zip(mode.enabled());
        changes.filter(|&((_, was_on), is_on)| was_on != is_on).try_for_each(
            |((kind, _), is_on)| {
                let change =
                    if is_on { cupti().cuptiActivityEnable } else { cupti().cuptiActivityDisable };
                // SAFETY: any thread may call these, also from a callback.
                check(unsafe { change(kind) })
            },
        )
    }

    fn change_or_warn(&mut self, mode: Mode) {
        if let Err(cause) = self.change_to(mode) {
            crate::LOG.warn(&format!("Some CUDA work may be missing: {cause}."));
        }
    }

    fn allows(&self, mode: &Mode) -> bool {
        self.in_progress.iter().all(|(_, need)| need.modes().contains(mode))
    }

    fn mode_for(&self, need: Need) -> Option<Mode> {
        let can_stay = need != Need::WholesFromMemset && need.modes().contains(&self.mode);
        let allowed = || need.modes().iter().copied().find(|mode| self.allows(mode));
        (can_stay || self.mode == Off).then_some(self.mode).or_else(allowed)
    }
}

fn is_fixed() -> bool {
    *DETAIL == GraphDetail::NODES
}

pub fn start() -> Result<(), String> {
    lock(&STATE).change_to(if is_fixed() { Nodes } else { Wholes })
}

pub fn stop() {
    lock(&STATE).change_or_warn(Off);
    CALL_ENDED.notify_all();
}

/// Gives the mode in which the call runs.
pub fn enter(call: u32, need: Need) -> Mode {
    if is_fixed() {
        return Nodes;
    }
    let mut state = lock(&STATE);
    if state.mode_for(need).is_none() {
        state.waiting += 1;
        let waited = CALL_ENDED
            .wait_timeout_while(state, need.patience(), |state| state.mode_for(need).is_none());
        state = waited.unwrap_or_else(PoisonError::into_inner).0;
        state.waiting -= 1;
    }
    // A wrong time in one launch is better than a crash.
    let mode = state.mode_for(need).or((need == Need::Wholes).then_some(Wholes));
    if let Some(mode) = mode.filter(|&mode| mode != state.mode) {
        state.change_or_warn(mode);
    }
    // What a launch is logged as depends on the mode that it got, which must therefore stay.
    let is_content = mode.is_some() && need != Need::WholesFromMemset;
    let held = if is_content { need } else { Need::Preferably(state.mode) };
    state.in_progress.push((call, held));
    state.mode
}

pub fn leave(call: u32) {
    if is_fixed() {
        return;
    }
    let mut state = lock(&STATE);
    state.in_progress.retain(|&(other, _)| other != call);
    // Calls that get no callback, too, should mostly find the usual mode.
    if matches!(state.mode, Nodes | WithoutKernels) && state.allows(&Wholes) {
        state.change_or_warn(Wholes);
    }
    if state.waiting > 0 {
        CALL_ENDED.notify_all();
    }
}

pub fn note_timed_nodes() {
    HAS_TIMED_NODES.store(true, Ordering::Relaxed);
}

pub fn has_timed_nodes() -> bool {
    HAS_TIMED_NODES.load(Ordering::Relaxed)
}
