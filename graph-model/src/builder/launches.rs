//! Launches and other work while they are in flight.

use super::execs::Target;
use super::occupancy::{Interval, Occupancy, Owner};
use super::output::Output;
use super::parts::{Parts, Share};
use super::{nesting, tally};
use crate::event::{LaunchCall, LaunchId, LaunchResult, Missing, WorkId};
use crate::model::*;
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::sync::Arc;

/// Launches are passed on in the order in which they began, until this many dispatches wait for
/// one that does not end.
const MOST_HELD_BACK: usize = 1 << 17;

type Key = (Runtime, LaunchId);
type WorkKey = (Runtime, WorkId);

struct Open {
    launch: Launch,
    target: Target,
    /// If it launches a part of a split graph.
    share: Option<Share>,
    is_hidden: bool,
    /// `None` until it has ended.
    missing: Option<Missing>,
    is_overtaken: bool,
    is_untimed: bool,
    agent: Option<u16>,
}

impl Open {
    /// Its memory, in dispatches.
    fn weight(&self) -> usize {
        2 + self.launch.dispatches.len()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum WorkName {
    Kernel(u32),
    Copy { on_gpu: [bool; 2] },
}

#[derive(Default)]
pub struct Launches {
    open: FxHashMap<Key, Open>,
    in_order: VecDeque<Key>,
    held_back: usize,
    occupancy: Occupancy,
    pub parts: Parts,
    /// When each thread last began one.
    last_begun: FxHashMap<u32, u64>,
    work: FxHashMap<WorkKey, (Caller, Command)>,
    labels: FxHashMap<(Runtime, WorkName), Arc<Label>>,
    dispatches: u64,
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
    pub fn begin(&mut self, output: &mut Output, key: Key, target: Target, call: LaunchCall) {
        self.last_begun.insert(call.caller.thread, call.time);
        let share = target.place.graph().and_then(|graph| self.parts.begin(graph));
        let (is_paused, launch) = (call.is_paused, numbered(output, &target, call));
        let is_hidden = is_paused || !output.selection.has_launch(launch.graph, launch.number);
        let open = Open {
            launch,
            target,
            share,
            is_hidden,
            missing: None,
            is_overtaken: false,
            is_untimed: false,
            agent: None,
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
        if !output.selection.has_launch(launch.graph, launch.number) {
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
        let called = Some(launch.span.start);
        let mut interval =
            span.map(|span| Interval { called, ..Interval::new(span, agents, owner) });
        self.occupancy.has_passed_untimed |= open.is_untimed;
        if let Some(share) = open.share {
            interval = self.parts.end(share, interval);
        }
        if let Some(interval) = interval {
            self.occupancy.add(&mut output.process, interval);
        }
        Ok(())
    }

    pub fn submit(&mut self, key: WorkKey, caller: Caller, command: Command) {
        self.work.insert(key, (caller, command));
    }

    pub fn complete(
        &mut self,
        output: &mut Output,
        key: WorkKey,
        timing: Timing,
    ) -> io::Result<()> {
        let Some((caller, command)) = self.work.remove(&key) else {
            output.skip_event();
            return Ok(());
        };
        let submission = caller.submission.clone();
        let label = submission.unwrap_or_else(|| self.label(&output.process, key.0, &command));
        let is_counted = !label.runtime.info().counts_submissions;
        if let Some(span) = timing.measured() {
            let is_shown = output.selection.window.is_none();
            let owner = if is_shown { Owner::PlainWork(label.clone()) } else { Owner::Nothing };
            self.occupancy.add(
                &mut output.process,
                Interval::new(span, Interval::agents_of(&command), owner),
            );
        }
        output.add_plain_work(label, Some(timing)).count += u64::from(is_counted);
        self.dispatches += 1;
        let (id, attribution) = (self.dispatches, Attribution::NotFromGraph);
        let dispatch = Dispatch { id, caller, command, timing, attribution };
        output.send(timing.measured(), &dispatch, Sink::dispatch)
    }

    fn label(&mut self, process: &Process, runtime: Runtime, command: &Command) -> Arc<Label> {
        let on_gpu = [command.source_agent, command.agent].map(|agent| process.is_gpu(agent));
        let name = command.kernel.map_or(WorkName::Copy { on_gpu }, WorkName::Kernel);
        let new = || {
            let [from, to] = on_gpu.map(|is_gpu| if is_gpu { "device" } else { "host" });
            let symbol = match command.kernel.map(|id| process.kernels.get(&id)) {
                Some(Some(kernel)) => kernel.symbol.clone(),
                Some(None) => "unknown kernel".into(),
                None => format!("copy, {from} to {to}").into(),
            };
            Arc::new(Label { runtime, symbol, source: None })
        };
        self.labels.entry((runtime, name)).or_insert_with(new).clone()
    }

    pub fn end_work_in_flight(&mut self, output: &mut Output) -> io::Result<()> {
        let keys = BTreeSet::from_iter(self.work.keys().copied());
        keys.into_iter().try_for_each(|key| self.complete(output, key, Timing::Unfinished))
    }

    pub fn finish(&mut self, output: &mut Output) -> io::Result<()> {
        self.end_work_in_flight(output)?;
        let rest =
            BTreeSet::from_iter(self.open.iter().map(|(&key, open)| (open.launch.span.start, key)));
        rest.into_iter().try_for_each(|(_, key)| self.close(output, key))?;
        self.occupancy.finish(&mut output.process);
        Ok(())
    }
}
