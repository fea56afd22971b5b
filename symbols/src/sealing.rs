//! Makes a log independent of the machine that it was written on.

use crate::definitions::{Definitions, encode};
use std::io;
use std::path::Path;
use trace_log::record::StackLines;
use trace_log::{Lane, LogReader, LogWriter, MAX_TAIL, Merge};

/// Stores the source lines of a log's stacks in it, and gives all of it checksums. Doing so twice
/// changes nothing. Returns false for a log that [must stay as it is](LogWriter::reopen).
pub fn seal(path: &Path) -> io::Result<bool> {
    // Before the writer below takes the lock, and so makes the log look as if it were running.
    let logs = [LogReader::open(path).map_err(io::Error::other)?];
    let Some(writer) = LogWriter::reopen(path)? else { return Ok(false) };
    let (mut merge, mut definitions) = (Merge::new(&logs), Definitions::default());
    while let Some(entry) = merge.next_entry().map_err(io::Error::other)? {
        definitions.take(&entry);
    }
    let mut lane = Lane::new();
    for (id, frames) in definitions.look_up_the_rest() {
        // Lines that do not fit are no lost record: a report looks them up itself.
        let tail = encode(&frames);
        if tail.len() <= MAX_TAIL
            && !lane.try_append(&writer, &StackLines { id: id.number }, tail.as_bytes())
        {
            break;
        }
    }
    let failure = writer.take_failure();
    writer.close()?;
    failure.map_or(Ok(true), Err)
}
