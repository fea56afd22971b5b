//! The folder that holds the recordings of several processes.

use crate::error::At;
use crate::folder::{has_events, private_folder, process_folders};
use crate::{Error, Problem, Reader, manifest};
use std::fs;
use std::path::{Path, PathBuf};

/// Refuses one that holds another recorder's files. One process's folder speaks for all.
pub fn make_root(root: &Path) -> Result<(), Error> {
    let first = process_folders(root).unwrap_or_default().into_iter().next();
    let is_foreign = |folder: PathBuf| {
        Reader::open(&folder)
            .is_err_and(|error| matches!(error.problem, Problem::Foreign | Problem::Upstream))
    };
    if has_events(root) || manifest::is_foreign(root) || first.is_some_and(is_foreign) {
        return Err(Problem::Occupied).at(root);
    }
    if let Some(parent) = root.parent() {
        fs::create_dir_all(parent).at(parent)?;
    }
    private_folder().recursive(true).create(root).at(root)
}
