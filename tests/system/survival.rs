//! Whatever happens, the program's result and status are its own, and what is lost is counted.

use crate::callers::python;
use crate::harness::{Finished, Lab, assert_has, built, list, program, source};
use crate::replays::replacement;
use serde_json::Value;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use trace_log::{LogReader, Merge, Record, WriterState};

const PRELOADS: &str = "LD_PRELOAD=libsim_gpu.so:libdagprof_hip.so";

/// With the collector loaded by hand, after removing the last run's trace.
fn traced(lab: &Lab, program: &Path, words: &str) -> Command {
    let _ = fs::remove_dir_all(lab.path("dagprof-trace"));
    let mut command = lab.command("env");
    command.env_remove("SIM_GPU_RECORD").arg(PRELOADS).arg(program).args(words.split_whitespace());
    command
}

fn survivor(lab: &Lab, words: &str) -> Finished {
    Finished::of(&mut traced(lab, &program("survivor.hip"), words))
}

fn only_log(lab: &Lab) -> PathBuf {
    let mut logs = fs::read_dir(lab.path("dagprof-trace")).unwrap().map(|log| log.unwrap().path());
    let only = logs.next().unwrap();
    assert_eq!(logs.next(), None);
    only
}

fn counters(lab: &Lab) -> [u64; 2] {
    let bytes = fs::read(lab.path("counts")).unwrap();
    [0, 8].map(|at| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()))
}

fn dispatches(report: &Value) -> [u64; 3] {
    ["expected", "seen", "lost"].map(|field| report["dispatches"][field].as_u64().unwrap())
}

/// The log, and each thread's marks in it. Each must be whole.
fn marks(path: &Path) -> (LogReader, [Vec<u64>; 2]) {
    let (logs, mut found) = ([LogReader::open(path).unwrap()], [Vec::new(), Vec::new()]);
    let mut merge = Merge::new(&logs);
    while let Some(entry) = merge.next_entry().unwrap() {
        if let Record::Marker(_) = entry.record {
            let words = Vec::from_iter(str::from_utf8(entry.tail).unwrap().split(' '));
            let number: u64 = words[1].parse().unwrap();
            assert_eq!(
                words[2].as_bytes(),
                vec![b'a' + (number % 26) as u8; number as usize % 300]
            );
            found[words[0].parse::<usize>().unwrap()].push(number);
        }
    }
    assert_eq!(merge.unreadable_records, 0);
    let [log] = logs;
    (log, found)
}

#[test]
fn two_hundred_kills_lose_no_committed_record_and_leave_no_torn_one() {
    let (lab, mut random) = (Lab::new(), fastrand::Rng::with_seed(8));
    for _ in 0..200 {
        let run = survivor(&lab, &format!("marks after {}", random.u32(..1500)));
        assert_eq!(run.status.signal(), Some(libc::SIGKILL));
        let (log, found) = marks(&only_log(&lab));
        assert_eq!((log.state, log.lost_records, log.damaged_bytes), (WriterState::Died, 0, 0));
        for (own, returned) in found.iter().zip(counters(&lab)) {
            // One more may have been committed by a call that had not returned.
            assert!(
                (returned..=returned + 1).contains(&(own.len() as u64)),
                "{returned} {}",
                own.len()
            );
            assert!(own.iter().copied().eq(0..own.len() as u64));
        }
    }
}

#[test]
fn a_kill_or_an_exit_amid_launches_leaves_each_launch_and_counts_its_dispatches() {
    let (lab, mut random) = (Lab::new(), fastrand::Rng::with_seed(9));
    for case in ["killed", "exits"].repeat(6) {
        let run = survivor(&lab, &format!("{case} after {}", random.u32(..30_000)));
        assert_eq!(run.status.code(), (case == "exits").then_some(3), "{run:?}");
        let (report, returned) = (lab.json(), counters(&lab).iter().sum::<u64>());
        let launches: u64 =
            list(&report["graphs"]).iter().map(|graph| graph["launches"].as_u64().unwrap()).sum();
        assert!((returned..=returned + 2).contains(&launches), "{launches} of {returned}");
        let [expected, seen, lost] = dispatches(&report);
        assert!((8 * launches..=8 * (launches + 2)).contains(&expected) && seen + lost == expected);
        assert_eq!(report["processes"][0]["complete"], case == "exits");
        assert_eq!(report["processes"][0]["unreadable_records"], 0);
    }
}

#[test]
fn five_hundred_exits_while_threads_dispatch_keep_their_status() {
    let (lab, mut random, kernel) = (Lab::new(), fastrand::Rng::with_seed(10), replacement());
    for _ in 0..500 {
        let mut command = traced(&lab, &program("rocr_exit.hip"), "");
        let run = Finished::of(command.arg(&kernel).arg(random.u32(..3000).to_string()));
        assert_eq!((run.status.code(), &*run.stderr), (Some(3), ""), "{run:?}");
        let trace = graph_model::Trace::open(&lab.path("dagprof-trace")).unwrap();
        let process = trace.processes[0].read(&mut ()).unwrap();
        assert!(
            process.is_complete() && process.losses == Default::default(),
            "{:?}",
            process.losses
        );
        // Threads are parked after whole rounds of 8, and each dispatch is timed or counted.
        for work in process.plain_work.values() {
            assert_eq!((work.count % 8, work.times.count() + work.unfinished), (0, work.count));
        }
    }
}

/// The marks that could not be written are exactly the missing ones, since they are all there is.
fn assert_counts_its_losses(lab: &Lab, limited: impl Fn(&Command) -> Finished, cause: &str) {
    let run = limited(&traced(lab, &program("survivor.hip"), "counted"));
    assert_eq!((run.status.code(), &*run.stdout), (Some(3), "marked\n"), "{run:?}");
    let (log, [found, _]) = marks(&only_log(lab));
    assert!(!found.is_empty() && log.lost_records > 0);
    assert_eq!(found.len() as u64 + log.lost_records, 20_000);
    assert_has(&run.stderr, &format!("{cause}; {} records were lost", log.lost_records));
    assert_has(&lab.text(), &format!("{} records could not be written", log.lost_records));

    let run = limited(&traced(lab, &program("survivor.hip"), "long"));
    assert_eq!((run.status.code(), &*run.stdout), (Some(3), "sum 72000\n"), "{run:?}");
    assert_has(&lab.text(), "Incomplete: ");
}

/// `command`, as the arguments of a script.
fn through(lab: &Lab, launcher: &str, script: &str, command: &Command) -> Finished {
    let mut outer = lab.command("env");
    outer
        .env_remove("SIM_GPU_RECORD")
        .args(launcher.split_whitespace())
        .args(["sh", "-c", script, "sh"]);
    Finished::of(outer.arg(command.get_program()).args(command.get_args()))
}

#[test]
fn a_full_disk_loses_counted_records() {
    let lab = Lab::new();
    let script = "mkdir -p small && mount -t tmpfs -o size=400k small small || exit 90
        DAGPROF_OUTPUT=small/trace \"$@\"; status=$?; cp -r small/trace dagprof-trace; exit $status";
    let limited =
        |command: &Command| through(&lab, "unshare --map-root-user --mount", script, command);
    assert_counts_its_losses(&lab, limited, "No space left on device (os error 28)");
}

#[test]
fn a_disk_that_is_already_full_is_named() {
    let lab = Lab::new();
    let script =
        "mkdir small && mount -t tmpfs -o size=4k small small && echo > small/filler || exit 90
        DAGPROF_OUTPUT=small/trace \"$@\"";
    let mut command = lab.command(built("dagprof"));
    command.arg("--").arg(program("questions.hip")).arg("short");
    let run = through(&lab, "unshare --map-root-user --mount", script, &command).succeeded();
    assert_has(&run.stderr, "no log can be written in small/trace: No space left on device");
    assert!(!run.stderr.contains("did not use"), "{}", run.stderr);
}

#[test]
fn a_limit_on_file_size_loses_counted_records() {
    let lab = Lab::new();
    let limited =
        |command: &Command| through(&lab, "FILE_SIZE_LIMIT=400000", "exec \"$@\"", command);
    assert_counts_its_losses(&lab, limited, "File too large (os error 27)");
}

#[test]
fn a_trace_whose_folder_is_removed_is_written_again() {
    let run = Lab::new().trace("survivor.hip", "long remove 1");
    assert_eq!((run.status.code(), &*run.stdout), (Some(3), "sum 72000\n"));
    assert_has(&run.stderr, "was deleted during the run, and is written again");
    assert_has(&run.stderr, "Complete: saw 16000 of 16000");
    let gone = Lab::new().dagprof("-- rmdir dagprof-trace").succeeded();
    assert_has(&gone.stderr, "dagprof-trace was removed during the run");
}

fn assert_whole(case: &str, output: &str, dispatches: u64) -> Lab {
    let lab = Lab::new();
    let run = survivor(&lab, case);
    assert_eq!((run.status.code(), &*run.stdout, &*run.stderr), (Some(3), output, ""));
    assert_has(
        &lab.text(),
        &format!("saw {dispatches} of {dispatches} graph dispatches, each with"),
    );
    lab
}

#[test]
fn forks_during_launches_change_nothing() {
    let lab = assert_whole("forks", "sum 108000, statuses 100\n", 24_000);
    assert!(marks(&only_log(&lab)).1.iter().all(Vec::is_empty));
}

#[test]
fn ten_thousand_threads_share_their_chunks() {
    let lab = assert_whole("threads", "sum 360000\n", 80_000);
    assert!(only_log(&lab).metadata().unwrap().len() < 8 << 20);
}

#[test]
fn a_thousand_pauses_do_not_wait_for_a_kernel_that_never_completes() {
    let lab = assert_whole("pauses", "sum 72000\n", 8000);
    assert_has(&lab.text(), "1 dispatch outside graphs had not completed: tagged");
}

#[test]
fn a_runtime_may_be_closed() {
    for (runtime, fills) in [("libamdhip64.so", Some(50)), ("libhsa-runtime64.so.1", None)] {
        let lab = Lab::new();
        let mut command = traced(&lab, &python(), "");
        let run = Finished::of(command.arg(source("unloading.py")).arg(lab.rocm.library(runtime)));
        assert_eq!(run.succeeded().stdout, "closed\n");
        let report = lab.json();
        assert_eq!(report["whole"], true);
        assert_eq!(report["processes"][0]["outside_graphs"][0]["time_ns"]["count"].as_u64(), fills);
    }
}

#[test]
fn a_log_that_is_being_written_gives_a_report_that_says_so() {
    let lab = Lab::new();
    // Without `timeout` between, so that the process can be ended by its id.
    let mut command = lab.rocm.on_simulator("env");
    command.arg(PRELOADS).arg(program("survivor.hip")).args(["killed", "after", "60000000"]);
    let mut running =
        command.current_dir(lab.path("")).env_remove("DAGPROF_OUTPUT").spawn().unwrap();
    let mut reports = Vec::new();
    while reports.len() < 3 && running.try_wait().unwrap().is_none() {
        let mut report = lab.command(built("dagprof"));
        let report = Finished::of(report.args(["report", "--format", "json"])).stdout;
        let report = serde_json::from_str::<Value>(&report).ok();
        reports.extend(report.filter(|report| report["dispatches"]["seen"].as_u64() > Some(0)));
    }
    running.kill().and_then(|()| running.wait()).unwrap();
    assert!(reports.len() == 3 && reports.is_sorted_by_key(|report| dispatches(report)[1]));
    for report in reports {
        let process = &report["processes"][0];
        assert_eq!(
            (&process["running"], &process["unreadable_records"]),
            (&true.into(), &0.into())
        );
        assert_has(&report["completeness"].to_string(), "is still running");
    }
}
