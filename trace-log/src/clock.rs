//! The log's clock.

use std::cell::Cell;

/// For this many ticks after the kernel was asked, the processor's counter stands in for it.
const TRUSTED_TICKS: u64 = 1 << 16;
/// A reading that took longer was interrupted, and does not say when the kernel answered.
const PROMPT_TICKS: u64 = 400;
/// Two readings this far apart give the counter's rate, and no suspension lies between them.
const CALIBRATION_NS: std::ops::Range<u64> = 1_000_000..100_000_000;

/// Nanoseconds on `CLOCK_BOOTTIME`, which is also ROCr's system clock.
#[inline]
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[inline]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[derive(Clone, Copy)]
struct Reading {
    ticks: u64,
    ns: u64,
}

/// One thread's [`now`] at half the cost, while it asks often. It may be off by some 100 ns, so it
/// is only for records that no other thread's depend on.
pub struct QuickClock {
    anchor: Cell<Reading>,
    calibrated_at: Cell<Reading>,
    /// Nanoseconds for 2^32 ticks; 0 until it is known.
    rate: Cell<u64>,
    latest: Cell<u64>,
}

impl QuickClock {
    #[allow(clippy::new_without_default)]
    pub const fn new() -> Self {
        let [anchor, calibrated_at] = [const { Cell::new(Reading { ticks: 0, ns: 0 }) }; 2];
        Self { anchor, calibrated_at, rate: Cell::new(0), latest: Cell::new(0) }
    }

    /// Never goes back.
    #[inline]
    pub fn now(&self) -> u64 {
        let (before, anchor, rate) = (ticks(), self.anchor.get(), self.rate.get());
        let ns = match before.wrapping_sub(anchor.ticks) {
            since @ ..TRUSTED_TICKS if rate != 0 => anchor.ns + ((since * rate) >> 32),
            _ => self.ask_kernel(before),
        };
        self.latest.set(ns.max(self.latest.get()));
        self.latest.get()
    }

    #[inline(never)]
    fn ask_kernel(&self, before: u64) -> u64 {
        let (ns, taken) = (now(), ticks().wrapping_sub(before));
        if taken < PROMPT_TICKS {
            let (reading, base) =
                (Reading { ticks: before + taken / 2, ns }, self.calibrated_at.get());
            self.anchor.set(reading);
            let elapsed = ns.wrapping_sub(base.ns);
            if CALIBRATION_NS.contains(&elapsed) {
                let rate = (elapsed << 32).checked_div(reading.ticks.wrapping_sub(base.ticks));
                self.rate.set(rate.filter(|&rate| rate < 1 << 40).unwrap_or(0));
            }
            if elapsed >= CALIBRATION_NS.start {
                self.calibrated_at.set(reading);
            }
        }
        ns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_clock_stays_with_the_kernels() {
        let (clock, mut last) = (QuickClock::new(), 0);
        for _ in 0..500_000 {
            let (before, quick, after) = (now(), clock.now(), now());
            assert!(
                quick >= last && (before - 500..after + 500).contains(&quick),
                "{before} {quick} {after}"
            );
            last = quick;
        }
    }
}
