//! Puts graphs together again that a runtime has split into parts at its host tasks.

use super::output::Lifetime;
use crate::model::*;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use symbols::Source;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Piece {
    /// By its graph's index.
    Part(usize),
    HostTask(u32),
}

#[derive(Default)]
pub struct Splits {
    pub with_siblings: BTreeSet<usize>,
    pub links: BTreeSet<(Piece, Piece)>,
    /// Pieces that are of one graph, whether or not one follows the other.
    together: BTreeSet<(Piece, Piece)>,
    host_task_sources: BTreeMap<u32, Source>,
}

fn parts(pieces: &BTreeSet<Piece>) -> impl Iterator<Item = usize> {
    let index = |&piece| if let Piece::Part(index) = piece { Some(index) } else { None };
    pieces.iter().filter_map(index)
}

impl Splits {
    pub fn declare(&mut self, parts: &[usize]) {
        self.together.extend(parts.iter().map(|&part| (Piece::Part(parts[0]), Piece::Part(part))));
    }

    pub fn add_host_task(&mut self, part: usize, number: u32, source: Option<Source>) {
        self.together.insert((Piece::Part(part), Piece::HostTask(number)));
        self.host_task_sources.extend(source.map(|source| (number, source)));
    }

    /// Puts each split graph in the place of its first part.
    pub fn merge(mut self, graphs: &mut Vec<Graph>, lifetimes: &mut Vec<Lifetime>) {
        let mut wholes = Vec::<BTreeSet<Piece>>::new();
        for &(from, to) in self.links.union(&self.together) {
            let touched =
                wholes.extract_if(.., |whole| whole.contains(&from) || whole.contains(&to));
            let joined = touched.flatten().chain([from, to]).collect();
            wholes.push(joined);
        }
        // A part that held only empty nodes has none that were revealed.
        let mut gone = std::mem::take(&mut self.with_siblings);
        gone.retain(|&index| graphs.get(index).is_some_and(|graph| graph.nodes.is_empty()));
        for pieces in &wholes {
            let Some(first) = parts(pieces).next() else { continue };
            graphs[first] = self.whole(graphs, first, pieces);
            let active = parts(pieces).filter_map(|part| lifetimes[part].active);
            let (active, indices) = (active.reduce(Span::covering), parts(pieces).collect());
            lifetimes[first] = Lifetime { active, indices, ..Lifetime::default() };
            gone.extend(parts(pieces));
            gone.remove(&first);
        }
        for &index in gone.iter().rev() {
            graphs.remove(index);
            lifetimes.remove(index);
        }
        for earlier in graphs.iter_mut().filter_map(|graph| graph.variant_of.as_mut()) {
            *earlier -= gone.range(..*earlier).count();
        }
    }

    /// The runtime orders whole parts, so a host task follows each leaf and precedes each root.
    fn whole(&self, graphs: &[Graph], first: usize, pieces: &BTreeSet<Piece>) -> Graph {
        let has_whole_launches = parts(pieces).count() == 1
            || self.together.contains(&(Piece::Part(first), Piece::Part(first)));
        let first = &graphs[first];
        let graph_of = |&piece: &Piece| match piece {
            Piece::Part(index) => Cow::Borrowed(&graphs[index]),
            Piece::HostTask(number) => {
                let source = self.host_task_sources.get(&number).cloned();
                let node = NodeDeclaration { kind: NodeKind::Host, source, ..Default::default() };
                Cow::Owned(Graph::new(Topology::new(first.runtime, [node], Vec::new())))
            }
        };
        let own_graphs = Vec::from_iter(pieces.iter().map(graph_of));
        let (mut nodes, mut edges, mut placed) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (&piece, part) in pieces.iter().zip(&own_graphs) {
            let offset = nodes.len() as NodeId;
            nodes.extend(part.declarations.iter().cloned());
            edges.extend(part.edges.iter().map(|&(from, to)| (from + offset, to + offset)));
            placed.insert(piece, (part, offset));
        }
        let without = |neighbours: &[Vec<u32>], offset: NodeId| {
            let lone = (offset..).zip(neighbours).filter(|(_, any)| any.is_empty());
            Vec::from_iter(lone.map(|(id, _)| id))
        };
        let links = self.links.iter().filter_map(|(from, to)| placed.get(from).zip(placed.get(to)));
        for (&(from, from_offset), &(to, to_offset)) in links {
            let roots = without(&to.order.before, to_offset);
            for leaf in without(&from.order.after, from_offset) {
                edges.extend(roots.iter().map(|&root| (leaf, root)));
            }
        }
        let (source, is_timed) = (first.source.clone(), first.is_timed);
        let topology = Topology::new(first.runtime, nodes, edges);
        let mut whole = Graph::new(Topology { source, is_timed, is_split: true, ..topology });
        (whole.is_selected, whole.merged_rebuilds) = (first.is_selected, first.merged_rebuilds);
        (whole.launches, whole.launch_calls) = (first.launches, first.launch_calls);
        for &(part, offset) in placed.values() {
            whole.execs.extend(&part.execs);
            whole.absorb_part(part, offset);
        }
        if has_whole_launches {
            whole.take_launch_times_from(first);
        }
        whole
    }
}
