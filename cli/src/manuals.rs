//! Shell completions and man pages, made from the definition of the command line.

use crate::arguments::{Arguments, Completions};
use anyhow::Result;
use clap::CommandFactory;
use std::io::Write;
use std::path::Path;

pub fn complete(arguments: &Completions) -> Result<()> {
    let mut command =
        if arguments.playback { playback::Options::command() } else { Arguments::command() };
    // The generator panics if it cannot write.
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(arguments.shell, &mut command, name, &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn write_man_pages(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for command in [Arguments::command(), playback::Options::command()] {
        clap_mangen::generate_to(command.disable_help_subcommand(true), folder)?;
    }
    Ok(())
}
