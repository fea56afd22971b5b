//! A part of a log's file in memory, which the kernel keeps whatever ends the process.

use crate::layout::{MAX_CHUNK, WORD, record_size, record_word};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::{io, ptr};

static ZEROS: LazyLock<Vec<u8>> = LazyLock::new(|| vec![0; MAX_CHUNK]);

/// Growing a file past this would kill the program with SIGXFSZ.
pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is a valid place for the result.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

pub fn check_size_limit(length: u64) -> io::Result<()> {
    if length > file_size_limit() { Err(io::Error::from_raw_os_error(libc::EFBIG)) } else { Ok(()) }
}

/// A forked child does not inherit it.
pub struct Mapping {
    start: *mut u8,
    size: usize,
}

// SAFETY: a mapping is plain memory that belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: through a shared reference, it is only touched atomically.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// Of new bytes. Reserves the disk space first, so that a later store cannot raise SIGBUS.
    pub fn reserve(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        check_size_limit(offset + size as u64)?;
        loop {
            // SAFETY: the call takes an open file, and touches no memory.
            match unsafe { libc::posix_fallocate(file.as_raw_fd(), offset as i64, size as i64) } {
                0 => break,
                libc::EINTR => continue,
                error => return Err(io::Error::from_raw_os_error(error)),
            }
        }
        // Written pages come in large pieces, and then take half as long to fault in.
        file.write_all_at(&ZEROS[..size], offset)?;
        Self::of_existing(file, offset, size)
    }

    pub fn of_existing(file: &File, offset: u64, size: usize) -> io::Result<Self> {
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the calls take an open file and a fresh address range, and touch nothing else.
        unsafe {
            let start =
                libc::mmap(ptr::null_mut(), size, access, libc::MAP_SHARED, fd, offset as i64);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            libc::madvise(start, size, libc::MADV_DONTFORK);
            Ok(Self { start: start.cast(), size })
        }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the range is mapped, and this process reaches it only through this value.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.size) }
    }

    fn field<T>(&self, offset: usize) -> *mut T {
        assert!(offset.is_multiple_of(size_of::<T>()) && offset < self.size);
        self.start.wrapping_add(offset).cast()
    }

    pub fn u32_at(&self, offset: usize) -> &AtomicU32 {
        // SAFETY: `field` gives an aligned place in the mapping, whose size is a multiple of a page.
        unsafe { AtomicU32::from_ptr(self.field(offset)) }
    }

    pub fn u64_at(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: as above.
        unsafe { AtomicU64::from_ptr(self.field(offset)) }
    }

    /// Writes a record at the word with this index. Returns false if it does not fit.
    #[inline(always)]
    pub fn put(&mut self, word: usize, kind: u8, body: &[u8], tail: &[u8]) -> bool {
        let length = body.len() + tail.len();
        if word >= self.size / WORD || record_size(length) > self.size - word * WORD {
            return false;
        }
        // SAFETY: the record fits, as checked above, and nothing else has the mapping. The word
        // goes last: until then, the record does not exist.
        unsafe {
            let word = self.start.add(word * WORD);
            ptr::copy_nonoverlapping(body.as_ptr(), word.add(WORD), body.len());
            ptr::copy_nonoverlapping(tail.as_ptr(), word.add(WORD + body.len()), tail.len());
            AtomicU32::from_ptr(word.cast()).store(record_word(kind, length), Ordering::Release);
        }
        true
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own, and nothing borrows from it any more.
        unsafe { libc::munmap(self.start.cast(), self.size) };
    }
}
