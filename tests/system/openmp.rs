//! OpenMP under LLVM's runtime, with its own AMD plugin on the simulator.

use crate::exported::sql;
use crate::harness::{
    Finished, Lab, assert_has, built, each, line_of, list, made_once, program, source,
};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use xtask::compile;
use xtask::packages::{HIP, OPENMP_FOLDER};

const CASES: &str = "openmp_cases.cc";
const PARALLEL: &str = "omp_dispatch omp_implicit_task omp_masked omp_parallel_begin omp_parallel_end omp_reduction omp_work";

fn for_gpu() -> PathBuf {
    made_once("openmp_gpu", || compile::openmp(&source(CASES), "openmp_gpu", true, &[]).unwrap())
}

fn library(file: &str) -> PathBuf {
    let name = format!("lib{}.so", file.trim_end_matches(".cc"));
    made_once(&name, || {
        compile::openmp(&source(file), &name, false, &["-shared", "-fPIC"]).unwrap()
    })
}

fn gpu_lab(finds_libomp: bool) -> Lab {
    let folders = [built(""), HIP.path("lib")]
        .into_iter()
        .chain(finds_libomp.then(|| format!("{OPENMP_FOLDER}/lib").into()));
    Lab::new()
        .with("OMP_TARGET_OFFLOAD=mandatory")
        .with_all([("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())])
}

/// The names of the OMPT rows, after the checks that hold for every run.
fn operations(lab: &Lab, flags: &str, program: &std::path::Path, case: &str) -> Vec<String> {
    assert_has(
        &lab.trace_with(&format!("-d out -o run {flags}"), program, case).succeeded().stderr,
        "Complete: ",
    );
    let query = |text: &str| sql(lab, "out/run_results.db", text);
    let rows = "FROM regions_and_samples WHERE category = 'OMPT'";
    assert_eq!(
        query(&format!("SELECT count(*) {rows} AND NOT (tid > 0 AND start > 0 AND end >= start)")),
        ["0"]
    );
    let agents = query("SELECT DISTINCT type FROM rocpd_info_agent ORDER BY 1");
    assert!(agents == ["CPU"] || agents == ["CPU", "GPU"], "{agents:?}");
    query(&format!("SELECT DISTINCT name {rows} ORDER BY 1"))
}

#[track_caller]
fn assert_all_among(wanted: &str, found: &[String]) {
    assert!(
        wanted.split(' ').all(|name| found.iter().any(|own| own == name)),
        "{wanted} in {found:?}"
    );
}

#[test]
fn the_contract_holds_for_a_host_program() {
    let run = |flags| operations(&Lab::new(), flags, &program(CASES), "host");
    for flags in ["--ompt-trace", "--sys-trace --output-format csv"] {
        let wanted = "omp_thread_begin omp_parallel_begin omp_implicit_task omp_work omp_sync_region omp_mutex_acquired omp_task_create";
        assert_all_among(wanted, &run(flags));
    }
    let parallel = run("--ompt-trace=parallel");
    assert_all_among("omp_parallel_begin omp_parallel_end omp_implicit_task omp_work", &parallel);
    assert!(parallel.iter().all(|name| PARALLEL.contains(name)), "{parallel:?}");
    let mut task = run("--ompt-trace=task");
    task.retain(|name| name != "omp_task_dependence");
    assert_eq!(task, ["omp_dependences", "omp_task_create", "omp_task_schedule"]);
    assert_eq!(
        run("--ompt-trace mutex error"),
        ["omp_mutex_acquire", "omp_mutex_acquired", "omp_mutex_released"]
    );
    assert_has(&Lab::new().dagprof("--ompt-trace tasks -- true").stderr, "expected all, thread,");
}

#[test]
fn the_contract_holds_for_a_target_program() {
    let only_target = operations(&gpu_lab(true), "--ompt-trace=target", &for_gpu(), "target");
    assert_eq!(only_target, ["omp_target_data_op_emi", "omp_target_emi", "omp_target_submit_emi"]);
    let wanted = "omp_parallel_begin omp_implicit_task omp_target_submit_emi";
    assert_all_among(wanted, &operations(&gpu_lab(true), "--ompt-trace=all", &for_gpu(), "target"));

    let lab = gpu_lab(true);
    assert_all_among(
        wanted,
        &operations(&lab, "--ompt-trace --hip-trace --kernel-trace", &for_gpu(), "target"),
    );
    let query = |text| sql(&lab, "out/run_results.db", text);
    let submits =
        query("SELECT stack_id, tid FROM regions WHERE name LIKE '%target_submit%' ORDER BY 1");
    assert_eq!(submits.len(), 6);
    assert_eq!(
        submits,
        query("SELECT stack_id, tid FROM kernels WHERE name LIKE '__omp_offloading%' ORDER BY 1")
    );
    let kinds = "SELECT DISTINCT a.type, value FROM regions r JOIN region_args a USING (id) \
        WHERE r.name = 'omp_target_emi' AND a.name = 'kind' ORDER BY 2";
    assert_eq!(query(kinds), ["ompt_target_t|ompt_target"]);
    let moved = "SELECT DISTINCT value FROM region_args WHERE name = 'bytes' AND value != '0'";
    assert_eq!(query(moved), ["4"]);
    assert_eq!(query("SELECT count(*) FROM samples WHERE name = 'omp_work'"), ["0"]);
    assert_eq!(query("SELECT count(*) FROM regions WHERE name = 'omp_parallel_begin'"), ["0"]);

    let paused =
        operations(&gpu_lab(true), "--ompt-trace=target --selected-regions", &for_gpu(), "target");
    assert!(!paused.contains(&"omp_target_submit_emi".into()), "{paused:?}");
}

#[test]
fn a_target_has_its_line_and_the_gpus_time() {
    let lab = gpu_lab(true);
    lab.trace_with("", &for_gpu(), "target").succeeded();
    let report = lab.json();
    let line = line_of(CASES, "// blocking");
    let outside = list(&report["processes"][0]["outside_graphs"]);
    let target = outside.iter().find(|work| work["source"]["line"] == line).unwrap();
    assert_eq!((&target["runtime"], &target["count"]), (&json!("openmp"), &json!(3)));
    assert!(target["time_ns"]["median"].as_u64().unwrap().abs_diff(70_000) <= 45, "{target}");
    let outside_regions = &report["graphs"][1];
    assert_eq!(
        (&outside_regions["launches"], &outside_regions["edges"]),
        (&json!(3), &json!([[0, 1]]))
    );
    let nowait = &outside_regions["nodes"][0];
    assert_eq!(nowait["source"]["line"], line_of(CASES, "nowait depend"));
    assert_eq!(nowait["attributes"]["timed on"], "the GPU");
    let (line, on_gpu) =
        (&nowait["source"]["line"], |work: &Value| work["time_ns"]["total"].as_u64().unwrap());
    let kernel = on_gpu(outside.iter().find(|work| work["source"]["line"] == *line).unwrap());
    let copies = on_gpu(outside.iter().find(|work| work["name"] == "target copy").unwrap());
    assert!((kernel..kernel + copies).contains(&on_gpu(nowait)), "{nowait} {kernel} {copies}");

    let blind = gpu_lab(false).trace_with("", &for_gpu(), "target").succeeded();
    assert_has(&blind.stderr, "only if the folder of libomp.so is on LD_LIBRARY_PATH");
}

fn edges(graph: &Value) -> BTreeSet<(usize, usize)> {
    serde_json::from_value(graph["edges"].clone()).unwrap()
}

#[test]
fn a_tiled_cholesky_has_its_known_graph_on_any_number_of_threads() {
    // The task of step k that writes tile (i, j).
    let mut ids = BTreeMap::new();
    for k in 0..5 {
        let updates = (k + 1..5).flat_map(|i| (k + 1..=i).map(move |j| (i, j)));
        (k..5)
            .map(|i| (i, k))
            .chain(updates)
            .for_each(|(i, j)| _ = ids.insert((k, i, j), ids.len()));
    }
    let before = |(k, i, j): (i32, i32, i32)| [(k - 1, i, j), (k, j, k), (k, i, k)];
    let known = ids.iter().flat_map(|(&task, &id)| {
        before(task).map(|earlier| ids.get(&earlier).map(|&from| (from, id)))
    });
    let known: BTreeSet<_> = known.flatten().filter(|(from, to)| from != to).collect();
    assert_eq!((ids.len(), known.len()), (35, 60));

    for threads in [1, 4] {
        let lab = Lab::new().with(&format!("OMP_NUM_THREADS={threads}"));
        let run = lab.trace("cholesky.cc", "5").succeeded();
        assert_eq!(run.stdout, "the last element is 1.000\n");
        assert_has(&run.stderr, "Complete: saw 175 of 175");
        let report = lab.json();
        let [graph] = list(&report["graphs"]) else { panic!("{}", lab.text()) };
        assert_eq!(
            (&graph["runtime"], &graph["launches"], edges(graph)),
            (&json!("openmp"), &json!(5), known.clone())
        );
        let lines = each(&each(&graph["nodes"], "source"), "line");
        assert_eq!(
            [&lines[0], &lines[1]],
            ["// factor", "// solve"].map(|comment| line_of("cholesky.cc", comment))
        );
        assert_eq!(each(&each(&graph["nodes"], "time_ns"), "count"), json!(vec![5; 35]));
        let path = list(&graph["critical_path"]);
        assert_eq!((&path[0], path.last().unwrap()), (&json!(0), &json!(34)));
        assert_has(&lab.text(), "Verdict");
        assert_has(
            &lab.dagprof("diff dagprof-trace dagprof-trace").succeeded().stdout,
            "35 within noise",
        );
        lab.dagprof("convert -f pftrace -o out").succeeded();
        let tasks = (1, "SELECT count(*) FROM slice WHERE name LIKE 'task at line%'");
        let [errors, tasks] = crate::trace_processor::query(
            &lab,
            "dagprof-trace/out_results.pftrace",
            [crate::trace_processor::ERRORS, tasks],
        );
        assert_eq!([errors, tasks], [json!([]), json!([[175]])]);
    }
}

#[test]
fn waits_barriers_and_nested_tasks_give_edges_too() {
    let known =
        [(0, 1), (0, 2), (1, 3), (2, 3), (3, 5), (4, 5), (5, 6), (6, 7), (7, 8), (8, 9), (9, 10)];
    for threads in [1, 4] {
        let lab = Lab::new().with(&format!("OMP_NUM_THREADS={threads}"));
        lab.trace(CASES, "waits").succeeded();
        let graph = &lab.json()["graphs"][0];
        assert_eq!(edges(graph), known.into(), "{threads}");
        let [parent, child] =
            [6, 7].map(|id| graph["nodes"][id]["time_ns"]["total"].as_u64().unwrap());
        assert!(child >= 30_000_000 && parent < child, "waiting counted as work: {parent}");
    }
}

#[test]
fn a_forked_child_has_a_trace_of_its_own() {
    let lab = Lab::new();
    lab.trace(CASES, "forks").succeeded();
    let report = lab.json();
    assert_eq!(each(&report["graphs"], "launches"), json!([2, 1]));
    assert_eq!(report["graphs"][0]["source"], report["graphs"][1]["source"]);
}

#[test]
fn a_program_on_libgomp_is_told_what_to_do() {
    let lab = Lab::new();
    Finished::of(
        Command::new("c++")
            .arg("-fopenmp")
            .arg(source("cholesky.cc"))
            .arg("-o")
            .arg(lab.path("gnu")),
    )
    .succeeded();
    for flags in ["--ompt-trace -d told", ""] {
        let told = lab.trace_with(flags, &lab.path("gnu"), "2").succeeded().stderr;
        assert_has(&told, "libgomp");
        assert_has(&told, "--preload libomp.so.5");
    }
    // That notice is the first record, and comes from the last destructor.
    let report = lab.dagprof("report told --format json").succeeded().stdout;
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["processes"][0]["complete"], true);
    assert_has(
        &lab.trace_with("--preload libomp.so.5", &lab.path("gnu"), "2").succeeded().stderr,
        "4 nodes, 3 edges, 5 launches",
    );
}

#[test]
fn a_hip_program_with_libgomp_hears_nothing_of_openmp_unless_it_asks() {
    let run =
        Lab::new().trace_with("--sys-trace --preload libgomp.so.1", &program("stencil.hip"), "");
    let said = run.succeeded().stderr;
    assert_has(&said, "Complete: saw 500 of 500");
    assert!(!said.contains("OpenMP"), "{said}");
}

#[test]
fn another_tool_keeps_its_slot_unless_ompt_is_asked_for() {
    let tool = library("other_tool.cc");
    let lab = Lab::new().with_all([("OMP_TOOL_LIBRARIES", tool.clone().into())]);
    let kept = lab.trace(CASES, "host").succeeded();
    assert_eq!(kept.stdout, "the other tool runs\nc is 2\n");
    assert_has(&kept.stderr, "another OMPT tool comes first");
    let displaced = lab.trace_with("--ompt-trace", &program(CASES), "host").succeeded();
    assert_eq!(displaced.stdout, "c is 2\n");
    assert_has(&displaced.stderr, &format!("takes the place of {}", tool.display()));
}

#[test]
fn the_json_has_the_rows_that_the_database_has() {
    let lab = Lab::new();
    let names = operations(&lab, "--ompt-trace -f json", &program(CASES), "host");
    let file = crate::exported::json(&lab, "out/run_results.json");
    let name = |row: &serde_json::Value| {
        let [kind, operation] =
            ["kind", "operation"].map(|key| row[key].as_u64().unwrap() as usize);
        file["strings"]["buffer_records"][kind]["operations"][operation].as_str().unwrap().into()
    };
    let rows = file["buffer_records"]["ompt"].as_array().unwrap();
    let listed: std::collections::BTreeSet<String> = rows.iter().map(name).collect();
    assert!(names.len() > 5, "{names:?}");
    assert_eq!(Vec::from_iter(listed), names);
}

#[test]
fn the_collector_works_by_hand() {
    let lab = Lab::new().with("OMP_TOOL_LIBRARIES=libdagprof_ompt.so");
    assert_eq!(lab.untraced(&program(CASES), "host").succeeded().stderr, "");
    assert_has(&lab.text(), "2 nodes, 1 edge, 1 launch");
}

#[test]
fn a_constructor_may_start_openmp_under_the_loaders_lock() {
    for flags in ["", "--ompt-trace"] {
        let lab = Lab::new();
        let mut dagprof = lab.command(built("dagprof"));
        dagprof
            .args(flags.split_whitespace())
            .arg("--")
            .arg(xtask::packages::CLANG.path("bin/python"));
        let run = Finished::of(
            dagprof
                .args(["-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])"])
                .arg(library("starts_openmp.cc")),
        );
        assert_eq!(run.succeeded().stdout, "4 threads\n");
        assert_eq!(lab.json()["dispatches"]["seen"], 12);
    }
}
