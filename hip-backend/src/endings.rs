//! Notices a process that is about to end without its exit handlers: by `_exit`, as forked workers
//! do, or by a signal from its parent. It is here since this library is the one that is preloaded.
//!
//! All of it may run in a signal handler or after `vfork`, so it takes no lock and allocates nothing.

use crate::base::loader;
use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM, c_int, pid_t};
use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering};
use trace_log::ending::{AbruptEnd, announce, open_in_proc};

/// The definitions of `_exit` and `kill` that ours hide. They are 0 until the library has been set up.
static NEXT: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

#[used]
#[unsafe(link_section = ".init_array")]
static FIND_NEXT: extern "C" fn() = {
    extern "C" fn find() {
        for (next, name) in NEXT.iter().zip([c"_exit", c"kill"]) {
            next.store(loader::find_global(name).unwrap_or(0), Ordering::Relaxed);
        }
    }
    find
};

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) {
    announce(std::process::id(), AbruptEnd::Exited(status as u8));
    // SAFETY: the address is that of `_exit`, and the system call is all that it does.
    unsafe {
        match NEXT[0].load(Ordering::Relaxed) {
            0 => _ = libc::syscall(libc::SYS_exit_group, status),
            next => std::mem::transmute::<usize, extern "C" fn(c_int)>(next)(status),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) {
    _exit(status);
}

/// Whether the process is a child of this one that neither handles, ignores nor blocks the signal.
fn is_child_that_dies(pid: u32, signal: c_int) -> Option<bool> {
    let mut status = [0; 4096];
    let length = open_in_proc(pid, "status", libc::O_RDONLY)?.read(&mut status).ok()?;
    let field = |name: &str, radix| {
        let mut lines = status[..length].split(|&byte| byte == b'\n');
        let value = lines.find_map(|line| line.strip_prefix(name.as_bytes()))?;
        u64::from_str_radix(str::from_utf8(value).ok()?.trim(), radix).ok()
    };
    let survived = field("SigCgt:", 16)? | field("SigIgn:", 16)? | field("SigBlk:", 16)?;
    Some(field("PPid:", 10)? == u64::from(std::process::id()) && survived >> (signal - 1) & 1 == 0)
}

/// A negative id is a group, whose leader has that id.
#[unsafe(no_mangle)]
extern "C" fn kill(pid: pid_t, signal: c_int) -> c_int {
    // SAFETY: the thread's `errno` outlives this, and the rest is as in `_exit`.
    unsafe {
        let (errno, target) = (*libc::__errno_location(), pid.unsigned_abs());
        let asks_to_stop = [SIGHUP, SIGINT, SIGKILL, SIGTERM].contains(&signal);
        if asks_to_stop && target > 1 && is_child_that_dies(target, signal) == Some(true) {
            announce(target, AbruptEnd::Stopped(signal as u8));
        }
        *libc::__errno_location() = errno;
        match NEXT[1].load(Ordering::Relaxed) {
            0 => libc::syscall(libc::SYS_kill, pid, signal) as c_int,
            next => std::mem::transmute::<usize, extern "C" fn(pid_t, c_int) -> c_int>(next)(
                pid, signal,
            ),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn killpg(group: pid_t, signal: c_int) -> c_int {
    if group < 0 {
        // SAFETY: it is the thread's own.
        unsafe { *libc::__errno_location() = libc::EINVAL };
        return -1;
    }
    kill(-group, signal)
}
