//! Opens the chosen part of a trace, and shows progress while it is read.

use crate::arguments::{Part, RunChoice};
use crate::output::say;
use crate::{runs, window};
use anyhow::{Result, ensure};
use graph_model::{Choice, Graph, Process, Steps, Trace};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use report::Report;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use trace_log::ReadError;

const MOST_IN_FULL: usize = 16;
const MOST_TRIES: usize = 20;

/// rocprofv3's files are read where they are named, or where a folder has no log.
fn open_any(path: &Path) -> Result<Trace> {
    let own = Trace::open(path);
    let has_no_log = path.is_file() || matches!(own, Err(graph_model::Error::NoTrace { .. }));
    match has_no_log.then(|| rocprof_import::files_at(path)).filter(|files| !files.is_empty()) {
        Some(files) if own.is_err() => Ok(rocprof_import::open(&files)?),
        _ => Ok(own?),
    }
}

pub fn open(path: &Path, part: &Part) -> Result<Trace> {
    open_run(path, part.run, part)
}

pub fn open_run(path: &Path, run: Option<RunChoice>, part: &Part) -> Result<Trace> {
    let mut trace = open_any(path)?;
    runs::choose(&mut trace, run.unwrap_or(RunChoice::Newest), path)?;
    if let Some(ranks) = &part.rank {
        let highest = trace.processes.iter().filter_map(|logs| logs.origin().rank).max();
        trace.processes.retain(|logs| ranks.contains(logs.origin().rank.unwrap_or(0).into()));
        let there =
            highest.map_or("it has no ranks".into(), |rank| format!("its highest is {rank}"));
        ensure!(!trace.processes.is_empty(), "no such rank in {}: {there}", path.display());
        let present = trace.processes.iter().map(|logs| logs.origin().rank.unwrap_or(0).into());
        if let Some(missing) = ranks.first_missing(&present.collect()) {
            say(format_args!(
                "rank {missing} is not in {} ({there}); using the chosen ranks that are",
                path.display()
            ));
        }
    }
    if part.from.or(part.to).is_some() {
        window::limit(&mut trace, part.from, part.to)?;
    }
    if let Some(name) = &part.step_range {
        trace.processes.iter_mut().for_each(|logs| logs.selection.take_steps_from(name));
    }
    if part.graph.is_some() || part.launches.is_some() {
        let choice = Choice { graphs: part.graph.clone(), launches: part.launches.clone() };
        let selections = with_progress(&trace, "Choosing", || trace.survey(&choice))?;
        trace
            .processes
            .iter_mut()
            .zip(selections)
            .for_each(|(logs, selection)| logs.selection = selection);
    }
    Ok(trace)
}

/// Of a large job, only the first process keeps all its detail.
pub fn kept(mut process: Process, index: usize, trace: &Trace) -> Process {
    if index > 0 && trace.processes.len() > MOST_IN_FULL {
        process.graphs.iter_mut().for_each(Graph::condense);
        process.steps.iter_mut().for_each(Steps::condense);
    }
    process
}

/// A running program may write over the old events of a bounded log while they are read.
pub fn patiently<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let was_overtaken = |error: &anyhow::Error| {
        matches!(error.downcast_ref(), Some(graph_model::Error::Log(ReadError::Overtaken { .. })))
    };
    (1..MOST_TRIES)
        .map(|_| attempt())
        .find(|own| !own.as_ref().is_err_and(was_overtaken))
        .unwrap_or_else(attempt)
}

pub fn read_part(path: &Path, run: Option<RunChoice>, part: &Part) -> Result<Report> {
    let report = patiently(|| read(&open_run(path, run, part)?))?;
    if let Some(name) = &part.step_range {
        let others = BTreeSet::from_iter(report.processes.iter().flat_map(|own| &own.range_names));
        let others = Vec::from_iter(others.iter().map(|own| format!("{own:?}"))).join(", ");
        ensure!(
            report.processes.iter().any(|own| own.steps.is_some()),
            "no step in {} is marked {name:?}. It has {}",
            path.display(),
            if others.is_empty() { "no other range or mark" } else { &others }
        );
    }
    Ok(report)
}

pub fn read(trace: &Trace) -> Result<Report> {
    let read_all = || {
        trace
            .processes
            .par_iter()
            .enumerate()
            .map(|(index, logs)| logs.read(&mut ()).map(|process| kept(process, index, trace)))
            .collect::<Result<_, _>>()
    };
    Ok(Report { processes: with_progress(trace, "Reading", read_all)?, ..Report::for_trace(trace) })
}

/// `work` reads the trace once. A bar appears if that takes a while and stderr is a terminal.
pub fn with_progress<T>(trace: &Trace, title: &'static str, work: impl FnOnce() -> T) -> T {
    let progress = || trace.processes.iter().map(|logs| logs.progress());
    let read = || progress().map(|(_, read)| read).sum::<u64>();
    let (before, (working, done)) = (read(), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left");
            let bar = ProgressBar::new(progress().map(|(size, _)| size).sum());
            let bar = bar.with_style(style.expect("the template is fixed")).with_message(title);
            while done.recv_timeout(Duration::from_millis(250)) == Err(RecvTimeoutError::Timeout) {
                bar.set_position(read() - before);
            }
            if bar.position() > 0 {
                bar.finish_and_clear();
            }
        });
        let _working = working;
        work()
    })
}
