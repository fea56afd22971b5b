//! rocprofv3's flags for what dagprof does not do. Running without them would hand the user files
//! that lack what they asked for.

use anyhow::{Result, bail};
use std::ffi::OsString;

/// Flags, where `*` stands for any ending, and the reason.
const NOT_OFFERED: &[(&str, &str)] = &[
    (
        "--pmc* -E --extra-counters --spm* -L --list-avail --replay-mode --kernel-replay-beta-enabled \
         --kernel-include-regex --kernel-exclude-regex --kernel-iteration-range",
        "dagprof does not collect hardware counters",
    ),
    ("--pc-sampling*", "dagprof does not do PC sampling"),
    ("--att --att-* --advanced-thread-trace", "dagprof does not do thread trace"),
    ("--kfd-*", "dagprof does not trace the driver's events"),
    (
        "--rocdecode-trace --rocjpeg-trace --rocshmem-trace --hipfile-trace",
        "dagprof does not trace that library's calls, though it sees its kernels",
    ),
    ("-p --pid --attach*", "dagprof must see a program from its start, when graphs are built"),
    (
        "--group-by-queue -A --agent-index --output-config --minimum-output-data",
        "dagprof does not have that form of output",
    ),
    (
        "--process-sync",
        "no process waits for another; if one is stopped early, `dagprof convert` writes its files",
    ),
    (
        "--rocm-root --sdk-soversion --sdk-version --readlink --realpath --benchmark-mode",
        "it is about rocprofiler-sdk, which dagprof does not use",
    ),
    ("--echo", "`--log-level env` lists the variables that dagprof sets"),
    ("--doctor", "`dagprof doctor` checks this machine"),
];

/// The pattern that the flag matches, and the reason.
fn refusal(flag: &str) -> Option<(&'static str, &'static str)> {
    let matches = |pattern: &&str| {
        pattern.strip_suffix('*').map_or(*pattern == flag, |start| flag.starts_with(start))
    };
    NOT_OFFERED
        .iter()
        .find_map(|&(patterns, reason)| Some((patterns.split(' ').find(matches)?, reason)))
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
        let Some((_, reason)) = refusal(flag) else {
            kept.push(word);
            continue;
        };
        if !value
            .map_or_else(|| words.next_if(|next| is_off(&next.to_string_lossy())).is_some(), is_off)
        {
            bail!("{flag} is not offered: {reason}");
        }
    }
    Ok(kept.into_iter().chain(words).collect())
}

#[cfg(test)]
mod tests {
    use super::refusal;
    use crate::arguments::Arguments;
    use clap::CommandFactory;
    use clap::error::ErrorKind;

    /// Those of rocprofv3 at commit 000b9c0 of ROCm/rocm-systems.
    const UPSTREAM_FLAGS: &str = "-v --version -i --input -o --output-file -d --output-directory \
        -f --output-format --output-config --log-level -E --extra-counters -r --runtime-trace \
        -s --sys-trace --hip-trace --marker-trace --kernel-trace --hip-graph-trace \
        --hip-event-trace --memory-copy-trace --memory-allocation-trace --kfd-trace \
        --scratch-memory-trace --hsa-trace --rccl-trace --ompt-trace --kokkos-trace \
        --rocdecode-trace --rocjpeg-trace --rocshmem-trace --hipfile-trace --hip-runtime-trace \
        --hip-compiler-trace --hsa-core-trace --hsa-amd-trace --hsa-image-trace \
        --hsa-finalizer-trace --kfd-page-migration-trace --kfd-page-mapping-trace \
        --kfd-queue-trace --kfd-dropped-events-trace --pmc --replay-mode \
        --kernel-replay-beta-enabled --spm-beta-enabled --spm --spm-sample-interval \
        --spm-sample-interval-unit --pc-sampling-beta-enabled --pc-sampling-unit \
        --pc-sampling-method --pc-sampling-interval --stats -S --summary -D --summary-per-domain \
        --summary-groups --summary-output-file -u --summary-units -M --mangled-kernels \
        -T --truncate-kernels --kernel-rename --profile-mpi-ranks --mpi-world-rank-variable \
        --mpi-world-size-variable --kernel-include-regex --kernel-exclude-regex \
        --kernel-iteration-range -P --collection-period --collection-period-unit \
        --selected-regions --selected-regions-ref-count --perfetto-backend --perfetto-buffer-size \
        --perfetto-buffer-fill-policy --perfetto-shmem-size-hint -L --list-avail --group-by-queue \
        --preload --rocm-root --sdk-soversion --sdk-version --readlink --realpath --benchmark-mode \
        -A --agent-index --suppress-marker-preload --echo --disable-signal-handlers --process-sync \
        --minimum-output-data -p --pid --attach --attach-duration-msec --attach-children --doctor \
        --attach-sync-output --advanced-thread-trace --att --att-no-intercept --att-library-path \
        --att-target-cu --att-simd-select --att-consecutive-kernels --att-buffer-size \
        --att-resource-mode --att-shader-engine-mask --att-gpu-index --att-perfcounters \
        --att-perfcounter-ctrl --att-perfcounter-target-only --att-activity --att-serialize-all \
        --att-no-detail";

    #[test]
    fn each_upstream_flag_is_taken_or_refused_as_the_manual_says() {
        let manual = include_str!("../../docs/rocprofv3.md");
        for flag in UPSTREAM_FLAGS.split(' ') {
            let parsed = Arguments::command().try_get_matches_from(["dagprof", flag]);
            let is_taken = parsed.err().is_none_or(|e| e.kind() != ErrorKind::UnknownArgument);
            assert_eq!(is_taken, refusal(flag).is_none(), "{flag}");

            let spelling = refusal(flag).map_or(flag, |(pattern, _)| pattern);
            let names_it = |cell: &str| cell.split(['`', ' ']).any(|word| word == spelling);
            let row = manual.lines().find(|line| line.split('|').nth(1).is_some_and(names_it));
            assert_eq!(row.map(|row| !row.contains("| Refused")), Some(is_taken), "{flag}");
        }
    }
}
