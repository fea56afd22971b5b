//! `dagprof --record`.

use crate::output::{say, shell_word};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

pub fn prepare(root: &Path, command: &mut Command) -> Result<()> {
    archive::make_root(root).context("cannot record")?;
    tempfile::tempfile_in(root).with_context(|| format!("cannot record: {}", root.display()))?;
    command.env_remove(archive::CAPTURE_VARIABLE);
    command.env(archive::RECORD_VARIABLE, std::path::absolute(root)?);
    Ok(())
}

pub fn conclude(root: &Path, is_talkative: bool) {
    let shown = shell_word(root);
    match archive::processes(root).map_or(0, |folders| folders.len()) {
        0 => say("nothing was recorded: the program did not call HIP"),
        _ if !is_talkative => {}
        1 => say(format_args!("to replay it: dagprof replay {shown}")),
        count => say(format_args!("{count} processes are recorded: dagprof replay --info {shown}")),
    }
}
