//! What collectors record only on request.

use crate::calls::Api;

/// The variable that lists them, with commas.
pub const EXTRAS_VARIABLE: &str = "DAGPROF_TRACE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Extra {
    /// Of HIP's runtime.
    Calls,
    /// Of HIP's calls and OMPT's callbacks.
    Arguments,
    Allocations,
    Events,
    Scratch,
    /// Its operators and `record_function`s, as ranges.
    PyTorch,
    CallsOf(Api),
}

impl Extra {
    pub const NAMED: &[(&str, Self)] = &[
        ("calls", Self::Calls),
        ("arguments", Self::Arguments),
        ("allocations", Self::Allocations),
        ("events", Self::Events),
        ("scratch", Self::Scratch),
        ("pytorch", Self::PyTorch),
        ("compiler", Self::CallsOf(Api::HipCompiler)),
        ("hsa-core", Self::CallsOf(Api::HsaCore)),
        ("hsa-amd", Self::CallsOf(Api::HsaAmd)),
        ("hsa-image", Self::CallsOf(Api::HsaImage)),
        ("hsa-finalizer", Self::CallsOf(Api::HsaFinalizer)),
        ("rccl", Self::CallsOf(Api::Rccl)),
    ];

    /// Its place in a set of them.
    #[inline]
    pub const fn bit(self) -> u32 {
        1 << match self {
            Self::Calls => 0,
            Self::Arguments => 1,
            Self::Allocations => 2,
            Self::Events => 3,
            Self::Scratch => 4,
            Self::PyTorch => 5,
            Self::CallsOf(api) => 5 + api as u32,
        }
    }
}
