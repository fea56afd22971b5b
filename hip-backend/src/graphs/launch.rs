//! A launch, from its call until its last dispatch has completed.

use super::exec;
use super::shapes::{Pass, Shapes};
use crate::LOG;
use crate::api::Call;
use crate::rocr::{Outline, RawPacket, Submission};
use crate::settings::SETTINGS;
use bindings::hip::hipGraphExec_t;
use collector::lock;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use trace_log::record::{Detail, LaunchBegin, LaunchEnd, LaunchRetired};
use trace_log::{GraphDetail, now};

const OUT_OF_ORDER: u32 = u32::MAX;

/// Lives as long as the call, and as each dispatch that it wrote is awaited.
pub struct Launch {
    pub id: u32,
    /// If it is timed as a whole, and its nodes are not.
    pub outline: Option<Outline>,
    shapes: Arc<Shapes>,
    pass: Pass,
    /// How many packets and copies the call has submitted.
    positions: AtomicU32,
    /// How many of them have been handed on, as long as that was in order. One can be held up
    /// behind another thread's packet, and be overtaken on another queue.
    handed_on: AtomicU32,
}

impl Launch {
    /// The position of the first of `count` packets that the launching thread is about to write.
    #[inline]
    pub fn take_positions(&self, count: u32) -> u32 {
        let first = self.positions.load(Ordering::Relaxed);
        self.positions.store(first.wrapping_add(count), Ordering::Relaxed);
        first
    }

    #[inline]
    fn is_next(&self, position: u32) -> bool {
        self.handed_on.load(Ordering::Acquire) == position
    }

    #[inline]
    pub fn has_handed_on(&self, position: u32) {
        let count = if self.is_next(position) { position.wrapping_add(1) } else { OUT_OF_ORDER };
        self.handed_on.store(count, Ordering::Release);
    }

    #[inline]
    pub fn shape_of_dispatch(
        &self,
        packet: &RawPacket,
        queue: u32,
        position: u32,
        describe: impl FnOnce() -> Submission,
    ) -> u32 {
        if self.is_next(position) {
            self.shapes.of_next_dispatch(self.id, &self.pass, packet, queue, describe)
        } else {
            self.shapes.of(self.id, &describe())
        }
    }

    pub fn shape_of_copy(&self, copy: &Submission) -> u32 {
        self.shapes.of(self.id, copy)
    }
}

impl Drop for Launch {
    fn drop(&mut self) {
        LOG.guard(|| LOG.write(&LaunchRetired { time: now(), launch: self.id }, &[]));
    }
}

pub fn begin_launch(call: &mut Call, handle: hipGraphExec_t) {
    static IDS: AtomicU32 = AtomicU32::new(1);
    // Deferred packets do not say which call they are from, so even hidden launches must be known.
    if call.context.hidden && !SETTINGS.deferred {
        return;
    }
    let (exec, number, shapes) = exec::find(handle).map_or_else(Default::default, |exec| {
        let mut exec = lock(&exec);
        exec.launches += 1;
        (exec.id, exec.launches - 1, exec.shapes())
    });
    let outline = (!SETTINGS.detail.times_nodes_of(number)).then(Outline::default);
    let (launch, context) = (IDS.fetch_add(1, Ordering::Relaxed), &mut call.context);
    let (deferred, hidden) = (SETTINGS.deferred.into(), context.hidden.into());
    let (time, stream) = (call.start, context.stream);
    if launch == 1 && SETTINGS.detail != GraphDetail::NODES {
        LOG.write(&Detail { time, every_nth_launch: SETTINGS.detail.every_nth_launch }, &[]);
    }
    let (call, as_whole) = (context.call, outline.is_some().into());
    LOG.write(&LaunchBegin { time, launch, exec, call, stream, deferred, hidden, as_whole }, &[]);
    context.launch = Some(Arc::new(Launch {
        id: launch,
        pass: shapes.begin_pass(),
        shapes,
        positions: 0.into(),
        handed_on: 0.into(),
        outline,
    }));
}

pub fn end_launch(call: &Call, status: i32) {
    let Some(launch) = &call.context.launch else { return };
    LOG.write(&LaunchEnd { time: call.end, launch: launch.id, status }, &[]);
    Outline::close(launch);
}
