//! An exec as it is between two changes, and the attribution of its launches' dispatches.

use crate::matching::{Candidates, ContentIndex, Observed, among, attribute};
use crate::order::Order;
use crate::{Attribution, Command, Timing};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

/// A runtime's scheduling is mostly the same from launch to launch.
const REMEMBERED_SEQUENCES: usize = 8;

/// The default stands for an exec that is not known.
#[derive(Default)]
pub struct Version {
    pub graph: Option<(usize, Arc<Order>)>,
    /// If it serves another runtime's graph: the node there for each of HIP's.
    outer_nodes: Option<Rc<[u32]>>,
    pub index: ContentIndex,
    pub shapes: FxHashMap<u32, Rc<Shape>>,
    answers: Vec<(Vec<u32>, Rc<[Attribution]>)>,
}

pub struct Shape {
    pub id: u32,
    pub command: Command,
    pub candidates: Candidates,
}

pub struct Seen {
    pub shape: Rc<Shape>,
    pub position: u32,
    pub timing: Timing,
}

impl Version {
    pub fn new(
        graph: (usize, Arc<Order>),
        outer_nodes: Option<Rc<[u32]>>,
        index: ContentIndex,
    ) -> Self {
        Self { graph: Some(graph), outer_nodes, index, ..Self::default() }
    }

    /// HIP's nodes as those that the user declared.
    pub fn shown<'a>(&self, nodes: &'a [u32]) -> Cow<'a, [u32]> {
        self.outer_nodes
            .as_ref()
            .map_or(nodes.into(), |outer| nodes.iter().map(|&node| outer[node as usize]).collect())
    }

    /// `seen` is sorted by position. Unless it `is_whole`, any position that it skips may have
    /// been a dispatch.
    pub fn attribute_direct(&mut self, seen: &[Seen], is_whole: bool) -> Rc<[Attribution]> {
        let ids = || seen.iter().map(|seen| seen.shape.id);
        if is_whole
            && let Some((_, answer)) =
                self.answers.iter().find(|(known, _)| ids().eq(known.iter().copied()))
        {
            return answer.clone();
        }
        let skipped =
            |rank: u32, seen: &Seen| if is_whole { 0 } else { seen.position.saturating_sub(rank) };
        let answer: Rc<[_]> = self.attribute(seen, true, skipped).into();
        if is_whole {
            self.answers.truncate(REMEMBERED_SEQUENCES - 1);
            self.answers.insert(0, (ids().collect(), answer.clone()));
        }
        answer
    }

    pub fn attribute(
        &self,
        seen: &[Seen],
        is_direct: bool,
        unseen_before: impl Fn(u32, &Seen) -> u32,
    ) -> Vec<Attribution> {
        let Some((_, order)) = &self.graph else {
            return vec![Attribution::LaunchOnly; seen.len()];
        };
        let observe = |(rank, seen)| Observed {
            unseen_before: unseen_before(rank, seen),
            candidates: &seen.shape.candidates,
        };
        let observed: Vec<_> = (0..).zip(seen).map(observe).collect();
        let mut found = attribute(order, &observed, is_direct);
        let mut translated = FxHashMap::default();
        for attribution in found.iter_mut().filter(|_| self.outer_nodes.is_some()) {
            *attribution = match &*attribution {
                Attribution::Exact(node) => Attribution::Exact(self.shown(&[*node])[0]),
                Attribution::OneOf(nodes) => {
                    let translate = || {
                        among(
                            BTreeSet::from_iter(self.shown(nodes).iter().copied())
                                .into_iter()
                                .collect(),
                        )
                    };
                    translated.entry(nodes.clone()).or_insert_with(translate).clone()
                }
                other => other.clone(),
            };
        }
        found
    }
}
