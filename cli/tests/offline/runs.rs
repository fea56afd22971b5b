//! Several runs in one folder.

use crate::command::{dagprof, printed, tests_folder};
use crate::made_up::{MadeUp, json, origin};
use serde_json::json;
use std::path::Path;
use trace_log::Origin;

fn write_run(folder: &Path, origin: Origin, kernel_ns: u32) {
    let mut log = MadeUp::new(folder, &origin);
    let chain = log.chain("load solve");
    (0..40).for_each(|launch| log.launch(&chain, &[5000, kernel_ns + launch]));
    log.finish();
}

fn pids(folder: &Path, arguments: &str) -> serde_json::Value {
    let report = json(folder, arguments);
    report["processes"].as_array().unwrap().iter().map(|process| process["pid"].clone()).collect()
}

#[test]
fn a_slow_run_that_follows_five_fast_ones_fails_the_gate() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, runs) = (folder.path(), folder.path().join("runs"));
    write_run(&folder.join("baseline"), origin(1), 100_000);
    (2..7).for_each(|run| write_run(&runs, origin(run), 100_000));
    assert_eq!(dagprof(folder, "diff baseline runs --fail-above 10").status, Some(0));

    write_run(&runs, origin(7), 150_000);
    let gate = dagprof(folder, "diff baseline runs --fail-above 10");
    assert_eq!(gate.status, Some(1));
    assert!(gate.stderr.contains("using run 6 of 6 in runs, the newest"), "{}", gate.stderr);
    assert_eq!(dagprof(folder, "diff baseline runs --run 5 --fail-above 10").status, Some(0));
    assert_eq!(dagprof(folder, "diff runs runs --fail-above 10").status, Some(1));
    assert_eq!(
        dagprof(folder, "diff runs runs --old-run 1 --run 2 --fail-above 10").status,
        Some(0)
    );
}

#[test]
fn ranks_and_children_are_of_their_run() {
    let folder = tempfile::tempdir().unwrap();
    let write = |origin| write_run(folder.path(), origin, 1000);
    write(origin(1));
    write(Origin { pid: 7, ..origin(1) });
    for (run, rank) in [(2, 1), (3, 0), (4, 0), (5, 1)] {
        write(Origin { rank: Some(rank), ..origin(run) });
    }
    assert_eq!(pids(folder.path(), "report ."), json!([104, 105]));
    assert_eq!(pids(folder.path(), "report . --run 2"), json!([103, 102]));
    assert_eq!(pids(folder.path(), "report . --run 1"), json!([7, 101]));
    assert_eq!(pids(folder.path(), "report . --run all").as_array().unwrap().len(), 6);

    printed(folder.path(), "convert . --run 1 -d out -o %pid% -f json");
    assert_eq!(crate::outputs::files_in(&folder.path().join("out")).len(), 2);
    let missing = dagprof(folder.path(), "report . --run 4");
    assert!(missing.stderr.contains("no run 4") && missing.stderr.contains("run 3: 1970-01-01"));
}

#[test]
fn logs_of_version_1_fall_into_their_runs() {
    let trace = graph_model::Trace::open(&tests_folder().join("released")).unwrap();
    let folder_of = |&process: &usize| {
        trace.processes[process].paths().next().unwrap().parent().unwrap().to_owned()
    };
    for run in trace.runs() {
        let folder = folder_of(run.processes.first().unwrap());
        let inside = (0..trace.processes.len()).filter(|process| folder_of(process) == folder);
        assert_eq!(run.processes, inside.collect(), "{}", folder.display());
    }
}
