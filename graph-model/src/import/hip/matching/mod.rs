//! Finds each dispatch's node: first by content, then by the edges between equal nodes.

mod content;
mod equals;
mod search;

pub use content::{Candidates, Content, ContentIndex, Observed, Role, fit};

use crate::model::{Attribution, Order};
use equals::{Class, Narrowing};
use rustc_hash::FxHashMap;

/// `observed` is in the order of submission, which follows the edges. `is_contiguous` promises
/// that no other node's dispatch comes between those of one node.
pub fn attribute(order: &Order, observed: &[Observed], is_contiguous: bool) -> Vec<Attribution> {
    let mut found = vec![Attribution::LaunchOnly; observed.len()];
    let mut groups = group_by_candidates(observed);
    let settled = settle_by_content(&mut groups, &mut found);
    let mut classes = merge_overlapping(groups);
    // More dispatches than nodes: some are not what they seem, and nothing says which.
    classes.retain(|class| class.dispatches.len() <= class.nodes.len());
    if !classes.is_empty() {
        let by_edges =
            Narrowing::new(order, observed, &settled, &classes).and_then(Narrowing::solve);
        let by_content_alone = || classes.iter().flat_map(Class::all_equal).collect();
        for (index, attribution) in by_edges.unwrap_or_else(by_content_alone) {
            found[index] = attribution;
        }
    }
    for (index, Observed { candidates, .. }) in observed.iter().enumerate() {
        let continues = |previous: &Attribution| match previous {
            Attribution::Exact(node) => candidates.nodes.contains(node),
            Attribution::OneOf(nodes) => nodes.iter().all(|node| candidates.nodes.contains(node)),
            _ => false,
        };
        found[index] = match candidates.role {
            Role::First => continue,
            Role::Later if is_contiguous && index > 0 && continues(&found[index - 1]) => {
                found[index - 1].clone()
            }
            Role::Later | Role::Unplaced => Attribution::among(candidates.nodes.clone()),
        };
    }
    found
}

/// The first dispatches of nodes that all have the same candidates.
fn group_by_candidates(observed: &[Observed]) -> Vec<Class> {
    let (mut groups, mut indices) = (Vec::new(), FxHashMap::default());
    for (index, Observed { candidates, .. }) in observed.iter().enumerate() {
        if candidates.role == Role::First && !candidates.nodes.is_empty() {
            let group = *indices.entry(candidates.nodes.as_ptr()).or_insert_with(|| {
                let (nodes, is_kernel) = (candidates.nodes.to_vec(), candidates.is_kernel);
                groups.push(Class { nodes, dispatches: Vec::new(), is_kernel });
                groups.len() - 1
            });
            groups[group].dispatches.push(index);
        }
    }
    groups
}

/// Gives each dispatch with a single candidate its node, which is then no one else's candidate.
/// Returns those nodes with their dispatches.
fn settle_by_content(groups: &mut Vec<Class>, found: &mut [Attribution]) -> FxHashMap<u32, usize> {
    let mut settled = FxHashMap::default();
    loop {
        let mut claims = FxHashMap::<u32, Vec<usize>>::default();
        for group in groups.extract_if(.., |group| group.nodes.len() == 1) {
            claims.entry(group.nodes[0]).or_default().extend(group.dispatches);
        }
        if claims.is_empty() {
            return settled;
        }
        groups.iter_mut().for_each(|group| group.nodes.retain(|node| !claims.contains_key(node)));
        for (node, dispatches) in claims {
            if let [only] = dispatches[..] {
                found[only] = Attribution::Exact(node);
                settled.insert(node, only);
            }
        }
    }
}

/// Groups that share a node become one class, in which any dispatch may be any node's.
fn merge_overlapping(groups: Vec<Class>) -> Vec<Class> {
    let (mut classes, mut class_of) = (Vec::<Class>::new(), FxHashMap::default());
    for Class { nodes, dispatches, is_kernel } in groups {
        let mut class = Class { nodes: Vec::new(), dispatches, is_kernel };
        for node in nodes {
            match class_of.get(&node).map(|&other| std::mem::take::<Class>(&mut classes[other])) {
                None => class.nodes.push(node),
                Some(other) => {
                    class.nodes.extend(other.nodes);
                    class.dispatches.extend(other.dispatches);
                }
            }
        }
        class.nodes.sort_unstable();
        class.dispatches.sort_unstable();
        class_of.extend(class.nodes.iter().map(|&node| (node, classes.len())));
        classes.push(class);
    }
    classes.retain(|class| !class.nodes.is_empty());
    classes
}

#[cfg(test)]
mod tests;
