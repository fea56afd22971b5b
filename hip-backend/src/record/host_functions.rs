//! The program's host functions. HIP calls a stand-in, which notes what the function changes in the
//! memory that the GPU can see.

use super::draft::{Original, Place, Substitute};
use super::encoder::Encoder;
use super::recorder::{Recorder, with_recorder};
use crate::LOG;
use crate::base::Arguments::{self, *};
use archive::{Event, Target};
use bindings::hip::*;
use std::ffi::c_void;
use std::mem::transmute;

type HostFunction = unsafe extern "C-unwind" fn(*mut c_void);
type StreamCallback = unsafe extern "C-unwind" fn(hipStream_t, hipError_t, *mut c_void);

/// # Safety
/// `data` is an `Original` that was boxed for HIP.
unsafe fn observe(data: *mut c_void, run: impl FnOnce(Original)) {
    // SAFETY: the caller's promise. It is never freed, since a graph may run it any number of times.
    let original = unsafe { *data.cast::<Original>() };
    let before = LOG.guard(|| with_recorder(|recorder| recorder.memory.copy_host_side()));
    run(original);
    let note = |recorder: &mut Recorder| {
        let Recorder { memory, out, .. } = recorder;
        let changes = before.flatten().into_iter().flatten();
        let writes = changes.filter_map(|(id, old)| memory.save_changes(out, id, &old)).collect();
        out.append(&Event::Effect { function: original.id, writes });
    };
    LOG.guard(|| with_recorder(note));
}

unsafe extern "C-unwind" fn host_function(data: *mut c_void) {
    // SAFETY: HIP passes the data that came with this function, and the original has its type.
    unsafe { observe(data, |own| transmute::<u64, HostFunction>(own.function)(own.data)) }
}

unsafe extern "C-unwind" fn stream_callback(
    stream: hipStream_t,
    status: hipError_t,
    data: *mut c_void,
) {
    // SAFETY: as above.
    unsafe {
        observe(data, |own| {
            transmute::<u64, StreamCallback>(own.function)(stream, status, own.data)
        })
    }
}

impl Encoder<'_> {
    pub fn host_function(&mut self, function: Place, data: Place, is_stream_callback: bool) {
        if self.word(function) == 0 {
            return;
        }
        let id = self.recorder.out.new_id();
        let original = Original { id, function: self.word(function), data: self.word(data) as _ };
        self.draft.host_function = Some(original);
        self.link(function, Target::HostFunction { id, is_stream_callback });
        self.link(data, Target::HostData(id));
    }
}

/// # Safety
/// `arguments` are those of a call that the program is making, which has this host function.
pub unsafe fn substitute(original: Original, mut arguments: Arguments) -> Substitute {
    let data = Box::into_raw(Box::new(original)).cast();
    // SAFETY: the stand-ins differ from HIP's types only in that an exception may pass. Zeros are
    // valid parameters, and the program's have just been read.
    unsafe {
        let stand_in = transmute::<HostFunction, hipHostFn_t>(host_function);
        let mut node = Box::new(std::mem::zeroed::<hipGraphNodeParams>());
        node.type_ = hipGraphNodeTypeHost;
        node.__bindgen_anon_1.host = hipHostNodeParams { fn_: stand_in, userData: data };
        match &mut arguments {
            hipLaunchHostFunc(_, function, given) | hipLaunchHostFunc_spt(_, function, given) => {
                (*function, *given) = (stand_in, data);
            }
            hipStreamAddCallback(_, function, given, _)
            | hipStreamAddCallback_spt(_, function, given, _) => {
                (*function, *given) =
                    (transmute::<StreamCallback, hipStreamCallback_t>(stream_callback), data);
            }
            hipGraphAddHostNode(.., given)
            | hipGraphHostNodeSetParams(_, given)
            | hipGraphExecHostNodeSetParams(.., given) => {
                *given = &raw const node.__bindgen_anon_1.host
            }
            hipGraphAddNode(.., given)
            | hipGraphNodeSetParams(_, given)
            | hipGraphExecNodeSetParams(.., given) => {
                *given = &raw mut *node;
            }
            _ => {}
        }
        Substitute { arguments, _node: node }
    }
}

/// A program that asks for a node's function gets its own.
///
/// # Safety
/// `arguments` are those of a call that has just succeeded.
pub unsafe fn hide_stand_in(arguments: &Arguments) {
    let hipGraphHostNodeGetParams(_, node) = *arguments else { return };
    // SAFETY: HIP has filled the parameters, and a stand-in's data is an `Original` that stays.
    unsafe {
        if (*node).fn_.is_some_and(|own| own as usize == host_function as *const () as usize) {
            let Original { function, data, .. } = *(*node).userData.cast();
            *node =
                hipHostNodeParams { fn_: transmute::<u64, hipHostFn_t>(function), userData: data };
        }
    }
}
