//! An exec as it is between two changes, and the attribution of its launches' dispatches.

use super::matching::{Candidates, ContentIndex, Observed, attribute};
use crate::event::Identity;
use crate::import::common::execs::Exec;
use crate::model::{Attribution, Command, Timing, Topology};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

/// A runtime's scheduling is mostly the same from launch to launch.
const REMEMBERED_SEQUENCES: usize = 8;

/// The default stands for an exec that is not known.
#[derive(Default)]
pub struct Revision {
    pub graph: Option<(Identity, Arc<Topology>)>,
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

impl Revision {
    pub fn of(exec: &Exec) -> Self {
        let index = ContentIndex::new(exec.contents.clone(), |node| exec.enabled[node]);
        Self { graph: Some(exec.graph.clone()), index, ..Self::default() }
    }

    /// `seen` is sorted by position. Unless it `is_whole`, any position that it skips may have
    /// been a dispatch.
    pub fn attribute_direct(&mut self, seen: &[Seen], is_whole: bool) -> Rc<[Attribution]> {
        let ids = || seen.iter().map(|seen| seen.shape.id);
        let known = self.answers.iter().find(|(known, _)| ids().eq(known.iter().copied()));
        if let Some((_, answer)) = known.filter(|_| is_whole) {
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
        let Some((_, topology)) = &self.graph else {
            return vec![Attribution::LaunchOnly; seen.len()];
        };
        let observe = |(rank, seen)| Observed {
            unseen_before: unseen_before(rank, seen),
            candidates: &seen.shape.candidates,
        };
        let observed: Vec<_> = (0..).zip(seen).map(observe).collect();
        attribute(&topology.order, &observed, is_direct)
    }
}
