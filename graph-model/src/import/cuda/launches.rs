//! Gathers each launch's times, which CUPTI hands over late.

use super::bodies::{self, Evidence};
use super::nodes::Expected;
use crate::event::{Event, LaunchId, LaunchResult, Missing};
use crate::import::Context;
use crate::import::common::execs::Exec;
use crate::model::{Attribution, Caller, Command, Dispatch, NodeId, Outcome, Span, Timing};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use trace_log::record::{AS_WHOLE, BY_NODE, CudaNodeId, Kind, LaunchBegin, LaunchEnd};

/// Nothing tells when a launch with conditional nodes has all its dispatches. It is taken to have
/// them once this many later ones have begun.
const MOST_AWAITING_BODIES: usize = 4096;
const MOST_UNFINISHED: usize = 4096;
const UNTIMED: &str = "Some launches have no time, since CUPTI was changing what it times.";
const TOO_EARLY: &str = "Some launches have no time, since CUPTI handed them over while they ran. Long launches are lost more often.";

/// CUPTI's id of a node, and what ran there.
pub type Seen = (u64, Command, Timing);

#[derive(Default)]
struct KnownExec {
    /// By CUPTI's id.
    nodes: FxHashMap<u64, NodeId>,
    latest_launch: u32,
    /// Whole launches that came without times, and that no later one has yet shown to have ended.
    unfinished: Vec<u32>,
    evidence: FxHashMap<NodeId, Evidence>,
}

#[derive(Default)]
struct Open {
    exec: Rc<RefCell<KnownExec>>,
    expected: Rc<Expected>,
    caller: Caller,
    called: u64,
    result: LaunchResult,
    /// By node, and how many of the required ones are still false.
    has_run: Vec<bool>,
    lacking: usize,
    /// Of the dispatches that named the launch.
    span: Option<Span>,
}

#[derive(Default)]
pub struct Launches {
    open: FxHashMap<u32, Open>,
    execs: FxHashMap<u32, Rc<RefCell<KnownExec>>>,
    awaiting_bodies: VecDeque<u32>,
    /// Those that got no time, of which CUPTI may still have records.
    untimed: VecDeque<u32>,
}

impl Launches {
    pub fn name_nodes(&mut self, id: u32, exec: &Exec, ids: impl Iterator<Item = CudaNodeId>) {
        let nodes = ids.filter_map(|own| Some((own.id, *exec.ids.get(own.index as usize)?)));
        self.execs.entry(id).or_default().borrow_mut().nodes.extend(nodes);
    }

    pub fn forget_exec(&mut self, exec: u32) {
        self.execs.remove(&exec);
    }

    pub fn begin(
        &mut self,
        context: &mut Context,
        begin: &LaunchBegin,
        caller: Caller,
        expected: Rc<Expected>,
    ) {
        let (id, exec) =
            (begin.launch, self.execs.get(&{ begin.exec }).cloned().unwrap_or_default());
        let latest = std::mem::replace(&mut exec.borrow_mut().latest_launch, id);
        // Until CUPTI has read that one's times, this launch can overwrite them: the ends of its
        // nodes, or, if both begin with a memset and only this one times it, its start.
        let is_overwritten = |open: &Open| match begin.as_whole {
            BY_NODE => false,
            AS_WHOLE => !open.result.is_timed_as_whole,
            _ => true,
        };
        if let Some(open) = self.open.get_mut(&latest).filter(|open| is_overwritten(open)) {
            open.give_up_times(UNTIMED);
            self.end_if_done(context, latest);
        }
        let mut open = Open { exec, expected, caller, called: begin.time, ..Open::default() };
        open.result.returned = begin.time;
        match begin.as_whole {
            AS_WHOLE => open.result.is_timed_as_whole = true,
            BY_NODE => {
                open.has_run = vec![false; open.expected.conditions.len()];
                open.lacking = open.expected.required.len();
                self.awaiting_bodies.extend(open.expected.has_bodies().then_some(id));
            }
            _ => open.give_up_times(UNTIMED),
        }
        self.open.insert(id, open);
        if self.awaiting_bodies.len() > MOST_AWAITING_BODIES {
            self.awaiting_bodies.pop_front().into_iter().for_each(|id| self.close(context, id));
        }
    }

    pub fn end(&mut self, context: &mut Context, end: &LaunchEnd) {
        let Some(open) = self.open.get_mut(&{ end.launch }) else { return context.skip_record() };
        open.result.returned = end.time;
        open.result.outcome = if end.status == 0 { Outcome::Succeeded } else { Outcome::Failed };
        self.end_if_done(context, end.launch);
    }

    pub fn add_whole(&mut self, context: &mut Context, id: u32, agent: u16, timing: Timing) {
        // An untimed launch may get one too.
        let Some(open) = self.open.get_mut(&id).filter(|open| !open.result.is_untimed) else {
            return;
        };
        let (result, exec) = (&mut open.result, open.exec.clone());
        (result.is_timed_as_whole, result.agent) = (true, Some(agent));
        if timing == Timing::Unfinished && exec.borrow().unfinished.len() < MOST_UNFINISHED {
            return exec.borrow_mut().unfinished.push(id);
        }
        result.whole = Some(timing);
        // An exec's launches run in order.
        let ended = timing.measured().map(|_| std::mem::take(&mut exec.borrow_mut().unfinished));
        for earlier in ended.unwrap_or_default() {
            self.open.get_mut(&earlier).into_iter().for_each(|own| own.give_up_times(TOO_EARLY));
            self.end_if_done(context, earlier);
        }
        self.end_if_done(context, id);
    }

    pub fn add_dispatches(&mut self, context: &mut Context, id: u32, dispatches: Vec<Seen>) {
        if id == 0 {
            return self.add_bodies(context, dispatches);
        }
        match self.open.get_mut(&id) {
            Some(open) => dispatches.into_iter().for_each(|seen| open.add(seen, true)),
            None if self.untimed.contains(&id) => {}
            None => context.skip_record(),
        }
        self.end_if_done(context, id);
    }

    fn add_bodies(&mut self, context: &mut Context, dispatches: Vec<Seen>) {
        // Those of one record are of one exec.
        let is_theirs = |id: &u32| {
            self.open
                .get(id)
                .is_some_and(|open| open.exec.borrow().nodes.contains_key(&dispatches[0].0))
        };
        let ids = Vec::from_iter(self.awaiting_bodies.iter().copied().filter(is_theirs));
        let times = Vec::from_iter(ids.iter().map(|id| (self.open[id].called, self.open[id].span)));
        for seen @ (node, _, timing) in dispatches {
            let evidence = ids.first().and_then(|id| self.open[id].evidence_for(node));
            let chosen = evidence
                .zip(timing.measured())
                .and_then(|(evidence, span)| evidence.choose(&times, span.start));
            if let Some(open) = chosen.and_then(|index| self.open.get_mut(&ids[index])) {
                if evidence == Some(Evidence::CallTimes) {
                    open.result.caveats = vec![bodies::BY_CALL_TIMES];
                }
                open.add(seen, false);
            } else {
                context.skip_record();
            }
        }
    }

    fn end_if_done(&mut self, context: &mut Context, id: u32) {
        if self.open.get(&id).is_some_and(Open::is_done) {
            self.close(context, id);
        }
    }

    fn close(&mut self, context: &mut Context, id: u32) {
        let Some(open) = self.open.remove(&id) else { return };
        if open.result.is_untimed {
            self.untimed.truncate(MOST_AWAITING_BODIES);
            self.untimed.push_front(id);
        }
        let is_whole = context.has_finished() && context.has_all_records();
        context.emit(Event::LaunchEnded(LaunchId(id), open.into_result(is_whole)));
    }

    pub fn finish(&mut self, context: &mut Context) {
        let rest = BTreeMap::from_iter(self.open.iter().map(|(&id, open)| ((open.called, id), id)));
        rest.into_values().for_each(|id| self.close(context, id));
    }
}

impl Open {
    fn give_up_times(&mut self, why: &'static str) {
        let LaunchResult { returned, outcome, .. } = self.result;
        let (is_timed_as_whole, is_untimed, caveats) = (true, true, vec![why]);
        self.result = LaunchResult {
            returned,
            outcome,
            is_timed_as_whole,
            is_untimed,
            caveats,
            ..Default::default()
        };
    }

    fn evidence_for(&self, node: u64) -> Option<Evidence> {
        let mut exec = self.exec.borrow_mut();
        let condition = (*self.expected.conditions.get(*exec.nodes.get(&node)? as usize)?)?;
        Some(
            *exec
                .evidence
                .entry(condition)
                .or_insert_with(|| Evidence::for_condition(&self.expected, condition)),
        )
    }

    fn add(&mut self, (node, mut command, timing): Seen, names_launch: bool) {
        if let Some(span) = timing.measured().filter(|_| names_launch) {
            // A start is never overwritten.
            let own = Span::at(span.start);
            self.span = Some(self.span.map_or(own, |known| known.covering(own)));
        }
        if self.result.is_timed_as_whole {
            return;
        }
        let node = self
            .exec
            .borrow()
            .nodes
            .get(&node)
            .copied()
            .filter(|&id| (id as usize) < self.has_run.len());
        if let Some(node) = node
            && !std::mem::replace(&mut self.has_run[node as usize], true)
        {
            self.lacking -= usize::from(self.expected.required.binary_search(&node).is_ok());
        }
        // CUPTI gives no addresses, and for some copies the size from before an update.
        if let Some(work) =
            node.map(|id| self.expected.work[id as usize]).filter(|work| work.kind == Kind::COPY)
        {
            (command.destination, command.source, command.bytes) =
                (work.destination, work.source, work.bytes);
        }
        let attribution = node.map_or(Attribution::LaunchOnly, Attribution::Exact);
        self.result.dispatches.push(Dispatch::new(
            self.caller.clone(),
            command,
            timing,
            attribution,
        ));
    }

    fn is_done(&self) -> bool {
        let was_by_node = !self.has_run.is_empty();
        match self.result.outcome {
            Outcome::Unreturned => false,
            Outcome::Failed => true,
            // Even if its times are lost, the dispatches of its bodies must not count for another.
            _ if was_by_node && self.expected.has_bodies() => false,
            _ if self.result.is_timed_as_whole => {
                self.result.is_untimed || self.result.whole.is_some()
            }
            _ => was_by_node && self.lacking == 0,
        }
    }

    fn into_result(mut self, is_whole: bool) -> LaunchResult {
        let result = &mut self.result;
        if result.outcome == Outcome::Failed || result.is_untimed {
            return self.result;
        }
        if result.is_timed_as_whole {
            result.whole = result.whole.or(Some(Timing::Unfinished));
        } else if self.lacking > 0 {
            // A copy or a memset may rightly have no record, and a kernel may not.
            let is_missing = |&id: &NodeId| {
                !self.has_run[id as usize]
                    && (!is_whole || self.expected.work[id as usize].kind == Kind::KERNEL)
            };
            let candidates =
                Vec::from_iter(self.expected.required.iter().copied().filter(is_missing));
            let without_node =
                result.dispatches.iter().filter(|own| own.attribution == Attribution::LaunchOnly);
            result.missing = Missing {
                dispatches: candidates.len().saturating_sub(without_node.count()),
                candidates,
            };
        }
        self.result
    }
}
