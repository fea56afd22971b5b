//! Finding the loop in made-up logs, and dividing its time.

use crate::command::{dagprof, printed, tests_folder};
use crate::made_up::{MadeUp, json, origin, report_of};
use graph_model::Origin;
use serde_json::{Value, json};

fn kinds(report: &Value) -> Value {
    report["findings"].as_array().unwrap().iter().map(|own| own["kind"].clone()).collect()
}

#[test]
fn a_step_is_the_token_and_not_the_layer_however_long_the_run() {
    // The longer run is more than one batch.
    for tokens in [40, 2200] {
        let (report, _) = report_of(|log| {
            (0..300).for_each(|_| log.run("load", 9000));
            for _ in 0..tokens {
                log.run("embed", 6000);
                (0..16).for_each(|_| {
                    ["attention", "mlp"].into_iter().for_each(|name| log.run(name, 20_000))
                });
                log.run("logits", 10_000);
            }
        });
        let steps = &report["steps"];
        assert_eq!(
            [&steps["count"], &steps["time_ns"]["min"], &steps["time_ns"]["max"]],
            [tokens, 690_000, 690_000]
        );
        assert_eq!([&steps["parts_ns"]["kernels"], &steps["parts_ns"]["host"]], [656_000, 34_000]);
        assert_eq!(steps["sequence"], "embed, 16 × (attention, mlp), logits");
    }
}

/// As in transformers' `generate`, where PyTorch picks a kernel by whether the length is even.
#[test]
fn kernels_that_take_turns_do_not_make_two_tokens_a_step() {
    let (report, _) = report_of(|log| {
        for token in 0..100 {
            log.run(["even", "odd"][token % 2], 6000);
            log.wait();
            log.run("embed", 6000);
            (0..8).for_each(|_| log.run("layer", 20_000));
            log.run("logits", 10_000);
            log.wait();
        }
    });
    assert_eq!(report["steps"]["count"], 100);
}

#[test]
fn one_long_gap_is_named_and_fusing_does_not_claim_it() {
    let (report, text) = report_of(|log| {
        for _ in 0..20 {
            for name in ["a", "b", "c", "planned", "d", "e"] {
                log.time += if name == "planned" { 100_000 } else { 0 };
                log.run(name, 2000);
            }
            log.wait();
        }
    });
    let saving = |kind| {
        let all = report["findings"].as_array().unwrap();
        &all.iter().find(|own| own["kind"] == kind).unwrap()["saves_ns"]
    };
    assert_eq!([saving("no_graph"), saving("tiny_kernels")], [100_000, 4 * 1000 + 4000 + 5 * 2000]);
    assert!(text.contains("from a on, and mostly before planned."), "{text}");
}

#[test]
fn a_checkpoint_makes_a_slow_step_and_the_first_steps_are_the_warm_up() {
    let (report, text) = report_of(|log| {
        let chain = log.chain("solve ncclAllReduce");
        for step in 0..600 {
            log.launch(&chain, &[if step < 2 { 900_000 } else { 100_000 }, 20_000]);
            if step % 100 == 50 {
                log.run("checkpoint", 400_000);
            }
        }
    });
    let steps = &report["steps"];
    assert_eq!(
        [&steps["count"], &steps["warm_up_ns"]["count"], &steps["slow"]["count"]],
        [600, 2, 6]
    );
    let parts = ["kernels", "collectives", "gaps", "host"].map(|part| &steps["parts_ns"][part]);
    assert_eq!(parts, [100_000, 20_000, 100, 1100]);
    assert!(
        text.contains(
            "Step 50 took 522 us: 400 us more in kernels, in checkpoint, which ran 1 time more."
        ),
        "{text}"
    );
}

#[test]
fn work_in_a_random_order_has_no_steps() {
    for (seed, names) in (0..).zip([2, 3, 5, 30].repeat(3)) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (report, _) = report_of(|log| {
            (0..600).for_each(|_| log.run(&format!("k{}", random.u8(..names)), 9000))
        });
        assert_eq!(report["steps"], Value::Null, "seed {seed}");
    }
}

#[test]
fn graphs_that_are_built_anew_and_kernels_that_recur_inside_a_step_are_one_loop() {
    let (report, _) = report_of(|log| {
        for _ in 0..150 {
            let chain = log.chain("first second");
            log.launch(&chain, &[10_000, 10_000]);
            log.destroy(chain);
        }
    });
    assert_eq!(report["steps"]["count"], 150);
    let (report, _) = report_of(|log| {
        "aabb".repeat(50).chars().for_each(|name| log.run(&name.to_string(), 9000))
    });
    assert_eq!([&report["steps"]["count"], &report["steps"]["time_ns"]["max"]], [50, 40_000]);
}

#[test]
fn a_window_has_only_its_own_work() {
    let folder = tempfile::tempdir().unwrap();
    let mut log = MadeUp::new(folder.path(), &origin(1));
    let chain = log.chain("solve");
    for step in 0..100 {
        log.time = 1000 + step * 1_000_000 + 500_000;
        log.launch(&chain, &[if step < 50 { 10_000 } else { 30_000 }]);
        log.run("check", 6000);
    }
    log.finish();
    for (flags, count, median) in
        [("--from 10ms --to 0.03", 20, 10_000), ("--from -19.9ms", 20, 30_000)]
    {
        let report = json(folder.path(), &format!("report . {flags}"));
        let counts = [
            &report["steps"]["count"],
            &report["graphs"][0]["launches"],
            &report["processes"][0]["outside_graphs"][0]["count"],
        ];
        assert_eq!(counts, [count; 3], "{flags}");
        assert_eq!(report["graphs"][0]["nodes"][0]["time_ns"]["median"], median);
    }
    for (flags, complaint) in [
        ("--from 2m", "is past the trace's end, at 0.100 s"),
        ("--from 20ms --to 10ms", "must be before --to"),
        ("--to soon", "as in 90, 1.5s"),
    ] {
        let said = dagprof(folder.path(), &format!("report . {flags}")).stderr;
        assert!(said.contains(complaint), "{said}");
    }
}

#[test]
fn the_rank_that_is_late_in_host_code_is_not_one_that_waits_in_a_collective() {
    for lateness in [300_000, 0] {
        let folder = tempfile::tempdir().unwrap();
        for rank in 0..4 {
            let mut log =
                MadeUp::new(folder.path(), &Origin { rank: Some(rank), pid: rank, ..origin(1) });
            let (chain, own) =
                (log.chain("solve ncclAllReduce"), if rank == 2 { lateness } else { 0 });
            for _ in 0..20 {
                log.time += u64::from(own);
                log.launch(&chain, &[100_000, 10_000 + lateness - own]);
            }
            log.finish();
        }
        let report = json(folder.path(), "report .");
        let late =
            report["findings"].as_array().unwrap().iter().find(|own| own["kind"] == "late_rank");
        assert_eq!(
            late.map(|own| &own["saves_ns"]),
            (lateness > 0).then_some(&json!(lateness)),
            "{}",
            kinds(&report)
        );
        assert!(
            late.is_none_or(|own| own["evidence"].as_str().unwrap().starts_with("Rank 2 is late"))
        );
    }
}

#[test]
fn on_an_h100_the_steps_that_were_timed_by_node_are_counted_and_not_timed() {
    let steps = &json(&tests_folder().join("released"), "report cuda_edge")["steps"];
    let parts = steps["parts_ns"].as_object().unwrap().values().filter_map(Value::as_u64);
    let median = steps["time_ns"]["median"].as_u64().unwrap();
    assert!(parts.sum::<u64>().abs_diff(median) <= median / 100, "{steps:#}");
    assert_eq!([&steps["count"], &steps["parts_ns"]["whole_launches"]], [400, 0]);
    assert!(steps["time_ns"]["count"].as_u64() < Some(390), "{steps:#}");
}

/// The log is of `tests/gpu/decode.py --layers 8 --steps 1000`, which itself gave 1,130 us as a step's mean.
#[test]
fn on_an_h100_a_llama_has_its_tokens_its_layers_and_their_modules() {
    let report = json(&tests_folder().join("released"), "report cuda_pytorch");
    let (steps, graph) = (&report["steps"], &report["graphs"][0]);
    assert_eq!([&steps["count"], &graph["launches"]], [1054, 1054]);
    let parts = steps["parts_ns"].as_object().unwrap().values().filter_map(Value::as_u64);
    let median = steps["time_ns"]["median"].as_u64().unwrap();
    assert!(parts.sum::<u64>().abs_diff(median) <= median / 100, "{steps:#}");
    assert!(median.abs_diff(1_130_000) <= median / 50, "{median}");

    let layers = graph["blocks"][0]["nodes"].as_array().unwrap();
    assert_eq!(layers.len(), 8);
    for (number, layer) in layers.iter().enumerate() {
        let ids = layer.as_array().unwrap().iter().map(|id| id.as_u64().unwrap() as usize);
        let nodes = Vec::from_iter(ids.map(|id| &graph["nodes"][id]));
        let module = format!("model.layers.{number}.mlp.gate_proj");
        let gate = nodes.iter().find(|node| node["module"] == module).expect(&module);
        assert_eq!(
            json!([nodes.len(), gate["op"], gate["input_shapes"], gate["source"]["line"]]),
            json!([43, "aten::mm", [[1, 2048], [2048, 8192]], 29])
        );
    }
}

#[test]
fn a_diff_compares_steps_and_blocks() {
    let folder = tempfile::tempdir().unwrap();
    for (side, layers) in [("old", 8), ("new", 10)] {
        let mut log = MadeUp::new(&folder.path().join(side), &origin(1));
        let chain = log.chain(&format!("{}logits", "norm attention mlp ".repeat(layers)));
        (0..30).for_each(|_| log.launch(&chain, &vec![10_000; 3 * layers + 1]));
        log.finish();
    }
    let diff = json(folder.path(), "diff old new");
    assert_eq!(diff["steps"]["parts_ns"]["kernels"], json!([250_000, 310_000]));
    assert_eq!(diff["steps"]["time"]["trend"], "slower");
    assert_eq!(diff["graphs"][0]["blocks"][0]["repeats"], json!([8, 10]));
    let text = printed(folder.path(), "diff old new");
    assert!(
        text.contains(
            "30 steps, from 254 us to 314 us (+23.9%, medians): slower. By part: +60.0 us kernels."
        ),
        "{text}"
    );
}
