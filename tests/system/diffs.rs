//! `dagprof diff`.

use crate::harness::{Lab, assert_has, each, list, program};
use serde_json::{Value, json};

/// The simulator shares its cores with other tests, so its waits vary without bound.
pub const WITHOUT_WAITS: &str = "--gate nodes,work,counts,completeness";

pub fn trace(lab: &Lab, folder: &str, arguments: &str) {
    lab.trace_with(&format!("-d {folder}"), &program("questions.hip"), arguments).succeeded();
}

fn diff(lab: &Lab, old: &str, new: &str) -> Value {
    let text = lab.dagprof(&format!("diff {old} {new} --format json")).succeeded().stdout;
    serde_json::from_str::<Value>(&text).unwrap()["graphs"][0].take()
}

#[test]
fn one_slower_node_and_one_inserted_are_all_that_is_named() {
    let lab = Lab::new();
    trace(&lab, "old", "chain noise 8");
    // The new node has the kernel and the line of both its neighbours.
    trace(&lab, "new", "chain noise 8 seed 1 slower 150 insert 42");
    let forward = diff(&lab, "old", "new");
    let changed = &forward["changed"];
    assert_eq!([each(changed, "old_id"), each(changed, "id")], [json!([150]), json!([151])]);
    assert_eq!(
        [each(&forward["added"], "id"), each(&forward["removed"], "id")],
        [json!([42]), json!([])]
    );
    assert_eq!(forward["added"][0]["has_equal_neighbour"], false);
    let backward = diff(&lab, "new", "old");
    assert_eq!(
        [each(&backward["removed"], "id"), each(&each(&backward["changed"], "time"), "trend")],
        [json!([42]), json!(["faster"])]
    );

    let gated = lab.dagprof("diff old new --fail-above 10");
    assert_eq!(gated.status.code(), Some(1));
    assert_has(&gated.stdout, "1 node changed, 1 node added.\nGate failed");
    for passing in ["diff old new --fail-above 30%", "diff new old --fail-above 10"] {
        assert_has(
            &lab.dagprof(&format!("{passing} {WITHOUT_WAITS}")).succeeded().stdout,
            "Gate passed",
        );
    }
}

#[test]
fn runs_of_one_program_pass_the_gate() {
    let lab = Lab::new();
    // The fewer the launches, the more of the 200 nodes look slower by chance.
    for (run, launches) in (0..24).zip([5, 10, 20, 30].into_iter().cycle()) {
        trace(&lab, &run.to_string(), &format!("chain noise 15 seed {run} launches {launches}"));
    }
    let gate =
        |run: u32| lab.dagprof(&format!("diff {run} {} --fail-above 2 {WITHOUT_WAITS}", run + 4));
    let failed = Vec::from_iter((0..20).map(gate).filter(|run| !run.status.success()));
    assert!(failed.len() <= 1, "{} of 20 failed: {failed:#?}", failed.len());
}

#[test]
fn five_launches_are_enough_for_a_node_that_stands_far_out() {
    let lab = Lab::new();
    trace(&lab, "old", "chain noise 1 launches 5");
    trace(&lab, "new", "chain noise 1 seed 1 launches 5 slower 150");
    assert_eq!(each(&diff(&lab, "old", "new")["changed"], "id"), json!([150]));
}

#[test]
fn a_gate_with_nothing_to_go_by_does_not_pass() {
    let lab = Lab::new();
    trace(&lab, "few", "chain launches 3");
    trace(&lab, "other", "short launches 5");
    lab.trace_with("-d stencil", &program("stencil.hip"), "").succeeded();
    for (folders, said) in [("few few", "too few launches"), ("stencil other", "no work in common")]
    {
        let run = lab.dagprof(&format!("diff {folders} --fail-above 5 {WITHOUT_WAITS}"));
        assert_eq!(run.status.code(), Some(2));
        assert_has(&run.stdout, said);
        assert_has(&run.stderr, "cannot judge");
    }
    let missing = lab.dagprof("diff few nowhere");
    assert_eq!(missing.status.code(), Some(2));
    assert_has(&missing.stderr, "nowhere");
}

#[test]
fn a_real_run_is_compared_with_or_without_graphs_and_a_cut_one_is_not_passed() {
    let lab = Lab::new();
    for (folder, arguments) in [
        ("graph", ""),
        ("plain", "plain 1"),
        ("plain_again", "plain 1"),
        ("slower", "plain 1 us 3000"),
        ("short_host", "host_us 100"),
        ("long_host", "host_us 20000"),
    ] {
        trace(&lab, folder, &format!("steps {arguments}"));
    }
    lab.trace_with("-d cut", &program("questions.hip"), "steps killed_after 11");
    for (runs, status, said) in [
        ("plain plain_again", 0, "Gate passed"),
        ("plain graph", 0, "Gate passed"),
        ("graph plain", 0, "Gate passed"),
        ("graph slower", 1, "in solve"),
        ("plain slower", 1, "in solve"),
        ("graph cut", 2, "The new trace is incomplete"),
    ] {
        let run = lab.dagprof(&format!("diff {runs} --fail-above 10 {WITHOUT_WAITS}"));
        assert_eq!(run.status.code(), Some(status), "{runs}: {}", run.stdout);
        assert_has(&run.stdout, said);
    }
    let host = lab.dagprof("diff short_host long_host --fail-above 10 --gate gaps");
    assert_eq!(host.status.code(), Some(1), "{}", host.stdout);
}

#[test]
fn launches_that_wait_for_another_stream_are_not_host_bound() {
    let lab = Lab::new();
    trace(&lab, "dagprof-trace", "alternating");
    assert_eq!(lab.json()["graphs"][0]["verdict"], "kernel-bound");
}

/// The CUDA run is of the same source, on an H100.
#[test]
fn a_port_to_cuda_shows_the_kernel_that_it_made_slower() {
    let lab = Lab::new();
    lab.trace("ported.hip", "").succeeded();
    let cuda = xtask::workspace::root().join("cli/tests/released/cuda_ported");
    let printed = lab.dagprof(&format!("diff dagprof-trace {} --format json", cuda.display()));
    let diff: serde_json::Value = serde_json::from_str(&printed.succeeded().stdout).unwrap();
    let [changed] = list(&diff["graphs"][0]["changed"]) else { panic!("{diff}") };
    assert!(changed["name"] == "reduce" && changed["time"]["trend"] == "slower", "{changed}");
    let work = list(&diff["time"]["parts"]).iter().filter(|part| part["kind"] == "work");
    for part in work {
        let ratio = part["new_ns"].as_f64().unwrap() / part["old_ns"].as_f64().unwrap();
        let expected = if part["name"] == "reduce" { 3.0 } else { 1.0 };
        assert!((ratio / expected - 1.0).abs() < 0.05, "{part}");
    }
}
