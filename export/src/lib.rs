//! Writes the model for other tools: rocprofv3's CSV, JSON and rocpd files, Perfetto's, and Parquet.
//! `docs/rocprofv3.md` describes them. Every format is written while the logs are read.
#![forbid(unsafe_code)]

mod agents;
mod csv;
mod files;
mod json;
mod parquet;
mod perfetto;
mod rocpd;
mod rows;
mod statistics;

pub use statistics::{Statistics, Summary};

use files::Files;
use graph_model::{Error, Process, ProcessLogs};
use rows::{Rows, Writer};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Csv,
    Json,
    Rocpd,
    Perfetto,
    Parquet,
}

/// A kind of row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    Calls,
    Markers,
    Kernels,
    Copies,
    Allocations,
    Launches,
    OpenMp,
}

impl Domain {
    pub const ALL: [Self; 7] = [
        Self::Calls,
        Self::Markers,
        Self::Kernels,
        Self::Copies,
        Self::Allocations,
        Self::Launches,
        Self::OpenMp,
    ];

    /// rocprofv3's names for it: in statistics, as the kind of a row, and in a file's name.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Calls => ["HIP_API", "HIP_RUNTIME_API", "hip_api"],
            Self::Markers => ["MARKER_API", "MARKER_CORE_RANGE_API", "marker_api"],
            Self::Kernels => ["KERNEL_DISPATCH", "KERNEL_DISPATCH", "kernel"],
            Self::Copies => ["MEMORY_COPY", "MEMORY_COPY", "memory_copy"],
            Self::Allocations => ["MEMORY_ALLOCATION", "MEMORY_ALLOCATION", "memory_allocation"],
            Self::Launches => ["HIP_GRAPH", "HIP_GRAPH", "graph_launch"],
            Self::OpenMp => ["OMPT", "OMPT", "ompt"],
        }
    }

    pub fn title(self) -> &'static str {
        self.names()[0]
    }

    fn kind(self) -> &'static str {
        self.names()[1]
    }

    fn file_stem(self) -> &'static str {
        self.names()[2]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelNames {
    #[default]
    Demangled,
    Mangled,
    Truncated,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub formats: BTreeSet<Format>,
    pub domains: BTreeSet<Domain>,
    pub kernel_names: KernelNames,
    /// Whether a kernel inside a ROCTx range takes the range's name.
    pub rename_kernels: bool,
    pub statistics: bool,
    /// The folder and the name as the user gave them, for the JSON's record of its settings.
    pub patterns: [String; 2],
}

pub struct Exported {
    pub process: Process,
    pub statistics: Statistics,
    pub files: Vec<PathBuf>,
}

/// Writes files named `{folder}/{name}_…`. Each takes the place of an older one only when whole.
pub fn export(
    logs: &ProcessLogs,
    folder: &Path,
    name: &Path,
    options: &Options,
) -> Result<Exported, Error> {
    let mut files = Files::new(folder, name);
    let mut writers = Vec::<Box<dyn Writer>>::new();
    for format in &options.formats {
        writers.push(match format {
            Format::Csv => Box::new(csv::Csv::new(&files, options)?),
            Format::Json => Box::new(json::Json::new(&files, options)?),
            Format::Rocpd => Box::new(rocpd::Rocpd::new(&files, logs.origin(), options)?),
            Format::Parquet => Box::new(parquet::Parquet::new(&files, logs.origin())?),
            Format::Perfetto => Box::new(perfetto::Perfetto::new(&files, logs.origin())?),
        });
    }
    let mut rows = Rows::new(options, writers);
    let process = logs.read(&mut rows)?;
    let statistics = rows.finish(&process, &mut files)?;
    Ok(Exported { process, statistics, files: files.written })
}
