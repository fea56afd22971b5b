//! SYCL graphs through libsycl, the mock adapter and HIP, against the simulator's record.

use crate::exported::{csv, distinct};
use crate::harness::{
    Finished, Lab, SyclBuild, assert_has, built, each, line_of, list, sycl_program,
};
use crate::truth;
use graph_model::Attribution;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

const CASES: &str = "sycl_cases.cpp";

fn run_with(flags: &str, case: &str, sum: u64) -> Lab {
    let lab = Lab::new().on_mock_hip_device();
    let run =
        lab.trace_with(flags, &sycl_program(CASES, SyclBuild::ForSimulator), case).succeeded();
    assert_eq!(run.stdout, format!("sum {sum}\n"));
    assert_has(&run.stderr, "Complete: ");
    lab
}

fn run(case: &str, sum: u64) -> Lab {
    run_with("", case, sum)
}

/// For each launch, its graph and the simulator's tag for each node. Every time is checked.
fn tags(lab: &Lab) -> Vec<(usize, BTreeMap<u64, u64>)> {
    let (events, ran) = (lab.events(), lab.ran());
    let all = events.launches.iter().flat_map(|launch| &launch.dispatches).chain(&events.plain);
    let tags: BTreeMap<_, _> =
        truth::pair(all, &ran).into_iter().map(|(dispatch, ran)| (dispatch.id, ran.tag)).collect();
    let with_node = |dispatch: &graph_model::Dispatch| match dispatch.attribution {
        Attribution::Exact(node) => (u64::from(node), tags[&dispatch.id]),
        _ => panic!("{dispatch:?}"),
    };
    let ran_something = events.launches.iter().filter(|launch| !launch.dispatches.is_empty());
    ran_something
        .map(|launch| (launch.graph.unwrap(), launch.dispatches.iter().map(with_node).collect()))
        .collect()
}

/// The nodes all have one name, so it is the edges that show whether each has its own dispatch.
/// Returns each launch's first tag.
fn assert_trees(lab: &Lab) -> Vec<u64> {
    let report = lab.json();
    let check = |(graph, tags): (usize, BTreeMap<u64, u64>)| {
        let (graph, first) = (&report["graphs"][graph], *tags.values().min().unwrap());
        let place = |node: &Value| tags[&node.as_u64().unwrap()] - first;
        let edges: BTreeSet<_> =
            list(&graph["edges"]).iter().map(|edge| (place(&edge[0]), place(&edge[1]))).collect();
        let name = if graph["nodes"][0]["name"] == "OtherStep" && first > 0 {
            "OtherStep"
        } else {
            "Step"
        };
        assert_eq!(edges, (1..50).map(|place| (place / 2, place)).collect());
        assert_eq!(
            (&graph["runtime"], each(&graph["nodes"], "name")),
            (&json!("sycl"), json!(vec![name; 50]))
        );
        first
    };
    tags(lab).into_iter().filter(|(_, tags)| tags.len() > 1).map(check).collect()
}

const TREE: u64 = 49 * 50 / 2;
const SECOND_TREE: u64 = TREE + 50 * 50;

#[test]
fn fifty_nodes_from_one_line_each_have_their_own_time() {
    for case in ["recorded", "added"] {
        let lab = run(case, 3 * TREE);
        assert_eq!(assert_trees(&lab), [0; 3]);
        let report = lab.json();
        let [graph] = list(&report["graphs"]) else { panic!("{report}") };
        for (node, tag) in &tags(&lab)[0].1 {
            let node = &graph["nodes"][*node as usize];
            assert!(
                node["time_ns"]["median"].as_u64().unwrap().abs_diff(1000 + 200 * tag) <= 10,
                "{node}"
            );
            let line = if case == "recorded" { "Step{sums, index}" } else { "step(first + index)" };
            assert_eq!(node["source"]["line"], line_of(CASES, line));
        }
        assert!(!list(&graph["unrevealed"]).contains(&json!("some source lines")));
    }
}

#[test]
fn two_threads_finalize_and_launch_at_once() {
    let lab = run("threads", 12 * (TREE + SECOND_TREE));
    let mut firsts = assert_trees(&lab);
    firsts.sort();
    assert_eq!(firsts, [[0; 12], [50; 12]].concat());
    assert_eq!(each(&lab.json()["graphs"], "launches"), json!(vec![3; 8]));
}

#[test]
fn nodes_keep_their_dispatches_through_updates() {
    let whole = run("updated", TREE + 2 * SECOND_TREE);
    assert_eq!(assert_trees(&whole), [0, 50, 50]);
    assert_eq!(each(&whole.json()["graphs"], "updates"), json!([1]));

    let launches = tags(&run("dynamic", 1 + 2 + 3 + 2));
    let changes: BTreeSet<_> = launches[0].1.values().zip(launches[1].1.values()).collect();
    assert_eq!(changes, [(&1, &3), (&2, &2)].into());
}

#[test]
fn a_hip_graph_beside_it_is_a_second_graph_and_failed_calls_leave_no_trace_of_work() {
    let lab = run("mixed", 2 * TREE + 60);
    assert_eq!(assert_trees(&lab), [0; 2]);
    let report = lab.json();
    let facts =
        ["runtime", "launches", "failed_launches"].map(|field| each(&report["graphs"], field));
    assert_eq!(facts, [json!(["sycl", "hip"]), json!([2, 2]), json!([1, 0])]);
    assert_eq!(
        [&report["dispatches"]["expected"], &report["dispatches"]["attributed"]],
        [102, 102]
    );
    let process = &report["processes"][0];
    let outside = ["runtime", "count"].map(|field| each(&process["outside_graphs"], field));
    assert_eq!(outside, [json!(["hip", "sycl"]), json!([1, 1])]);
    let submission = &process["outside_graphs"][1];
    assert_eq!(
        (&submission["name"], &submission["source"]["line"]),
        (&json!("Step"), &json!(line_of(CASES, "Step{sums, 60}")))
    );
    assert!(submission["time_ns"]["total"].as_u64().unwrap().abs_diff(13_000) <= 10);
    assert_eq!(
        process["failed_calls"],
        json!({"urEnqueueCommandBufferExp": 1, "urEnqueueKernelLaunch": 1})
    );
}

#[test]
fn each_kind_of_node_has_all_the_dispatches_that_hip_made_of_it() {
    let lab = run("kinds", 2 * 3);
    tags(&lab);
    let report = lab.json();
    assert_eq!(each(&report["graphs"], "launches"), json!([0, 2]));
    let graph = &report["graphs"][1];
    assert_eq!(each(&graph["nodes"], "kind"), json!(["kernel", "memset", "copy", "kernel"]));
    assert_eq!(graph["edges"], json!([[0, 1], [1, 2], [2, 3]]));
    assert!(graph["nodes"][1]["dispatches"].as_u64().unwrap() >= 2 * 5);
    assert_eq!(each(&each(&graph["nodes"], "time_ns"), "count"), json!([2, 2, 2, 2]));
}

#[test]
fn accessors_give_edges_in_a_graph_and_outside() {
    let report = run("buffers", 0).json();
    let (graph, outside) = (&report["graphs"][0], &report["processes"][0]["outside_graphs"]);
    assert_eq!(
        [each(&graph["nodes"], "name"), each(&graph["nodes"], "dispatches")],
        [json!(["Writer", "Reader"]), json!([2, 2])]
    );
    assert_eq!(graph["edges"], json!([[0, 1]]));
    let reader = list(outside).iter().find(|work| work["name"] == "Reader").unwrap();
    assert_eq!(
        [&reader["count"], &reader["after"], &reader["time_ns"]["count"]],
        [&json!(1), &json!(["Writer"]), &json!(1)]
    );
}

#[track_caller]
pub fn assert_is_whole_despite_host_tasks(report: &Value) {
    let [graph] = list(&report["graphs"]) else { panic!("{report}") };
    assert_eq!(
        each(&graph["nodes"], "kind"),
        json!(["kernel", "kernel", "kernel", "kernel", "host", "host"])
    );
    assert_eq!(graph["edges"], json!([[0, 4], [1, 5], [2, 5], [4, 1], [4, 2], [5, 3]]));
    assert_eq!(graph["launches"], 3);
    let outside = &report["processes"][0]["outside_graphs"];
    assert_eq!([each(outside, "name"), each(outside, "count")], [json!(["host task"]), json!([1])]);
}

#[test]
fn a_graph_that_host_tasks_split_is_one_graph() {
    let report = run("host_tasks", 3 * 10 + 700).json();
    assert_is_whole_despite_host_tasks(&report);
    assert_eq!(each(&report["graphs"][0]["nodes"], "dispatches"), json!([3, 3, 3, 3, 0, 0]));
    assert_eq!(report["graphs"][0]["critical_path"].as_array().unwrap().len(), 5);
}

#[test]
fn two_roots_with_a_host_task_each_are_one_graph_and_each_launch_is_timed() {
    for flags in ["", "--graph-detail launch"] {
        let report = run_with(flags, "two_roots 5", 20 * 10).json();
        let [graph] = list(&report["graphs"]) else { panic!("{report}") };
        assert_eq!(
            each(&graph["nodes"], "kind"),
            json!(["kernel", "kernel", "kernel", "kernel", "host", "host"])
        );
        assert_eq!(report["processes"][0]["outside_graphs"], json!([]));
        let times = if flags.is_empty() {
            &graph["device_time_ns"]
        } else {
            &graph["whole_launches"]["time_ns"]
        };
        assert!(times["count"] == 20 && times["min"].as_u64().unwrap() > 5_000_000, "{graph}");
    }
}

#[test]
fn a_slower_host_task_fails_the_gate() {
    let lab = Lab::new().on_mock_hip_device();
    for (folder, ms) in [("old", 0.1), ("new", 20.0)] {
        let program = sycl_program(CASES, SyclBuild::ForSimulator);
        lab.trace_with(&format!("-d {folder}"), &program, &format!("two_roots {ms}")).succeeded();
    }
    let gate = lab.dagprof("diff old new --fail-above 10");
    assert_eq!(gate.status.code(), Some(1), "{}", gate.stdout);
    assert_has(&gate.stdout, "(host nodes and their gaps)");
}

#[test]
fn a_port_to_hip_with_other_names_is_compared_node_by_node() {
    let lab = run("chain", 30 * 28);
    crate::diffs::trace(&lab, "hip", "chain nodes 7");
    let gate = lab.dagprof("diff dagprof-trace hip --fail-above 10 --format json");
    let diff: Value = serde_json::from_str(&gate.stdout).unwrap();
    let changed = &diff["graphs"][0]["changed"];
    assert_eq!(
        [each(changed, "old_id"), each(changed, "id")],
        [(); 2].map(|()| json!([0, 1, 2, 3, 4, 5, 6]))
    );
    assert_eq!(gate.status.code(), Some(1));
    assert_has(&gate.stdout, "by their place: Step with load, Step with solve");
}

#[test]
fn the_subscriber_alone_gives_times() {
    // A program that links HIP has it loaded before the subscriber.
    for preload in ["", "libamdhip64.so"] {
        let lab = Lab::new().on_mock_hip_device();
        let mut command = lab.command(sycl_program(CASES, SyclBuild::ForSimulator));
        let before =
            command.get_envs().find(|(name, _)| *name == "LD_PRELOAD").and_then(|(_, value)| value);
        let preloads = format!("{} {preload}", before.unwrap_or_default().display());
        command.arg("recorded").env("LD_PRELOAD", preloads);
        command
            .env("XPTI_FRAMEWORK_DISPATCHER", "libxptifw.so")
            .env("XPTI_SUBSCRIBERS", built("libxpti_rs.so"));
        assert_eq!(Finished::of(&mut command).succeeded().stderr, "");
        assert_eq!(assert_trees(&lab), [0; 3]);
        assert_has(&lab.text(), "Complete: saw 150 of 150");
    }
}

#[test]
fn static_destructors_in_any_order_neither_crash_nor_merge() {
    for order in ["egq", "eqg", "geq", "gqe", "qeg", "qge"] {
        let report = run(&format!("statics {order}"), 3 * TREE + SECOND_TREE).json();
        assert_eq!(each(&report["graphs"], "launches"), json!([3, 1]));
    }
}

#[test]
fn exports_carry_sycls_names_and_lines() {
    let lab = run_with("--kernel-trace --hip-graph-trace -o out -f csv", "recorded", 3 * TREE);
    let kernels = csv(&lab, "out_kernel_trace.csv");
    assert_eq!(
        (
            kernels.len(),
            distinct(&kernels, "Kernel_Name"),
            distinct(&kernels, "Graph_Node_Id").len()
        ),
        (150, vec!["Step"], 50)
    );
    let line = format!("{CASES}:{}", line_of(CASES, "Step{sums, index}"));
    assert!(kernels.iter().all(|row| row["Source"].ends_with(&line)));
    assert_eq!(csv(&lab, "out_graph_launch_trace.csv").len(), 3);
}
