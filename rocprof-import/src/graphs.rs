//! Each exec's nodes, as far as its dispatches show them.

use crate::rows::{Rows, Work};
use graph_model::{Attribution, NodeDeclaration, NodeKind, Runtime, RuntimeInfo, Topology};
use std::collections::BTreeMap;

pub const RUNTIME: Runtime = Runtime::Other(&RuntimeInfo {
    unrevealed: &["edges", "nodes that put no work on the GPU", "updates"],
    has_graph_detail: false,
    reveals_edges: false,
    ..RuntimeInfo::new("hip", "HIP")
});

/// The file's number of each node that ran, with the index of its first row.
pub struct Nodes(Vec<(u32, usize)>);

/// By exec.
pub fn nodes_of(work: &[Work]) -> BTreeMap<u64, Nodes> {
    let mut execs = BTreeMap::<u64, BTreeMap<u32, usize>>::new();
    for (index, own) in work.iter().enumerate().filter(|(_, own)| own.exec != 0) {
        let nodes = execs.entry(own.exec).or_default();
        own.node.into_iter().for_each(|node| _ = nodes.entry(node).or_insert(index));
    }
    execs.into_iter().map(|(exec, nodes)| (exec, Nodes(nodes.into_iter().collect()))).collect()
}

impl Nodes {
    pub fn attribution(&self, work: &Work) -> Attribution {
        let id = work.node.and_then(|node| self.0.binary_search_by_key(&node, |own| own.0).ok());
        id.map_or(Attribution::LaunchOnly, |id| Attribution::Exact(id as u32))
    }

    pub fn topology(&self, rows: &Rows) -> Topology {
        let declare = |&(number, first): &(u32, usize)| {
            let Work { command, exec, .. } = &rows.work[first];
            let kernel = command.kernel.and_then(|id| rows.kernels.get(&id));
            NodeDeclaration {
                kind: command.kernel.map_or(NodeKind::Copy, |_| NodeKind::Kernel),
                symbol: kernel.map(|own| own.symbol.clone()).unwrap_or_default(),
                source: rows.sources.get(&(*exec, number)).cloned(),
                work_id: Some(number),
                ..NodeDeclaration::default()
            }
        };
        Topology::new(RUNTIME, self.0.iter().map(declare), Vec::new())
    }
}
