//! One record of the log.

use super::floor::Records;
use super::interleaved;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use xtask::packages::{self, LTTNG};
use xtask::workspace;

/// LTTng's daemon, with a session that writes the benchmark's events to disk.
struct Lttng(Child);

impl Lttng {
    fn start(folder: &Path) -> Result<Self> {
        let quiet = |program| {
            let mut command = Command::new(program);
            command.env("LTTNG_HOME", folder).stdout(Stdio::null()).stderr(Stdio::null());
            command
        };
        let mut daemon = Self(quiet("lttng-sessiond").arg("--no-kernel").spawn()?);
        std::thread::sleep(Duration::from_secs(2));
        ensure!(daemon.0.try_wait()?.is_none(), "LTTng's daemon does not start: is one running?");
        for words in [
            "create dagprof-bench",
            "enable-channel --userspace --subbuf-size=8M --num-subbuf=16 records",
            "enable-event --userspace --channel=records bench:record",
            "start",
        ] {
            xtask::run(quiet("lttng").arg("--no-sessiond").args(words.split(' ')))?;
        }
        Ok(daemon)
    }
}

impl Drop for Lttng {
    fn drop(&mut self) {
        // SAFETY: the process is our child, and has not been waited for.
        unsafe { libc::kill(self.0.id() as i32, libc::SIGTERM) };
        let _ = self.0.wait();
    }
}

pub fn run(folder: &Path) -> Result<()> {
    packages::install(&[&LTTNG])?;
    xtask::run(
        workspace::cargo()
            .args("build --release --package dagprof-collector --example records".split(' ')),
    )?;
    let (records, _daemon) = (Records::new(folder)?, Lttng::start(folder)?);
    let ways = ["floor", "with_quick_clock", "with_kernels_clock", "lttng"];
    for threads in [1, 2] {
        let [floor, quick, ordered, lttng] =
            interleaved(15, |way| records.measure(ways[way], threads))?;
        println!("CPU ns for one record, on {threads} at a time: the floor is {floor}");
        for (name, own) in
            [("timed as a HIP call is", quick), ("timed by the kernel's clock", ordered)]
        {
            println!("  {name}: {own}; in floors {}", own.over(&floor).at_most(1.5));
        }
        println!("  LTTng-UST, without its daemons: {lttng}; in floors {}", lttng.over(&floor));
    }
    Ok(())
}
