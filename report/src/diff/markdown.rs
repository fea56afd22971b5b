//! A diff for a comment on a pull request, in GitHub's Markdown.

use super::{Diff, Gate};
use crate::words::{counted, markdown};
use std::io::{self, Write};

/// A comment holds 65,536 characters.
const MOST_GRAPHS: usize = 10;
const MOST_ROWS: usize = 20;

fn write_list(items: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    items.take(MOST_ROWS).try_for_each(|item| writeln!(out, "- {}", markdown(&item)))?;
    writeln!(out)
}

impl Diff<'_> {
    /// Writes what [`write_text`](Self::write_text) does, with each graph folded and long lists cut.
    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        let heading = self.gate().map_or("what changed", |gate| match gate {
            Gate::Passed => "the gate passed",
            Gate::Failed => "the gate failed",
            Gate::CannotJudge => "the gate cannot tell",
        });
        let [before, after] = self.time_sentences().map(|sentence| markdown(&sentence));
        writeln!(out, "### dagprof: {heading}\n\n{before}\n")?;
        self.time_table().write_markdown(MOST_ROWS, out)?;
        writeln!(out, "{after}\n")?;
        write_list(self.sentences().into_iter(), out)?;
        for pair in self.graphs.pairs.iter().take(MOST_GRAPHS) {
            let (number, heading) = (pair.new.first().number, markdown(&pair.heading()));
            writeln!(out, "<details><summary>Graph {number}</summary>\n\n{heading}\n")?;
            let answers = pair.answers().into_iter();
            write_list(
                answers.map(|(topic, sentences)| format!("{topic}: {}", sentences.join(" "))),
                out,
            )?;
            pair.table().write_markdown(MOST_ROWS, out)?;
            writeln!(out, "</details>\n")?;
        }
        match self.graphs.pairs.len().saturating_sub(MOST_GRAPHS) {
            0 => Ok(()),
            more => writeln!(out, "… and {}.", counted(more, "more graph")),
        }
    }
}
