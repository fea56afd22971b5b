//! The state of a replay, and what each event does to it.

mod allocations;
pub mod calls;

use crate::compare::Outcome;
use crate::hip::Hip;
use crate::host_memory::HostMemory;
use crate::kernels::{self, Replacement};
use crate::memory::{Memory, Part};
use crate::options::Options;
use crate::placement::Placement;
use crate::survey::Survey;
use crate::verdict::Verdict;
use crate::watch::{Progress, Timer, Watchdog};
use crate::{call, lock, say};
use anyhow::{Context, Result, ensure};
use archive::{Blob, Event, Id, Store};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// How long a host function has to run, before all work is waited for.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Player {
    pub hip: Hip,
    pub options: Options,
    pub survey: Survey,
    pub store: Store,
    /// What each id stands for in this run.
    pub values: FxHashMap<Id, u64>,
    kernel_names: FxHashMap<Id, String>,
    replacements: Vec<Replacement>,
    images: FxHashMap<Blob, &'static [u8]>,
    pub memory: Memory,
    pub host: &'static Mutex<HostMemory>,
    placement: Placement,
    /// What data points to, and is not at its recorded address.
    moved: BTreeSet<Id>,
    /// Whether variables count among the memory's parts. Finding one has HIP load its code.
    pub finds_variables: bool,
    pub calls: calls::State,
    devices: BTreeSet<i32>,
    pub verdict: Verdict,
    watchdog: Watchdog,
    progress: Progress,
    timer: Timer,
}

impl Player {
    /// It is never dropped: HIP may hold on to its memory until the process ends.
    pub fn start(folder: &Path, options: Options) -> Result<&'static Mutex<Self>> {
        let mut survey = Survey::of(folder)?;
        ensure!(
            options.repeat == 1 || survey.is_repeatable,
            "--repeat takes an archive that `dagprof extract` wrote"
        );
        let replacements = (options.replace_kernel.iter())
            .map(|(name, file)| Replacement::read(name, file, &survey.kernels))
            .collect::<Result<_>>()?;
        for what in &survey.unsupported {
            say(format_args!("Cannot be replayed: {what}"));
        }
        let is_placing = options.memory.recorded_addresses && options.memory.alloc_pad_factor <= 1;
        let placement =
            if is_placing { Placement::new(&survey.pointed) } else { Placement::default() };
        let mut host = HostMemory::new(Store::open(folder)?, std::mem::take(&mut survey.effects));
        host.effects.repeats = options.repeat > 1;
        let mut player = Self {
            hip: Hip::load()?,
            store: Store::open(folder)?,
            values: FxHashMap::default(),
            kernel_names: FxHashMap::default(),
            replacements,
            images: FxHashMap::default(),
            memory: Memory::default(),
            host: Box::leak(Box::new(Mutex::new(host))),
            placement,
            moved: BTreeSet::new(),
            finds_variables: false,
            calls: calls::State::default(),
            devices: BTreeSet::from([0]),
            verdict: Verdict::default(),
            watchdog: Watchdog::start(options.watch.sync_watchdog_ms),
            progress: Progress::new(survey.events),
            timer: Timer::default(),
            options,
            survey,
        };
        player.register_managed()?;
        player.hip.device_count()?;
        Ok(Box::leak(Box::new(Mutex::new(player))))
    }

    /// HIP gives kernels the addresses of those that it knows of at the first launch.
    fn register_managed(&mut self) -> Result<()> {
        for event in std::mem::take(&mut self.survey.managed) {
            let Event::Managed { id, name, binary, size, alignment } = event else { continue };
            let image =
                *self.survey.images.get(&binary).context("a managed variable has no fat binary")?;
            self.play(0, &Event::FatBinary { id: binary, image })?;
            // SAFETY: that is a fat binary.
            let start = unsafe {
                kernels::register_managed(self.hip, self.value(binary)?, &name, size, alignment)
            }?;
            lock(self.host).add_shared(id, start..start + size);
            self.values.insert(id, start);
        }
        Ok(())
    }

    /// What no call allocates belongs to no device.
    fn add_part(&mut self, id: Id, addresses: Range<u64>, is_on_host: bool, owner: Option<Id>) {
        self.memory.add(Part { id, offset: 0, addresses, is_on_host, device: -1, owner });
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

    /// For any event but a call.
    pub fn play(&mut self, number: u64, event: &Event) -> Result<()> {
        let hip = self.hip;
        let (id, value) = match *event {
            Event::FatBinary { id, image } if !self.values.contains_key(&id) => {
                (id, kernels::register_binary(hip, self.image(image)?)?)
            }
            Event::Kernel { id, ref name, binary, ref argument_sizes } => {
                let replacement = self.replacements.iter().find(|own| own.replaces == *name);
                let value = match (replacement, binary) {
                    (Some(other), _) => other.load(hip, argument_sizes, binary.is_some())?,
                    (None, Some(binary)) => {
                        // SAFETY: the archive names a fat binary.
                        unsafe { kernels::register_kernel(hip, self.value(binary)?, name) }?
                    }
                    (None, None) => self.value(id)?,
                };
                self.kernel_names.insert(id, name.clone());
                (id, value)
            }
            Event::Variable { id, ref name, binary, size, is_constant } => {
                // SAFETY: the archive names a fat binary, and the address has a place.
                unsafe {
                    let (shadow, mut start) = (
                        kernels::register_variable(
                            hip,
                            self.value(binary)?,
                            name,
                            size,
                            is_constant,
                        )?,
                        0_u64,
                    );
                    if self.finds_variables {
                        call!(hip, hipGetSymbolAddress(&raw mut start, shadow))?;
                        self.add_part(id, start..start + size, false, Some(binary));
                    }
                    (id, shadow)
                }
            }
            Event::Managed { id, binary, size, .. } => {
                let start = self.value(id)?;
                self.add_part(id, start..start + size, true, Some(binary));
                (id, start)
            }
            Event::Buffer { id, size, page_offset } => {
                let addresses = lock(self.host).add_buffer(id, size, page_offset)?;
                self.add_part(id, addresses.clone(), true, None);
                (id, addresses.start)
            }
            _ => return self.play_on_host(number, event),
        };
        self.values.insert(id, value);
        Ok(())
    }

    fn play_on_host(&mut self, number: u64, event: &Event) -> Result<()> {
        match *event {
            Event::Release(id) => {
                self.make_up_waits(number)?;
                self.values.remove(&id).and_then(|start| self.memory.parts.remove(&start));
                lock(self.host).release(id);
            }
            Event::Input(ref bytes) => {
                self.make_up_waits(number)?;
                lock(self.host).write_input(bytes)?;
            }
            Event::Result { ref bytes, written_by, ref last_kernel }
                if self.options.kernel_filter.is_none() =>
            {
                self.make_up_waits(number)?;
                let (mut outcome, tolerance) =
                    (Outcome::default(), self.options.comparison.tolerance());
                lock(self.host)
                    .pair(bytes, |_, recorded, own| outcome.add(recorded, own, tolerance))?;
                self.verdict.add(outcome, written_by, last_kernel.as_deref(), self.options.verbose);
            }
            Event::Pointed { id, ref addresses, .. } => {
                // Without a value, its maker cannot be replayed, which has been said.
                let Some(&start) = self.values.get(&id) else { return Ok(()) };
                self.moved.extend((start != addresses.start).then_some(id));
                lock(self.host).note_place(addresses.clone(), start);
            }
            Event::Effect { function, .. } => self.await_effect(number, function)?,
            _ => {}
        }
        Ok(())
    }

    /// What follows in the archive came after the function's run, and may rely on it.
    fn await_effect(&self, number: u64, function: Id) -> Result<()> {
        let (start, reach) = (Instant::now(), || lock(self.host).reach_effect(function));
        while start.elapsed() < PATIENCE
            || self.calls.open_captures > 0 && start.elapsed() < 100 * PATIENCE
        {
            if let Some(outcome) = reach() {
                return outcome;
            }
            std::thread::sleep(Duration::from_micros(20));
        }
        self.wait_for_devices(number)?;
        reach().context("a host function that ran in the recording has not run")?
    }

    pub fn has_diverged(&self) -> bool {
        self.verdict.has_diverged(&self.options.comparison)
    }

    pub fn conclude(&mut self, stopped_at: Option<u64>) -> Result<ExitCode> {
        // The last kernel of a program that died has yet to do the same here.
        self.wait_for_devices(self.survey.events).context("the replay fails at its end")?;
        if !self.moved.is_empty() {
            say(format_args!(
                "Not at their recorded addresses: {} of the allocations to which data points. Words translated in memory: {}. \
                 Results may differ where a pointer is encoded or unaligned, or a number looks like one.",
                self.moved.len(),
                lock(self.host).translated_words
            ));
        }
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
