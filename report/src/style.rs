//! How text looks where it is shown.

use crate::words::printable;
use anstyle::AnsiColor;
use std::io::{self, Write};

/// The default is for a file or a pipe: no colour, and no line is broken.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub width: Option<usize>,
    pub colour: bool,
}

pub const HEADING: anstyle::Style = anstyle::Style::new().bold();
pub const TOPIC: anstyle::Style = AnsiColor::Cyan.on_default();
pub const WARNING: anstyle::Style = AnsiColor::Yellow.on_default().bold();
pub const PLAIN: anstyle::Style = anstyle::Style::new();

impl Style {
    pub(crate) fn paint(self, look: anstyle::Style, text: &str) -> String {
        if self.colour { format!("{look}{text}{look:#}") } else { text.into() }
    }

    fn wrap(self, text: &str, indent: usize) -> Vec<String> {
        let width = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
        let options = textwrap::Options::new(width)
            .subsequent_indent("  ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&printable(text), options).into_iter().map(Into::into).collect()
    }

    pub(crate) fn line(
        self,
        look: anstyle::Style,
        text: &str,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        self.wrap(text, 0).iter().try_for_each(|line| writeln!(out, "{}", self.paint(look, line)))
    }

    /// One of a list.
    pub(crate) fn item(self, text: &str, out: &mut dyn Write) -> io::Result<()> {
        self.wrap(text, 2).iter().try_for_each(|line| writeln!(out, "  {line}"))
    }

    /// The topic stands in the margin.
    pub(crate) fn paragraph(
        self,
        topic: &str,
        sentences: &[String],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut margin = self.paint(TOPIC, &format!("{topic:8}"));
        for line in sentences.iter().flat_map(|sentence| self.wrap(sentence, 11)) {
            writeln!(out, "  {} {line}", std::mem::replace(&mut margin, " ".repeat(8)))?;
        }
        Ok(())
    }
}
