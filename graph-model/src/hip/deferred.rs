//! With `AMD_DIRECT_DISPATCH=0`, HIP's own threads write the packets, and no call encloses them.
//! A stream carries out its calls in order, so on each stream a packet can only be from the oldest
//! call that still lacks one like it.

use super::launches::Launches;
use crate::Caller;
use crate::matching::{Candidates, Content, ContentIndex, fit};
use crate::reader::Shared;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use std::io;
use trace_log::record::{Kind, Packet, Request};

/// What a launch still lacks.
pub struct Room {
    /// How many dispatches have come for each list of equal kernel nodes, by its first node.
    kernels_seen: FxHashMap<u32, usize>,
    kernels_left: usize,
    /// By node, for those with any left.
    bytes_left: FxHashMap<u32, u64>,
}

impl Room {
    pub fn new(index: &ContentIndex) -> Self {
        let bytes_left = index
            .transfers
            .iter()
            .map(|&node| (node, index.content(node).work.bytes.max(1)))
            .collect();
        Self { kernels_seen: FxHashMap::default(), kernels_left: index.kernels.len(), bytes_left }
    }

    pub fn is_full(&self) -> bool {
        self.kernels_left == 0 && self.bytes_left.is_empty()
    }

    pub fn has(&self, Candidates { nodes, is_kernel, .. }: &Candidates) -> bool {
        match nodes.first() {
            Some(first) if *is_kernel => {
                self.kernels_seen.get(first).is_none_or(|&seen| seen < nodes.len())
            }
            _ => nodes.iter().any(|node| self.bytes_left.contains_key(node)),
        }
    }

    pub fn take(&mut self, candidates: &Candidates, bytes: u64) {
        if !self.has(candidates) {
            return;
        }
        if candidates.is_kernel {
            *self.kernels_seen.entry(candidates.nodes[0]).or_default() += 1;
            self.kernels_left = self.kernels_left.saturating_sub(1);
        } else if let Some((node, left)) =
            candidates.nodes.iter().find_map(|node| self.bytes_left.remove_entry(node))
            && (1..left).contains(&bytes)
        {
            self.bytes_left.insert(node, left - bytes);
        }
    }
}

pub enum Owner {
    Launch {
        launch: u32,
        index: usize,
    },
    Request {
        caller: Caller,
        hidden: bool,
    },
    /// It fits calls on several streams, and they are not launches of one graph.
    Contested,
}

enum Waiting {
    Launch(u32),
    Request { caller: Caller, hidden: bool, content: Content, bytes_left: u64 },
}

/// The calls that are not yet carried out, by stream, each with its place among all calls.
#[derive(Default)]
pub struct Backlog {
    streams: BTreeMap<u32, VecDeque<(u64, Waiting)>>,
    calls: u64,
}

struct Claim {
    age: u64,
    stream: u32,
    place: usize,
    launch: Option<(u32, Candidates)>,
}

impl Backlog {
    fn add(&mut self, stream: u32, waiting: Waiting) {
        self.calls += 1;
        self.streams.entry(stream).or_default().push_back((self.calls, waiting));
    }

    pub fn add_launch(&mut self, stream: u32, launch: u32) {
        self.add(stream, Waiting::Launch(launch));
    }

    pub fn add_request(&mut self, caller: Caller, request: &Request, arguments: &[u8]) {
        let (content, hidden) =
            (Content { work: request.work, arguments: arguments.into() }, request.hidden == 1);
        if request.work.kind != Kind::HOST_COPY {
            self.add(
                caller.stream,
                Waiting::Request { caller, hidden, content, bytes_left: request.work.bytes },
            );
        }
    }

    pub fn drop_request(&mut self, call: u64) {
        for waiting in self.streams.values_mut() {
            waiting.retain(
                |(_, it)| !matches!(it, Waiting::Request { caller, .. } if caller.call == call),
            );
        }
    }

    pub fn claim(
        &mut self,
        shared: &mut Shared,
        launches: &mut Launches,
        packet: &Packet,
        arguments: &[u8],
    ) -> io::Result<Option<Owner>> {
        let claim_on = |(&stream, waiting): (&u32, &VecDeque<(u64, Waiting)>)| {
            waiting.iter().enumerate().find_map(|(place, (age, waiting))| {
                let launch = match waiting {
                    Waiting::Launch(launch) => {
                        Some((*launch, launches.awaits(*launch, packet, arguments)?))
                    }
                    Waiting::Request { content, .. } => {
                        fit(content, packet, arguments).map(|_| None)?
                    }
                };
                Some(Claim { age: *age, stream, place, launch })
            })
        };
        let mut claims: Vec<_> = self.streams.iter().filter_map(claim_on).collect();
        claims.sort_by_key(|claim| std::cmp::Reverse(claim.age));
        let Some(Claim { stream, place, launch, .. }) = claims.pop() else { return Ok(None) };

        if !claims.is_empty() {
            let nodes = |launch: &Option<(u32, Candidates)>| {
                launch.as_ref().map(|(id, it)| (launches.graph_of(*id), it.nodes.clone()))
            };
            // Launches of one graph agree on the node, whichever of them it is from.
            if launch.is_none() || claims.iter().any(|rival| nodes(&rival.launch) != nodes(&launch))
            {
                return Ok(Some(Owner::Contested));
            }
            shared.process.losses.contested_dispatches += 1;
        }
        let waiting = self.streams.entry(stream).or_default();
        let owner = match (launch, &mut waiting[place].1) {
            (Some((launch, candidates)), _) => launches
                .add_deferred(launch, packet, candidates)
                .map(|index| Owner::Launch { launch, index }),
            (None, Waiting::Request { caller, hidden, bytes_left, .. }) => {
                let owner = Owner::Request { caller: caller.clone(), hidden: *hidden };
                *bytes_left = bytes_left.saturating_sub(packet.work.bytes);
                if *bytes_left == 0 || packet.work.bytes == 0 {
                    waiting.remove(place);
                }
                Some(owner)
            }
            (None, Waiting::Launch(_)) => None,
        };

        // What two later calls have overtaken is never coming: the host did that copy itself.
        let overtaken = place.saturating_sub(1);
        for passed in 0.. {
            let is_over = |(_, it): &mut (u64, Waiting)| {
                passed < overtaken || matches!(it, Waiting::Launch(id) if !launches.awaits_any(*id))
            };
            match waiting.pop_front_if(is_over) {
                Some((_, Waiting::Launch(launch))) => launches.stop_awaiting(shared, launch)?,
                Some(_) => {}
                None => break,
            }
        }
        self.streams.retain(|_, waiting| !waiting.is_empty());
        Ok(owner)
    }
}
