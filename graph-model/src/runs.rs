//! Tells the runs in one folder apart. A run is one command with all its children, or one parallel
//! job with all its ranks.

use std::collections::{BTreeMap, BTreeSet};
use trace_log::Origin;

/// One run of a trace.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Of the process that began first.
    pub origin: Origin,
    /// Indices into the trace's processes.
    pub processes: BTreeSet<usize>,
    job: u64,
    ranks: BTreeSet<u32>,
}

/// Takes each process's origin and job, and gives the runs in the order in which they began.
pub fn group<'a>(processes: impl Iterator<Item = (&'a Origin, u64)>) -> Vec<Run> {
    let mut processes = Vec::from_iter(processes.enumerate());
    processes.sort_by_key(|(_, (origin, _))| origin.started_unix_ns);
    let mut commands = BTreeMap::new();
    for (index, (origin, job)) in processes {
        let new = || Run { origin: origin.clone(), job, ..Run::default() };
        let command = commands.entry(origin.run).or_insert_with(new);
        command.processes.insert(index);
        command.ranks.extend(origin.rank);
    }
    let mut commands = Vec::from_iter(commands.into_values());
    commands.sort_by_key(|command| command.origin.started_unix_ns);

    // Under a launcher, each rank is a command of its own.
    let mut runs = Vec::<Run>::new();
    for command in commands {
        // Where nothing names the job, it can only be the latest, until a rank comes again.
        let first = if command.job == 0 { runs.len().saturating_sub(1) } else { 0 };
        let lacks_it = |run: &&mut Run| {
            run.job == command.job
                && command.ranks.len() == 1
                && !run.ranks.is_empty()
                && run.ranks.is_disjoint(&command.ranks)
        };
        match runs[first..].iter_mut().find(lacks_it) {
            Some(run) => {
                run.processes.extend(command.processes);
                run.ranks.extend(command.ranks);
            }
            None => runs.push(command),
        }
    }
    runs
}
