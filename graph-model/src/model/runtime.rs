//! What reports need to know of a runtime.

/// The one that the user wrote in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Runtime {
    #[default]
    Hip,
    Sycl,
    OpenMp,
    /// One that its importer describes.
    Other(&'static RuntimeInfo),
}

/// All that differs between runtimes once their records are events.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuntimeInfo {
    /// For scripts, and for people.
    pub name: &'static str,
    pub title: &'static str,
    /// What runs one dispatch after another.
    pub lane: &'static str,
    /// The words before a graph's own source line.
    pub source_phrase: &'static str,
    /// What it never tells of a graph.
    pub unrevealed: &'static [&'static str],
    /// Whether a node without a line is the runtime's doing, and not the compiler's.
    pub hides_some_lines: bool,
    /// Whether work outside graphs counts by its submissions, and not by their dispatches.
    pub counts_submissions: bool,
    /// Whether `--graph-detail` decides how its launches are timed.
    pub has_graph_detail: bool,
    /// Whether tracing makes each launch call longer, by a time that cannot be measured from inside.
    pub slows_launch_calls: bool,
    /// If not, its graphs have no edges, and nothing follows from that.
    pub reveals_edges: bool,
}

const HIP: RuntimeInfo = RuntimeInfo {
    name: "hip",
    title: "HIP",
    lane: "hardware queue",
    source_phrase: "at",
    unrevealed: &[],
    hides_some_lines: false,
    counts_submissions: false,
    has_graph_detail: true,
    slows_launch_calls: false,
    reveals_edges: true,
};
const SYCL: RuntimeInfo = RuntimeInfo {
    source_phrase: "finalized at",
    unrevealed: &["empty and barrier nodes"],
    hides_some_lines: true,
    counts_submissions: true,
    ..RuntimeInfo::new("sycl", "SYCL")
};
const OPENMP: RuntimeInfo =
    RuntimeInfo { lane: "thread", has_graph_detail: false, ..RuntimeInfo::new("openmp", "OpenMP") };

impl RuntimeInfo {
    /// A GPU runtime that reveals everything.
    pub const fn new(name: &'static str, title: &'static str) -> Self {
        Self { name, title, ..HIP }
    }
}

impl Runtime {
    /// Its description.
    pub fn info(self) -> &'static RuntimeInfo {
        match self {
            Self::Hip => &HIP,
            Self::Sycl => &SYCL,
            Self::OpenMp => &OPENMP,
            Self::Other(info) => info,
        }
    }

    /// See [`RuntimeInfo`], as for the next two.
    pub fn name(self) -> &'static str {
        self.info().name
    }

    pub fn title(self) -> &'static str {
        self.info().title
    }

    pub fn lane(self) -> &'static str {
        self.info().lane
    }
}
