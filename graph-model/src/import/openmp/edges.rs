//! Derives a region's edges from its clauses and waits. The runtime reports no edge from a task that
//! has already ended, so its own would change with the number of threads.

use super::region::{Region, Step};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use trace_log::openmp::kind;
use trace_log::record::Dependence;

pub struct Placed {
    /// `None` where it only joins others.
    pub task: Option<usize>,
    pub name: &'static str,
    after: Vec<u32>,
}

/// Each task comes before its children, and siblings are in their order of creation.
#[derive(Default)]
pub struct Layout {
    pub nodes: Vec<Placed>,
    pub edges: Vec<(u32, u32)>,
}

/// What a later task must follow, because its creator has waited for that.
#[derive(Clone, Default)]
struct Floor {
    nodes: Vec<u32>,
    name: &'static str,
    /// The first node that was placed on it.
    since: u32,
}

/// The siblings that last named an address: those that may run together, and the ones before them.
#[derive(Clone, Default)]
struct Access {
    kind: u32,
    current: Vec<u32>,
    previous: Vec<u32>,
}

#[derive(Default)]
struct Clauses {
    by_address: FxHashMap<u64, Access>,
    /// The last task that named all memory.
    on_all: Vec<u32>,
}

fn can_share(kind: u32) -> bool {
    [kind::DEPEND_IN, kind::DEPEND_MUTEX, kind::DEPEND_SET].contains(&kind)
}

/// An address that a task names in two ways counts as written.
fn distinct(dependences: &[Dependence]) -> BTreeMap<u64, u32> {
    let mut kinds = BTreeMap::new();
    for &Dependence { address, kind } in dependences {
        let known = kinds.entry(address).or_insert(kind);
        *known = if *known == kind { kind } else { 0 };
    }
    kinds
}

fn names_all(dependences: &[Dependence]) -> bool {
    dependences.iter().any(|item| kind::DEPEND_ON_ALL.contains(&{ item.kind }))
}

impl Clauses {
    fn before(&self, dependences: &[Dependence]) -> Vec<u32> {
        if names_all(dependences) {
            let latest = self.by_address.values().flat_map(|access| &access.current);
            let on_all = self.on_all.iter().filter(|_| self.by_address.is_empty());
            return latest.chain(on_all).copied().collect();
        }
        let before = |(address, kind)| match self.by_address.get(&address) {
            Some(access) if access.kind == kind && can_share(kind) => &access.previous,
            Some(access) => &access.current,
            None => &self.on_all,
        };
        distinct(dependences).into_iter().flat_map(before).copied().collect()
    }

    fn add(&mut self, dependences: &[Dependence], ends: &[u32]) {
        if names_all(dependences) {
            *self = Self { on_all: ends.into(), ..Self::default() };
            return;
        }
        for (address, kind) in distinct(dependences) {
            let fresh = || Access { current: self.on_all.clone(), ..Access::default() };
            let access = self.by_address.entry(address).or_insert_with(fresh);
            if access.kind != kind || !can_share(kind) {
                access.previous = std::mem::take(&mut access.current);
                access.kind = kind;
            }
            access.current.extend(ends);
        }
    }
}

impl Layout {
    pub fn of(region: &Region) -> Self {
        let (mut layout, mut floor) = (Self::default(), Floor::default());
        for roots in &region.phases {
            layout.settle(&mut floor);
            let first = layout.next_id();
            roots.values().for_each(|&root| _ = layout.place_children(region, root, floor.clone()));
            layout.raise(&mut floor, "barrier", (first..layout.next_id()).collect());
        }
        layout.edges.sort_unstable();
        layout
    }

    fn next_id(&self) -> u32 {
        self.nodes.len() as u32
    }

    fn add(&mut self, task: Option<usize>, name: &'static str, mut before: Vec<u32>) -> u32 {
        let id = self.next_id();
        before.sort_unstable();
        before.dedup();
        for from in before {
            self.nodes[from as usize].after.push(id);
            self.edges.push((from, id));
        }
        self.nodes.push(Placed { task, name, after: Vec::new() });
        id
    }

    /// Adds nodes that were waited for, and keeps those that no other one there follows.
    fn raise(&self, floor: &mut Floor, name: &'static str, mut nodes: Vec<u32>) {
        if nodes.is_empty() {
            return;
        }
        nodes.append(&mut floor.nodes);
        let mut all: FxHashSet<_> = nodes.iter().copied().collect();
        nodes
            .retain(|&node| !self.nodes[node as usize].after.iter().any(|next| all.contains(next)));
        nodes.retain(|node| all.remove(node));
        *floor = Floor { nodes, name, since: self.next_id() };
    }

    /// One node stands for a floor of several, once something follows it.
    fn settle(&mut self, floor: &mut Floor) {
        if floor.nodes.len() > 1 {
            floor.nodes = vec![self.add(None, floor.name, std::mem::take(&mut floor.nodes))];
        }
    }

    /// Returns the nodes that have all ended when the parent has.
    fn place_children(&mut self, region: &Region, parent: usize, mut floor: Floor) -> Vec<u32> {
        let (mut clauses, mut unwaited, mut groups) = (Clauses::default(), Vec::new(), Vec::new());
        let first = self.next_id();
        for &step in &region.tasks[parent].steps {
            match step {
                Step::Child(index) => {
                    let task = &region.tasks[index];
                    self.settle(&mut floor);
                    let mut before = clauses.before(&task.dependences);
                    if before.iter().all(|&node| node < floor.since) {
                        before.extend(&floor.nodes);
                    }
                    if task.flags & kind::TASK_IS_WAIT != 0 {
                        let id = self.add(Some(index), "taskwait", before);
                        floor = Floor { nodes: vec![id], name: "taskwait", since: id };
                        continue;
                    }
                    let name =
                        if task.flags & kind::TASK_IS_TARGET == 0 { "task" } else { "target task" };
                    let id = self.add(Some(index), name, before);
                    let inside = Floor { nodes: vec![id], name, since: id };
                    let ends = self.place_children(region, index, inside);
                    clauses.add(&task.dependences, &ends);
                    unwaited.extend(ends);
                }
                Step::Wait => {
                    self.raise(&mut floor, "taskwait", std::mem::take(&mut unwaited));
                    clauses = Clauses::default();
                }
                Step::GroupBegin => groups.push(self.next_id()),
                // A group that began before the first task has no record.
                Step::GroupEnd => {
                    let inside = groups.pop().unwrap_or(first)..self.next_id();
                    self.raise(&mut floor, "taskgroup", inside.collect());
                }
            }
        }
        floor.nodes
    }
}
