//! Notices when HIP does what the trace cannot show, so that such a trace is never called complete.

use crate::base::Arguments::{self, *};
use crate::base::settings::SETTINGS;
use crate::base::{Call, ask, captures};
use crate::{LOG, rocr};
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};

/// A major release may change the structures that we read.
const KNOWN_MAJOR_VERSIONS: RangeInclusive<i32> = 6..=7;

/// Follows a call that succeeded. Returns whether tracing goes on.
#[inline]
pub fn check(call: &Call, arguments: &Arguments) -> bool {
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    static HAS_REPORTED: AtomicBool = AtomicBool::new(false);
    // The question would start HIP, so it waits until the program has.
    if !HAS_ASKED.load(Ordering::Relaxed) && rocr::was_attached() && !call.function.is_roctx() {
        HAS_ASKED.store(true, Ordering::Relaxed);
        if !knows_version(call) {
            return false;
        }
    }
    if went_unseen(call, arguments) && !HAS_REPORTED.swap(true, Ordering::Relaxed) {
        LOG.notice(if rocr::was_attached() {
            "HIP launched work that passed no queue that dagprof follows, so its dispatches are missing."
        } else {
            "ROCr did not let dagprof see its queues, so no dispatch was traced. If another \
             profiler is loaded, unload it or set HSA_TOOLS_ROCPROFILER_V1_TOOLS=1."
        });
    }
    true
}

#[cold]
fn knows_version(call: &Call) -> bool {
    let version = ask(call, |hip| hip.version());
    let Some((major, minor)) = version.filter(|(major, _)| !KNOWN_MAJOR_VERSIONS.contains(major))
    else {
        return true;
    };
    LOG.warn(&format!(
        "HIP {major}.{minor} runs untraced: dagprof knows HIP {} to {}, and could harm a program on another.",
        KNOWN_MAJOR_VERSIONS.start(),
        KNOWN_MAJOR_VERSIONS.end()
    ));
    LOG.turn_off();
    false
}

#[inline]
fn went_unseen(call: &Call, arguments: &Arguments) -> bool {
    match arguments {
        // A graph may have no work for the GPU. If it has, its nodes are counted.
        hipGraphLaunch(..) | hipGraphLaunch_spt(..) => !rocr::has_followed_any_queue(),
        hipLaunchKernel(..)
        | hipLaunchKernel_spt(..)
        | hipLaunchKernelExC(..)
        | hipDrvLaunchKernelEx(..)
        | hipLaunchByPtr(..)
        | hipExtLaunchKernel(..)
        | hipLaunchCooperativeKernel(..)
        | hipLaunchCooperativeKernel_spt(..)
        | hipModuleLaunchKernel(..)
        | hipModuleLaunchCooperativeKernel(..)
        | hipExtModuleLaunchKernel(..)
        | _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(..) => {
            let writes_its_packet = !SETTINGS.deferred && !captures::is_any_open();
            if writes_its_packet { !call.has_submitted() } else { !rocr::has_followed_any_queue() }
        }
        _ => false,
    }
}
