//! A thread for each recorded one, since HIP keeps a device, a stream and captures by thread. Only
//! one works at a time, in the archive's order.

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

type Job = Box<dyn FnOnce() -> Result<()> + Send>;

struct Worker {
    jobs: Sender<Job>,
    outcomes: Receiver<Result<()>>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
pub struct Threads(FxHashMap<u32, Worker>);

impl Worker {
    fn start() -> Result<Self> {
        let ((jobs, inbox), (outbox, outcomes)) = (channel::<Job>(), channel());
        let work = move || inbox.iter().for_each(|job| drop(outbox.send(job())));
        let thread = std::thread::Builder::new().spawn(work).context("cannot start a thread")?;
        Ok(Self { jobs, outcomes, thread })
    }
}

impl Threads {
    /// Thread 0 is the caller's.
    pub fn run(
        &mut self,
        thread: u32,
        job: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let worker = match self.0.entry(thread) {
            _ if thread == 0 => return job(),
            Entry::Occupied(worker) => worker.into_mut(),
            Entry::Vacant(place) => place.insert(Worker::start()?),
        };
        let _ = worker.jobs.send(Box::new(job));
        worker.outcomes.recv().context("its thread has died")?
    }

    pub fn end(&mut self, thread: u32) {
        if let Some(Worker { jobs, thread, .. }) = self.0.remove(&thread) {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

impl Drop for Threads {
    /// Their HIP state must go before the process's.
    fn drop(&mut self) {
        Vec::from_iter(self.0.keys().copied()).into_iter().for_each(|thread| self.end(thread));
    }
}
