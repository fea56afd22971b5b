//! Dropping a log's old events leaves its totals as they were.

use crate::command::{dagprof, tests_folder};
use crate::made_up::{MadeUp, json, origin};
use graph_model::{Age, Durations, Process, Trace, drop_events};
use std::path::Path;
use trace_log::{Bound, Kept, LogReader};

fn totals(process: &Process) -> String {
    let sum = |times: &Durations| (times.count(), times.total(), times.min(), times.max());
    let graphs = process.graphs.iter().map(|graph| {
        let nodes = Vec::from_iter(
            graph.nodes.iter().map(|node| (node.dispatches, node.lost, sum(&node.times))),
        );
        let launches =
            [graph.launches, graph.launch_calls, graph.whole_launches.count, graph.updates];
        let execs = graph.execs.len() as u64 + graph.unlisted_execs;
        let times = [&graph.device_times, &graph.host_times, &graph.whole_launches.times].map(sum);
        (launches, execs, graph.counts, graph.rebuild.as_ref().map(|own| own.of), times, nodes)
    });
    let plain =
        process.plain_work.iter().map(|(label, work)| (label, work.count, sum(&work.times)));
    format!("{:?}\n{:?}\n{:?}", Vec::from_iter(graphs), Vec::from_iter(plain), process.losses)
}

#[test]
fn stored_logs_keep_their_totals_wherever_they_are_cut() {
    for name in
        "cuda cuda_killed cuda_nested hip hip_copies hip_rebuilt hip_sampled hip_updated killed"
            .split(' ')
    {
        let open = || {
            Trace::open(&tests_folder().join("released").join(name)).unwrap().processes.remove(0)
        };
        let expected = totals(&open().read(&mut ()).unwrap());
        let (mut times, mut logs) = (Vec::new(), open());
        let log = std::slice::from_ref(&*logs.only_log().unwrap());
        let mut merge = trace_log::Merge::new(log);
        while let Some(entry) = merge.next_entry().unwrap() {
            times.push(entry.time);
        }
        for seed in 0..16 {
            let (mut logs, mut random) = (open(), fastrand::Rng::with_seed(seed));
            let mut cuts = random.choose_multiple(times.iter().copied(), 6);
            cuts.sort_unstable();
            for &time in &cuts {
                let log = logs.only_log().unwrap();
                drop_events(log, Age::BeforeTime(time))
                    .unwrap()
                    .into_iter()
                    .for_each(|kept| log.continue_from(kept));
            }
            let process = logs.read(&mut ()).unwrap();
            assert_eq!(
                (totals(&process), process.dropped_until),
                (expected.clone(), cuts.last().copied()),
                "{name}, seed {seed}"
            );
        }
    }
}

#[test]
fn logs_whose_work_does_not_name_its_launch_are_refused() {
    for (name, reason) in
        [("hip_deferred", "AMD_DIRECT_DISPATCH=0"), ("cuda_loop", "conditional node")]
    {
        let mut trace = Trace::open(&tests_folder().join("released").join(name)).unwrap();
        let error =
            drop_events(trace.processes[0].only_log().unwrap(), Age::BeforeTime(u64::MAX)).err();
        assert!(error.unwrap().to_string().contains(reason));
    }
}

fn trim(log: &Path, bound: Bound) {
    let reader = LogReader::open(log).unwrap();
    let kept = drop_events(&reader, Age::BeforeBytes(bound.of_events()[0])).unwrap();
    kept.inspect(|kept| _ = kept.store(log).unwrap());
}

/// Gives the log's path. Its graph is built anew for each launch.
fn rebuilding(folder: &Path, launches: u32, trims: bool) -> std::path::PathBuf {
    let bound = Bound::new(1 << 20).unwrap();
    let mut log = MadeUp::within(folder, &origin(1), Some(bound));
    for launch in 0..launches {
        let chain = log.chain("first second");
        log.launch(&chain, &[1000, 2000]);
        log.destroy(chain);
        if trims && launch % 200 == 0 {
            trim(&log.path(), bound);
        }
    }
    let path = log.path();
    log.finish();
    path
}

#[test]
fn graphs_that_are_built_anew_do_not_outgrow_the_bound() {
    let folder = tempfile::tempdir().unwrap();
    let log = rebuilding(folder.path(), 5000, true);
    let size = |path: &Path| path.metadata().unwrap().len();
    assert!(size(&log) + size(&Kept::path(&log)) <= 1 << 20);
    let report = json(folder.path(), "report .");
    assert_eq!(
        (&report["dispatches"]["attributed"], &report["whole"]),
        (&10_000.into(), &true.into())
    );

    // Whoever copies or damages only one of the two files is told.
    let mut bytes = std::fs::read(Kept::path(&log)).unwrap();
    bytes[100] ^= 1;
    std::fs::write(Kept::path(&log), bytes).unwrap();
    assert_eq!(json(folder.path(), "report .")["whole"], false);
    std::fs::remove_file(Kept::path(&log)).unwrap();
    assert_eq!(json(folder.path(), "report .")["whole"], false);
}

#[test]
fn a_bounded_log_that_nobody_trims_counts_what_it_loses() {
    let folder = tempfile::tempdir().unwrap();
    assert!(rebuilding(folder.path(), 2000, false).metadata().unwrap().len() <= 1 << 20);
    assert!(json(folder.path(), "report .")["processes"][0]["lost_records"].as_u64() > Some(0));
}

#[test]
fn a_size_is_read_as_people_write_it() {
    for (size, complaint) in [("lots", "as in 500M"), ("10k", "the least is 256")] {
        let run = dagprof(&tests_folder(), &format!("--keep {size} -- true"));
        assert!(run.status == Some(2) && run.stderr.contains(complaint), "{}", run.stderr);
    }
}
