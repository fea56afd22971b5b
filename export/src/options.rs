//! What to export, and in which formats.

use std::collections::BTreeSet;

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Csv,
    Json,
    Rocpd,
    Perfetto,
    Parquet,
}

/// A kind of row that an export can leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    Calls,
    Markers,
    Kernels,
    Copies,
    Allocations,
    Launches,
    OpenMp,
}

impl Domain {
    pub const ALL: [Self; 7] = [
        Self::Calls,
        Self::Markers,
        Self::Kernels,
        Self::Copies,
        Self::Allocations,
        Self::Launches,
        Self::OpenMp,
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum KernelNames {
    #[default]
    Demangled,
    Mangled,
    Truncated,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub formats: BTreeSet<Format>,
    pub domains: BTreeSet<Domain>,
    pub kernel_names: KernelNames,
    /// Whether a kernel inside a ROCTx range takes the range's name.
    pub rename_kernels: bool,
    pub statistics: bool,
    /// The folder and the name as the user gave them, for the JSON's record of its settings.
    pub patterns: [String; 2],
}
