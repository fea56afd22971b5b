//! A diff for a terminal.

use super::{Diff, Gate};
use crate::style::{HEADING, PLAIN, Style, WARNING};
use std::io::{self, Write};

impl Diff<'_> {
    /// Writes where the time went, the answer, and then each graph.
    pub fn write_text(&self, style: Style, out: &mut dyn Write) -> io::Result<()> {
        let [before, after] = self.time_sentences();
        style.line(HEADING, &before, out)?;
        self.time_table().write_in(style, &["source", "old count", "new count"], out)?;
        style.line(PLAIN, &after, out)?;
        writeln!(out)?;
        let gate =
            if self.gate().is_some_and(|gate| gate != Gate::Passed) { WARNING } else { PLAIN };
        let looks = [HEADING, gate].into_iter().chain(std::iter::repeat(PLAIN));
        for (sentence, look) in self.sentences().iter().zip(looks) {
            style.line(look, sentence, out)?;
        }
        for pair in &self.graphs.pairs {
            writeln!(out)?;
            style.line(HEADING, &pair.heading(), out)?;
            for (topic, sentences) in pair.answers() {
                style.paragraph(topic, &sentences, out)?;
            }
            pair.table().write_in(style, &["source", "old id"], out)?;
        }
        Ok(())
    }
}
