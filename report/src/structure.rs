//! A graph's repeated blocks, in sentences.

use crate::loops::Loop;
use crate::summary::Summary;
use crate::words::{counted, duration, gpus, id_list, list, node, percent, shortened};
use graph_model::{Block, Durations, Graph};
use std::cmp::Reverse;

/// Blocks of one kind in the graphs of a step, such as the layers of a model on several GPUs.
pub struct Shared<'a> {
    own: Loop<'a>,
    /// With how often a step launches each graph.
    pub members: Vec<(&'a Summary<'a>, &'a Block, f64)>,
}

/// `a block of 9 nodes`, with its name if it has one.
pub fn block_name(block: &Block) -> String {
    let name = block.name.as_ref().map(|name| format!(" ({})", shortened(name)));
    format!("block of {}{}", counted(block.places.len(), "node"), name.unwrap_or_default())
}

pub fn total_time(block: &Block, graph: &Graph) -> Option<u64> {
    block.repeat_times(graph).into_iter().flatten().reduce(u64::saturating_add)
}

impl Shared<'_> {
    pub fn repeats(&self) -> u64 {
        self.members
            .iter()
            .map(|(_, block, launches)| block.repeats.len() as f64 * launches)
            .sum::<f64>()
            .round() as u64
    }

    pub fn time(&self) -> Option<u64> {
        let time = |(summary, block, launches): &(&Summary, &Block, f64)| {
            Some(total_time(block, summary.graph())? as f64 * launches)
        };
        Some(self.members.iter().map(time).sum::<Option<f64>>()? as u64)
    }

    pub fn sentence(&self) -> String {
        // A graph that takes another's place halfway is launched in only some of the steps.
        let usual = self.members.iter().filter(|(.., launches)| *launches >= 0.5);
        let places = usual.map(|(summary, block, _)| {
            let gpus =
                gpus(self.own.process, &summary.graph().agents).map(|gpus| format!(" on {gpus}"));
            format!(
                "{} in graph {}{}",
                block.repeats.len(),
                summary.first().number,
                gpus.unwrap_or_default()
            )
        });
        let places = Some(list(places, 4))
            .filter(|places| !places.is_empty())
            .map(|places| format!(": {places}"));
        let time = self.time().map(|ns| format!(", for {}", duration(ns)));
        format!(
            "A {} runs {} a step{}{}.",
            block_name(self.members[0].1),
            counted(self.repeats(), "time"),
            time.unwrap_or_default(),
            places.unwrap_or_default()
        )
    }
}

/// The one with the most time first.
pub fn in_steps<'a>(own: Loop<'a>, summaries: &'a [Summary<'a>]) -> Vec<Shared<'a>> {
    let mut all = Vec::<Shared>::new();
    let mut launched =
        Vec::from_iter(summaries.iter().map(|summary| (summary, own.launches_of(summary))));
    launched.sort_by(|one, other| other.1.total_cmp(&one.1));
    for (summary, launches) in launched.into_iter().filter(|&(_, launches)| launches > 0.0) {
        for block in summary.blocks() {
            let is_like = |shared: &&mut Shared| {
                let (first, theirs, _) = shared.members[0];
                block.is_like(summary.graph(), theirs, first.graph())
            };
            match all.iter_mut().find(is_like) {
                Some(shared) => shared.members.push((summary, block, launches)),
                None => all.push(Shared { own, members: vec![(summary, block, launches)] }),
            }
        }
    }
    all.retain(|shared| shared.repeats() > 1);
    all.sort_by_cached_key(|shared| Reverse(shared.time()));
    all
}

fn about_block(block: &Block, graph: &Graph) -> Vec<String> {
    let how = if block.is_parallel { " side by side" } else { "" };
    let mut nodes = block.repeats.concat();
    nodes.sort_unstable();
    let times = Durations::from_iter(block.repeat_times(graph).into_iter().flatten());
    let share =
        nodes.iter().filter_map(|&id| graph.share(&graph.nodes[id as usize].times)).sum::<f64>();
    let time = times
        .median()
        .map(|ns| format!(" Each takes {}, and all {} of the time.", duration(ns), percent(share)));
    let inner =
        block.inner.iter().filter(|inner| inner.places.len() > 1 || inner.is_worth_folding());
    let inner =
        list(inner.map(|inner| format!("{} × a {}", inner.repeats.len(), block_name(inner))), 3);
    let inner = if inner.is_empty() { inner } else { format!(" Inside it: {inner}.") };
    let first = format!(
        "{} × a {}{how}: nodes {}.{}{inner}",
        block.repeats.len(),
        block_name(block),
        id_list(&nodes, 3),
        time.unwrap_or_default()
    );
    let standouts = block.standouts(graph).into_iter().take(2).map(|own| {
        format!(
            "Repeat {} stands out: {}, against {}, most of all in {}.",
            own.repeat,
            duration(own.time),
            duration(own.usual),
            node(graph, own.node)
        )
    });
    [first].into_iter().chain(standouts).collect()
}

pub fn sentences(summary: &Summary, most: usize) -> Vec<String> {
    let (graph, mut blocks) = (summary.graph(), Vec::from_iter(summary.blocks()));
    blocks.sort_by_cached_key(|block| Reverse((total_time(block, graph), block.node_count())));
    let more = (blocks.len() > most)
        .then(|| format!("… and {}.", counted(blocks.len() - most, "more block")));
    blocks.iter().take(most).flat_map(|block| about_block(block, graph)).chain(more).collect()
}
