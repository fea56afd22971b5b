//! rocprofv3's flags for what dagprof does not do. Running without them would hand the user files
//! that lack what they asked for.

use anyhow::{Result, bail};
use std::ffi::OsString;

/// Flags, where `*` stands for any ending, and what they are for.
const NOT_OFFERED: &[(&str, &str)] = &[
    (
        "--pmc* -E --extra-counters --spm* -L --list-avail --kernel-include-regex --kernel-exclude-regex --kernel-iteration-range",
        "hardware counters",
    ),
    ("--pc-sampling*", "PC sampling"),
    ("--att --att-* --advanced-thread-trace", "thread trace"),
    ("--hsa-*", "traces of ROCr's own calls"),
    ("--hip-compiler-trace", "traces of the calls that HIP's compiler inserts"),
    ("--scratch-memory-trace --kfd-*", "traces of the driver's memory events"),
    ("--rccl-trace --rocdecode-trace --rocjpeg-trace --kokkos-trace", "traces of that library"),
    ("-p --pid --attach*", "attaching to a running process"),
    ("--selected-regions*", "that selection"),
    (
        "--group-by-queue -A --agent-index --summary-groups --output-config --minimum-output-data --perfetto-backend",
        "that form of output",
    ),
];

fn purpose(flag: &str) -> Option<&'static str> {
    let matches = |pattern: &str| {
        pattern.strip_suffix('*').map_or(pattern == flag, |start| flag.starts_with(start))
    };
    NOT_OFFERED
        .iter()
        .find(|(patterns, _)| patterns.split(' ').any(matches))
        .map(|&(_, purpose)| purpose)
}

fn is_off(value: &str) -> bool {
    ["false", "no", "off", "n", "f", "0"].iter().any(|off| value.eq_ignore_ascii_case(off))
}

/// The words without such flags, if each is a switch that is turned off.
pub fn refuse(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let (mut kept, mut words) = (Vec::new(), words.into_iter().peekable());
    while let Some(word) = words.next_if(|word| word != "--") {
        let text = word.to_string_lossy();
        let (flag, value) =
            text.split_once('=').map_or((&*text, None), |(flag, value)| (flag, Some(value)));
        let Some(purpose) = purpose(flag) else {
            kept.push(word);
            continue;
        };
        if !value
            .map_or_else(|| words.next_if(|next| is_off(&next.to_string_lossy())).is_some(), is_off)
        {
            bail!("{flag} is not offered: dagprof does not do {purpose}");
        }
    }
    Ok(kept.into_iter().chain(words).collect())
}
