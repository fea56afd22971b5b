//! The host's calls that hand work to the GPU or wait for it.

use super::steps::{HostCall, StepFinder};
use crate::event::CallStart;
use crate::model::*;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;
use symbols::Site;

/// CUDA tells of a call's work long after the call.
const MOST_REMEMBERED: usize = 1 << 15;

#[derive(Default)]
pub struct Calls {
    /// By thread, the latest.
    latest: FxHashMap<u32, (CallStart, bool)>,
    recent: FxHashMap<(Runtime, u64), (u64, Arc<CallSite>)>,
    in_order: VecDeque<(Runtime, u64)>,
    /// The thread of the last call that changed an exec.
    updating: Option<u32>,
}

impl Calls {
    pub fn begin(&mut self, runtime: Runtime, call: CallStart) {
        match call.site.role {
            Role::Submit | Role::BlockingCopy => {
                if self.in_order.len() == MOST_REMEMBERED {
                    self.in_order.pop_front().and_then(|oldest| self.recent.remove(&oldest));
                }
                self.in_order.push_back((runtime, call.id));
                self.recent.insert((runtime, call.id), (call.time, call.site.clone()));
            }
            Role::Update => self.updating = Some(call.thread),
            Role::Wait | Role::Allocate => {}
        }
        self.latest.insert(call.thread, (call, true));
    }

    pub fn end(&mut self, steps: &mut StepFinder, thread: u32, end: u64) {
        let Some((call, is_open @ true)) = self.latest.get_mut(&thread) else { return };
        *is_open = false;
        let kind = match call.site.role {
            Role::Submit => ActionKind::Submit,
            Role::Wait => ActionKind::Wait,
            Role::BlockingCopy => ActionKind::BlockingCopy,
            Role::Allocate => ActionKind::Allocate,
            // What it changed is known only afterwards.
            Role::Update => return,
        };
        let action = steps.actions.id(kind, &call.site.function, call.site.site.clone(), None);
        steps.add_call(HostCall { action, thread, span: Span { start: call.time, end } });
    }

    /// When the call with this id began, and where.
    pub fn find(&self, runtime: Runtime, id: u64) -> Option<&(u64, Arc<CallSite>)> {
        self.recent.get(&(runtime, id))
    }

    /// `noted` is when the collector was done with it, here and below.
    pub fn add_update(&self, steps: &mut StepFinder, span: Span, noted: u64, is_needless: bool) {
        let call = self.updating.and_then(|thread| self.latest.get(&thread)).map(|(call, _)| call);
        let call = call.filter(|call| call.site.role == Role::Update);
        let (function, site) = call.map_or(("update".into(), Site::default()), |call| {
            (call.site.function.clone(), call.site.site.clone())
        });
        let kind = if is_needless { ActionKind::NeedlessUpdate } else { ActionKind::Update };
        let action = steps.actions.id(kind, &function, site, None);
        add_noted(
            steps,
            HostCall { action, thread: call.map_or(0, |call| call.thread), span },
            noted,
        );
    }
}

pub fn add_build(steps: &mut StepFinder, thread: u32, span: Span, noted: u64) {
    let action =
        steps.actions.id(ActionKind::Build, &"building a graph".into(), Site::default(), None);
    add_noted(steps, HostCall { action, thread, span }, noted);
}

fn add_noted(steps: &mut StepFinder, call: HostCall, noted: u64) {
    steps.add_call(call);
    let action = steps.actions.id(ActionKind::Tracing, &"dagprof".into(), Site::default(), None);
    steps.add_call(HostCall {
        action,
        span: Span { start: call.span.end, end: noted.max(call.span.end) },
        ..call
    });
}
