//! `dagprof top`: the summary of a running program's latest work, again and again.

use crate::arguments::Top;
use crate::output::style_for;
use crate::reading::{patiently, read};
use crate::window::ns;
use anyhow::{Context, Result};
use graph_model::{Age, Span, Trace, drop_events};
use report::{Detail, Report, TextOptions};
use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Instant;
use trace_log::{Kept, LogReader};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// By log, what stands for its events before the window, so that each view reads only new ones.
#[derive(Default)]
struct Earlier(HashMap<PathBuf, Kept>);

impl Earlier {
    fn pass_over(&mut self, log: &mut LogReader, time: u64) {
        // A bounded log is short anyway, and one of another runtime is read whole.
        if log.bound.is_some() || !["hip", "cuda"].contains(&&*log.origin.collector) {
            return;
        }
        self.0.get(&log.path).cloned().into_iter().for_each(|kept| log.continue_from(kept));
        while let Ok(Some(kept)) = drop_events(log, Age::BeforeTime(time)) {
            self.0.insert(log.path.clone(), kept.clone());
            log.continue_from(kept);
        }
    }

    fn view(&mut self, arguments: &Top) -> Result<Report> {
        let mut trace = Trace::open(&arguments.trace)?;
        trace.runs().last().inspect(|newest| trace.keep_only(newest));
        for logs in &mut trace.processes {
            if let Some(log) = logs.only_log()
                && let Some(&(time, _)) = log.unread_chunks().last()
            {
                self.pass_over(log, time.saturating_sub(ns(arguments.window)));
            }
            let (_, end) = logs.extent()?;
            logs.selection.limit_to(Span { start: end.saturating_sub(ns(arguments.window)), end });
            arguments.step_range.iter().for_each(|name| logs.selection.take_steps_from(name));
        }
        let mut report = read(&trace)?;
        report.processes.iter_mut().for_each(|process| process.dropped_until = None);
        Ok(report)
    }
}

pub fn run(arguments: &Top) -> Result<()> {
    let mut earlier = Earlier::default();
    for shown in 1.. {
        let (began, report) = (Instant::now(), patiently(|| earlier.view(arguments))?);
        let is_running =
            report.processes.iter().any(|own| own.state == graph_model::WriterState::Running);
        let length = report.processes.iter().map(|own| own.span.duration()).max().unwrap_or(0);
        let before = if io::stdout().is_terminal() {
            CLEAR_SCREEN
        } else if shown > 1 {
            "\n"
        } else {
            ""
        };
        let mut text = Vec::from(before);
        let (state, window) = (if is_running { "Running" } else { "Ended" }, arguments.window);
        writeln!(
            text,
            "{state}, after {:.1} s. This is its last {window:?} of work.",
            length as f64 / 1e9
        )?;
        let options = TextOptions {
            detail: Detail::Summary,
            style: style_for(&io::stdout()),
            group_by: None,
        };
        report::write_text(&report, options, &mut text)?;
        io::stdout().write_all(&text).context("cannot write the view")?;
        if !is_running || arguments.count.is_some_and(|count| shown >= count.get()) {
            break;
        }
        // Reading takes at most half a core from the program.
        std::thread::sleep(arguments.interval.saturating_sub(began.elapsed()).max(began.elapsed()));
    }
    Ok(())
}
