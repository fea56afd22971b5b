//! However the program ends, its trace is there, and its output and status are its own.

use crate::harness::{Finished, Lab, assert_has, built, program};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

#[test]
fn every_launch_that_returned_outlives_the_process() {
    for (end, signal) in [
        ("kill", Some(libc::SIGKILL)),
        ("segv", Some(libc::SIGSEGV)),
        ("abort", Some(libc::SIGABRT)),
        ("_exit", None),
    ] {
        let (lab, arguments) = (Lab::new(), format!("launches 37 end {end}"));
        let traced = lab.trace("same_kernel.hip", &arguments);
        assert_eq!(
            traced.status.code(),
            lab.untraced(&program("same_kernel.hip"), &arguments).status.code()
        );
        // `timeout` turns a signal into a status when it cannot die by the same one.
        assert_eq!(
            traced.status.signal().or(traced
                .status
                .code()
                .filter(|&code| code > 128)
                .map(|code| code - 128)),
            signal
        );
        for text in [traced.stderr, lab.text()] {
            assert_has(&text, "37 launches");
            assert_has(&text, if signal.is_some() { "did not finish" } else { "ended by _exit(" });
        }
        let report = lab.json();
        assert_eq!(report["processes"][0]["complete"], signal.is_none());
        let [expected, seen, lost] =
            ["expected", "seen", "lost"].map(|field| report["dispatches"][field].as_u64().unwrap());
        assert_eq!((expected, seen + lost), (37 * 64, 37 * 64));
    }
}

#[test]
fn the_hip_collector_works_by_hand_and_changes_nothing() {
    let (lab, arguments) =
        (Lab::new().with("DAGPROF_OUTPUT=dagprof-trace"), "launches 3 status 42");
    let untraced = lab.untraced(&program("same_kernel.hip"), arguments);
    let mut command = lab.command(program("same_kernel.hip"));
    let traced = Finished::of(
        command.args(arguments.split(' ')).env("LD_PRELOAD", "libdagprof_hip.so libsim_gpu.so"),
    );
    assert_eq!(
        (traced.status.code(), &*traced.stdout, &*traced.stderr),
        (Some(42), &*untraced.stdout, "")
    );
    assert_has(&lab.text(), "Complete: saw 192 of 192");
    assert_eq!(lab.trace("same_kernel.hip", arguments).status.code(), Some(42));
}

#[test]
fn a_collector_that_cannot_write_says_so_once_and_lets_the_program_run() {
    let lab = Lab::new()
        .with("DAGPROF_OUTPUT=/dev/null/trace LD_PRELOAD=libdagprof_hip.so:libsim_gpu.so");
    let run = lab.untraced(&program("same_kernel.hip"), "launches 1").succeeded();
    assert_eq!((&*run.stdout, run.stderr.lines().count()), ("sum 2016\n", 1));
    assert_has(&run.stderr, "cannot write a log in /dev/null/trace");
}

#[test]
fn collectors_do_nothing_in_an_unrelated_program() {
    let lab = Lab::new()
        .with("LD_PRELOAD=libdagprof_hip.so:libxpti_rs.so:libdagprof_ompt.so XPTI_SUBSCRIBERS=libxpti_rs.so");
    let run = Finished::of(
        lab.command("sh")
            .args(["-c", "echo out; ls /proc/self/task /proc/self/fd | wc -l; exit 3"]),
    );
    let plain = Finished::of(
        Command::new("sh").args(["-c", "echo out; ls /proc/self/task /proc/self/fd | wc -l"]),
    );
    assert_eq!((run.status.code(), run.stdout, &*run.stderr), (Some(3), plain.stdout, ""));

    let traced = Lab::new();
    assert_has(&traced.dagprof("-- true").succeeded().stderr, "nothing was traced");
    for folder in [lab.path(""), traced.path("")] {
        assert_eq!(folder.read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_signal_for_dagprof_reaches_the_program() {
    let lab = Lab::new();
    let script = "trap 'exit 5' TERM; echo ready; for i in $(seq 600); do sleep 0.05; done";
    let mut dagprof = Command::new(built("dagprof"));
    dagprof
        .current_dir(lab.path(""))
        .args(["--", "sh", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut dagprof = dagprof.spawn().unwrap();
    BufReader::new(dagprof.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // SAFETY: the process is our child, and has not been waited for.
    unsafe { libc::kill(dagprof.id() as i32, libc::SIGTERM) };
    assert_eq!(dagprof.wait().unwrap().code(), Some(5));
}
