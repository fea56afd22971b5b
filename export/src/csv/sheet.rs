//! One CSV file, with every text in quotes and every number without, as rocprofv3 writes them.
//! The `csv` crate would find the numbers by parsing each field, which takes most of its time.

use crate::files::{BUFFER_BYTES, Files};
use std::io::{self, Write};
use tempfile::NamedTempFile;

/// What fills one field or several.
pub trait Fields {
    /// Adds a comma after each.
    fn write(&self, line: &mut Vec<u8>);
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Fields for $type {
            fn write(&self, line: &mut Vec<u8>) {
                line.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
                line.push(b',');
            }
        }
    )*};
}
integers!(u16 u32 u64 usize);

/// A number, and how many decimals it is to have.
pub struct Decimal(pub f64, pub usize);

impl Fields for Decimal {
    fn write(&self, line: &mut Vec<u8>) {
        let &Self(number, decimals) = self;
        // As in rocprofv3, so that no small share reads as 0.
        let text = match number > 0.0 && number <= 0.01 {
            true => format!("{number:.3e},"),
            false => format!("{number:.decimals$},"),
        };
        line.extend_from_slice(text.as_bytes());
    }
}

impl Fields for str {
    fn write(&self, line: &mut Vec<u8>) {
        line.push(b'"');
        // A spreadsheet would run text that starts like a formula, whatever the quotes.
        if self.starts_with(['=', '+', '-', '@', '\t', '\r']) {
            line.push(b'\'');
        }
        if self.contains('"') {
            line.extend_from_slice(self.replace('"', "\"\"").as_bytes());
        } else {
            line.extend_from_slice(self.as_bytes());
        }
        line.extend_from_slice(b"\",");
    }
}

/// An agent, by the number of its node.
pub struct AgentName(pub u32);

impl Fields for AgentName {
    fn write(&self, line: &mut Vec<u8>) {
        line.extend_from_slice(b"\"Agent ");
        line.extend_from_slice(itoa::Buffer::new().format(self.0).as_bytes());
        line.extend_from_slice(b"\",");
    }
}

impl<T: Fields + ?Sized> Fields for &T {
    fn write(&self, line: &mut Vec<u8>) {
        T::write(self, line);
    }
}

impl<T: Fields> Fields for Option<T> {
    fn write(&self, line: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(line),
            None => "".write(line),
        }
    }
}

impl<T: Fields> Fields for [T] {
    fn write(&self, line: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write(line));
    }
}

impl<T: Fields, const N: usize> Fields for [T; N] {
    fn write(&self, line: &mut Vec<u8>) {
        self[..].write(line);
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Fields, $($rest: Fields),*> Fields for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn write(&self, line: &mut Vec<u8>) {
                let ($first, $($rest),*) = self;
                $first.write(line);
                $($rest.write(line);)*
            }
        }
        tuples!($($rest)*);
    };
}
tuples!(A B C D E F G H);

pub struct Sheet {
    file: NamedTempFile,
    lines: Vec<u8>,
}

impl Sheet {
    pub fn new(files: &Files, columns: &str) -> io::Result<Self> {
        let mut sheet = Self { file: files.draft()?, lines: Vec::new() };
        sheet.add(&Vec::from_iter(columns.split_whitespace())[..])?;
        Ok(sheet)
    }

    pub fn add(&mut self, row: impl Fields) -> io::Result<()> {
        row.write(&mut self.lines);
        self.lines.pop();
        self.lines.push(b'\n');
        if self.lines.len() >= BUFFER_BYTES {
            self.file.write_all(&self.lines)?;
            self.lines.clear();
        }
        Ok(())
    }

    pub fn publish(mut self, files: &mut Files, stem: &str) -> io::Result<()> {
        self.file.write_all(&self.lines)?;
        files.publish(self.file, &format!("{stem}.csv"))
    }
}
