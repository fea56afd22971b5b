//! A process's place in a parallel job, from its launcher's variables.

use crate::ancestors;
use std::hash::{DefaultHasher, Hash, Hasher};

/// rocprofv3's variables that name the ones which hold the rank and the size.
pub const NAMING_VARIABLES: [&str; 2] = ["ROCPROF_MPI_RANK_VAR", "ROCPROF_MPI_SIZE_VAR"];

const HYDRA: &str = "hydra_pmi_proxy";
/// Shows that `RANK` is from `torchrun`, which other launchers start once on each host.
const TORCHRUN: &str = "TORCHELASTIC_RUN_ID";

/// Each launcher's variables for rank and size, and its programs. A launcher usually runs inside
/// one that follows it, and passes that one's variables on to all its ranks.
const LAUNCHERS: &[(&str, &str, &[&str])] = &[
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", &["orted", "orterun", "prted", "prterun"]),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", &[]),
    ("PMI_RANK", "PMI_SIZE", &[HYDRA]),
    ("MPI_RANK", "MPI_SIZE", &[]),
    ("SLURM_PROCID", "SLURM_NTASKS", &["slurmstepd"]),
];

/// What launchers set to one value on every host of a job, and to another for the next job.
const JOB_VARIABLES: [&str; 6] = [
    "OMPI_MCA_ess_base_jobid",
    "OMPI_MCA_orte_precondition_transports",
    "PMIX_NAMESPACE",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    TORCHRUN,
];

/// A number that the ranks of this process's job share, or 0 if nothing tells that job.
pub fn job_of_this_process() -> u64 {
    let Some(rank) = Rank::of_this_process() else { return 0 };
    // MPICH's launcher sets no such variable, but gives each of its proxies its own address.
    let proxy =
        ancestors::all().find(|&pid| ancestors::program(pid).is_some_and(|name| name == HYDRA));
    let words = proxy.and_then(|pid| std::fs::read_to_string(format!("/proc/{pid}/cmdline")).ok());
    let address = words
        .as_deref()
        .and_then(|words| words.split('\0').skip_while(|&word| word != "--control-port").nth(1));
    // The Slurm step in which such a launcher starts its ranks differs from host to host.
    let is_slurms = address.is_none() && std::env::var_os("OMPI_COMM_WORLD_RANK").is_none();
    let names = JOB_VARIABLES.iter().filter(|name| is_slurms || !name.starts_with("SLURM_"));
    let values = Vec::from_iter(names.filter_map(std::env::var_os).chain(address.map(Into::into)));
    let mut hasher = DefaultHasher::new();
    (rank.job_size, &values).hash(&mut hasher);
    if values.is_empty() { 0 } else { hasher.finish() }
}

/// A process's place in its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    pub number: u32,
    pub job_size: Option<u32>,
}

impl Rank {
    /// Where several launchers have set variables, the nearest ancestor that is one decides, and
    /// else the usual order.
    pub fn of_this_process() -> Option<Self> {
        let number = |name: &str| std::env::var(name).ok()?.trim().parse().ok();
        let read = |rank, size| Some(Self { number: number(rank)?, job_size: number(size) });
        let [rank, size] = NAMING_VARIABLES.map(|name| std::env::var(name).unwrap_or_default());
        if !rank.is_empty() {
            return read(&rank, &size);
        }
        if let Some(worker) = std::env::var_os(TORCHRUN).and_then(|_| read("RANK", "WORLD_SIZE")) {
            return Some(worker);
        }
        let set = LAUNCHERS
            .iter()
            .filter_map(|&(rank, size, programs)| Some((read(rank, size)?, programs)));
        let set = Vec::from_iter(set);
        let launcher =
            |program: String| set.iter().find(|(_, programs)| programs.contains(&&*program));
        let nearest = (set.len() > 1)
            .then(|| ancestors::all().filter_map(ancestors::program).find_map(launcher))
            .flatten();
        nearest.or(set.first()).map(|&(rank, _)| rank)
    }
}
