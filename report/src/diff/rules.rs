//! What a team asks of the gate.

use crate::words::place;
use graph_model::Source;
use std::collections::BTreeSet;

/// One of the things that the gate judges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gated {
    /// Each node, kernel and graph on its own.
    Nodes,
    /// All GPU work together.
    Work,
    /// The time within launches in which nothing ran, host nodes included.
    Gaps,
    /// The time between launches and dispatches, before the first and after the last.
    Host,
    /// How often work runs, and not only how long it takes each time.
    Counts,
    /// That both traces are whole.
    Completeness,
}

impl Gated {
    pub const ALL: [Self; 6] =
        [Self::Nodes, Self::Work, Self::Gaps, Self::Host, Self::Counts, Self::Completeness];

    /// As on the command line.
    pub fn name(self) -> &'static str {
        ["nodes", "work", "gaps", "host", "counts", "completeness"][self as usize]
    }
}

/// The gate's settings. By default it has no limit, and with one it judges everything.
#[derive(Clone, Debug)]
pub struct Rules {
    pub limit_percent: Option<f64>,
    pub gated: BTreeSet<Gated>,
    /// Names, or places such as `solver.cpp:42`, of work whose change is intended.
    pub accepted: Vec<String>,
    /// By how much waits for the host may differ between two runs of one program.
    pub host_noise_percent: f64,
}

impl Default for Rules {
    fn default() -> Self {
        let gated = Gated::ALL.into();
        Self { limit_percent: None, gated, accepted: Vec::new(), host_noise_percent: 100.0 }
    }
}

/// What work goes by: its name, and its source line if it has one.
pub type Known<'a> = (&'a str, Option<&'a Source>);

pub fn is_called((name, source): Known, wanted: &str) -> bool {
    let without_templates = name.split('<').next().unwrap_or(name);
    [name, without_templates].contains(&wanted) || source.is_some() && place(source) == wanted
}

impl Rules {
    pub(super) fn gates(&self, gated: Gated) -> bool {
        self.gated.contains(&gated)
    }

    pub(super) fn accepts(&self, work: Known) -> bool {
        self.accepted.iter().any(|wanted| is_called(work, wanted))
    }
}
