//! Tells a signal for dagprof alone from one for its whole process group, which the program has
//! got already. A second SIGTERM makes many servers skip their orderly end.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// A launcher that signals each process in turn needs a moment to reach the witness.
const PATIENCE: Duration = Duration::from_millis(20);

/// An idle process in the group, in which blocked signals stay pending. It is another program, so
/// that `pkill dagprof` misses it, and it ends when its input closes.
pub struct Witness(Option<Child>);

impl Witness {
    /// It inherits the calling thread's blocked signals.
    pub fn start() -> Self {
        let mut cat = Command::new("cat");
        cat.env_remove("LD_PRELOAD")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(cat.spawn().ok())
    }

    pub fn also_got(&mut self, signal: i32) -> bool {
        let is_pending = || {
            let status =
                std::fs::read_to_string(format!("/proc/{}/status", self.0.as_ref()?.id())).ok()?;
            let mask = status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?;
            (u64::from_str_radix(mask.trim(), 16).ok()? >> (signal - 1) & 1 == 1).then_some(())
        };
        let got = is_pending().or_else(|| {
            std::thread::sleep(PATIENCE);
            is_pending()
        });
        if got.is_some() {
            *self = Self::start();
        }
        got.is_some()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if let Some(cat) = &mut self.0 {
            let _ = cat.kill().and_then(|()| cat.wait());
        }
    }
}
