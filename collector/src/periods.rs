//! When to collect: in the periods that the user chose, unless the program has paused it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use trace_log::{PERIODS_VARIABLE, REGIONS_VARIABLE, now};

struct Period {
    delay: u64,
    duration: u64,
    /// 0 is without end.
    repeats: u64,
}

static PERIODS: LazyLock<Vec<Period>> = LazyLock::new(|| {
    let periods = std::env::var(PERIODS_VARIABLE).unwrap_or_default();
    let listed = periods.split(',').map(str::trim).filter(|item| !item.is_empty());
    listed.map(Period::parse).collect::<Option<_>>().unwrap_or_else(|| {
        crate::warn(&format!("{PERIODS_VARIABLE} is unreadable; collecting all the time"));
        Vec::new()
    })
});

/// The regions that the program has resumed and not yet paused.
struct Regions {
    open: AtomicU64,
    /// How many of them count. With 1, any pause ends them all.
    deepest: u64,
}

static REGIONS: LazyLock<Regions> = LazyLock::new(|| {
    let (open, deepest) = match &*std::env::var(REGIONS_VARIABLE).unwrap_or_default() {
        "" => (1, 1),
        "selected" => (0, 1),
        "nested" => (0, u64::MAX),
        _ => {
            crate::warn(&format!("{REGIONS_VARIABLE} is unreadable; collecting from the start"));
            (1, 1)
        }
    };
    Regions { open: AtomicU64::new(open), deepest }
});

static LOADED_AT: AtomicU64 = AtomicU64::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_LOAD_TIME: extern "C" fn() = {
    extern "C" fn note() {
        LOADED_AT.store(now(), Ordering::Relaxed);
    }
    note
};

impl Period {
    fn parse(text: &str) -> Option<Self> {
        let numbers: Vec<u64> =
            text.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        let [delay, duration, repeats] = numbers[..] else { return None };
        Some(Self { delay, duration, repeats })
    }
}

pub fn set_paused(paused: bool) {
    let next = |open: u64| match paused {
        true => open.checked_sub(1),
        false => (open < REGIONS.deepest).then(|| open + 1),
    };
    // It fails where there is nothing to change.
    let _ = REGIONS.open.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next);
}

#[inline]
pub fn is_collecting() -> bool {
    REGIONS.open.load(Ordering::Relaxed) > 0 && (PERIODS.is_empty() || is_in_a_period())
}

fn is_in_a_period() -> bool {
    let mut elapsed = now().saturating_sub(LOADED_AT.load(Ordering::Relaxed));
    for period in &*PERIODS {
        let cycle = period.delay.saturating_add(period.duration).max(1);
        if period.repeats == 0 || elapsed / cycle < period.repeats {
            return elapsed % cycle >= period.delay;
        }
        elapsed -= cycle * period.repeats;
    }
    false
}
