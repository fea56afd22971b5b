//! Sets of bytes, as sorted ranges that do not overlap.

use code_object::Region;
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
    Some(merged(starts.map(|start| start..start.saturating_add(width)).collect()))
}

fn merged(mut ranges: Ranges) -> Ranges {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    ranges
}

pub fn without<'a>(kept: &[Range<u64>], removed: impl Iterator<Item = &'a Range<u64>>) -> Ranges {
    let (Some(first), Some(last)) = (kept.first(), kept.last()) else { return Vec::new() };
    let near = removed.filter(|range| range.start < last.end && range.end > first.start);
    let (removed, mut rest) = (merged(near.cloned().collect()), Vec::new());
    for range in kept {
        let holes = &removed[removed.partition_point(|hole| hole.end <= range.start)..];
        let mut start = range.start;
        for hole in holes.iter().take_while(|hole| hole.start < range.end) {
            rest.push(start..hole.start);
            start = hole.end;
        }
        rest.push(start..range.end);
    }
    rest.retain(|range| !range.is_empty());
    rest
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
