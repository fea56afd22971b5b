//! Findings, in sentences.

use crate::words::{capitalized, duration, node};
use graph_model::{Fault, Finding, Graph};

pub fn sentence(graph: &Graph, Finding { fault, saves }: Finding) -> String {
    let saves = duration(saves);
    match fault {
        Fault::SlowNode(id) => format!("A faster {} gains most: up to {saves}.", node(graph, id)),
        Fault::OffPath(id) => format!(
            "{} takes longest, but is off the critical path: a faster one gains nothing.",
            capitalized(&node(graph, id))
        ),
        Fault::NeedlessEdge(from, to) => format!(
            "{} waits for {}, though their parameters have no address in common. If it need not, and the GPU has room for both, dropping that edge gains up to {saves}.",
            capitalized(&node(graph, to)),
            node(graph, from)
        ),
        Fault::HostBoundLoop => format!(
            "The loop is host-bound: the GPU is idle for {saves} before each launch call. Doing that work while the GPU runs gains up to as much."
        ),
        Fault::Rebuild => format!(
            "The graph is built anew for most launches, while the GPU is idle. Keeping one exec gains about {saves} a launch."
        ),
    }
}
