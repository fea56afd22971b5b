//! With `AMD_DIRECT_DISPATCH=0`, packets come from HIP's own threads. Calls outside graphs then
//! say what they ask for, so that their packets are not taken for a graph's.

use super::content::{Content, KernelArguments, sizes, work_items};
use crate::LOG;
use crate::base::Arguments::{self, *};
use crate::base::settings::SETTINGS;
use crate::base::{Call, captures, edit_of, query, transfer};
use std::ptr::null_mut;
use trace_log::now;
use trace_log::record::{Request, RequestFailed};

/// # Safety
/// `arguments` are those of `call`, which is about to be made.
pub unsafe fn announce_request(call: &Call, arguments: &Arguments) {
    if edit_of(arguments).is_some() {
        return;
    }
    // SAFETY: the arguments are those of the call, which HIP is about to read in the same way.
    let content = unsafe {
        kernel(call, arguments).or_else(|| transfer::work_of(call, arguments).map(Content::from))
    };
    if let Some(content) = content.filter(|_| captures::of(call).is_none()) {
        let (id, stream, hidden) =
            (call.context.call, call.context.stream, call.context.hidden.into());
        LOG.write(
            &Request { time: now(), call: id, stream, hidden, work: content.work },
            &content.arguments,
        );
    }
}

pub fn failed(call: &Call) {
    if SETTINGS.deferred {
        LOG.write(&RequestFailed { time: now(), call: call.context.call }, &[]);
    }
}

/// # Safety
/// `arguments` are those of `call`.
unsafe fn kernel(call: &Call, arguments: &Arguments) -> Option<Content> {
    // SAFETY: the caller's promise.
    unsafe {
        let (name, grid, block, list, extra) = match *arguments {
            hipLaunchKernel(function, blocks, block, list, ..)
            | hipLaunchKernel_spt(function, blocks, block, list, ..)
            | hipExtLaunchKernel(function, blocks, block, list, ..)
            | hipLaunchCooperativeKernel(function, blocks, block, list, ..)
            | hipLaunchCooperativeKernel_spt(function, blocks, block, list, ..) => {
                let name = query::registered_kernel_name(call.scope, function)?;
                (name, work_items(sizes(blocks), sizes(block)), sizes(block), list, null_mut())
            }
            hipModuleLaunchKernel(function, x, y, z, width, height, depth, _, _, list, extra) => {
                let (name, block) = (query::module_kernel_name(call.scope, function)?, [width, height, depth]);
                (name, work_items([x, y, z], block), block, list, extra)
            }
            hipExtModuleLaunchKernel(function, x, y, z, width, height, depth, _, _, list, extra, ..)
            | _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j(
                function, x, y, z, width, height, depth, _, _, list, extra, ..
            ) => (query::module_kernel_name(call.scope, function)?, [x, y, z], [width, height, depth], list, extra),
            _ => return None,
        };
        Some(Content::of_kernel(name, grid, block, KernelArguments { list, extra }))
    }
}
