use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use trace_log::record::{GraphDispatch, KINDS, ShortDispatch, Text};
use trace_log::*;

fn create(folder: &Path) -> LogWriter {
    LogWriter::create(folder, &Origin::of_this_process("test")).unwrap()
}

fn tail_of(id: u32) -> Vec<u8> {
    vec![id as u8 | 1; id as usize % 97]
}

fn append(lane: &mut Lane, log: &LogWriter, id: u32) {
    lane.append(log, &Text { time: now(), id }, &tail_of(id));
}

/// The ids in the log, with their threads. Each record must be whole.
fn read(path: &Path) -> Vec<(u32, u32)> {
    let logs = [LogReader::open(path).unwrap()];
    let mut merge = Merge::new(&logs);
    let mut found = Vec::new();
    while let Some(entry) = merge.next_entry().unwrap() {
        let Record::Text(&Text { id, .. }) = entry.record else { panic!("{:?}", entry.record) };
        assert_eq!(entry.tail, tail_of(id));
        found.push((id, entry.thread));
    }
    found
}

fn counts_up(found: &[(u32, u32)]) -> bool {
    found.iter().map(|pair| pair.0).eq(0..found.len() as u32)
}

fn log_of(records: u32, folder: &Path) -> PathBuf {
    let (log, mut lane) = (create(folder), Lane::new());
    (0..records).for_each(|id| append(&mut lane, &log, id));
    log.finish();
    log.path().into()
}

#[test]
fn threads_are_merged_in_the_order_of_writing() {
    let folder = tempfile::tempdir().unwrap();
    let log = create(folder.path());
    let written = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut lane = Lane::new();
                for _ in 0..20_000 {
                    let mut written = written.lock().unwrap();
                    let id = written.len() as u32;
                    append(&mut lane, &log, id);
                    written.push((id, thread_id()));
                }
            });
        }
    });
    assert_eq!(read(log.path()), *written.lock().unwrap());
}

#[test]
fn short_lived_threads_share_chunks() {
    let folder = tempfile::tempdir().unwrap();
    let log = create(folder.path());
    let write_one = |id| {
        let mut lane = Lane::new();
        append(&mut lane, &log, id);
        log.retire(lane);
        (id, thread_id())
    };
    let written: Vec<_> = (0..1000)
        .map(|id| std::thread::scope(|scope| scope.spawn(|| write_one(id)).join().unwrap()))
        .collect();
    assert_eq!(read(log.path()), written);
    assert!(fs::metadata(log.path()).unwrap().len() < 128 << 10);
}

#[test]
fn running_finished_and_dead_writers_differ() {
    let folder = tempfile::tempdir().unwrap();
    let state = |path: &Path| LogReader::open(path).unwrap().state;
    let (finishing, dying) = (create(folder.path()), create(folder.path()));
    assert_eq!(state(finishing.path()), WriterState::Running);
    finishing.finish();
    assert_eq!(state(finishing.path()), WriterState::Finished);
    let path = dying.path().to_owned();
    drop(dying);
    assert_eq!(state(&path), WriterState::Died);
}

#[test]
fn a_log_that_is_being_written_reads_as_a_prefix() {
    let folder = tempfile::tempdir().unwrap();
    let (log, mut lane) = (create(folder.path()), Lane::new());
    append(&mut lane, &log, 0);
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| (1..200_000).for_each(|id| append(&mut lane, &log, id)));
        loop {
            let found = read(log.path());
            assert!(!found.is_empty() && counts_up(&found));
            if writer.is_finished() {
                break;
            }
        }
    });
}

#[test]
fn a_record_that_cannot_be_stored_is_counted() {
    let folder = tempfile::tempdir().unwrap();
    let (log, mut lane) = (create(folder.path()), Lane::new());
    lane.append(&log, &Text { time: now(), id: 7 }, &vec![1; MAX_TAIL + 1]);
    append(&mut lane, &log, 0);
    assert_eq!(LogReader::open(log.path()).unwrap().lost_records, 1);
    assert_eq!(read(log.path()).len(), 1);
}

#[test]
fn a_cut_log_gives_its_whole_records_and_says_that_it_is_cut() {
    let folder = tempfile::tempdir().unwrap();
    let path = log_of(5000, folder.path());
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..100_001]).unwrap();
    assert_eq!(LogReader::open(&path).unwrap().damaged_bytes, bytes.len() as u64 - 100_001);
    let found = read(&path);
    assert!(found.len() > 1000 && counts_up(&found));
}

#[test]
fn a_damaged_chunk_does_not_hide_later_ones() {
    let folder = tempfile::tempdir().unwrap();
    let path = log_of(5000, folder.path());
    let mut bytes = fs::read(&path).unwrap();
    bytes[4096] ^= 0xff;
    fs::write(&path, bytes).unwrap();
    assert_eq!(LogReader::open(&path).unwrap().damaged_bytes, 16 << 10);
    assert_eq!(read(&path).last().unwrap().0, 4999);
}

#[test]
fn other_files_and_newer_versions_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = log_of(1, folder.path());
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 9;
    fs::write(&path, bytes).unwrap();
    assert!(matches!(LogReader::open(&path), Err(ReadError::Version { found: 9, .. })));
    fs::write(&path, "hello").unwrap();
    assert!(matches!(LogReader::open(&path), Err(ReadError::NotALog { .. })));
}

#[test]
fn the_manual_gives_each_kind_its_number_and_size() {
    let manual = include_str!("../../docs/log-format.md");
    for (number, name, size) in KINDS {
        let row = format!("| {number} | `{name}` | {size} |");
        assert!(manual.contains(&row), "docs/log-format.md lacks {row}");
    }
    assert_eq!(
        [size_of::<ShortDispatch>(), size_of::<GraphDispatch>()].map(|size| 4 + size),
        [28, 32]
    );
}
