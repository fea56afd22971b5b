//! A graph's nodes and edges, with those of the graphs inside it, as the driver tells them.

use crate::LOG;
use crate::content::Content;
use crate::libraries::{ask, driver};
use crate::nodes::{self, Facts, Handle};
use bindings::cuda::*;
use rustc_hash::FxHashMap;
use std::ptr::null_mut;
use trace_log::record::{Edge, Kind, NONE};

pub struct Member {
    pub handle: Handle,
    /// The index of the node that it is inside.
    pub parent: u32,
    pub facts: Facts,
    pub content: Content,
}

/// The nodes inside a node have the same order as in an outline of their own graph.
#[derive(Default)]
pub struct Outline {
    pub members: Vec<Member>,
    /// Between indices.
    pub edges: Vec<Edge>,
}

/// # Safety
/// The graph is alive.
unsafe fn nodes_and_edges(graph: CUgraph) -> Option<(Vec<CUgraphNode>, Vec<[CUgraphNode; 2]>)> {
    let (get_nodes, get_edges) = (driver().cuGraphGetNodes, driver().cuGraphGetEdges_v2);
    // SAFETY: the caller's promise, and each list has the length that is passed with it.
    unsafe {
        let mut nodes = vec![null_mut(); ask(|count| get_nodes(graph, null_mut(), count))?];
        let count = ask(|count| get_edges(graph, null_mut(), null_mut(), null_mut(), count))?;
        // Without room for the edges' data, the call fails for a graph that has some.
        let (mut from, mut to, mut data) =
            (vec![null_mut(); count], vec![null_mut(); count], vec![0; count]);
        let has_nodes =
            nodes.is_empty() || get_nodes(graph, nodes.as_mut_ptr(), &mut nodes.len()) == 0;
        let has_edges = count == 0
            || get_edges(graph, from.as_mut_ptr(), to.as_mut_ptr(), data.as_mut_ptr(), &mut {
                count
            }) == 0;
        (has_nodes && has_edges)
            .then(|| (nodes, from.into_iter().zip(to).map(Into::into).collect()))
    }
}

impl Outline {
    /// # Safety
    /// The graph is alive.
    pub unsafe fn of(graph: CUgraph) -> Option<Self> {
        let (mut outline, mut graphs) = (Self::default(), vec![(graph, NONE)]);
        while let Some((graph, parent)) = graphs.pop() {
            // SAFETY: the caller's promise, here and below. An inner graph lives as long as its node.
            let (nodes, edges) = unsafe { nodes_and_edges(graph) }?;
            let indices =
                FxHashMap::from_iter(nodes.iter().copied().zip(outline.members.len() as u32..));
            for [from, to] in edges {
                outline.edges.push(Edge { from: *indices.get(&from)?, to: *indices.get(&to)? });
            }
            for node in nodes {
                let (handle, index) = (node as Handle, indices[&node]);
                // SAFETY: as above.
                let (facts, mut content) =
                    (nodes::facts(handle), unsafe { Content::of_node(node) });
                if content.work.kind == Kind::CHILD_GRAPH {
                    // SAFETY: as above.
                    graphs.push((
                        ask(|child| unsafe {
                            (driver().cuGraphChildGraphNodeGetGraph)(node, child)
                        })?,
                        index,
                    ));
                } else if let Some((kind, bodies)) = &facts.condition {
                    content.work.name = LOG.text(match *kind {
                        CU_GRAPH_COND_TYPE_IF => b"if",
                        CU_GRAPH_COND_TYPE_WHILE => b"while",
                        _ => b"switch",
                    });
                    graphs.extend(bodies.iter().map(|&body| (body as CUgraph, index)));
                }
                outline.members.push(Member { handle, parent, facts, content });
            }
        }
        outline.edges.sort_unstable_by_key(|edge| (edge.to, edge.from));
        Some(outline)
    }

    pub fn begins_with_memset(&self) -> bool {
        let is_first = |index| self.edges.binary_search_by_key(&index, |edge| edge.to).is_err();
        (0..)
            .zip(&self.members)
            .any(|(index, member)| member.content.work.kind == Kind::FILL && is_first(index))
    }

    /// For each node of `other`, the index of its counterpart among the nodes inside `parent`.
    /// `None` unless the two list like nodes and edges in the same order.
    pub fn counterparts(&self, parent: u32, other: &Self) -> Option<Vec<u32>> {
        let mut indices = Vec::new();
        for (index, member) in (0..).zip(&self.members) {
            if member.parent == parent || indices.binary_search(&member.parent).is_ok() {
                indices.push(index);
            }
        }
        let kinds = indices.iter().map(|&index| self.members[index as usize].content.work.kind);
        let edges = self.edges.iter().filter(|edge| indices.binary_search(&{ edge.to }).is_ok());
        let renumbered =
            |edge: &Edge| Edge { from: indices[edge.from as usize], to: indices[edge.to as usize] };
        let is_alike = kinds.eq(other.members.iter().map(|member| member.content.work.kind))
            && edges.copied().eq(other.edges.iter().map(renumbered));
        is_alike.then_some(indices)
    }
}
