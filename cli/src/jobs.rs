//! `-i FILE`: each job in the file is a set of flags, spelled with underscores.

use crate::arguments::{Arguments, Trace};
use crate::input_file::parse;
use crate::refusals::refuse;
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use serde_norway::Value;
use std::ffi::OsString;
use std::path::Path;

/// The arguments of each run. `words` is the command line, which names the file.
pub fn read(path: &Path, words: &[OsString]) -> Result<Vec<Trace>> {
    let jobs = || {
        let document = parse(path)?;
        let fields = document
            .as_mapping()
            .filter(|fields| fields.contains_key("jobs"))
            .context("it has no `jobs` list")?;
        if let Some((other, _)) = fields
            .iter()
            .find(|(key, _)| key.as_str().is_none_or(|key| key != "jobs" && key != "$schema"))
        {
            bail!("`{}` stands beside `jobs`: move it into a job", scalar(other)?);
        }
        let jobs = fields["jobs"]
            .as_sequence()
            .filter(|jobs| !jobs.is_empty())
            .context("`jobs` is not a list of jobs")?;
        (1..)
            .zip(jobs)
            .map(|(number, job)| combine(job, words).with_context(|| format!("job {number}")))
            .collect::<Result<_>>()
    };
    jobs().with_context(|| format!("cannot use {}", path.display()))
}

fn scalar(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Bool(truth) => truth.to_string(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        _ => bail!("expected a word, a number or true or false"),
    })
}

fn flags_of(job: &Value) -> Result<Vec<OsString>> {
    let mut flags = Vec::new();
    for (key, value) in job.as_mapping().context("expected flags with their values")? {
        let key = scalar(key)?;
        ensure!(
            !["input", "help", "version", ""].contains(&key.trim()),
            "`{key}` cannot be in a job"
        );
        let values = match value {
            Value::Null => &[],
            Value::Sequence(values) => values.as_slice(),
            value => std::slice::from_ref(value),
        };
        for value in values {
            flags.push(
                format!(
                    "--{}={}",
                    key.trim().replace('_', "-"),
                    scalar(value).context(key.clone())?
                )
                .into(),
            );
        }
    }
    refuse(flags)
}

fn matches_of(words: impl IntoIterator<Item = OsString>) -> Result<ArgMatches> {
    Arguments::command().try_get_matches_from(words).map_err(|error| {
        let message = error.to_string();
        anyhow!("{}", message.lines().next().unwrap_or_default().trim_start_matches("error: "))
    })
}

/// The command line with the job's flags. They may repeat it, but not contradict it.
fn combine(job: &Value, words: &[OsString]) -> Result<Trace> {
    let (start, program) =
        words.split_at(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let flags = flags_of(job)?;
    let (in_job, on_line) =
        (matches_of([&start[..1], &flags, program].concat())?, matches_of(words.to_vec())?);
    for id in Arguments::command().get_arguments().map(|argument| argument.get_id().as_str()) {
        let given = |matches: &ArgMatches| {
            let values = matches
                .try_get_raw(id)
                .ok()?
                .filter(|_| matches.value_source(id) == Some(ValueSource::CommandLine))?;
            Some(Vec::from_iter(values.map(|value| value.to_string_lossy())).join(" "))
        };
        if let Some((in_job, on_line)) = given(&in_job).zip(given(&on_line)) {
            ensure!(
                in_job == on_line,
                "`{id}` is {in_job} here, and {on_line} on the command line"
            );
        }
    }
    let is_new = |flag: &OsString| {
        let id =
            flag.to_string_lossy()[2..].split('=').next().unwrap_or_default().replace('-', "_");
        !on_line
            .try_contains_id(&id)
            .is_ok_and(|_| on_line.value_source(&id) == Some(ValueSource::CommandLine))
    };
    let new_flags: Vec<_> = flags.into_iter().filter(is_new).collect();
    Ok(Arguments::from_arg_matches(&matches_of([start, &new_flags, program].concat())?)?.trace)
}
