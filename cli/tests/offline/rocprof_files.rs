//! Reports on rocprofv3's files, for which dagprof's own exports stand.

use crate::command::{dagprof, printed, tests_folder};
use crate::made_up::json;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn export(folder: &Path, name: &str, formats: &str) {
    let trace = tests_folder().join("released").join(name);
    printed(folder, &format!("convert {} -d {name} -o out -f {formats}", trace.display()));
}

/// The count and the total of each node, and of each name outside graphs.
fn times(report: &Value) -> BTreeMap<String, [u64; 2]> {
    let mut times = BTreeMap::<_, [u64; 2]>::new();
    let nodes = list(&report["graphs"]).iter().flat_map(|graph| list(&graph["nodes"]));
    for own in nodes
        .chain(list(&report["processes"][0]["outside_graphs"]))
        .filter(|own| own["time_ns"].is_object())
    {
        // A file names a copy or a memset by the kernel that did it.
        let name = own["full_name"].as_str().filter(|name| !name.starts_with("__amd"));
        let sums = times
            .entry(format!("{} {name:?} {}", own["graph_node_id"], own["source"]))
            .or_default();
        sums[0] += own["time_ns"]["count"].as_u64().unwrap();
        sums[1] += own["time_ns"]["total"].as_u64().unwrap();
    }
    times
}

#[test]
fn an_export_reads_back_with_the_same_times_by_kernel_and_by_node() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["hip", "hip_copies", "hip_rebuilt", "hip_sealed"] {
        export(folder.path(), name, "rocpd json");
        let original = json(&tests_folder().join("released"), &format!("report {name}"));
        for path in [name.into(), format!("{name}/out_results.json")] {
            let read = json(folder.path(), &format!("report {path}"));
            assert_eq!(times(&read), times(&original), "{path}");
            assert_eq!(
                [&read["dispatches"]["seen"], &read["steps"]["count"]],
                [&original["dispatches"]["seen"], &original["steps"]["count"]],
                "{path}"
            );
        }
    }
}

#[test]
fn what_a_file_cannot_tell_is_null() {
    let folder = tempfile::tempdir().unwrap();
    export(folder.path(), "hip_sealed", "json");
    let report = json(folder.path(), "report hip_sealed");
    let graph = &report["graphs"][0];
    let unknown = [
        &graph["edges"],
        &graph["critical_path"],
        &graph["nodes"][0]["gain_ns"],
        &graph["instantiation_time_ns"],
        &report["dispatches"]["lost"],
    ];
    assert_eq!((unknown, graph["verdict"].is_string()), ([&Value::Null; 5], true));
    assert!(
        printed(folder.path(), "report hip_sealed")
            .contains("Its file cannot show whether any is missing.")
    );

    // As with --kernel-trace alone, and packed.
    let mut file: Value = serde_json::from_slice(
        &std::fs::read(folder.path().join("hip_sealed/out_results.json")).unwrap(),
    )
    .unwrap();
    let records = &mut file["rocprofiler-sdk-tool"][0]["buffer_records"];
    (records["hip_api"], records["hip_graph"]) = (json!([]), json!([]));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(file.to_string().as_bytes()).unwrap();
    std::fs::write(folder.path().join("kernels.json.gz"), packed.finish().unwrap()).unwrap();
    let without_calls = &json(folder.path(), "report kernels.json.gz")["graphs"][0];
    assert_eq!([&without_calls["verdict"], &without_calls["host_time_ns"]], [&Value::Null; 2]);
    assert_eq!(without_calls["device_time_ns"], graph["device_time_ns"]);
}

#[test]
fn a_log_can_be_compared_with_a_file() {
    let folder = tempfile::tempdir().unwrap();
    export(folder.path(), "hip_sealed", "rocpd");
    let diff = json(
        folder.path(),
        &format!("diff {} hip_sealed", tests_folder().join("released/hip_sealed").display()),
    );
    let graph = &diff["graphs"][0];
    assert!(!list(&graph["unchanged"]).is_empty(), "{diff:#}");
    assert_eq!([&graph["changed"], &graph["removed_edges"]], [&json!([]); 2]);
}

#[test]
fn a_file_of_another_kind_is_refused_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (name, content, cause) in [
        ("cut.json", r#"{"rocprofiler-sdk-tool":[{"#, "as rocprofv3's JSON: EOF while parsing"),
        ("chrome.json", r#"{"traceEvents":[]}"#, "missing field `rocprofiler-sdk-tool`"),
        ("none.json", r#"{"rocprofiler-sdk-tool":[]}"#, "holds no process"),
        ("text.db", "a note that is named like a database", "file is not a database"),
        ("empty.db", "", "no such table: rocpd_info_process"),
    ] {
        std::fs::write(folder.path().join(name), content).unwrap();
        let run = dagprof(folder.path(), &format!("report {name}"));
        assert!(run.status == Some(1) && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn no_number_in_a_file_crashes_a_report() {
    let folder = tempfile::tempdir().unwrap();
    export(folder.path(), "hip_copies", "json");
    let text = std::fs::read_to_string(folder.path().join("hip_copies/out_results.json")).unwrap();
    let records = &text[..text.find("\"metadata\"").unwrap()];
    let numbers = Vec::from_iter(regex_lite::Regex::new(r":\d+").unwrap().find_iter(records));
    for seed in 0..60 {
        let (mut random, mut changed) = (fastrand::Rng::with_seed(seed), text.clone());
        let mut places = random.choose_multiple(&numbers, 6);
        places.sort_by_key(|place| std::cmp::Reverse(place.start()));
        for place in places {
            let extreme = random.choice([0, 1, 2, u32::MAX.into(), i64::MAX as u64, u64::MAX]);
            changed.replace_range(place.range(), &format!(":{}", extreme.unwrap()));
        }
        std::fs::write(folder.path().join("changed.json"), changed).unwrap();
        let format = ["text", "json", "html"][seed as usize % 3];
        let run = dagprof(folder.path(), &format!("report changed.json --format {format}"));
        assert!(matches!(run.status, Some(0 | 1)), "seed {seed}: {}", run.stderr);
    }
}
