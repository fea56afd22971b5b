//! Steps and blocks of real programs.

use crate::harness::{Lab, assert_has, each, line_of, list};
use serde_json::{Value, json};
use xtask::rocm::Rocm;

#[track_caller]
pub fn assert_parts_add_up(steps: &Value) {
    let parts = steps["parts_ns"].as_object().unwrap().values();
    let (sum, median) = (
        parts.filter_map(Value::as_u64).sum::<u64>(),
        steps["time_ns"]["median"].as_u64().unwrap(),
    );
    assert!(sum.abs_diff(median) <= median / 100, "{steps:#}");
}

#[test]
fn llama_cpp_has_its_layers_as_blocks_and_its_tokens_as_steps() {
    for layers in [8, 5] {
        let lab = Lab::on(Rocm::Debian6);
        xtask::llama::write_model(&lab.path("model.gguf"), layers).unwrap();
        let run = lab
            .trace_with("", "llama-bench".as_ref(), "-m model.gguf -p 64 -n 300 -r 1 -t 1")
            .succeeded();
        let summary = &run.stderr[run.stderr.find("\nProcess ").unwrap()..];
        assert!(summary.lines().count() <= 25, "{summary}");
        assert_has(summary, &format!("nodes runs {layers} times a step"));

        let report = lab.json();
        let steps = &report["steps"];
        assert!(steps["count"].as_u64().unwrap().abs_diff(300) <= 6, "{summary}");
        assert_parts_add_up(steps);
        let graphs = list(&steps["blocks"][0]["graphs"])
            .iter()
            .map(|id| &report["graphs"][id.as_u64().unwrap() as usize]);
        let mut gpus = Vec::from_iter(graphs.clone().map(|graph| graph["gpus"][0].as_u64()));
        gpus.sort_unstable();
        assert_eq!(gpus, [Some(0), Some(1)]);
        let repeats = graphs.clone().map(|graph| graph["blocks"][0]["repeats"].as_u64().unwrap());
        assert_eq!(repeats.sum::<u64>(), u64::from(layers));
        // Debian's build has no lines.
        assert_has(graphs.clone().next().unwrap()["nodes"][0]["caller"].as_str().unwrap(), "ggml_");
    }
}

#[test]
fn the_advice_on_a_layered_graph_is_about_all_its_layers() {
    let lab = Lab::new();
    lab.trace("decode.hip", "").succeeded();
    let (report, text) = (lab.json(), lab.text());
    let (graph, first) = (&report["graphs"][0], &report["findings"][0]);
    assert_eq!(
        (&report["steps"]["count"], each(&graph["blocks"], "repeats")),
        (&json!(40), json!([32]))
    );
    assert_eq!(graph["blocks"][0]["nodes"][1], json!([10, 11, 12, 13, 14, 15, 16, 17, 18]));
    assert_eq!(
        (&first["kind"], &first["source"]["line"]),
        (&json!("slow_kernel"), &json!(line_of("decode.hip", "attention<<<")))
    );
    assert!(first["saves_ns"].as_u64().unwrap().abs_diff(32 * 160_000) < 100_000, "{first}");
    let rows = |text: &str| text.lines().filter(|line| line.contains("  mlp_down  ")).count();
    assert_eq!([rows(&text), rows(&lab.dagprof("report --group-by node").stdout)], [1, 32]);
}

#[test]
fn a_range_of_the_programs_own_can_mark_the_steps() {
    let lab = Lab::new();
    lab.trace("loops.hip", "marked steps 7").succeeded();
    let marked = lab.dagprof("report --step-range batch --format json").succeeded().stdout;
    let marked = &serde_json::from_str::<Value>(&marked).unwrap()["steps"];
    assert_eq!([&lab.json()["steps"]["count"], &marked["count"]], [21, 7]);
    assert_eq!(marked["parts_ns"]["kernels"].as_u64().unwrap().div_ceil(100_000) / 10, 24);
    assert_parts_add_up(marked);
    let wrong = lab.dagprof("report --step-range token");
    assert_eq!(wrong.status.code(), Some(1));
    assert_has(&wrong.stderr, "is marked \"token\". It has \"batch\"");
}

#[test]
fn a_program_without_graphs_learns_whether_one_would_help() {
    let lab = Lab::new();
    let summary = lab.trace("loops.hip", "no_graph planted").succeeded().stderr;
    assert_has(&summary, "Nothing that was seen would stop its capture.");
    let report = lab.json();
    assert_eq!(report["steps"]["count"], 20);
    assert_eq!(report["steps"]["sequence"], "10 × (work, suspect), tiny, hipStreamSynchronize");
    let work =
        list(&report["processes"][0]["outside_graphs"]).iter().find(|own| own["name"] == "work");
    let site = &work.unwrap()["sites"][0];
    assert_eq!(
        (&site["source"]["line"], &site["time_ns"]["count"]),
        (&json!(line_of("loops.hip", "first of a layer")), &json!(200))
    );

    lab.trace("loops.hip", "uncapturable").succeeded();
    let obstacles = lab.json()["steps"]["as_graph"]["obstacles"].to_string();
    for (what, on_its_line) in [
        ("hipMalloc", "hipMalloc(&scratch"),
        ("hipMemcpy", "hipMemcpy(&result"),
        ("the changing grid of work", "count++ % 2"),
    ] {
        assert_has(
            &obstacles,
            &format!("{what} at loops.hip:{}", line_of("loops.hip", on_its_line)),
        );
    }
    assert_has(&obstacles, "work on the default stream");
}
