//! Logs of any size, as the HIP collector would write them for a chain of kernels.

use anyhow::Result;
use std::path::Path;
use trace_log::record::*;
use trace_log::{Lane, LogWriter, Origin};
use zerocopy::IntoBytes;

#[derive(Default)]
pub struct Chain {
    pub nodes: u32,
    pub launches: u32,
    /// Whether the graph is built anew for each launch, and destroyed after it.
    pub is_rebuilt: bool,
    pub rank: Option<u32>,
    /// Takes half as long again.
    pub slow_node: Option<u32>,
}

impl Chain {
    pub fn write(&self, folder: &Path) -> Result<()> {
        let number = self.rank.unwrap_or(0);
        let origin = Origin {
            host: format!("host{}", number / 8),
            pid: number % 8 + 1,
            rank: self.rank,
            run: 1,
            ..Origin::of_this_process("hip")
        };
        let (log, mut lane) = (LogWriter::create(folder, &origin)?, Lane::new());
        let (mut random, mut time) = (fastrand::Rng::with_seed(number.into()), origin.started);
        let work = |node| Work {
            kind: Kind::KERNEL,
            name: node + 1,
            grid: [64, 1, 1],
            block: [64, 1, 1],
            ..Work::default()
        };
        for index in 0..self.nodes {
            let id = index + 1;
            lane.append(&log, &Text { time, id }, format!("kernel_{index}").as_bytes());
            lane.append(&log, &Kernel { time, id, name: id, ..Kernel::default() }, &[]);
        }
        let edges = Vec::from_iter((1..self.nodes).map(|to| Edge { from: to - 1, to }));

        for launch in 1..=self.launches {
            let exec = if self.is_rebuilt { launch } else { 1 };
            let new_nodes = 0..if exec == launch { self.nodes } else { 0 };
            for index in new_nodes.clone() {
                let (parent, order, work) = (NONE, index.into(), work(index));
                let node =
                    ExecNode { time, exec, index, parent, order, work, ..ExecNode::default() };
                lane.append(&log, &node, &[]);
            }
            if exec == launch {
                lane.append(&log, &ExecEdges { time, exec }, edges.as_bytes());
                let (graph, nodes, edges, start, end) =
                    (exec, self.nodes, self.nodes - 1, time, time);
                lane.append(&log, &ExecReady { time, exec, graph, nodes, edges, start, end }, &[]);
            }
            lane.append(
                &log,
                &LaunchBegin { time, launch, exec, call: launch.into(), ..LaunchBegin::default() },
                &[],
            );
            for node in new_nodes {
                let packet =
                    Packet { work: work(node), kernel: node + 1, queue: 1, ..Packet::default() };
                lane.append(&log, &Shape { time, launch, shape: node + 1, packet }, &[]);
            }
            lane.append(&log, &LaunchEnd { time: time + 500, launch, status: 0 }, &[]);
            for position in 0..self.nodes {
                let usual = if self.slow_node == Some(position) { 15_000 } else { 10_000 }
                    * (1 + u64::from(position % 5));
                let (start, end) = (time + 1000, time + 1000 + usual + random.u64(..usual / 20));
                lane.append(
                    &log,
                    &ShortDispatch {
                        launch,
                        shape: position + 1,
                        position,
                        start,
                        duration: (end - start) as u32,
                    },
                    &[],
                );
                time = end;
            }
            lane.append(&log, &LaunchRetired { time, launch }, &[]);
            if self.is_rebuilt {
                lane.append(&log, &ExecDestroyed { time, exec }, &[]);
            }
        }
        log.finish();
        Ok(())
    }
}
