//! What the command says of parts that are missing, and of long or equal names.

use crate::command::{dagprof, printed, tests_folder};
use crate::made_up::{MadeUp, json, origin};
use crate::solver::Solver;
use std::fs;
use trace_log::record::{LaunchBegin, LaunchEnd};

#[test]
fn a_chosen_rank_that_is_missing_is_named() {
    let folder = tempfile::tempdir().unwrap();
    Solver { ranks: 4, ..Solver::default() }.write(folder.path(), 1);
    assert!(dagprof(folder.path(), "report . --rank 0,9").stderr.contains("rank 9 is not in"));
    assert_eq!(dagprof(folder.path(), "report . --rank 0,3").stderr, "");
}

#[test]
fn a_launch_whose_records_were_lost_is_not_said_to_be_in_flight() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = MadeUp::new(folder.path(), &origin(1));
    log.chain("solve");
    let (time, launch) = (log.time, 9);
    log.write(&LaunchBegin { time, launch, exec: 2, ..Default::default() }, &[]);
    log.write(&LaunchEnd { time, launch, status: 0 }, &[]);
    log.lose_records();
    log.finish();
    let text = printed(folder.path(), "report .");
    assert!(text.contains("they may have finished") && !text.contains("In flight"), "{text}");
}

#[test]
fn one_long_name_does_not_widen_the_other_rows() {
    let folder = tempfile::tempdir().unwrap();
    let (mut log, long) = (MadeUp::new(folder.path(), &origin(1)), "long".repeat(500));
    ["short", &long].into_iter().for_each(|name| log.run(name, 1000));
    log.finish();
    let summary = dagprof(folder.path(), "convert . -S").stderr;
    let row = summary.lines().find(|row| row.contains("short")).unwrap();
    assert!(row.len() < 150 && summary.contains(&long), "{summary}");
}

#[test]
fn lambdas_of_one_function_are_groups_of_their_own() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = MadeUp::new(folder.path(), &origin(1));
    let chain = log.chain("_ZTSZ4mainEUlvE_ _ZTSZ4mainEUlvE0_ _ZTSZ4mainEUlvE1_ _ZTSZ4mainEUlvE_");
    log.launch(&chain, &[4000, 3000, 2000, 1000]);
    log.finish();
    let groups = json(folder.path(), "report .")["graphs"][0]["groups"]["kernel"].take();
    let nodes = Vec::from_iter(groups.as_array().unwrap().iter().map(|group| &group["nodes"]));
    assert_eq!(serde_json::json!(nodes), serde_json::json!([[0, 3], [1], [2]]), "{groups}");
}

#[test]
fn an_input_files_values_stay_as_typed_and_a_repeated_key_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, said) in [
        ("a.yaml", "jobs:\n- output_file: 1.10", "is 1.10 here"),
        ("a.yaml", "jobs:\n- &a {output_file: 0x10, stats: True}\n- <<: *a", "is 0x10 here"),
        ("a.json", r#"{"jobs": [{"output_file": 1.10, "stats": true}]}"#, "is 1.10 here"),
        ("a.yaml", "jobs:\n- stats: true\n  stats: false", "duplicate entry with key \"stats\""),
        (
            "a.json",
            r#"{"jobs": [{"stats": true, "stats": false}]}"#,
            "duplicate entry with key \"stats\"",
        ),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
        let error = dagprof(folder.path(), &format!("-i {name} -o other -- true")).stderr;
        assert!(error.contains(said) && !error.contains("fences"), "{text}: {error}");
    }
}

#[test]
fn a_summary_group_takes_the_domains_whose_whole_name_it_matches() {
    let folder = tempfile::tempdir().unwrap();
    let trace = tests_folder().join("released/hip_copies");
    let flags =
        "-d out -f csv --summary-output-file stdout --summary-groups KERNEL.*|.*_COPY KERNEL";
    let run = dagprof(folder.path(), &format!("convert {} {flags}", trace.display()));
    let found = ["SUMMARY", "KERNEL_DISPATCH", "MEMORY_COPY", "HIP_GRAPH"]
        .map(|word| run.stdout.matches(word).count().min(2));
    assert!(matches!(found, [1, 1 | 2, 1 | 2, 0]), "{}", run.stdout);
    assert!(run.stderr.contains("group ^(?:KERNEL)$ matches none of: "), "{}", run.stderr);
}
