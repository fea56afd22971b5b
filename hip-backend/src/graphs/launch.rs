//! The call that launches an exec.

use super::exec;
use crate::LOG;
use crate::base::Call;
use crate::base::launch::Launch;
use crate::base::settings::SETTINGS;
use bindings::hip::hipGraphExec_t;
use collector::lock;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use trace_log::GraphDetail;
use trace_log::record::{Detail, LaunchBegin, LaunchEnd};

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
    let is_timed_as_whole = !SETTINGS.detail.times_nodes_of(number);
    let (launch, context) = (IDS.fetch_add(1, Ordering::Relaxed), &mut call.context);
    let (deferred, hidden) = (SETTINGS.deferred.into(), context.hidden.into());
    let (time, stream) = (call.start, context.stream);
    if launch == 1 && SETTINGS.detail != GraphDetail::NODES {
        LOG.write(&Detail { time, every_nth_launch: SETTINGS.detail.every_nth_launch }, &[]);
    }
    let (call, as_whole) = (context.call, is_timed_as_whole.into());
    LOG.write(&LaunchBegin { time, launch, exec, call, stream, deferred, hidden, as_whole }, &[]);
    context.launch = Some(Arc::new(Launch::new(launch, shapes, is_timed_as_whole)));
}

pub fn end_launch(call: &Call, status: i32) {
    let Some(launch) = &call.context.launch else { return };
    LOG.write(&LaunchEnd { time: call.end, launch: launch.id, status }, &[]);
}
