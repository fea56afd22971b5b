//! Drops the old events of a HIP or CUDA log. Definitions stay, and totals take the events' place.

mod needed;

use crate::import::IMPORTERS;
use crate::importing::Ending;
use crate::reader::{Error, read_records};
use crate::selection::Selection;
use crate::totals;
use needed::Needed;
use trace_log::{Kept, LogReader, Merge, Records};

/// One call drops about this much at most, which it holds in memory.
const MOST_BYTES: u64 = 16 << 20;

/// Which events are old.
#[derive(Clone, Copy)]
pub enum Age {
    /// Those before the latest so many bytes.
    BeforeBytes(u64),
    BeforeTime(u64),
}

/// The time up to which one call drops events.
fn cut(log: &LogReader, age: Age) -> Option<u64> {
    let chunks = log.unread_chunks();
    let (all, mut before) = (chunks.iter().map(|(_, bytes)| bytes).sum::<u64>(), 0);
    // When each chunk begins, and the bytes before it.
    let mut begun = chunks.iter().map(|&(time, bytes)| {
        before += bytes;
        (time, before - bytes)
    });
    let end = match age {
        Age::BeforeBytes(left) => {
            begun.take_while(|&(_, before)| before <= MOST_BYTES && all - before >= left).last()?.0
        }
        Age::BeforeTime(end) => {
            begun.find(|&(_, before)| before > MOST_BYTES).map_or(end, |own| own.0.min(end))
        }
    };
    (end > log.kept_until()).then_some(end)
}

/// The log's next kept part, or `None` if it has no old events. There may be more after this call.
pub fn drop_events(log: &LogReader, age: Age) -> Result<Option<Kept>, Error> {
    let Some(until) = cut(log, age) else { return Ok(None) };
    let mut kept = log.gather(until)?;
    // Stored, a program's lines need not be looked up again at each call.
    let (mut all, mut next) = (Records::default(), Records::default());
    let old = [log.with_only(std::mem::take(&mut kept.records))];
    symbols::missing_lines(&old)?
        .iter()
        .for_each(|(record, tail)| all.add(record, tail.as_bytes()));
    let mut needed = Needed::default();
    let mut merge = Merge::new(&old);
    while let Some(entry) = merge.next_entry()? {
        needed
            .learn(&entry)
            .map_err(|reason| Error::CannotDrop { log: log.path.clone(), reason })?;
        all.copy(&entry);
    }

    let (old, selection, mut sink) = ([log.with_only(all)], Selection::default(), ());
    let builder = read_records(&old, IMPORTERS, Ending::LeaveOpen, &selection, &mut sink)?;
    let (process, lifetimes, in_flight) = builder.finish_early()?;

    let first_execs = process.graphs.iter().filter_map(|graph| graph.execs.first().copied());
    let (mut filter, mut merge) =
        (needed.choose(in_flight, first_execs.collect()), Merge::new(&old));
    while let Some(entry) = merge.next_entry()? {
        filter.pass(&entry, &mut next);
    }
    let last_launches = Vec::from_iter(lifetimes.iter().map(|own| own.last_launched));
    totals::write(process, &last_launches, kept.until, &mut next);
    kept.records = next;
    Ok(Some(kept))
}
