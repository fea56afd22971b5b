//! What to record.

use std::sync::LazyLock;
use trace_log::{DETAIL_VARIABLE, EXTRAS_VARIABLE, GraphDetail};

pub struct Settings {
    pub calls: bool,
    pub allocations: bool,
    /// Whether HIP writes packets from threads of its own, outside the call that asked for them.
    pub deferred: bool,
    pub detail: GraphDetail,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let extras = variable(EXTRAS_VARIABLE);
    let listed = |text| str::split(text, ',').map(str::trim).filter(|item| !item.is_empty());
    if let Some(unknown) = listed(&extras).find(|extra| !["calls", "allocations"].contains(extra)) {
        collector::warn(&format!("{EXTRAS_VARIABLE} takes calls and allocations, not {unknown}"));
    }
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
    }
});
