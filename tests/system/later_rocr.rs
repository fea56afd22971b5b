//! What no packaged runtime does yet. `later_rocr.hip` plays it, by upstream's layouts.

use crate::harness::{DMA_COPIES, Lab, assert_has, library, program};
use crate::queues::through_rocr;
use crate::truth;
use std::path::PathBuf;

pub fn later_rocr() -> PathBuf {
    library("later_rocr.hip", "later_rocr", &["-Wl,--no-as-needed", "-lhsa-runtime64"])
}

fn as_later(mode: &str) -> (Lab, String) {
    let flags = format!("--preload {}", later_rocr().display());
    (Lab::new().with(DMA_COPIES).with(&format!("LATER={mode}")), flags)
}

/// Returns the summary. The result must be right.
fn trace_stencil(mode: &str) -> (Lab, String) {
    let (lab, flags) = as_later(mode);
    let run = lab.trace_with(&flags, &program("stencil.hip"), "").succeeded();
    assert_eq!(run.stdout, "cell 5 has reached 47.85 degrees\n");
    (lab, run.stderr)
}

#[test]
fn described_queues_and_batches_of_one_copy_are_traced() {
    let (lab, summary) = trace_stencil("described");
    assert_has(&summary, "Complete: saw 500 of 500 graph dispatches, each with its node.");
    let (events, ran) = (lab.events(), lab.ran());
    let pairs = truth::pair(events.dispatches(), &ran);
    assert!(pairs.iter().any(|(_, ran)| ran.kind == "dma_copy"));
    assert_eq!(lab.read("flags.txt"), "0", "the ring is in host memory");
}

#[test]
fn the_copies_of_a_larger_batch_are_counted_and_given_no_times() {
    let (lab, flags) = as_later("batches");
    let run = lab.trace_with(&flags, &program("reference.hip"), "").succeeded();
    assert_eq!(run.stdout, "sum 606\n");
    assert_has(&run.stderr, "Work that shared its completion signal with other work has no times.");
    let halves = lab.events().plain;
    let sizes_and_times = halves.iter().map(|half| (half.command.bytes, half.timing.measured()));
    assert_eq!(Vec::from_iter(sizes_and_times), [(2, None); 4]);
    assert_eq!(halves[0].command.destination + 2, halves[1].command.destination);
}

#[test]
fn a_queue_that_cannot_be_followed_makes_the_trace_incomplete_and_says_why() {
    for (mode, reason) in [
        ("doorbell", "asked for the address of a queue's doorbell"),
        ("dma", "made a queue for a DMA engine"),
        ("hidden", "a queue that was made in a way that dagprof does not know"),
        ("blind", "HIP launched work that passed no queue that dagprof follows"),
    ] {
        let (_, summary) = trace_stencil(mode);
        assert_has(&summary, "Incomplete: ");
        assert_has(&summary, reason);
    }
}

#[test]
fn so_does_a_plain_kernel_that_nothing_known_carried() {
    for variables in ["", "AMD_DIRECT_DISPATCH=0"] {
        let (lab, flags) = as_later("blind");
        let run = lab.with(variables).trace_with(&flags, &program("registers.hip"), "").succeeded();
        assert_has(&run.stderr, "Incomplete: ");
        assert_has(&run.stderr, "HIP launched work that passed no queue that dagprof follows");
    }
}

#[test]
fn an_extended_dispatch_is_traced_with_its_grid_in_work_items() {
    let lab = Lab::new();
    assert_has(&through_rocr(&lab, "", "extended", 2).stderr, "Complete: ");
    let (events, ran) = (lab.events(), lab.ran());
    let command = truth::pair(events.dispatches(), &ran)[0].0.command;
    assert_eq!(
        (command.grid, command.block, command.group_segment_size),
        ([80, 72, 14], [8, 4, 2], 512)
    );
}

#[test]
fn a_packet_of_an_unknown_format_is_named() {
    let (lab, flags) = as_later("packets");
    let summary = through_rocr(&lab, &flags, "unknown", 1).stderr;
    assert_has(&summary, "Incomplete: ");
    assert_has(&summary, "packets of type 0, format 200, which dagprof does not know");
}

#[test]
fn on_an_unknown_release_of_hip_the_program_runs_untraced() {
    let later = library("later_hip.hip", "later_hip", &["-nogpuinc"]);
    let preloads = format!("LD_PRELOAD=libsim_gpu.so:libdagprof_hip.so:{}", later.display());
    let lab = Lab::new().with(&preloads);
    let run = lab.untraced(&program("same_kernel.hip"), "launches 300").succeeded();
    assert_eq!(run.stdout, "sum 604800\n");
    for said in [run.stderr, lab.text()] {
        assert_has(&said, "HIP 99.1 runs untraced: dagprof knows HIP 6 to 7");
    }
    assert_eq!((&lab.json()["whole"], lab.events().dispatches().count()), (&false.into(), 0));
}
