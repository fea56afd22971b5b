//! The memory that each node touches, which counts when its graph is launched.

use super::draft::{Draft, Touch};
use crate::base::Arguments::{self, *};
use crate::base::{Call, Edit, Live, ask, captures, child_of, edit_of};
use bindings::hip::*;
use rustc_hash::FxHashMap;

type Handle = u64;

struct ExecNode {
    node: Handle,
    touches: Vec<Touch>,
    is_enabled: bool,
}

#[derive(Default)]
pub struct Graphs {
    nodes: FxHashMap<Handle, Vec<Touch>>,
    execs: FxHashMap<Handle, Vec<ExecNode>>,
}

/// What a call did, with the lists of nodes that HIP had to be asked for.
pub enum Change {
    /// A child graph's nodes count as the node's own work.
    Set {
        exec: Option<Handle>,
        node: Handle,
        child: Vec<Handle>,
    },
    Cloned {
        clone: Vec<Handle>,
        original: Vec<Handle>,
    },
    Instantiated(Handle, Vec<Handle>),
    Updated(Handle, Vec<Handle>),
    Enabled {
        exec: Handle,
        node: Handle,
        is_enabled: bool,
    },
}

impl Change {
    /// # Safety
    /// `arguments` are those of `call`, which has just succeeded.
    pub unsafe fn of(call: &Call, arguments: &Arguments, draft: &Draft) -> Option<Self> {
        let nodes = |graph: Live<hipGraph_t>| {
            let nodes = ask(call, |hip| hip.nodes(graph)).unwrap_or_default();
            Vec::from_iter(nodes.into_iter().map(|node| *node as Handle))
        };
        // SAFETY: the call has filled its outputs.
        unsafe {
            let set = |exec: Option<hipGraphExec_t>, node: hipGraphNode_t| Self::Set {
                exec: exec.map(|exec| exec as Handle),
                node: node as Handle,
                child: child_of(arguments).map(nodes).unwrap_or_default(),
            };
            Some(match (*arguments, edit_of(arguments)) {
                (_, Some(Edit::Add(node, _))) => set(None, *node),
                (_, Some(Edit::SetInGraph(node))) => set(None, node),
                (_, Some(Edit::SetInExec(exec, node))) => set(Some(exec), node),
                (hipGraphClone(clone, original), _) => Self::Cloned {
                    clone: nodes(Live::new(*clone)),
                    original: nodes(Live::new(original)),
                },
                (
                    hipGraphInstantiate(exec, graph, ..)
                    | hipGraphInstantiateWithFlags(exec, graph, _)
                    | hipGraphInstantiateWithParams(exec, graph, _),
                    _,
                ) => Self::Instantiated(*exec as Handle, nodes(Live::new(graph))),
                (hipGraphExecUpdate(exec, graph, ..), _) => {
                    Self::Updated(exec as Handle, nodes(Live::new(graph)))
                }
                (hipGraphNodeSetEnabled(exec, node, enabled), _) => Self::Enabled {
                    exec: exec as Handle,
                    node: node as Handle,
                    is_enabled: enabled != 0,
                },
                (hipMallocAsync(..) | hipMallocFromPoolAsync(..) | hipFreeAsync(..), _) => {
                    set(None, captured_node(call)?)
                }
                _ if draft.is_for_later && !draft.work.is_empty() => {
                    set(None, captured_node(call)?)
                }
                _ => return None,
            })
        }
    }
}

fn captured_node(call: &Call) -> Option<hipGraphNode_t> {
    captures::of(call)?.1.pop().as_deref().copied()
}

impl Graphs {
    fn of_node(&self, node: &Handle) -> Vec<Touch> {
        self.nodes.get(node).cloned().unwrap_or_default()
    }

    fn in_exec(&mut self, exec: Handle, node: Handle) -> Option<&mut ExecNode> {
        self.execs.get_mut(&exec)?.iter_mut().find(|own| own.node == node)
    }

    pub fn of_exec(&self, exec: Handle) -> Vec<Touch> {
        let enabled = self.execs.get(&exec).into_iter().flatten().filter(|node| node.is_enabled);
        enabled.flat_map(|node| node.touches.iter().cloned()).collect()
    }

    pub fn forget_exec(&mut self, exec: Handle) {
        self.execs.remove(&exec);
    }

    /// `touches` are those that the call described.
    pub fn apply(&mut self, change: Change, mut touches: Vec<Touch>) -> Option<()> {
        match change {
            Change::Set { exec, node, child } => {
                touches.extend(child.iter().flat_map(|node| self.of_node(node)));
                match exec {
                    Some(exec) => self.in_exec(exec, node)?.touches = touches,
                    None => drop(self.nodes.insert(node, touches)),
                }
            }
            Change::Cloned { clone, original } => {
                for (clone, original) in clone.into_iter().zip(original) {
                    self.nodes.insert(clone, self.of_node(&original));
                }
            }
            Change::Instantiated(exec, nodes) => {
                let own = |node| ExecNode { node, touches: self.of_node(&node), is_enabled: true };
                self.execs.insert(exec, nodes.into_iter().map(own).collect());
            }
            Change::Updated(exec, nodes) => {
                let all = Vec::from_iter(nodes.iter().map(|node| self.of_node(node)));
                for (own, touches) in self.execs.get_mut(&exec)?.iter_mut().zip(all) {
                    own.touches = touches;
                }
            }
            Change::Enabled { exec, node, is_enabled } => {
                self.in_exec(exec, node)?.is_enabled = is_enabled;
            }
        }
        Some(())
    }
}
