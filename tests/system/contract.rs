//! What scripts written for rocprofv3's files rely on, for its reference workload.

use crate::exported::{Row, csv, distinct, json, sql};
use crate::harness::{DMA_COPIES, Lab, list, program};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use xtask::rocm::Rocm;

const NODES: [&str; 6] = ["kernel_a", "kernel_b", "kernel_a", "kernel_c", "kernel_a", "kernel_b"];

fn reference(lab: Lab, flags: &str) -> Lab {
    let lab = lab.with(DMA_COPIES);
    let run = lab
        .trace_with(&format!("-d DIR -o out {flags}"), &lab.program("reference.hip"), "")
        .succeeded();
    assert_eq!(run.stdout, "sum 606\n");
    lab
}

fn number(row: &Row, column: &str) -> u64 {
    row[column].trim_start_matches("Agent ").parse().unwrap()
}

fn check_csv(lab: Lab) {
    let lab = reference(
        lab,
        "--hip-trace --kernel-trace --memory-copy-trace --hip-graph-trace --output-format csv",
    );
    let [kernels, copies, launches, calls] = ["kernel", "memory_copy", "graph_launch", "hip_api"]
        .map(|name| csv(&lab, &format!("DIR/out_{name}_trace.csv")));
    assert_eq!(distinct(&kernels, "Kind"), ["KERNEL_DISPATCH"]);
    let (in_graphs, outside): (Vec<_>, Vec<_>) =
        kernels.iter().chain(&copies).partition(|row| !row["Graph_Exec_Id"].is_empty());
    assert_eq!((launches.len(), in_graphs.len(), outside.len()), (101, 606, 2));
    assert_eq!(distinct(outside, "Graph_Node_Id"), [""]);
    assert!(!copies.is_empty());
    assert_eq!(distinct(&launches, "Correlation_Id").len(), 101);
    assert!(launches.is_sorted_by_key(|launch| number(launch, "Start_Timestamp")));

    let (mut by_exec, mut functions) = (BTreeMap::new(), BTreeSet::new());
    for launch in &launches {
        let is_same_call = |row: &Row| row["Correlation_Id"] == launch["Correlation_Id"];
        let own: Vec<_> = in_graphs.iter().copied().filter(|row| is_same_call(row)).collect();
        let nodes: Vec<_> = own
            .iter()
            .map(|row| (number(row, "Graph_Node_Id"), row["Kernel_Name"].clone()))
            .collect();
        assert_eq!(
            nodes,
            Vec::from_iter((0..).zip(NODES.map(|name| format!("{name}(int*, int)"))))
        );
        assert_eq!(distinct(own.iter().copied(), "Graph_Exec_Id"), [&launch["Graph_Exec_Id"]]);
        assert!(own.iter().all(|row| number(row, "Stream_Id") > 0));
        assert_eq!([number(launch, "Kernel_Dispatch_Count"), number(launch, "Agent_Id")], [6, 1]);
        let call = calls.iter().find(|row| is_same_call(row)).unwrap();
        assert!(
            ["Start_Timestamp", "End_Timestamp"].iter().all(|&time| call[time] == launch[time])
        );
        functions.insert(call["Function"].as_str());
        *by_exec.entry(number(launch, "Graph_Exec_Id")).or_insert(0) += 1;
    }
    assert_eq!(Vec::from_iter(by_exec), [(1, 50), (2, 51)]);
    assert_eq!(Vec::from_iter(functions), ["hipGraphLaunch", "hipGraphLaunch_spt"]);
    assert_eq!(
        calls.iter().filter(|call| call["Function"].starts_with("hipGraphLaunch")).count(),
        102
    );
    assert_eq!(distinct(&csv(&lab, "DIR/out_agent_info.csv"), "Agent_Type"), ["CPU", "GPU"]);
}

#[test]
fn csv_files() {
    check_csv(Lab::new());
    check_csv(Lab::on_hip_6_1());
    check_csv(Lab::new().with("AMD_DIRECT_DISPATCH=0 DEBUG_CLR_GRAPH_PACKET_CAPTURE=0"));
}

#[test]
fn rocpd_with_launches_alone() {
    let lab = reference(Lab::new(), "--hip-graph-trace --output-format rocpd");
    let query = |query| sql(&lab, "DIR/out_results.db", query);
    let launches = "SELECT graph_exec_id, count(*), sum(kernel_dispatch_count), min(0 < start AND start <= end) FROM rocpd_graph_launch GROUP BY 1";
    assert_eq!(query(launches), ["1|50|300|1", "2|51|306|1"]);
    assert_eq!(query("SELECT value FROM rocpd_metadata WHERE tag = 'schema_version'"), ["3.0.4"]);
    for table in ["rocpd_kernel_dispatch", "rocpd_memory_copy"] {
        assert!(
            sql(
                &lab,
                "DIR/out_results.db",
                &format!("SELECT graph_exec_id, graph_node_id FROM {table}")
            )
            .is_empty()
        );
    }
}

#[test]
fn rocpd_views() {
    let lab = reference(Lab::new(), "--sys-trace -T");
    let query = |query: &str| sql(&lab, "DIR/out_results.db", query);
    for view in query("SELECT name FROM sqlite_master WHERE type = 'view'") {
        query(&format!("SELECT * FROM {view}"));
    }
    assert_eq!(
        query("SELECT name, total_calls FROM top_kernels WHERE name LIKE 'kernel%'"),
        ["kernel_a|303", "kernel_b|202", "kernel_c|101"]
    );
    let joined = "SELECT count(*), count(DISTINCT graph_node_id) FROM graph_launches l JOIN kernels USING (stack_id, graph_exec_id) \
        JOIN regions r USING (stack_id) WHERE r.name LIKE 'hipGraphLaunch%' AND r.start = l.start";
    assert_eq!(query(joined), ["606|6"]);
    assert_eq!(
        query(
            "SELECT size, src_agent_type, dst_agent_type FROM memory_copies ORDER BY start DESC LIMIT 1"
        ),
        // HIP 7 copies the result back with a kernel.
        [if lab.rocm == Rocm::Debian7 { "4|CPU|GPU" } else { "4|GPU|CPU" }]
    );
    let allocated = "SELECT m.agent_type FROM memory_allocations m JOIN regions r USING (stack_id) WHERE r.name = 'hipMalloc' AND size = 4";
    assert_eq!(query(allocated), ["GPU"]);
}

/// Each key's path with the first letter of its type, as words.
fn layout(value: &Value) -> BTreeSet<String> {
    let entry = |(key, value): (&String, &Value)| match value {
        Value::Object(_) => {
            layout(value).into_iter().map(|inner| format!("{key}.{inner}")).collect()
        }
        Value::String(_) => vec![format!("{key}:s")],
        Value::Array(_) => vec![format!("{key}:a")],
        _ => vec![format!("{key}:{}", if value.is_i64() || value.is_u64() { "i" } else { "?" })],
    };
    value.as_object().unwrap().iter().flat_map(entry).collect()
}

#[track_caller]
fn assert_layout(records: &Value, integers: &str, texts: &str) {
    let expected = integers
        .split_whitespace()
        .map(|key| format!("{key}:i"))
        .chain(texts.split_whitespace().map(|key| format!("{key}:s")));
    let expected: BTreeSet<_> = expected.collect();
    assert!(!list(records).is_empty());
    for record in list(records) {
        assert_eq!(Vec::from_iter(expected.difference(&layout(record))), [""; 0]);
    }
}

#[test]
fn json_file() {
    let lab =
        reference(Lab::new(), "--hip-trace --kernel-trace --hip-graph-trace --output-format json");
    let tool = json(&lab, "DIR/out_results.json");
    let records = &tool["buffer_records"];
    let head = "size kind operation thread_id correlation_id.internal correlation_id.external start_timestamp end_timestamp";
    let info = "size agent_id.handle queue_id.handle kernel_id dispatch_id private_segment_size group_segment_size \
        workgroup_size.x workgroup_size.y workgroup_size.z grid_size.x grid_size.y grid_size.z";
    let info: String = info.split_whitespace().map(|key| format!("dispatch_info.{key} ")).collect();
    assert_layout(
        &records["kernel_dispatch"],
        &format!("{head} {info} stream_id.handle graph_exec_id graph_node_id"),
        "",
    );
    assert_layout(
        &records["hip_graph"],
        &format!(
            "{head} agent_id.handle queue_id.handle graph_exec_id.handle kernel_dispatch_count"
        ),
        "",
    );
    assert_layout(&records["hip_api"], head, "");
    assert_layout(
        &tool["kernel_symbols"],
        "size kernel_id code_object_id kernel_object kernarg_segment_size kernarg_segment_alignment group_segment_size \
         private_segment_size sgpr_count arch_vgpr_count accum_vgpr_count kernel_code_entry_byte_offset kernel_address.handle",
        "kernel_name formatted_kernel_name demangled_kernel_name truncated_kernel_name",
    );
    assert_layout(
        &tool["code_objects"],
        "size code_object_id agent_id.handle load_base load_size load_delta storage_type",
        "uri",
    );
    assert_layout(
        &tool["agents"],
        "id.handle type node_id cu_count capability.VALimit grid_max_dim.x uuid.bytes.value15 gpu_index",
        "name model_name",
    );

    let index = |number: &Value| number.as_u64().unwrap() as usize;
    let names = |record: &Value| {
        let kind = &tool["strings"]["buffer_records"][index(&record["kind"])];
        json!([kind["kind"], kind["operations"][index(&record["operation"])]])
    };
    let dispatches: Vec<_> = list(&records["kernel_dispatch"])
        .iter()
        .filter(|record| record["graph_exec_id"] != 0)
        .collect();
    assert_eq!((list(&records["hip_graph"]).len(), dispatches.len()), (101, 606));
    for dispatch in dispatches {
        let (info, call) = (&dispatch["dispatch_info"], &dispatch["correlation_id"]);
        assert_eq!(names(dispatch), json!(["KERNEL_DISPATCH", "KERNEL_DISPATCH_COMPLETE"]));
        assert_eq!(
            tool["kernel_symbols"][index(&info["kernel_id"])]["truncated_kernel_name"],
            NODES[index(&dispatch["graph_node_id"])]
        );
        assert_eq!(
            list(&tool["agents"]).iter().find(|agent| agent["id"] == info["agent_id"]).unwrap()["name"],
            "gfx90a"
        );
        let [launch, call] = ["hip_graph", "hip_api"].map(|kind| {
            list(&records[kind]).iter().find(|row| row["correlation_id"] == *call).unwrap()
        });
        assert_eq!(
            [&launch["graph_exec_id"]["handle"], &launch["kernel_dispatch_count"]],
            [&dispatch["graph_exec_id"], &json!(6)]
        );
        assert!(names(call)[1].as_str().unwrap().starts_with("hipGraphLaunch"));
    }
}

#[test]
fn node_ids_count_kernels_and_copies_together() {
    let lab = Lab::new().with(DMA_COPIES);
    lab.trace_with(
        "--kernel-trace --memory-copy-trace -d DIR -o out -f csv",
        &program("random_graphs.hip"),
        "seed 1",
    )
    .succeeded();
    let [kernels, copies] =
        ["kernel", "memory_copy"].map(|name| csv(&lab, &format!("DIR/out_{name}_trace.csv")));
    assert!(copies.iter().any(|row| !row["Graph_Node_Id"].is_empty()));
    // An exec's first launch has no disabled node.
    let mut first_launches = BTreeMap::<_, BTreeMap<u64, BTreeSet<u64>>>::new();
    for row in kernels.iter().chain(&copies).filter(|row| !row["Graph_Exec_Id"].is_empty()) {
        let launches = first_launches.entry(&row["Graph_Exec_Id"]).or_default();
        launches
            .entry(number(row, "Correlation_Id"))
            .or_default()
            .insert(number(row, "Graph_Node_Id"));
    }
    assert_eq!(first_launches.len(), 12);
    for nodes in first_launches.values().filter_map(|launches| launches.values().next()) {
        assert!(nodes.iter().copied().eq(0..nodes.len() as u64), "{nodes:?}");
    }
}

#[test]
fn long_runs_give_exactly_their_rows() {
    for (nodes, launches) in [(256, 200), (1000, 300)] {
        let lab = Lab::new().with("SIM_GPU_RECORD=/dev/null");
        let arguments = format!("nodes {nodes} launches {launches}");
        lab.trace_with(
            "--kernel-trace -d DIR -o out -f csv",
            &program("same_kernel.hip"),
            &arguments,
        )
        .succeeded();
        let mut rows = csv::Reader::from_path(lab.path("DIR/out_kernel_trace.csv")).unwrap();
        let column =
            rows.headers().unwrap().iter().position(|name| name == "Graph_Node_Id").unwrap();
        let ids = rows.into_records().map(|row| row.unwrap()[column].parse::<usize>().unwrap());
        assert!(ids.eq((0..nodes * launches).map(|row| row % nodes)));
    }
}
