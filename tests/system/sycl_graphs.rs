//! SYCL graphs on the OpenCL CPU device.

use crate::harness::{
    Finished, Lab, SyclBuild, assert_has, built, each, library, line_of, list, program, source,
    sycl_program,
};
use crate::sycl_on_gpu::assert_is_whole_despite_host_tasks;
use serde_json::{Value, json};
use trace_log::record::{
    BufferCommand, BufferCreated, BufferFinalized, Kind, SyclEdge, SyclNode, SyclTaskBegin,
    SyclTaskEnd,
};
use trace_log::{Lane, LogWriter, Origin, now};
use xtask::compile::opencl_cpu_device;
use xtask::packages::{CLANG, DPCPP, OLDER_DPCPP};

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
        let class = format!("<class {}", node["name"].as_str().unwrap());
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
    let lab = Lab::new();
    let run = by_hand(&lab);
    assert_eq!((&*run.stdout, &*run.stderr), ("the sum is 18\n", ""));
    assert_is_untimed_diamond(&lab.json());
    assert_eq!(lab.json()["processes"][0]["complete"], true);
}

#[test]
fn the_same_subscriber_serves_an_older_release() {
    let older = || Lab::new().with_all(opencl_cpu_device(&OLDER_DPCPP));
    let lab = older();
    lab.trace_with("", &sycl_program("diamond.cpp", SyclBuild::Older), "").succeeded();
    assert_is_untimed_diamond(&lab.json());
    let lab = older();
    lab.trace_with("", &sycl_program("sycl_cases.cpp", SyclBuild::Older), "host_tasks").succeeded();
    assert_is_whole_despite_host_tasks(&lab.json());
}

#[test]
fn an_unknown_version_of_the_unified_runtime_gets_a_warning() {
    let lab =
        Lab::new().with_all([("XPTI_FRAMEWORK_DISPATCHER", DPCPP.path("lib/libxptifw.so").into())]);
    lab.trace_with("", &CLANG.path("bin/python"), &source("future_ur.py").display().to_string())
        .succeeded();
    assert_has(&lab.text(), "does not know version 9.1 of the Unified Runtime");
}

#[test]
fn native_recording_is_named_and_what_it_records_is_no_submission() {
    let announcer = library("native_recording.hip", "native_recording", &[]);
    let lab = Lab::new().with_all([("XPTI_SUBSCRIBERS", announcer.into())]);
    assert_eq!(lab.trace("diamond.cpp", "").succeeded().stdout, "the sum is 18\n");
    let report = lab.json();
    assert_eq!(
        (&report["whole"], &report["processes"][0]["outside_graphs"]),
        (&json!(false), &json!([]))
    );
    assert_has(&lab.text(), "SYCL graphs that are recorded natively are not traced");
}

#[test]
fn the_users_own_subscriber_still_gets_its_events() {
    let lab = Lab::new().with_all([(
        "XPTI_SUBSCRIBERS",
        library("other_subscriber.hip", "other_subscriber", &[]).into(),
    )]);
    assert_eq!(
        lab.trace("diamond.cpp", "").succeeded().stdout,
        "a node\n".repeat(5) + "the sum is 18\n"
    );
    assert_is_untimed_diamond(&lab.json());
}

/// Whether the runtime reuses an id depends on its heap, so this log is written by hand.
#[test]
fn two_nodes_with_one_id_stay_two() {
    let lab = Lab::new();
    let log =
        LogWriter::create(&lab.path("dagprof-trace"), &Origin::of_this_process("sycl")).unwrap();
    let (mut lane, event, instance, buffer) = (Lane::new(), 7, 1, 9);
    lane.append(&log, &BufferCreated { time: now(), buffer, ..Default::default() }, &[]);
    for (sync_point, waits) in [(0, &[][..]), (1, &[0; 4])] {
        lane.append(&log, &SyclNode { time: now(), event, instance, ..Default::default() }, &[]);
        lane.append(&log, &SyclEdge { time: now(), from: event, to: event }, &[]);
        lane.append(&log, &SyclTaskBegin { time: now(), event, instance }, &[]);
        lane.append(
            &log,
            &BufferCommand { start: now(), time: now(), buffer, kind: Kind::KERNEL, sync_point },
            waits,
        );
        lane.append(&log, &SyclTaskEnd { time: now(), event, instance, enqueued: 0 }, &[]);
    }
    lane.append(&log, &BufferFinalized { start: now(), time: now(), buffer }, &[]);
    log.finish();
    let graph = &lab.json()["graphs"][0];
    assert_eq!((list(&graph["nodes"]).len(), &graph["edges"]), (2, &json!([[0, 1]])));
}
