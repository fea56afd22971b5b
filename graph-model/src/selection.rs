//! Reading a part of a trace.

use crate::{
    Allocation, Call, Dispatch, Error, Launch, Marker, Numbers, Process, Sink, Span, Trace,
};
use std::collections::BTreeSet;
use std::io;

/// What the user asked for. `None` is everything.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// Graphs are numbered over all processes of the trace.
    pub graphs: Option<Numbers>,
    /// Each graph numbers its own.
    pub launches: Option<Numbers>,
}

/// What that comes to for one process.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// By their index while the logs are read.
    graphs: Option<BTreeSet<usize>>,
    launches: Option<Numbers>,
    /// From the first chosen launch to the last. Other events count if they overlap it.
    pub(crate) window: Option<Span>,
}

impl Selection {
    pub(crate) fn has_graph(&self, graph: usize) -> bool {
        self.graphs.as_ref().is_none_or(|graphs| graphs.contains(&graph))
    }

    pub(crate) fn has_launch(&self, graph: Option<usize>, number: u64) -> bool {
        graph.map_or(self.graphs.is_none() && self.launches.is_none(), |graph| {
            self.has_graph(graph) && self.launches.as_ref().is_none_or(|it| it.contains(number))
        })
    }

    pub(crate) fn overlaps(&self, span: Option<Span>) -> bool {
        self.window.is_none_or(|window| {
            span.is_some_and(|span| span.start <= window.end && window.start <= span.end)
        })
    }
}

impl Trace {
    /// Reads the logs once, to learn how graphs are numbered and when the launches ran. Returns a
    /// selection for each process.
    pub fn survey(&self, choice: &Choice) -> Result<Vec<Selection>, Error> {
        let any_graph = Selection { launches: choice.launches.clone(), ..Selection::default() };
        let (mut selections, mut count, mut most_launches) = (Vec::new(), 0, 0);
        for logs in &self.processes {
            let graphs = logs.read_part(&any_graph, &mut ())?.graphs;
            let is_chosen = |number| choice.graphs.as_ref().is_none_or(|it| it.contains(number));
            let chosen =
                (count..).zip(&graphs).filter(|&(number, _)| is_chosen(number)).map(|it| it.1);
            let window = chosen.clone().filter_map(|graph| graph.active).reduce(Span::covering);
            most_launches =
                chosen.clone().map(|graph| graph.launch_calls).fold(most_launches, u64::max);
            selections.push(Selection {
                graphs: Some(chosen.flat_map(|graph| graph.parts.clone()).collect()),
                window: Some(window.unwrap_or(NEVER)),
                ..any_graph.clone()
            });
            count += graphs.len() as u64;
        }
        if selections.iter().all(|it| it.graphs.as_ref().is_some_and(BTreeSet::is_empty)) {
            return Err(Error::NoSuchGraph { count });
        }
        if choice.launches.is_some() && selections.iter().all(|it| it.window == Some(NEVER)) {
            return Err(Error::NoSuchLaunch { count: most_launches });
        }
        Ok(selections)
    }
}

const NEVER: Span = Span { start: u64::MAX, end: 0 };

/// Passes on what is in the selection. The readers have already left out other launches.
pub struct Selected<'a>(pub &'a Selection, pub &'a mut dyn Sink);

impl Selected<'_> {
    fn during(
        &mut self,
        span: Option<Span>,
        pass: impl FnOnce(&mut dyn Sink) -> io::Result<()>,
    ) -> io::Result<()> {
        if self.0.overlaps(span) { pass(self.1) } else { Ok(()) }
    }
}

impl Sink for Selected<'_> {
    fn launch(&mut self, process: &Process, launch: &Launch) -> io::Result<()> {
        self.1.launch(process, launch)
    }

    fn dispatch(&mut self, process: &Process, dispatch: &Dispatch) -> io::Result<()> {
        self.during(dispatch.timing.measured(), |sink| sink.dispatch(process, dispatch))
    }

    fn call(&mut self, process: &Process, call: &Call) -> io::Result<()> {
        self.during(Some(call.span), |sink| sink.call(process, call))
    }

    fn marker(&mut self, process: &Process, marker: &Marker) -> io::Result<()> {
        self.during(Some(marker.span), |sink| sink.marker(process, marker))
    }

    fn allocation(&mut self, process: &Process, allocation: &Allocation) -> io::Result<()> {
        self.during(Some(allocation.span), |sink| sink.allocation(process, allocation))
    }
}
