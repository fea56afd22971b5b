//! The way onto a queue: full rings, many producers, and each way to write to one.

use crate::harness::{Finished, Lab, assert_has, list, program, seeds};
use crate::replays::replacement;
use crate::truth;
use graph_model::Attribution;
use xtask::rocm::Rocm;

/// `DISPATCHES` asks for more than the usual number.
#[test]
fn chains_of_any_length_run_with_the_host_far_ahead() {
    let total: u64 = std::env::var("DISPATCHES").map_or(100_000, |count| count.parse().unwrap());
    for (nodes, detail) in [(100, "nodes"), (1000, "nodes"), (10_000, "nodes"), (1000, "sample:2")]
    {
        let (lab, launches) = (Lab::new().with("SIM_GPU_RECORD=/dev/null"), total / nodes);
        let arguments = format!("chain nodes {nodes} launches {launches}");
        lab.trace_with(&format!("--graph-detail {detail}"), &program("questions.hip"), &arguments)
            .succeeded();
        let (report, timed) = (lab.json(), if detail == "nodes" { launches } else { launches / 2 });
        assert_eq!(report["whole"], true, "{}", report["completeness"]);
        assert_eq!(report["dispatches"]["attributed"], timed * nodes);
        // Each of seven nodes in a row takes its own time.
        for (id, node) in (0..).zip(list(&report["graphs"][0]["nodes"])) {
            let times = ["min", "max"].map(|figure| node["time_ns"][figure].as_u64().unwrap());
            assert!(times.iter().all(|ns| ns.abs_diff(5000 + 500 * (id % 7)) < 100), "{node}");
            assert_eq!(node["dispatches"], timed);
        }
    }
}

fn check_rings(rocm: Rocm) {
    // Untraced, HIP 6.4 crashes on a branching graph with fewer than four.
    let hardware_queues = if rocm == Rocm::Debian6 { &[4, 8][..] } else { &[1, 2, 4] };
    for seed in seeds(6) {
        let mut random = fastrand::Rng::with_seed(seed.into());
        let mut pick = |values: &[u32]| *random.choice(values).unwrap();
        let variables = format!(
            "ROC_AQL_QUEUE_SIZE={} GPU_MAX_HW_QUEUES={} DEBUG_HIP_GRAPH_BATCH_SIZE={}",
            pick(&[512, 1024, 4096]),
            pick(hardware_queues),
            pick(&[255, 256, 257])
        );
        let lab = Lab::on(rocm).with(&variables);
        let run = lab.trace("rings.hip", &format!("seed {seed}"));
        assert!(run.status.success(), "seed {seed}, {variables}: {run:?}");
        let count = run.stdout.trim();
        assert_has(&run.stderr, &format!("Complete: saw {count} of {count} graph dispatches"));
        let (events, ran) = (lab.events(), lab.ran());
        for (dispatch, ran) in truth::pair(events.dispatches(), &ran) {
            let expected = match ran.tag {
                64_000 => Attribution::NotFromGraph,
                node => Attribution::Exact(node as u32),
            };
            assert_eq!(dispatch.attribution, expected, "seed {seed}, {variables}");
        }
    }
}

#[test]
fn threads_streams_batches_and_wraps_on_the_pinned_release() {
    check_rings(Rocm::Pinned);
}

#[test]
fn threads_streams_batches_and_wraps_on_debians_hip_6() {
    check_rings(Rocm::Debian6);
}

#[test]
fn threads_streams_batches_and_wraps_on_debians_hip_7() {
    check_rings(Rocm::Debian7);
}

/// The program must run as many dispatches as it does untraced.
pub fn through_rocr(lab: &Lab, flags: &str, case: &str, count: usize) -> Finished {
    let arguments = format!("{} {case}", replacement());
    let run = lab.trace_with(flags, &program("rocr_queues.hip"), &arguments).succeeded();
    assert_eq!(run.stdout, format!("{count}\n"), "{case}");
    run
}

#[test]
fn each_way_to_make_and_write_a_queue_is_traced() {
    for (case, count) in [("cooperative", 4), ("store", 192), ("swap", 192), ("unrung", 1)] {
        let lab = Lab::new();
        assert_has(&through_rocr(&lab, "", case, count).stderr, "Complete: ");
        assert_eq!(truth::pair(lab.events().dispatches(), &lab.ran()).len(), count, "{case}");
    }
}

#[test]
fn what_cannot_be_traced_without_harm_runs_on_and_is_named() {
    for (case, count, seen, reason) in [
        ("bypass", 192, 96, "Packets reached a queue past ROCr's functions"),
        ("shared", 4, 4, "Work that shared its completion signal with other work has no times."),
    ] {
        let lab = Lab::new();
        let summary = through_rocr(&lab, "", case, count).stderr;
        assert_has(&summary, "Incomplete: ");
        assert_has(&summary, reason);
        assert_eq!(lab.events().plain.len(), seen);
    }
}

/// Debian's ROCr 7 says at its end how many signals were not destroyed.
#[test]
fn the_collector_destroys_its_signals() {
    let [untraced, traced] = ["", ":libdagprof_hip.so"].map(|collector| {
        let lab = Lab::on(Rocm::Debian7).with(&format!("LD_PRELOAD=libsim_gpu.so{collector}"));
        let mut command = lab.command(lab.program("rocr_queues.hip"));
        command.args([&replacement(), "extended"]).output().unwrap()
    });
    assert_eq!((&traced, &*untraced.stdout), (&untraced, &b"2\n"[..]));
}

/// HIP 7 crashes if its exit overtakes the handlers of its last commands, which a busy machine
/// makes likely.
#[test]
fn a_short_program_on_hip_7_ends_normally_beside_others() {
    let run_many = || {
        let lab = Lab::on(Rocm::Debian7).with("LD_PRELOAD=libsim_gpu.so:libdagprof_hip.so");
        (0..10).for_each(|_| _ = lab.untraced(&lab.program("questions.hip"), "short").succeeded());
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(run_many)));
}
