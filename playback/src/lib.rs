//! `hrr-playback`: replays a recorded HIP program, and compares its results.
//!
//! A replay makes the archive's calls and runs its GPU code, so it trusts an archive as one trusts
//! a program. Describing and repairing one run nothing.

mod arguments;
mod bisect;
mod compare;
mod concurrent;
mod effects;
mod extract;
mod functions;
mod hip;
mod host_functions;
mod host_memory;
mod info;
mod kernels;
mod memory;
mod options;
mod placement;
mod player;
mod replay;
mod survey;
mod threads;
mod verdict;
mod watch;

pub use extract::{Extract, extract};
pub use hip::Hip;
pub use options::Options;

use anyhow::{Result, bail};
use archive::Ending;
use clap::Parser;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// `words` start with the command's name.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    match Options::try_parse_from(words) {
        Ok(options) => perform(options),
        // The usual status for wrong usage, 2, here means that a replay diverged.
        Err(error) => ExitCode::from(u8::from(error.print().is_err() || error.use_stderr())),
    }
}

pub fn perform(options: Options) -> ExitCode {
    run(options).unwrap_or_else(|error| {
        let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
        if kind == Some(std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        log(format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn only_process(archive: &Path) -> Result<PathBuf> {
    let folders = archive::processes(archive)?;
    let [folder] = &folders[..] else {
        let names = folders.iter().map(|folder| folder.display().to_string());
        let (count, names) = (folders.len(), Vec::from_iter(names.take(8)).join(", "));
        bail!("the archive holds {count} processes; name one of their folders: {names}");
    };
    Ok(folder.clone())
}

fn play(options: Options) -> Result<ExitCode> {
    let (folder, is_concurrent) = (only_process(&options.archive)?, options.concurrent);
    if options.bisect {
        return bisect::run(&folder, options);
    }
    let mut replay = replay::Replay::start(&folder, options)?;
    let stopped_at = if is_concurrent {
        concurrent::run(replay.player, &mut replay.events)
    } else {
        replay.run()
    }?;
    lock(replay.player).conclude(stopped_at)
}

fn run(options: Options) -> Result<ExitCode> {
    if !(options.repair || options.info || options.events) {
        return play(options);
    }
    let folders = archive::processes(&options.archive)?;
    let mut status = ExitCode::SUCCESS;
    for folder in &folders {
        let handle = || -> Result<()> {
            if options.repair {
                let was_cut = archive::repair(folder)? == Ending::Cut;
                let outcome = if was_cut { "repaired" } else { "needs no repair" };
                say(format_args!("{}: {outcome}", folder.display()));
            }
            if options.info || options.events {
                info::describe(folder, options.events)?;
            }
            Ok(())
        };
        // One damaged process does not hide the others.
        match handle() {
            Err(error) if error.is::<archive::Error>() => {
                log(error);
                status = ExitCode::FAILURE;
            }
            outcome => outcome?,
        }
    }
    Ok(status)
}

/// Names come from the archive, and must not steer the terminal.
fn printable(text: impl std::fmt::Display) -> String {
    text.to_string().replace(char::is_control, "\u{fffd}")
}

/// A closed output does not end a replay, whose status still counts.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{}", printable(line));
}

fn log(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "hrr-playback: {}", printable(line));
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
