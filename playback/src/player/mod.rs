//! Plays an archive's events in order.

mod calls;

use crate::compare::Outcome;
use crate::hip::Hip;
use crate::kernels::{self, Replacement};
use crate::memory::Memory;
use crate::options::Options;
use crate::survey::Survey;
use crate::threads::Threads;
use crate::verdict::Verdict;
use crate::watch::{Progress, Timer, Watchdog};
use crate::{info, log, say};
use anyhow::{Context, Result};
use archive::{Blob, Event, Id, Reader, Store};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

struct Player {
    hip: Hip,
    options: Options,
    survey: Survey,
    store: Store,
    /// What each id stands for in this run.
    values: FxHashMap<Id, u64>,
    kernel_names: FxHashMap<Id, String>,
    replacements: Vec<Replacement>,
    images: FxHashMap<Blob, &'static [u8]>,
    memory: Memory,
    calls: calls::State,
    devices: BTreeSet<i32>,
    verdict: Verdict,
    watchdog: Watchdog,
    progress: Progress,
    timer: Timer,
}

fn lock(player: &Mutex<Player>) -> MutexGuard<'_, Player> {
    player.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn replay(folder: &Path, options: Options) -> Result<ExitCode> {
    // Never dropped: HIP may hold on to its memory until the process ends.
    let player = &*Box::leak(Box::new(Mutex::new(Player::new(folder, options)?)));
    let (mut reader, mut threads) = (Reader::open(folder)?, Threads::default());
    let (events, mut stopped_at) = (lock(player).survey.events, None);
    for number in 0..events {
        let event = reader.next_event()?.context("the archive has changed during the replay")?;
        if lock(player).options.verbose {
            log(format_args!("{number}: {}", info::line(&event)));
        }
        let outcome = match event {
            Event::Call(call) => threads.run(call.thread, move || lock(player).call(number, &call)),
            Event::ThreadEnd(thread) => {
                threads.end(thread);
                Ok(())
            }
            event => lock(player).play(number, event),
        };
        outcome.with_context(|| format!("the replay fails at event {number}"))?;
        let player = lock(player);
        if player.verdict.has_diverged(&player.options.comparison) {
            stopped_at = Some(number);
            break;
        }
    }
    lock(player).conclude(stopped_at)
}

impl Player {
    fn new(folder: &Path, options: Options) -> Result<Self> {
        let survey = Survey::of(folder)?;
        let replacements = (options.replace_kernel.iter())
            .map(|(name, file)| Replacement::read(name, file, &survey.kernels))
            .collect::<Result<_>>()?;
        for what in &survey.unsupported {
            say(format_args!("Cannot be replayed: {what}"));
        }
        let hip = Hip::load()?;
        hip.device_count()?;
        Ok(Self {
            hip,
            store: Store::open(folder)?,
            values: FxHashMap::default(),
            kernel_names: FxHashMap::default(),
            replacements,
            images: FxHashMap::default(),
            memory: Memory::default(),
            calls: calls::State::default(),
            devices: BTreeSet::from([0]),
            verdict: Verdict::default(),
            watchdog: Watchdog::start(options.watch.sync_watchdog_ms),
            progress: Progress::new(survey.events),
            timer: Timer::default(),
            options,
            survey,
        })
    }

    fn value(&self, id: Id) -> Result<u64> {
        self.values.get(&id).copied().with_context(|| format!("no replayed event has made #{id}"))
    }

    /// HIP reads an image's code objects when they are first used.
    fn image(&mut self, blob: Blob) -> Result<&'static [u8]> {
        if !self.images.contains_key(&blob) {
            self.images.insert(blob, self.store.read_image(blob)?.leak());
        }
        Ok(self.images[&blob])
    }

    fn play(&mut self, number: u64, event: Event) -> Result<()> {
        let hip = self.hip;
        let (id, value) = match event {
            Event::FatBinary { id, image } => {
                (id, kernels::register_binary(hip, self.image(image)?)?)
            }
            Event::Kernel { id, name, binary, argument_sizes } => {
                let replacement = self.replacements.iter().find(|own| own.replaces == name);
                let value = match (replacement, binary) {
                    (Some(other), _) => other.load(hip, &argument_sizes, binary.is_some())?,
                    (None, Some(binary)) => {
                        // SAFETY: the archive names a fat binary.
                        unsafe { kernels::register_kernel(hip, self.value(binary)?, &name) }?
                    }
                    (None, None) => self.value(id)?,
                };
                self.kernel_names.insert(id, name);
                (id, value)
            }
            Event::Variable { id, name, binary, size, is_constant } => {
                let binary = self.value(binary)?;
                // SAFETY: the archive names a fat binary.
                (id, unsafe { kernels::register_variable(hip, binary, &name, size, is_constant) }?)
            }
            Event::Buffer { id, size, page_offset } => {
                (id, self.memory.add_buffer(id, size, page_offset)?)
            }
            event => return self.play_on_host(number, event),
        };
        self.values.insert(id, value);
        Ok(())
    }

    fn play_on_host(&mut self, number: u64, event: Event) -> Result<()> {
        match event {
            Event::Release(id) => {
                self.make_up_waits(number)?;
                self.values.remove(&id);
                self.memory.release(id);
            }
            Event::Input(bytes) => {
                self.make_up_waits(number)?;
                let write = |recorded: &[u8], own: &mut [u8]| own.copy_from_slice(recorded);
                self.memory.pair(&mut self.store, &bytes, write)?;
            }
            Event::Result { bytes, written_by, last_kernel }
                if self.options.kernel_filter.is_none() =>
            {
                self.make_up_waits(number)?;
                let (mut outcome, tolerance) =
                    (Outcome::default(), self.options.comparison.tolerance());
                let compare =
                    |recorded: &[u8], own: &mut [u8]| outcome.add(recorded, own, tolerance);
                self.memory.pair(&mut self.store, &bytes, compare)?;
                self.verdict.add(outcome, written_by, last_kernel.as_deref(), self.options.verbose);
            }
            _ => {}
        }
        Ok(())
    }

    fn conclude(&mut self, stopped_at: Option<u64>) -> Result<ExitCode> {
        // The last kernel of a program that died has yet to do the same here.
        self.wait_for_devices(self.survey.events).context("the replay fails at its end")?;
        let (launches, ms) =
            (self.progress.launches, self.progress.start.elapsed().as_secs_f64() * 1e3);
        if self.options.timing {
            self.timer.settle(self.hip, 0)?;
            let Timer { kernel_ms, graph_ms, .. } = self.timer;
            say(format_args!(
                "{launches} launches in {ms:.3} ms. On the GPU, kernels took {kernel_ms:.3} ms and graphs {graph_ms:.3} ms."
            ));
        }
        Ok(self.verdict.announce(&self.survey, &self.options, stopped_at))
    }
}
