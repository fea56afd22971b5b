//! Gives a cut recording an end. Each step leaves a folder that opens with every whole event.

use crate::error::At;
use crate::folder::{self, EVENTS, PROCESS_PREFIX};
use crate::manifest::{self, Summary};
use crate::{Ending, Error, Event, Origin, Problem, Reader, Store, frames};
use std::fs::TryLockError;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// Returns how the recording ended before.
pub fn repair(folder: &Path) -> Result<Ending, Error> {
    let path = folder.join(EVENTS);
    let file = folder::open_plain(&path, true).at(&path)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(Problem::InUse).at(folder);
    }
    let _unlocker = folder::Unlocker(&file);
    let (mut reader, mut origin) = (Reader::open(folder)?, Origin::default());
    while let Some(event) = reader.next_event()? {
        if let Event::Start(found) = event {
            origin = found;
        }
    }
    let (ending, mut events) = (reader.ending().unwrap_or(Ending::Cut), reader.events());
    if ending == Ending::Cut {
        let whole = reader.whole_bytes();
        let mut end = if whole == 0 { frames::header() } else { Vec::new() };
        end.extend(frames::encode(&Event::End { is_repair: true }).at(&path)?);
        file.set_len(whole).and_then(|()| file.sync_data()).at(&path)?;
        file.write_all_at(&end, whole).and_then(|()| file.sync_data()).at(&path)?;
        events += 1;
    }
    let blobs = Store::open(folder)?.blob_count();
    let summary = Summary { origin: &origin, complete: true, events, blobs };
    manifest::write_process(folder, summary, u64::MAX)?;
    let folder = folder.canonicalize().at(folder)?;
    let is_named_so =
        folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PROCESS_PREFIX));
    // A process's folder may have been copied out of its root.
    match folder.parent().filter(|root| is_named_so && manifest::is_ours(root)) {
        Some(root) => manifest::write_root(root, u64::MAX).map(|()| ending),
        None => Ok(ending),
    }
}
