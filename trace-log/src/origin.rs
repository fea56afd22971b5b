//! Which process, and which collector in it, a log is from.

use crate::layout::unpadded;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Set by `dagprof`, so that it can tell its own run from others in the folder.
pub const RUN_VARIABLE: &str = "DAGPROF_RUN";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub collector: String,
    pub host: String,
    pub pid: u32,
    pub parent_pid: u32,
    /// Equal for the collectors of one process, and changed by `exec`.
    pub image: u32,
    pub rank: Option<u32>,
    /// The run of `dagprof` that started the process, or 0.
    pub run: u64,
    pub command: Vec<String>,
    /// When the log was created, on the log's clock and on the wall clock.
    pub started: u64,
    pub started_unix_ns: u64,
}

impl Origin {
    pub fn of_this_process(collector: &str) -> Self {
        let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
        let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self {
            collector: collector.into(),
            host: Self::this_host(),
            pid: std::process::id(),
            parent_pid: std::os::unix::process::parent_id(),
            image: image_id(),
            rank: crate::Rank::of_this_process().map(|rank| rank.number),
            run: std::env::var(RUN_VARIABLE).ok().and_then(|run| run.parse().ok()).unwrap_or(0),
            command: unpadded(&command).split('\0').map(String::from).collect(),
            started: crate::now(),
            started_unix_ns: since_epoch.as_nanos() as u64,
        }
    }

    pub fn this_host() -> String {
        let mut name = [0u8; 65];
        // SAFETY: the length is that of the buffer.
        unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) };
        unpadded(&name)
    }
}

/// A digest of the random bytes that the kernel gives each program that it starts.
fn image_id() -> u32 {
    // SAFETY: AT_RANDOM is null, or the address of 16 bytes that last as long as the process.
    let random = unsafe { (libc::getauxval(libc::AT_RANDOM) as *const [u8; 16]).as_ref() };
    let mut hasher = DefaultHasher::new();
    random.hash(&mut hasher);
    hasher.finish() as u32
}
