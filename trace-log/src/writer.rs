//! Appends records to a log, from any number of threads.

use crate::clock::now;
use crate::ending::{ASKED, FINISHED, LISTENING};
use crate::layout::*;
use crate::mapping::{Mapping, check_size_limit};
use crate::origin::{Origin, thread_id};
use crate::record::{Body, NONE, Thread};
use crate::ring::{Bound, Ring};
use crate::{chunks, rank};
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::mem::offset_of;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use zerocopy::{FromZeros, IntoBytes};

const FIRST_CHUNK: usize = 16 << 10;
/// After a failure to grow, records are counted as lost for this long before the next try.
const RETRY_NS: u64 = 100_000_000;
const RETRY_IN_RING_NS: u64 = 1_000_000;

/// One log. Threads write to it through their own [`Lane`]s.
pub struct LogWriter {
    path: PathBuf,
    /// Also holds the file's lock, which shows readers that the writer lives.
    header: Mapping,
    growth: Mutex<Growth>,
}

struct Growth {
    file: Option<File>,
    identity: (u64, u64),
    length: u64,
    /// Chunks with room left, from threads that ended.
    spare: Vec<Lane>,
    retry_at: u64,
    failure: Option<io::Error>,
    ring: Option<Ring>,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).open(path)
}

fn read_header(file: &File) -> io::Result<FileHeader> {
    let mut header = FileHeader::new_zeroed();
    file.read_exact_at(header.as_mut_bytes(), 0).map(|()| header)
}

impl LogWriter {
    /// Makes a new log in `folder`, and the folder too if need be.
    pub fn create(folder: &Path, origin: &Origin) -> io::Result<Self> {
        Self::create_within(folder, origin, None)
    }

    /// With a bound, records are lost unless another process [drops](crate::Kept) the old ones.
    pub fn create_within(folder: &Path, origin: &Origin, bound: Option<Bound>) -> io::Result<Self> {
        check_size_limit(PAGE as u64)?;
        fs::create_dir_all(folder)?;
        let Origin { host, pid, started_unix_ns, run, collector, .. } = origin;
        let name = format!("{}-{pid}-{started_unix_ns}-{run}.{collector}", host.replace('/', "_"));
        let path = std::path::absolute(folder)?.join(format!("{name}.{EXTENSION}"));
        // Readers look only at the final name, so they never meet half a header.
        let unfinished = path.with_extension("new");
        let file = OpenOptions::new().read(true).write(true).create_new(true).open(&unfinished)?;
        let publish = || {
            // Some network file systems have no locks; a live log then reads as a dead one.
            let _ = file.try_lock();
            let header = Mapping::reserve(&file, 0, PAGE)?;
            file.write_all_at(file_header(origin, bound).as_bytes(), 0)?;
            fs::rename(&unfinished, &path).map(|()| header)
        };
        let header = publish().inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
        let writer = Self::new(path, file, header, PAGE as u64)?;
        writer.growth().ring = bound.map(Ring::new);
        Ok(writer)
    }

    /// Opens a log whose writer is gone, to add to it and [`close`](Self::close) it. Gives `None`
    /// for one that must stay as it is: its writer may live, it is of an earlier version, or it is
    /// cut or its header damaged.
    pub fn reopen(path: &Path) -> io::Result<Option<Self>> {
        let file = open(path)?;
        let lock = file.try_lock();
        let header = read_header(&file)?;
        let is_writer_gone = match lock {
            Ok(()) => true,
            Err(TryLockError::WouldBlock) => false,
            Err(TryLockError::Error(_)) => {
                unpadded(&header.host) == Origin::this_host()
                    && !Path::new(&format!("/proc/{}", header.pid)).exists()
            }
        };
        let is_whole = header.is_intact() && header.length <= file.metadata()?.len();
        if !is_writer_gone || header.version != VERSION || !is_whole {
            return Ok(None);
        }
        let mapping = Mapping::of_existing(&file, 0, PAGE)?;
        let checksum = mapping.u32_at(offset_of!(FileHeader, checksum));
        checksum.store(header.fixed_checksum(), Ordering::Release);
        let (chunks, _) = chunks::find(&file, VERSION, u64::MAX)?;
        let end = chunks.last().map_or(0, |last| last.offset + last.size as u64);
        Self::new(path.into(), file, mapping, header.length.max(end)).map(Some)
    }

    fn new(path: PathBuf, file: File, header: Mapping, length: u64) -> io::Result<Self> {
        let (identity, file) = (identity(&file)?, Some(file));
        let growth = Growth {
            file,
            identity,
            length,
            spare: Vec::new(),
            retry_at: 0,
            failure: None,
            ring: None,
        };
        Ok(Self { path, header, growth: Mutex::new(growth) })
    }

    /// The file's name.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Marks the process as having ended normally, and seals the records so far. More may follow.
    pub fn finish(&self) {
        self.header.u32_at(offset_of!(FileHeader, finished)).store(FINISHED, Ordering::Release);
        // Without a seal, records are still read.
        let _ = self.growth().seal_chunks(&self.path);
    }

    /// For a collector that holds records back, and calls this often. `flush` writes them, and runs
    /// if the process is about to [end abruptly](crate::ending).
    pub fn flush_if_asked(&self, flush: impl FnOnce()) {
        let word = self.header.u32_at(offset_of!(FileHeader, finished));
        let seen = word.load(Ordering::Acquire);
        if seen == ASKED {
            flush();
        }
        if seen == ASKED || seen == 0 {
            let _ = word.compare_exchange(seen, LISTENING, Ordering::Release, Ordering::Relaxed);
        }
    }

    /// Seals all records, and the header too. No lane may be used afterwards.
    pub fn close(self) -> io::Result<()> {
        let mut growth = self.growth();
        growth.seal_chunks(&self.path)?;
        let checksum = read_header(growth.file(&self.path)?)?.final_checksum();
        self.header.u32_at(offset_of!(FileHeader, checksum)).store(checksum, Ordering::Release);
        Ok(())
    }

    /// Adds to the records that every report shows as lost.
    pub fn count_lost(&self, records: u64) {
        self.lost_counter().fetch_add(records, Ordering::Relaxed);
    }

    /// How many records could not be written.
    pub fn lost_records(&self) -> u64 {
        self.lost_counter().load(Ordering::Relaxed)
    }

    /// Why the log last failed to grow.
    pub fn take_failure(&self) -> Option<io::Error> {
        self.growth().failure.take()
    }

    /// If the file has been deleted, writes what it holds to its path again.
    pub fn restore_if_deleted(&self) -> io::Result<bool> {
        let growth = self.growth();
        let is_deleted = |file: &&File| file.metadata().is_ok_and(|metadata| metadata.nlink() == 0);
        let Some(mut file) = growth.own_file().filter(is_deleted) else { return Ok(false) };
        check_size_limit(growth.length)?;
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // Only positioned reads and writes have used the descriptor, so it is still at the start.
        io::copy(&mut file, &mut File::create_new(&self.path)?).map(|_| true)
    }

    /// Hands the room left in a thread's chunk to a later thread.
    pub fn retire(&self, mut lane: Lane) {
        let mut growth = self.growth();
        if lane.room() > PAGE / 4 { growth.spare.push(lane) } else { lane.seal() }
    }

    /// For a forked child: closes its copy of the file, so that the parent's death is seen.
    pub fn abandon(&self) {
        if let Ok(mut growth) = self.growth.try_lock()
            && growth.own_file().is_some()
        {
            growth.file = None;
        }
    }

    fn lost_counter(&self) -> &AtomicU64 {
        self.header.u64_at(offset_of!(FileHeader, lost_records))
    }

    fn growth(&self) -> MutexGuard<'_, Growth> {
        self.growth.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A lane for the calling thread with `needed` bytes of room, to follow `full`.
    fn next_lane(&self, full: &mut Lane, needed: usize) -> Option<Lane> {
        let (mut growth, thread) = (self.growth(), thread_id());
        let spare_fits = |lane: &Lane| lane.room() >= needed + record_size(size_of::<Thread>());
        if full.chunk.is_none() && growth.spare.last().is_some_and(spare_fits) {
            let mut lane = growth.spare.pop()?;
            lane.put(&Thread { thread }, &[]);
            return Some(lane);
        }
        if now() < growth.retry_at {
            return None;
        }
        let doubled = full.chunk.as_ref().map_or(FIRST_CHUNK, |chunk| chunk.size() * 2);
        let used = size_of::<ChunkHeader>();
        let usual = growth.ring.as_ref().map_or(MAX_CHUNK, |ring| ring.bound.of_chunk());
        let needed = (used + needed).next_multiple_of(PAGE);
        let mut chunk = match growth.new_chunk(&self.path, doubled.min(usual).max(needed), needed) {
            Ok(chunk) => chunk,
            Err(error) => {
                growth.retry_at =
                    now() + if growth.ring.is_some() { RETRY_IN_RING_NS } else { RETRY_NS };
                growth.failure = Some(error);
                return None;
            }
        };
        // Under the lock, so that `finish` does not write the same seal at the same time.
        full.seal();
        let mut header = ChunkHeader::new_zeroed();
        (header.size, header.opened, header.thread) = (chunk.size() as u32, full.time, thread);
        // In a ring, the place in the file does not tell the order of a thread's chunks.
        header.opened += u64::from(growth.ring.is_some() && full.chunk.is_some());
        header.checksum = header.expected_checksum();
        // The header first: it tells a reader that the old records are gone.
        chunk.bytes()[WORD..used].copy_from_slice(&header.as_bytes()[WORD..]);
        if chunk.u32_at(0).load(Ordering::Acquire) == FREE_MAGIC {
            chunk.bytes()[used..].fill(0);
        }
        chunk.u32_at(0).store(CHUNK_MAGIC, Ordering::Release);
        self.header.u64_at(offset_of!(FileHeader, length)).store(growth.length, Ordering::Release);
        Some(Lane { chunk: Some(chunk), used, time: header.opened })
    }
}

impl Growth {
    /// A program may close every descriptor, and then get our number for a file of its own.
    fn own_file(&self) -> Option<&File> {
        self.file.as_ref().filter(|file| identity(file).is_ok_and(|found| found == self.identity))
    }

    fn file(&mut self, path: &Path) -> io::Result<&File> {
        if self.own_file().is_none() {
            let _not_ours = self.file.replace(open(path)?).map(File::into_raw_fd);
        }
        self.file.as_ref().ok_or(io::ErrorKind::NotFound.into())
    }

    /// One that is used again has at least `needed` bytes.
    fn new_chunk(&mut self, path: &Path, size: usize, needed: usize) -> io::Result<Mapping> {
        let end = self.length;
        self.file(path)?;
        if let Some((ring, file)) = self.ring.as_mut().zip(self.file.as_ref())
            && !ring.grows(end, size)
        {
            return ring.reuse(file, needed);
        }
        let chunk = Mapping::reserve(self.file(path)?, end, size)?;
        self.length += size as u64;
        Ok(chunk)
    }

    fn seal_chunks(&mut self, path: &Path) -> io::Result<()> {
        // The limit also forbids writing to what a file already has.
        check_size_limit(self.length)?;
        let file = self.file(path)?;
        chunks::find(file, VERSION, u64::MAX)?.0.iter().try_for_each(|chunk| chunk.seal(file))
    }
}

fn file_header(origin: &Origin, bound: Option<Bound>) -> FileHeader {
    let header = FileHeader {
        magic: FILE_MAGIC,
        version: VERSION,
        length: PAGE as u64,
        started: origin.started,
        started_unix_ns: origin.started_unix_ns,
        run: origin.run,
        pid: origin.pid,
        parent_pid: origin.parent_pid,
        image: origin.image,
        rank: origin.rank.unwrap_or(NONE),
        collector: padded(origin.collector.as_bytes()),
        host: padded(origin.host.as_bytes()),
        command: padded(origin.command.join("\0").as_bytes()),
        bound: bound.map_or(0, |bound| (bound.bytes() / PAGE as u64) as u32),
        job: rank::job_of_this_process(),
        ..FileHeader::new_zeroed()
    };
    FileHeader { checksum: header.fixed_checksum(), ..header }
}

/// One thread's place in a log.
#[derive(Default)]
pub struct Lane {
    chunk: Option<Mapping>,
    used: usize,
    /// The latest time written.
    time: u64,
}

impl Lane {
    /// It gets its first chunk with its first record.
    pub const fn new() -> Self {
        Self { chunk: None, used: 0, time: 0 }
    }

    /// Appends a record, or counts it as lost. Takes a lock only when the chunk is full.
    #[inline(always)]
    pub fn append<B: Body>(&mut self, log: &LogWriter, body: &B, tail: &[u8]) {
        if !self.try_append(log, body, tail) {
            log.count_lost(1);
        }
    }

    /// The same for a record that the trace can do without. Returns whether it was written.
    #[inline(always)]
    pub fn try_append<B: Body>(&mut self, log: &LogWriter, body: &B, tail: &[u8]) -> bool {
        // The rare path does not get the body, or it would be copied by way of the stack.
        let needed = record_size(size_of_val(body) + tail.len());
        tail.len() <= MAX_TAIL
            && (needed <= self.room() || self.advance(log, needed))
            && self.put(body, tail)
    }

    #[inline]
    fn room(&self) -> usize {
        self.chunk.as_ref().map_or(0, |chunk| chunk.size() - self.used)
    }

    #[cold]
    fn advance(&mut self, log: &LogWriter, needed: usize) -> bool {
        log.next_lane(self, needed).map(|next| *self = next).is_some()
    }

    /// Returns false if the chunk has no room for it.
    #[inline(always)]
    fn put<B: Body>(&mut self, body: &B, tail: &[u8]) -> bool {
        let (body, word) = (body.as_bytes(), self.used / WORD);
        if !self.chunk.as_mut().is_some_and(|chunk| chunk.put(word, B::KIND, body, tail)) {
            return false;
        }
        self.used += record_size(body.len() + tail.len());
        if B::TIMED
            && let Some(time) = body.first_chunk()
        {
            self.time = self.time.max(u64::from_le_bytes(*time));
        }
        true
    }

    fn seal(&mut self) {
        if let Some(chunk) = &mut self.chunk {
            let seal = Seal::of(&chunk.bytes()[size_of::<ChunkHeader>()..self.used]);
            let place = chunk.u64_at(offset_of!(ChunkHeader, seal));
            place.store(zerocopy::transmute!(seal), Ordering::Release);
        }
    }
}
