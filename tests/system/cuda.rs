//! The CUDA collector, against a scripted driver and CUPTI. `tests/gpu` has the tests on a real GPU.

use crate::harness::{Finished, Lab, assert_has, each, line_of, list, made_once, source};
use serde_json::{Value, json};
use std::path::PathBuf;
use xtask::compile::with_cuda_headers;

fn cases() -> PathBuf {
    made_once("cuda_cases", || {
        let halves = ["scripted_cupti.cc", "scripted_driver.cc"].map(source);
        let flags = ["-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libcupti.so.13"].map(Into::into);
        let cupti = with_cuda_headers(&halves, "cuda/libcupti.so.13", &flags).unwrap();
        let driver = cupti.with_file_name("libcuda.so.1");
        if !driver.exists() {
            std::os::unix::fs::symlink("libcupti.so.13", driver).unwrap();
        }
        let flags = [cupti.into(), "-Wl,-z,now,-rpath,$ORIGIN".into()];
        with_cuda_headers(&[source("cuda_cases.cc")], "cuda/cases", &flags).unwrap()
    })
}

fn lab() -> Lab {
    let folders = [crate::harness::built(""), cases().with_file_name("")];
    Lab::new().with_all([("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())])
}

fn trace(flags: &str, arguments: &str) -> (Finished, Value) {
    let lab = lab();
    let run = lab.trace_with(flags, &cases(), arguments);
    assert_eq!(run.stdout, lab.untraced(&cases(), arguments).stdout);
    (run, lab.json())
}

fn times(graph: &Value, figure: &str) -> Value {
    each(&each(&graph["nodes"], "time_ns"), figure)
}

fn outside_graphs(report: &Value) -> Value {
    let all = list(&report["processes"][0]["outside_graphs"]).iter();
    all.map(|work| (work["name"].as_str().unwrap(), work["count"].clone())).collect()
}

#[test]
fn auto_is_the_default_and_gives_the_untraced_times() {
    let (run, report) = trace("", "chain 300");
    let graph = &report["graphs"][0];
    assert_has(&run.succeeded().stderr, "Complete: with --graph-detail auto");
    assert_eq!((&graph["runtime"], &graph["launches"]), (&json!("cuda"), &json!(300)));
    for figure in ["min", "max"] {
        assert_eq!(times(graph, figure), json!([1000, 10_000, 20_000]), "an end was overwritten");
        assert_eq!(graph["device_time_ns"][figure], 31_000);
    }
    assert_eq!(graph["tracing_cost"]["on_gpu_ns"], 2 * 700);
    assert_eq!(graph["tracing_cost"]["launch_without_ns"]["gaps"], 0);
    assert!((11..=14).contains(&graph["nodes"][1]["dispatches"].as_u64().unwrap()));
    assert_eq!(graph["nodes"][1]["source"]["line"], line_of("cuda_cases.cc", "// added"));
    assert_eq!(
        outside_graphs(&report),
        json!({"copy, device to host": 1, "memset": 1, "plain": 1})
    );
}

#[test]
fn each_detail_times_what_it_says() {
    for (detail, by_node, wholes) in
        [("nodes", 40..=40, 0), ("launch", 0..=0, 40), ("sample:10", 4..=8, 28)]
    {
        let (_, report) = trace(&format!("--graph-detail {detail}"), "chain 40");
        let (graph, count) =
            (&report["graphs"][0], |times: &Value| times["count"].as_u64().unwrap_or(0));
        assert!(by_node.contains(&count(&graph["nodes"][2]["time_ns"])), "{detail}");
        assert_eq!(
            (count(&graph["whole_launches"]["time_ns"]), &report["whole"]),
            (wholes, &json!(true))
        );
    }
}

#[test]
fn nodes_have_their_ranges_and_changes() {
    let (_, report) = trace("", "changes 0");
    let graph = &report["graphs"][0];
    let ranges = json!([["größer", "layer"], ["größer", "registered"], []]);
    assert_eq!(each(&graph["nodes"], "ranges"), ranges);
    assert_eq!(each(&graph["nodes"], "dispatches"), json!([4, 1, 4]));
    assert_eq!(each(&graph["changes"], "field"), json!(["kernel", "enabled", "grid"]));
    assert_eq!(each(&graph["changes"], "first_launch"), json!([2, 1, 3]));
    assert_eq!(report["whole"], true);
}

#[test]
fn child_graphs_and_loops_keep_their_nodes() {
    for (flags, timed) in [("--graph-detail nodes", 30), ("", 5)] {
        let (_, report) = trace(flags, "nested 30");
        let graph = &report["graphs"][0];
        let names = json!(["first", "child graph", "while", "in_child", "memset", "in_loop"]);
        assert_eq!(each(&graph["nodes"], "name"), names);
        assert_eq!(
            each(&graph["nodes"], "dispatches"),
            json!([timed, 0, 0, timed, timed, 3 * timed])
        );
        assert_eq!(times(graph, "max"), json!([2000, null, null, 3000, 1000, 12_000]));
        assert_eq!(report["whole"], true);
    }
}

#[test]
fn a_graph_that_is_built_for_each_launch_is_mostly_timed_whole() {
    let (run, _) = trace("", "rebuilt 50");
    assert_has(&run.stderr, "Nodes were timed in 5 of 50 launches");
    assert_has(&run.stderr, "is built anew for most launches");
    assert_has(&run.stderr, "us kernels (");
}

#[test]
fn threads_lose_nothing_while_others_take_samples() {
    let (run, report) = trace("", "threads 70");
    assert_has(&run.succeeded().stderr, "Complete");
    assert_eq!(outside_graphs(&report), json!({"memset": 4 * 20 * 70, "plain": 4 * 20 * 70}));
    for graph in list(&report["graphs"]) {
        let [wholes, kernel] =
            [&graph["whole_launches"], &graph["nodes"][1]].map(|own| &own["time_ns"]);
        assert_eq!((&graph["launches"], &kernel["min"]), (&json!(70), &kernel["max"]));
        for ns in [&wholes["min"], &wholes["max"]].into_iter().filter_map(Value::as_u64) {
            assert!(kernel["max"].as_u64().is_none_or(|kernel| ns == kernel + 1000), "{graph}");
        }
    }
}

/// Each launch is longer than the time between two of the collector's requests.
#[test]
fn a_cupti_that_hands_over_running_launches_is_asked_seldom() {
    let lab = lab().with("SCRIPTED_CUPTI_12=1");
    let run = lab.trace_with("--graph-detail launch", &cases(), "long 20").succeeded();
    assert_has(&run.stderr, "CUPTI handed them over while they ran");
    let graph = &lab.json()["graphs"][0];
    let wholes = &graph["whole_launches"]["time_ns"];
    assert!(wholes["count"].as_u64() >= Some(15), "{wholes}");
    assert_eq!([&wholes["min"], &wholes["max"]], [60_000_000; 2]);
}

#[test]
fn a_killed_run_keeps_what_had_ended_and_names_the_rest() {
    let (run, report) = trace("", "killed 20");
    assert_eq!(report["graphs"][0]["whole_launches"]["time_ns"]["count"], 13);
    assert_has(&run.stderr, "launch 0 of graph 1, not seen to get past node 0 (endless)");
    assert_has(&run.stderr, "1 dispatch outside graphs had not completed: plain");
}

#[test]
fn the_programs_own_profiler_gets_its_trace() {
    for case in ["profiles", "looks_up_profiler", "profiles_first"] {
        let (run, report) = trace("", &format!("{case} 20"));
        let run = run.succeeded();
        assert_eq!(run.stdout, "subscribing gave 0\n4 records\n");
        assert_has(&run.stderr, "CUPTI serves one tool at a time");
        let launches = if case == "profiles_first" { json!([]) } else { json!([20]) };
        assert_eq!(
            (each(&report["graphs"], "launches"), &report["whole"]),
            (launches, &json!(false))
        );
    }
}

#[test]
fn nvidias_tools_keep_their_place() {
    let printenv = std::path::Path::new("printenv");
    for (variable, words, left) in [
        ("CUDA_INJECTION64_PATH=/opt/tool.so", "", "/opt/tool.so\n"),
        ("NV_NSIGHT_INJECTION_PORT_BASE=49152", "", ""),
        ("", "/opt/bin/ncu", ""),
    ] {
        let run = Lab::new().with(variable).trace_with(
            "",
            printenv,
            &format!("CUDA_INJECTION64_PATH {words}"),
        );
        assert_has(&run.stderr, &format!("dagprof leaves it to the other ({variable}"));
        assert_eq!(run.stdout, left);
    }
}

#[test]
fn the_doctor_checks_cuda() {
    let said = lab().dagprof("doctor").stdout;
    assert_has(&said, "GPU 0 passed on Scripted GPU: equal results");
    assert_has(&said, "dispatches on their nodes, and 13 whole launches");
}
