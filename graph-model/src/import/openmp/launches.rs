//! Runs of a region are launches of one graph if their tasks and edges are the same.

use super::edges::Layout;
use super::region::{Region, Task};
use crate::event::*;
use crate::import::context::{Context, HandedOver, digest};
use crate::model::*;
use rustc_hash::FxHashMap;
use symbols::{Source, StackId};
use trace_log::openmp::kind;

/// A region whose tasks differ in every run would otherwise fill the memory.
const MOST_REMEMBERED: usize = 1000;
const TOO_LARGE: &str = "Tasks were left out: a launch holds 100,000, nested up to 256 deep.";
const WITHOUT_WAITS: &str = "Edges from taskwait and barriers are missing: sync was not traced.";

/// Inlining and unrolling give one line several sites, so a site counts only where no line is known.
#[derive(Hash)]
enum Place {
    Line(Source),
    Site(StackId),
}

#[derive(Default)]
pub struct Launches {
    known: FxHashMap<Identity, ExecId>,
    execs: u32,
    launches: u32,
}

/// What a GPU did for a task: nothing, unless the task is a target.
fn on_gpu(context: &mut Context, task: &Task) -> HandedOver {
    let mut all = HandedOver::default();
    for own in task.handovers.iter().filter_map(|call| context.handed_over.remove(call)) {
        let unfinished = std::iter::repeat_n(Timing::Unfinished, own.in_flight);
        all.timings.extend(own.timings.into_iter().chain(unfinished));
        all.source = all.source.or(own.source);
    }
    all
}

impl Launches {
    /// `on_gpus` is by node.
    fn exec_of(
        &mut self,
        context: &mut Context,
        region: &Region,
        layout: &Layout,
        on_gpus: &[HandedOver],
    ) -> ExecId {
        let nodes = layout.nodes.iter().zip(on_gpus).map(|(node, on_gpu)| {
            let task = node.task.map(|index| &region.tasks[index]);
            let (flags, site) = task
                .map_or((kind::TASK_IS_WAIT, StackId::default()), |task| (task.flags, task.site));
            match (flags & kind::TASK_IS_TARGET, flags & kind::TASK_IS_WAIT) {
                // A target's call has no line, or that of other code.
                (1.., _) => (NodeKind::Task, node.name, StackId::default(), on_gpu),
                (0, 0) => (NodeKind::Task, node.name, site, on_gpu),
                (0, 1..) => (NodeKind::Empty, node.name, site, on_gpu),
            }
        });
        let mut place =
            |site| context.definitions.source(site).map_or(Place::Site(site), Place::Line);
        let places = Vec::from_iter(nodes.clone().map(|(kind, name, site, on_gpu)| {
            (kind, name, place(site), &on_gpu.source, on_gpu.timings.is_empty())
        }));
        let revision = digest((places, &layout.edges));
        // Outside regions, no graph is a changed form of another.
        let identity =
            Identity { object: region.site.map_or(revision, |site| digest(place(site))), revision };
        if let Some(&exec) = self.known.get(&identity) {
            return exec;
        }
        if self.known.len() == MOST_REMEMBERED {
            self.known.drain().for_each(|(_, exec)| context.emit(Event::Destroyed(exec)));
        }
        let mut work_ids = 0..;
        let declare =
            |(kind, name, site, on_gpu): (NodeKind, &str, StackId, &HandedOver)| NodeDeclaration {
                kind,
                symbol: name.into(),
                source: on_gpu.source.clone().or_else(|| context.definitions.source(site)),
                attributes: Vec::from_iter(
                    on_gpu.timings.first().map(|_| ("timed on", "the GPU".into())),
                ),
                stack: context.definitions.stack(site),
                work_id: (kind == NodeKind::Task).then(|| work_ids.next()).flatten(),
                ..Default::default()
            };
        let mut topology = Topology::new(Runtime::OpenMp, nodes.map(declare), layout.edges.clone());
        topology.source = region.site.and_then(|site| context.definitions.source(site));
        self.execs += 1;
        let exec = ExecId(self.execs);
        let new = Instantiation::new(exec, topology, None);
        context.emit(Event::Instantiated(Instantiation { identity: Some(identity), ..new }));
        self.known.insert(identity, exec);
        exec
    }

    /// A task has a dispatch for each stretch that it ran, or else for each piece of its work on a GPU.
    pub fn add(&mut self, context: &mut Context, region: Region, end: Option<u64>) {
        let layout = Layout::of(&region);
        let on_gpus = Vec::from_iter(layout.nodes.iter().map(|node| {
            node.task.map(|index| on_gpu(context, &region.tasks[index])).unwrap_or_default()
        }));
        if layout.nodes.iter().all(|node| node.name == "taskwait") {
            return;
        }
        let caller = Caller { thread: region.thread, stream: u32::MAX, ..Caller::default() };
        let mut dispatches = Vec::new();
        for (id, node) in (0..).zip(&layout.nodes) {
            let Some(task) = node.task.map(|index| &region.tasks[index]) else { continue };
            let on_gpu = &on_gpus[id as usize].timings;
            let on_host = task.segments.iter().filter(|_| on_gpu.is_empty());
            let measured = (on_host.map(|&(span, thread)| (Timing::Measured(span), thread)))
                .chain(on_gpu.iter().map(|&timing| (timing, 0)));
            let is_open = !task.has_ended && task.flags & kind::TASK_IS_WAIT == 0;
            for (timing, queue) in measured.chain(is_open.then_some((Timing::Unfinished, 0))) {
                let command = Command { queue, is_task: true, ..Command::default() };
                let node = Attribution::Exact(id);
                dispatches.push(Dispatch::new(caller.clone(), command, timing, node));
            }
        }
        let outcome = if end.is_some() { Outcome::Succeeded } else { Outcome::Unreturned };
        let mut result = LaunchResult::new(end.unwrap_or(region.start), outcome, dispatches);
        result.caveats.extend(region.is_cut.then_some(TOO_LARGE));
        result.caveats.extend((!region.are_waits_known).then_some(WITHOUT_WAITS));
        self.launches = self.launches.wrapping_add(1);
        let (launch, exec) =
            (LaunchId(self.launches), self.exec_of(context, &region, &layout, &on_gpus));
        let call = LaunchCall { exec, caller, time: region.start, is_paused: false };
        context.emit(Event::LaunchBegan(launch, call));
        context.emit(Event::LaunchEnded(launch, result));
    }
}
