//! CUPTI's callbacks: which of the driver's functions are watched, and what is done for each.

use crate::content::Content;
use crate::libraries::{ask, check, cupti};
use crate::modes::{self, Need};
use crate::{LOG, devices, execs, launches, nodes};
use bindings::cuda::*;
use collector::periods::is_collecting;
use collector::{c_bytes, c_slice};
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use trace_log::now;
use trace_log::record::{CudaCall, RequestFailed, Role};

/// Above the id of any of the driver's functions.
const MOST_FUNCTIONS: u32 = 2048;

/// Success, and the errors for an invalidated and an unjoined capture.
const ENDS_OF_CAPTURE: [i32; 3] = [0, 901, 904];

#[derive(Clone, Copy, PartialEq)]
enum Function {
    Kernel,
    Transfer,
    NewContext,
    /// With the place of its parameters among its arguments.
    AddNode(usize),
    Instantiate,
    Launch {
        has_own_default_stream: bool,
    },
    Enable,
    /// With the type of node that its parameters are for, unless they say so themselves.
    SetParameters(Option<CUgraphNodeType>),
    /// The exec, or the child graph in one of its nodes, takes the parameters of another graph.
    Update {
        has_node: bool,
    },
    OtherChange,
    Destroy,
    BeginCapture,
    EndCapture,
}
use Function::*;

/// By CUPTI's id, which follows from the name, so that a later release's new forms are watched too.
static FUNCTIONS: OnceLock<Vec<Watched>> = OnceLock::new();

/// With its name, if it has a role.
type Watched = (Option<Function>, Option<(Role, &'static [u8])>);

fn classify(name: &str) -> Option<Function> {
    let starts = |beginnings: &[&str]| beginnings.iter().any(|own| name.starts_with(own));
    Some(match name {
        "cuGraphAddNode" => AddNode(4),
        "cuGraphAddNode_v2" => AddNode(5),
        "cuGraphLaunch" | "cuGraphLaunch_ptsz" => {
            Launch { has_own_default_stream: name.ends_with("_ptsz") }
        }
        "cuGraphNodeSetEnabled" => Enable,
        "cuGraphExecKernelNodeSetParams_v2" => SetParameters(Some(CU_GRAPH_NODE_TYPE_KERNEL)),
        "cuGraphExecMemcpyNodeSetParams" => SetParameters(Some(CU_GRAPH_NODE_TYPE_MEMCPY)),
        "cuGraphExecMemsetNodeSetParams" => SetParameters(Some(CU_GRAPH_NODE_TYPE_MEMSET)),
        "cuGraphExecNodeSetParams" => SetParameters(None),
        "cuGraphExecDestroy" => Destroy,
        "cuGraphExecChildGraphNodeSetParams" => Update { has_node: true },
        _ if starts(&["cuGraphExecUpdate"]) => Update { has_node: false },
        _ if starts(&["cuGraphExec"]) && name.contains("Set") => OtherChange,
        _ if starts(&["cuStreamBeginCapture"]) => BeginCapture,
        _ if starts(&["cuStreamEndCapture"]) => EndCapture,
        _ if starts(&["cuGraphInstantiate"]) => Instantiate,
        _ if starts(&["cuLaunchKernel", "cuLaunchCooperativeKernel"]) => Kernel,
        _ if starts(&["cuMemcpy", "cuMemset"]) => Transfer,
        _ if starts(&["cuCtxCreate", "cuGreenCtxCreate", "cuDevicePrimaryCtxRetain"]) => NewContext,
        _ => return None,
    })
}

pub fn start(subscriber: CUpti_SubscriberHandle) -> Result<(), String> {
    let function = |id| {
        // SAFETY: it gives a static C string, or fails for an id that it does not have.
        let name = unsafe {
            c_bytes(ask(|name| {
                (cupti().cuptiGetCallbackName)(CUPTI_CB_DOMAIN_DRIVER_API, id, name)
            })?)
        };
        let name = std::str::from_utf8(name).ok()?;
        Some((classify(name), trace_log::role_of(name).map(|role| (role, name.as_bytes()))))
    };
    let functions = FUNCTIONS
        .get_or_init(|| (0..MOST_FUNCTIONS).map(|id| function(id).unwrap_or_default()).collect());
    // SAFETY: the handle is CUPTI's, which refuses an id that it does not have.
    let enable =
        |domain, id| check(unsafe { (cupti().cuptiEnableCallback)(1, subscriber, domain, id) });
    for (id, _) in (0..).zip(functions).filter(|(_, watched)| **watched != (None, None)) {
        enable(CUPTI_CB_DOMAIN_DRIVER_API, id)?;
    }
    for id in [
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING,
    ] {
        enable(CUPTI_CB_DOMAIN_RESOURCE, id)?;
    }
    // Older releases have no such callback.
    let _ = enable(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
    Ok(())
}

pub unsafe extern "C" fn callback(
    _: *mut c_void,
    domain: CUpti_CallbackDomain,
    id: u32,
    data: *const c_void,
) {
    // SAFETY: the domain and the id say what the data is, which lives until this returns.
    let observe = || unsafe {
        match domain {
            CUPTI_CB_DOMAIN_DRIVER_API => {
                let ((function, role), call) =
                    (*FUNCTIONS.get()?.get(id as usize)?, &*data.cast::<CUpti_CallbackData>());
                let role = role.filter(|_| is_collecting());
                if call.callbackSite == CUPTI_API_ENTER {
                    let stack = role.map(|(role, name)| {
                        collector::python::attach_to_pytorch(&LOG);
                        LOG.begin_call(call.correlationId.into(), LOG.text(name), role)
                    });
                    enter(function?, call, stack)
                } else {
                    if role.is_some() {
                        LOG.end_call();
                    }
                    exit(function?, call)
                }
            }
            CUPTI_CB_DOMAIN_RESOURCE => {
                let graph = (*data.cast::<CUpti_ResourceData>()).resourceDescriptor;
                nodes::observe(id, graph.cast::<CUpti_GraphData>().as_ref()?);
            }
            _ => {
                let message = c_bytes(
                    (*data.cast::<CUpti_StateData>()).__bindgen_anon_1.notification.message,
                );
                LOG.warn(&format!(
                    "CUPTI stopped tracing: {}",
                    String::from_utf8_lossy(message).trim()
                ));
            }
        }
        Some(())
    };
    LOG.guard(|| nodes::count_as_tracing(observe));
}

/// # Safety
/// The function has an argument of this type at this place, and those before it take a word each.
unsafe fn argument<T: Copy>(call: &CUpti_CallbackData, place: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { *call.functionParams.cast::<usize>().add(place).cast() }
}

/// # Safety
/// `call` is CUPTI's, for this function.
unsafe fn enter(function: Function, call: &CUpti_CallbackData, stack: Option<u32>) {
    let id = call.correlationId;
    devices::describe_once(call);
    let need = match function {
        Launch { has_own_default_stream } => {
            // SAFETY: the caller's promise.
            let (exec, stream) = unsafe { (argument(call, 0), argument(call, 1)) };
            return launches::begin(
                id,
                exec,
                devices::stream(call.context, stream, has_own_default_stream),
            );
        }
        Kernel => Some(Need::Kernel),
        Transfer => Some(Need::Transfer),
        NewContext | Instantiate | Enable | SetParameters(_) | Update { .. } | OtherChange => {
            Some(Need::Wholes)
        }
        AddNode(_) | Destroy | BeginCapture | EndCapture => None,
    };
    need.map(|need| modes::enter(id, need));
    nodes::begin_call(function == Instantiate, stack);
    // SAFETY: the caller's promise. A kernel's name is null or a C string.
    unsafe {
        match function {
            Kernel | Transfer => {
                let kernel =
                    if function == Kernel { LOG.text(c_bytes(call.symbolName)) } else { 0 };
                LOG.write(
                    &CudaCall { time: now(), call: id, kernel, hidden: (!is_collecting()).into() },
                    &[],
                );
            }
            // Afterwards, another thread's new exec may have the same handle.
            Destroy => execs::destroy(argument(call, 0)),
            _ => {}
        }
        *call.correlationData = now();
    }
}

/// # Safety
/// As for `enter`.
unsafe fn exit(function: Function, call: &CUpti_CallbackData) {
    // SAFETY: each of these functions returns a status, and the word is kept for this call.
    let (status, start) =
        unsafe { (*call.functionReturnValue.cast::<i32>(), *call.correlationData) };
    let (id, end) = (call.correlationId, now());
    modes::leave(id);
    if let Launch { .. } = function {
        return launches::end(id, end, status);
    }
    let seen = nodes::end_call();
    // SAFETY: the caller's promise. A call that succeeded had valid handles and parameters.
    unsafe {
        let update =
            |change: &dyn Fn(&execs::Exec)| execs::update(argument(call, 0), start..end, change);
        match function {
            Kernel | Transfer if status != 0 || seen.has_added_node => {
                LOG.write(&RequestFailed { time: end, call: id.into() }, &[])
            }
            EndCapture if ENDS_OF_CAPTURE.contains(&status) => count_captures(-1),
            _ if status != 0 => {}
            BeginCapture => count_captures(1),
            AddNode(place) => {
                let parameters = &*argument::<*const CUgraphNodeParams>(call, place);
                if parameters.type_ == CU_GRAPH_NODE_TYPE_CONDITIONAL {
                    let own = &parameters.__bindgen_anon_1.conditional;
                    let bodies = c_slice(own.phGraph_out, own.size as usize);
                    nodes::note_condition(
                        *argument::<*const CUgraphNode>(call, 0),
                        own.type_,
                        bodies,
                    );
                }
            }
            Instantiate => {
                let exec = *argument::<*const CUgraphExec>(call, 0);
                execs::describe(exec, argument(call, 1), start..end, seen);
            }
            Enable => update(&|exec| exec.enable(argument(call, 1), argument::<u32>(call, 2) != 0)),
            SetParameters(kind) => update(&|exec| {
                exec.change(argument(call, 1), Content::of_parameters(kind, argument(call, 2)))
            }),
            Update { has_node } => update(&|exec| {
                let node = has_node.then(|| argument(call, 1));
                exec.take_parameters(node, argument(call, 1 + usize::from(has_node)))
            }),
            Destroy => nodes::note_destruction(end - start, &seen),
            OtherChange => update(&|_| {}),
            _ => {}
        }
    }
}

fn count_captures(change: i32) {
    static OPEN: AtomicI32 = AtomicI32::new(0);
    OPEN.fetch_add(change, Ordering::Relaxed);
    collector::python::set_capturing(&LOG, || OPEN.load(Ordering::Relaxed) > 0);
}
