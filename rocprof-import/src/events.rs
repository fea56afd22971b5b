//! Turns a process's rows into the model's events, in the order of its calls.

use crate::graphs::{self, Nodes, RUNTIME};
use crate::rows::{Rows, Work};
use graph_model::event::*;
use graph_model::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// Each holds an index into its kind of row.
enum Moment {
    CallBegins(usize),
    /// The rows of one launch, or one dispatch outside graphs. Then the end of its call.
    Work(Range<usize>, u64),
    CallEnds(usize),
    Marker(usize),
}

pub struct Recorded {
    rows: Rows,
    execs: BTreeMap<u64, Nodes>,
    /// By their time.
    moments: Vec<(u64, Moment)>,
    has_launch_calls: bool,
    has_calls: bool,
}

impl Recorded {
    pub fn new(mut rows: Rows) -> Self {
        // A launch may have a row of its own beside that of its call.
        rows.calls.sort_by_key(|call| call.id);
        rows.calls.dedup_by_key(|call| call.id);
        // Calls are numbered as they begin.
        rows.work.sort_by_key(|work| (work.call, work.exec, work.span.start));
        let (mut moments, mut has_calls, mut has_launch_calls) = (Vec::new(), true, true);
        let (mut end, mut later_call) = (rows.work.len(), u64::MAX);
        for own in rows
            .work
            .chunk_by(|one, next| one.exec != 0 && (one.call, one.exec) == (next.call, next.exec))
            .rev()
        {
            let first = &own[0];
            let call = rows
                .calls
                .binary_search_by_key(&first.call, |call| call.id)
                .map(|index| rows.calls[index].span);
            // Without its row, a call is known only to precede its work, and the calls after it.
            let start = Some(first.span.start).filter(|&start| start > 0).unwrap_or(later_call);
            let latest =
                if first.call == 0 { start } else { start.min(later_call.saturating_sub(1)) };
            let span = call.unwrap_or(Span::at(latest));
            (has_calls, later_call) = (has_calls && (call.is_ok() || first.call == 0), span.start);
            has_launch_calls &= call.is_ok() || first.exec == 0;
            moments.push((span.start, Moment::Work(end - own.len()..end, span.end)));
            end -= own.len();
        }
        let beginnings = rows
            .calls
            .iter()
            .enumerate()
            .map(|(index, call)| (call.span.start, Moment::CallBegins(index)));
        let ends = rows
            .calls
            .iter()
            .enumerate()
            .map(|(index, call)| (call.span.end, Moment::CallEnds(index)));
        let markers = rows
            .markers
            .iter()
            .enumerate()
            .map(|(index, own)| (own.span.end, Moment::Marker(index)));
        let mut moments =
            Vec::from_iter(beginnings.chain(moments.into_iter().rev()).chain(ends).chain(markers));
        moments.sort_by_key(|&(time, _)| time);

        let spans =
            rows.work.iter().map(|work| work.span).chain([rows.span]).filter(|span| span.start > 0);
        rows.span = spans.reduce(Span::covering).unwrap_or_default();
        // The files have no wall clock, and all of them count as one run.
        (rows.origin.started, rows.origin.started_unix_ns) = (rows.span.start, rows.span.start);
        Self {
            execs: graphs::nodes_of(&rows.work),
            has_launch_calls,
            has_calls: has_calls && !rows.calls.is_empty(),
            rows,
            moments,
        }
    }

    /// `launched` holds, by exec, the id that it was given and how many of its rows are still to come.
    fn emit_work(
        &self,
        rows: Range<usize>,
        call: Span,
        launched: &mut FxHashMap<u64, (Option<ExecId>, usize)>,
        emit: &mut Emit,
    ) -> io::Result<()> {
        let (work, time) = (&self.rows.work[rows.clone()], call.start);
        let caller = |own: &Work| Caller {
            call: own.call,
            thread: own.thread,
            stream: own.stream,
            ..Caller::default()
        };
        let timing = |own: &Work| Timing::new(own.span.start, own.span.end);
        let Some((nodes, (exec, left))) =
            self.execs.get(&work[0].exec).zip(launched.get_mut(&work[0].exec))
        else {
            let id = WorkId(rows.start as u64);
            emit(time, Event::WorkSubmitted(id, caller(&work[0]), work[0].command))?;
            return emit(time, Event::WorkEnded(id, timing(&work[0])));
        };
        let (id, exec) = (
            LaunchId(rows.start as u32),
            match *exec {
                Some(known) => known,
                None => {
                    let new = *exec.insert(ExecId(work[0].exec as u32));
                    emit(
                        time,
                        Event::Instantiated(Instantiation::new(
                            new,
                            nodes.topology(&self.rows),
                            Some((work[0].thread, Span::at(time))),
                        )),
                    )?;
                    new
                }
            },
        );
        emit(
            time,
            Event::LaunchBegan(
                id,
                LaunchCall { exec, caller: caller(&work[0]), time, is_paused: false },
            ),
        )?;
        let dispatch = |own: &Work| {
            Dispatch::new(caller(own), own.command, timing(own), nodes.attribution(own))
        };
        emit(
            time,
            Event::LaunchEnded(
                id,
                LaunchResult::new(
                    call.end,
                    Outcome::Succeeded,
                    work.iter().map(dispatch).collect(),
                ),
            ),
        )?;
        *left -= work.len();
        if *left == 0 { emit(time, Event::Destroyed(exec)) } else { Ok(()) }
    }
}

impl Foreign for Recorded {
    fn origin(&self) -> &Origin {
        &self.rows.origin
    }

    fn runtime(&self) -> Runtime {
        RUNTIME
    }

    fn span(&self) -> Span {
        self.rows.span
    }

    fn has_launch_calls(&self) -> bool {
        self.has_launch_calls
    }

    fn has_calls(&self) -> bool {
        self.has_calls
    }

    fn replay(&self, emit: &mut Emit) -> io::Result<()> {
        let Rows { agents, kernels, calls, markers, work, span, .. } = &self.rows;
        (0..u16::MAX)
            .zip(agents)
            .try_for_each(|(id, own)| emit(span.start, Event::Agent(id, own.clone())))?;
        kernels
            .iter()
            .try_for_each(|(&id, own)| emit(span.start, Event::Kernel(id, own.clone())))?;
        let mut launched = FxHashMap::<u64, (Option<ExecId>, usize)>::default();
        work.iter().for_each(|own| launched.entry(own.exec).or_default().1 += 1);
        let mut sites = FxHashMap::<&Text, Option<Arc<CallSite>>>::default();
        for &(time, ref moment) in &self.moments {
            match *moment {
                Moment::Work(ref rows, end) => {
                    self.emit_work(rows.clone(), Span { start: time, end }, &mut launched, emit)?
                }
                Moment::Marker(index) => emit(time, Event::Marker(markers[index].clone()))?,
                Moment::CallBegins(index) => {
                    let crate::rows::Call { id, thread, ref function, .. } = calls[index];
                    let describe = || {
                        let role = trace_log::role_of(function)?.into();
                        Some(Arc::new(CallSite {
                            function: function.clone(),
                            role,
                            site: Site::default(),
                        }))
                    };
                    if let Some(site) = sites.entry(function).or_insert_with(describe).clone() {
                        emit(time, Event::CallBegan(CallStart { id, thread, time, site }))?;
                    }
                }
                Moment::CallEnds(index) => emit(time, Event::CallEnded(calls[index].thread, time))?,
            }
        }
        Ok(())
    }
}
