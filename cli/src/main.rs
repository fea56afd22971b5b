//! The `dagprof` command.

mod arguments;
mod child;
mod collectors;
mod output;
mod reporting;
mod tracing;

use arguments::{Arguments, Subcommand};
use clap::Parser;
use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let result = match arguments.subcommand {
        Some(Subcommand::Report(report)) => reporting::run(&report).map(|()| ExitCode::SUCCESS),
        None => tracing::run(&arguments.trace),
    };
    result.unwrap_or_else(|error| {
        // As when the output goes to `head`.
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        output::say(format_args!("{error:#}"));
        error
            .downcast_ref::<child::CannotRun>()
            .map_or(ExitCode::FAILURE, child::CannotRun::exit_code)
    })
}
