//! The `%key%` substitutions in `-d` and `-o`.

use anyhow::{Context, Result, bail};
use graph_model::Origin;
use regex_lite::{Captures, Regex};
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use trace_log::Rank;

static KEY: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r"%(?:env|ENV)\{(\w+)\}%|\$(?:env|ENV)\{(\w+)\}|%q\{(\w+)\}";
    let names = "argv|argt|args|tag|arg[0-9]+|hostname|pid|ppid|pgid|psid|job|rank|size|nid|cwd|launch_date|launch_time";
    // A word between percent signs is a key or a mistake, unless it starts like `%h_%p`.
    let pattern = format!(r"{variable}|%({names})%|\{{({names})\}}|%([a-z]{{2}}\w*)%|%([hpjrs])");
    Regex::new(&pattern).expect("the pattern is fixed")
});
const VARIABLE_GROUPS: std::ops::RangeInclusive<usize> = 1..=3;

/// Text from the program or the environment names one folder or file, and cannot leave it.
fn one_part(text: &str) -> String {
    let part = text.replace(['/', ' ', '\t', '\n'], "_");
    if part == ".." { "__".into() } else { part }
}

fn value(key: &str, origin: &Origin) -> Result<String> {
    let (program, arguments) =
        origin.command.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
    let tag = program.rsplit('/').next().unwrap_or_default();
    let started = |variable, default: &str| -> Result<String> {
        let time = jiff::Timestamp::from_nanosecond(origin.started_unix_ns.into())?
            .to_zoned(jiff::tz::TimeZone::system());
        Ok(jiff::fmt::strtime::format(env::var(variable).unwrap_or(default.into()), &time)?)
    };
    let text = match key {
        "hostname" | "h" => origin.host.clone(),
        "pid" | "p" => origin.pid.to_string(),
        "ppid" => origin.parent_pid.to_string(),
        "pgid" | "psid" => {
            // SAFETY: neither call has a precondition. The program is in dagprof's group and session.
            unsafe { if key == "pgid" { libc::getpgrp() } else { libc::getsid(0) } }.to_string()
        }
        "job" | "j" => env::var("SLURM_JOB_ID").unwrap_or("0".into()),
        "rank" | "r" => origin.rank.unwrap_or(0).to_string(),
        "size" | "s" => {
            Rank::of_this_process().and_then(|rank| rank.job_size).unwrap_or(1).to_string()
        }
        "nid" => origin.rank.unwrap_or(origin.pid).to_string(),
        "cwd" => return Ok(env::current_dir()?.to_string_lossy().into()),
        "launch_date" => started("ROCPROF_DATE_FORMAT", "%F")?,
        "launch_time" => started("ROCPROF_TIME_FORMAT", "%F_%H.%M")?,
        "tag" => tag.into(),
        "argv" => origin.command.join("_"),
        "args" => arguments.join("_"),
        "argt" => [tag]
            .into_iter()
            .chain(arguments.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("_"),
        _ => match key.strip_prefix("arg").and_then(|index| index.parse::<usize>().ok()) {
            Some(index) => origin.command.get(index).cloned().unwrap_or_default(),
            None => bail!("%{key}% is not a key that dagprof knows"),
        },
    };
    Ok(one_part(&text))
}

pub fn expand(pattern: &OsStr, origin: &Origin) -> Result<PathBuf> {
    let Some(pattern) = pattern.to_str() else { return Ok(pattern.into()) };
    let mut failure = None;
    let expanded = KEY.replace_all(pattern, |found: &Captures| {
        let (group, key) = found
            .iter()
            .enumerate()
            .skip(1)
            .find_map(|(group, key)| Some((group, key?.as_str())))
            .unwrap_or_default();
        let replacement = if VARIABLE_GROUPS.contains(&group) {
            env::var(key).ok().with_context(|| format!("the variable {key} is not set"))
        } else {
            value(key, origin)
        };
        replacement.unwrap_or_else(|error| {
            failure = Some(error);
            String::new()
        })
    });
    failure.map_or(Ok(Path::new(&*expanded).into()), |error| {
        Err(error.context(format!("cannot use the name {pattern}")))
    })
}

/// The folders at the start of `pattern` that are the same whichever process id the program gets.
pub fn known_start(pattern: &OsStr, origin: &Origin) -> Result<PathBuf> {
    let other = Origin { pid: origin.pid.wrapping_add(1), ..origin.clone() };
    let (one, other) = (expand(pattern, origin)?, expand(pattern, &other)?);
    Ok(one
        .components()
        .zip(other.components())
        .take_while(|(one, other)| one == other)
        .map(|(part, _)| part)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin() -> Origin {
        let command = ["/bin/app", "-n", "a/b c"].map(String::from).to_vec();
        Origin {
            host: "node7".into(),
            pid: 42,
            parent_pid: 41,
            rank: Some(3),
            command,
            ..Origin::default()
        }
    }

    #[test]
    fn keys_take_the_processes_values() {
        for (pattern, expected) in [
            ("%hostname%/%pid%", "node7/42"),
            ("rank.%rank%-{nid}-%ppid%", "rank.3-3-41"),
            ("%h_%p.%r", "node7_42.3"),
            ("%tag%/%args%/%arg1%%arg9%", "app/-n_a_b_c/-n"),
            (
                "%env{CARGO_PKG_NAME}%.$ENV{CARGO_PKG_NAME}.%q{CARGO_PKG_NAME}",
                "dagprof.dagprof.dagprof",
            ),
            ("100% {x}", "100% {x}"),
        ] {
            assert_eq!(expand(pattern.as_ref(), &origin()).unwrap(), Path::new(expected));
        }
    }

    #[test]
    fn a_misspelled_key_or_unset_variable_is_named() {
        for (pattern, cause) in [
            ("%rnak%", "%rnak% is not a key"),
            ("%env{NOT_SET_ANYWHERE}%", "NOT_SET_ANYWHERE is not set"),
        ] {
            assert!(
                format!("{:#}", expand(pattern.as_ref(), &origin()).unwrap_err()).contains(cause)
            );
        }
    }

    #[test]
    fn logs_go_above_the_first_folder_that_depends_on_the_process() {
        assert_eq!(
            known_start("out/r%rank%/p%pid%/x".as_ref(), &origin()).unwrap(),
            Path::new("out/r3")
        );
    }
}
