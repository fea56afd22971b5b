//! Made-up runs of a solver, with noise, and the ways in which it can get slower.

use crate::made_up::{MadeUp, origin};
use std::path::Path;
use trace_log::Origin;

const KERNELS: [(&str, f64); 4] =
    [("spmv", 300e3), ("dot", 50e3), ("axpy", 120e3), ("scale", 80e3)];
const HOST_NODE_NS: f64 = 100e3;
const SMALL_GRAPH_NS: f64 = 50e3;
const BETWEEN_STEPS_NS: f64 = 30e3;
const STEP_NS: f64 = 550e3 + HOST_NODE_NS + SMALL_GRAPH_NS + BETWEEN_STEPS_NS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Regression {
    SlowerNode,
    AllNodes,
    AddedNode,
    Fused,
    KernelOutside,
    /// One node is slow in every fifth launch.
    Tail,
    HostNode,
    MoreSteps,
    OneRank,
    /// The process dies after a quarter of its steps, each of which has a slower node.
    EarlyExit,
}

use Regression::*;

pub const REGRESSIONS: [Regression; 10] = [
    SlowerNode,
    AllNodes,
    AddedNode,
    Fused,
    KernelOutside,
    Tail,
    HostNode,
    MoreSteps,
    OneRank,
    EarlyExit,
];

#[derive(Clone, Copy, Debug)]
pub struct Solver {
    pub steps: u32,
    pub ranks: u32,
    /// The standard deviation of a kernel's time, as a share of it.
    pub noise: f64,
    pub has_graphs: bool,
    /// With the share of a step's time that it adds.
    pub regression: Option<(Regression, f64)>,
}

impl Default for Solver {
    fn default() -> Self {
        Self { steps: 40, ranks: 1, noise: 0.01, has_graphs: true, regression: None }
    }
}

impl Solver {
    pub fn write(&self, folder: &Path, seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        for rank in 0..self.ranks {
            let origin =
                Origin { pid: rank + 1, rank: (self.ranks > 1).then_some(rank), ..origin(1) };
            self.write_rank(MadeUp::new(folder, &origin), rank, &mut random);
        }
    }

    fn write_rank(&self, mut log: MadeUp, rank: u32, random: &mut fastrand::Rng) {
        let share =
            |wanted| self.regression.filter(|&(kind, _)| kind == wanted).map_or(0.0, |own| own.1);
        let extra = |wanted| share(wanted) * STEP_NS;
        let mut kernels =
            Vec::from(KERNELS.map(|(name, ns)| (name, ns * (1.0 + extra(AllNodes) / 550e3))));
        kernels[0].1 +=
            extra(SlowerNode) + extra(EarlyExit) + if rank == 0 { extra(OneRank) } else { 0.0 };
        kernels.extend((extra(AddedNode) > 0.0).then_some(("check", extra(AddedNode))));
        if extra(Fused) > 0.0 {
            kernels = vec![("fused", 550e3 + HOST_NODE_NS + extra(Fused))];
        }
        let mut names = Vec::from_iter(kernels.iter().map(|kernel| kernel.0));
        names.splice(1..1, (names.len() > 1).then_some("host"));
        let graphs = self.has_graphs.then(|| [log.chain(&names.join(" ")), log.chain("halo")]);

        // Clocks differ between runs, and the host's load does far more.
        let (clock, load) = (0.98 + 0.04 * random.f64(), 0.7 + 0.6 * random.f64());
        let mut exponential = || -(1.0 - random.f64()).ln();
        let steps = f64::from(self.steps)
            * if share(EarlyExit) > 0.0 { 0.27 } else { 1.0 + share(MoreSteps) };
        for step in 0..steps.ceil() as u32 {
            let warm_up = if step == 0 { 2.0 + exponential() } else { 1.0 };
            let launch = warm_up * clock * (1.0 + self.noise / 2.0 * (exponential() - 1.0));
            let mut time =
                |ns: f64| (ns * launch * (1.0 + self.noise * (exponential() - 1.0))) as u32;
            let mut times = Vec::from_iter(kernels.iter().map(|&(_, ns)| time(ns)));
            times[0] += if step % 5 == 4 { time(5.0 * extra(Tail)) } else { 0 };
            let [small, outside] = [SMALL_GRAPH_NS, extra(KernelOutside)].map(&mut time);
            log.host_ns = (HOST_NODE_NS + extra(HostNode) + 10e3 * load * exponential()) as u64;
            // One wait in a hundred is long, as when the thread loses its core.
            let stall = if exponential() > 4.6 { 3e6 } else { 0.0 };
            log.time += (BETWEEN_STEPS_NS * load * exponential() + stall) as u64;
            if let Some([main, halo]) = &graphs {
                log.launch(main, &times);
                log.launch(halo, &[small]);
            } else {
                kernels.iter().zip(times).for_each(|(&(name, _), ns)| log.run(name, ns));
                log.time += log.host_ns;
                log.run("halo", small);
            }
            if outside > 0 {
                log.run("outside", outside);
            }
        }
        if share(EarlyExit) == 0.0 {
            graphs.into_iter().flatten().for_each(|chain| log.destroy(chain));
            log.finish();
        }
    }
}
