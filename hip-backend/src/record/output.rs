//! The archive's writer, as code that must not fail can use it: after an error it does nothing.

use super::compressor::Compressor;
use archive::{Blob, Error, Event, Id, Origin, Piece, Problem, Writer};
use collector::warn;
use rustc_hash::FxHashSet;
use std::path::Path;

pub struct Output {
    writer: Writer,
    /// From the first blob on.
    compressor: Option<Compressor>,
    failure: Option<Error>,
    last_id: Id,
    named: FxHashSet<String>,
}

impl Output {
    pub fn create(root: &Path) -> Result<Self, Error> {
        let trace_log::Origin { pid, parent_pid, command, .. } =
            trace_log::Origin::of_this_process("");
        let origin = Origin { pid, parent_pid, command };
        let writer = Writer::create(root, origin, trace_log::file_size_limit())?;
        Ok(Self {
            writer,
            compressor: None,
            failure: None,
            last_id: 0,
            named: FxHashSet::default(),
        })
    }

    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    pub fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Writer) -> Result<T, Error>) -> Option<T> {
        if self.failure.is_some() {
            return None;
        }
        self.writer.limit_size(trace_log::file_size_limit());
        match work(&mut self.writer) {
            Ok(done) => return Some(done),
            Err(Error { problem: problem @ Problem::TooLong { .. }, .. }) => {
                self.unsupported(problem.to_string());
            }
            Err(error) => self.failure = Some(error),
        }
        None
    }

    /// Returns the event's number.
    pub fn append(&mut self, event: &Event) -> u64 {
        let number = self.writer.next_event();
        self.attempt(|writer| writer.append(event));
        number
    }

    pub fn put_piece(&mut self, bytes: &[u8]) -> Option<Piece> {
        let (piece, new) = self.attempt(|writer| writer.put_plain_piece(bytes))?;
        if let Some(blob) = new {
            self.compressor =
                self.compressor.take().or_else(|| Compressor::start(self.writer.folder()));
            self.compressor.iter().for_each(|compressor| compressor.add(blob));
        }
        Some(piece)
    }

    pub fn put_image(&mut self, bytes: &[u8]) -> Option<Blob> {
        self.attempt(|writer| writer.put_image(bytes))
    }

    /// Tells the user, and the replay, once.
    pub fn unsupported(&mut self, what: String) {
        if self.named.insert(what.clone()) {
            warn(&format!("a replay will not pass: {what}"));
            self.append(&Event::Unsupported(what));
        }
    }

    pub fn finish(&mut self) {
        self.attempt(Writer::finish);
        self.compressor.take().into_iter().for_each(Compressor::finish);
    }
}
