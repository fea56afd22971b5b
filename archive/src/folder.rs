//! An archive's files. They are their owner's alone, and no link among them is followed.

use crate::error::At;
use crate::{Error, Problem};
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub const EVENTS: &str = "events.bin";
pub const PROCESS_PREFIX: &str = "pid-";

pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

pub fn open_plain(path: &Path, for_writing: bool) -> Result<File, Problem> {
    let mut options = OpenOptions::new();
    // Opening a named pipe would otherwise wait.
    options.read(true).write(for_writing).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    match options.open(path) {
        Ok(file) if file.metadata()?.is_file() => Ok(file),
        Err(error) if error.raw_os_error() != Some(libc::ELOOP) => Err(error.into()),
        _ => Err(Problem::NotPlain),
    }
}

/// Unlocks at its end. Closing would not, while a child that was forked meanwhile has a copy.
pub struct Unlocker<'a>(pub &'a File);

impl Drop for Unlocker<'_> {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub fn process_folders(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root)? {
        let entry = entry?;
        let is_named_so = entry.file_name().to_string_lossy().starts_with(PROCESS_PREFIX);
        if is_named_so && entry.file_type()?.is_dir() && has_events(&entry.path()) {
            found.push(entry.path());
        }
    }
    found.sort();
    Ok(found)
}

pub fn has_events(folder: &Path) -> bool {
    folder.join(EVENTS).symlink_metadata().is_ok()
}

/// The folder of each process, given an archive's root or one such folder.
pub fn processes(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let found =
        if has_events(path) { vec![path.into()] } else { process_folders(path).at(path)? };
    if found.is_empty() { Err(Problem::NoRecording).at(path) } else { Ok(found) }
}
