//! Writes the model for other tools: rocprofv3's CSV, JSON and rocpd files, Perfetto's, and Parquet.
//! `docs/rocprofv3.md` describes them. Every format is written while the logs are read.
#![forbid(unsafe_code)]

mod agents;
mod csv;
mod files;
mod json;
mod options;
mod parquet;
mod perfetto;
mod rocpd;
mod rows;
mod statistics;
mod table;

pub use options::{Domain, Format, KernelNames, Options};
pub use statistics::{Statistics, Summary};
pub use table::Table;

use files::Files;
use graph_model::{Error, Process, ProcessLogs};
use rows::{Rows, Writer};
use std::path::{Path, PathBuf};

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
