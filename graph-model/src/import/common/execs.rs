//! Execs: the graph that each was made from, and its nodes' content at any moment.

use crate::event::{Event, ExecId, Identity, Instantiation};
use crate::import::context::{Context, digest, node_kind};
use crate::model::{NodeDeclaration, NodeId, Parameters, Runtime, Span, Topology};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use symbols::{StackId, Text, names};
use trace_log::labels::{KEYS, OPERATOR_CALL};
use trace_log::record::{
    Edge, ExecCost, ExecNode, ExecReady, ExecUpdated, Kind, NONE, NodeLabels, Work,
};
use trace_log::{Entry, Record};

#[derive(Clone, Debug, Default)]
pub struct Content {
    pub work: Work,
    pub arguments: Arc<[u8]>,
}

/// `R` is what an importer derives from an exec as it is between two changes.
#[derive(Default)]
pub struct Execs<R> {
    announced: FxHashMap<ExecId, Announced>,
    live: FxHashMap<ExecId, (Exec, Option<R>)>,
    /// By the text of a kernel's name.
    argument_sizes: FxHashMap<u32, Arc<[u32]>>,
}

#[derive(Default)]
struct Announced {
    nodes: Vec<(ExecNode, Content)>,
    edges: Vec<Edge>,
    cost: ExecCost,
    /// By index.
    labels: FxHashMap<u32, NodeLabels>,
}

pub struct Exec {
    pub graph: (Identity, Arc<Topology>),
    /// By the collector's index. The next two are by id.
    pub ids: Vec<NodeId>,
    pub contents: Vec<Content>,
    pub enabled: Vec<bool>,
}

impl<R: Clone> Execs<R> {
    pub fn get(&self, exec: u32) -> Option<&Exec> {
        self.live.get(&ExecId(exec)).map(|(exec, _)| exec)
    }

    /// What a launch of the exec runs now.
    pub fn revision(&mut self, exec: u32, derive: impl FnOnce(&Exec) -> R) -> Option<R> {
        let (exec, revision) = self.live.get_mut(&ExecId(exec))?;
        Some(revision.get_or_insert_with(|| derive(exec)).clone())
    }

    pub fn import(&mut self, runtime: Runtime, entry: &Entry, context: &mut Context) -> bool {
        let content = |work| Content { work, arguments: entry.tail.into() };
        match entry.record {
            Record::ExecNode(node) => {
                self.announced(node.exec).nodes.push((*node, content(node.work)))
            }
            Record::ExecEdges(edges) => {
                self.announced(edges.exec).edges.extend(entry.elements::<Edge>())
            }
            Record::NodeLabels(own) => _ = self.announced(own.exec).labels.insert(own.index, *own),
            Record::ExecCost(cost) => self.announced(cost.exec).cost = *cost,
            Record::ExecReady(ready) => self.instantiate(runtime, context, entry, ready),
            Record::ArgumentSizes(sizes) => {
                _ = self.argument_sizes.insert(sizes.name, entry.elements().collect())
            }
            Record::NodeChanged(changed) => {
                if let Some((exec, id)) = self.change(context, changed.exec, changed.index) {
                    let new = content(changed.work);
                    let both =
                        [std::mem::replace(&mut exec.contents[id as usize], new.clone()), new];
                    let both = both.map(|content| self.parameters(context, entry.log, &content));
                    context.emit(Event::NodeChanged(ExecId(changed.exec), id, both.into()));
                }
            }
            Record::NodeEnabled(changed) => {
                let is_on = changed.enabled == 1;
                if let Some((exec, id)) = self.change(context, changed.exec, changed.index)
                    && std::mem::replace(&mut exec.enabled[id as usize], is_on) != is_on
                {
                    context.emit(Event::NodeEnabled(ExecId(changed.exec), id, is_on));
                }
            }
            Record::ExecUpdated(&ExecUpdated { exec, start, end, .. }) => {
                context.emit(Event::Updated(ExecId(exec), Some(Span { start, end })))
            }
            Record::ExecDestroyed(destroyed) => {
                self.live.remove(&ExecId(destroyed.exec));
                context.emit(Event::Destroyed(ExecId(destroyed.exec)));
            }
            _ => return false,
        }
        true
    }

    fn announced(&mut self, exec: u32) -> &mut Announced {
        self.announced.entry(ExecId(exec)).or_default()
    }

    fn change(&mut self, context: &mut Context, exec: u32, index: u32) -> Option<(&mut Exec, u32)> {
        let exec = self.live.get_mut(&ExecId(exec));
        let Some((exec, revision)) = exec.filter(|(exec, _)| (index as usize) < exec.ids.len())
        else {
            context.skip_record();
            return None;
        };
        *revision = None;
        let id = exec.ids[index as usize];
        Some((exec, id))
    }

    fn parameters(&self, context: &Context, log: usize, content: &Content) -> Parameters {
        let Work { name, grid, block, destination, source, bytes, .. } = content.work;
        Parameters {
            symbol: context.definitions.text(log, name),
            grid: std::array::from_fn(|axis| grid[axis].div_ceil(block[axis].max(1))),
            block,
            destination,
            source,
            bytes,
            arguments: content.arguments.clone(),
            argument_sizes: self.argument_sizes.get(&name).cloned().unwrap_or_default(),
        }
    }

    fn instantiate(
        &mut self,
        runtime: Runtime,
        context: &mut Context,
        entry: &Entry,
        ready: &ExecReady,
    ) {
        let (log, exec) = (entry.log, ExecId(ready.exec));
        let announced = self.announced.remove(&exec).unwrap_or_default();
        if !announced.is_whole(ready) {
            return context.skip_record();
        }
        let Numbering { by_id, ids, work_ids } = announced.number_nodes();
        let declare = |&index: &usize| {
            let (node, content) = &announced.nodes[index];
            let stack = context.definitions.stack(StackId { log, number: node.stack });
            let site = context.definitions.site(StackId { log, number: node.stack });
            let ranges = context.definitions.text(log, node.ranges);
            let initial = self.parameters(context, log, content);
            let told = announced.labels.get(&{ node.index }).copied().unwrap_or_default();
            let name = (told.name != 0).then(|| context.definitions.text(log, told.name));
            let kernel = name.as_ref().map(|_| ("kernel", names::short(&initial.symbol).into()));
            let condition = (node.work.kind == Kind::CONDITIONAL)
                .then(|| ("condition", initial.symbol.clone()));
            NodeDeclaration {
                kind: node_kind(node.work.kind),
                symbol: name.unwrap_or_else(|| initial.symbol.clone()),
                source: site.source,
                caller: site.function,
                stack,
                ranges: ranges.split_terminator('\0').map(Into::into).collect(),
                parent: ids.get(node.parent as usize).copied(),
                work_id: work_ids[index],
                attributes: (kernel.into_iter().chain(condition))
                    .chain(labels(&context.definitions.text(log, told.labels), told.operator_call))
                    .collect(),
                initial,
            }
        };
        let edges =
            announced.edges.iter().map(|edge| (ids[edge.from as usize], ids[edge.to as usize]));
        let topology = Arc::new(Topology::new(runtime, by_id.iter().map(declare), edges.collect()));

        let in_order = || by_id.iter().map(|&index| &announced.nodes[index]);
        let made = Vec::from_iter(in_order().map(|(node, _)| (node.order, node.work.name)));
        let identity =
            Identity { object: ready.graph.into(), revision: digest((made, &topology.edges)) };
        let creation =
            |(id, (node, _)): (_, &(ExecNode, _))| (id, node.creator, Span::at(node.created));
        context.emit(Event::Instantiated(Instantiation {
            exec,
            topology: topology.clone(),
            identity: Some(identity),
            call: Some((entry.thread, Span { start: ready.start, end: ready.end })),
            creations: (0..).zip(in_order()).map(creation).collect(),
            tracing_ns: [announced.cost.tracing_ns, ready.time.saturating_sub(ready.end)],
            destroying_ns: announced.cost.destroying_ns,
        }));
        let contents = in_order().map(|(_, content)| content.clone()).collect();
        let (graph, enabled) = ((identity, topology), vec![true; ids.len()]);
        self.live.insert(exec, (Exec { graph, ids, contents, enabled }, None));
    }
}

fn labels(text: &str, operator_call: u32) -> Vec<(&'static str, Text)> {
    let fields = Vec::from_iter(text.split_terminator('\0'));
    let label =
        |&[key, value]: &[&str; 2]| Some((KEYS.into_iter().find(|&own| own == key)?, value.into()));
    let call = (operator_call != 0).then(|| (OPERATOR_CALL, operator_call.to_string().into()));
    fields.as_chunks().0.iter().filter_map(label).chain(call).collect()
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
