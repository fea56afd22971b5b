//! Goes through a process's work in the order in which it ran, to learn when its GPUs were idle.
//! A wait during which the GPU ran other work is not the host's doing.

use super::steps::{Content, Plain, StepFinder, Work};
use crate::model::*;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// Work is logged a little out of order, so this much of it waits: the greater of these two.
const HELD_DISPATCHES: usize = 1 << 14;
const HELD_INTERVALS: usize = 64;

/// In place of agents, for tasks on the host. Those do not wait for each other's hardware.
const HOST_THREADS: [Option<u16>; 2] = [Some(u16::MAX); 2];

/// What an interval counts for.
pub enum Owner {
    /// A graph's index, and the timeline if every dispatch was measured.
    Launch(usize, Option<Box<Timeline>>),
    WholeLaunch(usize),
    PlainWork(Arc<Label>, ActionId, Plain),
    /// It is not selected, or collection was paused.
    Nothing,
}

/// A launch or a dispatch outside graphs, from its first start to its last end.
pub struct Interval {
    pub span: Span,
    /// `None` if it is not known where it ran. A copy has two.
    pub agents: [Option<u16>; 2],
    pub owner: Owner,
    pub asked: Asked,
    /// The launches that have no time, and came just before. Then the GPU was not idle.
    pub follows_untimed: Option<Vec<(usize, Asked)>>,
}

/// The call for a piece of work.
#[derive(Clone)]
pub struct Asked {
    pub thread: u32,
    pub time: u64,
    pub site: Option<Arc<CallSite>>,
}

impl Interval {
    pub fn new(span: Span, agents: [Option<u16>; 2], owner: Owner, asked: Asked) -> Self {
        Self { span, agents, owner, asked, follows_untimed: None }
    }

    pub fn agents_of(command: &Command) -> [Option<u16>; 2] {
        if command.is_task {
            return HOST_THREADS;
        }
        [command.agent, command.kernel.map_or(command.source_agent, |_| command.agent)].map(Some)
    }

    fn timeline(&self) -> Option<&Timeline> {
        if let Owner::Launch(_, timeline) = &self.owner { timeline.as_deref() } else { None }
    }

    fn dispatches(&self) -> usize {
        self.timeline().map_or(1, |timeline| timeline.steps.len())
    }
}

#[derive(Default)]
pub struct Occupancy {
    /// By their start.
    held: VecDeque<Interval>,
    held_dispatches: usize,
    busy_until: FxHashMap<Option<u16>, u64>,
    /// The latest end on any agent.
    reached: Option<u64>,
    /// For the next interval.
    pub passed_untimed: Option<Vec<(usize, Asked)>>,
    pub steps: StepFinder,
}

impl Occupancy {
    pub fn add(&mut self, process: &mut Process, mut interval: Interval) {
        interval.follows_untimed = self.passed_untimed.take();
        self.held_dispatches += interval.dispatches();
        let is_earlier = |held: &Interval| held.span.start <= interval.span.start;
        if self.held.back().is_none_or(is_earlier) {
            self.held.push_back(interval);
        } else {
            self.held.insert(self.held.partition_point(is_earlier), interval);
        }
        while self.held.len() > HELD_INTERVALS && self.held_dispatches > HELD_DISPATCHES {
            self.count_earliest(process);
        }
    }

    pub fn finish(&mut self, process: &mut Process) {
        (0..self.held.len()).for_each(|_| self.count_earliest(process));
    }

    fn count_earliest(&mut self, process: &mut Process) {
        let Some(interval) = self.held.pop_front() else { return };
        self.held_dispatches -= interval.dispatches();
        let busy = interval.timeline().map_or(u64::MAX, |timeline| timeline.split.busy);
        let Interval { span, agents, mut owner, asked, follows_untimed: untimed } = interval;
        let follows_untimed = untimed.is_some();
        for (index, asked) in untimed.into_iter().flatten() {
            let span = Span::at(self.reached.map_or(span.start, |reached| reached.min(span.start)));
            self.add_to_steps(process, Owner::Launch(index, None), span, None, asked);
        }
        if follows_untimed {
            self.reached = self.reached.max(Some(span.start));
        }
        let reached = self.reached.unwrap_or(span.start);
        let (idle, added) = (span.start.saturating_sub(reached), span.end.saturating_sub(reached));
        self.reached = Some(reached.max(span.end));
        if !matches!(owner, Owner::Nothing) {
            process.activity.time += added;
            process.activity.busy += busy.min(added - idle);
        }
        if let Owner::Launch(index, _) | Owner::WholeLaunch(index) = owner {
            process.graphs[index].idle_times.add(idle);
            process.graphs[index].host_waits.add(asked.time.saturating_sub(reached).min(idle));
        }
        match &mut owner {
            &mut Owner::WholeLaunch(index) => {
                let wholes = &mut process.graphs[index].whole_launches;
                let could_begin = self.busy_until(agents[0]).max(asked.time);
                wholes.times.add(span.duration());
                if !follows_untimed {
                    wholes.delays.add(span.start.saturating_sub(could_begin));
                }
            }
            Owner::Launch(index, timeline) => {
                let graph = &mut process.graphs[*index];
                if let Some(timeline) = timeline {
                    if agents != HOST_THREADS {
                        self.relate(timeline, agents, span);
                    }
                    graph.device_times.add(span.duration());
                    graph.launch_times.add(timeline);
                }
            }
            Owner::PlainWork(label, ..) => {
                process.plain_work.entry(label.clone()).or_default().idle_times.add(idle)
            }
            Owner::Nothing => {}
        }
        for agent in agents {
            let until = self.busy_until.entry(agent).or_default();
            *until = span.end.max(*until);
        }
        if agents != HOST_THREADS {
            self.add_to_steps(process, owner, span, agents[0], asked);
        }
    }

    fn add_to_steps(
        &mut self,
        process: &Process,
        owner: Owner,
        span: Span,
        agent: Option<u16>,
        asked: Asked,
    ) {
        let site = asked.site.as_ref().map(|call| &call.site);
        let mut launch =
            |index: usize| self.steps.actions.of_launch(index, &process.graphs[index], site);
        let (action, content) = match owner {
            Owner::Launch(index, Some(timeline)) => {
                (launch(index), Content::Nodes(index, timeline))
            }
            Owner::Launch(index, None) => (launch(index), Content::Unmeasured),
            Owner::WholeLaunch(index) => (launch(index), Content::Whole(index)),
            Owner::PlainWork(_, action, plain) => (action, Content::Plain(plain)),
            Owner::Nothing => return,
        };
        let agent = self.steps.actions.all[action as usize].agent.or(agent);
        let (thread, called) = (asked.thread, asked.time);
        self.steps.add_work(Work { action, thread, called, span, agent, content });
    }

    fn busy_until(&self, agent: Option<u16>) -> u64 {
        [agent, None]
            .iter()
            .filter_map(|agent| self.busy_until.get(agent))
            .copied()
            .max()
            .unwrap_or(0)
    }

    /// Tells the timeline of the other work on its agent.
    fn relate(&self, timeline: &mut Timeline, [agent, _]: [Option<u16>; 2], span: Span) {
        let end = span.end.min(timeline.call.end);
        let during = self.held.iter().take_while(|later| later.span.start < end);
        let during = during.filter(|later| later.agents.contains(&agent));
        let meanwhile = during.map(|later| later.span.end.min(end) - later.span.start);
        timeline.leave_out_other_work(self.busy_until(agent), meanwhile);
    }
}
