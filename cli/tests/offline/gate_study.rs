//! How often the gate is wrong. `docs/diff.md` has the rates, which `--nocapture` prints.

use crate::solver::{REGRESSIONS, Regression, Solver};
use graph_model::Trace;
use report::{Diff, Gate, Report};

const LIMIT_PERCENT: f64 = 10.0;
const PAIRS: u64 = 500;

fn report_of(solver: Solver, seed: u64) -> Report {
    let folder = tempfile::tempdir().unwrap();
    solver.write(folder.path(), seed);
    let trace = Trace::open(folder.path()).unwrap();
    let processes = trace.processes.iter().map(|logs| logs.read(&mut ()).unwrap()).collect();
    Report { processes, ..Report::default() }
}

/// How many passed, failed and were undecided.
fn study(seeds: impl Iterator<Item = u64>, kind: Option<Regression>) -> [u64; 3] {
    let mut counts = [0; 3];
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let old = Solver {
            steps: random.u32(10..=60),
            ranks: if kind == Some(Regression::OneRank) || random.u8(..10) == 0 { 4 } else { 1 },
            noise: 0.02 + 0.13 * random.f64(),
            ..Solver::default()
        };
        let share = LIMIT_PERCENT / 100.0 * (2.0 + 3.0 * random.f64().powi(3));
        let new = Solver { regression: kind.map(|kind| (kind, share)), ..old };
        let [old, new] = [old, new].map(|solver| report_of(solver, random.u64(..)));
        let outcomes = [Gate::Passed, Gate::Failed, Gate::CannotJudge];
        let gate = Diff::new(&old, &new, Some(LIMIT_PERCENT)).gate();
        counts[outcomes.iter().position(|&outcome| Some(outcome) == gate).unwrap()] += 1;
    }
    println!("{kind:?}: passed, failed, undecided: {counts:?}");
    counts
}

#[test]
fn unchanged_runs_seldom_fail() {
    let [passed, failed, _] = study(0..PAIRS, None);
    assert!(failed * 100 <= PAIRS && passed * 10 >= PAIRS * 8);
}

#[test]
fn no_regression_of_twice_the_limit_passes() {
    let each = PAIRS / REGRESSIONS.len() as u64;
    for (index, kind) in (0..).zip(REGRESSIONS) {
        let first = PAIRS + index * each;
        assert_eq!(study(first..first + each, Some(kind))[0], 0, "{kind:?}");
    }
}
