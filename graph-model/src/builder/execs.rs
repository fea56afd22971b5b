//! The execs that are alive: the graph that each counts for, and their changes.

use super::graphs::{Graphs, Place};
use super::nesting;
use super::output::{Lifetime, Output};
use super::splits::{self, Splits};
use crate::event::{ExecId, Instantiation, Piece};
use crate::model::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use symbols::Source;

const MOST_LISTED: usize = 1000;

type Key = (Runtime, ExecId);

/// What an exec's launches count for.
#[derive(Clone)]
pub struct Target {
    pub place: Place,
    /// The id that reports give the exec.
    pub number: u32,
    /// If it serves another runtime's graph: the node there for each of its own.
    pub outer_ids: Option<Rc<[NodeId]>>,
}

#[derive(Default)]
pub struct Execs {
    live: FxHashMap<Key, Target>,
    /// By thread, if it made a graph of its own.
    latest: FxHashMap<u32, Instantiation>,
    /// When the latest call that instantiated one ended.
    last_ready: u64,
    graphs: Graphs,
    splits: Splits,
    /// Those in which something has changed since their last update call.
    changed: FxHashSet<Key>,
}

type Changes = Vec<(Field, [String; 2])>;

fn note(output: &mut Output, graph: usize, (node, cause): (NodeId, Cause), changes: Changes) {
    if let Some(graph) = output.before_selected_launch(graph) {
        for (field, values) in changes {
            graph.history.note((node, field, cause), graph.launch_calls, values);
        }
    }
}

impl Execs {
    pub fn target(&self, key: Key) -> Target {
        let unknown = Target { place: Place::LeftOut, number: key.1.0, outer_ids: None };
        self.live.get(&key).cloned().unwrap_or(unknown)
    }

    /// Takes the instantiation that this one's call encloses, with its graph's index.
    fn enclosed(
        &mut self,
        graphs: &[Graph],
        new: &Instantiation,
    ) -> Option<(Instantiation, usize)> {
        let (thread, call) = new.call?;
        let inner = self.latest.remove(&thread)?;
        let runtime = inner.topology.runtime;
        let index = self.own_graph((runtime, inner.exec))?;
        let is_unused = graphs[index].execs.len() == 1 && graphs[index].launch_calls == 0;
        let is_inside = runtime != new.topology.runtime && inner.call?.1.start >= call.start;
        (is_unused && is_inside).then_some((inner, index))
    }

    /// Gives the thread that built it, and from when until it was ready.
    pub fn instantiate(
        &mut self,
        output: &mut Output,
        runtime: Runtime,
        new: Instantiation,
    ) -> Option<(u32, Span)> {
        let (mut topology, mut number) = (new.topology.clone(), new.call.map_or(0, |_| new.exec.0));
        let (mut index, mut inner_exec) = (output.process.graphs.len(), None);
        if let Some((inner, inner_index)) = self.enclosed(&output.process.graphs, &new) {
            let (joined, outer_ids) = nesting::join(&new, &inner);
            self.graphs.withdraw(output, inner_index, inner.identity);
            (topology, number, index) = (joined.into(), inner.exec.0, inner_index);
            inner_exec = Some(((inner.topology.runtime, inner.exec), outer_ids.into()));
        }
        let place = self.graphs.place(output, &topology, new.identity, index);
        self.live.insert((runtime, new.exec), Target { place, number, outer_ids: None });
        let is_joined = inner_exec.is_some();
        let serving = |(key, ids)| (key, Target { place, number, outer_ids: Some(ids) });
        self.live.extend(inner_exec.map(serving));

        let (index, (thread, call)) = place.graph().zip(new.call)?;
        for (id, declared) in (0..).zip(&topology.declarations) {
            let latest = &mut output.process.graphs[index].nodes[id as usize].latest;
            let changes = std::mem::replace(latest, declared.initial.clone()).differences(latest);
            note(output, index, (id, Cause::Instantiation), changes);
        }
        let graph = &mut output.process.graphs[index];
        graph.history.instantiations.add(call.duration());
        let since = std::mem::replace(&mut self.last_ready, call.end);
        let made = new.creations.iter().map(|(.., span)| span.start).filter(|&time| time > since);
        let (build, [within, after]) =
            (Span { start: made.fold(call.start, u64::min), ..call }, new.tracing_ns);
        graph
            .history
            .builds
            .add(build.duration().saturating_sub(within).saturating_add(new.destroying_ns));
        graph.history.build_tracing.add(within.saturating_add(after));
        if graph.execs.len() < MOST_LISTED {
            graph.execs.push(number)
        } else {
            graph.unlisted_execs += 1
        }
        if place == Place::Own(index) {
            output.lifetimes[index].instantiated = call.start;
            self.latest.extend((!is_joined).then_some((thread, new)));
        }
        Some((thread, build))
    }

    /// The graph's index and the node's id there.
    fn node(&self, output: &mut Output, key: Key, node: NodeId) -> Option<(usize, NodeId)> {
        let Some(target) = self.live.get(&key) else {
            output.skip_event();
            return None;
        };
        let outer = target.outer_ids.as_ref().map_or(node, |ids| ids[node as usize]);
        Some((target.place.graph()?, outer))
    }

    pub fn change(
        &mut self,
        output: &mut Output,
        key: Key,
        node: NodeId,
        [old, new]: [Parameters; 2],
    ) {
        let Some((graph, id)) = self.node(output, key, node) else { return };
        self.changed.extend((old != new).then_some(key));
        note(output, graph, (id, Cause::Update), old.differences(&new));
        let node = &mut output.process.graphs[graph].nodes[id as usize];
        let is_known = new.symbol == node.symbol || node.later_symbols.contains(&new.symbol);
        if old.symbol != new.symbol && !new.symbol.is_empty() && !is_known {
            node.later_symbols.push(new.symbol.clone());
        }
        node.latest = new;
    }

    pub fn enable(&mut self, output: &mut Output, key: Key, node: NodeId, is_on: bool) {
        let Some((graph, id)) = self.node(output, key, node) else { return };
        self.changed.insert(key);
        let values = [!is_on, is_on].map(|state| state.to_string());
        note(output, graph, (id, Cause::Update), vec![(Field::Enabled, values)]);
    }

    /// Returns whether anything has changed in the exec since this was last asked.
    pub fn take_changed(&mut self, key: Key) -> bool {
        self.changed.remove(&key)
    }

    pub fn count_update(&self, output: &mut Output, key: Key, call: Option<Span>) {
        let Some(target) = self.live.get(&key) else { return output.skip_event() };
        if let Some(graph) = target.place.graph().and_then(|at| output.before_selected_launch(at)) {
            // One update of the outer runtime's may take several of the inner one's.
            graph.updates += u64::from(target.outer_ids.is_none());
            call.into_iter().for_each(|call| graph.history.updates.add(call.duration()));
        }
    }

    pub fn destroy(&mut self, graphs: &[Graph], key: Key) {
        if let Some(index) = self.live.remove(&key).and_then(|target| target.place.graph()) {
            self.graphs.note_destroyed(graphs, index);
        }
    }

    fn own_graph(&self, key: Key) -> Option<usize> {
        if let Place::Own(index) = self.live.get(&key)?.place { Some(index) } else { None }
    }

    pub fn note_siblings(&mut self, runtime: Runtime, siblings: [ExecId; 2]) {
        let graphs = siblings.map(|exec| self.own_graph((runtime, exec)));
        self.splits.with_siblings.extend(graphs.into_iter().flatten());
    }

    /// Gives the indices of their graphs, or none if they count for a graph that came before.
    pub fn note_parts(&mut self, runtime: Runtime, parts: &[ExecId]) -> Vec<usize> {
        let indices: Option<Vec<_>> =
            parts.iter().map(|&exec| self.own_graph((runtime, exec))).collect();
        let indices = indices.unwrap_or_default();
        self.splits.declare(&indices);
        indices
    }

    pub fn note_host_task(&mut self, key: Key, number: u32, source: Option<Source>) {
        if let Some(index) = self.own_graph(key) {
            self.splits.add_host_task(index, number, source);
        }
    }

    pub fn link(&mut self, key @ (runtime, _): Key, pieces: [Piece; 2]) {
        let placed = pieces.map(|piece| match piece {
            Piece::Part(exec) => self.own_graph((runtime, exec)).map(splits::Piece::Part),
            Piece::HostTask(number) => Some(splits::Piece::HostTask(number)),
        });
        if let (Some(_), [Some(earlier), Some(later)]) = (self.own_graph(key), placed) {
            self.splits.links.insert((earlier, later));
        }
    }

    pub fn finish(self, process: &mut Process, lifetimes: &mut Vec<Lifetime>) {
        self.splits.merge(&mut process.graphs, lifetimes);
        process.notices.extend((self.graphs.left_out > 0).then(|| {
            format!(
                "Of the many different graphs that it built in one place, the last {} are not shown. Their dispatches have only their launch.",
                self.graphs.left_out
            )
        }));
    }
}
