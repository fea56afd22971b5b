//! What changed between two runs. `docs/diff.md` gives the rules.

mod account;
mod figures;
mod gate;
mod json;
mod markdown;
mod pairs;
mod rules;
mod steps;
mod text;
mod words;

pub use gate::Gate;
pub(crate) use json::DiffData;
pub use rules::{Gated, Rules};

use crate::Report;
use account::Account;
use gate::Judgement;
use graph_model::Shift;
use pairs::Graphs;

/// Two runs, compared.
pub struct Diff<'a> {
    pub(crate) reports: [&'a Report; 2],
    graphs: Graphs<'a>,
    account: Account,
    rules: Rules,
    judgement: Option<Judgement>,
}

impl<'a> Diff<'a> {
    /// With a limit, it also judges whether anything got slower by more than that.
    pub fn new(old: &'a Report, new: &'a Report, limit_percent: Option<f64>) -> Self {
        Self::with_rules(old, new, Rules { limit_percent, ..Rules::default() })
    }

    /// The same, with a choice of what is judged.
    pub fn with_rules(old: &'a Report, new: &'a Report, rules: Rules) -> Self {
        let floor = rules.limit_percent.unwrap_or(f64::MAX).min(Shift::NOISE_PERCENT);
        let (reports, graphs) = ([old, new], Graphs::new([old, new], floor));
        let account = Account::new(reports, &graphs, floor);
        let judgement = Judgement::new(reports, &graphs, &account, &rules);
        Self { reports, graphs, account, rules, judgement }
    }

    /// `None` without a limit.
    pub fn gate(&self) -> Option<Gate> {
        self.judgement.as_ref().map(|judgement| judgement.gate)
    }

    /// Why the gate failed, or cannot tell.
    pub fn reasons(&self) -> &[String] {
        self.judgement.as_ref().map_or(&[], |judgement| &judgement.reasons)
    }
}
