//! Logs of any size, as the HIP collector would write them for a chain of kernels.

use anyhow::Result;
use std::path::Path;
use trace_log::record::*;
use trace_log::{Lane, LogWriter, Origin};
use zerocopy::IntoBytes;

pub struct Chain {
    pub nodes: u32,
    pub launches: u32,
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
            ..Origin::of_this_process("hip")
        };
        let (log, mut lane) = (LogWriter::create(folder, &origin)?, Lane::new());
        let (mut random, mut time, exec) =
            (fastrand::Rng::with_seed(number.into()), origin.started, 1);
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
            let node = ExecNode {
                time,
                exec,
                index,
                parent: NONE,
                order: index.into(),
                work: work(index),
                ..ExecNode::default()
            };
            lane.append(&log, &node, &[]);
        }
        let edges = Vec::from_iter((1..self.nodes).map(|to| Edge { from: to - 1, to }));
        lane.append(&log, &ExecEdges { time, exec }, edges.as_bytes());
        let (nodes, edges) = (self.nodes, self.nodes - 1);
        lane.append(
            &log,
            &ExecReady { time, exec, graph: 1, nodes, edges, start: time, end: time },
            &[],
        );

        for launch in 1..=self.launches {
            lane.append(
                &log,
                &LaunchBegin { time, launch, exec, call: launch.into(), ..LaunchBegin::default() },
                &[],
            );
            for node in (0..self.nodes).filter(|_| launch == 1) {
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
        }
        log.finish();
        Ok(())
    }
}
