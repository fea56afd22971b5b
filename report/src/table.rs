//! Columns of text. One with nothing in it is left out.

use crate::style::{HEADING, PLAIN, Style};
use crate::words::{counted, cut_to, markdown, printable};
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

/// Text columns shrink to this before a column is dropped.
const NARROWEST_TEXT: usize = 18;
/// A longer cell moves the rest of its own row, and does not widen its column.
const WIDEST_COLUMN: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

pub struct Table<const COLUMNS: usize> {
    columns: [(&'static str, Align); COLUMNS],
    rows: Vec<[String; COLUMNS]>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(columns: [(&'static str, Align); COLUMNS]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    pub fn add(&mut self, row: [String; COLUMNS]) {
        self.rows.push(row.map(|cell| printable(&cell)));
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_in(Style::default(), &[], out)
    }

    /// With a blank line after it.
    pub(crate) fn write_markdown(&self, most_rows: usize, out: &mut dyn Write) -> io::Result<()> {
        let widths = self.widths(usize::MAX, &[]);
        let titles = self.columns.map(|(title, _)| title.to_string());
        let rule =
            self.columns.map(|(_, align)| if align == Align::Left { "---" } else { "--:" }.into());
        let head = self.rows.first().map(|_| [&titles, &rule]);
        for row in head.into_iter().flatten().chain(self.rows.iter().take(most_rows)) {
            let cells = row.iter().zip(widths).filter(|&(_, width)| width > 0);
            writeln!(
                out,
                "| {} |",
                Vec::from_iter(cells.map(|(cell, _)| markdown(cell))).join(" | ")
            )?;
        }
        match self.rows.len().saturating_sub(most_rows) {
            0 => writeln!(out),
            more => writeln!(out, "\n… and {}.\n", counted(more, "more row")),
        }
    }

    /// 0 for a column that is left out.
    fn widths(&self, room: usize, dispensable: &[&str]) -> [usize; COLUMNS] {
        let mut widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            let widths = self.rows.iter().map(|row| row[column].width());
            let widest =
                widths.map(|width| if width > WIDEST_COLUMN { NARROWEST_TEXT } else { width });
            let widest = widest.max().unwrap_or(0);
            if widest == 0 { 0 } else { widest.max(self.columns[column].0.width()) }
        });
        let mut dispensable = dispensable.iter();
        while widths.iter().filter(|&&width| width > 0).map(|width| width + 2).sum::<usize>() > room
        {
            let texts = (0..COLUMNS).filter(|&column| self.columns[column].1 == Align::Left);
            let Some(widest) = texts.max_by_key(|&column| widths[column]) else { break };
            if widths[widest] <= NARROWEST_TEXT
                && let Some(title) = dispensable.next()
            {
                (0..COLUMNS)
                    .filter(|&column| self.columns[column].0 == *title)
                    .for_each(|column| widths[column] = 0);
            } else if widths[widest] > 6 {
                widths[widest] -= 1;
            } else {
                break;
            }
        }
        widths
    }

    /// Where the table is too wide, the `dispensable` columns go, in that order.
    pub fn write_in(
        &self,
        style: Style,
        dispensable: &[&str],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let widths = self.widths(style.width.unwrap_or(usize::MAX), dispensable);
        let titles = self.columns.map(|(title, _)| title.to_string());
        let titles = self.rows.first().map(|_| (&titles, HEADING));
        for (row, look) in titles.into_iter().chain(self.rows.iter().map(|row| (row, PLAIN))) {
            let mut line = String::new();
            for ((cell, width), (_, align)) in
                row.iter().zip(widths).zip(self.columns).filter(|((_, width), _)| *width > 0)
            {
                let cell = cut_to(cell, style.width.map_or(usize::MAX, |_| width));
                let padding = " ".repeat(width.saturating_sub(cell.width()));
                line.extend(match align {
                    Align::Left => ["  ", &cell, &padding],
                    Align::Right => ["  ", &padding, &cell],
                });
            }
            writeln!(out, "{}", style.paint(look, line.trim_end()))?;
        }
        Ok(())
    }
}
