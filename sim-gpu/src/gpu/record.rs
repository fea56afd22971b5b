//! The simulator's own record of what ran: one JSON object a line, in `SIM_GPU_RECORD`.

use crate::fail;
use std::fs::File;
use std::io::Write;

#[derive(Default, serde::Serialize)]
pub struct Entry<'a> {
    pub gpu: usize,
    pub queue: u32,
    pub kind: &'a str,
    pub name: &'a str,
    pub grid: [u32; 3],
    pub tag: u64,
    pub held: bool,
    /// Whether the packet had a completion signal.
    pub signal: bool,
    /// On the host's clock.
    pub start: u64,
    pub end: u64,
}

pub struct Record(Option<File>);

impl Record {
    pub fn open() -> Self {
        Self(std::env::var_os("SIM_GPU_RECORD").map(|path| {
            let file = File::options().create(true).append(true).open(&path);
            file.unwrap_or_else(|error| {
                fail(format_args!("cannot open {}: {error}", path.display()))
            })
        }))
    }

    /// One write a line, so that processes can share the file, and a kill loses nothing.
    pub fn write(&mut self, entry: &Entry) {
        let Some(file) = &mut self.0 else { return };
        let line = serde_json::to_string(entry).map(|json| json + "\n");
        if let Err(error) =
            line.map_err(Into::into).and_then(|line| file.write_all(line.as_bytes()))
        {
            fail(format_args!("cannot write the record: {error}"));
        }
    }
}
