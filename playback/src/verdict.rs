//! What the comparisons came to.

use crate::compare::Outcome;
use crate::options::{Comparison, Options};
use crate::say;
use crate::survey::Survey;
use archive::Ending;
use std::process::ExitCode;
use symbols::names::demangled;

pub const STOPPED_EARLY: u8 = 2;
const SHOWN_MISMATCHES: u64 = 20;

#[derive(Default)]
pub struct Verdict {
    buffers: u64,
    bytes: u64,
    differing: u64,
    tolerated: u64,
}

impl Verdict {
    pub fn add(
        &mut self,
        outcome: Outcome,
        written_by: u64,
        kernel: Option<&str>,
        is_verbose: bool,
    ) {
        self.buffers += 1;
        self.bytes += outcome.bytes;
        let Some(first) = outcome.first else {
            self.tolerated += u64::from(outcome.needed_tolerance);
            return;
        };
        self.differing += 1;
        if self.differing > SHOWN_MISMATCHES && !is_verbose {
            return;
        }
        say(format_args!(
            "Mismatch in what event {written_by} wrote: {} of {} bytes differ, the first at offset {} \
             (recorded {:#04x}, replayed {:#04x})",
            outcome.differing_bytes, outcome.bytes, first.offset, first.recorded, first.replayed
        ));
        match kernel {
            Some(kernel) => {
                say(format_args!("  The last kernel given that buffer: {}", demangled(kernel)))
            }
            None => say("  No kernel was given that buffer"),
        }
    }

    /// What is known of an extracted launch's data.
    pub fn before_extraction(&self) -> String {
        match (self.buffers, self.differing) {
            (0, _) => "Its data is that of this replay. Nothing could be compared with the recording before it.".into(),
            (all, 0) => format!("Its data is that of this replay, which was equal to the recording in all {all} comparisons before it."),
            (all, differing) => format!("Its data is that of this replay, which DIFFERED from the recording in {differing} of {all} comparisons before it."),
        }
    }

    pub fn has_mismatch(&self) -> bool {
        self.differing > 0
    }

    pub fn has_diverged(&self, rule: &Comparison) -> bool {
        rule.divergence_abort > 0.0
            && self.buffers >= rule.divergence_min_samples
            && self.differing as f64 > rule.divergence_abort * self.buffers as f64
    }

    /// `stopped_at` is the event at which it diverged.
    pub fn announce(
        &self,
        survey: &Survey,
        options: &Options,
        stopped_at: Option<u64>,
    ) -> ExitCode {
        let Self { buffers, bytes, differing, tolerated } = *self;
        if survey.ending != Some(Ending::Finished) {
            say("The recording ends before the program did.");
        }
        let count = |count| if count == 1 { "1 buffer".into() } else { format!("{count} buffers") };
        let (status, line) = match (stopped_at, options.comparison.tolerance()) {
            (Some(event), _) => (
                STOPPED_EARLY,
                format!(
                    "DIVERGED: stopped at event {event}, with mismatches in {differing} of {}",
                    count(buffers)
                ),
            ),
            _ if differing > 0 => {
                (1, format!("FAIL: mismatches in {differing} of {}", count(buffers)))
            }
            _ if !survey.unsupported.is_empty() => (
                1,
                format!(
                    "FAIL: part of the program cannot be replayed; no mismatch in {}",
                    count(buffers)
                ),
            ),
            _ if options.kernel_filter.is_some() => {
                (0, "NOTHING COMPARED: --kernel-filter leaves work out".into())
            }
            _ if buffers == 0 => (0, "NOTHING COMPARED: the GPU handed no data to the host".into()),
            (_, Some(within)) if tolerated > 0 => {
                let (element, absolute, relative) =
                    (within.element, within.absolute, within.relative);
                let how = format!("as {element:?} within {absolute} + {relative} x the value");
                (
                    0,
                    format!(
                        "PASS: {} compared, {bytes} bytes; {tolerated} equal only {how}",
                        count(buffers)
                    ),
                )
            }
            _ => (0, format!("PASS: {} compared, {bytes} bytes, all equal", count(buffers))),
        };
        say(line);
        status.into()
    }
}
