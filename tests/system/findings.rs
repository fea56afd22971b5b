//! Each kind of finding, in a program that plants it and in a twin without it. `cargo xtask bench
//! advice` compares their times.

use crate::harness::{Lab, each, line_of, list};
use crate::jobs::{launch, open_mpi};
use serde_json::Value;

/// On a busy machine the host really is late at times, and the report then says so.
const TRIES: usize = 6;

fn findings(kind: &str, state: &str) -> Value {
    let (lab, arguments) = (Lab::new().with("SIM_GPU_BYTES_PER_NS=1"), format!("{kind} {state}"));
    match kind {
        "late_rank" => launch(open_mpi(&lab), "-d dagprof-trace", "loops.hip", &arguments),
        _ => lab.trace("loops.hip", &arguments),
    }
    .succeeded();
    lab.json()["findings"].take()
}

fn check(kind: &str, on_its_line: &str) {
    let is_first = |planted: &Value| planted[0]["kind"] == kind;
    let mut tries = std::iter::repeat_with(|| findings(kind, "planted"));
    let planted = tries.by_ref().take(TRIES).find(is_first).or_else(|| tries.next()).unwrap();
    assert_eq!(planted[0]["kind"], kind, "{planted:#}");
    assert_eq!(planted[0]["source"]["line"], line_of("loops.hip", on_its_line), "{planted:#}");
    assert!(list(&planted).iter().all(|own| own["share"].as_f64() >= Some(0.0099)), "{planted:#}");
    let has_it = || list(&each(&findings(kind, "mended"), "kind")).contains(&kind.into());
    assert!(!(0..TRIES).all(|_| has_it()), "{:#}", findings(kind, "mended"));
}

macro_rules! kinds {
    ($($kind:ident: $on_its_line:literal,)*) => {$(
        #[test]
        fn $kind() {
            check(stringify!($kind), $on_its_line);
        }
    )*};
}

kinds! {
    slow_node: "the slow node",
    slow_kernel: "the slow kernel",
    needless_edge: "work<<<4",
    tiny_kernels: "the tiny kernel",
    host_node: "hipLaunchHostFunc",
    rebuild: "work<<<1, 64, 0, on",
    needless_update: "hipGraphExecUpdate(",
    host_bound_loop: "the late launch",
    blocking_copy: "hipMemcpyWithStream",
    blocking_wait: "the needless wait",
    idle_gpu: "static void launch(",
    no_graph: "the first of a layer",
    serial_copy: "the long copy",
    late_rank: "static void launch(",
}
