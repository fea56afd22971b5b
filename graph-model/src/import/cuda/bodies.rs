//! Finds the launch of a dispatch in the body of a conditional node, for which CUPTI names none.
//! The launches of one exec never overlap, so the work around that node decides.

use super::nodes::Expected;
use crate::model::{NodeId, Span};

pub const BY_CALL_TIMES: &str = "No work surrounds a conditional node, so its dispatches count for the latest launch call before them. That is wrong for launches that were queued.";

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    WorkBefore,
    WorkAfter,
    CallTimes,
}

impl Evidence {
    pub fn for_condition(expected: &Expected, condition: NodeId) -> Self {
        let mut weights = vec![0; expected.conditions.len()];
        expected.required.iter().for_each(|&node| weights[node as usize] = 1);
        let has_work =
            |before| expected.topology.order.path_lengths(&weights, before)[condition as usize] > 0;
        match () {
            () if has_work(true) => Self::WorkBefore,
            () if has_work(false) => Self::WorkAfter,
            () => Self::CallTimes,
        }
    }

    /// `launches` are in order, each with its call's time and the span of its other work.
    pub fn choose(self, launches: &[(u64, Option<Span>)], start: u64) -> Option<usize> {
        let mut launches = launches.iter();
        match self {
            Self::WorkBefore => {
                launches.rposition(|(_, work)| work.is_some_and(|work| work.start <= start))
            }
            Self::WorkAfter => {
                launches.position(|(_, work)| work.is_some_and(|work| work.end >= start))
            }
            Self::CallTimes => launches.rposition(|&(call, _)| call <= start),
        }
    }
}
