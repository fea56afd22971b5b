//! A graph's time by kernel, source line or range. Each grouping adds up to the time of all launches.

use crate::model::{Durations, Graph, Node};
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    Kernel,
    Source,
    /// The innermost one.
    Range,
}

impl GroupBy {
    pub const ALL: [Self; 3] = [Self::Kernel, Self::Source, Self::Range];

    pub fn name(self) -> &'static str {
        ["kernel", "source", "range"][self as usize]
    }

    fn key(self, node: &Node) -> Option<String> {
        match self {
            Self::Kernel => Some(node.names()),
            Self::Source => {
                node.source.as_ref().map(|source| format!("{}:{}", source.file, source.line))
            }
            Self::Range => node.ranges.last().map(ToString::to_string),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// `None` for work that has none, or whose node is not known well enough.
    pub key: Option<String>,
    pub nodes: Vec<u32>,
    /// One for each node in each launch.
    pub times: Durations,
}

impl Graph {
    /// The greatest total first.
    pub fn groups(&self, by: GroupBy) -> Vec<Group> {
        let keys: Vec<_> = self.nodes.iter().map(|node| by.key(node)).collect();
        let mut groups = BTreeMap::<Option<&str>, Group>::new();
        for (id, node) in (0..).zip(&self.nodes) {
            let group = groups.entry(keys[id as usize].as_deref()).or_default();
            group.nodes.push(id);
            group.times.absorb(&node.times);
        }
        for (nodes, equal) in &self.equal_nodes {
            let mut own = nodes.iter().map(|&id| keys[id as usize].as_deref());
            let common = own.next().flatten().filter(|&first| own.all(|key| key == Some(first)));
            groups.entry(common).or_default().times.absorb(&equal.times);
        }
        groups.entry(None).or_default().times.absorb(&self.unplaced_times);
        let timed = groups.into_iter().filter(|(_, group)| group.times.count() > 0);
        let mut groups: Vec<_> =
            timed.map(|(key, group)| Group { key: key.map(Into::into), ..group }).collect();
        groups.sort_by_key(|group| Reverse(group.times.total()));
        groups
    }

    /// The part of all its dispatches' time that these took.
    pub fn share(&self, times: &Durations) -> Option<f64> {
        Some(times.total()? as f64 / self.work_times.total().filter(|&all| all > 0)? as f64)
    }
}
