//! Stores source lines and checksums in logs: after a run, and for `dagprof seal`.

use crate::output::say;
use anyhow::{Context, Result};
use graph_model::Trace;
use rayon::prelude::*;
use std::path::Path;

/// Returns the logs that had to stay as they were.
pub fn seal_logs(trace: &Trace) -> Result<Vec<&Path>> {
    let paths = Vec::from_iter(trace.processes.iter().flat_map(|logs| logs.paths()));
    let seal = |path| {
        symbols::seal(path).with_context(|| {
            format!("cannot store source lines and checksums in {}", path.display())
        })
    };
    let results =
        Vec::from_par_iter(paths.par_iter().map(|&path| Ok((!seal(path)?).then_some(path))));
    results.into_iter().filter_map(Result::transpose).collect()
}

pub fn run(folder: &Path) -> Result<()> {
    let trace = Trace::open(folder)?;
    let unsealed = seal_logs(&trace)?;
    for path in &unsealed {
        say(format_args!(
            "left {} as it is: it is still being written, damaged, or of format version 1",
            path.display()
        ));
    }
    trace.unreadable.iter().for_each(say);
    let logs: usize = trace.processes.iter().map(|logs| logs.paths().count()).sum();
    say(format_args!("sealed {} of {} logs", logs - unsealed.len(), logs + trace.unreadable.len()));
    Ok(())
}
