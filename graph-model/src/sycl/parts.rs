//! Host tasks split a graph into several command buffers, and no event says which belong together.
//! Two count as parts of one graph if they were made one after the other under the same call
//! stack, and a launch ran them with only unplaced host tasks between.

use super::commands::{Command, LONGEST_HOST_CHAIN, Role};
use crate::reader::Shared;
use crate::{Graph, Node, NodeKind, Runtime, Span};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Part(usize),
    /// By its index in `hosts`.
    Host(usize),
}

#[derive(Default)]
pub struct Parts {
    /// By thread, until it launches: the stack of its last buffer, and that buffer's group.
    building: FxHashMap<u32, (u32, u32)>,
    groups_made: u32,
    /// By graph.
    groups: FxHashMap<usize, u32>,
    launched: BTreeSet<usize>,
    /// From each part's first launch, as are the links.
    hosts: Vec<Rc<Command>>,
    links: BTreeSet<(Piece, Piece)>,
}

impl Parts {
    pub fn group_for(&mut self, thread: u32, stack: u32) -> u32 {
        let same = self
            .building
            .get(&thread)
            .filter(|(last, _)| *last == stack && stack != 0)
            .map(|&(_, group)| group);
        self.groups_made += 1;
        let group = same.unwrap_or(self.groups_made);
        self.building.insert(thread, (stack, group));
        group
    }

    pub fn add(&mut self, graph: usize, group: u32) {
        self.groups.insert(graph, group);
    }

    /// `command` is the scheduler's, if it launched the graph.
    pub fn launched(
        &mut self,
        shared: &mut Shared,
        thread: u32,
        graph: usize,
        command: Option<&Command>,
    ) {
        self.building.remove(&thread);
        let is_first = self.launched.insert(graph);
        if let Some(command) = command {
            command.launched.set(Some(graph));
            self.trace_back(
                shared,
                command,
                (graph, is_first),
                (Piece::Part(graph), 0),
                &mut Vec::new(),
            );
        }
    }

    /// Whether host tasks lead back from `command` to an earlier part of the same graph.
    fn trace_back(
        &mut self,
        shared: &mut Shared,
        command: &Command,
        (graph, is_first): (usize, bool),
        (piece, depth): (Piece, u32),
        visited: &mut Vec<Rc<Command>>,
    ) -> bool {
        let mut leads_back = false;
        for earlier in command.before.borrow().iter() {
            let is_sibling =
                |&part: &usize| part < graph && self.groups.get(&part) == self.groups.get(&graph);
            let from = match earlier.launched.get() {
                Some(part) if is_sibling(&part) && piece != Piece::Part(graph) => Piece::Part(part),
                None if earlier.role == Role::UnplacedHostTask && depth < LONGEST_HOST_CHAIN => {
                    let host = Piece::Host(if is_first { self.number(earlier) } else { 0 });
                    if !earlier.is_in_graph.get()
                        && !visited.iter().any(|seen| Rc::ptr_eq(seen, earlier))
                    {
                        visited.push(earlier.clone());
                        if self.trace_back(
                            shared,
                            earlier,
                            (graph, is_first),
                            (host, depth + 1),
                            visited,
                        ) {
                            earlier.is_in_graph.set(true);
                            let outside = shared.process.plain_work.get_mut(&earlier.label);
                            outside
                                .into_iter()
                                .for_each(|work| work.count = work.count.saturating_sub(1));
                        }
                    }
                    if !earlier.is_in_graph.get() {
                        continue;
                    }
                    host
                }
                _ => continue,
            };
            leads_back = true;
            self.links.extend(is_first.then_some((from, piece)));
        }
        leads_back
    }

    fn number(&mut self, host: &Rc<Command>) -> usize {
        self.hosts.iter().rposition(|known| Rc::ptr_eq(known, host)).unwrap_or_else(|| {
            self.hosts.push(host.clone());
            self.hosts.len() - 1
        })
    }

    /// The pieces of each split graph, by its first part.
    fn wholes(&self) -> BTreeMap<usize, BTreeSet<Piece>> {
        let mut wholes = Vec::<BTreeSet<Piece>>::new();
        for &(from, to) in &self.links {
            let touched =
                wholes.extract_if(.., |whole| whole.contains(&from) || whole.contains(&to));
            let joined = touched.flatten().chain([from, to]).collect();
            wholes.push(joined);
        }
        let keyed = |whole: BTreeSet<Piece>| {
            if let Some(&Piece::Part(first)) = whole.first() { Some((first, whole)) } else { None }
        };
        wholes.into_iter().filter_map(keyed).collect()
    }

    /// Puts each split graph in the place of its first part.
    pub fn merge(&self, graphs: &mut Vec<Graph>) {
        // A part that held only empty nodes has no command.
        let has_sibling = |index: &usize| {
            [index.wrapping_sub(1), index + 1]
                .iter()
                .any(|next| self.groups.get(next) == self.groups.get(index))
        };
        let mut gone: BTreeSet<_> = self
            .groups
            .keys()
            .copied()
            .filter(|&index| graphs[index].nodes.is_empty())
            .filter(has_sibling)
            .collect();
        for (first, pieces) in self.wholes() {
            graphs[first] = self.whole(graphs, &graphs[first], &pieces);
            gone.extend(pieces.iter().filter_map(|piece| {
                if let Piece::Part(part) = *piece { Some(part) } else { None }
            }));
            gone.remove(&first);
        }
        let mut indices = 0..;
        graphs.retain(|_| indices.next().is_some_and(|index| !gone.contains(&index)));
        for earlier in graphs.iter_mut().filter_map(|graph| graph.variant_of.as_mut()) {
            *earlier -= gone.range(..*earlier).count();
        }
    }

    /// The runtime orders whole parts, so a host task follows each leaf and precedes each root.
    fn whole(&self, graphs: &[Graph], first: &Graph, pieces: &BTreeSet<Piece>) -> Graph {
        let host = Graph::new(
            Runtime::Sycl,
            vec![Node { kind: NodeKind::Host, ..Node::default() }],
            Vec::new(),
        );
        let (mut nodes, mut edges, mut placed) = (Vec::new(), Vec::new(), BTreeMap::new());
        for &piece in pieces {
            let (part, offset) = (
                if let Piece::Part(part) = piece { &graphs[part] } else { &host },
                nodes.len() as u32,
            );
            nodes.extend(part.nodes.iter().cloned());
            edges.extend(part.edges.iter().map(|&(from, to)| (from + offset, to + offset)));
            placed.insert(piece, (part, offset));
        }
        for (&(from, from_offset), &(to, to_offset)) in
            self.links.iter().filter_map(|(from, to)| placed.get(from).zip(placed.get(to)))
        {
            let without = |neighbours: &[Vec<u32>], offset: u32| {
                Vec::from_iter(
                    (offset..).zip(neighbours).filter(|(_, any)| any.is_empty()).map(|(id, _)| id),
                )
            };
            let roots = without(&to.order.before, to_offset);
            edges.extend(
                without(&from.order.after, from_offset)
                    .into_iter()
                    .flat_map(|leaf| roots.iter().map(move |&root| (leaf, root))),
            );
        }
        let parts = || placed.values().map(|&(part, _)| part);
        let shifted =
            |&(part, offset): &(&Graph, u32)| {
                Vec::from_iter(part.equal_nodes.iter().map(|(ids, equal)| {
                    (ids.iter().map(|id| id + offset).collect(), equal.clone())
                }))
            };
        let mut whole = Graph {
            is_selected: first.is_selected,
            launch_calls: first.launch_calls,
            active: parts().filter_map(|part| part.active).reduce(Span::covering),
            parts: parts().flat_map(|part| part.parts.clone()).collect(),
            source: first.source.clone(),
            is_split: true,
            execs: parts().flat_map(|part| part.execs.clone()).collect(),
            launches: first.launches,
            failed_launches: parts().map(|part| part.failed_launches).sum(),
            unreturned_launches: parts().map(|part| part.unreturned_launches).sum(),
            updates: parts().map(|part| part.updates).max().unwrap_or(0),
            is_timed: first.is_timed,
            counts: parts().map(|part| part.counts).sum(),
            equal_nodes: placed.values().flat_map(shifted).collect(),
            ..Graph::new(Runtime::Sycl, nodes, edges)
        };
        placed.values().for_each(|&(part, offset)| whole.absorb_part(part, offset));
        whole
    }
}
