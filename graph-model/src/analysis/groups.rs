//! A graph's time by kernel, source line, range, module or operator. Each grouping adds up to the
//! time of all launches.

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
    /// PyTorch's, as is the next.
    Module,
    /// With its inputs' types and shapes.
    Operator,
}

impl GroupBy {
    /// Those that every graph has.
    pub const ALL: [Self; 3] = [Self::Kernel, Self::Source, Self::Range];

    pub fn name(self) -> &'static str {
        ["kernel", "source", "range", "module", "op"][self as usize]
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

/// A row of a tree: a group with all that is below it.
#[derive(Clone, Debug)]
pub struct Branch {
    pub depth: usize,
    /// The last part of its key.
    pub name: Option<String>,
    pub group: Group,
}

/// Between an operator and its inputs in a key.
const OF: &str = " of ";

fn operator_key(node: &Node) -> Option<String> {
    let inputs = node.inputs().unwrap_or_default();
    let inputs = Vec::from_iter(inputs.iter().map(|own| format!("{}{:?}", own.element, own.shape)));
    Some([node.operator()?, if inputs.is_empty() { "" } else { OF }, &inputs.join(", ")].concat())
}

fn add_branches(
    groups: Vec<(&[&str], &Group)>,
    separator: &str,
    depth: usize,
    tree: &mut Vec<Branch>,
) {
    let mut by_part = BTreeMap::<&str, Vec<_>>::new();
    for (parts, group) in groups.into_iter().filter(|(parts, _)| parts.len() > depth) {
        by_part.entry(parts[depth]).or_default().push((parts, group));
    }
    let branches = by_part.into_iter().map(|(part, members)| {
        let mut group =
            Group { key: Some(members[0].0[..=depth].join(separator)), ..Group::default() };
        for (_, member) in &members {
            group.nodes.extend(&member.nodes);
            group.times.absorb(&member.times);
        }
        group.nodes.sort_unstable();
        (Branch { depth, name: Some(part.into()), group }, members)
    });
    let mut branches = Vec::from_iter(branches);
    branches.sort_by_key(|(branch, _)| Reverse(branch.group.times.total()));
    for (branch, members) in branches {
        tree.push(branch);
        add_branches(members, separator, depth + 1, tree);
    }
}

impl Graph {
    /// Each branch is followed by those inside it, the greatest total first. Modules lie inside
    /// modules, and shapes inside operators. Work without a key comes last.
    pub fn tree(&self, by: GroupBy) -> Vec<Branch> {
        const DEEPEST: usize = 64;
        let (groups, mut tree) = (self.groups(by), Vec::new());
        let (separator, most) = match by {
            GroupBy::Module => (".", DEEPEST),
            GroupBy::Operator => (OF, 2),
            _ => ("", 1),
        };
        let keyed = groups.iter().filter_map(|own| {
            Some((Vec::from_iter(own.key.as_ref()?.splitn(most, separator)), own))
        });
        let keyed = Vec::from_iter(keyed);
        add_branches(
            keyed.iter().map(|(parts, own)| (&parts[..], *own)).collect(),
            separator,
            0,
            &mut tree,
        );
        let without_key = groups.iter().filter(|own| own.key.is_none());
        tree.extend(without_key.map(|own| Branch { depth: 0, name: None, group: own.clone() }));
        tree
    }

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
            GroupBy::Module => each(|node| node.module().map(Into::into)),
            GroupBy::Operator => each(operator_key),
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
