//! Our Perfetto file, as Perfetto's own trace processor reads it.

use crate::exported::{csv, sql};
use crate::harness::{DMA_COPIES, Lab, assert_has, program};
use crate::trace_processor::{ERRORS, query};
use serde_json::json;
use trace_log::record::{Completed, Kernel, Kind, Packet, Submitted, Text, Work};
use trace_log::{Lane, LogWriter, Origin, now};

#[test]
fn launches_nodes_and_arrows_are_on_the_graphs_lanes() {
    let lab = Lab::new().with(DMA_COPIES);
    lab.trace_with(
        "--runtime-trace --hip-event-trace false -T -o out -f pftrace csv",
        &program("stencil.hip"),
        "",
    )
    .succeeded();
    let node = |slice| format!("extract_arg({slice}.arg_set_id, 'debug.node')");
    let lanes = format!(
        "SELECT {}, t.name, count(*), min(extract_arg(arg_set_id, 'debug.queue') > 0) FROM slice s JOIN track t ON t.id = track_id \
         WHERE {0} IS NOT NULL GROUP BY 1, 2",
        node("s")
    );
    let arrows = format!(
        "SELECT {}, {}, count(*) FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in GROUP BY 1, 2",
        node("a"),
        node("b")
    );
    let kinds = (
        3,
        "SELECT category, count(*), sum(dur) FROM slice WHERE category != 'GRAPH_ON_DEVICE' GROUP BY 1 ORDER BY 1",
    );
    let [errors, kinds, lanes, arrows] =
        query(&lab, "out_results.pftrace", [ERRORS, kinds, (4, &lanes), (3, &arrows)]);
    assert_eq!(errors, json!([]));

    let in_csv =
        ["graph_launch", "hip_api", "kernel", "memory_allocation", "memory_copy"].map(|name| {
            let rows = csv(&lab, &format!("out_{name}_trace.csv"));
            let sum = |column: &str| {
                rows.iter().map(|row| row[column].parse::<u128>().unwrap()).sum::<u128>()
            };
            json!([
                rows[0].get("Kind").or(rows[0].get("Domain")),
                rows.len(),
                (sum("End_Timestamp") - sum("Start_Timestamp")) as u64
            ])
        });
    assert_eq!(kinds, json!(in_csv));
    let on_branch = |(node, branch)| json!([node, format!("Nodes, branch {branch}"), 100, 1]);
    assert_eq!(lanes, json!([(0, 0), (1, 0), (2, 1), (3, 1), (4, 0)].map(on_branch)));
    assert_eq!(
        arrows,
        json!([[null, null, 100], [0, 1, 100], [0, 2, 100], [1, 4, 100], [2, 3, 100], [3, 4, 100]])
    );
}

/// A trace of dispatches on one stream, with times that the simulator's clocks cannot give.
fn write_dispatches(lab: &Lab, times: &[(u64, u64)]) {
    let log =
        LogWriter::create(&lab.path("dagprof-trace"), &Origin::of_this_process("hip")).unwrap();
    let mut lane = Lane::new();
    lane.append(&log, &Text { time: now(), id: 1 }, b"step");
    lane.append(&log, &Kernel { time: now(), id: 1, name: 1, ..Kernel::default() }, &[]);
    let packet = Packet {
        work: Work { kind: Kind::KERNEL, name: 1, ..Work::default() },
        kernel: 1,
        queue: 1,
        ..Packet::default()
    };
    for (id, &(start, end)) in (1..).zip(times) {
        lane.append(
            &log,
            &Submitted { time: now(), id, call: id, thread: 1, packet, ..Submitted::default() },
            &[],
        );
        lane.append(&log, &Completed { id, start, end }, &[]);
    }
    log.finish();
}

#[test]
fn overlapping_and_empty_slices_load_and_invalid_times_are_only_counted() {
    let lab = Lab::new();
    let valid = [(1000, 2000), (1973, 3000), (3000, 3000), (3000, 3000), (3000, 3500), (500, 1000)];
    write_dispatches(&lab, &[&valid[..], &[(0, 0), (0, 4000), (5000, 4999)]].concat());
    let converted = lab
        .dagprof("convert dagprof-trace --stats -d . -o out --output-format pftrace csv rocpd")
        .succeeded();
    assert_has(&converted.stderr, "3 dispatches had zero or reversed times");

    let slices = (
        2,
        "SELECT ts, ts + dur FROM slice ORDER BY extract_arg(arg_set_id, 'debug.correlation_id')",
    );
    assert_eq!(query(&lab, "out_results.pftrace", [ERRORS, slices]), [json!([]), json!(valid)]);
    let statistics = &csv(&lab, "out_kernel_stats.csv")[0];
    assert_eq!(
        ["Calls", "TotalDurationNs", "MinNs", "MaxNs"].map(|column| &statistics[column]),
        ["6", "3027", "0", "1027"]
    );
    assert_eq!(
        sql(&lab, "out_results.db", "SELECT total_calls, total_duration FROM top_kernels"),
        ["6|3.027"]
    );
    let process = &lab.json()["processes"][0];
    assert_eq!(
        [&process["invalid_times"], &process["outside_graphs"][0]["time_ns"]["total"]],
        [3, 3027]
    );
}
