//! SYCL graphs on the OpenCL CPU device.

use crate::harness::{Finished, Lab, assert_has, built, each, line_of, list, program};
use serde_json::{Value, json};

fn assert_is_untimed_diamond(report: &Value) {
    let [graph] = list(&report["graphs"]) else { panic!("{report}") };
    assert_eq!((&graph["runtime"], &graph["launches"]), (&json!("sycl"), &json!(3)));
    let name = |id: &Value| graph["nodes"][id.as_u64().unwrap() as usize]["name"].as_str().unwrap();
    let mut edges: Vec<_> =
        list(&graph["edges"]).iter().map(|edge| (name(&edge[0]), name(&edge[1]))).collect();
    edges.sort();
    assert_eq!(edges, [("Left", "Join"), ("Right", "Join"), ("Top", "Left"), ("Top", "Right")]);
    for field in ["time_ns", "dispatches"] {
        assert_eq!(each(&graph["nodes"], field), json!([null, null, null, null]));
    }
    assert_eq!([&graph["critical_path"], &report["dispatches"]["seen"]], [&Value::Null; 2]);
}

#[test]
fn a_diamond_has_its_nodes_edges_and_launches_and_no_times() {
    for (file, submitted) in [("diamond.cpp", "memset"), ("added_diamond.cpp", "Clear")] {
        let lab = Lab::new();
        let traced = lab.trace(file, "").succeeded();
        assert_eq!(traced.stdout, "the sum is 18\n");
        assert_has(&traced.stderr, "4 nodes, 4 edges, 3 launches");
        assert_has(&traced.stderr, "not measured");
        let report = lab.json();
        assert_is_untimed_diamond(&report);
        // The tasks that finalize() raises are not among the submissions.
        let outside = &report["processes"][0]["outside_graphs"];
        assert_eq!(
            [each(outside, "name"), each(outside, "count")],
            [json!([submitted]), json!([1])]
        );
    }
}

#[test]
fn a_recorded_node_has_its_line() {
    let lab = Lab::new();
    lab.trace("diamond.cpp", "").succeeded();
    for node in list(&lab.json()["graphs"][0]["nodes"]) {
        let class = format!("class {}", node["name"].as_str().unwrap());
        assert_eq!(node["source"]["line"], line_of("diamond.cpp", &class));
    }
}

#[test]
fn launches_outlive_an_abort() {
    let lab = Lab::new();
    assert_has(&lab.trace("added_diamond.cpp", "abort").stderr, "did not finish");
    assert_is_untimed_diamond(&lab.json());
}

fn by_hand(lab: &Lab) -> Finished {
    let mut command = lab.command(program("diamond.cpp"));
    command
        .env("XPTI_FRAMEWORK_DISPATCHER", "libxptifw.so")
        .env("XPTI_SUBSCRIBERS", built("libxpti_rs.so"));
    Finished::of(&mut command).succeeded()
}

#[test]
fn the_subscriber_works_by_hand() {
    let lab = Lab::new().with("UR_ENABLE_LAYERS=UR_LAYER_TRACING");
    let run = by_hand(&lab);
    assert_eq!((&*run.stdout, &*run.stderr), ("the sum is 18\n", ""));
    assert_is_untimed_diamond(&lab.json());
    assert_eq!(lab.json()["processes"][0]["complete"], true);
}

#[test]
fn without_the_tracing_layer_it_says_what_is_missing() {
    let lab = Lab::new();
    let run = by_hand(&lab);
    assert_eq!(run.stderr.lines().count(), 1);
    for text in [run.stderr, lab.text()] {
        assert_has(&text, "set UR_ENABLE_LAYERS=UR_LAYER_TRACING");
    }
    assert!(!lab.text().contains("Complete"));
    assert_eq!(lab.json()["processes"][0]["outside_graphs"], json!([]));
}
