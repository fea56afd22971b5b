//! Sets of bytes, as sorted ranges that do not overlap.

use code_object::Region;
use rangemap::RangeSet;
use std::ops::Range;

pub type Ranges = Vec<Range<u64>>;

const MAX_ROWS: u64 = 1 << 24;

/// The rows of a box. `None` for more than any copy has.
pub fn of_box(region: Region, [width, height, depth]: [u64; 3]) -> Option<Ranges> {
    if region.row_pitch == width && height > 1 {
        return of_box(region, [width.checked_mul(height)?, 1, depth]);
    }
    let rows = height.checked_mul(depth).filter(|&rows| rows <= MAX_ROWS)?;
    let starts = (0..rows).map(|row| region.at([0, row % height, row / height]));
    Some(set_of(starts.map(|start| start..start.saturating_add(width))).into_iter().collect())
}

fn set_of(ranges: impl Iterator<Item = Range<u64>>) -> RangeSet<u64> {
    ranges.filter(|range| !range.is_empty()).collect()
}

pub fn without<'a>(kept: &[Range<u64>], removed: impl Iterator<Item = &'a Range<u64>>) -> Ranges {
    let (Some(first), Some(last)) = (kept.first(), kept.last()) else { return Vec::new() };
    let near = removed.filter(|range| range.start < last.end && range.end > first.start);
    let removed = set_of(near.cloned());
    kept.iter().flat_map(|range| removed.gaps(range)).collect()
}

/// Changes that lie this close count as one, so that an array of numbers is not a range for each.
const NEAR: u64 = 8;

pub fn differing(old: &[u8], new: &[u8]) -> Ranges {
    let mut changed = Ranges::new();
    let pages = (0..).step_by(4096).zip(old.chunks(4096).zip(new.chunks(4096)));
    for (start, (old, new)) in pages.filter(|(_, (old, new))| old != new) {
        for (at, _) in (start..).zip(old.iter().zip(new)).filter(|(_, (old, new))| old != new) {
            match changed.last_mut() {
                Some(last) if at < last.end + NEAR => last.end = at + 1,
                _ => changed.push(at..at + 1),
            }
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(ranges: &Ranges) -> Vec<u64> {
        ranges.iter().cloned().flatten().collect()
    }

    #[test]
    fn one_box_without_another_is_what_counting_bytes_gives() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut any_box = || {
            let [start, row_pitch, slice_pitch] = [40, 12, 40].map(|most| random.u64(..most));
            let region = Region { start, row_pitch, slice_pitch };
            let size @ [width, height, depth] = [9, 4, 3].map(|most| random.u64(..most));
            let all = (0..width * height * depth)
                .map(|at| region.at([at % width, at / width % height, at / width / height]));
            (of_box(region, size).unwrap(), std::collections::BTreeSet::from_iter(all))
        };
        for _ in 0..2000 {
            let ((kept, kept_bytes), (removed, removed_bytes)) = (any_box(), any_box());
            let rest = without(&kept, removed.iter());
            assert_eq!(bytes(&rest), Vec::from_iter(&kept_bytes - &removed_bytes));
        }
    }
}
