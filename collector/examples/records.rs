//! The least collector: it writes records of 32 bytes when told to. The benchmarks load it.

use collector::Log;
use trace_log::record::ExecUpdated;
use trace_log::{QuickClock, now};

static LOG: Log = Log::new("records");

fn write(number: u32, clock: impl FnOnce() -> u64) {
    LOG.guard(|| LOG.write(&ExecUpdated { time: clock(), exec: number, start: 1, end: 2 }, &[]));
}

#[unsafe(no_mangle)]
extern "C" fn with_quick_clock(number: u32) {
    thread_local!(static CLOCK: QuickClock = const { QuickClock::new() });
    write(number, || CLOCK.with(QuickClock::now));
}

#[unsafe(no_mangle)]
extern "C" fn with_kernels_clock(number: u32) {
    write(number, now);
}
