//! A graph's repeated blocks in the JSON.

use super::figures::Times;
use graph_model::{Durations, Graph};
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Block {
    name: Option<String>,
    repeats: usize,
    nodes: Vec<Vec<u32>>,
    parallel: bool,
    repeat_time_ns: Vec<Option<u64>>,
    places: Vec<BlockPlace>,
    standouts: Vec<Standout>,
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct BlockPlace {
    nodes: Vec<Option<u32>>,
    spread_ns: Option<Times>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Standout {
    repeat: usize,
    node: u32,
}

impl Block {
    pub fn new(graph: &Graph, block: &graph_model::Block) -> Self {
        let place = |nodes: &Vec<Option<u32>>| {
            let medians =
                nodes.iter().flatten().filter_map(|&id| graph.nodes[id as usize].times.median());
            BlockPlace {
                nodes: nodes.clone(),
                spread_ns: Times::of(&Durations::from_iter(medians)),
            }
        };
        let standouts = block.standouts(graph).into_iter();
        Self {
            name: block.name.clone(),
            repeats: block.repeats.len(),
            nodes: block.repeats.clone(),
            parallel: block.is_parallel,
            repeat_time_ns: block.repeat_times(graph),
            places: block.places.iter().map(place).collect(),
            standouts: standouts
                .map(|own| Standout { repeat: own.repeat, node: own.node })
                .collect(),
            blocks: block.inner.iter().map(|inner| Self::new(graph, inner)).collect(),
        }
    }
}
