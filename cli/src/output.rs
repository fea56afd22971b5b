//! dagprof's own messages. They go to stderr, since stdout is the program's.

use std::fmt::Display;
use std::io::Write;

/// In one write, so that the lines of several ranks do not mix. A closed stderr is no error.
pub fn say(message: impl Display) {
    show(format!("dagprof: {message}\n").as_bytes());
}

pub fn show(text: &[u8]) {
    let _ = std::io::stderr().write_all(text);
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &std::path::Path) -> String {
    let text = text.to_string_lossy();
    shlex::try_quote(&text).map_or(text.to_string(), Into::into)
}
