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
