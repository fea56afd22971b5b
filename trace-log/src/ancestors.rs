//! The processes that started this one, as `/proc` shows them.

/// A field of the process's `stat`, by its number in proc(5).
fn stat_field(pid: u32, number: usize) -> Option<u64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // Field 2 is the program's name in brackets, which may hold anything.
    stat.rsplit_once(')')?.1.split_whitespace().nth(number - 3)?.parse().ok()
}

/// Their ids, nearest first.
pub fn all() -> impl Iterator<Item = u32> {
    let parent = std::os::unix::process::parent_id();
    std::iter::successors(Some(parent), |&pid| Some(stat_field(pid, 4)? as u32))
}

pub fn start_time(pid: u32) -> Option<u64> {
    stat_field(pid, 22)
}

pub fn program(pid: u32) -> Option<String> {
    // `mpirun` is a link, whose target says whose it is. Another user's program cannot be read.
    match std::fs::read_link(format!("/proc/{pid}/exe")) {
        Ok(path) => Some(path.file_name()?.to_string_lossy().into()),
        Err(_) => Some(std::fs::read_to_string(format!("/proc/{pid}/comm")).ok()?.trim().into()),
    }
}
