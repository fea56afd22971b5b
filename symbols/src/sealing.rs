//! Makes a log independent of the machine that it was written on.

use crate::definitions::{Definitions, encode};
use std::io;
use std::path::Path;
use trace_log::record::StackLines;
use trace_log::{Lane, LogReader, LogWriter, MAX_TAIL, Merge, ReadError};

/// A record and its tail for each stack of the log that has no stored lines.
pub fn missing_lines(log: &[LogReader; 1]) -> Result<Vec<(StackLines, String)>, ReadError> {
    let (mut merge, mut definitions) = (Merge::new(log), Definitions::default());
    while let Some(entry) = merge.next_entry()? {
        definitions.take(&entry);
    }
    let found = definitions.look_up_the_rest().into_iter();
    let records = found.map(|(id, frames)| (StackLines { id: id.number }, encode(&frames)));
    // Lines that do not fit are no lost record: a report looks them up itself.
    Ok(records.filter(|(_, tail)| tail.len() <= MAX_TAIL).collect())
}

/// Stores the source lines of a log's stacks in it, and gives all of it checksums. Doing so twice
/// changes nothing. Returns false for a log that [must stay as it is](LogWriter::reopen).
pub fn seal(path: &Path) -> io::Result<bool> {
    // Before the writer below takes the lock, and so makes the log look as if it were running.
    let logs = [LogReader::open(path).map_err(io::Error::other)?];
    let Some(writer) = LogWriter::reopen(path)? else { return Ok(false) };
    let mut lane = Lane::new();
    for (record, tail) in missing_lines(&logs).map_err(io::Error::other)? {
        if !lane.try_append(&writer, &record, tail.as_bytes()) {
            break;
        }
    }
    let failure = writer.take_failure();
    writer.close()?;
    failure.map_or(Ok(true), Err)
}
