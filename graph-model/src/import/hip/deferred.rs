//! With `AMD_DIRECT_DISPATCH=0`, HIP's own threads write the packets, and no call encloses them.
//! Equal work on one stream is written in order, so on each stream a packet can only be from the
//! oldest call that still lacks one like it.

use super::launches::Launches;
use super::matching::{Candidates, Content, fit};
use crate::event::{Event, LaunchId};
use crate::import::Context;
use crate::model::Caller;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use trace_log::record::{Kind, Request, Submitted};

/// A call that this many later ones have overtaken gets nothing more: the host did its copy.
/// One branch of a graph can run many launches ahead of another.
const MOST_OVERTAKEN: usize = 1024;
/// In place of a stream, for equal requests that can no longer be told apart.
const MIXED: u32 = u32::MAX;

pub enum Owner {
    /// With the dispatch's index there.
    Launch(LaunchId, usize),
    /// `None` if collection was paused.
    Request(Option<Caller>),
    /// It fits calls on several streams, and they are not launches of one graph.
    Contested,
}

enum Waiting {
    Launch { launch: LaunchId, exec: u32 },
    Request { caller: Caller, hidden: bool, content: Content, bytes_left: u64 },
}

/// What all of a thread's packets so far had in common. HIP's threads each serve one stream of the
/// program's, or one exec's branch on any stream.
#[derive(Clone, Copy)]
struct Served {
    stream: Option<u32>,
    exec: Option<u32>,
}

impl Served {
    fn common(self, other: Self) -> Self {
        Self {
            stream: self.stream.filter(|_| self.stream == other.stream),
            exec: self.exec.filter(|_| self.exec == other.exec),
        }
    }
}

#[derive(Default)]
pub struct Backlog {
    /// The calls that are not yet carried out, each with its place among all calls.
    streams: BTreeMap<u32, VecDeque<(u64, Waiting)>>,
    calls: u64,
    threads: FxHashMap<u32, Served>,
}

struct Claim {
    age: u64,
    stream: u32,
    place: usize,
    exec: Option<u32>,
    launch: Option<(LaunchId, Candidates)>,
}

impl Claim {
    fn served(&self) -> Served {
        Served { stream: Some(self.stream), exec: self.exec }
    }
}

impl Backlog {
    fn add(&mut self, stream: u32, waiting: Waiting) {
        self.calls += 1;
        self.streams.entry(stream).or_default().push_back((self.calls, waiting));
    }

    pub fn add_launch(&mut self, stream: u32, launch: LaunchId, exec: u32) {
        self.add(stream, Waiting::Launch { launch, exec });
    }

    pub fn add_request(&mut self, caller: Caller, request: &Request, arguments: &[u8]) {
        let content = Content { work: request.work, arguments: arguments.into() };
        let (hidden, bytes_left) = (request.hidden == 1, request.work.bytes);
        if request.work.kind != Kind::HOST_COPY {
            self.add(caller.stream, Waiting::Request { caller, hidden, content, bytes_left });
        }
    }

    pub fn drop_request(&mut self, call: u64) {
        let is_it = |own: &_| matches!(own, Waiting::Request { caller, .. } if caller.call == call);
        self.streams.values_mut().for_each(|waiting| waiting.retain(|(_, own)| !is_it(own)));
    }

    /// The calls that the packet could be from, the oldest last.
    fn claims(&self, launches: &Launches, submitted: &Submitted, arguments: &[u8]) -> Vec<Claim> {
        let packet = &submitted.packet;
        let claim_on = |(&stream, waiting): (&u32, &VecDeque<(u64, Waiting)>)| {
            waiting.iter().enumerate().find_map(|(place, &(age, ref waiting))| {
                let (exec, launch) = match *waiting {
                    Waiting::Launch { launch, exec } => {
                        (Some(exec), Some((launch, launches.awaits(launch, packet, arguments)?)))
                    }
                    Waiting::Request { ref content, .. } => {
                        fit(content, packet, arguments).map(|_| (None, None))?
                    }
                };
                Some(Claim { age, stream, place, exec, launch })
            })
        };
        let mut claims: Vec<_> = self.streams.iter().filter_map(claim_on).collect();
        if let Some(served) = self.threads.get(&{ submitted.thread }) {
            let is_plausible = |claim: &Claim| {
                let common = served.common(claim.served());
                claim.stream == MIXED || common.stream.is_some() || common.exec.is_some()
            };
            if claims.iter().any(is_plausible) {
                claims.retain(is_plausible);
            }
        }
        claims.sort_by_key(|claim| std::cmp::Reverse(claim.age));
        claims
    }

    pub fn claim(
        &mut self,
        context: &mut Context,
        launches: &mut Launches,
        submitted: &Submitted,
        arguments: &[u8],
    ) -> Option<Owner> {
        let mut claims = self.claims(launches, submitted, arguments);
        let oldest = claims.pop()?;
        let nodes = |claim: &Claim| {
            claim.launch.as_ref().map(|(id, own)| (launches.graph_of(*id), own.nodes.clone()))
        };
        if claims.iter().any(|rival| nodes(rival) != nodes(&oldest)) {
            return Some(Owner::Contested);
        }
        let is_sure = claims.is_empty() && oldest.stream != MIXED;
        if is_sure {
            let served = self.threads.entry(submitted.thread).or_insert(oldest.served());
            *served = served.common(oldest.served());
        }
        let owner = match oldest.launch {
            Some((launch, candidates)) => {
                // Launches of one graph agree on the node, whichever of them it is from.
                if !is_sure {
                    context.emit(Event::ContestedDispatch);
                }
                let index = launches.add_deferred(launch, &submitted.packet, candidates);
                index.map(|index| Owner::Launch(launch, index))
            }
            None => {
                claims.iter().filter(|own| own.stream != MIXED).for_each(|rival| self.mix(rival));
                let owner = self.fulfil(oldest.stream, oldest.place, submitted.packet.work.bytes);
                if is_sure { owner } else { Some(Owner::Contested) }
            }
        };
        self.forget_finished(context, launches, oldest.stream, oldest.place);
        owner
    }

    fn mix(&mut self, claim: &Claim) {
        let request =
            self.streams.get_mut(&claim.stream).and_then(|waiting| waiting.remove(claim.place));
        self.streams.entry(MIXED).or_default().extend(request);
    }

    fn fulfil(&mut self, stream: u32, place: usize, bytes: u64) -> Option<Owner> {
        let waiting = self.streams.get_mut(&stream)?;
        let (_, Waiting::Request { caller, hidden, bytes_left, .. }) = waiting.get_mut(place)?
        else {
            return None;
        };
        let owner = Owner::Request((!*hidden).then(|| caller.clone()));
        *bytes_left = bytes_left.saturating_sub(bytes);
        if *bytes_left == 0 || bytes == 0 {
            waiting.remove(place);
        }
        Some(owner)
    }

    /// The call at `place` has just had a packet.
    fn forget_finished(
        &mut self,
        context: &mut Context,
        launches: &mut Launches,
        stream: u32,
        place: usize,
    ) {
        let waiting = self.streams.entry(stream).or_default();
        for passed in 0.. {
            let is_over = |(_, own): &mut (u64, Waiting)| {
                passed + MOST_OVERTAKEN <= place
                    || matches!(own, Waiting::Launch { launch, .. } if !launches.awaits_any(*launch))
            };
            match waiting.pop_front_if(is_over) {
                Some((_, Waiting::Launch { launch, .. })) => {
                    launches.stop_awaiting(context, launch)
                }
                Some(_) => {}
                None => break,
            }
        }
        self.streams.retain(|_, waiting| !waiting.is_empty());
    }
}
