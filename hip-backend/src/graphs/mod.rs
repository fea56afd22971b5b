//! What the program declared: graphs and their nodes, execs and their changes, and launches.
//!
//! HIP is asked for a graph's nodes and edges when it is instantiated, so it does not matter how
//! the graph came about. The calls before that only add what HIP cannot tell.

mod content;
mod exec;
mod facts;
mod launch;
mod request;

pub use exec::forget_exec;
pub use facts::forget_graph;
pub use launch::{begin_launch, end_launch};
pub use request::announce_request;

use crate::base::Arguments::{self, *};
use crate::base::{Call, Edit, Live, captures, child_of, edit_of, transfer};
use content::Content;

/// # Safety
/// `arguments` are those of `call`, which has just returned.
pub unsafe fn after_call(call: &Call, arguments: &Arguments, succeeded: bool) {
    // SAFETY: a call that succeeded has read its inputs and filled its outputs. A failed update
    // is only looked into where its outputs are not null, and its graph is one that HIP made.
    unsafe {
        match *arguments {
            hipGraphExecUpdate(exec, graph, failed_node, _) => {
                if succeeded {
                    exec::updated(call, exec, Live::new(graph), None);
                } else if let Some(&node) = failed_node.as_ref().filter(|_| facts::is_known(graph))
                {
                    exec::updated(call, exec, Live::new(graph), Some(node));
                }
            }
            hipStreamEndCapture(..) | hipStreamEndCapture_spt(..) => captures::ended(call),
            _ if !succeeded => request::failed(call),
            hipStreamBeginCapture(..) | hipStreamBeginCapture_spt(..) => {
                captures::began(call);
                captures::of(call).inspect(|(graph, _)| forget_graph(**graph));
            }
            hipStreamBeginCaptureToGraph(..) => captures::began(call),
            hipGraphCreate(graph, _) => forget_graph(*graph),
            hipGraphClone(clone, original) => {
                facts::cloned(call, Live::new(*clone), Live::new(original))
            }
            hipGraphDestroyNode(node) => facts::forget_node(node),
            hipGraphInstantiate(exec, graph, ..)
            | hipGraphInstantiateWithFlags(exec, graph, _)
            | hipGraphInstantiateWithParams(exec, graph, _) => {
                exec::instantiated(call, *exec, Live::new(graph))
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

/// # Safety
/// `arguments` are those of `call`, which has just succeeded.
unsafe fn apply(call: &Call, arguments: &Arguments, edit: Edit) {
    // SAFETY: the caller's promise.
    unsafe {
        match (edit, child_of(arguments)) {
            (Edit::Add(node, graph), child) => facts::added(
                call,
                Live::new(*node),
                graph,
                transfer::work_of(call, arguments),
                child,
            ),
            (Edit::SetInGraph(node), None) => {
                facts::set_transfer(node, transfer::work_of(call, arguments))
            }
            (Edit::SetInGraph(node), Some(child)) => {
                facts::set_child_transfers(call, Live::new(node), child)
            }
            (Edit::SetInExec(exec, node), Some(child)) => exec::set_child(call, exec, node, child),
            (Edit::SetInExec(exec, node), None) => {
                exec::set_node(call, exec, node, Content::set_by(call, arguments))
            }
        }
    }
}
