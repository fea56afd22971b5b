//! Random graphs with every type of node, changed between launches from several threads.

use crate::harness::{Lab, list, seeds};
use crate::truth;
use graph_model::Attribution;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;

/// The nodes that a launch must run, with their tags.
type Plan = Vec<(u32, Range<u64>)>;

/// For each thread, in the order of its launches.
fn plans(output: &str) -> HashMap<u32, VecDeque<Plan>> {
    let mut plans = HashMap::<_, VecDeque<_>>::new();
    for mut words in output.lines().map(str::split_whitespace) {
        let thread = words.next().unwrap().parse().unwrap();
        let node = |word: &str| {
            let numbers: Vec<u64> = word.split(':').map(|number| number.parse().unwrap()).collect();
            (numbers[0] as u32, numbers[1]..numbers[2])
        };
        plans.entry(thread).or_default().push_back(words.map(node).collect());
    }
    plans
}

/// Returns the kinds of node that the graphs had.
fn check(lab: Lab, seed: u32) -> BTreeSet<String> {
    let run = lab.trace("random_graphs.hip", &format!("seed {seed}")).succeeded();
    let (events, ran, mut plans) = (lab.events(), lab.ran(), plans(&run.stdout));
    let tags: HashMap<_, _> = truth::pair(events.dispatches(), &ran)
        .into_iter()
        .map(|(dispatch, ran)| (dispatch.id, ran.tag))
        .collect();
    for launch in &events.launches {
        let plan = plans.get_mut(&launch.caller.thread).unwrap().pop_front().unwrap();
        let mut seen = BTreeSet::new();
        for dispatch in &launch.dispatches {
            let node = plan
                .iter()
                .find(|(_, own)| own.contains(&tags[&dispatch.id]))
                .map(|&(node, _)| node);
            assert_eq!(
                Some(&dispatch.attribution),
                node.map(Attribution::Exact).as_ref(),
                "seed {seed}: {dispatch:?}"
            );
            seen.extend(node);
        }
        assert_eq!(seen, plan.iter().map(|&(node, _)| node).collect(), "seed {seed}");
    }
    assert!(plans.values().all(VecDeque::is_empty) && plans.len() == 3);
    let report = lab.json();
    assert_eq!(report["dispatches"]["expected"], report["dispatches"]["attributed"], "seed {seed}");
    list(&report["graphs"])
        .iter()
        .flat_map(|graph| list(&graph["nodes"]))
        .map(|node| node["kind"].as_str().unwrap().into())
        .collect()
}

const ALL_KINDS: &str =
    "allocate child_graph copy empty event_record event_wait free host kernel memset";

fn check_seeds(variables: &str, expected_kinds: &str) {
    let kinds = seeds(3).flat_map(|seed| check(Lab::new().with(variables), seed));
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(kinds)).join(" "), expected_kinds);
}

#[test]
fn every_dispatch_has_its_own_node() {
    check_seeds("", ALL_KINDS);
}

#[test]
fn also_when_hips_own_threads_write_the_packets() {
    // The program says why it does not allocate there.
    let kinds = "child_graph copy empty event_record event_wait host kernel memset";
    check_seeds("AMD_DIRECT_DISPATCH=0", kinds);
}

#[test]
fn also_when_no_packet_is_built_ahead() {
    check_seeds("DEBUG_CLR_GRAPH_PACKET_CAPTURE=0", ALL_KINDS);
}
