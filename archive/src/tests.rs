//! An archive's events survive a cut, and damage is named.

use crate::{Ending, Event, Origin, Problem, Reader, Writer};
use std::fs;
use std::path::{Path, PathBuf};

const EVENTS: usize = 5;

fn written(root: &Path) -> (PathBuf, Vec<u8>) {
    let mut writer = Writer::create(root, Origin::default(), u64::MAX).unwrap();
    (2..EVENTS).for_each(|number| writer.append(&Event::Unsupported(number.to_string())).unwrap());
    writer.finish().unwrap();
    let file = crate::processes(root).unwrap()[0].join("events.bin");
    (file.clone(), fs::read(file).unwrap())
}

fn read(file: &Path, bytes: &[u8]) -> Result<(usize, Option<Ending>), Problem> {
    fs::write(file, bytes).unwrap();
    let mut reader = Reader::open(file.parent().unwrap()).map_err(|error| error.problem)?;
    while reader.next_event().map_err(|error| error.problem)?.is_some() {}
    Ok((reader.events() as usize, reader.ending()))
}

#[test]
fn a_cut_at_any_byte_leaves_the_whole_events_before_it() {
    let root = tempfile::tempdir().unwrap();
    let (file, bytes) = written(root.path());
    let mut counts =
        Vec::from_iter((0..bytes.len()).map(|length| read(&file, &bytes[..length]).unwrap()));
    counts.dedup();
    assert_eq!(counts, Vec::from_iter((0..EVENTS).map(|count| (count, Some(Ending::Cut)))));
    assert_eq!(read(&file, &bytes).unwrap(), (EVENTS, Some(Ending::Finished)));
}

#[test]
fn no_flipped_bit_passes() {
    let root = tempfile::tempdir().unwrap();
    let (file, bytes) = written(root.path());
    for at in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        let problem = read(&file, &damaged).unwrap_err();
        assert!(matches!(
            problem,
            Problem::Damaged { .. } | Problem::Foreign | Problem::Version(_)
        ));
    }
}
