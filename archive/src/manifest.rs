//! `manifest.json`, for people and scripts. Replay goes by `events.bin` alone.

use crate::error::At;
use crate::{Error, Origin, VERSION, folder};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

const NAME: &str = "manifest.json";
const FORMAT: &str = "dagprof-hrr";
const MAX_BYTES: u64 = 16 << 20;

fn read(folder: &Path) -> Option<Value> {
    let file = folder::open_plain(&folder.join(NAME), false).ok()?;
    serde_json::from_reader(io::BufReader::new(file).take(MAX_BYTES)).ok()
}

pub fn is_ours(root: &Path) -> bool {
    read(root).is_some_and(|manifest| manifest["format"] == FORMAT)
}

pub fn is_foreign(root: &Path) -> bool {
    root.join(NAME).symlink_metadata().is_ok() && !is_ours(root)
}

/// A reader sees the old manifest or the new one.
fn replace(folder: &Path, manifest: &Value, size_limit: u64) -> io::Result<()> {
    let (text, draft) = (format!("{manifest:#}\n"), folder.join("manifest.json.new"));
    if text.len() as u64 > size_limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let _ = fs::remove_file(&draft);
    folder::create_private(&draft)?.write_all(text.as_bytes())?;
    fs::rename(draft, folder.join(NAME))
}

pub struct Summary<'a> {
    pub origin: &'a Origin,
    pub complete: bool,
    pub events: u64,
    pub blobs: u64,
}

pub fn write_process(folder: &Path, summary: Summary, size_limit: u64) -> Result<(), Error> {
    let manifest = json!({
        "format": FORMAT,
        "version": VERSION,
        "pid": summary.origin.pid,
        "parent_pid": summary.origin.parent_pid,
        "complete": summary.complete,
        "event_count": summary.events,
        "blob_count": summary.blobs,
    });
    replace(folder, &manifest, size_limit).at(folder)
}

/// Waits a moment at most for other processes: the last to end lists all.
pub fn write_root(root: &Path, size_limit: u64) -> Result<(), Error> {
    let turn = File::open(root).at(root)?;
    let deadline = Instant::now() + Duration::from_secs(2);
    while let Err(fs::TryLockError::WouldBlock) = turn.try_lock() {
        if Instant::now() > deadline {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let _unlocker = folder::Unlocker(&turn);
    let entries = folder::process_folders(root).at(root)?.into_iter().filter_map(|folder| {
        let mut entry = read(&folder)?;
        let fields = entry.as_object_mut()?;
        fields.retain(|name, _| name != "format" && name != "version");
        fields.insert("path".into(), folder.file_name()?.to_str()?.into());
        Some(entry)
    });
    let manifest =
        json!({ "format": FORMAT, "version": VERSION, "processes": Vec::from_iter(entries) });
    replace(root, &manifest, size_limit).at(root)
}
