//! Which rank falls behind in a graph that several run. Only durations are compared: the ranks'
//! clocks have nothing in common.

use super::{Shift, Trend};
use crate::model::Graph;

#[derive(Clone, Copy, Debug)]
pub struct Lag {
    /// An index into the graphs that were compared.
    pub member: usize,
    pub node: u32,
    /// From the middle rank's time for that node to this one's.
    pub shift: Shift,
}

/// The index of the lower middle value.
fn middle(values: impl Iterator<Item = impl Ord>) -> usize {
    let mut indexed = Vec::from_iter(values.zip(0..));
    let place = (indexed.len() - 1) / 2;
    indexed.select_nth_unstable(place).1.1
}

/// The graphs are alike. Ranks that wait for another in a collective spend longer in that node, but
/// never end it later, so the late rank is the one that ends some node furthest behind the rest.
pub fn find_lag(graphs: &[&Graph]) -> Option<Lag> {
    let nodes = 0..graphs.first()?.nodes.len();
    let usual = |node: usize| {
        let medians = graphs.iter().map(|graph| graph.nodes[node].times.median().unwrap_or(0));
        &graphs[middle(medians)].nodes[node].times
    };
    let usual = Vec::from_iter(nodes.clone().map(usual));
    let count = graphs.len() * nodes.len();
    let shifts = |member: usize| {
        let pairs = usual.iter().zip(&graphs[member].nodes);
        pairs.map(|(usual, own)| Shift::between(usual, &own.times, Shift::NOISE_PERCENT, count))
    };
    // Noise is left out, or over many nodes it would outweigh one that is slow.
    let time = |shift: Option<Shift>| {
        shift.map_or(0, |shift| if shift.is_change() { shift.new_median } else { shift.old_median })
    };
    let times = (0..graphs.len()).map(|member| Vec::from_iter(shifts(member).map(time)));
    let finishes = Vec::from_iter(times.map(|times| graphs[0].order.path_lengths(&times, true)));
    let lag_at = |node: usize| {
        let ends = finishes.iter().map(|own| own[node]);
        let (latest, member) = ends.clone().zip(0..).max()?;
        Some((latest - finishes[middle(ends)][node], member))
    };
    let (_, member) = nodes.filter_map(lag_at).max().filter(|&(lag, _)| lag > 0)?;
    let slower = (0..).zip(shifts(member)).filter_map(|(node, shift)| {
        Some(Lag { member, node, shift: shift.filter(|shift| shift.trend == Trend::Slower)? })
    });
    slower.max_by_key(|lag| lag.shift.new_median - lag.shift.old_median)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::graph_of;

    fn chain(length: u32) -> Graph {
        graph_of(vec![""; length as usize], (1..length).map(|to| (to - 1, to)))
    }

    fn rank(times: [u64; 3]) -> Graph {
        let mut graph = chain(3);
        for (node, ns) in graph.nodes.iter_mut().zip(times) {
            (0..9).for_each(|launch| node.times.add(ns + launch));
        }
        graph
    }

    #[test]
    fn ranks_that_wait_in_a_collective_are_not_the_late_ones() {
        let (waiting, late) = (rank([1000, 1000, 900]), rank([1000, 1800, 100]));
        for (ranks, member) in
            [(&[&waiting, &late][..], 1), (&[&waiting, &waiting, &late, &waiting], 2)]
        {
            assert_eq!(find_lag(ranks).map(|lag| (lag.member, lag.node)), Some((member, 1)));
        }
        assert!(find_lag(&[&waiting, &rank([1010, 990, 905])]).is_none());
    }

    #[test]
    fn no_rank_is_late_by_chance() {
        let mut random = fastrand::Rng::with_seed(4);
        for launches in [5, 10, 20] {
            let mut noisy_rank = || {
                let mut graph = chain(100);
                for node in &mut graph.nodes {
                    (0..launches).for_each(|_| node.times.add(random.u64(8_500..11_500)));
                }
                graph
            };
            let mut has_lag = || find_lag(&[(); 8].map(|()| noisy_rank()).each_ref()).is_some();
            let blamed = (0..20).filter(|_| has_lag()).count();
            assert!(blamed <= 1, "{blamed} of 20 jobs with {launches} launches");
        }
    }
}
