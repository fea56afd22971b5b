//! How much a report for people shows.

use crate::style::Style;
use graph_model::GroupBy;
use std::cmp::Reverse;

/// For [`write_text`](crate::write_text).
#[derive(Clone, Copy)]
pub struct TextOptions {
    pub detail: Detail,
    pub style: Style,
    /// `None` is by node.
    pub group_by: Option<GroupBy>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Of long lists, only the parts that took the most time.
    Summary,
    Full,
}

impl Detail {
    pub(crate) fn at_most(self, in_summary: usize) -> usize {
        if self == Self::Summary { in_summary } else { usize::MAX }
    }
}

/// Up to `most` of the items with the greatest weight, in their old order, and how many are not.
pub fn heaviest<T, W: Ord>(
    items: impl Iterator<Item = T>,
    most: usize,
    weight: impl Fn(&T) -> W,
) -> (Vec<T>, usize) {
    let mut items: Vec<_> = items.enumerate().collect();
    let left_out = items.len().saturating_sub(most);
    items.sort_by_key(|(_, item)| Reverse(weight(item)));
    items.truncate(most);
    items.sort_by_key(|&(index, _)| index);
    (items.into_iter().map(|(_, item)| item).collect(), left_out)
}
