//! Each GPU counts at its own rate, from its own origin.

#[derive(Clone, Copy)]
pub struct GpuClock {
    pub tick_ns: u64,
    pub origin_ticks: u64,
}

impl GpuClock {
    pub fn ticks(self, host_ns: u64) -> u64 {
        self.origin_ticks + host_ns / self.tick_ns
    }

    /// Work starts and ends on a tick, so that a tool's times can be compared exactly.
    pub fn next_tick(self, host_ns: u64) -> u64 {
        host_ns.next_multiple_of(self.tick_ns)
    }
}

pub fn host_now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
