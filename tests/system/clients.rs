//! Programs and libraries that others wrote, unmodified, against the simulator's record.

use crate::callers::python;
use crate::exported::csv;
use crate::harness::{Events, Lab, assert_has, line_of, list, source};
use crate::truth::{self, Ran};
use graph_model::{AbruptEnd, Attribution};
use serde_json::Value;
use std::collections::HashMap;
use xtask::packages::HIP_PYTHON;
use xtask::rocm::Rocm;

/// Everything that ran is in the trace, with its kernel and times. These clients capture one stream,
/// so each launch must run its nodes with work in the order of their ids. Returns how many did.
fn check_against_record(events: &Events, ran: &[Ran]) -> usize {
    let mut starts = HashMap::new();
    for (dispatch, ran) in truth::pair(events.dispatches(), ran) {
        if let Some(kernel) = dispatch.command.kernel {
            assert_eq!(*events.process.kernels[&kernel].symbol, ran.name);
        }
        starts.insert(dispatch.id, ran.start);
    }
    for launch in &events.launches {
        let mut dispatches = Vec::from_iter(&launch.dispatches);
        dispatches.sort_by_key(|dispatch| starts[&dispatch.id]);
        let nodes = dispatches.iter().map(|dispatch| match dispatch.attribution {
            Attribution::Exact(node) => node,
            _ => panic!("{dispatch:?}"),
        });
        assert!(nodes.is_sorted_by(|earlier, later| earlier < later), "{launch:?}");
    }
    events.launches.iter().map(|launch| launch.dispatches.len()).sum()
}

#[test]
fn llama_cpp_is_traced_whole_and_without_a_stray_warning() {
    let lab = Lab::on(Rocm::Debian6);
    xtask::llama::write_model(&lab.path("model.gguf"), 8).unwrap();
    let arguments = "-m model.gguf -p 64 -n 300 -r 1 -t 1";
    let run = lab.trace_with("--runtime-trace", "llama-bench".as_ref(), arguments).succeeded();
    assert_has(&run.stdout, "tg300");

    let count = check_against_record(&lab.events(), &lab.ran());
    assert!(count > 290 * 8 * 10, "most tokens run each layer's kernels in a graph: {count}");
    let (_, said) = run.stderr.split_once("dagprof: ").unwrap();
    let verdict = format!("Complete: saw {count} of {count} graph dispatches, each with its node.");
    let is_routine = |line: &&str| line.contains("wrote ") || line.contains("for the whole report");
    assert_eq!(Vec::from_iter(said.lines().filter(|line| !is_routine(line))), [verdict]);
}

#[test]
fn rocblas_under_capture_has_each_kernel_on_its_callers_line() {
    let lab = Lab::on(Rocm::Debian6);
    assert_has(&lab.trace("rocblas.hip", "").succeeded().stderr, "Complete: ");
    let report = lab.json();
    let nodes = list(&report["graphs"][0]["nodes"]);
    assert_eq!(check_against_record(&lab.events(), &lab.ran()), 20 * nodes.len());
    let lines_of = |name| {
        let named = nodes.iter().filter(|node| node["name"].as_str().unwrap().contains(name));
        Vec::from_iter(named.map(|node| node["source"]["line"].as_u64().unwrap() as usize))
    };
    let [product, first, second] =
        ["rocblas_sgemm", "c, 1, a, 1", "c, 1, b, 1"].map(|call| line_of("rocblas.hip", call));
    assert_eq!(lines_of("Cijk"), [product; 3]);
    assert_eq!(lines_of("saxpy"), [first, second].repeat(3));
}

#[test]
fn rccl_sums_over_two_gpus_directly_and_in_graphs() {
    // The simulator has no management interface, and no handles for sharing memory.
    let variables = "RCCL_USE_ROCM_SMI_LIB=0 NCCL_P2P_DISABLE=1 NCCL_SOCKET_IFNAME=lo";
    let lab = Lab::on(Rocm::Debian7).with(variables);
    let run =
        lab.trace_with("--rccl-trace -o out -f csv", &lab.program("rccl.hip"), "").succeeded();
    assert_has(&run.stdout, "summed\n");
    assert_has(&run.stderr, "Complete: saw 10 of 10 graph dispatches, each with its node.");
    let (events, ran) = (lab.events(), lab.ran());
    assert_eq!(check_against_record(&events, &ran), 10);
    for gpu in [0, 1] {
        let sums = ran.iter().filter(|ran| ran.gpu == gpu && ran.name.contains("nccl"));
        assert_eq!(sums.count(), 3 + 5);
    }
    let calls = csv(&lab, "out_rccl_api_trace.csv");
    let count = |name| calls.iter().filter(|call| call["Function"] == name).count();
    assert_eq!(["ncclCommInitAll", "ncclGroupEnd", "ncclAllReduce"].map(count), [1, 4, 8]);
    let report = lab.json();
    let is_sum = |work: &&Value| work["name"] == "ncclAllReduce";
    for graph in list(&report["graphs"]) {
        assert_eq!(list(&graph["nodes"]).iter().find(is_sum).unwrap()["dispatches"], 5);
    }
    assert_eq!(
        list(&report["processes"][0]["outside_graphs"]).iter().find(is_sum).unwrap()["count"],
        6
    );
}

#[test]
fn hip_python_is_traced_in_its_own_process_and_in_workers() {
    // A forked worker ends by `os._exit`.
    for (mode, processes, end) in
        [("here", 1, None), ("spawn", 2, None), ("fork", 2, Some(AbruptEnd::Exited(0)))]
    {
        let lab = Lab::on(Rocm::Debian7).with_all([("PYTHONPATH", HIP_PYTHON.path("").into())]);
        let arguments = format!("{} {mode}", source("by_hip_python.py").display());
        let summary = lab.trace_with("", &python(), &arguments).succeeded().stderr;
        assert_has(
            &summary,
            &format!("saw {0} of {0} graph dispatches, each with its node", 40 * processes),
        );
        let mut gpus = Vec::new();
        for events in lab.events_of_each_process() {
            // Each worker has a GPU to itself.
            let gpu = events.launches[0].dispatches[0].command.agent - 1;
            let own = Vec::from_iter(lab.ran().into_iter().filter(|ran| ran.gpu == gpu));
            assert_eq!(check_against_record(&events, &own), 40);
            assert_eq!(
                (events.process.is_complete(), events.process.abrupt_end),
                (true, end),
                "{mode}"
            );
            gpus.push(gpu);
        }
        gpus.sort_unstable();
        assert_eq!(gpus, [0, 1][..processes]);
    }
}
