//! Writes one process's folder. An event is in the file when `append` returns, after its blobs.

use crate::error::At;
use crate::folder::{self, EVENTS, PROCESS_PREFIX};
use crate::manifest::{self, Summary};
use crate::{Blob, Error, Event, Origin, Piece, Store, frames};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct Writer {
    root: PathBuf,
    folder: PathBuf,
    origin: Origin,
    store: Store,
    /// Its lock shows that the writer lives.
    file: File,
    identity: (u64, u64),
    length: u64,
    events: u64,
    size_limit: u64,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|found| (found.dev(), found.ino()))
}

impl Writer {
    /// No file grows past `size_limit`, since the kernel would answer with a fatal signal.
    pub fn create(root: &Path, origin: Origin, size_limit: u64) -> Result<Self, Error> {
        crate::make_root(root)?;
        let folder = claim_folder(root, origin.pid).at(root)?;
        let store = Store::create(&folder)?;
        let file = folder::create_private(&folder.join(EVENTS)).at(&folder)?;
        // Some file systems have no locks.
        let _ = file.try_lock();
        let identity = identity(&file).at(&folder)?;
        let (root, start) = (root.into(), Event::Start(origin.clone()));
        let mut writer =
            Self { root, folder, origin, store, file, identity, length: 0, events: 0, size_limit };
        writer.write(&frames::header())?;
        writer.append(&start)?;
        writer.write_manifests(false)?;
        Ok(writer)
    }

    pub fn limit_size(&mut self, size_limit: u64) {
        self.size_limit = size_limit;
    }

    /// The number that the next event gets.
    pub fn next_event(&self) -> u64 {
        self.events
    }

    pub fn append(&mut self, event: &Event) -> Result<(), Error> {
        self.write(&frames::encode(event).at(&self.folder)?)?;
        self.events += 1;
        Ok(())
    }

    /// `bytes` are at most [`crate::PIECE_BYTES`].
    pub fn put_piece(&mut self, bytes: &[u8]) -> Result<Piece, Error> {
        let (piece, new) = self.put_plain_piece(bytes)?;
        new.map_or(Ok(()), |blob| self.store.compress(blob)).map(|()| piece)
    }

    /// The same, but a new blob is left for [`Store::compress`], and is returned for that.
    pub fn put_plain_piece(&mut self, bytes: &[u8]) -> Result<(Piece, Option<Blob>), Error> {
        self.store.put_plain_piece(bytes, self.size_limit)
    }

    /// The process's.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn put_image(&mut self, bytes: &[u8]) -> Result<Blob, Error> {
        self.store.put_image(bytes, self.size_limit)
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.append(&Event::End { is_repair: false })?;
        self.write_manifests(true)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.length += bytes.len() as u64;
        let written = if self.length > self.size_limit {
            Err(io::ErrorKind::FileTooLarge.into())
        } else if identity(&self.file).ok() != Some(self.identity) {
            // The descriptor's number may by now be that of one of the program's own files.
            Err(io::Error::other("the program has closed the recorder's file"))
        } else {
            self.file.write_all(bytes)
        };
        written.at(&self.folder)
    }

    fn write_manifests(&self, complete: bool) -> Result<(), Error> {
        let (origin, events, blobs) = (&self.origin, self.events, self.store.blob_count());
        let summary = Summary { origin, complete, events, blobs };
        manifest::write_process(&self.folder, summary, self.size_limit)?;
        manifest::write_root(&self.root, self.size_limit)
    }
}

/// A process id comes again after `exec`, on another host, or in a later run.
fn claim_folder(root: &Path, pid: u32) -> io::Result<PathBuf> {
    let (mut folder, mut repeat) = (root.join(format!("{PROCESS_PREFIX}{pid}")), 1);
    loop {
        match folder::private_folder().create(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => repeat += 1,
            made => return made.map(|()| folder),
        }
        folder.set_extension(repeat.to_string());
    }
}
