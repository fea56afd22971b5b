//! Statistics of durations, in memory that does not grow with their number.

/// Up to this many are kept, and their quantiles are exact.
const EXACT_LIMIT: usize = 1024;
/// Beyond that, each doubling has 2^7 buckets, so a quantile is off by less than 0.4%.
const PRECISION_BITS: u32 = 7;
const COUNT_BITS: u32 = 48;

#[derive(Clone, Debug, Default)]
pub struct Durations {
    count: u64,
    total: u64,
    squares: f64,
    min: u64,
    max: u64,
    samples: Vec<u64>,
    /// Counts, from `first_bucket` on.
    buckets: Vec<u64>,
    first_bucket: usize,
    /// In place of both, once condensed: each bucket in use, above its count.
    sparse: Box<[u64]>,
}

fn bucket_of(ns: u64) -> usize {
    let shift = (ns | 1).ilog2().saturating_sub(PRECISION_BITS);
    ((shift as usize) << PRECISION_BITS) + (ns >> shift) as usize
}

fn middle_of(bucket: usize) -> u64 {
    let shift = (bucket >> PRECISION_BITS).saturating_sub(1);
    (((bucket - (shift << PRECISION_BITS)) as u64) << shift) + (1 << shift) / 2
}

impl Durations {
    #[inline]
    pub fn add(&mut self, ns: u64) {
        self.min = if self.count == 0 { ns } else { self.min.min(ns) };
        self.max = self.max.max(ns);
        self.count += 1;
        self.total = self.total.saturating_add(ns);
        self.squares += (ns as f64).powi(2);
        if self.count <= EXACT_LIMIT as u64 && self.samples.len() as u64 + 1 == self.count {
            return self.samples.push(ns);
        }
        self.spread_into_buckets();
        self.count_in_bucket(ns, 1);
    }

    #[inline]
    fn spread_into_buckets(&mut self) {
        if self.buckets.is_empty() {
            let values = Vec::from_iter(self.values());
            (self.samples, self.sparse) = Default::default();
            values.into_iter().for_each(|(ns, count)| self.count_in_bucket(ns, count));
        }
    }

    /// Gives up exact quantiles where that saves memory.
    pub fn condense(&mut self) {
        let mut counts = std::collections::BTreeMap::new();
        self.values().for_each(|(ns, count)| *counts.entry(bucket_of(ns)).or_insert(0) += count);
        if self.is_exact() && counts.len() * 2 >= self.samples.len() {
            return self.samples.shrink_to_fit();
        }
        self.sparse = counts
            .into_iter()
            .map(|(bucket, count)| (bucket as u64) << COUNT_BITS | count)
            .collect();
        (self.samples, self.buckets) = Default::default();
    }

    pub fn absorb(&mut self, other: &Self) {
        if other.is_exact() {
            return other.samples.iter().for_each(|&ns| self.add(ns));
        }
        self.min = if self.count == 0 { other.min } else { self.min.min(other.min) };
        self.max = self.max.max(other.max);
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.squares += other.squares;
        self.spread_into_buckets();
        other.values().for_each(|(ns, count)| self.count_in_bucket(ns, count));
    }

    /// Each duration or bucket, with how many it stands for.
    pub(crate) fn values(&self) -> impl Iterator<Item = (u64, u64)> {
        let buckets = (self.first_bucket..).zip(&self.buckets).filter(|&(_, &count)| count > 0);
        let sparse = self
            .sparse
            .iter()
            .map(|it| ((it >> COUNT_BITS) as usize, it & ((1 << COUNT_BITS) - 1)));
        let all = buckets.map(|(bucket, &count)| (bucket, count)).chain(sparse);
        let middles = all.map(|(it, count)| (middle_of(it).clamp(self.min, self.max), count));
        self.samples.iter().map(|&ns| (ns, 1)).chain(middles)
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

    #[inline]
    fn count_in_bucket(&mut self, ns: u64, count: u64) {
        let bucket = bucket_of(ns);
        if self.buckets.is_empty() {
            self.first_bucket = bucket;
        } else if bucket < self.first_bucket {
            self.buckets.splice(..0, std::iter::repeat_n(0, self.first_bucket - bucket));
            self.first_bucket = bucket;
        }
        let index = bucket - self.first_bucket;
        if index >= self.buckets.len() {
            self.buckets.resize(index + 1, 0);
        }
        self.buckets[index] += count;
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
                assert!(
                    error <= if count <= EXACT_LIMIT { 0 } else { truth / 250 },
                    "{count} {percent}"
                );
            }
            assert_eq!(
                (durations.min(), durations.max()),
                (Some(samples[0]), Some(samples[count - 1]))
            );
        }
    }

    #[test]
    fn condensed_ones_merge_to_nearly_the_same_quantiles() {
        let (mut random, mut whole, mut merged) =
            (fastrand::Rng::with_seed(2), Durations::default(), Durations::default());
        for count in [3, 500, 2000, 1] {
            let mut part = Durations::default();
            (0..count).for_each(|_| part.add(random.u64(9_000..11_000)));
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
