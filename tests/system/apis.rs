//! The calls and events beside HIP's runtime, and the arguments of calls.

use crate::exported::{csv, distinct, json, sql};
use crate::harness::{Finished, Lab, assert_has, each, library_for, list, source};
use crate::trace_processor::{ERRORS, query};
use serde_json::{Value, json};
use xtask::rocm::Rocm;

const PROGRAM: &str = "queue_events.hip";

fn traced(flags: &str) -> Lab {
    let lab = Lab::new();
    let run = lab.trace_with(&format!("{flags} -o out"), &lab.program(PROGRAM), "").succeeded();
    assert_eq!(run.stdout, "sum 7\n");
    assert_has(&run.stderr, "Complete: ");
    lab
}

/// A record's kind and operation.
fn names<'a>(process: &'a Value, record: &Value) -> [&'a str; 2] {
    let kind = &process["strings"]["buffer_records"][record["kind"].as_u64().unwrap() as usize];
    let operation = &kind["operations"][record["operation"].as_u64().unwrap() as usize];
    [&kind["kind"], operation].map(|name| name.as_str().unwrap())
}

#[test]
fn arguments_are_in_every_format_that_has_a_place_for_them() {
    let lab = traced("--hip-trace -f json rocpd pftrace");
    let process = json(&lab, "out_results.json");
    let calls = list(&process["buffer_records"]["hip_api"]);
    let arguments = |function| {
        &calls.iter().rfind(|call| names(&process, call)[1] == function).unwrap()["args"]
    };
    let copy = arguments("hipMemcpy");
    assert_eq!(each(copy, "name"), json!(["dst", "src", "sizeBytes", "kind"]));
    assert_eq!(each(copy, "type"), json!(["void*", "const void*", "size_t", "hipMemcpyKind"]));
    assert_eq!(list(&each(copy, "value"))[2..], ["4", "hipMemcpyDefault"]);
    assert_eq!(arguments("hipDeviceSynchronize"), &json!([]));

    let values = |function, name| {
        let rows = "regions r JOIN region_args a USING (id)";
        let query = format!(
            "SELECT DISTINCT value FROM {rows} WHERE r.name = '{function}' AND a.name = '{name}' ORDER BY 1"
        );
        sql(&lab, "out_results.db", &query)
    };
    assert_eq!(values("hipLaunchKernel", "numBlocks"), ["{x=1, y=1, z=1}", "{x=2, y=3, z=1}"]);
    assert_eq!(
        values("__hipRegisterFunction", "deviceName"),
        ["_Z6taggedPii", "_Z7lastingv", "_Z8spillingPii"]
    );
    assert_eq!(values("hipEventRecord", "event"), values("hipStreamWaitEvent", "event"));
    assert_eq!(values("hipEventRecord", "event").len(), 2);

    let kinds =
        (1, "SELECT extract_arg(arg_set_id, 'debug.kind') FROM slice WHERE name = 'hipMemcpy'");
    assert_eq!(
        query(&lab, "out_results.pftrace", [ERRORS, kinds]),
        [json!([]), json!([["hipMemcpyDefault"]])]
    );
}

#[test]
fn each_interface_has_its_rows_only_if_it_is_asked_for() {
    for (flags, expected) in [
        ("--hip-compiler-trace", "HIP_COMPILER_API"),
        ("--hsa-amd-trace", "HSA_AMD_EXT_API"),
        ("--hsa-trace --hsa-amd-trace false", "HSA_CORE_API"),
        ("--scratch-memory-trace --hip-event-trace", "HIP_EVENT SCRATCH_MEMORY"),
        (
            "--runtime-trace",
            "HIP_EVENT HIP_RUNTIME_API KERNEL_DISPATCH MEMORY_ALLOCATION SCRATCH_MEMORY",
        ),
    ] {
        let lab = traced(flags);
        let kinds =
            sql(&lab, "out_results.db", "SELECT DISTINCT category FROM dagprof_events ORDER BY 1");
        assert_eq!(kinds.join(" "), expected, "{flags}");
    }
}

#[test]
fn rocrs_calls_and_the_compilers_are_those_that_the_program_caused() {
    let lab = traced("--sys-trace -f csv json");
    let (hip, hsa) = (csv(&lab, "out_hip_api_trace.csv"), csv(&lab, "out_hsa_api_trace.csv"));
    let count = |rows: &[crate::exported::Row], name| {
        rows.iter().filter(|row| row["Function"] == name).count()
    };
    for name in ["__hipPushCallConfiguration", "__hipPopCallConfiguration", "hipLaunchKernel"] {
        assert_eq!(count(&hip, name), 7, "{name}");
    }
    let queues = distinct(&csv(&lab, "out_kernel_trace.csv"), "Queue_Id").len();
    assert!(count(&hsa, "hsa_queue_create") >= queues && queues >= 2);
    assert_eq!(count(&hsa, "hsa_amd_memory_pool_allocate"), {
        let rows = csv(&lab, "out_memory_allocation_trace.csv");
        rows.iter().filter(|row| row["Operation"] == "MEMORY_ALLOCATION_ALLOCATE").count()
    });
    assert_eq!(distinct(hip.iter().chain(&hsa), "Correlation_Id").len(), hip.len() + hsa.len());

    let process = json(&lab, "out_results.json");
    let in_json =
        list(&process["buffer_records"]["hsa_api"]).iter().map(|call| names(&process, call));
    assert!(in_json.eq(hsa.iter().map(|row| [&*row["Domain"], &*row["Function"]])));
}

#[test]
fn a_wait_ends_when_the_event_that_it_waits_for_has_been_recorded() {
    let lab = traced("--hip-runtime-trace --kernel-trace -T");
    let query = |text| sql(&lab, "out_results.db", text);
    let calls = "SELECT e.name, r.name, count(*) FROM hip_events e JOIN regions r USING (stack_id) GROUP BY 1, 2";
    assert_eq!(
        query(calls),
        ["HIP_EVENT_RECORD|hipEventRecord|4", "HIP_EVENT_WAIT|hipStreamWaitEvent|4"]
    );
    // The program makes its calls in the order kernel, record, wait.
    let rounds = "SELECT k.end <= r.end AND r.end <= w.end AND k.queue_id = r.queue_id
            AND w.source_queue_id = r.queue_id AND w.queue_id != r.queue_id
            AND w.hip_event_handle = r.hip_event_handle
        FROM kernels k JOIN hip_events r ON r.stack_id = k.stack_id + 1
        JOIN hip_events w ON w.stack_id = k.stack_id + 2 WHERE k.name = 'lasting'";
    assert_eq!(query(rounds), ["1"; 4]);
}

#[test]
fn scratch_memory_is_given_to_the_queue_that_needs_it_before_its_kernel_runs() {
    let lab = traced("--scratch-memory-trace --kernel-trace -T -f csv rocpd");
    // ROCr restarts the queue before it tells of the allocation's end.
    let given =
        "SELECT k.name, s.start <= k.start, s.size >= 64 * k.scratch_size, k.scratch_size >= 1200
        FROM scratch_memory s JOIN kernels k USING (queue_id, agent_abs_index)
        WHERE operation = 'ALLOC' AND k.scratch_size > 0";
    assert_eq!(sql(&lab, "out_results.db", given), ["spilling|1|1|1"]);
    assert_eq!(csv(&lab, "out_scratch_memory_trace.csv")[0]["Operation"], "SCRATCH_MEMORY_ALLOC");
}

#[test]
fn kokkos_labels_name_kernels_and_nodes_on_debians_hip_7() {
    let lab = Lab::on(Rocm::Debian7).with("OMP_PROC_BIND=false OMP_NUM_THREADS=1");
    let launches = library_for(lab.rocm, "kokkos_launches.hip", "kokkos_launches", &[]);
    let (program, mut compiler) = (lab.path("kokkos"), lab.rocm.command("g++"));
    compiler.args(["-std=c++20", "-g", "-fopenmp", "-I/usr/include/kokkos", "-o"]).args([
        &program,
        &source("kokkos.cxx"),
        &launches,
    ]);
    Finished::of(compiler.arg("-lkokkoscore")).succeeded();
    lab.trace_with("--kokkos-trace --kernel-trace -o out -f csv", &program, "").succeeded();

    let report = lab.json();
    let nodes = &report["graphs"][0]["nodes"];
    assert_eq!(each(nodes, "name"), json!(["CG::axpy", "CG::dot", "tagged"]));
    assert_eq!(each(nodes, "dispatches"), json!([5, 5, 5]));
    assert_eq!(nodes[1]["attributes"]["kernel"], "tagged");
    assert_eq!(nodes[1]["ranges"], json!(["solver", "CG::dot"]));
    assert_eq!(
        each(&report["processes"][0]["outside_graphs"], "name"),
        json!(["CG::axpy", "CG::dot", "tagged"])
    );
    let kernels = csv(&lab, "out_kernel_trace.csv");
    assert_eq!(distinct(&kernels, "Kernel_Name"), ["CG::axpy", "CG::dot", "tagged(int*, int)"]);
    let markers = csv(&lab, "out_marker_api_trace.csv");
    let ranges = distinct(&markers, "Function");
    assert!(ranges.contains(&"warm-up") && ranges.contains(&"solver"), "{ranges:?}");
    assert!(!ranges.iter().any(|name| name.contains("Tool Requested Fence")), "{ranges:?}");
}
