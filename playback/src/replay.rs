//! Plays an archive's events in order.

use crate::options::Options;
use crate::player::Player;
use crate::player::calls::{self, Prepared};
use crate::threads::Threads;
use crate::{info, lock, log};
use anyhow::{Context, Result};
use archive::{Event, Reader};
use std::path::Path;
use std::sync::Mutex;

/// Each with its number. Those that can be repeated come as often as the options say.
pub struct Events {
    reader: Reader,
    count: u64,
    rounds: u64,
    is_verbose: bool,
    repeated: Box<dyn Iterator<Item = (u64, Event)>>,
}

impl Events {
    fn read(&mut self) -> Result<(u64, Event)> {
        let number = self.reader.events();
        Ok((
            number,
            self.reader.next_event()?.context("the archive has changed during the replay")?,
        ))
    }

    pub fn next_event(&mut self) -> Result<Option<(u64, Event)>> {
        let (number, event) = match self.repeated.next() {
            Some(next) => next,
            None if self.reader.events() < self.count => self.read()?,
            None => return Ok(None),
        };
        if let Event::Repeatable(length) = event {
            let length = length.min(self.count - self.reader.events());
            let round = (0..length).map(|_| self.read()).collect::<Result<Vec<_>>>()?;
            self.repeated = Box::new((0..self.rounds).flat_map(move |_| round.clone()));
        }
        if self.is_verbose {
            log(format_args!("{number}: {}", info::line(&event)));
        }
        Ok(Some((number, event)))
    }
}

/// On the thread that stands for the call's own. Gives the call as HIP got it.
pub fn play(player: &Mutex<Player>, number: u64, event: &Event) -> Result<Option<Prepared>> {
    let outcome = match event {
        Event::Call(call) => calls::make(player, number, call),
        _ => lock(player).play(number, event).map(|()| None),
    };
    outcome.with_context(|| format!("the replay fails at event {number}"))
}

pub struct Replay {
    pub player: &'static Mutex<Player>,
    pub events: Events,
    threads: Threads,
}

impl Replay {
    pub fn start(folder: &Path, options: Options) -> Result<Self> {
        let (rounds, is_verbose) = (options.repeat, options.verbose);
        let player = Player::start(folder, options)?;
        let (reader, count) = (Reader::open(folder)?, lock(player).survey.events);
        let events =
            Events { reader, count, rounds, is_verbose, repeated: Box::new(std::iter::empty()) };
        Ok(Self { player, events, threads: Threads::default() })
    }

    /// Runs `job` on the event's thread, and waits for it.
    pub fn on_its_thread(
        &mut self,
        event: Event,
        job: impl FnOnce(&Event) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        match event {
            Event::Call(ref call) => self.threads.run(call.thread, move || job(&event)),
            Event::ThreadEnd(thread) => {
                self.threads.end(thread);
                Ok(())
            }
            _ => job(&event),
        }
    }

    pub fn step(&mut self, number: u64, event: Event) -> Result<()> {
        let player = self.player;
        self.on_its_thread(event, move |event| play(player, number, event).map(drop))
    }

    /// Returns the event at which it diverged, if it did.
    pub fn run(&mut self) -> Result<Option<u64>> {
        while let Some((number, event)) = self.events.next_event()? {
            self.step(number, event)?;
            if lock(self.player).has_diverged() {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        // Whatever has gone wrong with the GPU has been said.
        let _ = lock(self.player).unmap_all();
    }
}
