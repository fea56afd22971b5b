//! Tells a change in a time from noise.

use crate::Durations;

/// With fewer samples on a side, quartiles say nothing about noise.
const FEWEST_SAMPLES: u64 = 5;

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

    /// A change is one that parts the middle halves of the two, and moves the median by more than
    /// `floor_percent`.
    pub fn between(old: &Durations, new: &Durations, floor_percent: f64) -> Option<Self> {
        let ([old_low, old_median, old_high], [new_low, new_median, new_high]) =
            (old.quartiles()?, new.quartiles()?);
        let shift = Self { old_median, new_median, trend: Trend::WithinNoise };
        let trend = if old.count().min(new.count()) < FEWEST_SAMPLES {
            Trend::TooFewSamples
        } else if new_low > old_high && shift.percent() > floor_percent {
            Trend::Slower
        } else if new_high < old_low && shift.percent() < -floor_percent {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_counts_only_when_it_stands_out_of_the_spread() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut run = |centre: f64, spread: f64| {
            let (mut times, drift) = (Durations::default(), 0.98 + 0.04 * random.f64());
            (0..50)
                .for_each(|_| times.add((centre * drift * (1.0 + spread * random.f64())) as u64));
            times
        };
        let mut trend =
            |new, spread| Shift::between(&run(1e4, spread), &run(new, spread), 5.0).unwrap().trend;
        for _ in 0..1000 {
            assert_eq!(
                [trend(1e4, 0.0), trend(1e4, 0.5), trend(1.06e4, 2.0)],
                [Trend::WithinNoise; 3]
            );
            assert_eq!([trend(1.2e4, 0.1), trend(0.8e4, 0.1)], [Trend::Slower, Trend::Faster]);
        }
    }
}
