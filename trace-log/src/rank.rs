//! A process's place in a parallel job, from its launcher's variables.

/// rocprofv3's variables that name the ones which hold the rank and the size.
pub const NAMING_VARIABLES: [&str; 2] = ["ROCPROF_MPI_RANK_VAR", "ROCPROF_MPI_SIZE_VAR"];

/// Each launcher's variables for rank and size, and its programs. A launcher usually runs inside
/// one that follows it, and passes that one's variables on to all its ranks.
const LAUNCHERS: &[(&str, &str, &[&str])] = &[
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", &["orted", "orterun", "prted", "prterun"]),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", &[]),
    ("PMI_RANK", "PMI_SIZE", &["hydra_pmi_proxy"]),
    ("MPI_RANK", "MPI_SIZE", &[]),
    ("SLURM_PROCID", "SLURM_NTASKS", &["slurmstepd"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    pub number: u32,
    pub job_size: Option<u32>,
}

/// The programs of this process's ancestors, nearest first.
fn ancestors() -> impl Iterator<Item = String> {
    let mut pid = std::os::unix::process::parent_id();
    std::iter::from_fn(move || {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        // `mpirun` is a link, whose target says whose it is. Another user's program cannot be read.
        let program =
            std::fs::read_link(format!("/proc/{pid}/exe")).unwrap_or(field("Name:")?.into());
        pid = field("PPid:")?.parse().ok()?;
        Some(program.file_name()?.to_string_lossy().into())
    })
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
        let set = LAUNCHERS
            .iter()
            .filter_map(|&(rank, size, programs)| Some((read(rank, size)?, programs)));
        let set = Vec::from_iter(set);
        let launcher =
            |program: String| set.iter().find(|(_, programs)| programs.contains(&&*program));
        let nearest = (set.len() > 1).then(|| ancestors().find_map(launcher)).flatten();
        nearest.or(set.first()).map(|&(rank, _)| rank)
    }
}
