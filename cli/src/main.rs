//! The `dagprof` command.

mod arguments;
mod child;
mod collectors;
mod doctor;
mod domains;
mod exporting;
mod input_file;
mod installation;
mod jobs;
mod keeping;
mod keys;
mod manuals;
mod output;
mod ranks;
mod reading;
mod recording;
mod refusals;
mod reporting;
mod runs;
mod sealing;
mod statistics;
mod top;
mod tracing;
mod window;
mod witness;

use anyhow::Result;
use arguments::{Arguments, Subcommand};
use clap::Parser;
use std::process::ExitCode;

fn main() -> ExitCode {
    // A replay has exit codes of its own, also for wrong usage.
    if std::env::args_os().nth(1).is_some_and(|word| word == "replay") {
        return playback::main(
            ["dagprof replay".into()].into_iter().chain(std::env::args_os().skip(2)),
        );
    }
    run().unwrap_or_else(|error| {
        if output::is_broken_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        output::say(format_args!("{error:#}"));
        error
            .downcast_ref::<child::CannotRun>()
            .map_or(ExitCode::FAILURE, child::CannotRun::exit_code)
    })
}

fn run() -> Result<ExitCode> {
    let words = refusals::refuse(std::env::args_os().collect())?;
    let Arguments { subcommand, trace, .. } = Arguments::parse_from(&words);
    match (subcommand, &trace.input) {
        (Some(Subcommand::Report(report)), _) => {
            reporting::report(&report).map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Diff(diff)), _) => Ok(reporting::diff(&diff)),
        (Some(Subcommand::Convert(convert)), _) => {
            exporting::convert(&convert).map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Top(top)), _) => top::run(&top).map(|()| ExitCode::SUCCESS),
        (Some(Subcommand::Seal { trace }), _) => sealing::run(&trace).map(|()| ExitCode::SUCCESS),
        (Some(Subcommand::Replay(options)), _) => Ok(playback::perform(*options)),
        (Some(Subcommand::Extract(wanted)), _) => {
            playback::extract(&wanted).map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Doctor { run_graph: true, .. }), _) => {
            doctor::run_graph().map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Doctor { run_workload: Some(gpu), .. }), _) => {
            doctor::run_workload(gpu).map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Doctor { run_cuda_workload: Some(gpu), .. }), _) => {
            doctor::run_cuda_workload(gpu).map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Doctor { check, .. }), _) => doctor::run(check),
        (Some(Subcommand::Completions(which)), _) => {
            manuals::complete(&which).map(|()| ExitCode::SUCCESS)
        }
        (Some(Subcommand::Man { folder }), _) => {
            manuals::write_man_pages(&folder).map(|()| ExitCode::SUCCESS)
        }
        (None, Some(input)) => tracing::run(&jobs::read(input, &words)?),
        (None, None) => tracing::run(&[trace]),
    }
}
