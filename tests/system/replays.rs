//! Records `replayed.hip`, and replays it in a fresh process.

use crate::diffs::WITHOUT_WAITS;
use crate::harness::{
    Finished, Lab, ROCM, assert_has, built, each, library, library_for, made_once, program, roctx,
    source,
};
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;
use xtask::packages::HIP_6_1;
use xtask::rocm::Rocm;
use xtask::{compile, workspace};

pub struct Studio {
    pub lab: Lab,
    hip_folder: PathBuf,
    twins: PathBuf,
}

impl Studio {
    pub fn new() -> Self {
        Self::on(*ROCM)
    }

    pub fn on(rocm: Rocm) -> Self {
        let twins = library_for(rocm, "replayed_twins.hip", "twins", &[]);
        Self { lab: Lab::on(rocm), hip_folder: rocm.library(""), twins }
    }

    /// Takes `NAME=value` words, a program and its arguments, as `env` does.
    fn command(&self, preload: &str, words: &str) -> Command {
        let mut command = self.lab.command("env");
        let tools = [built(""), self.lab.program("replayed.hip").parent().unwrap().into()];
        let search = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
        command.env("PATH", std::env::join_paths(tools.iter().chain(&search)).unwrap());
        let libraries = [built(""), self.hip_folder.clone(), self.twins.parent().unwrap().into()];
        command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap());
        let twins = self.twins.file_name().unwrap().display();
        command.arg(format!("LD_PRELOAD={}:{twins}{preload}", workspace::SIMULATOR));
        command.args(words.split_whitespace());
        command
    }

    pub fn run(&self, words: &str) -> Finished {
        Finished::of(&mut self.command("", words))
    }

    pub fn record_with(&self, words: &str) -> Finished {
        let words = format!("HIP_HRR_CAPTURE_OUTPUT=x.hrr {words}");
        Finished::of(&mut self.command(":libdagprof_hip.so", &words))
    }

    pub fn recorded(case: &str) -> Self {
        let studio = Self::new();
        studio.record_with(&format!("replayed {case}")).succeeded();
        studio
    }

    pub fn folder(&self) -> PathBuf {
        archive::processes(&self.lab.path("x.hrr")).unwrap().remove(0)
    }

    #[track_caller]
    pub fn expect(&self, words: &str, status: i32, text: &str) -> Finished {
        let run = self.run(words);
        assert_eq!(run.status.code(), Some(status), "{words}: {run:?}");
        assert_has(&format!("{}{}", run.stdout, run.stderr), text);
        run
    }

    pub fn pointers(&self) -> BTreeSet<String> {
        self.lab.read("given").lines().map(Into::into).collect()
    }

    /// The replay cannot have any page that the recorded kernels were given.
    pub fn round_trip(&self, command: &str, buffers: &str) {
        let unrecorded = self.run(command).succeeded();
        let recording = self.record_with(command).succeeded();
        assert_eq!((&recording.stdout, &*recording.stderr), (&unrecorded.stdout, ""));
        let recorded = self.pointers();
        fs::rename(self.lab.path("given"), self.lab.path("forbidden")).unwrap();
        self.expect("hrr-playback x.hrr", 0, &format!("PASS: {buffers} compared"));
        assert!(!recorded.is_empty() && recorded.is_disjoint(&self.pointers()));
    }
}

fn round_trip(case: &str, buffers: &str) -> Studio {
    let studio = Studio::new();
    studio.round_trip(&format!("replayed {case}"), buffers);
    studio
}

/// With a twin that gets one bit wrong, it fails.
fn checked_round_trip(case: &str, buffers: &str) {
    round_trip(case, buffers).expect("TWINS=err hrr-playback x.hrr", 1, "FAIL: mismatches");
}

#[test]
fn an_archive_of_the_first_release_still_replays() {
    let (studio, archive) = (Studio::new(), "cli/tests/released/recording.hrr");
    std::os::unix::fs::symlink(workspace::root().join(archive), studio.lab.path("x.hrr")).unwrap();
    studio.expect("hrr-playback x.hrr", 0, "PASS: 3 buffers compared");
}

#[test]
fn plain_kernels_make_the_round_trip() {
    checked_round_trip("plain", "3 buffers");
}

#[test]
fn so_does_a_captured_graph_that_is_updated() {
    checked_round_trip("captured", "40 buffers");
}

#[test]
fn so_does_an_explicit_graph_that_is_changed_and_cloned() {
    checked_round_trip("explicit", "7 buffers");
}

#[test]
fn so_does_code_from_hiprtc_and_from_a_file_that_is_gone() {
    checked_round_trip("compiled", "2 buffers");
}

#[test]
fn so_do_four_threads_with_graphs_and_pinned_and_registered_memory() {
    checked_round_trip("threads", "44 buffers");
}

#[test]
fn so_do_symbols_managed_and_stream_ordered_memory_and_a_second_gpu() {
    checked_round_trip("memory", "6 buffers");
}

#[test]
fn so_do_the_other_ways_to_launch() {
    checked_round_trip("launches", "1 buffer");
}

#[test]
fn pointers_inside_plain_and_packed_structures_are_translated() {
    round_trip("structures", "1 buffer");
}

#[test]
fn copies_and_fills_of_boxes_are_replayed() {
    Studio::recorded("boxes").expect(
        "hrr-playback x.hrr",
        0,
        "PASS: 3 buffers compared, 7744 bytes",
    );
}

#[test]
fn it_works_on_hip_6_1_and_with_a_compressed_bundle() {
    Studio { hip_folder: HIP_6_1.path("lib"), ..Studio::on(Rocm::Pinned) }
        .round_trip("replayed explicit", "7 buffers");
    let roctx = roctx(*ROCM);
    let flags =
        ["--offload-compress", "-lhiprtc"].into_iter().chain(roctx.iter().map(String::as_str));
    let built =
        compile::hip_with(*ROCM, &source("replayed.hip"), "compressed", &Vec::from_iter(flags))
            .unwrap();
    assert!(fs::read(built).unwrap().windows(4).any(|part| part == b"CCOB"));
    Studio::new().round_trip("compressed captured", "40 buffers");
}

#[test]
fn so_do_random_graphs() {
    let twins = library("random_graphs.hip", "random_twins", &[]);
    let studio = Studio { twins, ..Studio::new() };
    program("random_graphs.hip");
    studio.record_with("random_graphs seed 2").succeeded();
    studio.expect("hrr-playback x.hrr", 0, "PASS");
}

#[test]
fn the_first_call_and_failed_calls_are_recorded() {
    let studio = Studio::recorded("failures");
    let events = studio.expect("hrr-playback x.hrr --info --events", 0, "of which 5 failed").stdout;
    assert_has(&events, " 1  thread 0: hipMalloc(ptr=..., size=4096) -> #1\n");
    assert_has(&events, "size=1125899906842624), which failed with 2\n");
    studio.expect("hrr-playback x.hrr", 0, "PASS: 1 buffer");
}

#[test]
fn a_null_output_pointer_stays_null() {
    // The twin notes each pointer that is not null: two, and then three with the optional one.
    let studio = round_trip("plain", "3 buffers");
    assert_eq!(studio.lab.read("given").lines().count(), 5);
}

#[test]
fn a_mismatch_names_the_event_the_offset_and_the_kernel() {
    let studio = Studio::recorded("plain");
    let events = studio.run("hrr-playback x.hrr --events").stdout;
    let copy = events.lines().find(|line| line.contains("kind=2")).unwrap();
    let event = copy.split_whitespace().next().unwrap();
    // The sixth result is (7 + 5) * 3 + 1.
    let message = format!(
        "Mismatch in what event {event} wrote: 1 of 4096 bytes differ, the first at offset 20 \
         (recorded 0x25, replayed 0x24)\n  The last kernel given that buffer: scale("
    );
    studio.expect("TWINS=err dagprof replay x.hrr", 1, &message);
    let tolerant = "TWINS=err HIP_HRR_D2H_ATOL=1e-30";
    studio.expect(&format!("{tolerant} hrr-playback x.hrr"), 0, "2 equal only as F32 within");
    studio.expect(&format!("{tolerant} HIP_HRR_D2H_EXACT=1 hrr-playback x.hrr"), 1, "FAIL");
}

#[test]
fn memory_that_was_never_written_is_zero() {
    let studio = Studio::recorded("unwritten");
    studio.expect("TWINS=scribble hrr-playback x.hrr", 0, "PASS");
    studio.expect("TWINS=scribble HIP_HRR_REPLAY_ZERO_INIT=0 hrr-playback x.hrr", 1, "FAIL");
}

#[test]
fn a_write_to_mapped_memory_is_captured_or_is_a_divergence() {
    round_trip("mapped", "200 buffers");
    let studio = Studio::recorded("in-flight");
    studio.expect("hrr-playback x.hrr", 2, "of 64 buffers");
    studio.expect(
        "HIP_HRR_REPLAY_DIVERGENCE_MIN_SAMPLES=16 hrr-playback x.hrr",
        2,
        "of 16 buffers",
    );
    studio.expect("HIP_HRR_REPLAY_DIVERGENCE_ABORT=0 hrr-playback x.hrr", 1, "of 200 buffers");
}

#[test]
fn what_cannot_be_replayed_is_named_twice_and_does_not_pass() {
    let studio = Studio::new();
    let recording = studio.record_with("replayed unsupported").succeeded();
    let replay = studio.expect("hrr-playback x.hrr", 1, "no mismatch in 3 buffers");
    for text in [recording.stderr, replay.stdout] {
        assert_has(&text, "hipIpcGetEventHandle: it shares with another process");
    }
}

#[test]
fn a_replay_that_compared_nothing_says_so() {
    Studio::recorded("silent").expect("hrr-playback x.hrr", 0, "NOTHING COMPARED");
}

#[test]
fn a_killed_program_replays_and_a_crash_comes_again() {
    let studio = Studio::new();
    assert_eq!(studio.record_with("replayed killed").status.signal(), Some(libc::SIGKILL));
    studio.expect("hrr-playback x.hrr --info", 0, "Complete:           NO");
    studio.expect("hrr-playback x.hrr", 0, "ends before the program did.\nPASS: 3 buffers");

    let studio = Studio::new();
    assert_eq!(studio.record_with("replayed crash").status.signal(), Some(libc::SIGABRT));
    let replay = studio.run("hrr-playback x.hrr --trace-kernels --sync-after-launch");
    assert_eq!(replay.status.signal(), Some(libc::SIGABRT));
    assert_has(&replay.stderr, "hipLaunchKernel scale(");
}

#[test]
fn the_same_64_mib_are_stored_once() {
    let studio = Studio::recorded("repeated");
    let blobs = fs::read_dir(studio.folder().join("blobs")).unwrap();
    let sizes = Vec::from_iter(blobs.map(|blob| blob.unwrap().metadata().unwrap().len()));
    assert_eq!(sizes.len(), (64 << 20) / archive::PIECE_BYTES);
    assert!(sizes.iter().sum::<u64>() <= (64 << 20) + 16);
    assert_eq!(
        studio.run("hrr-playback x.hrr --events").stdout.matches("input: 67108864").count(),
        100
    );
}

#[test]
fn the_layout_is_upstreams_and_only_the_owner_reads_it() {
    let studio = Studio::recorded("plain");
    let (root, folder) = (studio.lab.path("x.hrr"), studio.folder());
    let manifest = |of: &PathBuf| -> Value {
        serde_json::from_slice(&fs::read(of.join("manifest.json")).unwrap()).unwrap()
    };
    let own = manifest(&folder);
    assert_eq!(folder, root.join(format!("pid-{}", own["pid"])));
    assert_eq!((&own["complete"], &own["blob_count"]), (&json!(true), &json!(5)));
    assert!(own["parent_pid"].is_u64());
    studio.expect(
        "hrr-playback x.hrr --info",
        0,
        &format!("Events:             {}\n", own["event_count"]),
    );
    assert_eq!(each(&manifest(&root)["processes"], "pid"), json!([own["pid"]]));

    let mut paths = vec![root];
    while let Some(path) = paths.pop() {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        paths.extend(fs::read_dir(path).into_iter().flatten().map(|entry| entry.unwrap().path()));
    }
    assert!(!studio.lab.path("dagprof-trace").exists());
}

#[test]
fn each_process_gets_a_folder_and_hip_never_sees_the_variable() {
    let studio = Studio::new();
    let script = "mkdir inner; cd inner; replayed plain; replayed boxes; env | grep -c HRR_CAPTURE";
    let mut command = studio.command(":libdagprof_hip.so", "HIP_HRR_CAPTURE_OUTPUT=x.hrr bash -c");
    assert!(Finished::of(command.arg(script)).stdout.ends_with("\n0\n"));
    studio.expect("hrr-playback x.hrr", 1, "holds 2 processes; name one");
    studio.expect(&format!("hrr-playback {}", studio.folder().display()), 0, "PASS");
}

#[test]
fn another_recorders_folder_is_left_alone() {
    let studio = Studio::new();
    fs::create_dir(studio.lab.path("x.hrr")).unwrap();
    fs::write(studio.lab.path("x.hrr/manifest.json"), "{}").unwrap();
    assert_has(&studio.record_with("replayed plain").succeeded().stderr, "another recorder has");
    studio.expect("dagprof --record x.hrr -- replayed plain", 1, "another recorder has");
    assert_eq!(fs::read_dir(studio.lab.path("x.hrr")).unwrap().count(), 1);
}

#[test]
fn a_recording_that_cannot_go_on_leaves_the_program_alone() {
    let studio = Studio::new();
    let run = studio.record_with("replayed descriptors").succeeded();
    assert_has(&run.stderr, "the program has closed the recorder's file");
    assert_eq!(studio.lab.read("own.txt"), "");
    studio.expect("hrr-playback x.hrr --info", 0, "Complete:           NO");
}

#[test]
fn the_flags_for_finding_faults_do_what_they_say() {
    let studio = Studio::recorded("memory");
    let replay = |flags: &str, status, text| {
        studio.expect(&format!("hrr-playback x.hrr {flags}"), status, text)
    };
    replay("--multi-thread --skip-device-sync --alloc-pad-factor 4", 0, "PASS: 6 buffers");
    replay("--sync-after-event --trace-sync", 0, "waiting for the device");
    replay("--verbose --progress-kernels 5", 0, "after 5 launches");
    replay("--progress-seconds 1e-9", 0, "after 0 launches");
    let timing = replay("--timing", 0, "5 launches in").stdout;
    let kernel_ms = timing.split("kernels took ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(kernel_ms.parse::<f64>().unwrap() > 0.79, "four kernels take 0.2 ms each: {timing}");
    let filtered = replay("--kernel-filter add --trace-kernels", 0, "NOTHING COMPARED").stderr;
    assert_eq!(filtered.matches("hipLaunchKernel").count(), 1);
    replay("--no-such-flag", 1, "unexpected argument");
    studio.expect("TWINS=hang hrr-playback x.hrr --sync-watchdog-ms 3000", 2, "has not returned");
}

pub fn replacement() -> String {
    let flags = ["--offload-device-only", "--no-gpu-bundle-output", "-Qunused-arguments"];
    let make = || compile::hip(&source("replacement.hip"), "quicker.hsaco", "gfx90a", &flags);
    made_once("quicker.hsaco", || make().unwrap()).display().to_string()
}

#[test]
fn a_traced_replay_gives_the_programs_graph_and_judges_a_replaced_kernel() {
    let studio = Studio::new();
    studio.expect(
        "dagprof -d program --record x.hrr -- replayed captured",
        0,
        "dagprof replay x.hrr",
    );
    studio.expect("dagprof -d replay -- hrr-playback x.hrr", 0, "saw 160 of 160");
    let graph = |trace: &str| {
        let report = studio.run(&format!("dagprof report {trace} --format json")).stdout;
        let graph = serde_json::from_str::<Value>(&report).unwrap()["graphs"][0].take();
        let nodes = ["name", "kind", "ranges", "grid"].map(|field| each(&graph["nodes"], field));
        json!([nodes, graph["edges"], graph["launches"]])
    };
    assert_eq!(graph("replay"), graph("program"));
    assert_has(&graph("replay").to_string(), "layer");
    let gate = format!("dagprof diff program replay --fail-above 50 {WITHOUT_WAITS}");
    studio.expect(&gate, 0, "4 within noise");

    let replace = format!("hrr-playback x.hrr --replace-kernel scale={}", replacement());
    studio.expect(&format!("dagprof -d quicker -- {replace}"), 0, "PASS: 40 buffers");
    studio.expect("dagprof diff replay quicker", 0, "medians): faster");
    studio.expect(
        &replace.replace("scale=", "add="),
        1,
        "takes arguments of [8, 8, 4, 4, 8] bytes",
    );
    studio.expect(&replace.replace("scale=", "none="), 1, "has no kernel none");
}

#[test]
fn a_modules_kernel_can_be_replaced_too() {
    let replace =
        format!("dagprof -- hrr-playback x.hrr --replace-kernel compiled={}", replacement());
    let run = Studio::recorded("compiled").expect(&replace, 0, "PASS: 2 buffers");
    assert_has(&run.stderr, "\n  quicker ");
}
