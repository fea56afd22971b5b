//! dagprof's own messages. They go to stderr, since stdout is the program's.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

/// In one write, so that the lines of several ranks do not mix. A closed stderr is no error.
pub fn say(message: impl Display) {
    show(format!("dagprof: {message}\n").as_bytes());
}

pub fn show(text: &[u8]) {
    let _ = io::stderr().write_all(text);
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &std::path::Path) -> String {
    let text = text.to_string_lossy();
    shlex::try_quote(&text).map_or(text.to_string(), Into::into)
}

/// As when the output goes to `head`.
pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// `COLUMNS` sets the width also where there is no terminal to ask.
pub fn style_for(stream: &(impl IsTerminal + std::os::fd::AsFd)) -> report::Style {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let measured = || terminal_size::terminal_size_of(stream).map(|(width, _)| width.0.into());
    report::Style {
        width: variable("COLUMNS").parse().ok().filter(|&width| width > 0).or_else(measured),
        colour: stream.is_terminal()
            && variable("NO_COLOR").is_empty()
            && variable("TERM") != "dumb",
    }
}
