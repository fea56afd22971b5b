//! The command line, and what it says about bad input.

use crate::harness::{Finished, Lab, assert_has, built, each, list, program};
use std::collections::BTreeSet;
use std::fs;

#[track_caller]
pub fn assert_refused(run: Finished, cause: &str) {
    assert!(
        !run.status.success() && run.stdout.is_empty() && run.stderr.lines().count() == 1,
        "{run:?}"
    );
    assert_has(&run.stderr, cause);
    let parts = Vec::from_iter(run.stderr.trim().split(": "));
    assert_eq!(BTreeSet::from_iter(&parts).len(), parts.len(), "it repeats itself: {parts:?}");
}

#[test]
fn a_missing_program_is_named() {
    let lab = Lab::new();
    assert_eq!(lab.dagprof("-- ./absent").status.code(), Some(127));
    assert_refused(lab.dagprof("-- ./absent"), "cannot run ./absent: No such file");
    assert!(!lab.path("dagprof-trace").exists());
}

#[test]
fn an_unwritable_folder_is_refused_before_the_program_starts() {
    for folder in ["/proc", "/dev/null/trace"] {
        assert_refused(
            Lab::new().dagprof(&format!("-d {folder} -- echo started")),
            &format!("cannot write to {folder}"),
        );
    }
}

#[test]
fn convert_names_a_folder_that_it_cannot_make() {
    let lab = Lab::new();
    lab.trace("same_kernel.hip", "launches 2").succeeded();
    assert_refused(lab.dagprof("convert -d /dev/null/out -o x"), "/dev/null/out: Not a directory");
}

#[test]
fn a_folder_without_a_trace_is_named() {
    let lab = Lab::new();
    assert_refused(lab.dagprof("report ."), "no trace in .");
    assert_refused(lab.dagprof("report absent"), "cannot read absent");
    fs::write(lab.path("text.dagprof"), "not a log").unwrap();
    assert_refused(lab.dagprof("report ."), "text.dagprof is not a dagprof log");
}

#[test]
fn a_second_run_keeps_the_first_and_is_summarised_alone() {
    let lab = Lab::new();
    lab.trace("same_kernel.hip", "launches 2").succeeded();
    assert_has(&lab.trace("same_kernel.hip", "launches 3").succeeded().stderr, "saw 192 of 192");
    fs::write(lab.path("dagprof-trace/broken.dagprof"), "").unwrap();
    let report = lab.json();
    assert_eq!(each(&report["graphs"], "launches"), serde_json::json!([3]));
    assert_eq!(list(&report["unreadable_logs"]).len(), 1);
    lab.dagprof("report dagprof-trace --run all -o report.txt").succeeded();
    assert_has(&lab.read("report.txt"), "Incomplete: saw 320 of 320");
}

#[test]
fn it_works_from_a_folder_with_a_space() {
    let lab = Lab::new();
    fs::create_dir(lab.path("my tools")).unwrap();
    let copy =
        |name: &str| Finished::of(lab.command("cp").arg(built(name)).arg("my tools")).succeeded();
    let trace = || {
        Finished::of(
            lab.command("my tools/dagprof")
                .args(["-d", "my trace", "--"])
                .arg(program("stencil.hip")),
        )
    };
    copy("dagprof");
    assert_refused(trace(), "libdagprof_hip.so is not beside dagprof");
    copy("libdagprof_hip.so");
    copy("libxpti_rs.so");
    copy("libdagprof_ompt.so");
    let summary = trace().succeeded().stderr;
    assert_has(&summary, "saw 500 of 500");
    assert_has(&summary, "dagprof report 'my trace'");
}
