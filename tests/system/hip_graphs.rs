//! HIP graphs, against the simulator's record.

use crate::harness::{Lab, ROCM, assert_has, each, library, line_of, list, program};
use crate::truth;
use graph_model::Attribution;
use serde_json::json;
use xtask::rocm::Rocm;

fn assert_each_dispatch_has_its_node(lab: Lab, arguments: &str) {
    let summary = lab.trace("same_kernel.hip", arguments).succeeded().stderr;
    assert_has(&summary, "Complete: saw 6400 of 6400 graph dispatches, each with its node.");
    let (events, ran) = (lab.events(), lab.ran());
    assert!(events.launches.iter().all(|launch| launch.dispatches.len() == 64));
    let pairs = truth::pair(events.launches.iter().flat_map(|launch| &launch.dispatches), &ran);
    assert_eq!(pairs.len(), 6400);
    for (dispatch, ran) in pairs {
        assert_eq!(dispatch.attribution, Attribution::Exact(ran.tag as u32), "{arguments}");
    }
    for node in list(&lab.json()["graphs"][0]["nodes"]) {
        let (id, median) =
            (node["id"].as_u64().unwrap(), node["time_ns"]["median"].as_u64().unwrap());
        assert!(median.abs_diff(1000 + 200 * id) <= 10 && node["dispatches"] == 100, "{node}");
    }
}

#[test]
fn a_chain_of_one_kernel_is_told_apart_by_its_arguments() {
    assert_each_dispatch_has_its_node(Lab::new(), "");
}

#[test]
fn random_graphs_made_out_of_order_are_too() {
    for seed in 1..=5 {
        assert_each_dispatch_has_its_node(Lab::new(), &format!("seed {seed}"));
    }
}

#[test]
fn so_they_are_on_hip_6_1() {
    for arguments in ["", "seed 6"] {
        assert_each_dispatch_has_its_node(Lab::on_hip_6_1(), arguments);
    }
}

#[test]
fn with_the_host_ten_launches_ahead_each_dispatch_joins_its_own() {
    // With its own threads, HIP 7.2 lets a graph overtake a host function, traced or not.
    for (variables, is_held_up) in [("", true), ("AMD_DIRECT_DISPATCH=0", *ROCM != Rocm::Debian7)] {
        let lab = Lab::new().with(variables);
        let printed = lab.trace("ahead.hip", "").succeeded().stdout;
        assert!(printed == "sum 0\n" || !is_held_up, "{printed}");
        let (events, ran) = (lab.events(), lab.ran());
        let mut pairs =
            truth::pair(events.launches.iter().flat_map(|launch| &launch.dispatches), &ran);
        pairs.sort_by_key(|(_, ran)| (ran.tag, ran.start));
        assert_eq!(pairs.len(), 40);
        for (index, (dispatch, ran)) in pairs.into_iter().enumerate() {
            assert_eq!(dispatch.attribution, Attribution::Exact(ran.tag as u32));
            assert_eq!(dispatch.caller.call, events.launches[index % 10].caller.call);
        }
    }
}

#[test]
fn equal_nodes_are_exact_only_where_the_edges_decide() {
    let chain = Lab::new();
    chain.trace("same_kernel.hip", "equal 1 nodes 8 launches 2").succeeded();
    assert_eq!(chain.json()["dispatches"]["attributed"], 16);

    let loose = Lab::new();
    let summary =
        loose.trace("same_kernel.hip", "equal 1 nodes 2 launches 5 seed 1").succeeded().stderr;
    let graph = &loose.json()["graphs"][0];
    assert_eq!((&graph["edges"], &graph["critical_path"]), (&json!([]), &json!(null)));
    assert_eq!(each(&graph["nodes"], "time_ns"), json!([null, null]));
    assert_eq!(each(&graph["equal_nodes"], "nodes"), json!([[0, 1]]));
    assert_has(&summary, "saw 10 of 10 graph dispatches: 10 among equal nodes.");
}

#[test]
fn held_completions_are_missed_by_name() {
    let lab = Lab::new();
    let summary = lab.trace("same_kernel.hip", "launches 8 hold 8").succeeded().stderr;
    for text in [summary, lab.text()] {
        assert_has(&text, "Incomplete: saw 448 of 512 graph dispatches");
        assert_has(&text, "8 each of nodes 3, 11, 19, 27, 35, 43, 51, 59 (tagged)");
    }
    let report = lab.json();
    let counts =
        ["expected", "seen", "attributed", "lost"].map(|field| &report["dispatches"][field]);
    assert_eq!(counts, [512, 448, 448, 64]);
    let held = &report["graphs"][0]["nodes"][3];
    assert_eq!(
        [&held["dispatches"], &held["lost"], &held["time_ns"]],
        [&json!(0), &json!(8), &json!(null)]
    );
}

#[test]
fn a_capture_across_streams_has_its_edges_lines_and_critical_path() {
    let lab = Lab::new();
    assert_eq!(
        lab.trace("stencil.hip", "").succeeded().stdout,
        "cell 5 has reached 47.85 degrees\n"
    );
    let report = lab.json();
    let graph = &report["graphs"][0];
    assert_eq!(
        (&report["schema"], &graph["runtime"], &graph["launches"]),
        (&json!(1), &json!("hip"), &json!(100))
    );
    assert_eq!(graph["edges"], json!([[0, 1], [0, 2], [1, 4], [2, 3], [3, 4]]));
    assert_eq!(graph["critical_path"], json!([0, 1, 4]));
    assert_eq!(
        each(&graph["nodes"], "kind"),
        json!(["memset", "kernel", "kernel", "kernel", "copy"])
    );
    assert_eq!(
        each(&graph["nodes"], "name"),
        json!(["memset", "interior", "boundary", "boundary", "copy"])
    );
    let calls =
        ["hipMemsetAsync", "interior<<<", "(next, 0, 100", "(next, cells - 1", "hipMemcpyAsync"];
    assert_eq!(
        each(&each(&graph["nodes"], "source"), "line"),
        json!(calls.map(|call| line_of("stencil.hip", call)))
    );
}

#[test]
fn a_captured_launch_whose_last_workgroup_is_partial_has_its_node() {
    for variables in ["", "AMD_DIRECT_DISPATCH=0"] {
        let lab = Lab::new().with(variables);
        assert_has(&lab.trace("partial.hip", "").succeeded().stderr, "Complete: saw 12 of 12");
        let (events, ran) = (lab.events(), lab.ran());
        let pairs = truth::pair(events.launches.iter().flat_map(|launch| &launch.dispatches), &ran);
        // HIP 6 drops a captured grid's partial workgroup.
        let has_partial = pairs.iter().any(|(dispatch, _)| dispatch.command.grid == [100, 1, 1]);
        assert_eq!(has_partial, *ROCM == Rocm::Debian7);
        for (dispatch, ran) in pairs {
            assert_eq!(dispatch.attribution, Attribution::Exact(ran.tag as u32));
        }
    }
}

/// The summary, and how often the collector read a dispatch's arguments.
fn with_watched_arguments(variables: &str, launches: u32) -> (String, u32) {
    let watcher = library("argument_watcher.hip", "argument_watcher", &["-fno-builtin"]);
    let (lab, flags) = (Lab::new().with(variables), format!("--preload {}", watcher.display()));
    let arguments = format!("seed 1 launches {launches}");
    let run = lab.trace_with(&flags, &program("same_kernel.hip"), &arguments).succeeded();
    (run.stderr, lab.read("reads.txt").parse().unwrap())
}

#[test]
fn a_branching_graphs_arguments_are_read_twice_and_then_once_a_launch() {
    let (summary, reads) = with_watched_arguments("", 100);
    assert_has(&summary, "Complete: saw 6400 of 6400 graph dispatches, each with its node.");
    assert!((100..=2 * 64 + 98).contains(&reads), "{reads}");
}

#[test]
fn a_runtime_that_changes_its_order_is_found_out() {
    let (summary, _) = with_watched_arguments("SWAP_AFTER=640", 20);
    assert_has(&summary, "Incomplete: ");
    assert_has(&summary, "HIP changed the order in which it submits a graph's nodes.");
}
