//! What steps are made of: the work on the GPUs, and the host's calls.

use crate::model::*;
use rustc_hash::FxHashMap;
use symbols::{Site, Text};

/// A launch or a dispatch outside graphs.
pub struct Work {
    pub action: ActionId,
    pub thread: u32,
    pub called: u64,
    pub span: Span,
    pub agent: Option<u16>,
    pub content: Content,
}

pub enum Content {
    Plain(Plain),
    /// With the index of its graph, as for the next.
    Nodes(usize, Box<Timeline>),
    Whole(usize),
    /// It is not known when it ran, or how much of the time.
    Unmeasured,
}

#[derive(Clone, Copy)]
pub struct Plain {
    pub queue: u32,
    pub grid: [u32; 3],
    pub is_on_default_stream: bool,
}

impl Work {
    pub fn dispatches(&self) -> usize {
        if let Content::Nodes(_, timeline) = &self.content { timeline.steps.len() } else { 1 }
    }

    pub fn graph(&self) -> Option<usize> {
        match self.content {
            Content::Nodes(graph, _) | Content::Whole(graph) => Some(graph),
            Content::Plain(_) | Content::Unmeasured => None,
        }
    }
}

#[derive(Clone, Copy)]
pub struct HostCall {
    pub action: ActionId,
    pub thread: u32,
    pub span: Span,
}

/// What steps need to know of a graph.
pub struct Launched {
    pub action: ActionId,
    /// By node.
    pub parts: Vec<Part>,
}

/// How launches that are timed as wholes divide.
#[derive(Default)]
pub struct Sample {
    /// Of the last launch that was timed by node.
    pub latest: Option<Parts>,
    pub is_needed: bool,
}

#[derive(Default)]
pub struct Actions {
    pub all: Vec<Action>,
    ids: FxHashMap<Action, ActionId>,
    /// A graph that is built anew is the same action, though some nodes in between may differ.
    launch_ids: FxHashMap<(Beginning, Option<Text>, Option<u16>), ActionId>,
    pub graphs: FxHashMap<usize, Launched>,
    pub samples: FxHashMap<ActionId, Sample>,
}

/// NCCL's and RCCL's kernels have the library in their name.
pub fn is_collective(symbol: &str) -> bool {
    ["nccl", "rccl", "msccl"].iter().any(|library| symbol.contains(library))
}

impl Actions {
    pub fn id(
        &mut self,
        kind: ActionKind,
        symbol: &Text,
        site: Site,
        agent: Option<u16>,
    ) -> ActionId {
        let action = Action { kind, symbol: symbol.clone(), site, agent, graph: None };
        *self.ids.entry(action).or_insert_with_key(|action| {
            self.all.push(action.clone());
            self.all.len() as ActionId - 1
        })
    }

    pub fn kind(&self, id: ActionId) -> ActionKind {
        self.all[id as usize].kind
    }

    pub fn of_launch(&mut self, index: usize, graph: &Graph, site: Option<&Site>) -> ActionId {
        let describe = || {
            let (last, agent) = (graph.nodes.last(), graph.agents.first().copied());
            let key = (graph.beginning(), last.map(|node| node.symbol.clone()), agent);
            let action = *self.launch_ids.entry(key).or_insert_with(|| {
                let (symbol, site) = Default::default();
                self.all.push(Action {
                    kind: ActionKind::Launch,
                    symbol,
                    site,
                    agent,
                    graph: None,
                });
                self.all.len() as ActionId - 1
            });
            let part = |node: &Node| match node.kind {
                NodeKind::Copy | NodeKind::Memset => Part::Copies,
                _ if is_collective(&node.symbol) => Part::Collectives,
                _ => Part::Kernels,
            };
            Launched { action, parts: graph.nodes.iter().map(part).collect() }
        };
        let id = self.graphs.entry(index).or_insert_with(describe).action;
        let action = &mut self.all[id as usize];
        action.graph = Some(index);
        site.inspect(|site| action.site.clone_from(site));
        id
    }
}
