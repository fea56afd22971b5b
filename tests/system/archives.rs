//! Archives that are cut, damaged or made up.

use crate::harness::{Finished, assert_has, built};
use crate::replays::Studio;
use archive::{Blob, Bytes, Call, Ending, Event, Origin, Piece, Reader, Writer};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::{Command, Stdio};
use twox_hash::XxHash3_64;

const HEADER: usize = 12;

fn read(folder: &Path) -> Result<(Vec<Event>, Ending), archive::Error> {
    let mut reader = Reader::open(folder)?;
    let events =
        std::iter::from_fn(|| reader.next_event().transpose()).collect::<Result<_, _>>()?;
    Ok((events, reader.ending().unwrap()))
}

/// Where each event ends, by the documented layout.
fn ends(file: &[u8]) -> Vec<usize> {
    let next =
        |&at: &usize| Some(at + 16 + u32::from_le_bytes(*file[at..].first_chunk()?) as usize);
    std::iter::successors(Some(HEADER), next).collect()
}

fn frame(length: u32, payload: &[u8]) -> Vec<u8> {
    let check = XxHash3_64::oneshot(&length.to_le_bytes()) as u32;
    let hash = XxHash3_64::oneshot(payload);
    [&length.to_le_bytes()[..], &check.to_le_bytes(), &hash.to_le_bytes(), payload].concat()
}

/// With no simulator, no HIP to find, and 256 MiB of address space.
fn without_hip(folder: &Path, flag: &str) -> Finished {
    let mut command = Command::new("prlimit");
    command.arg("--as=268435456").arg(built("hrr-playback")).arg(folder).arg(flag);
    Finished::of(command.env_remove("LD_LIBRARY_PATH"))
}

#[track_caller]
fn assert_refused(folder: &Path, cause: &str) {
    let run = without_hip(folder, "--info");
    assert_eq!(run.status.code(), Some(1), "{run:?}");
    assert_has(&run.stderr, cause);
}

#[test]
fn cut_at_any_byte_it_opens_to_the_last_whole_event_and_can_be_repaired() {
    let studio = Studio::recorded("plain");
    let (folder, path) = (studio.folder(), studio.folder().join("events.bin"));
    let (file, (all, _)) = (fs::read(&path).unwrap(), read(&folder).unwrap());
    let ends = ends(&file);
    for length in 0..file.len() {
        fs::write(&path, &file[..length]).unwrap();
        let whole = &all[..ends[1..].partition_point(|&end| end <= length)];
        assert_eq!(read(&folder).unwrap(), (whole.into(), Ending::Cut), "{length}");
        if length < 20 || length >= ends[ends.len() - 4] {
            assert_eq!(archive::repair(&folder).unwrap(), Ending::Cut);
            let repaired = [whole, &[Event::End { is_repair: true }]].concat();
            assert_eq!(read(&folder).unwrap(), (repaired, Ending::Repaired), "{length}");
        }
    }
    assert_has(&without_hip(&folder, "--repair").succeeded().stdout, "needs no repair");
    studio.expect("hrr-playback x.hrr", 0, "PASS: 3 buffers");
}

#[test]
fn a_repair_that_is_killed_at_any_step_loses_nothing() {
    let studio = Studio::recorded("plain");
    let (folder, path) = (studio.folder(), studio.folder().join("events.bin"));
    let file = fs::read(&path).unwrap();
    let cut = &file[..ends(&file).into_iter().nth_back(1).unwrap() - 3];
    fs::write(&path, cut).unwrap();
    let (whole, _) = read(&folder).unwrap();
    for call in ["ftruncate", "fdatasync", "pwrite64", "unlink", "write", "rename"] {
        let mut kills = 0;
        loop {
            fs::write(&path, cut).unwrap();
            let mut strace = Command::new("strace");
            strace.arg(format!("--inject={call}:signal=KILL:when={}", kills + 1));
            strace.arg(built("hrr-playback")).arg(&folder).arg("--repair");
            let status = strace.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
            assert!(read(&folder).unwrap().0.starts_with(&whole), "{call} {kills}");
            without_hip(&folder, "--repair").succeeded();
            assert_eq!(read(&folder).unwrap().0.len(), whole.len() + 1);
            assert_has(&studio.lab.read("x.hrr/manifest.json"), "\"complete\": true");
            if status.success() {
                break;
            }
            kills += 1;
            assert!(kills < 10, "strace cannot run the repair");
        }
        assert!(kills > 0, "a repair makes no {call}");
    }
}

#[test]
fn a_recording_in_progress_is_not_repaired() {
    let root = tempfile::tempdir().unwrap();
    let _writer = Writer::create(root.path(), Origin::default(), u64::MAX).unwrap();
    assert_has(&without_hip(root.path(), "--repair").stderr, "still being recorded");
}

#[test]
fn any_flipped_bit_among_the_events_is_an_error() {
    let studio = Studio::recorded("structures");
    let (folder, path) = (studio.folder(), studio.folder().join("events.bin"));
    let file = fs::read(&path).unwrap();
    let flip = |at: usize| {
        let mut flipped = file.clone();
        flipped[at] ^= 1 << (at % 8);
        fs::write(&path, &flipped).unwrap();
        flipped
    };
    for at in 0..file.len() {
        flip(at);
        assert!(read(&folder).is_err(), "{at}");
    }
    let flipped = flip(ends(&file)[3] + 20);
    assert_refused(&folder, &format!("event 3, at byte {}, is damaged", ends(&file)[3]));
    assert_eq!(without_hip(&folder, "--repair").status.code(), Some(1));
    assert_eq!(fs::read(&path).unwrap(), flipped);
}

#[test]
fn a_changed_or_missing_blob_fails_the_replay_by_name() {
    let studio = Studio::recorded("plain");
    let first_input = read(&studio.folder()).unwrap().0.into_iter().find_map(|event| match event {
        Event::Input(Bytes { pieces, .. }) => Some(pieces),
        _ => None,
    });
    let [Piece::Stored(blob)] = first_input.unwrap()[..] else { panic!("no stored input") };
    let name = format!("{:032x}.blob", blob.hash);
    let path = studio.folder().join("blobs").join(&name);
    let mut bytes = fs::read(&path).unwrap();
    bytes[100] ^= 1;
    fs::write(&path, bytes).unwrap();
    studio.expect("hrr-playback x.hrr", 1, &format!("{name}: this blob is damaged"));
    fs::remove_file(&path).unwrap();
    studio.expect("hrr-playback x.hrr", 1, &format!("{name}: this blob is missing"));
}

#[test]
fn other_formats_and_absurd_lengths_are_refused_in_little_memory() {
    let root = tempfile::tempdir().unwrap();
    assert_refused(root.path(), "no recording is here");
    let header = b"DAGPRHRR\x01\0\0\0";
    // An `Unsupported` event whose text claims 2^62 bytes.
    let claim = [&[10][..], &[0x80; 8], &[0x40]].concat();
    for (file, cause) in [
        (b"DAGPRHRR\x02\0\0\0".to_vec(), "has version 2, and this dagprof reads version 1"),
        (b"EHRR\x05\0\0\0and more".to_vec(), "AMD's own recorder"),
        (b"PK\x03\x04".to_vec(), "not a dagprof archive"),
        ([&header[..], &frame(u32::MAX, &[])].concat(), "claims 4294967295 bytes, and the limit"),
        ([&header[..], &frame(10, &claim)].concat(), "event 0, at byte 12, is damaged"),
    ] {
        fs::write(root.path().join("events.bin"), file).unwrap();
        assert_refused(root.path(), cause);
    }

    let root = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(root.path(), Origin::default(), u64::MAX).unwrap();
    let pieces = vec![Piece::Stored(Blob { hash: 1, length: 1 << 60 })];
    writer.append(&Event::Input(Bytes { memory: 1, ranges: Vec::new(), pieces })).unwrap();
    assert_refused(root.path(), "a blob claims 1152921504606846976 bytes");
}

#[test]
fn nothing_in_an_archive_leads_outside_it() {
    let studio = Studio::recorded("plain");
    let (folder, outside) = (studio.folder(), studio.lab.path("outside"));
    let blob = fs::read_dir(folder.join("blobs")).unwrap().next().unwrap().unwrap().path();
    for path in [blob, folder.join("code_objects"), folder.join("events.bin")] {
        fs::rename(&path, &outside).unwrap();
        symlink(&outside, &path).unwrap();
        assert_refused(&folder, "this is a link or a special file");
        fs::remove_file(&path).unwrap();
        fs::rename(&outside, &path).unwrap();
    }

    fs::write(&outside, "mine").unwrap();
    fs::remove_file(folder.join("manifest.json")).unwrap();
    for name in ["manifest.json", "manifest.json.new"] {
        symlink(&outside, folder.join(name)).unwrap();
    }
    fs::write(studio.lab.path("x.hrr/manifest.json"), r#"{"processes": [{"path": "../outside"}]}"#)
        .unwrap();
    without_hip(&studio.lab.path("x.hrr"), "--repair").succeeded();
    assert_eq!(studio.lab.read("outside"), "mine");

    let mut writer =
        Writer::create(&studio.lab.path("y.hrr"), Origin::default(), u64::MAX).unwrap();
    let function = "hipGraphDebugDotPrint".into();
    writer.append(&Event::Call(Call { function, ..Call::default() })).unwrap();
    studio.expect("hrr-playback y.hrr", 1, "hipGraphDebugDotPrint cannot be replayed");
}

#[test]
fn events_that_are_nonsense_under_good_checksums_never_crash_the_reader() {
    let studio = Studio::recorded("explicit");
    let (folder, path) = (studio.folder(), studio.folder().join("events.bin"));
    let file = fs::read(&path).unwrap();
    let (ends, mut random) = (ends(&file), fastrand::Rng::with_seed(11));
    let mut statuses = [0; 2];
    for _ in 0..300 {
        let index = random.usize(1..ends.len());
        let mut payload = file[ends[index - 1] + 16..ends[index]].to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, byte) = (random.usize(..payload.len()), random.u8(..));
            payload[at] = random.choice([0, 0x1b, 0x7f, 0xff, byte]).unwrap();
        }
        fs::write(&path, [&file[..HEADER], &frame(payload.len() as u32, &payload)].concat())
            .unwrap();
        let run = without_hip(&folder, "--events");
        assert!(
            matches!(run.status.code(), Some(0 | 1)) && !run.stdout.contains('\x1b'),
            "{run:?}"
        );
        statuses[usize::from(run.status.success())] += 1;
    }
    assert!(statuses.iter().all(|&count| count > 30), "{statuses:?}");
}
