//! A process's place in a parallel job, from its launcher's variables.

/// Each launcher's variables for rank and size. A launcher may run inside any that follows it,
/// and then passes that one's variables on to all its ranks, so the first match wins.
const LAUNCHERS: &[(&str, &str)] = &[
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MPI_RANK", "MPI_SIZE"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    pub number: u32,
    pub job_size: Option<u32>,
}

impl Rank {
    pub fn of_this_process() -> Option<Self> {
        let number = |name| std::env::var(name).ok()?.trim().parse().ok();
        LAUNCHERS
            .iter()
            .find_map(|&(rank, size)| Some(Self { number: number(rank)?, job_size: number(size) }))
    }
}
