//! `dagprof -- PROGRAM`.

use crate::output::{say, shell_word, show};
use crate::{arguments, child, collectors, reporting};
use anyhow::{Context, Result};
use graph_model::Trace;
use report::Detail;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use trace_log::{OUTPUT_VARIABLE, RUN_VARIABLE};

pub fn run(arguments: &arguments::Trace) -> Result<ExitCode> {
    let folder = &arguments.output_directory;
    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]);
    collectors::load_into(&mut command)?;

    let is_new_folder = !folder.exists();
    let writable = fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder))
        .and_then(|_| std::path::absolute(folder));
    let run = fastrand::u64(1..);
    command.env(
        OUTPUT_VARIABLE,
        writable.with_context(|| format!("cannot write to {}", folder.display()))?,
    );
    command.env(RUN_VARIABLE, run.to_string());

    let status = child::run(&mut command);
    // From here on the program's status is what counts, whatever happens to the summary.
    if status.is_ok()
        && let Err(error) = summarise(folder, run)
    {
        say(format_args!("{error:#}"));
    }
    if is_new_folder {
        // Succeeds only if nothing was written.
        let _ = fs::remove_dir(folder);
    }
    Ok(child::end_like(status?))
}

/// The folder may also hold earlier runs, and other ranks.
fn summarise(folder: &Path, run: u64) -> Result<()> {
    let mut trace = match Trace::open(folder) {
        Err(graph_model::Error::NoTrace { .. }) => {
            Trace { processes: Vec::new(), unreadable: Vec::new() }
        }
        trace => trace?,
    };
    trace.processes.retain(|process| process.origin().run == run);
    if trace.processes.is_empty() {
        say("nothing was traced: the program did not use HIP, ROCr or SYCL");
        return Ok(());
    }
    let mut summary = b"\n".to_vec();
    report::write_text(&reporting::read(&trace)?, Detail::Summary, &mut summary)?;
    show(&summary);
    say(format_args!("for the whole report: dagprof report {}", shell_word(folder)));
    Ok(())
}
