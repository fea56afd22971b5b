//! Opens a log and finds its chunks.

use crate::chunks::{self, Chunk};
use crate::clock::now;
use crate::ending::{AbruptEnd, FINISHED};
use crate::kept::{Kept, Records};
use crate::layout::*;
use crate::origin::Origin;
use crate::ring::Bound;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use zerocopy::{FromZeros, IntoBytes};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a dagprof log, or its header is damaged", path.display())]
    NotALog { path: PathBuf },
    #[error(
        "{} has format version {found}, and this dagprof reads up to {VERSION}: use a newer one",
        path.display()
    )]
    Version { path: PathBuf, found: u32 },
    #[error("{} was written over while it was read: try again, or give --keep more room", path.display())]
    Overtaken { path: PathBuf },
}

/// Ordered from the best state to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum WriterState {
    Finished,
    Running,
    #[default]
    Died,
}

/// A log that has been opened. [`Merge`](crate::Merge) gives its records.
pub struct LogReader {
    pub path: PathBuf,
    pub origin: Origin,
    /// Equal for the ranks of one parallel job. 0 if the launcher gave nothing to tell it by.
    pub job: u64,
    pub state: WriterState,
    /// If it died, and had first written all that it held.
    pub abrupt_end: Option<AbruptEnd>,
    /// Records that the writer could not store.
    pub lost_records: u64,
    /// Bytes that the writer stored, but that are now cut off or unrecognisable.
    pub damaged_bytes: u64,
    /// If it drops its old records.
    pub bound: Option<Bound>,
    /// What comes before the chunks.
    pub(crate) kept: Kept,
    pub(crate) chunks: Vec<Chunk>,
    /// For a running writer, when the log was opened: later records may refer to unseen ones.
    pub(crate) horizon: u64,
    bytes_read: AtomicU64,
    has_damaged_chunk: AtomicBool,
}

impl LogReader {
    /// Keeps no file open, so a folder may hold more logs than a process may open.
    pub fn open(path: &Path) -> Result<Self, ReadError> {
        let io_error = |cause| ReadError::Io { path: path.into(), cause };
        let opened_at = now();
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
        if !(1..=VERSION).contains(&header.version) {
            return Err(ReadError::Version { path: path.into(), found: header.version });
        }
        let state = match (header.finished == FINISHED, locked) {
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
            command: unpadded(header.command()).split('\0').map(String::from).collect(),
            started: header.started,
            started_unix_ns: header.started_unix_ns,
        };
        let shares_our_clock = state == WriterState::Running && origin.host == Origin::this_host();
        // A chunk that a running writer has not yet announced may be half made.
        let end = if locked { header.length } else { u64::MAX };
        let bound = Bound::new(u64::from(header.bound) * PAGE as u64)
            .filter(|_| header.version > 1 && header.is_intact());
        let kept_bytes = || match bound.map(|_| fs::read(Kept::path(path))) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(io_error(error)),
            read => Ok(read.and_then(Result::ok)),
        };
        let before = kept_bytes()?;
        let (mut chunks, free) = chunks::find(&file, header.version, end).map_err(io_error)?;
        if state == WriterState::Running && kept_bytes()? != before {
            return Err(ReadError::Overtaken { path: path.into() });
        }
        let kept = before.as_deref().and_then(Kept::parse);
        // Without the kept part, nothing stands for the free chunks.
        let has_lost_kept = kept.is_none() && (before.is_some() || free > 0);
        let whole = chunks.iter().map(|chunk| chunk.size as u64).sum::<u64>()
            + if has_lost_kept { 0 } else { PAGE as u64 + free };
        let kept = kept.unwrap_or_default();
        if bound.is_some() {
            chunks.sort_by_key(|chunk| chunk.opened);
            kept.skip(&mut chunks);
        }
        let (lost_records, damaged_bytes) = match header.is_intact() {
            true => (header.lost_records, header.length.saturating_sub(whole)),
            false => (0, PAGE as u64),
        };
        Ok(Self {
            path: path.into(),
            origin,
            job: if header.version == 1 { 0 } else { header.job },
            state,
            abrupt_end: AbruptEnd::of(header.finished).filter(|_| state == WriterState::Died),
            lost_records,
            damaged_bytes,
            bound,
            kept,
            chunks,
            horizon: if shares_our_clock { opened_at } else { u64::MAX },
            bytes_read: AtomicU64::new(0),
            has_damaged_chunk: AtomicBool::new(false),
        })
    }

    /// Reads `kept` in place of the records that it stands for.
    pub fn continue_from(&mut self, kept: Kept) {
        kept.skip(&mut self.chunks);
        self.kept = kept;
    }

    /// A log like this one that has only these records, and has not ended.
    pub fn with_only(&self, records: Records) -> Self {
        let kept = Kept { records, ..Kept::default() };
        Self { state: WriterState::Running, ..self.cut(kept, Vec::new(), u64::MAX) }
    }

    /// The same log, as far as this time.
    pub fn up_to(&self, time: u64) -> Self {
        self.cut(self.kept.clone(), self.chunks.clone(), self.horizon.min(time))
    }

    fn cut(&self, kept: Kept, chunks: Vec<Chunk>, horizon: u64) -> Self {
        let (path, origin, (bytes_read, has_damaged_chunk)) =
            (self.path.clone(), self.origin.clone(), Default::default());
        Self { path, origin, kept, chunks, horizon, bytes_read, has_damaged_chunk, ..*self }
    }

    /// When each chunk that its kept part does not stand for begins, and its bytes that are
    /// left. The earliest is first.
    pub fn unread_chunks(&self) -> Vec<(u64, u64)> {
        let unread = self.chunks.iter().filter(|chunk| !chunk.ends_by(chunk.resume.at));
        let mut all = Vec::from_iter(
            unread.map(|own| (own.resume.time, own.size.saturating_sub(own.resume.at) as u64)),
        );
        all.sort_unstable();
        all
    }

    /// The time up to which its kept part stands for its records.
    pub fn kept_until(&self) -> u64 {
        self.kept.until
    }

    /// The bytes in its chunks.
    pub fn size(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.size as u64).sum()
    }

    /// How many have been read, in all passes so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// Whether no record is known to be missing. Damage inside a chunk is found when it is read.
    pub fn has_all_records(&self) -> bool {
        let is_damaged = self.damaged_bytes > 0 || self.has_damaged_chunk.load(Ordering::Relaxed);
        self.lost_records == 0 && !is_damaged
    }

    /// Its records, or `None` if they are not those that were written.
    pub(crate) fn read_chunk(&self, chunk: &Chunk) -> Result<Option<Vec<u8>>, ReadError> {
        self.bytes_read.fetch_add(chunk.size as u64, Ordering::Relaxed);
        let read = |file: File| {
            let records = chunk.records(&file, self.state == WriterState::Running)?;
            Ok((records, self.bound.is_some() && chunk.was_replaced(&file)?))
        };
        let (records, was_replaced) = File::open(&self.path)
            .and_then(read)
            .map_err(|cause| ReadError::Io { path: self.path.clone(), cause })?;
        if was_replaced {
            return Err(ReadError::Overtaken { path: self.path.clone() });
        }
        let is_damaged = chunk.is_damaged(&records);
        self.has_damaged_chunk.fetch_or(is_damaged, Ordering::Relaxed);
        Ok((!is_damaged).then_some(records))
    }
}
