//! `--from` and `--to`.

use anyhow::{Result, ensure};
use graph_model::{Span, Trace};
use std::str::FromStr;
use std::time::Duration;

#[derive(Clone, Copy)]
pub enum Moment {
    AfterStart(Duration),
    BeforeEnd(Duration),
}

/// A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || text.trim().parse::<jiff::SignedDuration>().ok()?.try_into().ok();
    let seconds =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(with_unit).ok_or("expected a time from 0 up, as in 90, 1.5s, 200ms or 2m")
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().strip_prefix('-') {
            Some(rest) => parse_duration(rest).map(Self::BeforeEnd),
            None => parse_duration(text).map(Self::AfterStart),
        }
    }
}

pub fn ns(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// Hosts have no clock in common but the wall's, so processes are lined up by that.
pub fn limit(trace: &mut Trace, from: Option<Moment>, to: Option<Moment>) -> Result<()> {
    let first = trace.processes.iter().map(|logs| logs.origin().started_unix_ns).min().unwrap_or(0);
    let (mut length, mut dropped) = (0, 0);
    for logs in &trace.processes {
        let (origin, (kept, end)) = (logs.origin(), logs.extent()?);
        let since_first = |time: u64| {
            time.saturating_sub(origin.started).saturating_add(origin.started_unix_ns - first)
        };
        (length, dropped) =
            (length.max(since_first(end)), dropped.max(kept.map_or(0, since_first)));
    }
    let offset = |moment| match moment {
        Moment::AfterStart(duration) => ns(duration),
        Moment::BeforeEnd(duration) => length.saturating_sub(ns(duration)),
    };
    let (start, end) = (from.map_or(0, offset), to.map_or(u64::MAX, offset));
    let seconds = |ns: u64| format!("{:.3} s", ns as f64 / 1e9);
    ensure!(start < end, "--from ({}) must be before --to ({})", seconds(start), seconds(end));
    ensure!(
        start <= length,
        "--from ({}) is past the trace's end, at {}",
        seconds(start),
        seconds(length)
    );
    ensure!(
        end > dropped,
        "--to ({}) is among the events that --keep dropped, until {}",
        seconds(end),
        seconds(dropped)
    );
    for logs in &mut trace.processes {
        let (started, later) = (logs.origin().started, logs.origin().started_unix_ns - first);
        let own = |offset: u64| started.saturating_add(offset).saturating_sub(later);
        logs.selection.limit_to(Span { start: own(start), end: own(end) });
    }
    Ok(())
}
