//! Which rank falls behind in a graph that several run. Only durations are compared: the ranks'
//! clocks have nothing in common.

use super::{Shift, Trend};
use crate::Graph;

#[derive(Clone, Copy, Debug)]
pub struct Lag {
    /// An index into the graphs that were compared.
    pub member: usize,
    pub node: u32,
    /// From the middle rank's time for that node to this one's.
    pub shift: Shift,
}

impl Graph {
    /// When each node would end, by median times.
    fn finish_times(&self) -> Vec<u64> {
        let mut finish = self.medians();
        finish.resize(self.order.before.len(), 0);
        for vertex in self.order.sorted.iter().flatten().map(|&vertex| vertex as usize) {
            let start = self.order.before[vertex].iter().map(|&it| finish[it as usize]).max();
            finish[vertex] = finish[vertex].saturating_add(start.unwrap_or(0));
        }
        finish
    }
}

/// The graphs are alike. Ranks that wait for another in a collective spend longer in that node, but
/// never end it later, so the late rank is the one that ends some node furthest behind the rest.
pub fn find_lag(graphs: &[&Graph]) -> Option<Lag> {
    let middle = |value: &dyn Fn(usize) -> u64| {
        let mut members = Vec::from_iter(0..graphs.len());
        *members.select_nth_unstable_by_key((graphs.len() - 1) / 2, |&it| value(it)).1
    };
    let finishes: Vec<_> = graphs.iter().map(|graph| graph.finish_times()).collect();
    let lag_at = |node: usize| {
        let usual = finishes[middle(&|member| finishes[member][node])][node];
        let (member, own) = finishes.iter().enumerate().max_by_key(|(_, own)| own[node])?;
        Some((own[node] - usual, member))
    };
    let nodes = 0..graphs.first()?.nodes.len();
    let (lag, member) = nodes.clone().filter_map(lag_at).max()?;
    let slower = nodes.filter_map(|node| {
        let times = |member: usize| &graphs[member].nodes[node].times;
        let usual = times(middle(&|member| times(member).median().unwrap_or(0)));
        let shift = Shift::between(usual, times(member), Shift::NOISE_PERCENT)?;
        (shift.trend == Trend::Slower).then_some(Lag { member, node: node as u32, shift })
    });
    let whole = finishes[member].iter().max().copied()?;
    // A lag of under a hundredth of the graph makes no rank late.
    slower.max_by_key(|it| it.shift.new_median - it.shift.old_median).filter(|_| lag > whole / 100)
}
