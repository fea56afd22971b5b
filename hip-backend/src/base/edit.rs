//! The calls that add a node to a graph, or change one.

use super::functions::Arguments::{self, *};
use super::query::Live;
use bindings::hip::*;

#[derive(Clone, Copy)]
pub enum Edit {
    Add(*mut hipGraphNode_t, hipGraph_t),
    SetInGraph(hipGraphNode_t),
    SetInExec(hipGraphExec_t, hipGraphNode_t),
}

pub fn edit_of(arguments: &Arguments) -> Option<Edit> {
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
        | hipGraphKernelNodeSetParams(node, _)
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

/// The graph that the call puts into its node.
///
/// # Safety
/// The call has succeeded.
pub unsafe fn child_of(arguments: &Arguments) -> Option<Live<hipGraph_t>> {
    // SAFETY: the caller's promise.
    unsafe {
        match *arguments {
            hipGraphAddChildGraphNode(.., child)
            | hipGraphExecChildGraphNodeSetParams(.., child) => Some(Live::new(child)),
            hipGraphAddNode(.., node)
            | hipGraphNodeSetParams(_, node)
            | hipGraphExecNodeSetParams(.., node)
                if (*node).type_ == hipGraphNodeTypeGraph =>
            {
                Some(Live::new((*node).__bindgen_anon_1.graph.graph))
            }
            _ => None,
        }
    }
}
