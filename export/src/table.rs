//! The kinds of row, and what rocprofv3 calls each.

use crate::Domain;

/// One that is no [`Domain`] is in a trace only on request, and is then always exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Table {
    Calls,
    Markers,
    Kernels,
    Copies,
    Allocations,
    Launches,
    OpenMp,
    HsaCalls,
    RcclCalls,
    Scratch,
    Events,
}

impl From<Domain> for Table {
    fn from(domain: Domain) -> Self {
        Self::ALL[domain as usize]
    }
}

impl Domain {
    pub fn title(self) -> &'static str {
        Table::from(self).title()
    }
}

impl Table {
    /// The domains come first, in their order.
    pub const ALL: &[Self] = &[
        Self::Calls,
        Self::Markers,
        Self::Kernels,
        Self::Copies,
        Self::Allocations,
        Self::Launches,
        Self::OpenMp,
        Self::HsaCalls,
        Self::RcclCalls,
        Self::Scratch,
        Self::Events,
    ];

    pub fn domain(self) -> Option<Domain> {
        Domain::ALL.get(self as usize).copied()
    }

    /// In statistics, as the kind of a row, and in a file's name.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Calls => ["HIP_API", "HIP_RUNTIME_API", "hip_api"],
            Self::Markers => ["MARKER_API", "MARKER_CORE_RANGE_API", "marker_api"],
            Self::Kernels => ["KERNEL_DISPATCH", "KERNEL_DISPATCH", "kernel"],
            Self::Copies => ["MEMORY_COPY", "MEMORY_COPY", "memory_copy"],
            Self::Allocations => ["MEMORY_ALLOCATION", "MEMORY_ALLOCATION", "memory_allocation"],
            Self::Launches => ["HIP_GRAPH", "HIP_GRAPH", "graph_launch"],
            Self::OpenMp => ["OMPT", "OMPT", "ompt"],
            Self::HsaCalls => ["HSA_API", "HSA_CORE_API", "hsa_api"],
            Self::RcclCalls => ["RCCL_API", "RCCL_API", "rccl_api"],
            Self::Scratch => ["SCRATCH_MEMORY", "SCRATCH_MEMORY", "scratch_memory"],
            Self::Events => ["HIP_EVENT", "HIP_EVENT", "hip_event"],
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
