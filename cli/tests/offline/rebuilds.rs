//! Programs that build graphs without end.

use crate::made_up::{MadeUp, json, origin};
use serde_json::Value;
use trace_log::openmp::{ImplicitTask, Operation, WAITS_KNOWN, kind};
use trace_log::record::{Dependence, OmpEvent};
use zerocopy::IntoBytes;

fn report_of(write: impl FnOnce(&mut MadeUp)) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let mut log = MadeUp::new(folder.path(), &origin(1));
    write(&mut log);
    log.finish();
    json(folder.path(), "report .")
}

fn rebuild(log: &mut MadeUp, kernels: &str) {
    let chain = log.chain(kernels);
    log.launch(&chain, &[2000, 3000]);
    log.destroy(chain);
}

#[test]
fn later_rebuilds_count_for_an_earlier_graph() {
    let report = report_of(|log| (0..3000).for_each(|_| rebuild(log, "load solve")));
    let graphs = report["graphs"].as_array().unwrap();
    assert_eq!(graphs.len(), 100);
    assert_eq!([&graphs[99]["launches"], &graphs[99]["merged_rebuilds"]], [2901, 2900]);
    assert_eq!(graphs[99]["unlisted_execs"], 1901);
    assert_eq!(report["dispatches"]["attributed"], 6000);
    assert_eq!(report["whole"], true);
}

#[test]
fn of_graphs_that_all_differ_the_last_are_left_out_and_counted() {
    let report = report_of(|log| (0..1200).for_each(|step| rebuild(log, &format!("load k{step}"))));
    assert_eq!(report["graphs"].as_array().unwrap().len(), 1000);
    assert_eq!([&report["dispatches"]["seen"], &report["dispatches"]["launch_only"]], [2400, 400]);
    assert!(report["completeness"].to_string().contains("the last 200 are not shown"));
}

#[test]
fn so_are_openmp_regions_whose_tasks_always_differ() {
    let report = report_of(|log| {
        for region in 1..=1200 {
            let mut event = |operation: Operation, id, other, kind, tail: &[u8]| {
                log.time += 10;
                let (time, operation) = (log.time, operation as u8);
                let marks = WAITS_KNOWN;
                log.write(&OmpEvent { time, id, other, site: 0, kind, operation, marks }, tail);
            };
            event(Operation::ParallelBegin, region, 0, 0, &[]);
            let parent = ImplicitTask { region, phase: 0, index: 0 }.id();
            // Each bit of the region's number decides whether a task follows the first.
            for bit in 0..12 {
                let (task, address) = (10_000 + bit, (2 * region + 1) >> bit & 1);
                let kind = if bit == 0 { 0 } else { kind::DEPEND_IN };
                event(Operation::TaskCreate, task, parent, 0, &[]);
                event(Operation::Dependences, task, 0, 0, Dependence { address, kind }.as_bytes());
                event(Operation::TaskSchedule, task, 0, kind::TASK_COMPLETE, &[]);
            }
            event(Operation::ParallelEnd, region, 0, 0, &[]);
        }
    });
    assert_eq!(report["graphs"].as_array().unwrap().len(), 1000);
    assert!(report["completeness"].to_string().contains("the last 200 are not shown"));
}
