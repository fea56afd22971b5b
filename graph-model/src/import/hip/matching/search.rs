//! Tries every order of a few undecided nodes. Bounds alone miss what follows from two classes
//! together, and no fast method finds all of that.

use crate::model::Order;
use rustc_hash::FxHashSet;

pub const MAX_NODES: usize = u64::BITS as usize;
/// Many equal nodes without edges between them have too many orders, and none can be ruled out.
const MAX_STATES: usize = 2048;

/// `fitting` has a mask of `nodes` for each dispatch, in order, and each node has one of them.
/// Gives the masks without the nodes that no order allows, unless there are too many orders.
pub fn prune(order: &Order, nodes: &[u32], fitting: &[u64]) -> Option<Vec<u64>> {
    let mut reached = vec![0u64; order.before.len()];
    nodes.iter().enumerate().for_each(|(bit, &node)| reached[node as usize] = 1 << bit);
    for &vertex in order.sorted.as_ref()? {
        reached[vertex as usize] |=
            order.before[vertex as usize].iter().fold(0, |all, &from| all | reached[from as usize]);
    }
    // A state is the set of nodes that have had their dispatch.
    let steps = |state: u64, fitting: u64| {
        let reached = &reached;
        let is_ready = move |&bit: &usize| {
            fitting >> bit & 1 == 1 && reached[nodes[bit] as usize] & !state == 1 << bit
        };
        (0..nodes.len()).filter(is_ready).map(|bit| 1u64 << bit)
    };

    let mut layers = vec![FxHashSet::from_iter([0])];
    for &fitting in fitting {
        let onward = |&state: &u64| steps(state, fitting).map(move |node| state | node);
        let next = FxHashSet::from_iter(layers.last()?.iter().flat_map(onward));
        layers.push(Some(next).filter(|states| states.len() <= MAX_STATES)?);
    }
    let mut possible = vec![0; fitting.len()];
    let mut can_finish = layers.pop()?;
    for (index, mut states) in layers.into_iter().enumerate().rev() {
        states.retain(|&state| {
            let finishes = |node: &u64| can_finish.contains(&(state | node));
            let onward: u64 = steps(state, fitting[index]).filter(finishes).sum();
            possible[index] |= onward;
            onward != 0
        });
        can_finish = states;
    }
    Some(possible)
}
