//! How launches reach the GPU, and how they are timed.

use std::sync::LazyLock;
use trace_log::{DETAIL_VARIABLE, GraphDetail};

pub struct Settings {
    /// Whether HIP writes packets from threads of its own, outside the call that asked for them.
    pub deferred: bool,
    pub detail: GraphDetail,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).unwrap_or_default();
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
    Settings { deferred, detail }
});
