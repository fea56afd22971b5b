//! How a process ended, as one word of its log's header says.
//!
//! A process that is about to end abruptly cannot be trusted to take a lock. So whoever knows of it
//! [asks](announce), through that word, for a collector's own thread to write what it still holds.

use crate::layout::{EXTENSION, FILE_MAGIC, FileHeader};
use std::ffi::c_int;
use std::fs::File;
use std::io::Write;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

/// The word's low byte. A status or a signal is in the next.
pub(crate) const FINISHED: u32 = 1;
const EXITED: u32 = 2;
const STOPPED: u32 = 3;
/// While the process runs: a thread holds records, and answers when it is asked for them.
pub(crate) const LISTENING: u32 = 4;
pub(crate) const ASKED: u32 = 5;

/// For all the logs of a process.
const PATIENCE: Duration = Duration::from_millis(500);

/// An end without exit handlers, before which the collectors wrote all they had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AbruptEnd {
    /// By `_exit`, with this status.
    Exited(u8),
    /// By this signal from its parent.
    Stopped(u8),
}

impl AbruptEnd {
    pub(crate) fn of(word: u32) -> Option<Self> {
        match word & 0xff {
            EXITED => Some(Self::Exited((word >> 8) as u8)),
            STOPPED => Some(Self::Stopped((word >> 8) as u8)),
            _ => None,
        }
    }

    fn word(self) -> u32 {
        match self {
            Self::Exited(status) => EXITED | u32::from(status) << 8,
            Self::Stopped(signal) => STOPPED | u32::from(signal) << 8,
        }
    }
}

impl std::fmt::Display for AbruptEnd {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let name = match *self {
            Self::Exited(status) => return write!(out, "_exit({status})"),
            Self::Stopped(signal) => match signal.into() {
                libc::SIGHUP => "SIGHUP",
                libc::SIGINT => "SIGINT",
                libc::SIGKILL => "SIGKILL",
                libc::SIGTERM => "SIGTERM",
                _ => "a signal",
            },
        };
        write!(out, "{name} from its parent")
    }
}

/// Opens `/proc/PID/NAME`. Like all below, it allocates nothing, and so may run in a signal handler.
pub fn open_in_proc(pid: u32, name: &str, flags: c_int) -> Option<File> {
    let mut path = [0; 64];
    write!(&mut path[..63], "/proc/{pid}/{name}").ok()?;
    // SAFETY: the path ends with a zero, and a new descriptor has no other owner.
    unsafe {
        let descriptor = libc::open(path.as_ptr().cast(), flags | libc::O_CLOEXEC);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
    }
}

/// Marks each log that the process has open, once its collector has written all that it holds.
pub fn announce(pid: u32, end: AbruptEnd) {
    const NAME: usize = offset_of!(libc::dirent64, d_name);
    let Some(folder) = open_in_proc(pid, "fd", libc::O_DIRECTORY) else { return };
    let (folder, deadline, mut entries) =
        (folder.as_raw_fd(), Instant::now() + PATIENCE, [0u8; 1024]);
    // SAFETY: the buffer has that length.
    let list = |into: &mut [u8]| unsafe {
        libc::syscall(libc::SYS_getdents64, folder, into.as_mut_ptr(), into.len())
    };
    while let length @ 1.. = list(&mut entries) {
        let mut rest = &entries[..length as usize];
        while let Some(&[low, high]) = rest.get(offset_of!(libc::dirent64, d_reclen)..NAME - 1)
            && let Some(entry) = rest.split_off(..usize::from(u16::from_le_bytes([low, high])))
        {
            // SAFETY: the kernel ends each name with a zero.
            if let Some(log) = unsafe { open_if_log(folder, entry[NAME..].as_ptr().cast()) } {
                mark(&log, pid, end, deadline);
            }
        }
    }
}

/// # Safety
/// `name` is a C string.
unsafe fn open_if_log(folder: c_int, name: *const libc::c_char) -> Option<File> {
    let mut target = [0u8; 1024];
    // SAFETY: the caller's promise. The buffer has that length, and a new descriptor no other owner.
    unsafe {
        let length = libc::readlinkat(folder, name, target.as_mut_ptr().cast(), target.len());
        target.get(..length as usize)?.strip_suffix(EXTENSION.as_bytes())?.strip_suffix(b".")?;
        let descriptor =
            libc::openat(folder, name, libc::O_RDWR | libc::O_CLOEXEC | libc::O_NONBLOCK);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor))
    }
}

fn mark(log: &File, pid: u32, end: AbruptEnd, deadline: Instant) -> Option<()> {
    const WORD: usize = offset_of!(FileHeader, finished);
    let read = |offset: usize| {
        let mut bytes = [0; 4];
        log.read_exact_at(&mut bytes, offset as u64).ok().map(|()| u32::from_le_bytes(bytes))
    };
    let write = |word: u32| log.write_all_at(&word.to_le_bytes(), WORD as u64).ok();
    // A child has its parent's logs open until it calls `exec`.
    if read(0)?.to_le_bytes() != FILE_MAGIC[..4] || read(offset_of!(FileHeader, pid))? != pid {
        return None;
    }
    if read(WORD)? == LISTENING {
        write(ASKED)?;
    }
    while read(WORD)? == ASKED && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    [0, LISTENING].contains(&read(WORD)?).then(|| write(end.word()))?
}
