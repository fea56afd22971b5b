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

/// A kind of row.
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

    /// rocprofv3's names for it: in statistics, as the kind of a row, and in a file's name.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Calls => ["HIP_API", "HIP_RUNTIME_API", "hip_api"],
            Self::Markers => ["MARKER_API", "MARKER_CORE_RANGE_API", "marker_api"],
            Self::Kernels => ["KERNEL_DISPATCH", "KERNEL_DISPATCH", "kernel"],
            Self::Copies => ["MEMORY_COPY", "MEMORY_COPY", "memory_copy"],
            Self::Allocations => ["MEMORY_ALLOCATION", "MEMORY_ALLOCATION", "memory_allocation"],
            Self::Launches => ["HIP_GRAPH", "HIP_GRAPH", "graph_launch"],
            Self::OpenMp => ["OMPT", "OMPT", "ompt"],
        }
    }

    pub fn title(self) -> &'static str {
        self.names()[0]
    }

    pub(crate) fn kind(self) -> &'static str {
        self.names()[1]
    }

    pub(crate) fn file_stem(self) -> &'static str {
        self.names()[2]
    }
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
