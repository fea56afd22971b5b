//! `dagprof extract`: replays up to one graph launch, and writes an archive of that launch alone.

mod history;
mod script;

use crate::memory::Part;
use crate::options::Options;
use crate::player::Player;
use crate::replay::Replay;
use crate::{lock, only_process, say};
use anyhow::{Context, Result, bail, ensure};
use archive::{Call, Event, Id, Piece, Role, Target, Writer};
use clap::{Args, Parser};
use history::{Entry, History, Needs};
use script::{Content, Script};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

/// A piece that the launch leaves as it was is stored once.
const PIECE_BYTES: u64 = 1 << 20;

#[derive(Args)]
pub struct Extract {
    /// The archive, or the folder of one of its processes
    pub archive: PathBuf,
    /// Which of its graph launches, counted from 0
    #[arg(long, value_name = "N")]
    pub launch: u64,
    /// The new archive
    #[arg(short, long, value_name = "SMALL")]
    pub output: PathBuf,
}

/// The memory that the launch can reach.
#[derive(Default)]
struct Reach {
    contents: Vec<Content>,
    ids: BTreeSet<Id>,
    /// A part of each allocation to which it points.
    pointed: BTreeMap<Id, Part>,
}

pub fn extract(wanted: &Extract) -> Result<()> {
    let (folder, shown) = (only_process(&wanted.archive)?, wanted.output.display());
    ensure!(wanted.output.symlink_metadata().is_err(), "{shown} is there already");
    let options = Options::try_parse_from(["extract".as_ref(), "--".as_ref(), folder.as_os_str()])?;
    let mut replay = Replay::start(&folder, options)?;
    lock(replay.player).finds_variables = true;
    let (history, number, launch) = play_up_to(&mut replay, wanted.launch)?;
    let origin = lock(replay.player).survey.origin.clone();
    let mut writer = Writer::create(&wanted.output, origin, u64::MAX)?;
    let bytes = write(&mut replay, &mut writer, &history, number, launch)
        .inspect_err(|_| drop(std::fs::remove_dir_all(&wanted.output)))?;
    say(format_args!(
        "Wrote launch {} to {shown}, with the {bytes} bytes of memory that it can reach.",
        wanted.launch
    ));
    say(lock(replay.player).verdict.before_extraction());
    Ok(())
}

/// Gives what came before the launch, and its event's number and call.
fn play_up_to(replay: &mut Replay, wanted: u64) -> Result<(History, u64, Call)> {
    let (mut history, mut launches) = (History::default(), 0);
    while let Some((number, event)) = replay.events.next_event()? {
        let has_failed = lock(replay.player).survey.failed_launches.contains(&number);
        match event {
            Event::Call(call)
                if call.role == Role::GraphLaunch && !has_failed && launches == wanted =>
            {
                return Ok((history, number, call));
            }
            Event::Call(Call { role: Role::GraphLaunch, .. }) if !has_failed => launches += 1,
            Event::Unsupported(what) => {
                bail!("what comes before the launch cannot be replayed: {what}")
            }
            _ => {}
        }
        history.note(number, &event);
        replay.step(number, event)?;
    }
    bail!("there is no launch {wanted}: the archive has {launches} graph launches, counted from 0")
}

fn store(
    player: &Player,
    writer: &mut Writer,
    part: &Part,
    offsets: Range<u64>,
) -> Result<(Vec<u8>, Piece)> {
    // SAFETY: the player has the part, and has waited for all work.
    let bytes = unsafe { part.read(player.hip, offsets) }?;
    writer.put_piece(&bytes).map(|piece| (bytes, piece)).map_err(Into::into)
}

/// Stores what the launch is given, its code's variables, and all that these point to.
fn store_reach(player: &Player, writer: &mut Writer, needs: &Needs) -> Result<Reach> {
    let (is_used, parts) = (|id| needs.get(&id) == Some(&true), &player.memory.parts);
    let given = parts.values().filter(|part| is_used(part.id) || part.owner.is_some_and(is_used));
    let pointed_to = player.memory.pointer_finder();
    let (mut waiting, mut reach) =
        (BTreeSet::from_iter(given.map(|part| part.id)), Reach::default());
    while let Some(id) = waiting.pop_first() {
        reach.ids.insert(id);
        for part in parts.values().filter(|part| part.id == id) {
            for offsets in part.pieces(PIECE_BYTES) {
                let (bytes, before) = store(player, writer, part, offsets.clone())?;
                let words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
                for other in words.filter_map(&pointed_to) {
                    reach.pointed.entry(other.id).or_insert_with(|| other.clone());
                    waiting.extend((!reach.ids.contains(&other.id)).then_some(other.id));
                }
                reach.contents.push(Content {
                    part: part.clone(),
                    offsets,
                    after: before.clone(),
                    before,
                });
            }
        }
    }
    Ok(reach)
}

/// Returns the bytes of memory.
fn write(
    replay: &mut Replay,
    writer: &mut Writer,
    history: &History,
    number: u64,
    launch: Call,
) -> Result<u64> {
    let mut player = lock(replay.player);
    ensure!(
        player.calls.open_captures == 0,
        "a stream is being captured at that launch, so memory cannot be read"
    );
    player.wait_for_devices(number)?;
    let mut reach = store_reach(&player, writer, &history.slice(launch.used()).1)?;
    let earlier_runs = lock(player.host).effects.early_runs().count();
    drop(player);
    replay.step(number, Event::Call(launch.clone()))?;
    player = lock(replay.player);
    player.wait_for_devices(number).context("the launch fails")?;
    for Content { part, offsets, after, .. } in &mut reach.contents {
        *after = store(&player, writer, part, offsets.clone())?.1;
    }

    let mut effects = Vec::new();
    let runs = Vec::from_iter(
        lock(player.host)
            .effects
            .early_runs()
            .skip(earlier_runs)
            .map(|(id, writes)| (id, writes.to_vec())),
    );
    for (function, mut writes) in runs {
        writes.retain(|own| reach.ids.contains(&own.memory));
        for piece in writes.iter().flat_map(|own| &own.pieces) {
            let mut bytes = Vec::new();
            player.store.read_piece(piece, &mut bytes)?;
            writer.put_piece(&bytes)?;
        }
        effects.push(Event::Effect { function, writes });
    }
    let (entries, _) = history.slice(launch.used().chain(reach.ids.iter().copied()));
    let device = history.device_of(launch.thread);
    for mut event in script(&player, &entries, &reach, (launch, device), effects) {
        copy_image(&player, writer, &mut event)?;
        writer.append(&event)?;
    }
    writer.finish()?;
    Ok(reach.contents.iter().map(|own| own.before.length()).sum())
}

/// Only with the code for this machine's GPUs.
fn copy_image(player: &Player, writer: &mut Writer, event: &mut Event) -> Result<()> {
    let image = match event {
        Event::Call(call) if call.function.contains("Array") => {
            bail!("the launch uses an array, whose content cannot be extracted")
        }
        Event::Call(call) => call.links.iter_mut().find_map(|link| match &mut link.target {
            Target::Image(image) => Some(image),
            _ => None,
        }),
        Event::FatBinary { image, .. } => Some(image),
        _ => None,
    };
    let Some(image) = image else { return Ok(()) };
    let (hip, whole) = (player.hip, player.store.read_image(*image)?);
    let processors =
        (0..hip.device_count()?).map(|own| hip.processor(own)).collect::<Result<Vec<_>>>()?;
    *image =
        writer.put_image(&code_object::for_processors(&whole, &processors).unwrap_or(whole))?;
    Ok(())
}

fn script(
    player: &Player,
    entries: &[&Entry],
    reach: &Reach,
    (launch, device): (Call, i32),
    effects: Vec<Event>,
) -> Vec<Event> {
    let (mut script, thread) = (Script::default(), launch.thread);
    entries.iter().for_each(|entry| script.add(entry));
    // Memory that is ordered by a stream exists only after this.
    for other in BTreeSet::from_iter(entries.iter().map(|entry| entry.device)) {
        script.choose_device(thread, other);
        script.wait(thread);
    }
    script.choose_device(thread, device);
    for part in reach.pointed.values() {
        let ends = player
            .memory
            .parts
            .values()
            .filter(|own| own.id == part.id)
            .map(|own| own.addresses.end);
        let reserved =
            player.survey.pointed.get(&part.id).map_or(0, |own| own.end.saturating_sub(own.start));
        let start = part.addresses.start - part.offset;
        let addresses = start..ends.fold(start + reserved, u64::max);
        script.events.push(Event::Pointed {
            id: script.memory_of(part),
            addresses,
            is_from_memory: true,
        });
    }
    let (same, changed): (Vec<_>, Vec<_>) =
        reach.contents.iter().partition(|own| own.before == own.after);
    same.iter().for_each(|content| script.transfer(thread, content, None));
    let round = script.events.len();
    script.events.push(Event::Repeatable(0));
    changed.iter().for_each(|content| script.transfer(thread, content, None));
    script.events.push(Event::Call(launch));
    // The archive's own first event comes before these.
    let number = Some(script.events.len() as u64);
    script.events.extend(effects);
    script.wait(thread);
    changed.iter().for_each(|content| script.transfer(thread, content, number));
    script.events[round] = Event::Repeatable((script.events.len() - round - 1) as u64);
    same.iter().for_each(|content| script.transfer(thread, content, number));
    script.events
}
