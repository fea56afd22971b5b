//! Compares the matching with a search through every order that the edges allow.

use super::*;
use crate::model::Attribution::{Exact, LaunchOnly, OneOf};
use fastrand::Rng;
use std::collections::BTreeSet;
use trace_log::record::{Kind, Packet, Work};

fn kernel(name: u32) -> Work {
    Work { kind: Kind::KERNEL, name, ..Work::default() }
}

fn copy(destination: u64, source: u64, bytes: u64) -> Work {
    Work { kind: Kind::COPY, destination, source, bytes, span: bytes, ..Work::default() }
}

/// `seen` holds each dispatch's work, and how many before it are missing.
fn attribute_works(nodes: &[Work], edges: &[(u32, u32)], seen: &[(Work, u32)]) -> Vec<Attribution> {
    let contents = nodes.iter().map(|&work| Content { work, ..Content::default() }).collect();
    let mut index = ContentIndex::new(contents, |_| true);
    let find = |&(work, _): &_| index.candidates(&Packet { work, ..Packet::default() }, &[]);
    let candidates = Vec::from_iter(seen.iter().map(find));
    let observe = |(candidates, &(_, unseen_before))| Observed { candidates, unseen_before };
    let observed = Vec::from_iter(candidates.iter().zip(seen).map(observe));
    attribute(&Order::new(&vec![None; nodes.len()], edges), &observed, true)
}

fn all_seen(nodes: &[Work], edges: &[(u32, u32)], seen: &[Work]) -> Vec<Attribution> {
    attribute_works(nodes, edges, &Vec::from_iter(seen.iter().map(|&work| (work, 0))))
}

fn every_order(count: u32, edges: &[(u32, u32)], start: &mut Vec<u32>, orders: &mut Vec<Vec<u32>>) {
    if start.len() == count as usize {
        return orders.push(start.clone());
    }
    for node in 0..count {
        if !start.contains(&node)
            && edges.iter().all(|(from, to)| *to != node || start.contains(from))
        {
            start.push(node);
            every_order(count, edges, start, orders);
            start.pop();
        }
    }
}

type Edges = Vec<(u32, u32)>;

/// Nodes, edges, and every order of the nodes.
fn random_case(random: &mut Rng) -> (Vec<Work>, Edges, Vec<Vec<u32>>) {
    let count = random.u32(2..8);
    let mut ids: Vec<_> = (0..count).collect();
    random.shuffle(&mut ids);
    let pairs = (0..ids.len()).flat_map(|to| (0..to).map(move |from| (from, to)));
    let edges: Vec<_> =
        pairs.filter(|_| random.u8(..5) < 2).map(|(from, to)| (ids[from], ids[to])).collect();
    let names = random.u32(1..4);
    let mut orders = Vec::new();
    every_order(count, &edges, &mut Vec::new(), &mut orders);
    ((0..count).map(|_| kernel(random.u32(1..=names))).collect(), edges, orders)
}

fn nodes_of(attribution: &Attribution) -> BTreeSet<u32> {
    match attribution {
        Exact(node) => [*node].into(),
        OneOf(nodes) => nodes.iter().copied().collect(),
        _ => BTreeSet::new(),
    }
}

#[test]
fn no_possible_node_is_ruled_out_and_a_single_one_is_found() {
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let (nodes, edges, orders) = random_case(&mut random);
        let works =
            |order: &[u32]| order.iter().map(|&node| nodes[node as usize]).collect::<Vec<_>>();
        let seen = works(random.choice(&orders).unwrap());
        let found = all_seen(&nodes, &edges, &seen);
        for (place, attribution) in found.iter().enumerate() {
            let fitting = orders.iter().filter(|order| works(order) == seen);
            let possible = BTreeSet::from_iter(fitting.map(|order| order[place]));
            assert!(nodes_of(attribution).is_superset(&possible), "seed {seed}: {attribution:?}");
            assert_eq!(possible.len() == 1, attribution.exact().is_some(), "seed {seed}");
        }
    }
}

#[test]
fn missing_dispatches_never_lead_to_a_wrong_node() {
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let (nodes, edges, orders) = random_case(&mut random);
        let order = random.choice(&orders).unwrap();
        let kept: Vec<_> = (0..order.len()).filter(|_| random.u8(..4) > 0).collect();
        let work = |(rank, &at): (usize, &usize)| (nodes[order[at] as usize], (at - rank) as u32);
        let seen = Vec::from_iter(kept.iter().enumerate().map(work));
        for (attribution, place) in attribute_works(&nodes, &edges, &seen).iter().zip(kept) {
            assert!(nodes_of(attribution).contains(&order[place]), "seed {seed}: {attribution:?}");
        }
    }
}

#[test]
fn a_long_chain_of_equal_nodes_is_exact_even_when_cut_short() {
    let edges: Vec<_> = (1..1000).map(|node| (node - 1, node)).collect();
    for seen in [1000, 400] {
        let found = attribute_works(&[kernel(1); 1000], &edges, &vec![(kernel(1), 0); seen]);
        assert_eq!(found, (0..seen as u32).map(Exact).collect::<Vec<_>>());
    }
}

#[test]
fn a_surplus_or_foreign_dispatch_has_no_node() {
    let found = all_seen(&[kernel(1), kernel(2)], &[], &[1, 1, 2, 3].map(kernel));
    assert_eq!(found, [LaunchOnly, LaunchOnly, Exact(1), LaunchOnly]);
}

#[test]
fn an_order_against_the_edges_decides_nothing() {
    let found = all_seen(&[1, 1, 2].map(kernel), &[(0, 1), (1, 2)], &[2, 1, 1].map(kernel));
    let equal = OneOf([0, 1].into());
    assert_eq!(found, [Exact(2), equal.clone(), equal]);
}

#[test]
fn a_fill_of_unknown_length_goes_by_its_start() {
    let fill = |destination, bytes| Work { kind: Kind::FILL, ..copy(destination, 0, bytes) };
    let found = all_seen(
        &[fill(0x1000, 64), fill(0x2000, 64)],
        &[],
        &[fill(0x2000, 0), fill(0x3000, 0), fill(0, 0)],
    );
    assert_eq!(found, [Exact(1), LaunchOnly, OneOf([0, 1].into())]);
}

#[test]
fn the_pieces_of_a_staged_copy_follow_their_node() {
    let (device, staging) = (0x1000, 0x9000);
    let nodes = [copy(device, 0x2000, 200), copy(device, 0x3000, 200), copy(device, 0x4000, 200)];
    let pieces = [copy(device, staging, 100), copy(device + 100, staging, 100)];
    let seen = [&pieces[..], &[nodes[1]], &pieces].concat();
    assert_eq!(all_seen(&nodes, &[(0, 1), (1, 2)], &seen), [0, 0, 1, 2, 2].map(Exact));
}
