//! Writes down work as it is submitted.

use super::completion::{Edge, Work};
use crate::LOG;
use crate::base::context::Context;
use crate::base::settings::SETTINGS;
use crate::base::submission::Submission;
use std::sync::atomic::{AtomicU64, Ordering};
use trace_log::now;
use trace_log::record::Submitted;

/// Logs what is known now of a copy, or of a dispatch outside any launch. Returns what to log at
/// completion.
pub fn log(submission: &Submission, context: Context, position: u32) -> Work {
    if let Some(launch) = context.launch {
        if launch.whole.is_some() {
            return Work::Edge { launch, edge: Edge::Copy };
        }
        launch.has_handed_on(position);
        return Work::OfLaunch { shape: launch.shape_of_copy(submission), launch, position };
    }
    let Context { call, thread, stream, hidden, .. } = context;
    let (packet, arguments) = submission.read(SETTINGS.deferred && call == 0);
    let (id, hidden) = (new_id(), hidden.into());
    LOG.write(&Submitted { time: now(), id, call, thread, stream, hidden, packet }, &arguments);
    Work::Alone { id }
}

/// Deferred work may belong to a call from before a pause, so it is always written down. So is work
/// outside HIP's calls, since an OpenMP target must be left out with it.
pub fn is_wanted(context: &Context) -> bool {
    !context.hidden || SETTINGS.deferred || context.call == 0
}

/// For work that gets a `Completed`.
pub fn new_id() -> u64 {
    static IDS: AtomicU64 = AtomicU64::new(1);
    IDS.fetch_add(1, Ordering::Relaxed)
}
