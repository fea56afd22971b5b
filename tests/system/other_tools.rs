//! Another tool of ROCr's in the same process.

use crate::harness::{Lab, assert_has, library, program};
use crate::truth;
use graph_model::Attribution;

const ARGUMENTS: &str = "launches 20 seed 1";

fn check(kind: &str, priority: u32) -> String {
    let name = format!("other_hsa_tool_{priority}");
    let tool = library("other_hsa_tool.hip", &name, &[&format!("-DPRIORITY={priority}")]);
    let lab =
        Lab::new().with(&format!("OTHER_TOOL={kind} LD_PRELOAD=libsim_gpu.so:{}", tool.display()));
    // HIP leaves out a barrier if what it waits for is done, so the slots vary from run to run.
    let seen = |record: &str| {
        let numbers = lab.read("seen.txt");
        let mut numbers =
            Vec::from_iter(numbers.split(' ').map(|word| word.parse::<usize>().unwrap()));
        let ran = truth::parse(&lab.read(record));
        let packets = ran.iter().filter(|ran| ran.kind == "barrier" || ran.name.contains("tagged"));
        assert_eq!(numbers.pop(), Some(packets.count()));
        numbers
    };
    let untraced = lab.untraced(&program("same_kernel.hip"), ARGUMENTS).succeeded();
    let alone = seen("untraced.jsonl");
    assert!(alone[0] > 1 && alone[2] == if kind == "intercept" { 1280 } else { 0 }, "{alone:?}");

    let traced = lab.trace("same_kernel.hip", ARGUMENTS).succeeded();
    assert_eq!((seen("ran.jsonl"), traced.stdout), (alone, untraced.stdout));
    assert_has(&traced.stderr, "Complete: saw 1280 of 1280");
    let (events, ran) = (lab.events(), lab.ran());
    for (dispatch, ran) in truth::pair(events.dispatches(), &ran) {
        assert_eq!(dispatch.attribution, Attribution::Exact(ran.tag as u32));
    }
    traced.stderr
}

#[test]
fn a_tool_before_or_after_ours_sees_what_it_sees_alone() {
    for (kind, priority) in [("count", 1), ("count", 200), ("intercept", 1), ("intercept", 200)] {
        let has_remark =
            check(kind, priority).contains("Another tool intercepts the GPU's queues.");
        assert_eq!(has_remark, kind == "intercept");
    }
}
