//! Execs: the graph that each belongs to, and its nodes' content at any moment.

use super::version::Version;
use crate::matching::{Content, ContentIndex};
use crate::order::Order;
use crate::reader::{Shared, elements};
use crate::{Cause, Field, Graph, Node, NodeKind, Parameters, Runtime, Span};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use trace_log::record::{Edge, ExecNode, ExecReady, ExecUpdated, Kind, NONE, Work};
use trace_log::{Entry, Record};

#[derive(Default)]
pub struct Execs {
    /// By id, as are the live ones.
    announced: FxHashMap<u32, Announced>,
    live: FxHashMap<u32, Exec>,
    /// By thread.
    latest: FxHashMap<u32, Instantiation>,
    /// By the collector's id of a graph: its first and its latest index in the process, and when
    /// the latter's nodes were made.
    graphs: FxHashMap<u32, (usize, usize, Vec<u64>)>,
    argument_sizes: ArgumentSizes,
}

/// By the text of a kernel's name.
#[derive(Default)]
struct ArgumentSizes(FxHashMap<u32, Arc<[u32]>>);

impl ArgumentSizes {
    fn parameters(&self, shared: &Shared, log: usize, content: &Content) -> Parameters {
        let Work { name, grid, block, destination, source, bytes, .. } = content.work;
        Parameters {
            symbol: shared.text(log, name),
            grid: std::array::from_fn(|axis| grid[axis].div_ceil(block[axis].max(1))),
            block,
            destination,
            source,
            bytes,
            arguments: content.arguments.clone(),
            argument_sizes: self.0.get(&name).cloned().unwrap_or_default(),
        }
    }
}

/// Changes count for the launch that follows them.
fn note_changes(
    shared: &mut Shared,
    index: usize,
    (node, cause): (u32, Cause),
    changes: Vec<(Field, [String; 2])>,
) {
    let graph = &mut shared.process.graphs[index];
    if shared.selection.has_launch(Some(index), graph.launch_calls) {
        for (field, values) in changes {
            graph.history.note((node, field, cause), graph.launch_calls, values);
        }
    }
}

#[derive(Default)]
struct Announced {
    nodes: Vec<(ExecNode, Content)>,
    edges: Vec<Edge>,
}

struct Instantiation {
    exec: u32,
    time: u64,
    /// Each node's creator and time, by id.
    made: Vec<(u32, u64)>,
}

struct Exec {
    graph: usize,
    order: Arc<Order>,
    /// If it serves another runtime's graph: the node there for each of its own.
    outer_nodes: Option<Rc<[u32]>>,
    /// By the collector's index. The next two are by id.
    ids: Vec<u32>,
    contents: Vec<Content>,
    enabled: Vec<bool>,
    version: Option<Rc<RefCell<Version>>>,
}

impl Exec {
    /// The node as the user declared it.
    fn shown(&self, id: usize) -> u32 {
        self.outer_nodes.as_ref().map_or(id as u32, |outer| outer[id])
    }
}

impl Execs {
    /// What a launch of the exec runs now.
    pub fn version(&mut self, exec: u32) -> Rc<RefCell<Version>> {
        let Some(exec) = self.live.get_mut(&exec) else { return Rc::default() };
        let new = || {
            let index = ContentIndex::new(exec.contents.clone(), |node| exec.enabled[node]);
            Rc::new(
                Version::new((exec.graph, exec.order.clone()), exec.outer_nodes.clone(), index)
                    .into(),
            )
        };
        exec.version.get_or_insert_with(new).clone()
    }

    pub fn play(&mut self, shared: &mut Shared, entry: &Entry) {
        let content = |work| Content { work, arguments: entry.tail.into() };
        match entry.record {
            Record::ExecNode(node) => {
                self.announced.entry(node.exec).or_default().nodes.push((*node, content(node.work)))
            }
            Record::ExecEdges(edges) => self
                .announced
                .entry(edges.exec)
                .or_default()
                .edges
                .extend(elements::<Edge>(entry.tail)),
            Record::ExecReady(ready) => {
                match self.announced.remove(&{ ready.exec }).unwrap_or_default() {
                    announced if announced.is_whole(ready) => {
                        self.instantiate(shared, entry, ready, announced)
                    }
                    _ => shared.skip_record(),
                }
            }
            Record::ArgumentSizes(sizes) => {
                self.argument_sizes.0.insert(sizes.name, elements(entry.tail).collect());
            }
            Record::NodeChanged(changed) => {
                let new = content(changed.work);
                let Some((exec, id)) = self.change(changed.exec, changed.index) else {
                    return shared.skip_record();
                };
                let (graph, shown) = (exec.graph, exec.shown(id));
                let [old, new] = [std::mem::replace(&mut exec.contents[id], new.clone()), new]
                    .map(|content| self.argument_sizes.parameters(shared, entry.log, &content));
                note_changes(shared, graph, (shown, Cause::Update), old.differences(&new));
                let node = &mut shared.process.graphs[graph].nodes[shown as usize];
                let is_other_kernel = old.symbol != new.symbol && !new.symbol.is_empty();
                if is_other_kernel
                    && new.symbol != node.symbol
                    && !node.later_symbols.contains(&new.symbol)
                {
                    node.later_symbols.push(new.symbol.clone());
                }
                node.latest = new;
            }
            Record::NodeEnabled(changed) => {
                let Some((exec, id)) = self.change(changed.exec, changed.index) else {
                    return shared.skip_record();
                };
                let new = changed.enabled == 1;
                let old = std::mem::replace(&mut exec.enabled[id], new);
                let change =
                    (old != new).then(|| (Field::Enabled, [old, new].map(|it| it.to_string())));
                note_changes(
                    shared,
                    exec.graph,
                    (exec.shown(id), Cause::Update),
                    Vec::from_iter(change),
                );
            }
            Record::ExecUpdated(&ExecUpdated { exec, start, end, .. }) => {
                let Some(exec) = self.live.get(&exec) else { return shared.skip_record() };
                let graph = &mut shared.process.graphs[exec.graph];
                if shared.selection.has_launch(Some(exec.graph), graph.launch_calls) {
                    graph.updates += u64::from(exec.outer_nodes.is_none());
                    graph.history.updates.add(Span { start, end }.duration());
                }
            }
            Record::ExecDestroyed(destroyed) => drop(self.live.remove(&{ destroyed.exec })),
            _ => {}
        }
    }

    pub fn join(
        &mut self,
        graphs: &[Graph],
        (thread, since): (u32, u64),
        outer: &mut Graph,
        node_around: impl Fn((u32, u64)) -> Option<u32>,
    ) -> Option<(usize, u32)> {
        let Instantiation { exec: id, made, .. } =
            self.latest.remove(&thread).filter(|latest| latest.time >= since)?;
        let exec = self.live.get_mut(&id).filter(|exec| graphs[exec.graph].execs == [id])?;
        let (inner, mut outer_nodes) = (&graphs[exec.graph].nodes, Vec::<u32>::new());
        for (node, made) in inner.iter().zip(made) {
            let around = node.parent.map_or_else(
                || node_around(made),
                |parent| outer_nodes.get(parent as usize).copied(),
            );
            // What no known command made is shown as HIP has it.
            outer_nodes.push(around.unwrap_or_else(|| {
                outer.nodes.push(Node { parent: None, work_id: None, ..node.clone() });
                outer.nodes.len() as u32 - 1
            }));
        }
        let mut nodes = std::mem::take(&mut outer.nodes);
        for (inner, &outer) in inner.iter().zip(&outer_nodes) {
            let node = &mut nodes[outer as usize];
            (node.initial, node.latest) = (inner.initial.clone(), inner.latest.clone());
        }
        let working: std::collections::BTreeSet<_> = inner
            .iter()
            .zip(&outer_nodes)
            .filter(|(node, _)| node.work_id.is_some())
            .map(|(_, &it)| it)
            .collect();
        (0..).zip(working).for_each(|(work_id, node)| nodes[node as usize].work_id = Some(work_id));
        *outer = Graph {
            is_timed: true,
            source: outer.source.take(),
            ..Graph::new(outer.runtime, nodes, std::mem::take(&mut outer.edges))
        };
        (exec.outer_nodes, exec.version) = (Some(outer_nodes.into()), None);
        Some((exec.graph, id))
    }

    fn change(&mut self, exec: u32, index: u32) -> Option<(&mut Exec, usize)> {
        let exec = self.live.get_mut(&exec)?;
        let id = *exec.ids.get(index as usize)?;
        exec.version = None;
        Some((exec, id as usize))
    }

    fn instantiate(
        &mut self,
        shared: &mut Shared,
        entry: &Entry,
        ready: &ExecReady,
        announced: Announced,
    ) {
        let log = entry.log;
        let Numbering { by_id, ids, work_ids } = announced.number_nodes();
        let in_order = || by_id.iter().map(|&index| &announced.nodes[index]);
        let describe = |&index: &usize| {
            let (node, content) = &announced.nodes[index];
            let stack = shared.stack(log, node.stack);
            let initial = self.argument_sizes.parameters(shared, log, content);
            Node {
                latest: initial.clone(),
                initial,
                kind: NodeKind::of(node.work.kind),
                symbol: shared.text(log, node.work.name),
                source: stack.first().map(|frame| frame.source.clone()),
                stack,
                ranges: shared
                    .text(log, node.ranges)
                    .split_terminator('\0')
                    .map(Into::into)
                    .collect(),
                parent: ids.get(node.parent as usize).copied(),
                work_id: work_ids[index],
                ..Node::default()
            }
        };
        let nodes: Vec<_> = by_id.iter().map(describe).collect();
        let parameters: Vec<_> = nodes.iter().map(|node| node.initial.clone()).collect();
        let edges = announced
            .edges
            .iter()
            .map(|edge| (ids[edge.from as usize], ids[edge.to as usize]))
            .collect();
        let mut graph = Graph { is_timed: true, ..Graph::new(Runtime::Hip, nodes, edges) };
        graph.history.instantiated = ready.start;
        let index = self.place(
            &mut shared.process.graphs,
            ready.graph,
            graph,
            in_order().map(|(node, _)| node.order).collect(),
        );
        for (id, new) in (0..).zip(parameters) {
            let latest = &mut shared.process.graphs[index].nodes[id as usize].latest;
            let changes = std::mem::replace(latest, new).differences(latest);
            note_changes(shared, index, (id, Cause::Instantiation), changes);
        }
        let graph = &mut shared.process.graphs[index];
        graph.execs.push(ready.exec);
        graph.history.instantiations.add(Span { start: ready.start, end: ready.end }.duration());
        let contents = in_order().map(|(_, content)| content.clone()).collect();
        let made = in_order().map(|(node, _)| (node.creator, node.created)).collect();
        self.latest
            .insert(entry.thread, Instantiation { exec: ready.exec, time: ready.start, made });
        let order = shared.process.graphs[index].order.clone();
        self.live.insert(
            ready.exec,
            Exec {
                graph: index,
                order,
                outer_nodes: None,
                enabled: vec![true; ids.len()],
                ids,
                contents,
                version: None,
            },
        );
    }

    /// The index of the graph: that of its last instantiation, if it has not changed since.
    fn place(
        &mut self,
        graphs: &mut Vec<Graph>,
        id: u32,
        mut graph: Graph,
        made: Vec<u64>,
    ) -> usize {
        if let Some((first, latest, made_before)) = self.graphs.get(&id) {
            let known = &graphs[*latest];
            let is_same = |(old, new): (&Node, &Node)| {
                (old.kind, &old.symbol, old.parent) == (new.kind, &new.symbol, new.parent)
            };
            if known.runtime == Runtime::Hip
                && *made_before == made
                && known.edges == graph.edges
                && known.nodes.iter().zip(&graph.nodes).all(is_same)
            {
                return *latest;
            }
            graph.variant_of = Some(*first);
        }
        self.graphs.insert(id, (graph.variant_of.unwrap_or(graphs.len()), graphs.len(), made));
        graphs.push(graph);
        graphs.len() - 1
    }
}

/// `by_id` holds the collector's indices; the others are by that index.
struct Numbering {
    by_id: Vec<usize>,
    ids: Vec<u32>,
    work_ids: Vec<Option<u32>>,
}

impl Announced {
    fn is_whole(&self, ready: &ExecReady) -> bool {
        let is_in_place = |(index, (node, _)): (u32, &(ExecNode, _))| {
            node.index == index && (node.parent == NONE || node.parent < index)
        };
        (self.nodes.len(), self.edges.len()) == (ready.nodes as usize, ready.edges as usize)
            && (0..).zip(&self.nodes).all(is_in_place)
            && self.edges.iter().all(|edge| edge.from.max(edge.to) < ready.nodes)
    }

    fn number_nodes(&self) -> Numbering {
        let mut by_creation: Vec<_> = (0..self.nodes.len()).collect();
        by_creation.sort_by_key(|&index| self.nodes[index].0.order);
        let mut members = FxHashMap::<u32, Vec<usize>>::default();
        by_creation
            .into_iter()
            .for_each(|index| members.entry(self.nodes[index].0.parent).or_default().push(index));
        let inside = |parent: u32| members.get(&parent).into_iter().flatten().copied();

        let mut by_id: Vec<_> = inside(NONE).collect();
        let mut ids = vec![0; self.nodes.len()];
        for id in 0..self.nodes.len() {
            ids[by_id[id]] = id as u32;
            by_id.extend(inside(by_id[id] as u32));
        }

        let (mut work_ids, mut next_work_id) = (vec![None; self.nodes.len()], 0..);
        let mut waiting: Vec<_> = inside(NONE).rev().collect();
        while let Some(index) = waiting.pop() {
            if matches!(self.nodes[index].0.work.kind, Kind::KERNEL | Kind::COPY | Kind::FILL) {
                work_ids[index] = next_work_id.next();
            }
            waiting.extend(inside(index as u32).rev());
        }
        Numbering { by_id, ids, work_ids }
    }
}
