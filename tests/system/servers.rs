//! Programs that run for long: `--keep` and `top`.

use crate::harness::{Finished, Lab, assert_has, built, each, list, program};
use serde_json::json;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

fn bytes_in(folder: &Path) -> u64 {
    let files = folder.read_dir().into_iter().flatten().flatten();
    files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
}

#[test]
fn a_run_that_writes_100_times_its_bound_stays_within_it_with_the_right_totals() {
    let (lab, bound, steps) = (Lab::new(), 1 << 20, 9000);
    let mut tracer = lab.command(built("dagprof"));
    tracer.args(["--keep", "1MiB", "--"]).arg(program("loops.hip")).env_remove("SIM_GPU_RECORD");
    tracer.args(format!("server steps {steps} mark {}", 100 * bound / steps).split(' '));
    let mut child = tracer.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut largest = 0;
    while child.try_wait().unwrap().is_none() {
        largest = largest.max(bytes_in(&lab.path("dagprof-trace")));
        std::thread::sleep(Duration::from_millis(5));
    }
    let summary = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(
        (bound / 2..=bound).contains(&largest.max(bytes_in(&lab.path("dagprof-trace")))),
        "{largest}"
    );
    assert_has(
        &summary,
        &format!("Complete: saw {0} of {0} graph dispatches, each with its node", 20 * steps),
    );
    assert_has(&summary, "only totals were kept");

    let report = lab.json();
    let graph = &report["graphs"][0];
    assert_eq!([&graph["launches"], &graph["updates"]], [steps, steps / 10]);
    assert_eq!(each(&each(&graph["nodes"], "time_ns"), "count"), json!(vec![steps; 20]));
    // The last node takes 5 us, which the GPU's clock rounds.
    let last = &graph["nodes"][19];
    assert!(
        last["time_ns"]["total"].as_u64().unwrap().abs_diff(5000 * steps) < 50 * steps,
        "{last}"
    );
    assert!(last["source"]["line"].is_u64(), "{last}");
    assert_eq!(each(&report["processes"][0]["outside_graphs"], "count"), json!([steps]));
    let latest = list(&graph["timelines"]).iter().map(|own| own["launch"].as_u64().unwrap());
    assert!(latest.min().unwrap() > steps - 100, "launches keep their numbers");
    assert_has(&lab.dagprof("report --to 0.1").stderr, "among the events that --keep dropped");
}

#[test]
fn top_follows_a_program_until_it_ends() {
    let lab = Lab::new();
    let mut tracer = lab.command(built("dagprof"));
    tracer.arg("--").arg(program("loops.hip")).args("server steps 3000 mark 1000".split(' '));
    let views = std::thread::scope(|scope| {
        scope.spawn(|| Finished::of(&mut tracer).succeeded());
        while bytes_in(&lab.path("dagprof-trace")) == 0 {
            std::thread::sleep(Duration::from_millis(20));
        }
        lab.dagprof("top --interval 300ms --window 500ms").succeeded().stdout
    });
    let (running, ended) = views.split_once("Ended, after ").unwrap();
    assert!(running.matches("Running, after ").count() > 1, "{views}");
    assert_has(running, "steps: a step takes ");
    assert_has(ended, "Complete: ");
    let launches = ended.split_once(" launches").unwrap().0.rsplit(' ').next().unwrap();
    assert!((5..=500).contains(&launches.parse().unwrap()), "each takes over 1 ms: {ended}");
}
