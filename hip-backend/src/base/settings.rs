//! What to record, and when.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use trace_log::{DETAIL_VARIABLE, EXTRAS_VARIABLE, GraphDetail, PERIODS_VARIABLE, now};

pub struct Settings {
    pub calls: bool,
    pub allocations: bool,
    /// Whether HIP writes packets from threads of its own, outside the call that asked for them.
    pub deferred: bool,
    pub detail: GraphDetail,
    periods: Vec<Period>,
}

struct Period {
    delay: u64,
    duration: u64,
    /// 0 is without end.
    repeats: u64,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let (extras, periods) = (variable(EXTRAS_VARIABLE), variable(PERIODS_VARIABLE));
    let listed = |text| str::split(text, ',').map(str::trim).filter(|item| !item.is_empty());
    if let Some(unknown) = listed(&extras).find(|extra| !["calls", "allocations"].contains(extra)) {
        collector::warn(&format!("{EXTRAS_VARIABLE} takes calls and allocations, not {unknown}"));
    }
    let periods = listed(&periods).map(Period::parse).collect::<Option<_>>().unwrap_or_else(|| {
        collector::warn(&format!("{PERIODS_VARIABLE} is unreadable; collecting all the time"));
        Vec::new()
    });
    let direct = variable("AMD_DIRECT_DISPATCH");
    // HIP reads a flag as set if it is `true` or a number other than 0.
    let deferred =
        !direct.is_empty() && direct != "true" && direct.parse::<i64>().unwrap_or(0) == 0;
    let detail = variable(DETAIL_VARIABLE).parse().and_then(|detail| match detail {
        GraphDetail::NODES => Ok(detail),
        _ if deferred => {
            Err("with AMD_DIRECT_DISPATCH=0, a launch's packets are not told apart from others")
        }
        _ => Ok(detail),
    });
    let detail = detail.unwrap_or_else(|cause| {
        collector::warn(&format!("timing every node, whatever {DETAIL_VARIABLE} says: {cause}"));
        GraphDetail::NODES
    });
    Settings {
        calls: listed(&extras).any(|extra| extra == "calls"),
        allocations: listed(&extras).any(|extra| extra == "allocations"),
        deferred,
        detail,
        periods,
    }
});

static PAUSED: AtomicBool = AtomicBool::new(false);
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
    PAUSED.store(paused, Ordering::Relaxed);
}

#[inline]
pub fn is_collecting() -> bool {
    !PAUSED.load(Ordering::Relaxed) && (SETTINGS.periods.is_empty() || is_in_a_period())
}

fn is_in_a_period() -> bool {
    let mut elapsed = now().saturating_sub(LOADED_AT.load(Ordering::Relaxed));
    for period in &SETTINGS.periods {
        let cycle = period.delay.saturating_add(period.duration).max(1);
        if period.repeats == 0 || elapsed / cycle < period.repeats {
            return elapsed % cycle >= period.delay;
        }
        elapsed -= cycle * period.repeats;
    }
    false
}
