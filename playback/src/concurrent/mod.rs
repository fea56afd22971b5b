//! `--concurrent`: each thread plays its events as soon as those that they depend on are done.

mod order;

use crate::lock;
use crate::player::Player;
use crate::replay::{self, Events};
use anyhow::{Context, Result};
use archive::Event;
use order::{Mark, Order};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::mpsc::sync_channel;
use std::sync::{Condvar, Mutex, PoisonError};

/// How many events may wait for one thread.
const BACKLOG: usize = 4096;

struct Job {
    number: u64,
    event: Event,
    mark: Mark,
    awaited: Vec<Mark>,
}

#[derive(Default)]
struct State {
    /// By thread.
    done: FxHashMap<u32, u64>,
    /// An error, or the event at which the replay diverged.
    end: Option<Result<u64>>,
}

#[derive(Default)]
struct Board {
    state: Mutex<State>,
    changed: Condvar,
}

impl Board {
    /// `None` once the replay has ended.
    fn play(
        &self,
        player: &Mutex<Player>,
        Job { number, event, mark, awaited }: Job,
    ) -> Option<()> {
        let must_wait = |state: &mut State| {
            state.end.is_none()
                && awaited.iter().any(|(thread, place)| state.done.get(thread) < Some(place))
        };
        let has_ended = self
            .changed
            .wait_while(lock(&self.state), must_wait)
            .unwrap_or_else(PoisonError::into_inner)
            .end
            .is_some();
        (!has_ended).then_some(())?;
        let end = replay::play(player, number, &event)
            .map(|_| lock(player).has_diverged().then_some(number));
        let mut state = lock(&self.state);
        state.done.insert(mark.0, mark.1);
        state.end = state.end.take().or(end.transpose());
        self.changed.notify_all();
        Some(())
    }
}

/// Returns the event at which it diverged, if it did.
pub fn run(player: &Mutex<Player>, events: &mut Events) -> Result<Option<u64>> {
    let mut order = Order::new(lock(player).survey.pointed.keys().copied());
    let (hip, board) = (lock(player).hip, &Board::default());
    std::thread::scope(|scope| -> Result<()> {
        let (mut inboxes, mut threads) = (FxHashMap::default(), Vec::new());
        while let Some((number, event)) = events.next_event()? {
            let (mark, awaited) = order.add(&event);
            let is_last = matches!(event, Event::ThreadEnd(_));
            let inbox = match inboxes.entry(mark.0) {
                Entry::Occupied(inbox) => inbox.into_mut(),
                Entry::Vacant(place) => {
                    let (inbox, jobs) = sync_channel(BACKLOG);
                    let work = move || {
                        // HIP crashes if a thread that it has not seen registers code during another's call.
                        let _ = hip.device();
                        jobs.iter().try_for_each(|job| board.play(player, job))
                    };
                    threads.push(
                        std::thread::Builder::new()
                            .spawn_scoped(scope, work)
                            .context("cannot start a thread")?,
                    );
                    place.insert(inbox)
                }
            };
            if inbox.send(Job { number, event, mark, awaited }).is_err() {
                break;
            }
            if is_last {
                inboxes.remove(&mark.0);
                threads.retain(|thread| !thread.is_finished());
            }
        }
        drop(inboxes);
        // Unlike the scope, this also waits until their HIP state has gone.
        threads.into_iter().for_each(|thread| drop(thread.join()));
        Ok(())
    })?;
    lock(&board.state).end.take().transpose()
}
