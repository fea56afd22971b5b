//! What the user asked to have recorded, beyond graphs and their work.

use std::sync::LazyLock;
use trace_log::{EXTRAS_VARIABLE, Extra};

static WANTED: LazyLock<u32> = LazyLock::new(|| {
    let list = std::env::var(EXTRAS_VARIABLE).unwrap_or_default();
    let bit = |word| match Extra::NAMED.iter().find(|(name, _)| *name == word) {
        Some((_, extra)) => extra.bit(),
        None => {
            let names = Vec::from_iter(Extra::NAMED.iter().map(|(name, _)| *name)).join(", ");
            crate::warn(&format!("{EXTRAS_VARIABLE} takes {names}; not {word}"));
            0
        }
    };
    let words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
    words.map(bit).fold(0, |all, own| all | own)
});

#[inline]
pub fn wants(extra: Extra) -> bool {
    *WANTED & extra.bit() != 0
}
