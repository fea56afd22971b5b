//! A graph's time by kernel, source line or range. Each grouping adds up to the time of all launches.

use crate::model::{Durations, Graph, Node};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use symbols::names;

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
    /// Each node's kernel. Those whose short names are equal, as lambdas' are, get more of a name.
    fn kernel_keys(&self) -> Vec<Option<String>> {
        let mut kernels = BTreeMap::<String, BTreeMap<&str, &Node>>::new();
        for node in &self.nodes {
            kernels.entry(node.names()).or_default().entry(&node.symbol).or_insert(node);
        }
        let key = |node: &Node| {
            let (name, symbol) = (node.names(), &*node.symbol);
            let alike = &kernels[&name];
            let has_line = |source| {
                alike.values().filter(|first| first.source.as_ref() == Some(source)).count()
            };
            match &alike[symbol].source {
                _ if alike.len() == 1 => name,
                Some(source) if has_line(source) == 1 => format!("{name} at line {}", source.line),
                _ => names::demangled(symbol),
            }
        };
        self.nodes.iter().map(key).map(Some).collect()
    }

    /// The greatest total first.
    pub fn groups(&self, by: GroupBy) -> Vec<Group> {
        let each = |key: fn(&Node) -> Option<String>| self.nodes.iter().map(key).collect();
        let keys = match by {
            GroupBy::Kernel => self.kernel_keys(),
            GroupBy::Source => {
                each(|node| node.source.as_ref().map(|at| format!("{}:{}", at.file, at.line)))
            }
            GroupBy::Range => each(|node| node.ranges.last().map(ToString::to_string)),
        };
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
