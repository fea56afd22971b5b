//! Tells a change in a time from noise.

use crate::model::Durations;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// With fewer samples on a side, quartiles say nothing about noise.
const FEWEST_SAMPLES: u64 = 5;
/// How often chance may make any of the compared times look slower, if noise is bell-shaped. It is
/// low because other noise passes more often.
const FALSE_ALARM_RATE: f64 = 0.002;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    Slower,
    Faster,
    WithinNoise,
    TooFewSamples,
}

#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub old_median: u64,
    pub new_median: u64,
    pub trend: Trend,
}

impl Shift {
    /// Two runs of one program differ by this much, however steady each is.
    pub const NOISE_PERCENT: f64 = 5.0;

    /// A change is one that parts the middle halves of the two, moves the median by more than
    /// `floor_percent`, and is more than chance gives to the luckiest of `comparisons` such pairs.
    pub fn between(
        old: &Durations,
        new: &Durations,
        floor_percent: f64,
        comparisons: usize,
    ) -> Option<Self> {
        let ([old_low, old_median, old_high], [new_low, new_median, new_high]) =
            (old.quartiles()?, new.quartiles()?);
        let shift = Self { old_median, new_median, trend: Trend::WithinNoise };
        let stands_out = || {
            let chance = MiddleHalf::of(old, old_low, old_high)
                .chance_of_distance_to(MiddleHalf::of(new, new_low, new_high));
            chance * comparisons as f64 <= FALSE_ALARM_RATE
        };
        let trend = if old.count().min(new.count()) < FEWEST_SAMPLES {
            Trend::TooFewSamples
        } else if new_low > old_high && shift.percent() > floor_percent && stands_out() {
            Trend::Slower
        } else if new_high < old_low && shift.percent() < -floor_percent && stands_out() {
            Trend::Faster
        } else {
            Trend::WithinNoise
        };
        Some(Self { trend, ..shift })
    }

    pub fn percent(self) -> f64 {
        100.0 * (self.new_median as f64 - self.old_median as f64) / self.old_median.max(1) as f64
    }

    pub fn is_change(self) -> bool {
        matches!(self.trend, Trend::Slower | Trend::Faster)
    }
}

/// The durations from one quartile to the other, so that a slow first launch hides no change.
struct MiddleHalf {
    count: f64,
    mean: f64,
    /// Squared deviations of all durations, with the outer ones moved to the quartiles.
    deviations: f64,
}

impl MiddleHalf {
    fn of(times: &Durations, low: u64, high: u64) -> Self {
        let all = times.count() as f64;
        let (below, above) = ((all / 4.0).ceil() - 1.0, (all / 4.0).floor());
        let clamped =
            || times.values().map(|(ns, count)| (ns.clamp(low, high) as f64, count as f64));
        let sum: f64 = clamped().map(|(ns, count)| ns * count).sum();
        let count = all - below - above;
        Self {
            count,
            mean: (sum - below * low as f64 - above * high as f64) / count,
            deviations: clamped().map(|(ns, count)| (ns - sum / all).powi(2) * count).sum(),
        }
    }

    /// A one-sided t-test of trimmed means. The variance is pooled, as one program has one noise.
    fn chance_of_distance_to(self, other: Self) -> f64 {
        let freedom = self.count + other.count - 2.0;
        let variance = (self.deviations + other.deviations) / freedom;
        let error = (variance * (1.0 / self.count + 1.0 / other.count)).sqrt();
        let t = (self.mean - other.mean).abs() / error;
        StudentsT::new(0.0, 1.0, freedom).map_or(1.0, |distribution| distribution.sf(t))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chance_seldom_makes_any_node_slower_however_many_nodes_and_few_launches() {
        let mut random = fastrand::Rng::with_seed(5);
        let flat: fn(f64) -> f64 = |share| share;
        let long_tailed: fn(f64) -> f64 = |share| -(1.0 - share).ln();
        for (shape, noise) in [("flat", flat), ("long-tailed", long_tailed)] {
            for (nodes, launches) in [(1, 5), (200, 5), (200, 8), (100, 15), (50, 30)] {
                let mut run = || {
                    Durations::from_iter(
                        (0..launches).map(|_| (1e4 + 3e3 * noise(random.f64())) as u64),
                    )
                };
                let mut trend = || Shift::between(&run(), &run(), 2.0, nodes).unwrap().trend;
                let failed = (0..100).filter(|_| (0..nodes).any(|_| trend() == Trend::Slower));
                assert!(failed.count() <= 5, "{shape}, {nodes} nodes, {launches} launches");
            }
        }
    }

    #[test]
    fn a_plain_change_is_found_among_many_nodes() {
        let steady =
            |ns: u64, count: u64| Durations::from_iter((0..count).map(|launch| ns + launch % 50));
        let slow_start = |ns| Durations::from_iter([90 * ns, ns, ns + 20, ns + 40, ns + 60]);
        for (old, new) in [
            (Durations::from_iter([10_000; 5]), Durations::from_iter([12_000; 5])),
            (slow_start(10_000), slow_start(15_000)),
            (steady(10_000, 5), steady(12_000, 3000)),
            (steady(10_000, 1_000_000), steady(12_000, 1_000_000)),
        ] {
            let trend = |from, to| Shift::between(from, to, 5.0, 10_000).unwrap().trend;
            assert_eq!([trend(&old, &new), trend(&new, &old)], [Trend::Slower, Trend::Faster]);
        }
    }

    #[test]
    fn a_shift_counts_only_when_it_stands_out_of_the_spread() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut run = |centre: f64, spread: f64| {
            let usual = centre * (0.98 + 0.04 * random.f64());
            Durations::from_iter((0..50).map(|_| (usual * (1.0 + spread * random.f64())) as u64))
        };
        let mut trend = |new, spread| {
            Shift::between(&run(1e4, spread), &run(new, spread), 5.0, 200).unwrap().trend
        };
        for _ in 0..1000 {
            let small = [trend(1e4, 0.0), trend(1e4, 0.5), trend(1.06e4, 2.0)];
            assert_eq!(small, [Trend::WithinNoise; 3]);
            assert_eq!([trend(1.2e4, 0.1), trend(0.8e4, 0.1)], [Trend::Slower, Trend::Faster]);
        }
    }
}
