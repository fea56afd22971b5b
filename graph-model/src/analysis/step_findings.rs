//! What to change in a loop, and what that would save in each step.

use super::{Fault, Finding};
use crate::model::*;
use std::cmp::Reverse;

/// What would stop the capture of a step's dispatches into a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// One that blocks, or gets or releases memory.
    Call(ActionId),
    DefaultStream,
    /// A kernel whose grid differs from step to step.
    Resized(ActionId),
}

/// A rank whose GPU waits longer for its host than those of the others.
#[derive(Clone, Copy, Debug)]
pub struct LateHost {
    /// Indices into the ranks that were compared.
    pub late: usize,
    pub usual: usize,
    pub excess: u64,
}

/// Ranks that wait for it do so in a collective, or at the end of the job.
pub fn find_late_host(ranks: &[&Steps]) -> Option<LateHost> {
    let mut hosts =
        Vec::from_iter(ranks.iter().map(|steps| steps.median_parts()[Part::Host]).zip(0..));
    hosts.sort_unstable();
    let (&(longest, late), (ns, usual)) = (hosts.last()?, hosts[(hosts.len() - 1) / 2]);
    let [low, step, high] = ranks[late].times.quartiles()?;
    // Hosts differ by chance too. And if the others' steps are longer, nobody waits for this one.
    let stands_out = longest - ns
        > (ns / 2).max(step / 20).max(2 * (high - low) / ranks[late].times.count().isqrt());
    let is_awaited = step.saturating_add(step / 20) >= ranks[usual].times.median()?;
    (stands_out && is_awaited).then_some(LateHost { late, usual, excess: longest - ns })
}

impl Steps {
    fn finding(&self, fault: Fault, action: Option<ActionId>, saves: f64, count: f64) -> Finding {
        // Idle time has a long tail, and a saving is meant for the median step.
        let (parts, mean_idle) = (self.median_parts(), self.per_step(self.usual.idle as f64));
        let saves = match fault {
            Fault::SlowKernel | Fault::IdleGpu | Fault::TinyKernels | Fault::SerialCopy => saves,
            _ => saves * ((parts.total() - parts.on_gpu()) as f64 / mean_idle).min(1.0),
        };
        Finding {
            fault,
            saves: self.per_step(saves) as u64,
            nodes: Vec::new(),
            action,
            count: self.per_step(count),
        }
    }

    fn sum(&self, of: impl Fn(&Action, &ActionTotals) -> f64) -> f64 {
        self.usual_actions().map(|(_, action, totals)| of(action, totals)).sum()
    }

    /// The sum over all actions, and the one that has most of it.
    fn greatest(&self, of: impl Fn(&Action, &ActionTotals) -> f64) -> (f64, Option<ActionId>) {
        let each = self.usual_actions().map(|(id, action, totals)| (id, of(action, totals)));
        (self.sum(&of), each.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(id, _)| id))
    }

    fn count_of(&self, is_meant: impl Fn(ActionKind) -> bool) -> f64 {
        self.sum(|action, totals| if is_meant(action.kind) { totals.count } else { 0.0 })
    }

    /// Whether most steps launch a graph.
    pub fn has_graphs(&self) -> bool {
        self.per_step(self.count_of(|kind| kind == ActionKind::Launch)) >= 0.5
    }

    /// A loop must wait somewhere, so one wait in a step is no fault of its own.
    fn waits_once(&self) -> bool {
        let [waits, copies] = [ActionKind::Wait, ActionKind::BlockingCopy]
            .map(|meant| self.per_step(self.count_of(|kind| kind == meant)));
        waits < 1.5 && copies < 0.5
    }

    /// The host's work can hide behind no more than the GPU's.
    fn host_findings(&self) -> Vec<Finding> {
        let on_gpu = self.median_parts().on_gpu() as f64 * self.usual.steps as f64;
        let (host_code, before) = self.greatest(|_, totals| totals.host_code);
        let blamed = if self.waits_once() { 0 } else { self.usual.host_code_after_waits };
        let unblamed = (host_code - blamed as f64).clamp(0.0, on_gpu);
        let blocking = self
            .usual_actions()
            .filter(|(_, action, _)| action.kind.is_blocking() && !self.waits_once());
        let blocking = blocking.map(|(id, action, totals)| {
            let fault = if action.kind == ActionKind::Wait {
                Fault::BlockingWait
            } else {
                Fault::BlockingCopy
            };
            self.finding(fault, Some(id), totals.idle.min(on_gpu), totals.count)
        });
        blocking.chain([self.finding(Fault::HostBoundLoop, before, unblamed, 0.0)]).collect()
    }

    fn slow_kernel(&self) -> Option<Finding> {
        let is_long = |totals: &ActionTotals| totals.time >= totals.count * TINY_KERNEL_NS as f64;
        let kernels = self
            .usual_actions()
            .filter(|(_, action, totals)| action.kind == ActionKind::Kernel && is_long(totals));
        let (id, _, totals) = kernels.max_by(|one, other| one.2.time.total_cmp(&other.2.time))?;
        let (parts, steps) = (self.median_parts(), self.usual.steps as f64);
        // Where the host cannot keep up, it gains only the time for which it is blocked.
        let is_behind = self.has_calls
            && self.per_step(self.sum(|_, own| own.capturable_idle)) > parts.total() as f64 / 10.0;
        let blocked =
            self.sum(|action, own| if action.kind.is_blocking() { own.time } else { 0.0 });
        let most = if is_behind { blocked } else { parts[Part::Kernels] as f64 * steps };
        Some(self.finding(Fault::SlowKernel, Some(id), totals.time.min(most), totals.count))
    }

    /// What capturing the dispatches outside graphs would save, however little that is.
    pub fn graph_finding(&self) -> Finding {
        let is_plain = |kind: ActionKind| kind.is_on_gpu() && kind != ActionKind::Launch;
        let first = self
            .typical
            .sequence
            .iter()
            .copied()
            .find(|&id| is_plain(self.actions[id as usize].kind));
        self.finding(
            Fault::NoGraph,
            first,
            self.sum(|_, own| own.capturable_idle),
            self.count_of(is_plain),
        )
    }

    /// The dispatch before which lies most of what a graph would save, if one does.
    pub fn longest_awaited(&self) -> Option<ActionId> {
        let (all, action) = self.greatest(|_, own| own.capturable_idle);
        action.filter(|id| self.usual.actions[id].capturable_idle > all / 2.0)
    }

    /// Copies can hide behind no more than the kernels' time.
    fn serial_copy(&self) -> Finding {
        let (_, longest) = self
            .greatest(|action, own| if action.kind == ActionKind::Copy { own.time } else { 0.0 });
        let saves = self.usual.only_copying.min(self.usual.any_busy) as f64;
        let in_median_step = self.median_parts()[Part::Copies] as f64 * self.usual.steps as f64;
        self.finding(Fault::SerialCopy, longest, saves.min(in_median_step), 0.0)
    }

    pub fn capture_obstacles(&self) -> Vec<Obstacle> {
        let is_in_the_way = |&(_, action, totals): &(_, &Action, &ActionTotals)| {
            let is_inside = action.kind.is_blocking() && !self.waits_once();
            (is_inside || action.kind == ActionKind::Allocate) && self.per_step(totals.count) >= 0.5
        };
        let calls = self.usual_actions().filter(is_in_the_way).map(|(id, ..)| Obstacle::Call(id));
        let stream = self.usual.uses_default_stream.then_some(Obstacle::DefaultStream);
        calls.chain(stream).chain(self.resized.iter().map(|&id| Obstacle::Resized(id))).collect()
    }

    /// The greatest saving first. Those inside graphs are [each graph's](Graph::findings).
    pub fn findings(&self) -> Vec<Finding> {
        let is_needless = |kind| kind == ActionKind::NeedlessUpdate;
        let (updating, update) =
            self.greatest(|action, own| if is_needless(action.kind) { own.idle } else { 0.0 });
        let (fusing, tiny) = self.greatest(|_, own| own.fusing_saves);
        let busiest = self.usual.busy.values().copied().max().unwrap_or(0);
        let mut findings = vec![
            self.finding(Fault::NeedlessUpdate, update, updating, self.count_of(is_needless)),
            self.finding(Fault::TinyKernels, tiny, fusing, self.sum(|_, own| own.tiny_kernels)),
            self.finding(
                Fault::IdleGpu,
                self.longest_on_lesser_gpu(),
                self.usual.any_busy.saturating_sub(busiest) as f64,
                0.0,
            ),
            self.graph_finding(),
            self.serial_copy(),
        ];
        findings.extend(self.host_findings().into_iter().chain(self.slow_kernel()));
        findings.retain(|finding| finding.matters_in(self.times.median().unwrap_or(0)));
        findings.sort_by_key(|finding| Reverse(finding.saves));
        findings
    }

    fn longest_on_lesser_gpu(&self) -> Option<ActionId> {
        let (&busiest, _) = self.usual.busy.iter().max_by_key(|(_, ns)| *ns)?;
        let is_elsewhere = |action: &Action| {
            action.kind != ActionKind::Copy && action.agent.is_some_and(|own| own != busiest)
        };
        self.greatest(|action, own| if is_elsewhere(action) { own.time } else { 0.0 }).1
    }
}
