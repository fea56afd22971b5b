//! Hands each call to the part of the collector that cares about it.

use super::coverage;
use crate::base::Arguments::{self, *};
use crate::base::functions::FUNCTIONS;
use crate::base::settings::SETTINGS;
use crate::base::{Call, Function, Scope, loader};
use crate::{LOG, graphs, rocr};
use bindings::hip::hipStream_t;
use collector::c_bytes;
use collector::markers;
use collector::periods::set_paused;
use trace_log::record::StreamDestroyed;

/// Gives a stub that traces calls of the function at an address.
pub type StubFor = fn(Function, usize) -> usize;

/// The stream of a call that takes it inside a structure.
///
/// # Safety
/// `arguments` are those of a call that the program is making.
pub unsafe fn configured_stream(arguments: &Arguments) -> Option<hipStream_t> {
    // SAFETY: the program passes null or a valid configuration.
    unsafe {
        match *arguments {
            hipLaunchKernelExC(config, ..) => Some(config.as_ref()?.stream),
            hipDrvLaunchKernelEx(config, ..) => Some(config.as_ref()?.hStream),
            _ => None,
        }
    }
}

/// # Safety
/// `arguments` are those of `call`, which is about to be made.
pub unsafe fn before(call: &mut Call, arguments: &Arguments) {
    match *arguments {
        hipGraphLaunch(exec, _) | hipGraphLaunch_spt(exec, _) => graphs::begin_launch(call, exec),
        // Afterwards, another thread may already have got the same handle for something new.
        hipGraphExecDestroy(exec) => graphs::forget_exec(exec),
        hipGraphDestroy(graph) => graphs::forget_graph(graph),
        hipStreamDestroy(_) => {
            LOG.write(
                &StreamDestroyed { time: trace_log::now(), stream: call.context.stream },
                &[],
            );
        }
        hipEventRecord(event, _)
        | hipEventRecord_spt(event, _)
        | hipEventRecordWithFlags(event, ..) => {
            rocr::events::will_record(&call.context, event as u64)
        }
        hipStreamWaitEvent(_, event, _) | hipStreamWaitEvent_spt(_, event, _) => {
            rocr::events::will_wait(&call.context, event as u64)
        }
        hipEventDestroy(event) => rocr::events::forget(event as u64),
        // SAFETY: the caller's promise.
        _ if SETTINGS.deferred => unsafe { graphs::announce_request(call, arguments) },
        _ => {}
    }
}

/// # Safety
/// `arguments` are those of `call`, which has just returned `result`.
pub unsafe fn after(call: &Call, arguments: &Arguments, result: u64, stub_for: StubFor) {
    let id = call.context.call;
    if result == 0 && !coverage::check(call, arguments) {
        return;
    }
    // SAFETY: ROCTx takes null or a C string.
    let text = |text| unsafe { c_bytes(text) };
    match *arguments {
        roctxMarkA(mark) => markers::mark(&LOG, id, text(mark)),
        roctxRangePushA(name) => markers::push(&LOG, id, text(name)),
        roctxRangePop() => markers::pop(&LOG),
        roctxRangeStartA(name) => markers::start(&LOG, id, result, text(name)),
        roctxRangeStop(handle) => markers::stop(&LOG, handle),
        roctxProfilerPause(_) => set_paused(true),
        roctxProfilerResume(_) => set_paused(false),
        hipGraphLaunch(..) | hipGraphLaunch_spt(..) => {
            graphs::end_launch(call, result as i32);
            call.context.launch.iter().for_each(rocr::end_whole_launch);
        }
        // What the program has waited for is in the log before it goes on, and perhaps dies.
        hipDeviceSynchronize() | hipCtxSynchronize() | hipEventSynchronize(_) => rocr::harvest(),
        hipStreamSynchronize(_) | hipStreamSynchronize_spt(_) => rocr::harvest(),
        hipGetProcAddress(_, place, ..)
        | hipGetDriverEntryPoint(_, place, ..)
        | hipGetDriverEntryPoint_spt(_, place, ..)
            if result == 0 =>
        {
            // SAFETY: the call succeeded, so it has stored an address there.
            unsafe { *place = traced_address(call.scope, *place as usize, stub_for) as *mut _ };
        }
        _ => {
            // SAFETY: the arguments are those of the call that has just returned.
            unsafe { graphs::after_call(call, arguments, result == 0) };
            if matches!(
                arguments,
                hipMemcpy(..) | hipMemcpy_spt(..) | hipMemcpyWithStream(..) | hipMemcpyDtoH(..)
            ) {
                rocr::harvest();
            }
        }
    }
}

/// HIP asks `dlsym`, and so usually has a stub already; not if it was opened with RTLD_DEEPBIND.
fn traced_address(scope: &Scope, address: usize, stub_for: StubFor) -> usize {
    if loader::is_ours(address) {
        return address;
    }
    let function = FUNCTIONS.iter().find(|&&function| scope.find(function) == Some(address));
    function.map_or(address, |&function| stub_for(function, address))
}
