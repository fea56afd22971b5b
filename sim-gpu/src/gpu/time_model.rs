//! The time of a kernel that has no twin. `docs/simulator.md` states the model.

use std::ops::Range;
use twox_hash::XxHash3_64;

const BASE_NS: Range<u64> = 2_000..20_000;
const NS_PER_WORKGROUP: u64 = 4;
const NOISE: f64 = 0.02;

/// Of one kernel. It has its own generator, so its times do not depend on what else runs.
pub struct TimeModel {
    base_ns: u64,
    random: fastrand::Rng,
}

impl TimeModel {
    pub fn new(seed: u64, symbol: &str) -> Self {
        let mut random =
            fastrand::Rng::with_seed(XxHash3_64::oneshot_with_seed(seed, symbol.as_bytes()));
        Self { base_ns: random.u64(BASE_NS), random }
    }

    pub fn next_duration_ns(&mut self, grid: [u32; 3], block: [u32; 3]) -> u64 {
        let along = |axis: usize| u64::from(grid[axis].div_ceil(block[axis].max(1)));
        let mean = self.base_ns + NS_PER_WORKGROUP * along(0) * along(1) * along(2);
        (mean as f64 * (1.0 + NOISE * (2.0 * self.random.f64() - 1.0))) as u64
    }
}
