//! Chooses how each launch is timed.

use crate::modes::{self, DETAIL, Mode, Need};
use crate::{LOG, execs};
use bindings::cuda::CUgraphExec;
use collector::lock;
use collector::periods::is_collecting;
use std::sync::Once;
use trace_log::now;
use trace_log::record::{AS_WHOLE, BY_NODE, Detail, LaunchBegin, LaunchEnd, UNTIMED};

pub fn begin(call: u32, handle: CUgraphExec, stream: u32) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        LOG.write(&Detail { time: now(), every_nth_launch: DETAIL.every_nth_launch }, &[])
    });
    let exec = execs::find(handle).unwrap_or_default();
    let mut launches = lock(&exec.launches);
    let is_sample = |number| DETAIL.times_nodes_of(number);
    // Later launches overwrite the end times of the last one that was timed by node. So a sample is
    // followed by one more such launch, whose times may be lost.
    let is_after_sample = launches.is_instrumented && is_sample(launches.count - 1);
    let need = if is_sample(launches.count) || is_after_sample {
        Need::Preferably(Mode::Nodes)
    } else if launches.is_instrumented {
        Need::Preferably(Mode::WithoutKernels)
    } else if exec.begins_with_memset {
        Need::WholesFromMemset
    } else {
        Need::Wholes
    };
    let as_whole = match modes::enter(call, need) {
        Mode::Nodes => {
            launches.is_instrumented = true;
            modes::note_timed_nodes();
            BY_NODE
        }
        Mode::WithoutKernels | Mode::Off => {
            launches.is_instrumented = false;
            UNTIMED
        }
        Mode::Wholes if exec.begins_with_memset => UNTIMED,
        _ if launches.is_instrumented => UNTIMED,
        _ => AS_WHOLE,
    };
    launches.count += 1;
    let (time, launch, hidden) = (now(), call, (!is_collecting()).into());
    let (exec, call, stream) = (exec.id, call.into(), stream.into());
    LOG.write(
        &LaunchBegin { time, launch, exec, call, stream, deferred: 0, hidden, as_whole },
        &[],
    );
}

pub fn end(launch: u32, time: u64, status: i32) {
    LOG.write(&LaunchEnd { time, launch, status }, &[]);
}
