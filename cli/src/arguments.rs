//! The command line.

use clap::{Args, Parser, ValueEnum};
use std::ffi::OsString;
use std::path::PathBuf;
use trace_log::{DEFAULT_OUTPUT, OUTPUT_VARIABLE};

/// Traces the graphs and GPU dispatches of a HIP or SYCL program, and prints a summary
#[derive(Parser)]
#[command(
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true
)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
    #[command(flatten)]
    pub trace: Trace,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Show the graphs in a trace
    Report(Report),
}

#[derive(Args)]
pub struct Trace {
    /// The folder for the trace
    #[arg(short = 'd', long, value_name = "DIR", env = OUTPUT_VARIABLE, default_value = DEFAULT_OUTPUT)]
    pub output_directory: PathBuf,
    /// The program to trace, and its arguments
    #[arg(required = true, last = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct Report {
    /// The folder that holds the trace
    #[arg(value_name = "DIR", env = OUTPUT_VARIABLE, default_value = DEFAULT_OUTPUT)]
    pub trace: PathBuf,
    #[arg(long, value_enum, default_value_t = ReportFormat::Text)]
    pub format: ReportFormat,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}
