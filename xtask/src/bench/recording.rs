//! Recording distinct data, and replaying much of it.

use super::{hip_program, interleaved, numbers, usage, with_preload};
use anyhow::Result;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use xtask::packages::HIP;
use xtask::workspace;

pub fn run(folder: &Path) -> Result<()> {
    let (program, archive, file) =
        (hip_program("uploads")?, folder.join("x.hrr"), folder.join("x"));
    let uploads = |count: &str, data: &str, is_recorded: bool| {
        let _ = (fs::remove_dir_all(&archive), fs::remove_file(&file));
        let mut command = with_preload(&program, is_recorded.then_some("libdagprof_hip.so"));
        command.args([count, data]).env("HIP_HRR_CAPTURE_OUTPUT", &archive);
        command
    };
    println!("CPU ms for 1 GiB of distinct data");
    for data in ["random", "sparse"] {
        let [plain, recorded, written] = interleaved(5, |variant| {
            let mut command = uploads("16", data, variant == 1);
            Ok(numbers(command.args((variant == 2).then_some(&file)))?[0] / 1e6)
        })?;
        let added = recorded.less(&plain);
        println!(
            "  {data}: untraced {plain}; recording adds {added}; writing it to a file takes {written}"
        );
        println!("    as a share of the file's speed: {}", written.over(&added).at_least(0.5));
    }

    let own = usage(uploads("32", "random", false).stdout(Stdio::null()))?.peak_mib;
    usage(uploads("32", "random", true).stdout(Stdio::null()))?;
    let mut replay = workspace::on_simulator(workspace::built("hrr-playback"));
    let peak = usage(replay.arg(&archive).env("ROCM_PATH", HIP.path("")))?.peak_mib;
    println!("Replaying 2 GiB takes {peak:.0} MiB, and the program {own:.0} (target: 512 more)");
    Ok(())
}
