//! The simulator itself, which the other tests rest on.

use crate::harness::{Lab, assert_has, program};
use crate::truth;

#[test]
fn copies_and_fills_give_the_right_bytes_on_both_releases() {
    for lab in [Lab::new(), Lab::on_hip_6_1(), Lab::new().with("HSA_ENABLE_SDMA=0")] {
        assert_eq!(lab.untraced(&lab.program("memory.hip"), "").succeeded().stdout, "2 GPUs\n");
    }
}

#[test]
fn work_on_both_gpus_is_traced_with_its_times() {
    let lab = Lab::new();
    assert_eq!(lab.trace("memory.hip", "").succeeded().stdout, "2 GPUs\n");
    let (events, ran) = (lab.events(), lab.ran());
    let pairs = truth::pair(events.plain.iter(), &ran);
    for gpu in [0, 1] {
        assert!(pairs.iter().any(|(_, ran)| ran.gpu == gpu && ran.kind == "dma_copy"));
        let (dispatch, _) =
            pairs.iter().find(|(_, ran)| ran.name.contains("tagged") && ran.gpu == gpu).unwrap();
        assert_eq!(dispatch.command.agent, gpu + 1);
    }
}

#[test]
fn a_kernel_without_a_twin_fails_loudly_if_twins_are_required() {
    let lab = Lab::new().with("SIM_GPU_REQUIRE_TWINS=1");
    let run = lab.untraced(&program("memory.hip"), "twinless 1");
    assert!(!run.status.success());
    assert_has(&run.stderr, "the program exports no twin_twinless");
}

#[test]
fn otherwise_it_takes_the_time_of_a_seeded_model() {
    let duration = |seed: u32| {
        let lab = Lab::new().with(&format!("SIM_GPU_SEED={seed}"));
        lab.untraced(&program("memory.hip"), "twinless 1").succeeded();
        let ran = truth::parse(&lab.read("untraced.jsonl"));
        let first = ran.iter().find(|ran| ran.name.contains("twinless")).unwrap();
        first.end - first.start
    };
    let durations = [1, 1, 2].map(duration);
    assert!(durations[0] == durations[1] && durations[0] != durations[2], "{durations:?}");
    assert!(durations.iter().all(|ns| (1960..20_420).contains(ns)), "{durations:?}");
}

#[test]
fn queues_overlap_and_each_keeps_its_order() {
    let lab = Lab::new();
    lab.trace("same_kernel.hip", "seed 1 launches 5").succeeded();
    let kernels: Vec<_> = lab.ran().into_iter().filter(|ran| ran.kind == "kernel").collect();
    let overlaps = |same_queue: bool| {
        let mut pairs = kernels
            .iter()
            .enumerate()
            .flat_map(|(index, one)| kernels[..index].iter().map(move |other| (one, other)));
        pairs.any(|(one, other)| {
            (one.queue == other.queue) == same_queue
                && one.start < other.end
                && other.start < one.end
        })
    };
    assert_eq!((overlaps(false), overlaps(true)), (true, false));
}
