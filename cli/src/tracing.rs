//! `dagprof -- PROGRAM`.

use crate::arguments::{self, LogLevel};
use crate::exporting::{self, Job};
use crate::output::{say, shell_word, show, style_for};
use crate::{child, collectors, installation, keeping, keys, reading, recording, sealing};
use anyhow::{Context, Result, ensure};
use export::Domain;
use graph_model::{Origin, Trace};
use report::{Detail, TextOptions};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};
use trace_log::openmp::{CATEGORIES_VARIABLE, OPTIONAL_VARIABLE};
use trace_log::{
    BOUND_VARIABLE, DEFAULT_OUTPUT, EXTRAS_VARIABLE, Extra, LogWriter, OUTPUT_VARIABLE,
    PERIODS_VARIABLE, RUN_VARIABLE, Rank,
};

/// What every trace holds, and so what is exported if no flag says.
const DEFAULT_DOMAINS: [Domain; 4] =
    [Domain::Kernels, Domain::Copies, Domain::Launches, Domain::Markers];

/// One run of the program, checked and ready to start.
struct Run<'a> {
    arguments: &'a arguments::Trace,
    command: Command,
    id: u64,
    log_folder: PathBuf,
    /// Those made for this run, innermost first.
    new_folders: Vec<PathBuf>,
    subfolder: PathBuf,
}

/// Runs the program once for each set of arguments. The last status that is a failure counts.
pub fn run(passes: &[arguments::Trace]) -> Result<ExitCode> {
    let are_traced: Vec<_> =
        passes.iter().map(|pass| pass.ranks.includes_this_one()).collect::<Result<_>>()?;
    if let ([only], [false]) = (passes, &are_traced[..]) {
        let mut command = command_of(only);
        if only.ranks.mpi_world_rank_variable.is_some() {
            trace_log::NAMING_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
        }
        return Err(child::replace_with(&mut command).into());
    }
    let subfolder =
        |number| if passes.len() > 1 { format!("pass_{number}").into() } else { PathBuf::new() };
    let runs: Vec<_> = (1..)
        .zip(passes)
        .zip(are_traced)
        .map(|((number, pass), is_traced)| {
            is_traced.then(|| Run::prepare(pass, subfolder(number))).transpose()
        })
        .collect::<Result<_>>()?;
    let mut outcome = ExitStatus::default();
    for (run, pass) in runs.into_iter().zip(passes) {
        let status = match run {
            Some(mut run) => run.perform()?,
            None => child::run(&mut command_of(pass))?,
        };
        outcome = if status.success() { outcome } else { status };
        if status.code().is_none() {
            break;
        }
    }
    Ok(child::end_like(outcome))
}

fn command_of(arguments: &arguments::Trace) -> Command {
    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]);
    command
}

impl<'a> Run<'a> {
    fn prepare(arguments: &'a arguments::Trace, subfolder: PathBuf) -> Result<Self> {
        let words = arguments.command.iter().map(|word| word.to_string_lossy().into()).collect();
        let origin = Origin {
            command: words,
            parent_pid: std::process::id(),
            ..Origin::of_this_process("")
        };
        keys::expand(arguments.output.name(), &origin)?;
        let named = arguments
            .output
            .output_directory
            .as_ref()
            .map(|pattern| keys::known_start(pattern, &origin))
            .transpose()?;
        let candidates = [named, env::var_os(OUTPUT_VARIABLE).map(Into::into)];
        let folder = candidates
            .into_iter()
            .flatten()
            .find(|folder| folder != Path::new(""))
            .unwrap_or(DEFAULT_OUTPUT.into());

        let command = command_of(arguments);
        let log_folder = folder.join(&subfolder).components().collect();
        let mut run = Self {
            arguments,
            command,
            id: fastrand::u64(1..),
            log_folder,
            new_folders: Vec::new(),
            subfolder,
        };
        run.set_variables()?;
        run.make_writable(&run.log_folder.clone())?;
        if let Some(root) = run.archive() {
            recording::prepare(root, &mut run.command)?;
        }
        Ok(run)
    }

    fn archive(&self) -> Option<&'a Path> {
        self.arguments.record.as_deref().filter(|root| !root.is_empty()).map(Path::new)
    }

    fn make_writable(&mut self, folder: &Path) -> Result<()> {
        self.new_folders
            .extend(folder.ancestors().take_while(|folder| !folder.exists()).map(Into::into));
        let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        probe.map(drop).with_context(|| format!("cannot write to {}", folder.display()))
    }

    fn set_variables(&mut self) -> Result<()> {
        let (arguments, command) = (self.arguments, &mut self.command);
        for library in arguments.preload.iter().filter(|library| !library.is_empty()).map(Path::new)
        {
            // A bare name is for the loader to find, unless it is here.
            if library.exists() {
                collectors::preload(command, &std::path::absolute(library)?);
            } else {
                ensure!(
                    library.components().count() == 1,
                    "cannot preload {}: there is no such file",
                    library.display()
                );
                collectors::preload(command, library);
            }
        }
        let wants_openmp =
            arguments.domains.chosen().map(|domains| domains.contains(&Domain::OpenMp));
        match arguments.keep {
            // Only HIP's and CUDA's events can be dropped.
            Some(bound) => {
                collectors::load_for_gpus(command.env(BOUND_VARIABLE, bound.bytes().to_string()))?
            }
            None => collectors::load_into(command, wants_openmp != Some(false))?,
        }
        if let Some(tool) = collectors::other_cuda_tool(command) {
            say(format_args!(
                "CUDA serves one tool at a time, so dagprof leaves it to the other ({tool})"
            ));
        }
        if wants_openmp == Some(true) {
            let inherited =
                || env::var("ROCPROF_OMPT_TRACE_OPERATIONS").ok().filter(|words| !words.is_empty());
            let listed = arguments
                .domains
                .ompt_trace
                .as_ref()
                .map(|words| words.join(","))
                .filter(|operation| operation != "all");
            command.env(CATEGORIES_VARIABLE, listed.or_else(inherited).unwrap_or("all".into()));
            if arguments.domains.ompt_trace.is_none() {
                command.env(OPTIONAL_VARIABLE, "1");
            }
        }
        command
            .env(OUTPUT_VARIABLE, std::path::absolute(&self.log_folder)?)
            .env(RUN_VARIABLE, self.id.to_string());

        if arguments.domains.chosen().is_some() {
            let mut extras = arguments.domains.extras().unwrap_or_default();
            extras.extend(arguments.output.shows_arguments().then_some(Extra::Arguments));
            let named = Extra::NAMED.iter().filter(|(_, extra)| extras.contains(extra));
            command.env(EXTRAS_VARIABLE, Vec::from_iter(named.map(|&(name, _)| name)).join(","));
        }
        if arguments.domains.kokkos_trace == Some(true) {
            collectors::load_into_kokkos(command)?;
        }
        if let Some(detail) = arguments.graph_detail {
            command.env(trace_log::DETAIL_VARIABLE, detail.to_string());
        }
        if arguments.selected_regions == Some(true) {
            let nests = arguments.selected_regions_ref_count == Some(true);
            command.env(trace_log::REGIONS_VARIABLE, if nests { "nested" } else { "selected" });
        }
        let ns = |time: f64| (time * arguments.collection_period_unit.ns()) as u64;
        let periods: Vec<_> = arguments
            .collection_period
            .iter()
            .map(|period| {
                format!("{}:{}:{}", ns(period.delay), ns(period.duration), period.repeats)
            })
            .collect();
        if !periods.is_empty() {
            command.env(PERIODS_VARIABLE, periods.join(","));
        }
        Ok(())
    }

    fn perform(&mut self) -> Result<ExitStatus> {
        if self.arguments.log_level > LogLevel::Info {
            for (name, value) in self.command.get_envs() {
                say(format_args!(
                    "{}={}",
                    name.display(),
                    shell_word(value.unwrap_or_default().as_ref())
                ));
            }
        }
        let status = match self.arguments.keep {
            Some(bound) => {
                keeping::during(&self.log_folder, self.id, bound, || child::run(&mut self.command))
            }
            None => child::run(&mut self.command),
        }?;
        // From here on the program's status is what counts, whatever happens to the output.
        if let Err(error) = self.conclude() {
            say(format_args!("{error:#}; the trace is still in {}", self.log_folder.display()));
        }
        if let Some(root) = self.archive() {
            recording::conclude(root, self.arguments.log_level >= LogLevel::Info);
        }
        Ok(status)
    }

    fn conclude(&self) -> Result<()> {
        if !self.log_folder.exists() {
            say(format_args!(
                "{} was removed during the run, and any trace with it",
                self.log_folder.display()
            ));
            return Ok(());
        }
        // The trace is whole without it, so the summary goes on.
        if let Ok(trace) = Trace::open_run(&self.log_folder, self.id)
            && let Err(error) = sealing::seal_logs(&trace)
        {
            say(format_args!("{error:#}; a report will need the program's files for its lines"));
        }
        let trace = match Trace::open_run(&self.log_folder, self.id) {
            Err(graph_model::Error::NoTrace { .. }) => {
                Trace { processes: Vec::new(), unreadable: Vec::new() }
            }
            trace => trace?,
        };
        if trace.processes.is_empty() {
            let folder = &self.log_folder;
            let trial = tempfile::tempdir_in(folder)
                .and_then(|trial| LogWriter::create(trial.path(), &Origin::default()));
            if let Some(error) = trial.err().filter(|_| folder.exists()) {
                say(format_args!(
                    "nothing was traced: no log can be written in {}: {error}",
                    folder.display()
                ));
                return Ok(());
            }
            say(
                "nothing was traced: the program did not use HIP, ROCr, CUDA, SYCL, or OpenMP with OMPT",
            );
            let cuda = installation::collectors_folder()?.join(installation::CUDA);
            if !cuda.is_file() {
                say(format_args!("CUDA could not have been traced: {} is missing", cuda.display()));
            }
            if self.arguments.keep.is_some() {
                say("with --keep, only HIP, ROCr and CUDA are traced");
            } else if self
                .arguments
                .domains
                .chosen()
                .is_none_or(|chosen| chosen.contains(&Domain::OpenMp))
            {
                say("GCC's libgomp has no OMPT: for such a program, add --preload libomp.so.5");
            }
            return Ok(());
        }
        let (output, is_talkative) =
            (&self.arguments.output, self.arguments.log_level >= LogLevel::Info);
        let domains = self
            .arguments
            .domains
            .chosen()
            .or_else(|| output.asks_for_anything().then(|| DEFAULT_DOMAINS.into()));
        let mut text = Vec::new();
        let report = if let Some(domains) = domains {
            let is_one_of_many =
                Rank::of_this_process().is_some_and(|rank| rank.job_size != Some(1));
            let job = Job {
                adds_database: domains.contains(&Domain::OpenMp),
                renames_kernels: self.arguments.domains.kokkos_trace == Some(true),
                output,
                domains,
                default_folder: ".".as_ref(),
                subfolder: &self.subfolder,
                is_one_of_many,
            };
            let (report, files) = job.run(&trace)?;
            exporting::announce(if is_talkative { &files } else { &[] });
            text.extend(report.completeness().bytes());
            report
        } else {
            let report = reading::read(&trace)?;
            text.push(b'\n');
            let style = style_for(&std::io::stderr());
            report::write_text(
                &report,
                TextOptions { detail: Detail::Summary, style, group_by: None },
                &mut text,
            )?;
            report
        };
        if is_talkative {
            show(&text);
            say(format_args!(
                "for the whole report: dagprof report {}",
                shell_word(&self.log_folder)
            ));
        } else if !report.is_whole() {
            show(report.completeness().as_bytes());
        }
        Ok(())
    }
}

impl Drop for Run<'_> {
    /// Removing a folder succeeds only if nothing was written to it.
    fn drop(&mut self) {
        let _ = self.new_folders.iter().try_for_each(fs::remove_dir);
    }
}
