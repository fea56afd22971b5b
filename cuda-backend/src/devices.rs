//! GPUs and streams. Agent 0 is the host, and CUDA's device 0 is agent 1.

use crate::LOG;
use crate::libraries::{ask, cupti, driver};
use bindings::cuda::*;
use collector::{c_bytes, lock};
use std::cell::Cell;
use std::sync::{Mutex, Once};
use trace_log::now;
use trace_log::record::Agent;

pub const HOST: u16 = 0;

/// CUPTI's ids of the contexts' default streams.
static DEFAULT_STREAMS: Mutex<Vec<u32>> = Mutex::new(Vec::new());

pub fn agent(device: u32) -> u16 {
    (device as u16).saturating_add(1)
}

fn describe_agents() {
    let describe = |agent: u16, name: &[u8], vendor: &[u8]| {
        let (name, vendor, is_gpu) = (LOG.text(name), LOG.text(vendor), (agent != HOST).into());
        let (time, node, product) = (now(), agent.into(), name);
        LOG.write(
            &Agent { time, agent, is_gpu, node, name, product, vendor, ..Agent::default() },
            &[],
        );
    };
    describe(HOST, b"CPU", b"");
    // SAFETY: the driver is initialized, and the name's last byte stays zero.
    unsafe {
        for device in 0..ask(|count| (driver().cuDeviceGetCount)(count)).unwrap_or(0) {
            let mut name = [0; 256];
            (driver().cuDeviceGetName)(name.as_mut_ptr(), 255, device);
            describe(agent(device as u32), c_bytes(name.as_ptr()), b"NVIDIA");
        }
    }
}

/// Waits for a call, since the driver answers nothing while it loads the collector.
pub fn describe_once(call: &CUpti_CallbackData) {
    static AGENTS: Once = Once::new();
    thread_local!(static KNOWN_CONTEXT: Cell<u32> = const { Cell::new(0) });
    if call.context.is_null() || KNOWN_CONTEXT.replace(call.contextUid) == call.contextUid {
        return;
    }
    AGENTS.call_once(describe_agents);
    let default = stream(call.context, std::ptr::null_mut(), false);
    lock(&DEFAULT_STREAMS).extend((default != 0).then_some(default));
}

/// CUPTI's id, or 0 for a default stream.
pub fn stream(context: CUcontext, stream: CUstream, has_own_default: bool) -> u32 {
    // SAFETY: these are the handles of a call in progress.
    let id = ask(|id| unsafe {
        (cupti().cuptiGetStreamIdEx)(context, stream, has_own_default.into(), id)
    });
    id.map_or(0, unless_default)
}

pub fn unless_default(stream: u32) -> u32 {
    if lock(&DEFAULT_STREAMS).contains(&stream) { 0 } else { stream }
}
