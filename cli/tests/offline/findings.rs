//! Advice, and the cost of tracing that is taken out of it.

use crate::command::tests_folder;
use crate::made_up::{json, report_of};
use serde_json::{Value, json};

fn findings(report: &Value) -> Value {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|own| json!([own["kind"], own["nodes"], own["saves_ns"]])).collect()
}

/// Ten launches by node, with 100 ns between the kernels, and ten as wholes.
fn sampled(durations: [u32; 3], whole_ns: u64) -> (Value, String) {
    report_of(|log| {
        let chain = log.chain("first second third");
        for _ in 0..10 {
            log.launch(&chain, &durations);
            log.launch_whole(&chain, whole_ns);
        }
    })
}

#[test]
fn the_cost_comes_out_of_the_gaps_first_and_then_out_of_gains() {
    for (whole_ns, cost, gaps, gain) in [(100_050, 150, 50, 60_000), (90_000, 10_200, 0, 54_000)] {
        let (report, _) = sampled([10_000, 60_000, 30_000], whole_ns);
        let graph = &report["graphs"][0];
        assert_eq!(graph["tracing_cost"]["on_gpu_ns"], cost);
        assert_eq!(graph["tracing_cost"]["launch_without_ns"]["gaps"], gaps);
        assert_eq!(graph["device_time_ns"]["median"], whole_ns);
        assert_eq!(findings(&report), json!([["slow_node", [1], gain]]));
        assert_eq!(graph["verdict"], "kernel-bound");
    }
}

#[test]
fn what_is_smaller_than_the_cost_is_withheld() {
    let (report, text) = report_of(|log| {
        let chain = log.chain("first host second");
        log.host_ns = 100_000;
        for _ in 0..10 {
            log.launch(&chain, &[30_000, 30_000]);
            log.launch_whole(&chain, 70_000);
        }
    });
    assert_eq!((findings(&report), &report["graphs"][0]["verdict"]), (json!([]), &Value::Null));
    assert!(text.contains("Withheld: the cost of tracing could decide it."), "{text}");
    assert!(text.contains("No one node would gain more than tracing costs"), "{text}");
}

#[test]
fn a_wait_before_the_call_is_the_hosts_and_a_delay_after_it_is_not() {
    for (wait, delay, expected) in [
        (30_000, 1000, json!([["slow_node", [0], 50_000], ["host_bound_loop", [], 30_100]])),
        (0, 30_000, json!([["slow_node", [0], 50_000]])),
    ] {
        let (report, _) = report_of(|log| {
            let chain = log.chain("only");
            for _ in 0..10 {
                log.time += wait;
                log.launch_after(delay, &chain, &[50_000], |_| {});
            }
        });
        assert_eq!(findings(&report), expected);
    }
}

/// The log is of `tests/gpu/faults.cu`. On the H100 that wrote it, dropping the edge gained 417 us.
#[test]
fn a_needless_edge_is_found_between_kernels_that_share_no_address() {
    let report = json(&tests_folder().join("released"), "report cuda_edge");
    let edge = |report: &Value| {
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|own| own["kind"] == "needless_edge")
            .cloned()
    };
    let finding = edge(&report).unwrap();
    assert_eq!(finding["nodes"], json!([30, 31]));
    assert!(finding["saves_ns"].as_u64().unwrap().abs_diff(417_000) < 10_000, "{finding}");
    assert_eq!(edge(&json(&tests_folder().join("released"), "report cuda_ported")), None);
}
