//! The report's answers, on programs whose answers are known by construction.

use crate::exported::{csv, distinct};
use crate::harness::{Finished, Lab, assert_has, built, each, list};
use serde_json::{Value, json};

fn asked(case: &str) -> (Lab, Value) {
    let lab = Lab::new();
    lab.trace("questions.hip", case).succeeded();
    let graph = lab.json()["graphs"][0].take();
    (lab, graph)
}

/// In whole microseconds, which is coarser than the clocks' error.
fn us(ns: &Value) -> u64 {
    (ns.as_u64().unwrap_or_else(|| panic!("{ns} is no time")) + 500) / 1000
}

fn all_us(times: &Value) -> Vec<u64> {
    list(times).iter().map(us).collect()
}

fn sum(objects: &Value) -> u64 {
    list(objects).iter().map(|object| object["time_ns"]["total"].as_u64().unwrap_or(0)).sum()
}

#[test]
fn the_time_is_shown_by_node_kernel_line_and_range() {
    let (lab, graph) = asked("diamond");
    let times = each(&graph["nodes"], "time_ns");
    for column in
        [each(&times, "median"), each(&times, "p99"), each(&graph["nodes"], "first_launch_ns")]
    {
        assert_eq!(all_us(&column), [100, 3000, 1000, 200]);
    }
    assert_eq!(each(&times, "count"), json!([20, 20, 20, 20]));
    assert_eq!(each(&graph["groups"]["kernel"], "key"), json!(["solve", "store", "load"]));
    assert_eq!(each(&graph["groups"]["range"], "key"), json!(["solver", null, "input"]));
    assert_eq!(each(&graph["groups"]["source"], "nodes"), json!([[0, 1, 2, 3]]));
    assert_has(&lab.text(), "70% in node 1 (solve), 23% in node 2 (solve)");
    let by_range = lab.dagprof("report --group-by range").succeeded().stdout;
    assert_has(&by_range, "solver  1, 2      40  80.0 ms    93%  1.00 ms  3.00 ms");
}

#[test]
fn totals_by_node_kernel_and_launch_reconcile() {
    for (program, arguments) in
        [("stencil.hip", ""), ("same_kernel.hip", "equal 1 nodes 12 seed 2 launches 1100")]
    {
        let lab = Lab::new();
        lab.trace(program, arguments).succeeded();
        let dispatches = lab.events().launches.into_iter().flat_map(|launch| launch.dispatches);
        let whole: u64 =
            dispatches.map(|dispatch| dispatch.timing.measured().unwrap().duration()).sum();
        let graph = &lab.json()["graphs"][0];
        assert_eq!(graph["work_time_ns"]["total"], whole);
        assert_eq!(sum(&graph["nodes"]) + sum(&graph["equal_nodes"]), whole);
        assert_eq!(["kernel", "source", "range"].map(|by| sum(&graph["groups"][by])), [whole; 3]);

        let total = |part: &str| {
            graph["later_launches_ns"][part]["total"].as_u64().unwrap()
                + graph["first_launch_ns"][part].as_u64().unwrap()
        };
        assert_eq!(total("delay") + total("busy") + total("gaps"), total("total"));
        assert_eq!(graph["device_time_ns"]["total"], total("busy") + total("gaps"));
    }
}

#[test]
fn each_bound_gets_its_verdict() {
    for (case, verdict) in
        [("short", "Host-bound"), ("host", "Gap-bound"), ("diamond", "Kernel-bound")]
    {
        let (lab, graph) = asked(case);
        assert_eq!(graph["verdict"], verdict.to_lowercase());
        assert_has(&lab.text(), &format!("Verdict  {verdict}"));
    }
}

#[test]
fn waiting_for_the_launch_before_is_no_delay() {
    let (_, graph) = asked("diamond");
    let later = &graph["later_launches_ns"];
    assert_eq!((us(&later["busy"]["min"]), later["total"]["count"].as_u64()), (3300, Some(19)));
    assert!(us(&later["delay"]["median"]) < 3300, "{later}");
}

#[test]
fn the_critical_path_comes_with_slack_and_gain() {
    let (lab, graph) = asked("diamond");
    assert_eq!((&graph["critical_path"], us(&graph["best_time_ns"])), (&json!([0, 1, 3]), 3300));
    assert_eq!(all_us(&each(&graph["nodes"], "slack_ns")), [0, 0, 2000, 0]);
    assert_eq!(all_us(&each(&graph["nodes"], "gain_ns")), [100, 2000, 0, 200]);
    assert_has(
        &lab.text(),
        "takes 3.00 ms on the critical path of graph 0. A faster one gains up to 2.00 ms.",
    );
}

#[test]
fn branches_that_share_a_queue_are_named_and_others_are_not() {
    let (lab, graph) = asked("branches count 8");
    let (mut events, ran) = (lab.events(), lab.ran());
    events.launches.sort_by_key(|launch| launch.number);
    let mut ran =
        crate::truth::pair(events.launches.iter().flat_map(|launch| &launch.dispatches), &ran);
    ran.sort_by_key(|(_, ran)| (ran.queue, ran.start));
    let node = |dispatch: &graph_model::Dispatch| match dispatch.attribution {
        graph_model::Attribution::Exact(node) => node,
        ref other => panic!("{other:?}"),
    };
    let neighbours = ran.windows(2).filter(|two| {
        two[0].1.queue == two[1].1.queue && two[0].0.caller.call == two[1].0.caller.call
    });
    let behind =
        neighbours.map(|two| (node(two[1].0), node(two[0].0))).filter(|&(_, ahead)| ahead != 0);
    let expected = std::collections::BTreeSet::from_iter(behind);
    assert!(expected.len() >= 4);
    let waits = list(&graph["queue_waits"]);
    assert_eq!(
        json!(Vec::from_iter(waits.iter().map(|wait| [&wait["node"], &wait["behind"]]))),
        json!(expected)
    );
    assert!(waits.iter().all(|wait| us(&wait["time_ns"]["min"]) >= 2000));
    assert_has(&lab.text(), "they share a hardware queue");

    for case in ["branches count 2", "slow"] {
        assert_eq!(asked(case).1["queue_waits"], json!([]), "{case}");
    }
}

#[test]
fn a_slow_launch_is_traced_to_its_node() {
    let (lab, graph) = asked("slow");
    let by_node =
        list(&graph["slow_launches"]["slowest"]).iter().filter(|launch| launch["cause"] == "node");
    assert_eq!(
        json!(Vec::from_iter(by_node.map(|launch| [&launch["launch"], &launch["node"]]))),
        json!([[17, 3]])
    );
    assert_has(&lab.text(), "node 3 (store) took 300 ms more than usual.");
    assert!(list(&each(&graph["timelines"], "launch")).contains(&json!(17)));
}

#[test]
fn a_grid_that_changes_every_128_launches_is_told_exactly() {
    for (how, cost) in [
        ("set", "4 update calls took"),
        ("update", "4 update calls took"),
        ("rebuild", "5 instantiations took"),
    ] {
        let (lab, graph) = asked(&format!("grid by {how}"));
        let text = lab.text();
        assert_has(&text, "Node 6 (solve): grid changed every 128 launches, 4 times");
        assert_has(&text, cost);
        assert_eq!(
            (text.matches(" changed ").count(), text.matches("\nGraph ").count()),
            (1, 1),
            "{text}"
        );
        if how != "rebuild" {
            let change = json!({"node": 6, "field": "grid", "cause": "update", "count": 4, "every": 128,
                "first_launch": 128, "last_launch": 512, "last_values": ["4x1x1", "5x1x1"]});
            assert_eq!(graph["changes"], json!([change]));
        }
    }
}

#[test]
fn a_changed_argument_and_a_new_node_are_named() {
    assert_has(
        &asked("argument").0.text(),
        "Node 2 (solve): argument 1 changed before every launch, 10 times",
    );
    let (lab, _) = asked("grid by grow");
    assert_has(&lab.text(), "node 8 (store) is new.");
    assert_eq!(
        lab.json()["graphs"][1]["rebuild"],
        json!({"of": 0, "added": [8], "removed": [], "changed": []})
    );
}

#[test]
fn what_was_in_flight_at_death_is_named() {
    let lab = Lab::new();
    assert!(!lab.trace("questions.hip", "dies").status.success());
    let text = lab.text();
    assert!(text.starts_with("This trace is incomplete."), "{text}");
    assert_has(
        &text,
        "In flight at the end: launch 5 of graph 0, not seen to get past node 2 (solve).",
    );
    let unfinished =
        json!({"count": 1, "earliest": [{"launch": 5, "returned": true, "next_nodes": [2]}]});
    assert_eq!(lab.json()["graphs"][0]["unfinished_launches"], unfinished);
}

#[test]
fn a_part_can_be_chosen_for_report_and_convert() {
    let lab = Lab::new();
    lab.trace_with(
        "--hip-trace -d dagprof-trace -f csv",
        &crate::harness::program("questions.hip"),
        "grid by grow",
    )
    .succeeded();
    let part = |flags: &str| -> Value {
        serde_json::from_str(
            &lab.dagprof(&format!("report --format json {flags}")).succeeded().stdout,
        )
        .unwrap()
    };
    let chosen = part("--graph 1 --launches 100-110 --rank 0");
    assert_eq!(
        (each(&chosen["graphs"], "id"), &chosen["dispatches"]["seen"]),
        (json!([1]), &json!(11 * 9))
    );
    assert_eq!(each(&chosen["graphs"][0]["timelines"], "launch"), json!(Vec::from_iter(100..=110)));
    assert_eq!(each(&part("--launches 0,5")["graphs"], "launches"), json!([2, 2, 2, 2, 2]));

    lab.dagprof("convert --graph 1 --launches 100-110 -f csv -d part -o out").succeeded();
    let [kernels, launches, calls] = ["kernel", "graph_launch", "hip_api"]
        .map(|kind| csv(&lab, &format!("part/out_{kind}_trace.csv")));
    assert_eq!(
        (kernels.len(), launches.len(), distinct(&kernels, "Graph_Exec_Id").len()),
        (99, 11, 1)
    );
    let called = distinct(&calls, "Correlation_Id");
    assert!(distinct(&launches, "Correlation_Id").iter().all(|id| called.contains(id)));
    assert!(calls.len() < 128);

    for (flags, cause) in [
        ("--graph 5", "the trace has 5"),
        ("--launches 128-200", "more than 128"),
        ("--rank 1", "no such rank"),
        ("--launches 9-3", "write 3-9"),
    ] {
        let refused = lab.dagprof(&format!("report {flags}"));
        assert!(!refused.status.success() && refused.stdout.is_empty());
        assert_has(&refused.stderr, cause);
    }
}

#[test]
fn text_fits_a_terminal_and_has_colour_only_there() {
    let lab = Lab::new();
    lab.trace("decode.hip", "4").succeeded();
    assert!(!lab.text().contains('\u{1b}'));
    for (width, variables, has_colour) in [(60, "", true), (80, "NO_COLOR=1", false)] {
        let line = format!("stty cols {width} rows 24; {variables} \"$DAGPROF\" report");
        let mut script = lab.command("script");
        script
            .args(["--quiet", "--return", "--command", &line, "/dev/null"])
            .env("DAGPROF", built("dagprof"));
        let shown =
            Finished::of(script.env("TERM", "xterm").env_remove("COLUMNS").env_remove("NO_COLOR"))
                .succeeded()
                .stdout;
        assert_eq!(shown.contains('\u{1b}'), has_colour);
        let plain = String::from_iter(
            format!("m{shown}").split('\u{1b}').map(|part| part.split_once('m').unwrap().1),
        );
        assert!(plain.lines().all(|line| line.chars().count() <= width), "{plain}");
        assert_has(&plain, "attention");
    }
}

#[test]
fn the_tutorials_fix_removes_its_gaps() {
    let lab = Lab::new();
    assert_has(&lab.trace("solver.hip", "").succeeded().stderr, "440 us busy");
    let gaps = || lab.json()["graphs"][0]["later_launches_ns"]["gaps"]["median"].as_u64().unwrap();
    assert!(gaps() >= 900_000);
    lab.trace("solver.hip", "fixed").succeeded();
    assert!(gaps() < 100_000);
    assert_has(&lab.dagprof("diff dagprof-trace dagprof-trace").succeeded().stdout, "converged");
}
