//! Runs the programs under test.

use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn tests_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

/// Runs in `folder`, with none of the user's variables. `arguments` are words.
pub fn dagprof(folder: &Path, arguments: &str) -> Finished {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dagprof"));
    command.current_dir(folder).env_clear().args(arguments.split_whitespace());
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Finished {
        status: output.status.code(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[track_caller]
pub fn printed(folder: &Path, arguments: &str) -> String {
    let run = dagprof(folder, arguments);
    assert_eq!(run.status, Some(0), "{arguments}: {}", run.stderr);
    run.stdout
}
