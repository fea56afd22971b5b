//! Opens the chosen part of a trace, and shows progress while it is read.

use crate::arguments::{Part, RunChoice};
use crate::output::say;
use crate::runs;
use anyhow::{Result, ensure};
use graph_model::{Choice, Graph, Process, Trace};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use report::Report;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const MOST_IN_FULL: usize = 16;

pub fn open(path: &Path, part: &Part) -> Result<Trace> {
    open_run(path, part.run, part)
}

pub fn open_run(path: &Path, run: Option<RunChoice>, part: &Part) -> Result<Trace> {
    let mut trace = Trace::open(path)?;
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
    }
    process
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
