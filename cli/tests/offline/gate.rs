//! What `diff --fail-above` makes of changes that no pair of nodes shows.

use crate::command::{Finished, dagprof, printed, tests_folder};
use crate::made_up::{MadeUp, json, origin};
use crate::solver::Regression::{self, *};
use crate::solver::{REGRESSIONS, Solver};
use tempfile::TempDir;

fn runs(old: Solver, new: Solver) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    old.write(&folder.path().join("old"), 1);
    new.write(&folder.path().join("new"), 2);
    folder
}

fn with(kind: Regression, share: f64) -> Solver {
    Solver { regression: Some((kind, share)), ..Solver::default() }
}

#[track_caller]
fn gate(folder: &TempDir, flags: &str, status: i32, said: &str) -> Finished {
    let run = dagprof(folder.path(), &format!("diff old new --fail-above 10 {flags}"));
    assert!(
        run.status == Some(status) && run.stdout.contains(said),
        "{flags}: {}{}",
        run.stdout,
        run.stderr
    );
    run
}

#[test]
fn each_kind_of_slowdown_fails() {
    for (kind, share) in [
        (Fused, 3.3),
        (KernelOutside, 0.57),
        (Tail, 1.5),
        (HostNode, 27.0),
        (AddedNode, 0.3),
        (MoreSteps, 0.5),
    ] {
        println!("{kind:?}");
        gate(&runs(Solver::default(), with(kind, share)), "", 1, "Gate failed");
    }
}

#[test]
fn a_graph_with_few_launches_is_not_passed_over() {
    for old_launches in [4, 40] {
        let folder = tempfile::tempdir().unwrap();
        for (name, launches, ns) in [("old", old_launches, 550_000), ("new", 4, 4_125_000)] {
            let mut log = MadeUp::new(&folder.path().join(name), &origin(1));
            let [solver, small] = ["solve", "halo"].map(|name| log.chain(name));
            (0..launches).for_each(|_| log.launch(&solver, &[ns]));
            (0..40).for_each(|_| log.launch(&small, &[50_000]));
            log.finish();
        }
        gate(&folder, "", 1, "Gate failed");
    }
}

#[test]
fn a_run_that_ends_early_is_not_passed() {
    gate(&runs(Solver::default(), with(EarlyExit, 1e-9)), "", 2, "The new trace is incomplete");
    let fewer = runs(Solver::default(), Solver { steps: 11, ..Solver::default() });
    gate(&fewer, "", 2, "did only 28% of the work");
    gate(&fewer, "--gate nodes,work,gaps,host,completeness", 0, "Not gated: counts.");
}

#[test]
fn one_slow_rank_of_many_fails_and_a_missing_one_is_not_passed() {
    let job = Solver { ranks: 16, ..Solver::default() };
    gate(
        &runs(job, Solver { ranks: 16, ..with(OneRank, 0.25) }),
        "",
        1,
        "The judged time of rank 0 grew",
    );
    gate(&runs(job, Solver { ranks: 15, ..job }), "", 2, "differ: 0-15 then, and 0-14 now");
}

#[test]
fn an_intended_change_is_accepted_and_hides_no_other() {
    for (kind, name) in
        [(KernelOutside, "outside"), (AddedNode, "check"), (SlowerNode, "spmv"), (HostNode, "host")]
    {
        let folder = runs(Solver::default(), with(kind, 0.5));
        gate(&folder, &format!("--accept {name}"), 0, &format!("Accepted: {name}."));
        gate(
            &folder,
            "--accept dot --accept typo",
            1,
            "Accepted: typo, though no work has that name",
        );
    }
    gate(
        &runs(Solver::default(), with(HostNode, 0.5)),
        "--gate nodes,work",
        0,
        "Not gated: gaps, host",
    );
}

#[test]
fn accepted_time_counts_as_not_judged() {
    for (kind, name) in [(SlowerNode, "spmv"), (HostNode, "host")] {
        let folder = runs(Solver::default(), with(kind, 0.5));
        let unjudged = |flags: &str| {
            let diff = json(folder.path(), &format!("diff old new --fail-above 1e6 {flags}"));
            diff["time"]["unjudged_share"].as_f64().unwrap()
        };
        assert!(unjudged(&format!("--accept {name}")) > unjudged("--accept typo"), "{name}");
    }
}

#[test]
fn a_slower_host_fails_beyond_its_noise() {
    let folder = tempfile::tempdir().unwrap();
    for (name, wait) in [("old", 1_000_000), ("new", 1_600_000)] {
        let mut log = MadeUp::new(&folder.path().join(name), &origin(1));
        let chain = log.chain("solve");
        (0..40).for_each(|_| log.launch_after(wait, &chain, &[500_000], |_| {}));
        log.finish();
    }
    gate(&folder, "", 0, "count only if they differ by over 100%");
    gate(&folder, "--host-noise 20", 1, "The judged time grew by 39.7%");
}

#[test]
fn runs_without_graphs_are_compared() {
    let plain = Solver { has_graphs: false, ..Solver::default() };
    let slower = Solver { has_graphs: false, ..with(SlowerNode, 0.1) };
    gate(&runs(plain, plain), "", 0, "Gate passed");
    gate(&runs(plain, slower), "", 1, "in spmv");
    gate(&runs(Solver::default(), slower), "", 1, "in spmv");
    gate(&runs(plain, Solver::default()), "", 0, "Gate passed");
}

#[test]
fn a_port_is_paired_by_name_or_by_place() {
    let sycl = tests_folder().join("released/sycl_on_hip");
    let graph = json(&sycl, "report .")["graphs"][0].take();
    let folder = tempfile::tempdir().unwrap();
    let mut log = MadeUp::new(folder.path(), &origin(1));
    let nodes = graph["nodes"].as_array().unwrap();
    let name = |node: &serde_json::Value| {
        format!("{}_kernel", node["name"].as_str().unwrap().to_lowercase())
    };
    let chain = log.chain(&Vec::from_iter(nodes.iter().map(name)).join(" "));
    log.launch(&chain, &vec![1000; nodes.len()]);
    log.finish();
    let diff = json(folder.path(), &format!("diff . {}", sycl.display()));
    assert_eq!(diff["graphs"][0]["unchanged"].as_array().unwrap().len(), nodes.len(), "{diff}");
}

#[test]
fn the_parts_add_up_to_each_runs_time() {
    for kind in REGRESSIONS {
        let folder = runs(Solver::default(), with(kind, 0.5));
        let time = json(folder.path(), "diff old new")["time"].take();
        for run in ["old", "new"] {
            let trace = graph_model::Trace::open(&folder.path().join(run)).unwrap();
            let span = trace.processes[0].read(&mut ()).unwrap().span.duration();
            let parts = time["parts"].as_array().unwrap().iter();
            let parts = Vec::from_iter(
                parts.map(|part| (&part["kind"], part[format!("{run}_ns")].as_i64().unwrap())),
            );
            assert_eq!(parts.iter().map(|part| part.1).sum::<i64>(), span as i64, "{kind:?}");
            assert!(
                parts.iter().all(|&(kind, _)| kind != "concurrency"),
                "nothing ran side by side"
            );
        }
    }
}

#[test]
fn markdown_keeps_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    for (name, ns) in [("old", 1000), ("new", 2000)] {
        let mut log = MadeUp::new(&folder.path().join(name), &origin(1));
        let chain = log.chain("a|b<i>*c*`d`[e](f)@g");
        (0..9).for_each(|_| log.launch(&chain, &[ns]));
        log.finish();
    }
    let text = gate(&folder, "--format markdown", 1, "### dagprof: the gate failed").stdout;
    assert!(
        text.contains("| a\\|b\\<i\\>\\*c\\*\\`d\\`\\[e\\](f)\\@\u{2060}g | 9 | 9 |"),
        "{text}"
    );
    assert!(!text.contains("<i>") && printed(folder.path(), "diff old new").contains("<i>"));
}
