//! Statistics of durations, in memory that does not grow with their number.

use hdrhistogram::Histogram;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Up to this many are kept, and their quantiles are exact.
const EXACT_LIMIT: usize = 1024;
/// Beyond that, two significant digits give each doubling 128 buckets, so a quantile is off by less
/// than 0.4%.
static EMPTY: LazyLock<Histogram<u64>> = LazyLock::new(|| Histogram::new(2).expect("2 is allowed"));
/// The most that such a histogram takes.
const LONGEST: u64 = 1 << 62;

/// A set of durations in nanoseconds, which can be merged with another. A figure is `None` while
/// it is empty.
#[derive(Clone, Debug, Default)]
pub struct Durations {
    count: u64,
    total: u64,
    squares: f64,
    min: u64,
    max: u64,
    /// At most one of these three is in use.
    samples: Vec<u64>,
    histogram: Option<Box<Histogram<u64>>>,
    /// The middle and the count of each bucket that is not empty.
    condensed: Box<[(u64, u64)]>,
}

impl Durations {
    /// Adds one duration.
    #[inline]
    pub fn add(&mut self, ns: u64) {
        let stays_exact = self.is_exact() && self.samples.len() < EXACT_LIMIT;
        self.min = if self.count == 0 { ns } else { self.min.min(ns) };
        self.max = self.max.max(ns);
        self.count += 1;
        self.total = self.total.saturating_add(ns);
        self.squares += (ns as f64).powi(2);
        if stays_exact { self.samples.push(ns) } else { self.record(ns, 1) }
    }

    #[inline]
    fn record(&mut self, ns: u64, count: u64) {
        match &mut self.histogram {
            Some(histogram) => histogram.record_n(ns.min(LONGEST), count).expect("it grows to fit"),
            None => {
                let values = Vec::from_iter(self.values().chain([(ns, count)]));
                (self.samples, self.condensed) = Default::default();
                self.histogram = Some(EMPTY.clone().into());
                values.into_iter().for_each(|(ns, count)| self.record(ns, count));
            }
        }
    }

    /// Gives up exact quantiles where that saves memory.
    pub fn condense(&mut self) {
        let mut counts = BTreeMap::new();
        self.values().for_each(|(ns, count)| {
            *counts.entry(EMPTY.median_equivalent(ns)).or_insert(0) += count
        });
        if self.is_exact() && counts.len() * 2 >= self.samples.len() {
            return self.samples.shrink_to_fit();
        }
        (self.samples, self.histogram, self.condensed) =
            (Vec::new(), None, counts.into_iter().collect());
    }

    /// Its figures, then each bucket's distance from the one before, and its count.
    pub(crate) fn to_numbers(&self) -> Vec<u64> {
        let (mut counts, mut before) = (BTreeMap::new(), 0);
        for (ns, count) in self.values() {
            *counts.entry(EMPTY.median_equivalent(ns.min(LONGEST))).or_insert(0) += count;
        }
        let buckets = counts
            .into_iter()
            .flat_map(|(ns, count)| [ns - std::mem::replace(&mut before, ns), count]);
        let figures = [self.count, self.total, self.min, self.max, self.squares.to_bits()];
        if self.count == 0 { Vec::new() } else { figures.into_iter().chain(buckets).collect() }
    }

    pub(crate) fn from_numbers(numbers: &[u64]) -> Self {
        let &[count, total, min, max, squares, ref buckets @ ..] = numbers else {
            return Self::default();
        };
        let mut ns = 0_u64;
        let condensed = buckets.as_chunks().0.iter().map(|&[distance, count]| {
            ns = ns.saturating_add(distance);
            (ns, count)
        });
        let (squares, condensed) = (f64::from_bits(squares), condensed.collect());
        Self { count, total, squares, min, max: max.max(min), condensed, ..Self::default() }
    }

    /// Adds all of another set.
    pub fn absorb(&mut self, other: &Self) {
        if other.is_exact() {
            return other.samples.iter().for_each(|&ns| self.add(ns));
        }
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.squares += other.squares;
        other.values().for_each(|(ns, count)| self.record(ns, count));
    }

    /// Each duration or bucket, with how many it stands for.
    pub(crate) fn values(&self) -> impl Iterator<Item = (u64, u64)> {
        let buckets = self.histogram.iter().flat_map(|histogram| histogram.iter_recorded());
        let middles = buckets.map(|bucket| {
            (EMPTY.median_equivalent(bucket.value_iterated_to()), bucket.count_at_value())
        });
        let middles = middles.chain(self.condensed.iter().copied());
        let samples = self.samples.iter().map(|&ns| (ns, 1));
        samples.chain(middles.map(|(ns, count)| (ns.clamp(self.min, self.max), count)))
    }

    /// With each duration cut to `limit`: their total, and the variance of one.
    pub fn capped(&self, limit: u64) -> (f64, f64) {
        let sum = |of: &dyn Fn(u64) -> f64| {
            self.values().map(|(ns, count)| of(ns) * count as f64).sum::<f64>()
        };
        let mean = sum(&|ns| ns.min(limit) as f64) / self.count.max(1) as f64;
        let squares = sum(&|ns| (ns.min(limit) as f64 - mean).powi(2));
        let excess = sum(&|ns| ns.saturating_sub(limit) as f64);
        ((self.total as f64 - excess).max(0.0), squares / (self.count.max(2) - 1) as f64)
    }

    pub fn count_above(&self, limit: u64) -> u64 {
        self.values().filter(|&(ns, _)| ns > limit).map(|(_, count)| count).sum()
    }

    /// Counts in bins that divide the way from the shortest to the longest into equal ratios.
    pub fn histogram(&self, most_bins: usize) -> Vec<u64> {
        let scale = |ns: u64| (ns.max(1) as f64 / self.min.max(1) as f64).ln();
        let mut bins = vec![0; if self.min == self.max { 1 } else { most_bins }];
        let last = bins.len() - 1;
        for (ns, count) in self.values() {
            bins[((scale(ns) / scale(self.max) * most_bins as f64) as usize).min(last)] += count;
        }
        bins
    }

    pub fn quartiles(&self) -> Option<[u64; 3]> {
        Some([self.quantile(0.25)?, self.median()?, self.quantile(0.75)?])
    }

    /// A longer one is far outside the middle half, and a fifth over the median. It takes five to tell.
    pub fn slow_limit(&self) -> Option<u64> {
        let [low, median, high] = self.quartiles().filter(|_| self.count >= 5)?;
        let fence = high.saturating_add((high - low).saturating_mul(3));
        Some(fence.max(median.saturating_add(median / 5)))
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether quantiles come from the durations themselves, and not from buckets.
    pub fn is_exact(&self) -> bool {
        self.samples.len() as u64 == self.count
    }

    fn if_any<T>(&self, value: T) -> Option<T> {
        (self.count > 0).then_some(value)
    }

    pub fn total(&self) -> Option<u64> {
        self.if_any(self.total)
    }

    pub fn min(&self) -> Option<u64> {
        self.if_any(self.min)
    }

    pub fn max(&self) -> Option<u64> {
        self.if_any(self.max)
    }

    pub fn mean(&self) -> Option<f64> {
        self.if_any(self.total as f64 / self.count as f64)
    }

    pub fn sum_of_squares(&self) -> f64 {
        self.squares
    }

    /// Of a sample; 0 for a single duration.
    pub fn variance(&self) -> Option<f64> {
        let spread = self.squares - self.total as f64 * self.mean()?;
        Some(spread.max(0.0) / (self.count - 1).max(1) as f64)
    }

    pub fn median(&self) -> Option<u64> {
        self.quantile(0.5)
    }

    /// The shortest duration that at least this share of all does not exceed.
    pub fn quantile(&self, share: f64) -> Option<u64> {
        let rank = ((share * self.count as f64).ceil() as u64).clamp(1, self.if_any(self.count)?);
        if self.is_exact() {
            return Some(*self.samples.clone().select_nth_unstable(rank as usize - 1).1);
        }
        let mut reached = 0;
        self.values().find_map(|(ns, count)| {
            reached += count;
            (reached >= rank).then_some(ns)
        })
    }
}

impl FromIterator<u64> for Durations {
    fn from_iter<I: IntoIterator<Item = u64>>(times: I) -> Self {
        let mut durations = Self::default();
        times.into_iter().for_each(|ns| durations.add(ns));
        durations
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_exact_for_few_and_close_for_many() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in [1, 2, 101, EXACT_LIMIT, EXACT_LIMIT + 1, 20_000] {
            let mut samples: Vec<_> =
                (0..count).map(|_| random.u64(..) >> random.u32(20..64)).collect();
            let mut parts = [Durations::default(), Durations::default()];
            samples.iter().for_each(|&ns| parts[usize::from(random.u8(..) > 9)].add(ns));
            let [mut durations, rest] = parts;
            durations.absorb(&rest);
            assert_eq!(durations.histogram(24).iter().sum::<u64>(), count as u64);
            samples.sort();
            for percent in [1, 50, 99, 100] {
                let truth = samples[(count * percent).div_ceil(100) - 1];
                let error = durations.quantile(percent as f64 / 100.0).unwrap().abs_diff(truth);
                let allowed = if count <= EXACT_LIMIT { 0 } else { truth / 250 };
                assert!(error <= allowed, "{count} {percent}");
            }
            assert_eq!(
                durations.min().zip(durations.max()),
                Some((samples[0], samples[count - 1]))
            );
        }
    }

    #[test]
    fn condensed_ones_merge_to_nearly_the_same_quantiles() {
        let (mut random, mut whole, mut merged) =
            (fastrand::Rng::with_seed(2), Durations::default(), Durations::default());
        for count in [3, 500, 2000, 1] {
            let mut part = Durations::from_iter((0..count).map(|_| random.u64(9_000..11_000)));
            whole.absorb(&part);
            part.condense();
            assert_eq!(part.is_exact(), count < 10);
            merged.absorb(&part);
            merged.condense();
            assert_eq!((merged.count(), merged.total()), (whole.count(), whole.total()));
            assert!(merged.median().unwrap().abs_diff(whole.median().unwrap()) <= 40);
        }
    }

    #[test]
    fn nothing_measured_is_not_zero() {
        let none = Durations::default();
        assert_eq!((none.min(), none.median(), none.total()), (None, None, None));
    }
}
