//! Which process, and which collector in it, a log is from.

use crate::ancestors;
use crate::clock::now;
use crate::layout::unpadded;
use crate::rank::Rank;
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
    /// Equal for the processes that one command started. In version 1, it is 0 if that command
    /// was not `dagprof`.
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
            rank: Rank::of_this_process().map(|rank| rank.number),
            run: (std::env::var(RUN_VARIABLE).ok().and_then(|run| run.parse().ok()))
                .unwrap_or_else(run_without_dagprof),
            command: unpadded(&command).split('\0').map(String::from).collect(),
            started: now(),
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

/// Where collectors are loaded by hand, a run is the outermost process that was started with one,
/// and all that it starts.
fn run_without_dagprof() -> u64 {
    const LOADING: [&[u8]; 4] =
        [b"CUDA_INJECTION64_PATH=", b"LD_PRELOAD=", b"OMP_TOOL_LIBRARIES=", b"XPTI_SUBSCRIBERS="];
    let loads_collector = |variable: &[u8]| {
        let text = String::from_utf8_lossy(variable);
        LOADING.iter().any(|name| variable.starts_with(name))
            && (text.contains("libdagprof_") || text.contains("libxpti_rs"))
    };
    let was_started_with_one = |pid: &u32| {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables.split(|&byte| byte == 0).any(loads_collector)
    };
    let outermost = ancestors::all().take_while(was_started_with_one).last();
    let pid = outermost.unwrap_or(std::process::id());
    let mut hasher = DefaultHasher::new();
    (Origin::this_host(), pid, ancestors::start_time(pid)).hash(&mut hasher);
    hasher.finish()
}

/// A digest of the random bytes that the kernel gives each program that it starts.
fn image_id() -> u32 {
    // SAFETY: AT_RANDOM is null, or the address of 16 bytes that last as long as the process.
    let random = unsafe { (libc::getauxval(libc::AT_RANDOM) as *const [u8; 16]).as_ref() };
    let mut hasher = DefaultHasher::new();
    random.hash(&mut hasher);
    hasher.finish() as u32
}

/// The kernel's id of the calling thread.
pub fn thread_id() -> u32 {
    // SAFETY: gettid takes no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}
