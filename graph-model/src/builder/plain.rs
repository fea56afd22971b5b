//! Dispatches outside graphs while they are in flight.

use super::launches::Launches;
use super::occupancy::{Asked, Interval, Owner};
use super::output::Output;
use super::steps::{Plain, is_collective};
use crate::event::WorkId;
use crate::model::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use symbols::Site;

type WorkKey = (Runtime, WorkId);

#[derive(PartialEq, Eq, Hash)]
enum WorkName {
    Kernel(u32),
    Copy { on_gpu: [bool; 2] },
}

#[derive(Default)]
pub struct PlainDispatches {
    work: FxHashMap<WorkKey, (Caller, Command, Asked)>,
    labels: FxHashMap<(Runtime, WorkName), Arc<Label>>,
}

fn owner_of(
    launches: &mut Launches,
    process: &Process,
    label: &Arc<Label>,
    site: Site,
    (caller, command): (&Caller, &Command),
) -> Owner {
    // HIP does some copies and fills with kernels, and those have a destination.
    let kind = match command.kernel {
        Some(_) if is_collective(&label.symbol) => ActionKind::Collective,
        Some(_) if command.destination == 0 && command.bytes == 0 => ActionKind::Kernel,
        _ => ActionKind::Copy,
    };
    let gpu =
        [command.agent, command.source_agent].into_iter().find(|&agent| process.is_gpu(agent));
    let action = launches.occupancy.steps.actions.id(kind, &label.symbol, site, gpu);
    let is_on_default_stream = caller.call != 0 && caller.stream == 0;
    Owner::PlainWork(
        label.clone(),
        action,
        Plain { queue: command.queue, grid: command.grid, is_on_default_stream },
    )
}

impl PlainDispatches {
    pub fn submit(&mut self, key: WorkKey, caller: Caller, command: Command, asked: Asked) {
        self.work.insert(key, (caller, command, asked));
    }

    pub fn complete(
        &mut self,
        output: &mut Output,
        launches: &mut Launches,
        key: WorkKey,
        timing: Timing,
    ) -> io::Result<()> {
        let Some((caller, command, asked)) = self.work.remove(&key) else {
            output.skip_event();
            return Ok(());
        };
        let submission = caller.submission.clone();
        let label = submission.unwrap_or_else(|| self.label(&output.process, key.0, &command));
        let is_counted = !label.runtime.info().counts_submissions;
        let is_in_period = output.selection.has_time(asked.time);
        let site = asked.site.as_ref().map(|call| call.site.clone()).unwrap_or_default();
        let site = Site { source: label.source.clone().or(site.source), ..site };
        if let Some(span) = timing.measured() {
            let owner = match output.selection.window.is_none() && is_in_period {
                true => {
                    owner_of(launches, &output.process, &label, site.clone(), (&caller, &command))
                }
                false => Owner::Nothing,
            };
            let asked = Asked { time: asked.time.min(span.start), ..asked };
            let interval = Interval::new(span, Interval::agents_of(&command), owner, asked);
            launches.occupancy.add(&mut output.process, interval);
        }
        if is_in_period {
            let has_site = label.source.is_none() && site != Site::default();
            let work = output.add_plain_work(label, Some(timing));
            work.count += u64::from(is_counted);
            if let Some(span) = timing.measured().filter(|_| has_site) {
                work.sites.entry(site).or_default().add(span.duration());
            }
        }
        launches.dispatches += 1;
        let (id, attribution) = (launches.dispatches, Attribution::NotFromGraph);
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

    pub fn end_in_flight(
        &mut self,
        output: &mut Output,
        launches: &mut Launches,
    ) -> io::Result<()> {
        let keys = BTreeSet::from_iter(self.work.keys().copied());
        keys.into_iter()
            .try_for_each(|key| self.complete(output, launches, key, Timing::Unfinished))
    }
}
