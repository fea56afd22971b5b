//! A process that another tool traced.

use crate::builder::{Builder, Lifetime, Output};
use crate::event::Event;
use crate::model::{Durations, Graph, Process, Runtime, Sink, Span};
use crate::selection::Selection;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use trace_log::{Origin, WriterState};

/// Takes an event, with the time at which it became known.
pub type Emit<'a> = dyn FnMut(u64, Event) -> io::Result<()> + 'a;

/// What stands in for logs and their importer.
pub trait Foreign: Send + Sync + UnwindSafe + RefUnwindSafe {
    fn origin(&self) -> &Origin;
    fn runtime(&self) -> Runtime;
    fn span(&self) -> Span;
    /// Whether the times of the calls that launched its graphs are known.
    fn has_launch_calls(&self) -> bool;
    /// The same for all of its work.
    fn has_calls(&self) -> bool;
    /// Gives the events in the order of their times.
    fn replay(&self, emit: &mut Emit) -> io::Result<()>;
}

pub fn read(
    source: &dyn Foreign,
    selection: &Selection,
    sink: &mut dyn Sink,
) -> io::Result<(Process, Vec<Lifetime>)> {
    let process = Process {
        is_foreign: true,
        ..Process::new(source.origin().clone(), WriterState::Finished)
    };
    let mut builder = Builder::new(Output::new(process, selection, sink));
    source.replay(&mut |time, event| {
        builder.output.process.span.end = time;
        builder.apply(source.runtime(), event)
    })?;
    builder.output.process.span = source.span();
    let (mut process, lifetimes) = builder.finish()?;
    // An exec is told of at its first launch, and when it was made is not known.
    process.graphs.iter_mut().for_each(|graph| graph.history = Default::default());
    // Where a call is missing, the builder was given the latest time at which it can have been made.
    if !source.has_launch_calls() {
        process.graphs.iter_mut().for_each(forget_launch_calls);
    }
    if !source.has_calls() {
        forget_host_code(&mut process);
    }
    Ok((process, lifetimes))
}

fn forget_launch_calls(graph: &mut Graph) {
    (graph.host_times, graph.host_waits) = (Durations::default(), Durations::default());
    graph.launch_times = Default::default();
    graph.caveats.insert("Its launch calls are not in the file, so it has no verdict.");
}

fn forget_host_code(process: &mut Process) {
    if let Some(steps) = &mut process.steps {
        let slow = steps.slowest.iter_mut().map(|step| &mut step.totals);
        slow.chain([&mut steps.usual])
            .flat_map(|own| own.actions.values_mut())
            .for_each(|own| own.host_code = 0.0);
    }
}
