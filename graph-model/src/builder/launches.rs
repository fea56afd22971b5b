//! Launches while they are in flight.

use super::calls::Calls;
use super::execs::Target;
use super::occupancy::{Asked, Interval, Occupancy, Owner};
use super::output::Output;
use super::parts::{Parts, Share};
use super::{nesting, tally};
use crate::event::{LaunchCall, LaunchId, LaunchResult, Missing};
use crate::model::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeSet, VecDeque};
use std::io;

/// Launches are passed on in the order in which they began, until this many dispatches wait for
/// one that does not end.
const MOST_HELD_BACK: usize = 1 << 17;

type Key = (Runtime, LaunchId);

struct Open {
    launch: Launch,
    target: Target,
    /// If it launches a part of a split graph.
    share: Option<Share>,
    is_paused: bool,
    is_hidden: bool,
    /// `None` until it has ended.
    missing: Option<Missing>,
    is_overtaken: bool,
    is_untimed: bool,
    agent: Option<u16>,
    asked: Asked,
}

impl Open {
    /// Its memory, in dispatches.
    fn weight(&self) -> usize {
        2 + self.launch.dispatches.len()
    }
}

#[derive(Default)]
pub struct Launches {
    open: FxHashMap<Key, Open>,
    in_order: VecDeque<Key>,
    held_back: usize,
    pub occupancy: Occupancy,
    pub calls: Calls,
    pub parts: Parts,
    /// When each thread last began one.
    last_begun: FxHashMap<u32, u64>,
    /// The last id that a dispatch got.
    pub dispatches: u64,
}

/// Gives the launch its graph's next number, unless the program had paused collection.
fn numbered(output: &mut Output, target: &Target, call: LaunchCall) -> Launch {
    let (graph, mut number) = (target.place.graph(), 0);
    if let Some(index) = graph.filter(|_| !call.is_paused) {
        output.lifetimes[index].last_launched = Some(call.time);
        number = output.process.graphs[index].launch_calls;
        output.process.graphs[index].launch_calls += 1;
    }
    let (exec, caller, span) = (target.number, call.caller, Span::at(call.time));
    Launch { graph, number, exec, caller, span, ..Launch::default() }
}

fn is_selected(output: &Output, launch: &Launch) -> bool {
    output.selection.has_launch(launch.graph, launch.number)
        && output.selection.has_time(launch.span.start)
}

fn on_device(launch: &Launch) -> Option<Span> {
    let timings = launch.dispatches.iter().map(|dispatch| dispatch.timing).chain(launch.whole);
    timings.filter_map(Timing::measured).reduce(Span::covering)
}

fn send(output: &mut Output, launch: &Launch, on_device: Option<Span>) -> io::Result<()> {
    if let Some(index) = launch.graph {
        let active = &mut output.lifetimes[index].active;
        *active = Some(on_device.into_iter().chain(*active).fold(launch.span, Span::covering));
    }
    output.sink.launch(&output.process, launch)
}

impl Launches {
    /// `now` stands in for the time of a call that is not known.
    pub fn asked(&self, runtime: Runtime, caller: &Caller, now: u64) -> Asked {
        let (time, site) = self.calls.find(runtime, caller.call).cloned().unzip();
        Asked { thread: caller.thread, time: time.unwrap_or(now), site }
    }

    pub fn begin(&mut self, output: &mut Output, key: Key, target: Target, call: LaunchCall) {
        self.last_begun.insert(call.caller.thread, call.time);
        let share = target.place.graph().and_then(|graph| self.parts.begin(graph));
        let (is_paused, launch) = (call.is_paused, numbered(output, &target, call));
        let is_hidden = is_paused || !is_selected(output, &launch);
        let asked = Asked { time: launch.span.start, ..self.asked(key.0, &launch.caller, 0) };
        let open = Open {
            launch,
            target,
            share,
            is_paused,
            is_hidden,
            missing: None,
            is_overtaken: false,
            is_untimed: false,
            agent: None,
            asked,
        };
        self.open.insert(key, open);
        self.in_order.push_back(key);
    }

    pub fn add_opaque(
        &mut self,
        output: &mut Output,
        target: Target,
        call: LaunchCall,
        result: LaunchResult,
    ) -> io::Result<()> {
        if result.outcome == Outcome::Failed {
            self.parts.note_failure(target.place.graph());
        }
        // The runtime beneath counts what reached it, unless collection was paused.
        let is_timed = target.place.graph().is_some_and(|at| output.process.graphs[at].is_timed);
        let has_reached_it = self.last_begun.get(&call.caller.thread) >= Some(&call.time);
        if has_reached_it || is_timed && result.outcome == Outcome::Succeeded {
            return Ok(());
        }
        let mut launch = numbered(output, &target, call);
        (launch.span.end, launch.outcome) = (result.returned, result.outcome);
        if !is_selected(output, &launch) {
            return Ok(());
        }
        launch.graph.inspect(|&index| output.process.graphs[index].count_launch(&launch));
        send(output, &launch, None)
    }

    pub fn end(&mut self, output: &mut Output, key: Key, result: LaunchResult) -> io::Result<()> {
        let Some(open) = self.open.get_mut(&key).filter(|open| open.missing.is_none()) else {
            output.skip_event();
            return Ok(());
        };
        let launch = &mut open.launch;
        launch.graph.inspect(|&index| output.process.graphs[index].caveats.extend(result.caveats));
        (launch.span.end, launch.outcome) = (result.returned, result.outcome);
        (launch.is_timed_as_whole, launch.whole) = (result.is_timed_as_whole, result.whole);
        (launch.dispatches, open.missing) = (result.dispatches, Some(result.missing));
        (open.is_untimed, open.agent) = (result.is_untimed, result.agent);
        self.held_back += open.weight();
        if open.is_overtaken { self.close(output, key) } else { self.pass_on(output) }
    }

    fn pass_on(&mut self, output: &mut Output) -> io::Result<()> {
        while let Some(&first) = self.in_order.front() {
            if let Some(open) = self.open.get_mut(&first) {
                if open.missing.is_none() && self.held_back <= MOST_HELD_BACK {
                    break;
                }
                open.is_overtaken = true;
                if open.missing.is_some() {
                    self.close(output, first)?;
                }
            }
            self.in_order.pop_front();
        }
        Ok(())
    }

    fn close(&mut self, output: &mut Output, key: Key) -> io::Result<()> {
        let Some(open) = self.open.remove(&key) else { return Ok(()) };
        self.held_back = self.held_back.saturating_sub(open.weight());
        let (mut launch, mut missing) = (open.launch, open.missing.unwrap_or_default());
        let (span, mut owner) = (on_device(&launch), Owner::Nothing);
        if !open.is_hidden {
            for dispatch in &mut launch.dispatches {
                self.dispatches += 1;
                dispatch.id = self.dispatches;
                if launch.graph.is_none() {
                    dispatch.attribution = Attribution::LaunchOnly;
                }
            }
            if let Some(outer_ids) = &open.target.outer_ids {
                nesting::translate(&mut launch.dispatches, outer_ids);
                missing.candidates.iter_mut().for_each(|node| *node = outer_ids[*node as usize]);
            }
            let timeline = tally::count(&mut output.process, &launch, &missing).map(Box::new);
            owner = match launch.graph {
                Some(index) if launch.is_timed_as_whole => Owner::WholeLaunch(index),
                Some(index) => Owner::Launch(index, timeline),
                None => Owner::Nothing,
            };
            send(output, &launch, span)?;
        }
        let agents = launch
            .dispatches
            .first()
            .map_or([open.agent; 2], |first| Interval::agents_of(&first.command));
        if let Some(index) = launch.graph {
            let gpu = agents[0].filter(|&agent| output.process.is_gpu(agent));
            let gpu = gpu.or(agents[1].filter(|&agent| output.process.is_gpu(agent)));
            output.process.graphs[index].agents.extend(gpu);
        }
        if open.is_untimed {
            let shown = launch.graph.filter(|_| !open.is_hidden);
            let passed = self.occupancy.passed_untimed.get_or_insert_default();
            passed.extend(shown.map(|index| (index, open.asked.clone())));
        }
        let mut interval = span.map(|span| Interval::new(span, agents, owner, open.asked));
        if let Some(share) = open.share {
            interval = self.parts.end(share, interval);
        }
        if let Some(interval) = interval {
            self.occupancy.add(&mut output.process, interval);
        }
        Ok(())
    }

    /// The graph has had so many launches before those that are in flight.
    pub fn number_from(&mut self, graph: usize, earlier: u64) {
        let own = self.open.values_mut().filter(|open| open.launch.graph == Some(graph));
        own.for_each(|open| open.launch.number += earlier);
    }

    /// As if they had not begun. Gives their ids.
    pub fn forget_those_in_flight(&mut self, process: &mut Process) -> FxHashSet<u32> {
        let forget = |((_, id), open): (Key, Open)| {
            let numbered = open.launch.graph.filter(|_| !open.is_paused);
            numbered.inspect(|&index| process.graphs[index].launch_calls -= 1);
            id.0
        };
        self.open.extract_if(|_, open| open.missing.is_none()).map(forget).collect()
    }

    pub fn finish(&mut self, output: &mut Output) -> io::Result<()> {
        let rest =
            BTreeSet::from_iter(self.open.iter().map(|(&key, open)| (open.launch.span.start, key)));
        rest.into_iter().try_for_each(|(_, key)| self.close(output, key))?;
        self.occupancy.finish(&mut output.process);
        Ok(())
    }
}
