use crate::model::{Graph, NodeDeclaration, Runtime, Topology, graph_of};
use fastrand::Rng;

fn chain(names: Vec<u32>) -> Graph {
    let length = names.len() as u32;
    graph_of(names, (1..length).map(|to| (to - 1, to)))
}

/// The repeats and the places of each block.
fn sizes(blocks: &[super::Block]) -> Vec<(usize, usize)> {
    blocks.iter().map(|block| (block.repeats.len(), block.places.len())).collect()
}

#[test]
fn a_layer_is_found_whole_with_the_repeats_inside_it() {
    let layers = [1, 2, 2, 2, 3, 1, 4].repeat(32);
    let blocks = chain([&[0], &layers[..], &[1, 5, 6, 7]].concat()).blocks();
    assert_eq!((sizes(&blocks), sizes(&blocks[0].inner)), (vec![(32, 7)], vec![(3, 1)]));
    assert_eq!(blocks[0].repeats[1], [8, 9, 10, 11, 12, 13, 14]);
}

/// As in llama.cpp, whose last layer picks out rows and is not fused.
#[test]
fn two_layers_are_found_though_the_last_has_half_as_many_nodes_again() {
    let attention = [0, 1, 2, 1, 1, 3, 4, 5, 6, 7];
    let names = [&attention[..], &[0, 8, 7], &attention, &[9, 9, 10, 0, 11, 11, 12, 7], &[0, 11]];
    assert_eq!(sizes(&chain(names.concat()).blocks()), [(2, 13)]);
}

/// As `torch.compile` makes of a Llama: the norms of every second layer are other kernels.
#[test]
fn layers_that_differ_in_turn_are_each_a_repeat() {
    for count in [4, 7, 8, 32] {
        let layer = |number: u32| {
            let [first, second] = [0, 1].map(|norm| 100 + 2 * number.min(2 + number % 2) + norm);
            [1, 5, 5, 6, 7, 8, 9, 1, first, 11, 11, 12, 13, 14, second]
        };
        let names = [0, 2, 3].into_iter().chain((0..count).flat_map(layer)).chain([22]);
        let found = sizes(&chain(names.collect()).blocks());
        assert!(matches!(found[..], [(own, 14 | 15)] if own == count as usize), "{found:?}");
    }
}

#[test]
fn a_few_layers_and_one_of_another_kind_are_a_repeat_together() {
    let stage = [[1, 2, 3, 4, 5, 6, 7, 8].repeat(3), vec![9, 10, 11, 12]].concat();
    let blocks = chain(stage.repeat(6)).blocks();
    assert_eq!((sizes(&blocks), sizes(&blocks[0].inner)), (vec![(6, 28)], vec![(3, 8)]));
}

#[test]
fn equal_nodes_fold_as_a_chain_or_a_fan_but_not_as_a_tree() {
    let blocks = |parent: fn(u32) -> u32| {
        graph_of(vec![""; 32], (1..32).map(|id| (parent(id), id))).blocks()
    };
    let (chain, fan) = (blocks(|id| id - 1), blocks(|_| 0));
    assert_eq!([sizes(&chain), sizes(&fan)], [[(32, 1)], [(31, 1)]]);
    assert_eq!([chain[0].is_parallel, fan[0].is_parallel], [false, true]);
    assert_eq!(blocks(|id| id / 2), []);
}

#[test]
fn branches_are_found_though_they_were_made_side_by_side() {
    let names = [0].into_iter().chain((1..=6).flat_map(|stage| [stage; 4])).collect();
    let blocks = graph_of(names, (1..25_u32).map(|id| (id.saturating_sub(4), id))).blocks();
    assert_eq!((sizes(&blocks), blocks[0].is_parallel), (vec![(4, 6)], true));
    assert_eq!(blocks[0].repeats[1], [2, 6, 10, 14, 18, 22]);
}

#[test]
fn numbered_ranges_are_repeats_whatever_they_hold() {
    let node = |(symbol, range): (&str, &str)| NodeDeclaration {
        symbol: symbol.into(),
        ranges: vec!["model".into(), range.into()],
        ..Default::default()
    };
    let nodes = [
        ("a", "embed"),
        ("b", "layers.0"),
        ("c", "layers.0"),
        ("b", "layers.1"),
        ("d", "layers.1"),
    ];
    let blocks = Graph::new(Topology::new(Runtime::Hip, nodes.map(node), Vec::new())).blocks();
    assert_eq!((blocks.len(), blocks[0].name.as_deref()), (1, Some("layers")));
    assert_eq!(blocks[0].repeats, [[1, 2], [3, 4]]);
}

#[test]
fn planted_blocks_are_found_through_noise() {
    let is_missed = |&seed: &u64| {
        let mut random = Rng::with_seed(seed);
        let (repeats, length) = (random.usize(3..40), random.usize(10..40));
        let layer = Vec::from_iter((0..length).map(|_| random.u32(..12)));
        let mut names = Vec::from_iter(100..100 + random.u32(..6));
        for _ in 0..repeats {
            // One repeat in three has a node more, less, or changed.
            let (mut own, place) = (layer.clone(), random.usize(..length));
            match random.u8(..9) {
                0 => own.insert(place, random.u32(50..60)),
                1 => _ = own.remove(place),
                2 => own[place] = random.u32(50..60),
                _ => {}
            }
            names.extend(own);
        }
        names.extend(200..200 + random.u32(..6));
        let found = sizes(&chain(names).blocks());
        !matches!(found[..], [(count, places)] if count == repeats && places.abs_diff(length) <= 1)
    };
    // Noise can make a short repeat look like no repeat.
    let missed = Vec::from_iter((0..300).filter(is_missed));
    assert!(missed.len() <= 2, "{missed:?}");
}

#[test]
fn random_graphs_have_no_block() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let (count, kinds) = (random.u32(20..200), [1, 2, 4, 12, 60][seed as usize % 5]);
        let names = Vec::from_iter((0..count).map(|_| random.u32(..kinds)));
        let reach = if kinds > 1 && seed % 2 == 0 { 1 } else { 8 };
        let edges =
            (1..count).flat_map(|to| [to; 2]).map(|to| (to - random.u32(1..=reach.min(to)), to));
        assert_eq!(sizes(&graph_of(names, edges).blocks()), [], "seed {seed}");
    }
}

#[test]
fn a_slow_repeat_stands_out_by_its_slow_node() {
    let mut graph = chain([1, 2, 3].repeat(8));
    for (id, node) in graph.nodes.iter_mut().enumerate() {
        node.times.add(if id == 16 { 5000 } else { 1000 + id as u64 });
    }
    let found = graph.blocks()[0].standouts(&graph);
    assert_eq!(Vec::from_iter(found.iter().map(|own| (own.repeat, own.node))), [(5, 16)]);
}
