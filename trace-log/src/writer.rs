//! Appends records to a shared file mapping, which the kernel keeps whatever ends the process.

use crate::layout::*;
use crate::origin::Origin;
use crate::record::{Body, NONE, Thread};
use std::fs::{self, File, OpenOptions};
use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use zerocopy::IntoBytes;

const FIRST_CHUNK: usize = 16 << 10;
/// After a failure to grow, records are counted as lost for this long before the next try.
const RETRY_NS: u64 = 100_000_000;

static ZEROS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; MAX_CHUNK]);

/// A part of the file in memory. A forked child does not inherit it.
struct Mapping {
    start: *mut u8,
    size: usize,
}

// SAFETY: a mapping is plain memory that belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: through a shared reference, it is only touched atomically.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Reserves the disk space first, so that a later store cannot raise SIGBUS.
    fn reserve(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        check_size_limit(offset + size as u64)?;
        let (fd, offset) = (file.as_raw_fd(), offset as i64);
        // SAFETY: the calls take an open file and a fresh address range, and touch nothing else.
        unsafe {
            loop {
                match libc::posix_fallocate(fd, offset, size as i64) {
                    0 => break,
                    libc::EINTR => continue,
                    error => return Err(io::Error::from_raw_os_error(error)),
                }
            }
            // Written pages come in large pieces, and then take half as long to fault in.
            file.write_all_at(&ZEROS[..size], offset as u64)?;
            let access = libc::PROT_READ | libc::PROT_WRITE;
            let start = libc::mmap(ptr::null_mut(), size, access, libc::MAP_SHARED, fd, offset);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            libc::madvise(start, size, libc::MADV_DONTFORK);
            Ok(Self { start: start.cast(), size })
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and nothing borrows from it any more.
        unsafe { libc::munmap(self.start.cast(), self.size) };
    }
}

/// Growing a file past this would kill the program with SIGXFSZ.
pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

fn check_size_limit(length: u64) -> io::Result<()> {
    if length > file_size_limit() { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// One log. Threads write to it through their own [`Lane`]s.
pub struct LogWriter {
    path: PathBuf,
    /// Also holds the file's lock, which shows readers that the writer lives.
    header: Mapping,
    growth: Mutex<Growth>,
}

struct Growth {
    file: File,
    identity: (u64, u64),
    length: u64,
    /// Chunks with room left, from threads that ended.
    spare: Vec<Lane>,
    retry_at: u64,
    failure: Option<io::Error>,
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

impl LogWriter {
    pub fn create(folder: &Path, origin: &Origin) -> io::Result<Self> {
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
            file.write_all_at(file_header(origin).as_bytes(), 0)?;
            fs::rename(&unfinished, &path).map(|()| header)
        };
        let header = publish().inspect_err(|_| drop(fs::remove_file(&unfinished)))?;
        let growth = Growth {
            identity: identity(&file)?,
            file,
            length: PAGE as u64,
            spare: Vec::new(),
            retry_at: 0,
            failure: None,
        };
        Ok(Self { path, header, growth: Mutex::new(growth) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Marks the process as having ended normally. Records may still follow.
    pub fn finish(&self) {
        // SAFETY: the field is aligned, inside the mapping, and only ever touched atomically.
        unsafe {
            AtomicU32::from_ptr(self.header.start.add(offset_of!(FileHeader, finished)).cast())
        }
        .store(1, Ordering::Release);
    }

    pub fn count_lost(&self, records: u64) {
        self.header_counter(offset_of!(FileHeader, lost_records))
            .fetch_add(records, Ordering::Relaxed);
    }

    pub fn lost_records(&self) -> u64 {
        self.header_counter(offset_of!(FileHeader, lost_records)).load(Ordering::Relaxed)
    }

    /// Why the log last failed to grow.
    pub fn take_failure(&self) -> Option<io::Error> {
        self.growth().failure.take()
    }

    /// If the file has been deleted, writes what it holds to its path again.
    pub fn restore_if_deleted(&self) -> io::Result<bool> {
        let growth = self.growth();
        let is_deleted =
            |it: fs::Metadata| (it.dev(), it.ino()) == growth.identity && it.nlink() == 0;
        if !growth.file.metadata().is_ok_and(is_deleted) {
            return Ok(false);
        }
        check_size_limit(growth.length)?;
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // Only positioned writes have used the descriptor, so it still reads from the start.
        io::copy(&mut &growth.file, &mut File::create_new(&self.path)?).map(|_| true)
    }

    /// Hands the room left in a thread's chunk to a later thread.
    pub fn retire(&self, lane: Lane) {
        if lane.room() > PAGE / 4 {
            self.growth().spare.push(lane);
        }
    }

    /// For a forked child: closes its copy of the file, so that the parent's death is seen.
    pub fn abandon(&self) {
        if let Ok(growth) = self.growth.try_lock()
            && identity(&growth.file).is_ok_and(|found| found == growth.identity)
        {
            // SAFETY: the descriptor is still the log's, and the child never uses the log again.
            unsafe { libc::close(growth.file.as_raw_fd()) };
        }
    }

    fn header_counter(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the field is aligned, inside the mapping, and only ever touched atomically.
        unsafe { AtomicU64::from_ptr(self.header.start.add(offset).cast()) }
    }

    fn growth(&self) -> MutexGuard<'_, Growth> {
        self.growth.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A lane for the calling thread with `needed` bytes of room, to follow `full`.
    fn next_lane(&self, full: &Lane, needed: usize) -> Option<Lane> {
        let mut growth = self.growth();
        let thread = crate::thread_id();
        let spare_fits = |lane: &Lane| lane.room() >= needed + record_size(size_of::<Thread>());
        if full.chunk.is_none() && growth.spare.last().is_some_and(spare_fits) {
            let mut lane = growth.spare.pop()?;
            lane.put(&Thread { thread }, &[]);
            return Some(lane);
        }
        if crate::now() < growth.retry_at {
            return None;
        }
        let doubled = full.chunk.as_ref().map_or(FIRST_CHUNK, |chunk| chunk.size * 2);
        let used = size_of::<ChunkHeader>();
        let size = doubled.min(MAX_CHUNK).max((used + needed).next_multiple_of(PAGE));
        let chunk = match growth.extend(&self.path, size) {
            Ok(chunk) => chunk,
            Err(error) => {
                growth.retry_at = crate::now() + RETRY_NS;
                growth.failure = Some(error);
                return None;
            }
        };
        let header =
            ChunkHeader { magic: 0, size: size as u32, opened: full.time, thread, reserved: 0 };
        // SAFETY: the chunk is new, aligned, and larger than its header. The magic goes last.
        unsafe {
            chunk.start.cast::<ChunkHeader>().write(header);
            AtomicU32::from_ptr(chunk.start.cast()).store(CHUNK_MAGIC, Ordering::Release);
        }
        self.header_counter(offset_of!(FileHeader, length)).store(growth.length, Ordering::Release);
        Some(Lane { chunk: Some(chunk), used, time: full.time })
    }
}

impl Growth {
    fn extend(&mut self, path: &Path, size: usize) -> io::Result<Mapping> {
        // A program may close every descriptor, and then get our number for a file of its own.
        if !identity(&self.file).is_ok_and(|found| found == self.identity) {
            let reopened = OpenOptions::new().read(true).write(true).open(path)?;
            let _not_ours = std::mem::replace(&mut self.file, reopened).into_raw_fd();
        }
        let chunk = Mapping::reserve(&self.file, self.length, size)?;
        self.length += size as u64;
        Ok(chunk)
    }
}

fn file_header(origin: &Origin) -> FileHeader {
    FileHeader {
        magic: FILE_MAGIC,
        version: VERSION,
        finished: 0,
        lost_records: 0,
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
    }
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
    pub const fn new() -> Self {
        Self { chunk: None, used: 0, time: 0 }
    }

    /// Appends a record, or counts it as lost. Takes a lock only when the chunk is full.
    #[inline]
    pub fn append<B: Body>(&mut self, log: &LogWriter, body: &B, tail: &[u8]) {
        let needed = record_size(size_of_val(body) + tail.len());
        if tail.len() <= MAX_TAIL && (needed <= self.room() || self.advance(log, needed)) {
            self.put(body, tail);
        } else {
            log.count_lost(1);
        }
    }

    #[inline]
    fn room(&self) -> usize {
        self.chunk.as_ref().map_or(0, |chunk| chunk.size - self.used)
    }

    #[cold]
    fn advance(&mut self, log: &LogWriter, needed: usize) -> bool {
        log.next_lane(self, needed).map(|next| *self = next).is_some()
    }

    /// The caller has made room.
    #[inline]
    fn put<B: Body>(&mut self, body: &B, tail: &[u8]) {
        let Some(chunk) = &self.chunk else { return };
        let body = body.as_bytes();
        let length = body.len() + tail.len();
        // SAFETY: the record fits in the chunk, which only this lane writes, and `used` is a
        // multiple of the word's size. The word goes last: until then, the record does not exist.
        unsafe {
            let word = chunk.start.add(self.used);
            ptr::copy_nonoverlapping(body.as_ptr(), word.add(WORD), body.len());
            ptr::copy_nonoverlapping(tail.as_ptr(), word.add(WORD + body.len()), tail.len());
            AtomicU32::from_ptr(word.cast()).store(record_word(B::KIND, length), Ordering::Release);
        }
        self.used += record_size(length);
        if B::TIMED
            && let Some(time) = body.first_chunk()
        {
            self.time = self.time.max(u64::from_le_bytes(*time));
        }
    }
}
