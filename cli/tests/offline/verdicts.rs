//! A verdict does not depend on the order in which records were written.

use crate::made_up::{MadeUp, json, origin};
use trace_log::record::Completed;

#[test]
fn waiting_for_earlier_work_on_the_stream_is_not_host_bound() {
    for is_logged_late in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let mut log = MadeUp::new(folder.path(), &origin(1));
        let chain = log.chain("solve");
        for _ in 0..10 {
            let earlier =
                Completed { id: log.submit("long"), start: log.time, end: log.time + 900_000 };
            if is_logged_late {
                log.launch_after(901_000, &chain, &[50_000], |_| {});
                log.write(&earlier, &[]);
            } else {
                log.launch_after(901_000, &chain, &[50_000], |log| log.write(&earlier, &[]));
            }
        }
        log.finish();
        let graph = &json(folder.path(), "report .")["graphs"][0];
        assert_eq!(graph["verdict"], "kernel-bound", "late: {is_logged_late}");
        assert_eq!(graph["later_launches_ns"]["delay"]["max"], 1000);
    }
}

#[test]
fn no_run_that_keeps_the_gpu_busy_is_host_bound() {
    for seed in 0..40 {
        let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut log = MadeUp::new(folder.path(), &origin(1));
        let (chain, streams, is_ahead) = (log.chain("load solve"), random.u32(1..4), random.bool());
        let (mut call, mut free, mut busy) = (log.time, log.time, 0);
        let start = log.time;
        for launch in 0..40 {
            // Most launches are short, and then wait longer for the host than they run.
            let ns = if launch % 4 == 3 { 900_000 } else { random.u32(500..2000) };
            (log.stream, log.time) = (launch % streams, if is_ahead { call } else { free });
            log.launch_after(free - log.time + 8000, &chain, &[ns, ns], |_| {});
            (call, free, busy) = (call + 1000, log.time, busy + 2 * u64::from(ns));
        }
        log.finish();
        assert!(busy * 10 > (free - start) * 9);
        assert_eq!(
            json(folder.path(), "report .")["graphs"][0]["verdict"],
            "kernel-bound",
            "seed {seed}"
        );
    }
}
