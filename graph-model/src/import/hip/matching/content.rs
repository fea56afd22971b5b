//! Which nodes a packet could be from, going by what it does.

pub use crate::import::common::execs::Content;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use trace_log::record::{Kind, Packet, Work};

/// A kernel node has one dispatch. The runtime may split a copy or a fill into several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// One of the two sides gives no address.
    Unplaced,
    Later,
    First,
}

#[derive(Clone, Debug)]
pub struct Candidates {
    /// Equal lists from one index share their memory.
    pub nodes: Arc<[u32]>,
    pub role: Role,
    pub is_kernel: bool,
}

/// A dispatch of the launch that is being matched.
pub struct Observed<'a> {
    pub candidates: &'a Candidates,
    /// At most this many dispatches of kernel nodes were submitted before it and are not here.
    pub unseen_before: u32,
}

/// How well a packet fits a node. Only the nodes that fit best are its candidates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    /// A copy through a staging buffer, or from pinned memory's alias, matches on one side only.
    sides: u8,
    is_whole: bool,
    pub role: Role,
}

const PERFECT: Fit = Fit { sides: 2, is_whole: true, role: Role::First };

pub fn fit(node: &Content, packet: &Packet, arguments: &[u8]) -> Option<Fit> {
    let (node_work, work) = (node.work, packet.work);
    if node_work.kind != work.kind {
        return None;
    }
    if work.kind == Kind::KERNEL {
        // Arguments that were not read, on either side, rule nothing out.
        let agree = node.arguments.iter().zip(arguments).all(|(left, right)| left == right);
        return (key(node_work) == key(work) && work.name != 0 && agree).then_some(PERFECT);
    }
    let offset = |start: u64, address: u64| {
        let offset = address.checked_sub(start).filter(|_| start != 0)?;
        (offset < node_work.span && work.bytes <= node_work.bytes).then_some(offset)
    };
    let offsets =
        [offset(node_work.destination, work.destination), offset(node_work.source, work.source)];
    let Some(&furthest) = offsets.iter().flatten().max() else {
        let is_unplaced =
            work.destination == 0 || node_work.destination == 0 && node_work.source == 0;
        return is_unplaced.then_some(Fit { sides: 0, is_whole: false, role: Role::Unplaced });
    };
    let role = if furthest == 0 { Role::First } else { Role::Later };
    let sides = if work.kind == Kind::FILL { 2 } else { offsets.iter().flatten().count() as u8 };
    Some(Fit { sides, is_whole: role == Role::First && work.bytes == node_work.bytes, role })
}

/// The enabled nodes of an exec, by their content.
#[derive(Default)]
pub struct ContentIndex {
    contents: Vec<Content>,
    by_work: FxHashMap<Work, Vec<u32>>,
    /// For kernels whose nodes all have arguments of one length.
    by_arguments: FxHashMap<(Work, Arc<[u8]>), Vec<u32>>,
    uneven: Vec<Work>,
    pub kernels: Vec<u32>,
    pub transfers: Vec<u32>,
    lists: FxHashMap<Vec<u32>, Arc<[u32]>>,
}

/// What a packet that does a node's whole work has in common with the node.
fn key(work: Work) -> Work {
    let Work { kind, destination, source, bytes, .. } = work;
    if kind == Kind::KERNEL {
        work.in_whole_workgroups()
    } else {
        Work { kind, destination, source, bytes, ..Work::default() }
    }
}

impl ContentIndex {
    pub fn new(contents: Vec<Content>, is_enabled: impl Fn(usize) -> bool) -> Self {
        let mut index = Self::default();
        for (node, content) in (0..).zip(&contents).filter(|(node, _)| is_enabled(*node as usize)) {
            match content.work.kind {
                Kind::KERNEL => index.kernels.push(node),
                Kind::COPY | Kind::FILL => index.transfers.push(node),
                _ => continue,
            }
            let (work, arguments) = (key(content.work), content.arguments.clone());
            let alike = index.by_work.entry(work).or_default();
            let first = alike.first().map_or(content, |&first| &contents[first as usize]);
            index.uneven.extend((first.arguments.len() != arguments.len()).then_some(work));
            alike.push(node);
            index.by_arguments.entry((work, arguments)).or_default().push(node);
        }
        Self { contents, ..index }
    }

    pub fn content(&self, node: u32) -> &Content {
        &self.contents[node as usize]
    }

    pub fn candidates(&mut self, packet: &Packet, arguments: &[u8]) -> Candidates {
        let (work, is_kernel) = (key(packet.work), packet.work.kind == Kind::KERNEL);
        let is_keyed = work.bytes > 0 || is_kernel && !self.uneven.contains(&work);
        let same_bytes = self.by_arguments.get(&(work, arguments.into())).filter(|_| is_keyed);
        let searched = match same_bytes {
            Some(nodes) => nodes,
            None if is_kernel => self.by_work.get(&work).map_or(&[][..], Vec::as_slice),
            None => &self.transfers,
        };
        let with_fit = |&node| Some((fit(self.content(node), packet, arguments)?, node));
        let fits = Vec::from_iter(searched.iter().filter_map(with_fit));
        let best = fits.iter().map(|&(fit, _)| fit).max().unwrap_or(PERFECT);
        // A piece at the start of one node may as well be from the middle of another.
        let is_rival = |fit: Fit| (fit.sides, fit.is_whole) == (best.sides, best.is_whole);
        let is_mixed = fits.iter().any(|&(fit, _)| is_rival(fit) && fit.role != best.role);
        let nodes = fits.iter().filter(|(fit, _)| is_rival(*fit)).map(|&(_, node)| node).collect();
        let nodes =
            self.lists.entry(nodes).or_insert_with_key(|nodes| nodes.as_slice().into()).clone();
        Candidates { nodes, role: if is_mixed { Role::Unplaced } else { best.role }, is_kernel }
    }
}
