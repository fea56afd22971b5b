//! A graph for each exec that has the exec's own parameters. HIP cannot be asked for those, and cannot
//! launch a part of an exec.

use crate::functions::Function;
use crate::player::calls::Prepared;
use crate::{Hip, call};
use anyhow::{Context, Result, bail};
use archive::{Call, Target};
use bindings::hip::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

#[derive(Clone, Default)]
pub struct Label {
    /// The one that made the node.
    pub event: u64,
    pub name: String,
    pub site: Option<u32>,
}

struct Node {
    /// As the exec's calls name it.
    original: u64,
    own: u64,
    label: Label,
    is_enabled: bool,
}

pub struct GraphCopy {
    graph: u64,
    /// In the order in which they were made.
    nodes: Vec<Node>,
}

#[derive(Default)]
pub struct Copies {
    labels: FxHashMap<u64, Label>,
    /// An exec is missing if its graph cannot be copied.
    pub by_exec: FxHashMap<u64, GraphCopy>,
}

fn nodes_of(hip: Hip, graph: u64) -> Result<Vec<u64>> {
    let mut count = 0_usize;
    // SAFETY: the graph is HIP's, and the list has the length that it is told.
    unsafe {
        call!(hip, hipGraphGetNodes(graph, 0_u64, &raw mut count))?;
        let mut nodes = vec![0_u64; count];
        call!(hip, hipGraphGetNodes(graph, nodes.as_mut_ptr(), &raw mut count)).map(|()| nodes)
    }
}

fn find_in(hip: Hip, clone: u64, node: u64) -> Result<u64> {
    let mut found = 0_u64;
    // SAFETY: the handles are HIP's, and the result has a place.
    unsafe { call!(hip, hipGraphNodeFindInClone(&raw mut found, node, clone)) }.map(|()| found)
}

fn clone_of(hip: Hip, graph: u64) -> Result<u64> {
    let mut clone = 0_u64;
    // SAFETY: as above.
    unsafe { call!(hip, hipGraphClone(&raw mut clone, graph)) }.map(|()| clone)
}

impl Copies {
    fn copy(&self, hip: Hip, of: u64) -> Result<GraphCopy> {
        let graph = clone_of(hip, of)?;
        let node = |original| {
            let label = self.labels.get(&original).cloned().unwrap_or_default();
            Ok(Node { original, own: find_in(hip, graph, original)?, label, is_enabled: true })
        };
        let mut nodes = nodes_of(hip, of)?.into_iter().map(node).collect::<Result<Vec<_>>>()?;
        nodes.sort_by_key(|node| node.label.event);
        Ok(GraphCopy { graph, nodes })
    }

    fn remove(&mut self, hip: Hip, exec: u64) -> Option<Vec<Node>> {
        let GraphCopy { graph, nodes } = self.by_exec.remove(&exec)?;
        // SAFETY: the graph is this copy's own.
        let _ = unsafe { call!(hip, hipGraphDestroy(graph)) };
        Some(nodes)
    }

    /// For a call that has succeeded.
    pub fn follow(
        &mut self,
        hip: Hip,
        call: &Call,
        made: &mut Prepared,
        label: Label,
    ) -> Result<()> {
        let (name, blocks) = (call.function.as_str(), &mut made.blocks);
        let output = call.links.iter().find(|link| matches!(link.target, Target::NewHandle(_)));
        let output = output.map_or(Ok(0), |link| blocks.at(link))?;
        match name {
            "hipGraphClone" => {
                for node in nodes_of(hip, blocks.argument(1)?)? {
                    self.labels.insert(
                        find_in(hip, output, node)?,
                        self.labels.get(&node).cloned().unwrap_or_default(),
                    );
                }
            }
            _ if name.starts_with("hipGraphInstantiate") => {
                self.by_exec.extend(self.copy(hip, blocks.argument(1)?).map(|copy| (output, copy)))
            }
            "hipGraphExecUpdate" => {
                let exec = blocks.argument(0)?;
                if let Some((old, mut new)) =
                    self.remove(hip, exec).zip(self.copy(hip, blocks.argument(1)?).ok())
                {
                    for (new, old) in new.nodes.iter_mut().zip(old) {
                        (new.original, new.is_enabled) = (old.original, old.is_enabled);
                    }
                    self.by_exec.insert(exec, new);
                }
            }
            "hipGraphExecDestroy" => drop(self.remove(hip, blocks.argument(0)?)),
            _ if name.contains("GraphExec") || name == "hipGraphNodeSetEnabled" => {
                let exec = blocks.argument(0)?;
                self.change(call, made, hip, label).or_else(|| self.remove(hip, exec).map(drop));
            }
            _ if name.contains("GraphAdd") => drop(self.labels.insert(output, label)),
            _ if ["Launch", "Memcpy", "Memset"].iter().any(|part| name.contains(part)) => {
                self.labels.extend(hip.last_captured(made.stream)?.map(|node| (node, label)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes a call on an exec's node again, in the form for a graph's.
    fn change(&mut self, call: &Call, made: &mut Prepared, hip: Hip, label: Label) -> Option<()> {
        let [exec, original] = [0, 1].map(|index| made.blocks.argument(index).ok());
        let node = self
            .by_exec
            .get_mut(&exec?)?
            .nodes
            .iter_mut()
            .find(|own| Some(own.original) == original)?;
        if call.function == "hipGraphNodeSetEnabled" {
            node.is_enabled = call.blocks.get(2)?[..] != [0; 4];
            return Some(());
        }
        if call.function.contains("Kernel") {
            node.label.name = label.name;
        }
        let function = Function::named(&call.function.replace("Exec", ""))?;
        made.blocks.set_argument(1, node.own).ok()?;
        // SAFETY: both forms take the same arguments after the exec.
        let status = unsafe {
            (function.invoke)(
                hip.function(function.name).ok()?,
                &made.blocks.first(usize::MAX)[1..],
            )
        };
        (status? == 0).then_some(())
    }
}

impl GraphCopy {
    /// The numbers of its nodes, each after those that it depends on.
    pub fn order(&self, hip: Hip) -> Result<Vec<usize>> {
        let mut count = 0_usize;
        // SAFETY: the graph is HIP's, and the lists have the length that they are told.
        let [from, to] = unsafe {
            call!(hip, hipGraphGetEdges(self.graph, 0_u64, 0_u64, &raw mut count))?;
            let [mut from, mut to] = [(); 2].map(|()| vec![0_u64; count]);
            if count > 0 {
                call!(
                    hip,
                    hipGraphGetEdges(
                        self.graph,
                        from.as_mut_ptr(),
                        to.as_mut_ptr(),
                        &raw mut count
                    )
                )?;
            }
            [from, to]
        };
        let numbers = FxHashMap::from_iter(self.nodes.iter().map(|node| node.own).zip(0_usize..));
        let (mut awaited, mut dependents) =
            (vec![0; self.nodes.len()], vec![Vec::new(); self.nodes.len()]);
        for (from, to) in from.iter().zip(&to) {
            let (&from, &to) =
                numbers.get(from).zip(numbers.get(to)).context("an edge has no node")?;
            awaited[to] += 1;
            dependents[from].push(to);
        }
        let (mut ready, mut order) = (
            BTreeSet::from_iter((0..awaited.len()).filter(|&node| awaited[node] == 0)),
            Vec::new(),
        );
        while let Some(node) = ready.pop_first() {
            order.extend(self.nodes[node].is_enabled.then_some(node));
            for &next in &dependents[node] {
                awaited[next] -= 1;
                ready.extend((awaited[next] == 0).then_some(next));
            }
        }
        Ok(order)
    }

    pub fn label(&self, node: usize) -> &Label {
        &self.nodes[node].label
    }

    /// Launches the one node, and waits for it.
    ///
    /// # Safety
    /// The exec could be launched in this stream now.
    #[allow(non_upper_case_globals)]
    pub unsafe fn run(&self, hip: Hip, node: usize, stream: u64) -> Result<()> {
        let (node, mut kind, mut graph, mut made) = (self.nodes[node].own, 0_u32, 0_u64, 0_u64);
        // SAFETY: the caller's promise. Each result has a place, and zeros are valid parameters.
        unsafe {
            call!(hip, hipGraphNodeGetType(node, &raw mut kind))?;
            match kind {
                hipGraphNodeTypeEmpty | hipGraphNodeTypeWaitEvent | hipGraphNodeTypeEventRecord => {
                    return Ok(());
                }
                hipGraphNodeTypeMemAlloc | hipGraphNodeTypeMemFree => {
                    bail!("its graph allocates memory")
                }
                hipGraphNodeTypeKernel => {
                    let mut parameters = std::mem::zeroed::<hipKernelNodeParams>();
                    call!(hip, hipGraphKernelNodeGetParams(node, &raw mut parameters))?;
                    call!(hip, hipGraphCreate(&raw mut graph, 0_u32))?;
                    call!(
                        hip,
                        hipGraphAddKernelNode(
                            &raw mut made,
                            graph,
                            0_u64,
                            0_usize,
                            &raw const parameters
                        )
                    )?;
                }
                // HIP does not give back the parameters of every copy.
                _ => {
                    graph = clone_of(hip, self.graph)?;
                    let kept = find_in(hip, graph, node)?;
                    for other in nodes_of(hip, graph)?.into_iter().filter(|&other| other != kept) {
                        call!(hip, hipGraphDestroyNode(other))?;
                    }
                }
            }
            call!(hip, hipGraphInstantiateWithFlags(&raw mut made, graph, 0_u64))?;
            call!(hip, hipGraphLaunch(made, stream))?;
            call!(hip, hipStreamSynchronize(stream))?;
            call!(hip, hipGraphExecDestroy(made)).and(call!(hip, hipGraphDestroy(graph)))
        }
    }
}
