//! ROCTx ranges, pauses, and names that could be taken for something else.

use crate::exported::{csv, distinct, json, sql};
use crate::harness::{Finished, Lab, assert_has, built, each, line_of, program};
use crate::trace_processor;
use serde_json::json;

const AWKWARD: &str = "=SUM(\"a\", 'b');\n--é,\\";

fn trace(lab: &Lab, flags: &str, range: &str) -> Finished {
    let mut command = lab.command(built("dagprof"));
    Finished::of(
        command.args(flags.split_whitespace()).arg("--").arg(program("markers.hip")).arg(range),
    )
    .succeeded()
}

#[test]
fn a_graph_captured_while_paused_is_fully_attributed() {
    for lab in
        [Lab::new(), Lab::new().with("AMD_DIRECT_DISPATCH=0 DEBUG_CLR_GRAPH_PACKET_CAPTURE=0")]
    {
        assert_has(
            &trace(&lab, "--sys-trace -o out -f csv", "layer").stderr,
            "Complete: saw 6 of 6 graph dispatches, each with its node.",
        );
        let report = lab.json();
        let (nodes, lines) = (
            &report["graphs"][0]["nodes"],
            ["(nullptr, 0)", "(nullptr, 1)"].map(|call| line_of("markers.hip", call)),
        );
        assert_eq!(report["graphs"][0]["launches"], 3);
        assert_eq!(each(nodes, "ranges"), json!([["model"], ["model", "layer"]]));
        assert_eq!(each(&each(nodes, "source"), "line"), json!(lines));

        let kernels = csv(&lab, "out_kernel_trace.csv");
        let second: Vec<_> = kernels.iter().filter(|row| row["Graph_Node_Id"] == "1").collect();
        assert_eq!((kernels.len(), second.len()), (7, 3));
        assert!(second.iter().all(|row| row["Node_Ranges"] == "model/layer"
            && row["Source"].ends_with(&format!("markers.hip:{}", lines[1]))));
        assert!(
            !distinct(&csv(&lab, "out_hip_api_trace.csv"), "Function")
                .contains(&"hipGraphInstantiate")
        );
        assert_eq!(csv(&lab, "out_marker_api_trace.csv").len(), 2);
    }
}

#[test]
fn only_the_selected_regions_are_collected() {
    for (flags, expected) in [
        ("--selected-regions false", ["1", "2"].as_slice()),
        ("--selected-regions", &["2"]),
        ("--selected-regions --selected-regions-ref-count", &["2", "3"]),
    ] {
        let (lab, flags) = (Lab::new(), format!("{flags} --kernel-trace -o out -f csv"));
        lab.trace_with(&flags, &program("regions.hip"), "").succeeded();
        assert_eq!(distinct(&csv(&lab, "out_kernel_trace.csv"), "Grid_Size_X"), expected);
    }
}

#[test]
fn awkward_names_stay_text_in_every_format() {
    let lab = Lab::new();
    trace(
        &lab,
        "--marker-trace --kernel-trace --kernel-rename --stats -o out -f csv json rocpd pftrace",
        AWKWARD,
    );
    let inert = format!("'{AWKWARD}");
    assert_eq!(distinct(&csv(&lab, "out_marker_api_trace.csv"), "Function"), [&inert]);
    assert_eq!(distinct(&csv(&lab, "out_kernel_trace.csv"), "Kernel_Name"), [&inert, "model"]);
    assert_eq!(distinct(&csv(&lab, "out_kernel_stats.csv"), "Name"), [&inert, "model"]);

    let strings = &json(&lab, "out_results.json")["strings"];
    assert_eq!(each(&strings["marker_api"], "value"), json!([AWKWARD, AWKWARD]));
    assert_eq!(each(&strings["correlation_id"]["external"], "value"), json!(["model", AWKWARD]));

    let messages = "SELECT json_extract(extdata, '$.message') FROM regions_and_samples";
    assert_eq!(sql(&lab, "out_results.db", messages), [AWKWARD; 2]);
    assert_eq!(
        sql(&lab, "out_results.db", "SELECT DISTINCT region FROM kernels ORDER BY 1"),
        [AWKWARD, "model"]
    );

    let names = (2, "SELECT name, count(*) FROM slice GROUP BY 1 ORDER BY 1");
    assert_eq!(
        trace_processor::query(&lab, "out_results.pftrace", [names]),
        [json!([[AWKWARD, 6], ["model", 3]])]
    );
    assert_has(&lab.text(), r"');\n--");
}
