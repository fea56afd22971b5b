//! Blocks of nodes that follow each other several times, such as a model's layers.

use crate::model::Graph;
use rustc_hash::FxHashMap;

const FEWEST_REPEATS: usize = 3;
const LONGEST_BLOCK: usize = 2048;
/// A block's first node may occur this often inside it.
const MOST_TRIED: usize = 64;

/// The nodes of each repeat. Those in the same place have the same kind, name and source line, and are wired alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub blocks: Vec<Vec<u32>>,
}

/// The start, length and number of a run of equal blocks.
type Run = (usize, usize, usize);

fn runs(keys: &[usize], is_wired_alike: impl Fn(usize, [usize; 2]) -> bool) -> Vec<Run> {
    let (mut found, mut start) = (Vec::new(), 0);
    while let Some(rest @ [first, ..]) = keys.get(start..) {
        let lengths = 1..=(rest.len() / FEWEST_REPEATS).min(LONGEST_BLOCK);
        let counted =
            lengths.filter(|&length| rest[length] == *first).take(MOST_TRIED).map(|length| {
                // The first block follows something else, so the second sets the pattern of edges.
                let continues = |&(index, block): &(usize, &[usize])| {
                    let mut places =
                        (0..length).map(|at| [1, index].map(|block| start + block * length + at));
                    block == &rest[..length]
                        && (index < 2 || places.all(|places| is_wired_alike(start, places)))
                };
                (length, rest.chunks_exact(length).enumerate().take_while(continues).count())
            });
        let best = counted
            .filter(|&(_, count)| count >= FEWEST_REPEATS)
            .max_by_key(|&(length, count)| length * (count - 1));
        found.extend(best.map(|(length, count)| (start, length, count)));
        start += best.map_or(1, |(length, count)| length * count);
    }
    found
}

impl Graph {
    pub fn repeats(&self) -> Vec<Repeat> {
        let (order, mut numbers) = (Vec::from_iter(self.nodes_in_order()), FxHashMap::default());
        let number = |&id: &u32| {
            let (node, next) = (&self.nodes[id as usize], numbers.len());
            *numbers.entry((node.kind, &node.symbol, &node.source)).or_insert(next)
        };
        let keys: Vec<_> = order.iter().map(number).collect();
        let blocks = |(start, length, count): Run| {
            order[start..].chunks(length).take(count).map(Vec::from).collect()
        };
        let mut places = vec![0; self.order.before.len()];
        order.iter().enumerate().for_each(|(place, &id)| places[id as usize] = place);
        let before = |place: usize| {
            self.order.before[order[place] as usize].iter().map(|&from| places[from as usize])
        };
        // Each edge comes from one node before the run, or from the same distance.
        let is_wired_alike = |start: usize, [earlier, later]: [usize; 2]| {
            before(earlier).len() == before(later).len()
                && before(earlier).zip(before(later)).all(|(one, other)| {
                    one == other && one < start || one + later == other + earlier
                })
        };
        runs(&keys, is_wired_alike).into_iter().map(|run| Repeat { blocks: blocks(run) }).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::graph_of;

    #[test]
    fn a_layer_is_found_whole_though_it_has_repeats_inside() {
        let layers = [1, 2, 2, 2, 3, 1, 4].repeat(32);
        let keys = [&[0], &layers[..], &[1, 5, 5, 5]].concat();
        assert_eq!(runs(&keys, |_, _| true), [(1, 7, 32), (226, 1, 3)]);
        assert_eq!(runs(&[0, 1, 0, 1, 2], |_, _| true), []);
    }

    #[test]
    fn equal_nodes_fold_as_a_chain_or_a_fan_but_not_as_a_tree() {
        let repeats = |parent: fn(u32) -> u32| {
            let graph = graph_of(vec![""; 32], (1..32).map(|id| (parent(id), id)));
            graph.repeats().iter().map(|repeat| repeat.blocks.len()).max()
        };
        assert_eq!([repeats(|id| id - 1), repeats(|_| 0)], [Some(32), Some(31)]);
        assert!(repeats(|id| id / 2) <= Some(3));
    }
}
