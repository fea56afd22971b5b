//! What the program declared: graphs and their nodes, execs and their changes, and launches.
//!
//! HIP is asked for a graph's nodes and edges when it is instantiated, so it does not matter how
//! the graph came about. The calls before that only add what HIP cannot tell.

mod content;
mod exec;
mod facts;
mod launch;
mod query;
mod request;
mod transfer;

pub use exec::forget_exec;
pub use facts::forget_graph;
pub use launch::{Launch, begin_launch, end_launch};
pub use request::announce_request;

use crate::api::Arguments::{self, *};
use crate::api::Call;
use bindings::hip::*;
use content::Content;

/// # Safety
/// `arguments` are those of `call`, which has just returned.
pub unsafe fn after_call(call: &Call, arguments: &Arguments, succeeded: bool) {
    // SAFETY: a call that succeeded has read its inputs and filled its outputs. A failed update
    // is only looked into where its outputs are not null.
    unsafe {
        match *arguments {
            hipGraphExecUpdate(exec, graph, failed_node, _) => {
                if succeeded {
                    exec::updated(call, exec, graph, None);
                } else if let Some(&failed_node) = failed_node.as_ref() {
                    exec::updated(call, exec, graph, Some(failed_node));
                }
            }
            hipStreamEndCapture(..) | hipStreamEndCapture_spt(..) => facts::capture_ended(call),
            _ if !succeeded => request::failed(call),
            hipStreamBeginCapture(..) | hipStreamBeginCapture_spt(..) => {
                facts::capture_began(call, true)
            }
            hipStreamBeginCaptureToGraph(..) => facts::capture_began(call, false),
            hipGraphCreate(graph, _) => forget_graph(*graph),
            hipGraphClone(clone, original) => facts::cloned(call, *clone, original),
            hipGraphDestroyNode(node) => facts::forget_node(node),
            hipGraphInstantiate(exec, graph, ..)
            | hipGraphInstantiateWithFlags(exec, graph, _)
            | hipGraphInstantiateWithParams(exec, graph, _) => {
                exec::instantiated(call, *exec, graph)
            }
            hipGraphNodeSetEnabled(exec, node, enabled) => {
                exec::set_enabled(call, exec, node, enabled != 0)
            }
            hipStreamDestroy(_) => {}
            _ => match edit_of(arguments) {
                Some(edit) => apply(call, arguments, edit),
                None => facts::note_captured_node(call, arguments),
            },
        }
    }
}

enum Edit {
    Add(*mut hipGraphNode_t, hipGraph_t),
    SetInGraph(hipGraphNode_t),
    SetInExec(hipGraphExec_t, hipGraphNode_t),
}

fn edit_of(arguments: &Arguments) -> Option<Edit> {
    Some(match *arguments {
        hipGraphAddNode(node, graph, ..)
        | hipGraphAddKernelNode(node, graph, ..)
        | hipGraphAddMemcpyNode(node, graph, ..)
        | hipGraphAddMemcpyNode1D(node, graph, ..)
        | hipGraphAddMemcpyNodeFromSymbol(node, graph, ..)
        | hipGraphAddMemcpyNodeToSymbol(node, graph, ..)
        | hipGraphAddMemsetNode(node, graph, ..)
        | hipGraphAddHostNode(node, graph, ..)
        | hipGraphAddEmptyNode(node, graph, ..)
        | hipGraphAddEventRecordNode(node, graph, ..)
        | hipGraphAddEventWaitNode(node, graph, ..)
        | hipGraphAddChildGraphNode(node, graph, ..)
        | hipGraphAddMemAllocNode(node, graph, ..)
        | hipGraphAddMemFreeNode(node, graph, ..)
        | hipGraphAddBatchMemOpNode(node, graph, ..)
        | hipGraphAddExternalSemaphoresSignalNode(node, graph, ..)
        | hipGraphAddExternalSemaphoresWaitNode(node, graph, ..)
        | hipDrvGraphAddMemcpyNode(node, graph, ..)
        | hipDrvGraphAddMemsetNode(node, graph, ..)
        | hipDrvGraphAddMemFreeNode(node, graph, ..) => Edit::Add(node, graph),
        hipGraphNodeSetParams(node, _)
        | hipGraphMemcpyNodeSetParams(node, _)
        | hipGraphMemcpyNodeSetParams1D(node, ..)
        | hipGraphMemcpyNodeSetParamsFromSymbol(node, ..)
        | hipGraphMemcpyNodeSetParamsToSymbol(node, ..)
        | hipGraphMemsetNodeSetParams(node, _)
        | hipDrvGraphMemcpyNodeSetParams(node, _) => Edit::SetInGraph(node),
        hipGraphExecNodeSetParams(exec, node, _)
        | hipGraphExecKernelNodeSetParams(exec, node, _)
        | hipGraphExecMemcpyNodeSetParams(exec, node, _)
        | hipGraphExecMemcpyNodeSetParams1D(exec, node, ..)
        | hipGraphExecMemcpyNodeSetParamsFromSymbol(exec, node, ..)
        | hipGraphExecMemcpyNodeSetParamsToSymbol(exec, node, ..)
        | hipGraphExecMemsetNodeSetParams(exec, node, _)
        | hipGraphExecHostNodeSetParams(exec, node, _)
        | hipGraphExecEventRecordNodeSetEvent(exec, node, _)
        | hipGraphExecEventWaitNodeSetEvent(exec, node, _)
        | hipGraphExecChildGraphNodeSetParams(exec, node, _)
        | hipGraphExecBatchMemOpNodeSetParams(exec, node, _)
        | hipGraphExecExternalSemaphoresSignalNodeSetParams(exec, node, _)
        | hipGraphExecExternalSemaphoresWaitNodeSetParams(exec, node, _)
        | hipDrvGraphExecMemcpyNodeSetParams(exec, node, ..)
        | hipDrvGraphExecMemsetNodeSetParams(exec, node, ..) => Edit::SetInExec(exec, node),
        _ => return None,
    })
}

/// # Safety
/// `arguments` are those of `call`, which has just succeeded.
unsafe fn apply(call: &Call, arguments: &Arguments, edit: Edit) {
    // SAFETY: the caller's promise.
    unsafe {
        let child = match *arguments {
            hipGraphAddChildGraphNode(.., child)
            | hipGraphExecChildGraphNodeSetParams(.., child) => Some(child),
            hipGraphAddNode(.., node)
            | hipGraphNodeSetParams(_, node)
            | hipGraphExecNodeSetParams(.., node)
                if (*node).type_ == hipGraphNodeTypeGraph =>
            {
                Some((*node).__bindgen_anon_1.graph.graph)
            }
            _ => None,
        };
        match (edit, child) {
            (Edit::Add(node, graph), _) => {
                facts::added(call, *node, graph, transfer::of(call, arguments), child)
            }
            (Edit::SetInGraph(node), None) => {
                facts::set_transfer(node, transfer::of(call, arguments))
            }
            (Edit::SetInGraph(node), Some(child)) => facts::set_child_transfers(call, node, child),
            (Edit::SetInExec(exec, node), Some(child)) => exec::set_child(call, exec, node, child),
            (Edit::SetInExec(exec, node), None) => {
                exec::set_node(call, exec, node, Content::set_by(call, arguments))
            }
        }
    }
}
