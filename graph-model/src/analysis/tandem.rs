//! Finds stretches of a sequence that follow each other and are equal, or nearly so.

use derive_more::AddAssign;
use rustc_hash::FxHashMap;
use std::ops::Range;

const LONGEST_BLOCK: usize = 4096;
/// A block's first key may occur this often inside it.
const MOST_TRIED: usize = 64;
/// One difference may be this many keys long.
const MOST_SKIPPED: usize = 8;
/// Chance must be this unlikely to give a run anywhere in the sequence: about 1 in 10,000.
const LEAST_EVIDENCE: f64 = 9.2;

#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// A run must be more than chance gives, or most of the sequence.
    Outermost,
    /// Three equal repeats will do, since what holds them is known to repeat.
    Inside,
    /// The same, with no repeat that is only nearly equal.
    Exact,
}

pub struct Run {
    pub repeats: Vec<Range<usize>>,
    differences: Differences,
    /// Of the repeat that the others were compared with.
    length: usize,
}

impl Run {
    fn span(&self) -> Range<usize> {
        self.repeats[0].start..self.repeats[self.repeats.len() - 1].end
    }

    /// How many keys need no description of their own.
    pub fn score(&self) -> usize {
        self.span()
            .len()
            .saturating_sub(self.length + self.differences.extra + self.differences.places)
    }

    /// Whether it is the same stretch in shorter repeats, which differ only in keys that take each
    /// other's place. A compiler makes such variants of a kernel for every second layer.
    fn divides(&self, other: &Self) -> bool {
        let Differences { missing, extra, .. } = self.differences;
        self.length * 3 < other.length * 2
            && self.span().len() + self.length > other.span().len()
            && missing.abs_diff(extra) < other.repeats.len()
    }

    fn is_better_than(&self, other: &Self) -> bool {
        self.divides(other) || self.score() > other.score() && !other.divides(self)
    }
}

/// How a stretch of keys differs from a pattern.
#[derive(Clone, Copy, Default, AddAssign)]
pub struct Differences {
    /// The places at which it does, and the keys there that it lacks, or has in their stead.
    places: usize,
    missing: usize,
    extra: usize,
}

impl Differences {
    fn keys(self) -> usize {
        self.missing.max(self.extra)
    }
}

/// Follows `pattern` through the start of `text`, and tells `pair` of each place in both that
/// matches. Gives the length that it took. It may lack `allowed` keys, and add some more.
pub fn follow(
    pattern: &[u32],
    text: &[u32],
    allowed: usize,
    mut pair: impl FnMut(usize, usize),
) -> Option<(usize, Differences)> {
    let (mut place, mut at, mut found) = (0, 0, Differences::default());
    while place < pattern.len() {
        if text.get(at) == Some(&pattern[place]) {
            pair(place, at);
            (place, at) = (place + 1, at + 1);
            continue;
        }
        // What goes wrong at once is another sequence.
        let most = (3 + place).saturating_sub(2 * found.keys()).min(MOST_SKIPPED);
        let is_allowed = |&(missing, extra): &(usize, usize)| {
            found.missing + missing <= allowed && found.extra + extra <= allowed * 5 / 2
        };
        // Past its end, the pattern starts again, as the next repeat does.
        let resumes = |&(missing, extra): &(usize, usize)| {
            let next = place + missing;
            let fits = |by: usize| {
                text.get(at + extra + by) == Some(&pattern[(next + by) % pattern.len()])
            };
            next <= pattern.len() && fits(0) && (next + 1 == pattern.len() || fits(1))
        };
        let skips = (1..=most)
            .flat_map(|far| (0..=far).rev().flat_map(move |near| [(near, far), (far, near)]));
        let cut_short = Some((pattern.len() - place, 0)).filter(|own| own.0 <= most);
        let (missing, extra) =
            skips.filter(is_allowed).find(resumes).or(cut_short.filter(is_allowed))?;
        (place, at) = (place + missing, at + extra);
        found += Differences { places: 1, missing, extra };
    }
    Some((at, found))
}

struct Finder<'a, F> {
    keys: &'a [u32],
    search: Search,
    /// By key, where it occurs.
    places: FxHashMap<u32, Vec<usize>>,
    is_wired_alike: F,
}

impl<F: Fn(usize, Range<usize>) -> bool> Finder<'_, F> {
    /// The repeats of the keys at `model` that follow each other from `start` on.
    fn extend(&self, start: usize, model: Range<usize>) -> Option<Run> {
        let (pattern, length) = (&self.keys[model.clone()], model.len());
        let allowed = if self.search == Search::Exact { 0 } else { length / 4 };
        let mut run = Run { repeats: Vec::new(), differences: Differences::default(), length };
        // Edges are compared among equal repeats only, which begin here.
        let (mut end, mut equal_from) = (start, start);
        let next = |end| match end == model.start {
            true => Some((length, Differences::default())),
            false => follow(pattern, &self.keys[end..], allowed, |_, _| {}),
        };
        while let Some((taken, differences)) = next(end) {
            if differences.places > 0 {
                equal_from = end + taken;
            } else if end > equal_from && !(self.is_wired_alike)(equal_from, end..end + length) {
                break;
            }
            run.repeats.push(end..end + taken);
            end += taken;
            run.differences += differences;
        }
        (run.repeats.len() > 1).then_some(run)
    }

    /// The first repeat may itself be the odd one, so the commonest is tried as the model too.
    fn run_at(&self, start: usize, length: usize) -> Option<Run> {
        let run = self.extend(start, start..start + length)?;
        let mut counts = FxHashMap::<&[u32], usize>::default();
        let count = |own: &&Range<usize>| {
            *counts.entry(&self.keys[(*own).clone()]).and_modify(|count| *count += 1).or_insert(1)
        };
        let commonest =
            (run.differences.places > 0).then(|| run.repeats.iter().max_by_key(count)).flatten();
        let other = commonest.and_then(|model| self.extend(start, model.clone()));
        Some(other.filter(|other| other.score() > run.score()).unwrap_or(run))
    }

    /// The negative logarithm of the chance that keys drawn at random repeat like this.
    fn evidence(&self, run: &Run) -> f64 {
        let (first, later) = (run.repeats[0].clone(), run.repeats[0].end..run.span().end);
        let surprise = |key| {
            let before = |end| self.places[key].partition_point(|&place| place < end);
            let elsewhere = self.places[key].len() - (before(later.end) - before(later.start));
            ((self.keys.len() - later.len() + 1) as f64 / elsewhere as f64).ln()
        };
        let each = self.keys[first.clone()].iter().map(surprise).sum::<f64>() / first.len() as f64;
        let matched = later.len().saturating_sub(run.differences.extra) as f64;
        let of_a_difference = ((MOST_SKIPPED * first.len()) as f64).ln();
        each * matched
            - of_a_difference * run.differences.places as f64
            - (self.keys.len() as f64).ln()
    }

    fn is_credible(&self, run: &Run) -> bool {
        let is_most = run.span().len() * 4 >= self.keys.len() * 3;
        run.repeats.len() >= 3
            && run.differences.places == 0
            && (is_most || self.search != Search::Outermost)
            || self.evidence(run) >= LEAST_EVIDENCE
    }

    fn best_at(&self, start: usize) -> Option<Run> {
        let places = &self.places[self.keys.get(start)?];
        let later =
            places[places.partition_point(|&place| place <= start)..].iter().take(MOST_TRIED);
        let lengths =
            later.map(|place| place - start).take_while(|&length| length <= LONGEST_BLOCK);
        let mut best = None::<Run>;
        for length in lengths {
            let score = best.as_ref().map_or(0, Run::score);
            if score + start + length >= self.keys.len() {
                break;
            }
            let is_better =
                |run: &Run| best.as_ref().map_or(run.score() > 0, |best| run.is_better_than(best));
            let run = self.run_at(start, length);
            best = run.filter(|run| is_better(run) && self.is_credible(run)).or(best);
        }
        best
    }
}

/// `is_wired_alike` gets the start of some equal repeats and the last of them, and says whether
/// that is tied to what comes before it as the one before it is.
pub fn runs(
    keys: &[u32],
    search: Search,
    is_wired_alike: impl Fn(usize, Range<usize>) -> bool,
) -> Vec<Run> {
    let mut finder = Finder { keys, search, places: FxHashMap::default(), is_wired_alike };
    keys.iter()
        .enumerate()
        .for_each(|(place, &key)| finder.places.entry(key).or_default().push(place));
    let (mut found, mut start) = (Vec::new(), 0);
    while start < keys.len() {
        let Some(first) = finder.best_at(start) else {
            start += 1;
            continue;
        };
        // A first key that is no part of the block can hide it, or make two repeats look like one.
        let others =
            (1..first.repeats[0].len().min(4)).filter_map(|later| finder.best_at(start + later));
        let best =
            others.fold(first, |best, run| if run.is_better_than(&best) { run } else { best });
        start = best.span().end;
        found.push(best);
    }
    found
}
