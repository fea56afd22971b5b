//! The simulator's own record of what ran, which the product's answers are held against.

use graph_model::{Dispatch, Span};
use std::collections::BTreeMap;

/// ROCr converts the GPU's ticks by comparing clocks now and then, so its times are this close.
const CLOCK_ERROR_NS: u64 = 20_000;
const DURATION_ERROR_NS: u64 = 45;

#[derive(Clone, Debug, serde::Deserialize)]
pub struct Ran {
    pub gpu: u16,
    pub queue: u32,
    pub kind: String,
    pub name: String,
    pub tag: u64,
    pub start: u64,
    pub end: u64,
}

pub fn parse(record: &str) -> Vec<Ran> {
    record.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Ran {
    fn has_times(&self, span: Span) -> bool {
        self.start.abs_diff(span.start) <= CLOCK_ERROR_NS
            && (self.end - self.start).abs_diff(span.duration()) <= DURATION_ERROR_NS
    }
}

/// Each dispatch with the simulator's entry for it, found without looking at nodes or tags: a
/// hardware queue runs its packets in order. Fails unless the two sides have the same work, with
/// the same times.
pub fn pair<'a>(
    dispatches: impl Iterator<Item = &'a Dispatch>,
    ran: &'a [Ran],
) -> Vec<(&'a Dispatch, &'a Ran)> {
    let span = |dispatch: &Dispatch| {
        dispatch.timing.measured().unwrap_or_else(|| panic!("no times: {dispatch:?}"))
    };
    let mut ours = BTreeMap::<_, Vec<_>>::new();
    dispatches.for_each(|dispatch| ours.entry(dispatch.command.queue).or_default().push(dispatch));
    let mut theirs = BTreeMap::<_, Vec<_>>::new();
    for entry in ran.iter().filter(|entry| entry.kind == "kernel" && entry.name != "rocr_blit") {
        theirs.entry(entry.queue).or_default().push(entry);
    }

    let mut pairs = Vec::new();
    let mut copies: Vec<_> =
        ran.iter().filter(|entry| entry.kind == "dma_copy" || entry.name == "rocr_blit").collect();
    for dispatch in ours.remove(&0).unwrap_or_default() {
        let index = copies.iter().position(|entry| {
            entry.tag == dispatch.command.destination && entry.has_times(span(dispatch))
        });
        pairs.push((
            dispatch,
            copies.remove(index.unwrap_or_else(|| panic!("no such copy ran: {dispatch:?}"))),
        ));
    }
    for (queue, mut dispatches) in ours {
        dispatches.sort_by_key(|dispatch| span(dispatch).start);
        let is_same = |entries: &Vec<&Ran>| {
            entries.len() == dispatches.len()
                && entries
                    .iter()
                    .zip(&dispatches)
                    .all(|(entry, dispatch)| entry.has_times(span(dispatch)))
        };
        let same = theirs.extract_if(.., |_, entries| is_same(entries)).next();
        let (_, entries) = same.unwrap_or_else(|| {
            panic!("no queue ran the {} dispatches of queue {queue}", dispatches.len())
        });
        pairs.extend(dispatches.into_iter().zip(entries));
    }
    assert!(theirs.is_empty(), "the dispatches of {} queues were not traced", theirs.len());
    pairs
}
