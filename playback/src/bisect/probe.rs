//! A replay that waits for each launch, and tells what memory held before it and after.

use super::copies::{Copies, Label};
use super::protocol::{Answer, PREFIX, Question, Step, WORD, Watched};
use crate::functions::{Function, THREAD_STREAM};
use crate::player::Player;
use crate::replay::{self, Replay};
use crate::{lock, say};
use anyhow::{Context, Result};
use archive::{Bytes, Call, Event, Id, PIECE_BYTES, Role};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use symbols::{Definitions, StackId, names};
use trace_log::{Entry, Record};
use twox_hash::XxHash3_128;

/// Of a mismatch, evenly spread.
const MOST_WATCHED: usize = 1024;

#[derive(Default)]
struct Probe {
    question: Question,
    copies: Copies,
    definitions: Vec<(u8, Vec<u8>)>,
    site: Option<u32>,
    graph_launches: u64,
    /// By the memory and offset that a plain copy writes: its length, and its source.
    sources: BTreeMap<(Id, u64), (u64, Id, u64)>,
    /// By the memory and offset that a result came from: its length, and the event that found it right.
    compared: BTreeMap<(Id, u64), (u64, u64)>,
    has_ended: bool,
}

thread_local!(static DEFINITIONS: std::cell::RefCell<(usize, Definitions)> = Default::default());

pub fn tell(answer: &Answer) {
    say(format_args!("{PREFIX}{}", serde_json::to_string(answer).unwrap_or_default()));
}

pub fn run(mut replay: Replay, question: Question) -> Result<()> {
    let (player, probe) =
        (replay.player, Arc::new(Mutex::new(Probe { question, ..Probe::default() })));
    lock(player).finds_variables = true;
    while let Some((number, event)) =
        replay.events.next_event()?.filter(|_| !lock(&probe).has_ended)
    {
        let probe = probe.clone();
        replay.on_its_thread(event, move |event| lock(&probe).play(player, number, event))?;
    }
    Ok(())
}

/// A pointer counts as the place that it leads to, which is the same in every run.
fn digest(player: &Player) -> Result<Vec<u8>> {
    let (mut parts, mut hasher) =
        (Vec::from_iter(player.memory.parts.values()), XxHash3_128::new());
    parts.sort_by_key(|part| (part.id, part.offset));
    let pointed_to = player.memory.pointer_finder();
    for (part, offsets) in
        parts.iter().flat_map(|part| part.pieces(PIECE_BYTES as u64).map(move |own| (part, own)))
    {
        // SAFETY: the player has the part, and has waited for all work.
        let mut bytes = unsafe { part.read(player.hip, offsets) }?;
        for bytes in bytes.as_chunks_mut().0 {
            let word = u64::from_le_bytes(*bytes);
            if let Some(other) = pointed_to(word) {
                *bytes = (other.id.rotate_right(24)
                    ^ (word - other.addresses.start + other.offset))
                    .to_le_bytes();
            }
        }
        hasher.write(&bytes);
    }
    Ok(hasher.finish_128().to_le_bytes().into())
}

/// Those of them that exist now.
fn watched_bytes(player: &Player, Watched { memory, offsets, .. }: &Watched) -> Result<Vec<u8>> {
    let mut found = Vec::new();
    for part in player.memory.parts.values().filter(|part| part.id == *memory) {
        let inside = offsets
            .iter()
            .filter_map(|own| own.checked_sub(part.offset))
            .filter(|&own| own < part.size());
        let Some((first, last)) = inside.clone().next().zip(inside.clone().next_back()) else {
            continue;
        };
        // SAFETY: the part has these bytes, and the player has waited for all work.
        let bytes = unsafe { part.read(player.hip, first..last + 1) }?;
        found.extend(inside.map(|offset| bytes[(offset - first) as usize]));
    }
    Ok(found)
}

impl Probe {
    fn state(&self, player: &Mutex<Player>, number: u64) -> Result<Vec<u8>> {
        let player = lock(player);
        player.wait_for_devices(number)?;
        self.question
            .watched
            .as_ref()
            .map_or_else(|| digest(&player), |own| watched_bytes(&player, own))
    }

    /// As in ` at solver.hip:40`, if the program is still there to tell.
    fn place(&self, site: Option<u32>) -> String {
        let source = DEFINITIONS.with_borrow_mut(|(taken, definitions)| {
            for (kind, bytes) in
                &self.definitions[std::mem::replace(taken, self.definitions.len())..]
            {
                Record::parse(*kind, bytes).map(|(record, tail)| {
                    definitions.take(&Entry { log: 0, thread: 0, time: 0, record, tail })
                });
            }
            definitions.source(StackId { log: 0, number: site? })
        });
        source.map_or(", whose line is unknown".into(), |own| {
            format!(" at {}:{}", own.file, own.line)
        })
    }

    fn observe(
        &self,
        player: &Mutex<Player>,
        mut step: Step,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let number = step.event;
        if self.question.watched.is_some() || self.question.by_node.is_some() {
            step.before = self.state(player, number)?;
        }
        tell(&Answer::Began(step));
        work()?;
        self.state(player, number).map(|after| tell(&Answer::Ended(after)))
    }

    fn play(&mut self, player: &Mutex<Player>, number: u64, event: &Event) -> Result<()> {
        let play = || replay::play(player, number, event).map(drop);
        match event {
            Event::Definition { kind, bytes } => self.definitions.push((*kind, bytes.clone())),
            Event::Site(stack) => self.site = Some(*stack),
            Event::Call(call) => self.call(player, number, event, call)?,
            Event::Result { bytes, written_by, .. } if !lock(player).verdict.has_mismatch() => {
                play()?;
                if lock(player).verdict.has_mismatch() {
                    tell(&Answer::Mismatch(*written_by, self.differing(&lock(player), bytes)?));
                    self.has_ended = self.question.watched.is_some();
                } else if let [range] = &bytes.ranges[..] {
                    let (memory, start, length) = self.source_of(bytes.memory, range.start);
                    self.compared
                        .insert((memory, start), (length.min(range.end - range.start), number));
                }
            }
            _ => play()?,
        }
        Ok(())
    }

    fn call(
        &mut self,
        player: &Mutex<Player>,
        number: u64,
        event: &Event,
        call: &Call,
    ) -> Result<()> {
        let (label, hip, is_launch) = {
            let player = lock(player);
            let name = player.kernel_of(call).map_or(call.function.clone(), names::short);
            // During a capture, nothing can be waited for or read.
            let is_seen =
                !player.survey.failed_launches.contains(&number) && player.calls.open_captures == 0;
            self.graph_launches += u64::from(
                call.role == Role::GraphLaunch && !player.survey.failed_launches.contains(&number),
            );
            let is_launch = is_seen && matches!(call.role, Role::KernelLaunch | Role::GraphLaunch);
            (Label { event: number, name, site: self.site.take() }, player.hip, is_launch)
        };
        self.note_copy(call);
        let (launch, is_graph) =
            (self.graph_launches.saturating_sub(1), call.role == Role::GraphLaunch);
        let step = |description| Step {
            event: number,
            is_graph,
            description,
            before: Vec::new(),
            after: None,
        };
        match self.question.by_node {
            Some(wanted) if wanted == number => {
                let value = |argument| {
                    call.known_at(argument)
                        .and_then(|(id, _)| lock(player).values.get(&id).copied())
                };
                let copy = value(0)
                    .and_then(|exec| self.copies.by_exec.get(&exec))
                    .context("its graph cannot be copied")?;
                let implied = if call.function.ends_with("_spt") { THREAD_STREAM } else { 0 };
                let stream = value(1).or(call.word(1).filter(|&own| own != 0)).unwrap_or(implied);
                for node in copy.order(hip)? {
                    let Label { name, site, .. } = copy.label(node);
                    let description =
                        format!("launch {launch}, node {node} ({name}){}", self.place(*site));
                    // SAFETY: the exec is about to be launched there.
                    self.observe(player, step(description), || unsafe {
                        copy.run(hip, node, stream)
                    })?;
                }
                self.has_ended = true;
                Ok(())
            }
            Some(_) => match replay::play(player, number, event)?.filter(|_| !call.has_failed()) {
                Some(mut made) => self.copies.follow(hip, call, &mut made, label),
                None => Ok(()),
            },
            None if is_launch => {
                let what = if is_graph {
                    format!("launch {launch}")
                } else {
                    format!("event {number}, the kernel {}", label.name)
                };
                self.observe(player, step(what + &self.place(label.site)), || {
                    replay::play(player, number, event).map(drop)
                })
            }
            None => replay::play(player, number, event).map(drop),
        }
    }

    fn note_copy(&mut self, call: &Call) -> Option<()> {
        let parameters = Function::named(&call.function)
            .filter(|_| call.function.contains("Memcpy"))?
            .parameters;
        let index = |names: &[&str]| parameters.iter().position(|own| names.contains(own));
        let ((to, at), (from, start)) =
            (call.known_at(index(&["dst"])?)?, call.known_at(index(&["src"])?)?);
        self.sources.insert(
            (to, at as u64),
            (call.word(index(&["sizeBytes", "count"])?)?, from, start as u64),
        );
        Some(())
    }

    /// The bytes of a result that differ, in the memory that they were copied from if there is any.
    fn differing(&self, player: &Player, bytes: &Bytes) -> Result<Watched> {
        let (mut offsets, mut stride, mut seen) = (Vec::new(), 1, 0_u64);
        lock(player.host).pair(bytes, |start, recorded, own| {
            for (offset, _) in
                (start..).zip(recorded.iter().zip(own)).filter(|(_, (one, other))| *one != *other)
            {
                offsets.extend(seen.is_multiple_of(stride).then_some(offset));
                seen += 1;
                if offsets.len() == MOST_WATCHED {
                    (offsets, stride) = (offsets.iter().copied().step_by(2).collect(), 2 * stride);
                }
            }
        })?;
        let first = offsets.first().copied().unwrap_or(0);
        let (memory, start, length) = self.source_of(bytes.memory, first);
        let copied = offsets.into_iter().map(|own| own - first).filter(|&own| own < length);
        let words = BTreeSet::from_iter(copied.map(|own| (start + own) / WORD * WORD));
        let comparisons = self.compared.range((memory, 0)..=(memory, start));
        let covering = comparisons.filter(|((_, at), (length, _))| start - at < *length);
        let right_until = covering.map(|(_, own)| own.1).max().unwrap_or(0);
        Ok(Watched {
            memory,
            offsets: words.into_iter().flat_map(|own| own..own + WORD).collect(),
            right_until,
        })
    }

    /// The memory and offset that this byte of the host's was copied from, and how many came with it
    /// from there on. Without such a copy, it is the byte itself.
    fn source_of(&self, memory: Id, offset: u64) -> (Id, u64, u64) {
        match self.sources.range((memory, 0)..=(memory, offset)).next_back() {
            Some((&(_, at), &(length, from, start))) if offset - at < length => {
                (from, start + offset - at, length - (offset - at))
            }
            _ => (memory, offset, u64::MAX),
        }
    }
}
