//! `dagprof diff`.

use crate::harness::{Lab, assert_has, each, program};
use serde_json::{Value, json};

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
    trace(&lab, "new", "chain noise 8 slower 150 insert 42");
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
    assert!(
        gated.stdout.starts_with("1 node changed, 1 node added.\nGate failed"),
        "{}",
        gated.stdout
    );
    for passing in ["diff old new --fail-above 30%", "diff new old --fail-above 10"] {
        assert_has(&lab.dagprof(passing).succeeded().stdout, "Gate passed");
    }
}

#[test]
fn runs_of_one_program_pass_the_gate() {
    let lab = Lab::new();
    (0..=20).for_each(|run| trace(&lab, &run.to_string(), "chain noise 15"));
    let passes =
        |run: &u32| lab.dagprof(&format!("diff {run} {} --fail-above 2", run + 1)).status.success();
    let passed = (0..20).filter(passes).count();
    assert!(passed >= 19, "{passed} of 20 passed");
}

#[test]
fn a_gate_with_nothing_to_go_by_does_not_pass() {
    let lab = Lab::new();
    trace(&lab, "few", "chain launches 3");
    trace(&lab, "other", "short");
    lab.trace_with("-d stencil", &program("stencil.hip"), "").succeeded();
    for (folders, said) in
        [("few few", "too few launches"), ("other stencil", "Only in the old run: Graph 0")]
    {
        let run = lab.dagprof(&format!("diff {folders} --fail-above 5"));
        assert_eq!(run.status.code(), Some(2));
        assert_has(&run.stdout, said);
        assert_has(&run.stderr, "cannot judge");
    }
    let missing = lab.dagprof("diff few nowhere");
    assert_eq!(missing.status.code(), Some(2));
    assert_has(&missing.stderr, "nowhere");
}
