//! Reads the files that rocprofv3 writes, so that they get the same reports as dagprof's own logs.
//!
//! Both formats become a list of rows in memory, and those become the model's events.
#![forbid(unsafe_code)]

mod events;
mod graphs;
mod json;
mod rocpd;
mod rows;

use graph_model::{ProcessLogs, Trace};
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

/// rocprofv3 writes into `DIR/HOST`, and jobs add folders for their ranks.
const MAX_DEPTH: usize = 4;
/// By preference: a run that was written in several formats is read once.
const ENDINGS: [&str; 3] = ["results.db", "results.json", "results.json.gz"];

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot read {} as rocprofv3's JSON: {cause}", path.display())]
    Json { path: PathBuf, cause: serde_json::Error },
    #[error("cannot read {} as a rocpd database of schema 3: {cause}", path.display())]
    Rocpd { path: PathBuf, cause: rusqlite::Error },
    #[error("{} holds no process", path.display())]
    Empty { path: PathBuf },
}

fn has_extension(path: &Path, meant: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(meant))
}

fn search(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        let is_preferred = |(index, ending): (usize, &&str)| {
            let has = |start, other| folder.join(format!("{start}{other}")).is_file();
            name.strip_suffix(ending)
                .is_some_and(|start| !ENDINGS[..index].iter().any(|other| has(start, other)))
        };
        if depth > 0 && entry.file_type().is_ok_and(|own| own.is_dir()) {
            search(&path, depth - 1, found);
        } else if path.is_file() && ENDINGS.iter().enumerate().any(is_preferred) {
            found.push(path);
        }
    }
}

/// The file itself if it is named like one of rocprofv3's, or those in the folder.
pub fn files_at(path: &Path) -> Vec<PathBuf> {
    let is_one = path.is_file() && ["db", "json", "gz"].iter().any(|own| has_extension(path, own));
    let mut found = Vec::from_iter(is_one.then(|| path.into()));
    search(path, MAX_DEPTH, &mut found);
    found.sort();
    found
}

fn read(file: &Path) -> Result<Vec<rows::Rows>, Error> {
    let path = || file.to_path_buf();
    let opened = File::open(file).map_err(|cause| Error::Io { path: path(), cause })?;
    let from_json = |cause| Error::Json { path: path(), cause };
    let processes = if has_extension(file, "db") {
        rocpd::read(file).map_err(|cause| Error::Rocpd { path: path(), cause })?
    } else if has_extension(file, "gz") {
        json::read(BufReader::new(flate2::read::MultiGzDecoder::new(opened))).map_err(from_json)?
    } else {
        json::read(BufReader::new(opened)).map_err(from_json)?
    };
    if processes.is_empty() { Err(Error::Empty { path: path() }) } else { Ok(processes) }
}

/// All their processes, as one run.
pub fn open(files: &[PathBuf]) -> Result<Trace, Error> {
    let mut processes = Vec::new();
    for file in files {
        processes.extend(
            read(file)?
                .into_iter()
                .map(|rows| ProcessLogs::of(Box::new(events::Recorded::new(rows)))),
        );
    }
    Ok(Trace { processes, unreadable: Vec::new() })
}
