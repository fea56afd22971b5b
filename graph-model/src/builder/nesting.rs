//! Joins the graph of a runtime to that of the runtime beneath it, as SYCL's to HIP's. The outer
//! one makes its nodes by calling the inner one, so the times on one thread say which is which.

use crate::event::Instantiation;
use crate::model::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;

/// The outer graph with what the inner one adds, and the outer node of each inner one.
pub fn join(outer: &Instantiation, inner: &Instantiation) -> (Topology, Vec<NodeId>) {
    let around = |id: usize| {
        let &(_, thread, Span { start: time, .. }) = inner.creations.get(id)?;
        let next = outer.creations.partition_point(|(.., span)| span.end < time);
        let &(node, own, span) = outer.creations.get(next)?;
        (own == thread && span.start <= time).then_some(node)
    };
    let mut nodes =
        Vec::from_iter(outer.topology.declarations.iter().map(|node| NodeDeclaration::clone(node)));
    let (mut outer_ids, mut working) = (Vec::<NodeId>::new(), BTreeSet::new());
    for (id, node) in inner.topology.declarations.iter().enumerate() {
        let in_parent = |parent| outer_ids.get(parent as usize).copied();
        // What no outer node made is shown as the inner runtime has it.
        let outer_id = node.parent.map_or_else(|| around(id), in_parent).unwrap_or_else(|| {
            nodes.push(NodeDeclaration { parent: None, work_id: None, ..(**node).clone() });
            nodes.len() as NodeId - 1
        });
        nodes[outer_id as usize].initial = node.initial.clone();
        working.extend(node.work_id.map(|_| outer_id));
        outer_ids.push(outer_id);
    }
    (0..).zip(working).for_each(|(work_id, id)| nodes[id as usize].work_id = Some(work_id));
    let Topology { runtime, edges, source, .. } = &*outer.topology;
    let joined = Topology::new(*runtime, nodes, edges.clone());
    (Topology { source: source.clone(), ..joined }, outer_ids)
}

/// Makes the attributions name outer nodes.
pub fn translate(dispatches: &mut [Dispatch], outer_ids: &[NodeId]) {
    let mut translated = FxHashMap::default();
    for Dispatch { attribution, .. } in dispatches {
        match attribution {
            Attribution::Exact(node) => *node = outer_ids[*node as usize],
            Attribution::OneOf(nodes) => {
                let outer = |nodes: &Arc<[NodeId]>| {
                    let distinct =
                        BTreeSet::from_iter(nodes.iter().map(|&node| outer_ids[node as usize]));
                    Attribution::among(distinct.into_iter().collect())
                };
                *attribution = translated.entry(nodes.clone()).or_insert_with_key(outer).clone();
            }
            Attribution::LaunchOnly | Attribution::NotFromGraph => {}
        }
    }
}
