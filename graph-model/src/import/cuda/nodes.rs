//! What a launch of an exec must run.

use crate::import::common::execs::Exec;
use crate::model::{NodeId, Topology};
use std::sync::Arc;
use trace_log::record::{Kind, Work};

/// The default stands for an exec that is not known.
#[derive(Default)]
pub struct Expected {
    pub topology: Arc<Topology>,
    /// The enabled nodes that put work on the GPU, outside the bodies of conditional nodes.
    pub required: Vec<NodeId>,
    /// By node: the outermost conditional node that it is inside.
    pub conditions: Vec<Option<NodeId>>,
    /// By node.
    pub work: Vec<Work>,
}

impl Expected {
    pub fn of(exec: &Exec) -> Self {
        let (topology, kind) =
            (exec.graph.1.clone(), |id: NodeId| exec.contents[id as usize].work.kind);
        let mut conditions = Vec::<Option<NodeId>>::new();
        // A parent comes before the nodes inside it.
        for node in &topology.declarations {
            let around = |parent| {
                conditions[parent as usize]
                    .or((kind(parent) == Kind::CONDITIONAL).then_some(parent))
            };
            conditions.push(node.parent.and_then(around));
        }
        let ids = 0..conditions.len() as NodeId;
        let is_required = |&id: &NodeId| {
            let at = id as usize;
            topology.declarations[at].work_id.is_some()
                && exec.enabled[at]
                && conditions[at].is_none()
        };
        let required = Vec::from_iter(ids.filter(is_required));
        let work = Vec::from_iter(exec.contents.iter().map(|content| content.work));
        Self { topology, required, conditions, work }
    }

    pub fn has_bodies(&self) -> bool {
        self.conditions.iter().any(Option::is_some)
    }
}
