//! Runs the program so that signals and exit status behave as if dagprof were not between.

use crate::witness::Witness;
use libc::{SIGCHLD, sigset_t};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};
use std::{io, mem, ptr};

/// All that one process sends another, except those for job control.
fn forwarded() -> impl Iterator<Item = i32> {
    use libc::*;
    let named = [
        SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGURG,
        SIGWINCH, SIGPWR,
    ];
    named.into_iter().chain(SIGRTMIN()..=SIGRTMAX())
}

#[derive(Debug, thiserror::Error)]
#[error("cannot run {program}: {cause}")]
pub struct CannotRun {
    program: String,
    cause: io::Error,
}

impl CannotRun {
    /// A shell's status for the same failure.
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(if self.cause.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    }
}

fn set_of(signals: impl IntoIterator<Item = i32>) -> sigset_t {
    // SAFETY: a zeroed set is empty, and each number is a signal's.
    unsafe {
        let mut set = mem::zeroed();
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

fn change_mask(how: i32, set: &sigset_t) -> sigset_t {
    let mut before = set_of([]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(how, set, &mut before) };
    before
}

/// A thread that `start` makes takes none of the signals that are meant for the program.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    let before = change_mask(libc::SIG_BLOCK, &set_of(forwarded().chain([SIGCHLD])));
    let started = start();
    change_mask(libc::SIG_SETMASK, &before);
    started
}

/// Returns only if that fails.
pub fn replace_with(command: &mut Command) -> CannotRun {
    CannotRun { cause: command.exec(), program: command.get_program().to_string_lossy().into() }
}

pub fn run(command: &mut Command) -> Result<ExitStatus, CannotRun> {
    let program = command.get_program().to_string_lossy().into_owned();
    let awaited = set_of(forwarded().chain([SIGCHLD]));
    let original_mask = change_mask(libc::SIG_BLOCK, &awaited);
    // SAFETY: ignoring SIGCHLD would discard the program's status, and no handler is replaced.
    // The closure makes only calls that are allowed after a fork.
    unsafe {
        let original_action = libc::signal(SIGCHLD, libc::SIG_DFL);
        command.pre_exec(move || {
            libc::signal(SIGCHLD, original_action);
            change_mask(libc::SIG_SETMASK, &original_mask);
            // SIGKILL cannot be forwarded, and was meant for the program.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let mut witness = Witness::start();
    let status = command.spawn().and_then(|mut child| {
        loop {
            // SAFETY: the set and the place for the result are valid, and the child has not been
            // waited for, so its id is still its own.
            unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let signal = libc::sigwaitinfo(&awaited, &mut info);
                let is_in_our_group = libc::getpgid(child.id() as i32) == libc::getpgrp();
                if signal > 0
                    && signal != SIGCHLD
                    && !(witness.also_got(signal) && is_in_our_group)
                    && info.si_pid() != child.id() as i32
                {
                    libc::kill(child.id() as i32, signal);
                }
            }
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
        }
    });
    discard_pending(&awaited);
    change_mask(libc::SIG_SETMASK, &original_mask);
    status.map_err(|cause| CannotRun { program, cause })
}

/// What was sent to end the program must not end dagprof before the summary.
fn discard_pending(signals: &sigset_t) {
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the set and the timeout are valid.
    while unsafe { libc::sigtimedwait(signals, ptr::null_mut(), &at_once) } > 0 {}
}

/// Ends dagprof by the signal that ended the program, if one did.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    change_mask(libc::SIG_UNBLOCK, &set_of([signal]));
    // SAFETY: nothing is left to do. Not being dumpable keeps the program's core file intact.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
