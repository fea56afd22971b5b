//! Picks one of the runs that a folder holds, and says which.

use crate::arguments::RunChoice;
use crate::output::say;
use anyhow::{Result, bail};
use graph_model::{Run, Trace};
use std::path::Path;

const MOST_LISTED: usize = 20;

fn describe(run: &Run) -> String {
    let began = jiff::Timestamp::from_second((run.origin.started_unix_ns / 1_000_000_000) as i64);
    let command = String::from_iter(run.origin.command.join(" ").escape_debug().take(80));
    format!("{}, {command}", began.unwrap_or_default())
}

pub fn choose(trace: &mut Trace, choice: RunChoice, folder: &Path) -> Result<()> {
    let (runs, folder) = (trace.runs(), folder.display());
    let (count, number) = match choice {
        RunChoice::All => return Ok(()),
        RunChoice::Newest => (runs.len(), runs.len()),
        RunChoice::BeforeNewest => (runs.len(), (runs.len() - 1).max(1)),
        RunChoice::Number(number) => (runs.len(), number),
    };
    let Some(run) = number.checked_sub(1).and_then(|index| runs.get(index)) else {
        let listed = (1..).zip(&runs).skip(count.saturating_sub(MOST_LISTED));
        let lines = listed.map(|(number, run)| format!("\n  run {number}: {}", describe(run)));
        bail!("{folder} has no run {number}. It holds:{}", String::from_iter(lines));
    };
    if count > 1 {
        let which = if number == count { ", the newest" } else { "" };
        say(format_args!(
            "using run {number} of {count} in {folder}{which} ({}); --run picks another, or all",
            describe(run)
        ));
    }
    trace.keep_only(run);
    Ok(())
}
