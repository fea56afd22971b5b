//! The command line. Tracing flags have rocprofv3's spellings.

use crate::window::{Moment, parse_duration};
use clap::builder::BoolishValueParser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, Parser, ValueEnum};
use graph_model::Numbers;
use regex_lite::Regex;
use report::{Gated, Rules};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;
use trace_log::openmp::CATEGORIES;
use trace_log::{Bound, DEFAULT_OUTPUT, DETAIL_VARIABLE, GraphDetail, OUTPUT_VARIABLE};

/// Traces the graphs and GPU dispatches of a HIP, CUDA, SYCL or OpenMP program, and prints a summary.
/// With rocprofv3's tracing flags, it writes rocprofv3's files
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true, args_override_self = true, mut_args = take_optional_truth)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
    #[command(flatten)]
    pub trace: Trace,
    /// rocprofv3's short form of --version
    #[arg(short = 'v', hide = true, action = clap::ArgAction::Version)]
    short_version: (),
}

/// A switch is on if it stands alone. As in rocprofv3, `false` may follow it.
fn take_optional_truth(argument: Arg) -> Arg {
    if argument.get_value_parser().type_id() != std::any::TypeId::of::<bool>() {
        return argument;
    }
    let parsed = argument
        .value_parser(BoolishValueParser::new())
        .value_name("BOOL")
        .hide_possible_values(true);
    parsed.num_args(0..=1).default_missing_value("true")
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Show the graphs in a trace, and say where their time goes
    Report(Report),
    /// Follow a program while it is traced
    Top(Top),
    /// Say what changed between two runs
    Diff(Diff),
    /// Write a trace in rocprofv3's formats, for Perfetto, or as Parquet
    #[command(mut_args = take_optional_truth)]
    Convert(Convert),
    /// Store source lines and checksums in logs that were written without dagprof at hand
    Seal {
        /// The folder that holds the trace
        #[arg(value_name = "DIR", env = OUTPUT_VARIABLE, default_value = DEFAULT_OUTPUT)]
        trace: PathBuf,
    },
    /// Replay a recorded HIP program, and compare its results
    Replay(Box<playback::Options>),
    /// Cut one graph launch out of a recording, as a small archive that replays alone
    Extract(playback::Extract),
    /// Name the runtimes on this machine, say what would stop tracing, and try it on the GPU
    Doctor {
        /// Compare traced and untraced runs on each GPU, and print a block for a bug report
        #[arg(long)]
        check: bool,
        /// The self-check's traced side
        #[arg(long, hide = true)]
        run_graph: bool,
        /// What --check runs on this GPU
        #[arg(long, hide = true, value_name = "GPU")]
        run_workload: Option<i32>,
        /// The same for CUDA
        #[arg(long, hide = true, value_name = "GPU")]
        run_cuda_workload: Option<u32>,
    },
    /// Print a shell's completion script
    Completions(Completions),
    /// Write the man pages into a folder
    Man { folder: PathBuf },
}

#[derive(Args)]
pub struct Completions {
    pub shell: clap_complete::Shell,
    /// For hrr-playback
    #[arg(long)]
    pub playback: bool,
}

#[derive(Args)]
pub struct Trace {
    /// Read flags from a JSON or YAML file, and run the program once for each of its jobs
    #[arg(short, long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub domains: Domains,
    /// Collect only for DURATION after each DELAY; 0 repeats is without end
    #[arg(short = 'P', long, num_args = 1.., value_name = "DELAY:DURATION:REPEATS", value_parser = Period::parse)]
    #[arg(help_heading = "Running")]
    pub collection_period: Vec<Period>,
    #[arg(long, value_enum, ignore_case = true, default_value_t = Unit::Sec, value_name = "UNIT")]
    #[arg(help_heading = "Running")]
    pub collection_period_unit: Unit,
    /// Collect only from each roctxProfilerResume to the next roctxProfilerPause
    #[arg(long, help_heading = "Running")]
    pub selected_regions: Option<bool>,
    /// Let those regions nest, so that only the outermost pause ends one
    #[arg(long, help_heading = "Running")]
    pub selected_regions_ref_count: Option<bool>,
    /// Time a graph's `nodes`, only each whole `launch`, the nodes of every Nth (`sample:N`), or of a
    /// few (`auto`) [default: auto for CUDA, nodes for HIP]
    #[arg(long, value_name = "DETAIL", env = DETAIL_VARIABLE, help_heading = "Running")]
    pub graph_detail: Option<GraphDetail>,
    /// Keep each process's trace within this size, as in 500M: old events go, and totals stay
    #[arg(long, value_name = "SIZE", value_parser = crate::keeping::parse_bound, help_heading = "Running")]
    #[arg(conflicts_with = "ompt_trace")]
    pub keep: Option<Bound>,
    /// Also record the program's HIP calls and data in this folder, for `dagprof replay`
    #[arg(long, value_name = "ARCHIVE", env = archive::CAPTURE_VARIABLE, help_heading = "Running")]
    pub record: Option<OsString>,
    /// Load these libraries into the program, before dagprof's
    #[arg(long, num_args = 0.., value_name = "LIBRARY", env = "ROCPROF_PRELOAD", value_delimiter = ':')]
    #[arg(help_heading = "Running")]
    pub preload: Vec<OsString>,
    /// `warning` and below say only what is wrong; `env` also lists the variables that dagprof sets
    #[arg(long, value_enum, ignore_case = true, default_value_t = LogLevel::Info, value_name = "LEVEL")]
    #[arg(help_heading = "Running")]
    pub log_level: LogLevel,
    #[command(flatten)]
    pub ranks: Ranks,
    #[command(flatten)]
    pub needless: Needless,
    /// The program to trace, and its arguments
    #[arg(required = true, last = true, value_name = "PROGRAM", help_heading = "Running")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
#[command(next_help_heading = "What to export")]
pub struct Domains {
    /// Everything below, except Kokkos and PyTorch
    #[arg(short, long)]
    pub sys_trace: Option<bool>,
    /// The same, without ROCr's calls and those of HIP's compiler
    #[arg(short, long)]
    pub runtime_trace: Option<bool>,
    /// Both of the next two
    #[arg(long)]
    pub hip_trace: Option<bool>,
    /// The calls that HIP's compiler inserts
    #[arg(long)]
    pub hip_compiler_trace: Option<bool>,
    /// HIP calls, and both of the next two
    #[arg(long)]
    pub hip_runtime_trace: Option<bool>,
    /// Graph launches
    #[arg(long)]
    pub hip_graph_trace: Option<bool>,
    /// The barriers that record events, and that wait for them
    #[arg(long)]
    pub hip_event_trace: Option<bool>,
    /// ROCr's calls: all of the next four
    #[arg(long)]
    pub hsa_trace: Option<bool>,
    /// Those of the HSA standard
    #[arg(long)]
    pub hsa_core_trace: Option<bool>,
    /// Those of AMD's extension
    #[arg(long)]
    pub hsa_amd_trace: Option<bool>,
    /// Those for images
    #[arg(long)]
    pub hsa_image_trace: Option<bool>,
    /// Those of the finalizer
    #[arg(long)]
    pub hsa_finalizer_trace: Option<bool>,
    /// RCCL's calls
    #[arg(long)]
    pub rccl_trace: Option<bool>,
    /// Kokkos's regions as ranges, and its labels as the names of kernels and nodes
    #[arg(long)]
    pub kokkos_trace: Option<bool>,
    /// PyTorch's operators and record_function names, as ranges
    #[arg(long)]
    pub pytorch_trace: Option<bool>,
    /// The memory that queues get for their kernels' private variables
    #[arg(long)]
    pub scratch_memory_trace: Option<bool>,
    /// Kernel dispatches
    #[arg(long)]
    pub kernel_trace: Option<bool>,
    /// Copies on the DMA engines
    #[arg(long)]
    pub memory_copy_trace: Option<bool>,
    /// Allocations and releases
    #[arg(long)]
    pub memory_allocation_trace: Option<bool>,
    /// ROCTx marks and ranges
    #[arg(long)]
    pub marker_trace: Option<bool>,
    /// OpenMP's events: all, or those of thread, parallel, task, sync, mutex, target, device, error
    #[arg(long, num_args = 0.., value_delimiter = ',', default_missing_value = "all", value_name = "CATEGORY", value_parser = parse_category)]
    pub ompt_trace: Option<Vec<&'static str>>,
}

/// `false` is the empty category.
fn parse_category(word: &str) -> Result<&'static str, String> {
    let word = word.trim().to_lowercase();
    match &*word {
        "true" | "yes" | "on" | "y" | "t" | "1" => Ok("all"),
        "false" | "no" | "off" | "n" | "f" | "0" => Ok(""),
        _ => CATEGORIES
            .into_iter()
            .find(|known| *known == word)
            .ok_or_else(|| format!("expected {}", CATEGORIES.join(", "))),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Under MPI")]
pub struct Ranks {
    /// Trace only these, as in 0-3,8. The others run untouched
    #[arg(long, value_name = "LIST")]
    pub profile_mpi_ranks: Option<Numbers>,
    /// For a launcher other than Open MPI, MPICH or Slurm: the variable that holds the rank
    #[arg(long, value_name = "NAME", requires = "mpi_world_size_variable")]
    pub mpi_world_rank_variable: Option<String>,
    /// And the one that holds their number
    #[arg(long, value_name = "NAME", requires = "mpi_world_rank_variable")]
    pub mpi_world_size_variable: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The folder for the output. It may hold keys such as %rank%
    #[arg(short = 'd', long, value_name = "DIR", env = "ROCPROF_OUTPUT_PATH")]
    pub output_directory: Option<OsString>,
    /// The start of each file's name [default: %hostname%/%pid%]
    #[arg(short, long, value_name = "NAME", env = "ROCPROF_OUTPUT_FILE_NAME")]
    pub output_file: Option<OsString>,
    /// [default: rocpd]
    #[arg(short = 'f', long, num_args = 1.., value_delimiter = ',', value_enum, ignore_case = true, value_name = "FORMAT")]
    pub output_format: Vec<OutputFormat>,
    /// Add statistics by name to CSV and JSON
    #[arg(long)]
    pub stats: Option<bool>,
    /// Print those statistics
    #[arg(short = 'S', long)]
    pub summary: Option<bool>,
    /// The same, in one table for each kind of row
    #[arg(short = 'D', long)]
    pub summary_per_domain: Option<bool>,
    /// The same, in one table for the kinds that each expression matches, as in 'KERNEL_DISPATCH|MEMORY_COPY'
    #[arg(long, num_args = 1.., value_name = "REGEX", value_parser = parse_group)]
    pub summary_groups: Vec<Regex>,
    #[arg(short = 'u', long, value_enum, ignore_case = true, default_value_t = Unit::Nsec, value_name = "UNIT")]
    pub summary_units: Unit,
    /// `stderr`, `stdout`, or the end of a file's name
    #[arg(long, default_value = "stderr", value_name = "NAME")]
    pub summary_output_file: String,
    /// Leave kernel names mangled
    #[arg(short = 'M', long)]
    pub mangled_kernels: Option<bool>,
    /// Leave out namespaces, template arguments and parameters
    #[arg(short = 'T', long)]
    pub truncate_kernels: Option<bool>,
    /// Name a kernel after the ROCTx range around it
    #[arg(long)]
    pub kernel_rename: Option<bool>,
}

/// It must match the whole of a name.
fn parse_group(expression: &str) -> Result<Regex, regex_lite::Error> {
    Regex::new(expression).and_then(|_| Regex::new(&format!("^(?:{expression})$")))
}

/// Flags that tune what dagprof does not have: it preloads no ROCTx library, installs no signal
/// handler, and writes Perfetto's file without a buffer.
#[derive(Args)]
pub struct Needless {
    #[arg(long, hide = true)]
    suppress_marker_preload: Option<bool>,
    #[arg(long, hide = true)]
    disable_signal_handlers: Option<bool>,
    #[arg(long, hide = true, aliases = ["perfetto-buffer-fill-policy", "perfetto-shmem-size-hint"])]
    perfetto_buffer_size: Vec<String>,
    // `system` would send the trace to Perfetto's daemon, and not to a file.
    #[arg(long, hide = true, value_parser = ["inprocess"])]
    perfetto_backend: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OutputFormat {
    Csv,
    Json,
    Rocpd,
    Pftrace,
    Parquet,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, ValueEnum)]
pub enum LogLevel {
    Fatal,
    Error,
    Warning,
    Info,
    Trace,
    Config,
    Env,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Unit {
    Hour,
    Min,
    Sec,
    Msec,
    Usec,
    Nsec,
}

impl Unit {
    pub fn ns(self) -> f64 {
        match self {
            Self::Hour => 3600e9,
            Self::Min => 60e9,
            Self::Sec => 1e9,
            Self::Msec => 1e6,
            Self::Usec => 1e3,
            Self::Nsec => 1.0,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Period {
    pub delay: f64,
    pub duration: f64,
    pub repeats: u64,
}

impl Period {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let time = |part: &str| {
            part.trim().parse().ok().filter(|time: &f64| time.is_finite() && *time >= 0.0)
        };
        let period = || {
            let [delay, duration, repeats] = Vec::from_iter(text.split(':'))[..] else {
                return None;
            };
            Some(Self {
                delay: time(delay)?,
                duration: time(duration).filter(|&time| time > 0.0)?,
                repeats: repeats.trim().parse().ok()?,
            })
        };
        period().ok_or(
            "expected a delay, a duration above 0 and a whole number of repeats, as in 10:5:3",
        )
    }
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
    /// The rows of the tables [default: nodes, with each large repeated block once]
    #[arg(long, value_enum, value_name = "WHAT")]
    pub group_by: Option<Rows>,
    #[command(flatten)]
    pub part: Part,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Html,
    Dot,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Rows {
    Node,
    Kernel,
    Source,
    Range,
    /// A tree of PyTorch's modules
    Module,
    /// PyTorch's operators, and their shapes
    #[value(alias = "operator")]
    Op,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing a part (a LIST is like 0-3,7)")]
pub struct Part {
    /// One run by its number, counted from 1 as they began, or `all` [default: the newest]
    #[arg(long, value_name = "RUN", value_parser = RunChoice::parse)]
    pub run: Option<RunChoice>,
    /// Each graph numbers its launches from 0
    #[arg(long, value_name = "LIST")]
    pub launches: Option<Numbers>,
    /// As numbered by the report with the same --rank
    #[arg(long, value_name = "LIST")]
    pub graph: Option<Numbers>,
    #[arg(long, value_name = "LIST")]
    pub rank: Option<Numbers>,
    /// Only work from this time on, as in 90 or 1.5s after the trace's start, or -2m before its end
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub from: Option<Moment>,
    /// Only work until this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub to: Option<Moment>,
    /// Take the program's own ranges or marks of this name as its steps
    #[arg(long, value_name = "NAME", conflicts_with_all = ["launches", "graph"])]
    pub step_range: Option<String>,
}

#[derive(Args)]
pub struct Top {
    /// The folder that holds the trace
    #[arg(value_name = "DIR", env = OUTPUT_VARIABLE, default_value = DEFAULT_OUTPUT)]
    pub trace: PathBuf,
    /// The time between two views
    #[arg(long, value_name = "TIME", default_value = "1s", value_parser = parse_duration)]
    pub interval: Duration,
    /// Each view is of this much of the latest work
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    pub window: Duration,
    /// Stop after so many views [default: when the program has ended]
    #[arg(long, value_name = "N")]
    pub count: Option<std::num::NonZeroU64>,
    /// As for `report`
    #[arg(long, value_name = "NAME")]
    pub step_range: Option<String>,
}

#[derive(Clone, Copy)]
pub enum RunChoice {
    Newest,
    BeforeNewest,
    Number(usize),
    All,
}

impl RunChoice {
    fn parse(text: &str) -> Result<Self, &'static str> {
        match &*text.trim().to_lowercase() {
            "all" => Ok(Self::All),
            "newest" | "latest" | "last" => Ok(Self::Newest),
            number => number
                .parse()
                .map(Self::Number)
                .map_err(|_| "expected a run's number, newest or all"),
        }
    }
}

#[derive(Args)]
pub struct Diff {
    /// The folder that holds the earlier trace
    pub old: PathBuf,
    pub new: PathBuf,
    /// As --run does for NEW. If OLD and NEW are one folder, the default is the run before NEW's
    #[arg(long, value_name = "RUN", value_parser = RunChoice::parse)]
    pub old_run: Option<RunChoice>,
    /// Exit with 1 if the new run is slower by more than this, and with 2 if that cannot be ruled out
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    pub fail_above: Option<f64>,
    /// Judge only these [default: all]
    #[arg(long, value_name = "WHAT", value_delimiter = ',', requires = "fail_above", value_parser = gated())]
    pub gate: Vec<Gated>,
    /// Let the work with this name, or from this FILE:LINE, change. It may be repeated
    #[arg(long, value_name = "NAME", requires = "fail_above")]
    pub accept: Vec<String>,
    /// By how much waits for the host may differ between runs of one program
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, default_value_t = Rules::default().host_noise_percent)]
    pub host_noise: f64,
    #[arg(long, value_enum, default_value_t = DiffFormat::Text)]
    pub format: DiffFormat,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub part: Part,
}

fn gated() -> impl TypedValueParser<Value = Gated> {
    let named = |name: String| Gated::ALL.into_iter().find(|gated| gated.name() == name);
    PossibleValuesParser::new(Gated::ALL.map(Gated::name))
        .try_map(move |name| named(name).ok_or("unknown"))
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').trim().parse().ok();
    number
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
        .ok_or("expected a number from 0 up, as in 10 or 2.5")
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Json,
    Html,
    Markdown,
}

#[derive(Args)]
pub struct Convert {
    /// The folder that holds the trace. The output goes there too, unless -d names another
    #[arg(value_name = "DIR", env = OUTPUT_VARIABLE, default_value = DEFAULT_OUTPUT)]
    pub trace: PathBuf,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub part: Part,
}
