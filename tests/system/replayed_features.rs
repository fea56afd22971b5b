//! What real applications use beyond plain allocations, from `replayed_more.hip`.

use crate::harness::{Lab, ROCM, assert_has};
use crate::replays::Studio;
use std::fs;
use xtask::rocm::Rocm;

pub fn studio_on(rocm: Rocm) -> Studio {
    let studio = Studio::on(rocm);
    studio.lab.program("replayed_more.hip");
    studio
}

pub fn recorded(case: &str) -> Studio {
    let studio = studio_on(*ROCM);
    assert_eq!(studio.record_with(&format!("replayed_more {case}")).succeeded().stderr, "");
    studio
}

/// It passes at other addresses and at the recorded ones, and fails with a twin that errs.
fn check(studio: Studio, command: &str, buffers: &str) -> Studio {
    studio.round_trip(command, buffers);
    fs::remove_file(studio.lab.path("forbidden")).unwrap();
    studio.expect("hrr-playback x.hrr", 0, "PASS");
    studio.expect("TWINS=err hrr-playback x.hrr", 1, "FAIL: mismatches");
    studio
}

#[test]
fn virtual_memory_is_mapped_again() {
    check(studio_on(*ROCM), "replayed_more virtual", "2 buffers");
}

#[test]
fn arrays_are_filled_and_read_through_textures_and_surfaces() {
    check(studio_on(*ROCM), "replayed_more arrays", "3 buffers");
}

#[test]
fn cooperative_launches_are_made_again() {
    check(studio_on(*ROCM), "replayed_more cooperative", "1 buffer");
}

#[test]
fn a_managed_variable_is_reached_without_an_argument() {
    let studio = Studio::new();
    studio.lab.program("replayed_managed.hip");
    check(studio, "replayed_managed", "2 buffers");
}

#[test]
fn host_functions_have_their_effects() {
    let studio = check(studio_on(*ROCM), "replayed_more host", "4 buffers");
    let events = studio.run("hrr-playback x.hrr --events").stdout;
    assert_eq!(events.matches(" host function #").count(), 5);
}

#[test]
fn a_linked_list_is_translated_where_it_cannot_have_its_addresses() {
    let studio = check(studio_on(*ROCM), "replayed_more list", "4 buffers");
    studio.expect(
        "hrr-playback x.hrr",
        0,
        "addresses: 1 of the allocations to which data points. Words translated in memory: 1.",
    );
    studio.expect("hrr-playback x.hrr --recorded-addresses false", 0, "addresses: 8 of the");
}

#[test]
fn encoded_pointers_work_at_the_recorded_addresses() {
    let studio = recorded("encoded");
    let given = studio.lab.read("given");
    let replay = studio.expect("hrr-playback x.hrr", 0, "PASS: 18 buffers");
    assert!(!replay.stdout.contains("Not at their"), "{replay:?}");
    // No data points to the first link.
    assert!(given.lines().skip(1).take(7).eq(studio.lab.read("given").lines().skip(1).take(7)));
}

#[test]
fn threads_overlap_on_request_where_they_share_nothing() {
    let studio = recorded("turns");
    for (flags, overlaps) in [("", false), ("--concurrent", true)] {
        fs::remove_file(studio.lab.path("ran.jsonl")).unwrap();
        studio.expect(&format!("hrr-playback x.hrr {flags}"), 0, "PASS: 2 buffers");
        let ran = studio.lab.ran();
        let named = |name| Vec::from_iter(ran.iter().filter(|own| own.name.contains(name)));
        let (lasting, last) = (named("lasting"), named("scale")[0]);
        assert_eq!(lasting[1].start < lasting[0].end, overlaps, "{ran:?}");
        assert!(last.start >= lasting[0].end, "{ran:?}");
    }
    let studio = Studio::recorded("threads");
    // The threads meet differently in each run.
    for _ in 0..5 {
        studio.expect("hrr-playback x.hrr --concurrent", 0, "PASS: 44 buffers");
    }
}

#[test]
fn blobs_that_shrink_end_up_compressed() {
    let studio = recorded("list");
    let blobs = fs::read_dir(studio.folder().join("blobs")).unwrap();
    let small = blobs.filter(|blob| blob.as_ref().unwrap().metadata().unwrap().len() < 100);
    // The pinned page is nearly all zeros, and has had two values.
    assert_eq!(small.count(), 2);
}

#[test]
fn the_new_launches_and_libraries_replay_on_debians_hip_7() {
    check(studio_on(Rocm::Debian7), "replayed_more hip7", "1 buffer");
}

#[test]
fn what_hip_6_recorded_replays_on_debians_hip_7() {
    let later = Studio::on(Rocm::Debian7);
    for case in ["virtual", "arrays", "host", "encoded"] {
        let earlier = studio_on(Rocm::Pinned);
        earlier.record_with(&format!("replayed_more {case}")).succeeded();
        later.expect(&format!("hrr-playback {}", earlier.folder().display()), 0, "PASS");
    }
}

#[test]
fn llama_cpp_replays_with_the_same_dispatches_on_debians_hip_6() {
    let lab = Lab::on(Rocm::Debian6);
    xtask::llama::write_model(&lab.path("model.gguf"), 2).unwrap();
    let dispatches = || {
        let mut all = Vec::from_iter(
            lab.ran()
                .into_iter()
                .filter(|own| own.name.starts_with("_Z") || own.name.starts_with("Cijk"))
                .map(|own| (own.gpu, own.name)),
        );
        fs::remove_file(lab.path("ran.jsonl")).unwrap();
        all.sort_by_key(|own| own.0);
        all
    };
    let recording = lab
        .trace_with("--record x.hrr", "llama-bench".as_ref(), "-m model.gguf -p 64 -n 50 -r 1 -t 1")
        .succeeded();
    assert!(!recording.stderr.contains("will not pass"), "{}", recording.stderr);
    let recorded = dispatches();
    assert_has(&lab.dagprof("replay x.hrr").succeeded().stdout, "PASS");
    assert!(recorded.len() > 1000 && recorded == dispatches());
    assert_has(
        &lab.dagprof("extract x.hrr --launch 40 -o small").succeeded().stdout,
        "Wrote launch 40",
    );
    let code = |archive| {
        let images = archive::processes(&lab.path(archive)).unwrap()[0]
            .join("code_objects")
            .read_dir()
            .unwrap();
        images.map(|image| image.unwrap().metadata().unwrap().len()).sum::<u64>()
    };
    assert!(code("small") < code("x.hrr") / 10, "Debian builds for more than ten GPUs");
    assert_has(&lab.dagprof("replay small").succeeded().stdout, "PASS");
}
