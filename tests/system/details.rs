//! `--graph-detail`, and what tracing adds to the GPU's queues.

use crate::harness::{Lab, assert_has, each, library, list, program};
use graph_model::Timing;
use serde_json::{Value, json};

/// How many more packets the GPU ran than HIP wrote, and how many kernels had a signal.
fn packets(flags: &str, arguments: &str) -> (usize, usize) {
    let (lab, counter) = (Lab::new(), library("slot_counter.hip", "slot_counter", &[]));
    lab.trace_with(
        &format!("{flags} --preload {}", counter.display()),
        &program("same_kernel.hip"),
        arguments,
    )
    .succeeded();
    let record = lab.read("ran.jsonl");
    let ran =
        Vec::from_iter(record.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let ours = ran.iter().filter(|row| row["kind"] == "barrier" || row["name"] == "_Z6taggedPii");
    let signalled =
        ours.clone().filter(|row| row["kind"] == "kernel" && row["signal"] == true).count();
    (ours.count() - lab.read("slots.txt").parse::<usize>().unwrap(), signalled)
}

#[test]
fn timing_nodes_adds_no_packet_and_timing_a_launch_touches_no_node() {
    assert_eq!(packets("", "launches 20"), (0, 20 * 64));
    assert_eq!(packets("", "launches 20 seed 1"), (0, 20 * 64));
    assert_eq!(packets("--graph-detail launch", "launches 20"), (2 * 20, 0));
    assert_eq!(packets("--graph-detail sample:10", "launches 20"), (2 * 18, 2 * 64));
}

#[test]
fn a_whole_launch_covers_its_kernels_and_none_of_its_neighbours() {
    const CLOCK_ERROR_NS: u64 = 20_000;
    for arguments in ["launches 30", "launches 30 seed 2"] {
        let lab = Lab::new();
        let run = lab
            .trace_with("--graph-detail launch", &program("same_kernel.hip"), arguments)
            .succeeded();
        assert_eq!(run.stdout, "sum 60480\n");
        assert_has(&run.stderr, "Launches were timed only as wholes, so nodes have no times.");
        assert_has(
            &run.stderr,
            "Complete: with --graph-detail launch, saw 30 launches only as wholes.",
        );

        let mut kernels = lab.ran();
        kernels.retain(|ran| ran.name == "_Z6taggedPii");
        kernels.sort_by_key(|ran| ran.start);
        let launches = lab.events().launches;
        assert_eq!((launches.len(), kernels.len()), (30, 30 * 64));
        let truths = kernels
            .chunks(64)
            .map(|own| (own[0].start, own.iter().map(|ran| ran.end).max().unwrap()));
        let truths = Vec::from_iter(truths);
        let mut overlaps = 0;
        for (index, launch) in launches.iter().enumerate() {
            let Some(Timing::Measured(span)) = launch.whole else { panic!("{launch:?}") };
            let (start, end) = (span.start + CLOCK_ERROR_NS, span.end - CLOCK_ERROR_NS);
            let (first, last) = truths[index];
            assert!(
                span.start <= first + CLOCK_ERROR_NS && span.end + CLOCK_ERROR_NS >= last,
                "{span:?} {first} {last}"
            );
            let is_early = index > 0 && start < truths[index - 1].1;
            overlaps +=
                u32::from(is_early || truths.get(index + 1).is_some_and(|next| end > next.0));
        }
        // Now and then a side queue's last barrier is noticed after the next launch's first kernel.
        assert!(overlaps <= 10, "{overlaps}");

        let report = lab.json();
        let graph = &report["graphs"][0];
        assert_eq!(report["processes"][0]["graph_detail"], "launch");
        assert_eq!(graph["whole_launches"]["time_ns"]["count"], 30);
        assert_eq!(
            [&report["dispatches"]["seen"], &graph["nodes"][0]["dispatches"], &graph["verdict"]],
            [&Value::Null; 3]
        );
    }
}

#[test]
fn sampling_times_the_nodes_of_every_nth_launch() {
    let lab = Lab::new();
    lab.trace_with("--graph-detail sample:8", &program("same_kernel.hip"), "launches 20")
        .succeeded();
    let launches = lab.events().launches;
    let sampled = launches.iter().filter(|launch| !launch.dispatches.is_empty());
    assert_eq!(Vec::from_iter(sampled.map(|launch| launch.number)), [0, 8, 16]);
    assert_has(&lab.text(), "Nodes were timed in 3 of 20 launches");
    assert_has(
        &lab.text(),
        "sample:8, saw 17 launches only as wholes; in the others, saw 192 of 192",
    );
    assert!(
        list(&each(&lab.json()["graphs"][0]["nodes"], "dispatches")).iter().all(|count| count == 3)
    );

    lab.dagprof("convert dagprof-trace -f json -o out").succeeded();
    let exported = lab.read("dagprof-trace/out_results.json");
    assert_eq!(exported.matches("\"kernel_dispatch_count\":null").count(), 17);
}

#[test]
fn a_whole_launch_that_never_ends_is_missed() {
    let lab = Lab::new();
    lab.trace_with("--graph-detail launch", &program("same_kernel.hip"), "launches 2000 end kill");
    let wholes = &lab.json()["graphs"][0]["whole_launches"];
    let [unmeasured, measured] =
        [&wholes["unmeasured"], &wholes["time_ns"]["count"]].map(|own| own.as_u64().unwrap_or(0));
    assert_eq!((&wholes["count"], unmeasured + measured), (&json!(2000), 2000));
    assert!(unmeasured > 0);
    assert_has(&lab.text(), "had not completed, or gave no valid time");
}

#[test]
fn a_detail_that_cannot_be_had_is_not_pretended() {
    let lab = Lab::new().with("AMD_DIRECT_DISPATCH=0");
    let run = lab
        .trace_with("--graph-detail launch", &program("same_kernel.hip"), "launches 2")
        .succeeded();
    assert_has(&run.stderr, "timing every node, whatever DAGPROF_GRAPH_DETAIL says");
    assert_has(&run.stderr, "Complete: saw 128 of 128");
    assert_has(
        &lab.dagprof("--graph-detail sample:0 -- true").stderr,
        "expected auto, nodes, launch, or sample:N",
    );
}

#[test]
fn auto_measures_what_timing_nodes_costs_and_takes_it_out_of_the_verdict() {
    // The 64 kernels of the chain are shorter than what timing each of them adds.
    let costly = || Lab::new().with("SIM_GPU_TIMING_COST_NS=200000");
    let (lab, chain) = (costly(), program("same_kernel.hip"));
    lab.trace_with("", &chain, "launches 10").succeeded();
    assert_ne!(lab.json()["graphs"][0]["verdict"], "kernel-bound");
    assert_has(&lab.text(), "--graph-detail auto measures that");

    let lab = costly();
    lab.trace_with("--graph-detail auto", &chain, "launches 30").succeeded();
    let report = lab.json();
    let graph = &report["graphs"][0];
    let (cost, ms) = (&graph["tracing_cost"], |ns: &Value| ns.as_f64().unwrap() / 1e6);
    assert!((ms(&cost["on_gpu_ns"]) - 63.0 * 0.2).abs() < 1.5, "{cost}");
    assert!(ms(&cost["launch_without_ns"]["gaps"]) < 1.5, "{cost}");
    assert!(ms(&graph["device_time_ns"]["median"]) < 2.0, "its kernels take 0.47 ms");
    // On a busy machine, the gaps that are left can really outlast the kernels.
    let [gaps, busy] = ["gaps", "busy"].map(|part| ms(&cost["launch_without_ns"][part]));
    assert!(graph["verdict"] != "gap-bound" || gaps > busy, "{cost}");
    assert!(list(&report["findings"]).iter().all(|finding| finding["kind"] != "slow_node"));
    assert_has(&lab.text(), "Nodes were timed in 5 of 30 launches");
}
