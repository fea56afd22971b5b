//! Opens a log and finds its chunks.

use crate::layout::*;
use crate::origin::Origin;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use zerocopy::{FromZeros, IntoBytes};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a dagprof log, or its header is damaged", path.display())]
    NotALog { path: PathBuf },
    #[error(
        "{} has format version {found}, and this dagprof reads version {VERSION}: use a newer one",
        path.display()
    )]
    Version { path: PathBuf, found: u32 },
}

/// Ordered from the best state to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WriterState {
    Finished,
    Running,
    Died,
}

pub(crate) struct Chunk {
    pub offset: u64,
    pub size: usize,
    pub opened: u64,
    pub thread: u32,
}

pub struct LogReader {
    pub path: PathBuf,
    pub origin: Origin,
    pub state: WriterState,
    /// Records that the writer could not store.
    pub lost_records: u64,
    /// Bytes that the writer stored, but that are now cut off or unrecognisable.
    pub damaged_bytes: u64,
    pub(crate) chunks: Vec<Chunk>,
    /// For a running writer, when the log was opened: later records may refer to unseen ones.
    pub(crate) horizon: u64,
    bytes_read: AtomicU64,
}

impl LogReader {
    /// Keeps no file open, so a folder may hold more logs than a process may open.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let io_error = |cause| ReadError::Io { path: path.into(), cause };
        let opened_at = crate::now();
        let file = File::open(path).map_err(io_error)?;
        // Before the header is read, or a writer that finishes in between would look dead.
        let locked = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        let mut header = FileHeader::new_zeroed();
        match file.read_exact_at(header.as_mut_bytes(), 0) {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {
                return Err(io_error(error));
            }
            Ok(()) if header.magic == FILE_MAGIC => {}
            _ => return Err(ReadError::NotALog { path: path.into() }),
        }
        if header.version != VERSION {
            return Err(ReadError::Version { path: path.into(), found: header.version });
        }
        let state = match (header.finished != 0, locked) {
            (true, _) => WriterState::Finished,
            (false, true) => WriterState::Running,
            (false, false) => WriterState::Died,
        };
        let origin = Origin {
            collector: unpadded(&header.collector),
            host: unpadded(&header.host),
            pid: header.pid,
            parent_pid: header.parent_pid,
            image: header.image,
            rank: Some(header.rank).filter(|&rank| rank != crate::record::NONE),
            run: header.run,
            command: unpadded(&header.command).split('\0').map(String::from).collect(),
            started: header.started,
            started_unix_ns: header.started_unix_ns,
        };
        let shares_our_clock = state == WriterState::Running && origin.host == Origin::this_host();
        let chunks = find_chunks(&file, header.length).map_err(io_error)?;
        let whole = PAGE as u64 + chunks.iter().map(|chunk| chunk.size as u64).sum::<u64>();
        Ok(Self {
            path: path.into(),
            origin,
            state,
            lost_records: header.lost_records,
            damaged_bytes: header.length.saturating_sub(whole),
            chunks,
            horizon: if shares_our_clock { opened_at } else { u64::MAX },
            bytes_read: AtomicU64::new(0),
        })
    }

    pub fn size(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.size as u64).sum()
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    pub(crate) fn read_chunk(&self, chunk: &Chunk) -> Result<Vec<u8>, ReadError> {
        self.bytes_read.fetch_add(chunk.size as u64, Ordering::Relaxed);
        let read = || {
            let file = File::open(&self.path)?;
            let mut bytes = vec![0; chunk.size];
            file.read_exact_at(&mut bytes, chunk.offset)?;
            if self.state == WriterState::Running {
                // One copy may see a record's word before its body. What a first copy shows as
                // committed is whole in a second.
                bytes.truncate(committed_length(&bytes));
                file.read_exact_at(&mut bytes, chunk.offset)?;
            }
            Ok(bytes)
        };
        read().map_err(|cause| ReadError::Io { path: self.path.clone(), cause })
    }
}

fn find_chunks(file: &File, written: u64) -> io::Result<Vec<Chunk>> {
    let length = file.metadata()?.len().min(written);
    let mut chunks = Vec::new();
    let mut offset = PAGE as u64;
    while offset + size_of::<ChunkHeader>() as u64 <= length {
        let mut header = ChunkHeader::new_zeroed();
        file.read_exact_at(header.as_mut_bytes(), offset)?;
        let size = header.size as usize;
        if header.magic == CHUNK_MAGIC
            && size.is_multiple_of(PAGE)
            && (PAGE..=MAX_CHUNK).contains(&size)
        {
            let present = (length - offset).min(size as u64) as usize;
            chunks.push(Chunk {
                offset,
                size: present,
                opened: header.opened,
                thread: header.thread,
            });
            offset += size as u64;
        } else {
            offset += PAGE as u64;
        }
    }
    Ok(chunks)
}

/// The kind and the length of the record at `at`, if one is committed there.
#[inline]
pub(crate) fn record_at(chunk: &[u8], at: usize) -> Option<(u8, usize)> {
    let word = u32::from_le_bytes(*chunk.get(at..)?.first_chunk()?);
    (word != 0).then(|| split_record_word(word))
}

fn committed_length(chunk: &[u8]) -> usize {
    let mut at = size_of::<ChunkHeader>();
    while let Some((_, length)) = record_at(chunk, at) {
        at += record_size(length);
    }
    at
}
