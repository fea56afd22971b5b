//! The labels that PyTorch gives nodes. It runs on the CPU, and its operators call a real HIP.

use crate::exported::csv;
use crate::harness::{Finished, Lab, assert_has, each, line_of, list, source};
use crate::python::lab_for_python;
use serde_json::json;
use std::fs;
use xtask::packages::PYTORCH;

const MODEL: &str = "pytorch_model.py";

fn trace(lab: &Lab, flags: &str, arguments: &str) -> Finished {
    lab.trace_with(flags, &PYTORCH.path("bin/python"), arguments).succeeded()
}

#[test]
fn each_node_has_its_module_operator_and_shapes() {
    let (lab, arguments) = (lab_for_python(), format!("{} eager", source(MODEL).display()));
    let untraced = lab.untraced(&PYTORCH.path("bin/python"), &arguments).succeeded();
    assert_eq!(trace(&lab, "", &arguments).stdout, untraced.stdout);
    let report = lab.json();
    let nodes = &report["graphs"][0]["nodes"];
    let in_layer = |layer| {
        ["up_proj", "Sigmoid", "down_proj", "down_proj"].map(|own| format!("layers.{layer}.{own}"))
    };
    assert_eq!(
        each(nodes, "module"),
        json!([&in_layer(0)[..], &in_layer(1), &["Model".into()]].concat())
    );
    let operators = ["aten::mm", "aten::sigmoid", "aten::addmm", "aten::addmm"];
    assert_eq!(each(nodes, "op"), json!([&operators[..], &operators, &["aten::cat"]].concat()));
    assert_eq!(nodes[0]["input_shapes"], json!([[2, 16], [16, 64]]));
    assert_eq!(nodes[2]["input_shapes"], json!([[16], [2, 64], [64, 16]]));
    assert_eq!(nodes[8]["input_shapes"], json!([[2, 16], [1, 16]]));
    assert_eq!(nodes[0]["input_types"], json!(["bfloat16", "bfloat16"]));
    for node in list(nodes) {
        assert_eq!(node["ranges"], json!(["decode"]));
        let lines = each(&node["stack"], "line");
        assert!(list(&lines).contains(&json!(line_of(MODEL, "# the user's line"))), "{node}");
    }

    // One product took two nodes.
    let both_ns: u64 =
        [2, 3].map(|id| nodes[id]["time_ns"]["median"].as_u64().unwrap()).iter().sum();
    assert_eq!(nodes[2]["derived"]["flops_per_s"], 2.0 * 2.0 * 64.0 * 16.0 * 1e9 / both_ns as f64);
    assert_eq!(nodes[2]["derived"]["bytes"], 2.0 * (16.0 + 128.0 + 1024.0 + 32.0));
    assert!(nodes[1].get("derived").is_none());

    let rows = |by| {
        let text = lab.dagprof(&format!("report --group-by {by}")).succeeded().stdout;
        assert_has(&text, "* Derived from the operators' shapes, not measured.");
        let table = text.lines().skip_while(|line| !line.contains("a launch  ")).skip(1);
        let row = |line: &str| {
            let (name, rest) = line.trim_start().split_once("  ")?;
            let indent = line.len() - line.trim_start().len();
            Some((
                indent / 2 - 1,
                name.to_owned(),
                rest.split_whitespace().next()?.parse::<u32>().ok()?,
            ))
        };
        Vec::from_iter(table.map_while(row))
    };
    let modules = rows("module");
    assert_eq!((modules.len(), &modules[0]), (10, &(0, "layers".into(), 8)), "{modules:?}");
    let slowest = (2, format!("{}.down_proj", modules[1].1), 2);
    assert_eq!((modules[1].0, modules[1].2, &modules[2]), (1, 4, &slowest));
    let shapes = "bfloat16[16], bfloat16[2, 64], bfloat16[64, 16]";
    assert_eq!(rows("op")[..2], [(0, "aten::addmm".into(), 4), (1, shapes.into(), 4)]);
}

#[test]
fn a_compiled_model_is_not_compiled_again_and_its_operators_can_be_ranges() {
    let (lab, arguments) = (lab_for_python(), format!("{} compiled", source(MODEL).display()));
    assert_eq!(trace(&lab, "--pytorch-trace -o out -f csv", &arguments).stdout, "1\n");
    assert_eq!(each(&lab.json()["graphs"][0]["nodes"], "op"), json!(["aten::sigmoid"]));
    let ranges = csv(&lab, "out_marker_api_trace.csv");
    assert!(ranges.iter().filter(|range| range["Function"] == "aten::addmm").count() >= 2);
}

#[test]
fn a_kernel_of_generated_code_has_the_operators_that_it_stands_for() {
    let (lab, name) = (lab_for_python(), format!("cab{}", "c".repeat(49)));
    let generated = "def call(kernel):
    # Topologically Sorted Source Nodes: [silu, mul], Original ATen: [aten.silu, aten.mul]
    stream = 0
    kernel.run(stream)
    kernel.run(stream)
";
    fs::create_dir(lab.path("ab")).unwrap();
    fs::write(lab.path(&format!("ab/{name}.py")), generated).unwrap();
    fs::copy(source("hip_by_ctypes.py"), lab.path("hip_by_ctypes.py")).unwrap();
    let program = format!(
        "from ab.{name} import call
from hip_by_ctypes import Gpu
gpu = Gpu()
gpu.run = lambda _: gpu.fill()
with gpu.capture():
    call(gpu)
gpu.replay()
"
    );
    fs::write(lab.path("main.py"), program).unwrap();
    trace(&lab, "", "main.py");
    let report = lab.json();
    let nodes = &report["graphs"][0]["nodes"];
    assert_eq!(each(nodes, "op"), json!(["aten::silu, aten::mul", null]));
    assert_eq!(nodes[0]["attributes"]["source nodes"], "silu, mul");
    assert_has(nodes[1]["attributes"]["generated at"].as_str().unwrap(), &format!("{name}.py:5"));
}

#[test]
fn torchrun_with_two_workers_is_one_run_with_two_ranks() {
    // As in a Slurm step, whose one task is the launcher.
    let lab = lab_for_python().with("SLURM_PROCID=0 SLURM_NTASKS=1");
    let launcher = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1";
    let said =
        trace(&lab, "", &format!("{launcher} {} here", source("python_stacks.py").display()))
            .stderr;
    assert_has(&said, "Ranks 0, 1");
    let report = lab.json();
    assert_eq!(
        (each(&report["processes"], "rank"), &report["whole"]),
        (json!([0, 1]), &json!(true))
    );
    assert_eq!(report["job"][0]["launches"], 6);
}
