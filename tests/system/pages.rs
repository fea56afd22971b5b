//! The HTML report in Chromium, and DOT in Graphviz.

use crate::harness::{Finished, Lab, assert_has, built, program};
use serde_json::Value;
use xtask::packages::GRAPHVIZ;

/// The scenarios in `tests/pages` assert for themselves.
pub fn drive(lab: &Lab, scenario: &str) {
    let scenario = xtask::workspace::root().join("tests/pages").join(scenario);
    Finished::of(&mut xtask::browser::open(&lab.path("page.html"), &scenario).unwrap()).succeeded();
}

#[test]
fn selecting_in_one_view_selects_in_the_others() {
    let lab = Lab::new();
    lab.trace("decode.hip", "").succeeded();
    lab.dagprof("report --format html -o page.html").succeeded();
    drive(&lab, "linked_views.js");
}

#[test]
fn a_layered_graph_has_its_advice_its_totals_and_its_addresses() {
    let lab = Lab::new();
    lab.trace("decode.hip", "").succeeded();
    lab.dagprof("report --format html --group-by source -o page.html").succeeded();
    drive(&lab, "layers.js");
}

#[test]
fn the_page_of_llama_cpp_shows_whole_steps_and_legible_names() {
    let lab = Lab::on(xtask::rocm::Rocm::Debian6);
    xtask::llama::write_model(&lab.path("model.gguf"), 8).unwrap();
    lab.trace_with("", "llama-bench".as_ref(), "-m model.gguf -p 0 -n 40 -r 1 -t 1").succeeded();
    lab.dagprof("report --format html -o page.html").succeeded();
    drive(&lab, "llama.js");
}

#[test]
fn what_the_answers_mention_can_be_opened() {
    for (arguments, scenario) in
        [("branches count 16", "queue_waits.js"), ("slow", "slow_launch.js")]
    {
        let lab = Lab::new();
        lab.trace("questions.hip", arguments).succeeded();
        lab.dagprof("report --format html -o page.html").succeeded();
        drive(&lab, scenario);
    }
}

#[test]
fn a_killed_run_marks_what_was_in_flight() {
    let (lab, killed) = (Lab::new(), xtask::workspace::root().join("cli/tests/released/killed"));
    lab.dagprof(&format!("report {} --format html -o page.html", killed.display())).succeeded();
    drive(&lab, "killed.js");
}

#[test]
fn a_diff_of_several_graphs_opens_on_the_one_that_changed() {
    let lab = Lab::new();
    for (folder, state) in [("old", "mended"), ("new", "planted")] {
        let arguments = format!("one_slow_layer {state}");
        lab.trace_with(&format!("-d {folder}"), &program("loops.hip"), &arguments).succeeded();
    }
    lab.dagprof("diff old new --format html -o page.html").succeeded();
    drive(&lab, "several_graphs.js");
}

#[test]
fn the_page_of_a_diff_marks_the_changes() {
    let lab = Lab::new();
    crate::diffs::trace(&lab, "old", "chain nodes 20");
    crate::diffs::trace(&lab, "new", "chain nodes 20 slower 9 insert 2");
    lab.dagprof("diff old new --format html -o page.html").succeeded();
    drive(&lab, "diff.js");
}

#[test]
fn a_graph_without_times_has_a_page_too() {
    let lab = Lab::new();
    lab.trace("diamond.cpp", "").succeeded();
    lab.dagprof("report --format html -o page.html").succeeded();
    drive(&lab, "untimed.js");
}

const HOSTILE_NAME: &str = r#"</script><img onerror="alert(1)" src=x>\N&lt;"];"#;

#[test]
fn a_name_that_looks_like_markup_stays_text() {
    let lab = Lab::new();
    let mut dagprof = lab.command(built("dagprof"));
    Finished::of(dagprof.arg("--").arg(program("named_kernel.hip")).arg(HOSTILE_NAME)).succeeded();
    assert_eq!(lab.json()["graphs"][0]["nodes"][0]["name"], HOSTILE_NAME);
    lab.dagprof("report --format html -o page.html").succeeded();
    drive(&lab, "markup.js");

    lab.dagprof("report --format dot -o graph.dot").succeeded();
    assert!(texts_drawn(&lab).contains(&format!("0 {HOSTILE_NAME}")));
}

fn texts_drawn(lab: &Lab) -> Vec<String> {
    let drawn =
        Finished::of(lab.command(GRAPHVIZ.on_path().unwrap()).args(["-Tjson", "graph.dot"]))
            .succeeded();
    assert_eq!(drawn.stderr, "");
    let drawing: Value = serde_json::from_str(&drawn.stdout).unwrap();
    let strokes = crate::harness::list(&drawing["objects"])
        .iter()
        .flat_map(|object| crate::harness::list(&object["_ldraw_"]));
    strokes.filter_map(|stroke| Some(stroke["text"].as_str()?.into())).collect()
}

#[test]
fn graphviz_draws_the_nodes_and_the_critical_path() {
    let lab = Lab::new();
    lab.trace("stencil.hip", "").succeeded();
    lab.dagprof("report --format dot -o graph.dot").succeeded();
    assert_has(&texts_drawn(&lab).join("|"), "|1 interior|stencil.hip:59|40.0 us, 83%|");
    let dot = lab.read("graph.dot");
    let thick = dot
        .lines()
        .filter(|line| line.contains("penwidth"))
        .filter_map(|line| line.trim().split(" [").next());
    assert_eq!(Vec::from_iter(thick), ["g0_0", "g0_1", "g0_4", "g0_0 -> g0_1", "g0_1 -> g0_4"]);
}
