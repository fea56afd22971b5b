//! The command line and the variables, in the spellings of AMD's `hrr-playback`.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, Parser, ValueEnum};
use std::path::PathBuf;

/// Replays a recorded HIP program, and compares what the GPU hands to the host
#[derive(Parser)]
#[command(name = "hrr-playback", version, arg_required_else_help = true)]
#[command(after_help = "Exit status: 0 if it passes, 1 if not, 2 if it is stopped early")]
pub struct Options {
    /// The archive, or the folder of one of its processes
    pub archive: PathBuf,
    /// Describe the archive. This needs no GPU and no HIP
    #[arg(long)]
    pub info: bool,
    /// The same, and list every event
    #[arg(long)]
    pub events: bool,
    /// Give an end to an archive whose program died
    #[arg(long)]
    pub repair: bool,
    /// Print each event as it is replayed, and every mismatch
    #[arg(long)]
    pub verbose: bool,
    /// Give the wall time, and the GPU's time for kernels and graphs
    #[arg(long)]
    pub timing: bool,
    /// Always so: each recorded thread has its own
    #[arg(long)]
    pub multi_thread: bool,
    /// Let the threads run at the same time, in the recorded order only where they share something
    #[arg(long, conflicts_with_all = ["bisect", "skip_device_sync"])]
    pub concurrent: bool,
    /// Run the launch of an extracted archive this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    pub repeat: u64,
    /// Name the first launch and node whose results differ, between two replays or from the recording
    #[arg(long, conflicts_with = "kernel_filter")]
    pub bisect: bool,
    /// Set a variable for the replay that --bisect takes as right. That one also replaces no kernel
    #[arg(long, value_name = "NAME=VALUE", requires = "bisect", value_parser = parse_variable)]
    pub reference_env: Vec<(String, String)>,
    /// Outside graphs, launch only kernels whose name holds TEXT. Nothing is compared
    #[arg(long, value_name = "TEXT")]
    pub kernel_filter: Option<String>,
    /// Take the kernel NAME from this code object
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_replacement)]
    pub replace_kernel: Vec<(String, PathBuf)>,
    /// Put each wait off until host memory is written or compared
    #[arg(long)]
    pub skip_device_sync: bool,
    #[command(flatten)]
    pub watch: Watch,
    #[command(flatten)]
    pub memory: Memory,
    #[command(flatten)]
    pub comparison: Comparison,
}

#[derive(Args)]
#[command(next_help_heading = "Finding a fault or a hang")]
pub struct Watch {
    /// Wait for the device after each launch
    #[arg(long)]
    pub sync_after_launch: bool,
    /// Wait for it after each call, outside captures
    #[arg(long)]
    pub sync_after_event: bool,
    /// Stop if a call takes longer; 0 is no limit
    #[arg(long, env = "HIP_HRR_REPLAY_SYNC_WATCHDOG_MS", default_value_t = 0, value_name = "MS")]
    pub sync_watchdog_ms: u64,
    /// Print a line before each launch
    #[arg(long, env = "HIP_HRR_REPLAY_TRACE_KERNELS", value_parser = BoolishValueParser::new())]
    pub trace_kernels: bool,
    /// Print a line before and after each wait
    #[arg(long, env = "HIP_HRR_REPLAY_TRACE_SYNC", value_parser = BoolishValueParser::new())]
    pub trace_sync: bool,
    /// Print progress after every N launches
    #[arg(long, env = "HIP_HRR_REPLAY_PROGRESS_KERNELS", default_value_t = 0, value_name = "N")]
    pub progress_kernels: u64,
    /// Print progress this often
    #[arg(long, env = "HIP_HRR_REPLAY_PROGRESS_SECONDS", default_value_t = 0.0)]
    #[arg(value_name = "SECONDS", value_parser = parse_amount)]
    pub progress_seconds: f64,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Memory")]
pub struct Memory {
    /// Zero fresh allocations
    #[arg(long, env = "HIP_HRR_REPLAY_ZERO_INIT", default_value_t = true, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub zero_init: bool,
    /// Put memory to which data points at its recorded address. Otherwise the pointers are translated
    #[arg(long, default_value_t = true, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    pub recorded_addresses: bool,
    /// Make each hipMalloc this many times as large
    #[arg(long, env = "HIP_HRR_REPLAY_ALLOC_PAD_FACTOR", default_value_t = 1, value_name = "N")]
    pub alloc_pad_factor: u64,
    /// But pad to no more than this
    #[arg(long, env = "HIP_HRR_REPLAY_ALLOC_PAD_MAX", default_value_t = 1 << 30)]
    #[arg(value_name = "BYTES")]
    pub alloc_pad_max: u64,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Comparing, which is byte for byte unless a tolerance is given")]
pub struct Comparison {
    /// A number may be off by this much
    #[arg(long, env = "HIP_HRR_D2H_ATOL", value_name = "X", value_parser = parse_amount)]
    pub atol: Option<f64>,
    /// And by this share of its recorded value
    #[arg(long, env = "HIP_HRR_D2H_RTOL", value_name = "X", value_parser = parse_amount)]
    pub rtol: Option<f64>,
    /// What a tolerance takes the bytes for
    #[arg(long, value_enum, default_value_t = Element::F32)]
    pub element: Element,
    /// Ignore any tolerance
    #[arg(long, env = "HIP_HRR_D2H_EXACT", value_parser = BoolishValueParser::new())]
    pub exact: bool,
    /// Stop when more than this share of the buffers differs; 0 never stops
    #[arg(long, env = "HIP_HRR_REPLAY_DIVERGENCE_ABORT", default_value_t = 0.25)]
    #[arg(value_name = "SHARE", value_parser = parse_share)]
    pub divergence_abort: f64,
    /// But not before this many have been compared
    #[arg(long, env = "HIP_HRR_REPLAY_DIVERGENCE_MIN_SAMPLES", default_value_t = 64)]
    #[arg(value_name = "N")]
    pub divergence_min_samples: u64,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Element {
    F64,
    F32,
    F16,
    Bf16,
}

fn parse_amount(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("expected a number from 0 up")
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    parse_amount(text).ok().filter(|&share| share <= 1.0).ok_or("expected a number from 0 to 1")
}

fn parse_replacement(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, file)| !name.is_empty() && !file.is_empty());
    parts.map(|(name, file)| (name.into(), file.into())).ok_or("expected NAME=FILE")
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}
