//! Columns of text. One with nothing in it is left out.

use crate::words::printable;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy)]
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
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            let widest = self.rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
            if widest == 0 { 0 } else { widest.max(self.columns[column].0.width()) }
        });
        let titles = self.columns.map(|(title, _)| title.to_string());
        for row in self.rows.first().map(|_| &titles).into_iter().chain(&self.rows) {
            let mut line = String::new();
            for ((cell, width), (_, align)) in
                row.iter().zip(widths).zip(self.columns).filter(|((_, width), _)| *width > 0)
            {
                let padding = " ".repeat(width - cell.width());
                line.extend(match align {
                    Align::Left => ["  ", cell, &padding],
                    Align::Right => ["  ", &padding, cell],
                });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
