//! `--bisect`: finds the launch, and then the node, at which results first differ.
//!
//! Each replay is this command again, in a process of its own.

mod copies;
mod probe;
mod protocol;

use crate::options::Options;
use crate::replay::Replay;
use crate::say;
use anyhow::{Context, Result};
use protocol::{Answer, PREFIX, Question, Step, VARIABLE, WORD, Watched};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

#[derive(Default)]
struct Account {
    steps: Vec<Step>,
    mismatch: Option<(u64, Watched)>,
    failure: Option<String>,
}

pub fn run(folder: &Path, mut options: Options) -> Result<ExitCode> {
    let Ok(question) = std::env::var(VARIABLE) else { return search(&options) };
    let question: Question = serde_json::from_str(&question).context(VARIABLE)?;
    options.replace_kernel.retain(|_| !question.is_reference);
    let outcome = Replay::start(folder, options).and_then(|replay| probe::run(replay, question));
    probe::tell(
        &outcome.map_or_else(|error| Answer::Failed(format!("{error:#}")), |()| Answer::Finished),
    );
    Ok(ExitCode::SUCCESS)
}

fn ask(options: &Options, question: Question) -> Result<Account> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(std::env::args_os().skip(1)).env(VARIABLE, serde_json::to_string(&question)?);
    command.envs(options.reference_env.iter().filter(|_| question.is_reference).cloned());
    let output = command.stderr(Stdio::inherit()).output().context("cannot start a replay")?;
    let mut account =
        Account { failure: Some(format!("it ended with {}", output.status)), ..Account::default() };
    for line in
        String::from_utf8_lossy(&output.stdout).lines().filter_map(|line| line.split_once(PREFIX))
    {
        match serde_json::from_str(line.1)? {
            Answer::Began(step) => account.steps.push(step),
            Answer::Ended(after) => {
                account.steps.last_mut().context("a replay's answer is out of order")?.after =
                    Some(after)
            }
            Answer::Mismatch(event, watched) => account.mismatch = Some((event, watched)),
            Answer::Failed(why) => account.failure = Some(why),
            Answer::Finished => account.failure = None,
        }
    }
    Ok(account)
}

/// The reference's account, and the other's.
fn ask_both(options: &Options, by_node: Option<u64>) -> Result<[Account; 2]> {
    let ask = |is_reference| ask(options, Question { is_reference, by_node, watched: None });
    Ok([ask(true)?, ask(false)?])
}

fn first_difference([reference, other]: &[Account; 2]) -> Option<(&Step, &Step)> {
    reference.steps.iter().zip(&other.steps).find(|(one, other)| one.after != other.after)
}

/// Of the steps that last changed one of the watched words, the earliest.
fn first_writer(account: &Account, watched: &Watched) -> Option<Step> {
    let changes = |step: &Step, index| {
        let word = |bytes: &[u8]| bytes.chunks(WORD as usize).nth(index).map(<[u8]>::to_vec);
        step.event > watched.right_until
            && step.after.as_ref().is_some_and(|after| word(after) != word(&step.before))
    };
    let words = 0..watched.offsets.len() / WORD as usize;
    let writers =
        words.filter_map(|word| account.steps.iter().rposition(|step| changes(step, word)));
    writers.min().map(|index| account.steps[index].clone())
}

fn search(options: &Options) -> Result<ExitCode> {
    let both = ask_both(options, None)?;
    if let Some((launch, _)) = first_difference(&both) {
        between_replays(options, launch)?;
        if both[0].mismatch.is_some() {
            say("The reference replay differs from the recording too.");
        }
        return Ok(ExitCode::FAILURE);
    }
    if let Some((written_by, watched)) = &both[1].mismatch {
        say(format_args!(
            "The two replays agree, and differ from the recording in what event {written_by} wrote."
        ));
        return against_recording(options, watched).map(|()| ExitCode::FAILURE);
    }
    if let Some(why) = both.iter().find_map(|own| own.failure.as_ref()) {
        let last = both[1].steps.last().filter(|step| step.after.is_none());
        anyhow::bail!(
            "a replay failed{}: {why}",
            last.map(|own| format!(" in {}", own.description)).unwrap_or_default()
        );
    }
    say(format_args!(
        "NO DIFFERENCE: two replays agree after each of {} launches, and no result differs from the recording",
        both[1].steps.len()
    ));
    Ok(ExitCode::SUCCESS)
}

fn between_replays(options: &Options, launch: &Step) -> Result<()> {
    let by_node = launch.is_graph.then(|| ask_both(options, Some(launch.event))).transpose()?;
    let node = by_node
        .as_ref()
        .and_then(first_difference)
        .filter(|(one, other)| one.before == other.before);
    say(format_args!("FIRST DIFFERENCE: {}", node.map_or(launch, |(node, _)| node).description));
    let Some(both) = by_node.as_ref().filter(|_| node.is_none()) else {
        say("The two replays' memory is equal after all launches and nodes before it.");
        return Ok(());
    };
    say(match both.iter().find_map(|own| own.failure.as_ref()) {
        _ if first_difference(both).is_some() => "Memory differs before its first node, so the cause is a copy or a fill since the last launch.".into(),
        Some(why) => format!("It cannot be run node by node: {why}."),
        None => "With one node at a time, the two replays agree. So its nodes may race, or lack an edge.".into(),
    });
    Ok(())
}

fn against_recording(options: &Options, watched: &Watched) -> Result<()> {
    let writer = |by_node| {
        let question = Question { is_reference: false, by_node, watched: Some(watched.clone()) };
        ask(options, question).map(|account| first_writer(&account, watched))
    };
    let Some(launch) = writer(None)? else {
        say("No launch changed the bytes that differ, so one may have failed to write them.");
        return Ok(());
    };
    let node = launch.is_graph.then(|| writer(Some(launch.event))).transpose()?.flatten();
    say(format_args!("FIRST TO WRITE WHAT DIFFERS: {}", node.unwrap_or(launch).description));
    say(
        "The recording holds only what reached the host, so the inputs of that may be wrong already. \
         With --reference-env for a replay that passes, all memory is compared.",
    );
    Ok(())
}
