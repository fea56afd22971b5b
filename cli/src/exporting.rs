//! Writes a trace's files: at the end of a run, and for `dagprof convert`.

use crate::arguments::{Convert, Output, OutputFormat};
use crate::output::{say, show};
use crate::{keys, reading, statistics};
use anyhow::{Context, Result};
use export::{Domain, Format, KernelNames, Options};
use graph_model::{Origin, ProcessLogs, Trace};
use rayon::prelude::*;
use report::Report;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

const DEFAULT_NAME: &str = "%hostname%/%pid%";

impl Output {
    pub fn prints_statistics(&self) -> bool {
        self.summary == Some(true)
            || self.summary_per_domain == Some(true)
            || !self.summary_groups.is_empty()
    }

    pub fn asks_for_anything(&self) -> bool {
        self.output_file.is_some()
            || !self.output_format.is_empty()
            || self.stats == Some(true)
            || self.prints_statistics()
    }

    /// CSV and Parquet have no place for them.
    pub fn shows_arguments(&self) -> bool {
        let is_flat = |own: &OutputFormat| matches!(own, OutputFormat::Csv | OutputFormat::Parquet);
        self.output_format.is_empty() || !self.output_format.iter().all(is_flat)
    }

    fn options(&self, folder: &OsStr, domains: BTreeSet<Domain>, renames_kernels: bool) -> Options {
        let format = |format: &OutputFormat| match format {
            OutputFormat::Csv => Format::Csv,
            OutputFormat::Json => Format::Json,
            OutputFormat::Rocpd => Format::Rocpd,
            OutputFormat::Pftrace => Format::Perfetto,
            OutputFormat::Parquet => Format::Parquet,
        };
        let formats = if self.output_format.is_empty() {
            &[OutputFormat::Rocpd][..]
        } else {
            &self.output_format
        };
        Options {
            formats: formats.iter().map(format).collect(),
            domains,
            kernel_names: match (self.mangled_kernels, self.truncate_kernels) {
                (_, Some(true)) => KernelNames::Truncated,
                (Some(true), _) => KernelNames::Mangled,
                _ => KernelNames::Demangled,
            },
            rename_kernels: self.kernel_rename.unwrap_or(renames_kernels),
            statistics: self.stats == Some(true) || self.prints_statistics(),
            patterns: [folder, self.name()].map(|pattern| pattern.to_string_lossy().into()),
        }
    }

    pub fn name(&self) -> &OsStr {
        self.output_file.as_deref().unwrap_or(DEFAULT_NAME.as_ref())
    }
}

pub struct Job<'a> {
    pub output: &'a Output,
    pub domains: BTreeSet<Domain>,
    /// Used if `-d` is not given, and taken as it is.
    pub default_folder: &'a Path,
    /// Inside either.
    pub subfolder: &'a Path,
    /// Whether other ranks write their files at the same time, unknown to this one.
    pub is_one_of_many: bool,
    /// As rocprofv3 does for OMPT, whatever the formats.
    pub adds_database: bool,
    /// Whether kernels take their range's name unless `--kernel-rename` says otherwise.
    pub renames_kernels: bool,
}

impl Job<'_> {
    fn place(&self, origin: &Origin) -> Result<(PathBuf, PathBuf)> {
        let folder = self
            .output
            .output_directory
            .as_ref()
            .map_or(Ok(self.default_folder.into()), |pattern| keys::expand(pattern, origin))?;
        Ok((folder.join(self.subfolder), keys::expand(self.output.name(), origin)?))
    }

    /// A folder and a name that no other process of the trace or the job gets.
    fn own_place(
        &self,
        origin: &Origin,
        taken: &mut HashSet<PathBuf>,
    ) -> Result<(PathBuf, PathBuf)> {
        let (folder, name) = self.place(origin)?;
        let neighbour = Origin {
            rank: origin.rank.map(|rank| rank ^ 1),
            pid: origin.pid ^ 1,
            ..origin.clone()
        };
        let is_shared =
            self.is_one_of_many && self.place(&neighbour)? == (folder.clone(), name.clone());
        let mut name = name.into_os_string();
        if let Some(rank) = origin.rank.filter(|_| is_shared) {
            name.push(format!(".rank{rank}"));
        }
        while !taken.insert(folder.join(&name)) {
            name.push(format!(".{}", origin.pid));
        }
        Ok((folder, name.into()))
    }

    /// Returns what was read, and the files that were written.
    pub fn run(&self, trace: &Trace) -> Result<(Report, Vec<PathBuf>)> {
        reading::with_progress(trace, "Writing", || self.write_each(trace))
    }

    fn write_each<'t>(&self, trace: &'t Trace) -> Result<(Report, Vec<PathBuf>)> {
        let pattern =
            self.output.output_directory.as_deref().unwrap_or(self.default_folder.as_os_str());
        let mut options = self.output.options(pattern, self.domains.clone(), self.renames_kernels);
        options.formats.extend(self.adds_database.then_some(Format::Rocpd));
        let (mut report, mut files, mut taken) =
            (Report::for_trace(trace), Vec::new(), HashSet::new());
        // The plain name goes to the first process of the rank's latest run.
        let origins = trace.processes.iter().map(|logs| logs.origin());
        let latest: HashMap<_, _> = origins.map(|origin| (origin.rank, origin.run)).collect();
        let (newer, older): (Vec<_>, Vec<_>) = trace
            .processes
            .iter()
            .partition(|logs| logs.origin().run == latest[&logs.origin().rank]);
        let place = |logs: &'t ProcessLogs| Ok((logs, self.own_place(logs.origin(), &mut taken)?));
        let placed: Vec<_> = newer.into_iter().chain(older).map(place).collect::<Result<_>>()?;
        // A few at a time, so that a large job does not hold every process's detail.
        for some in placed.chunks(rayon::current_num_threads()) {
            let export = |(logs, (folder, name)): &(&ProcessLogs, (PathBuf, PathBuf))| {
                export::export(logs, folder, name, &options).map(|own| (own, folder.join(name)))
            };
            for (exported, prefix) in some.par_iter().map(export).collect::<Result<Vec<_>, _>>()? {
                files.extend(exported.files);
                if self.output.prints_statistics() {
                    let summary = statistics::print(&exported.statistics, self.output, &prefix);
                    files.extend(summary.context("cannot write the summary")?);
                }
                report.processes.push(reading::kept(
                    exported.process,
                    report.processes.len(),
                    trace,
                ));
            }
        }
        Ok((report, files))
    }
}

pub fn announce(files: &[PathBuf]) {
    files.iter().for_each(|file| say(format_args!("wrote {}", file.display())));
}

pub fn convert(arguments: &Convert) -> Result<()> {
    let trace = reading::open(&arguments.trace, &arguments.part)?;
    let default_folder = if arguments.trace.is_dir() {
        &arguments.trace
    } else {
        arguments.trace.parent().unwrap_or(".".as_ref())
    };
    let job = Job {
        output: &arguments.output,
        domains: Domain::ALL.into(),
        default_folder,
        subfolder: "".as_ref(),
        is_one_of_many: false,
        adds_database: false,
        renames_kernels: false,
    };
    let (report, files) = job.run(&trace)?;
    announce(&files);
    show(report.completeness().as_bytes());
    Ok(())
}
