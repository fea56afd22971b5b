//! Reads `events.bin`, one event at a time.

use crate::error::At;
use crate::folder::{self, EVENTS};
use crate::frames::{self, HEADER_BYTES, PREFIX_BYTES};
use crate::{Error, Event, Problem};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    /// The process died, the recorder had to stop, or it is still at work.
    Cut,
    /// It was cut, and has been given an end.
    Repaired,
}

pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    bytes: Vec<u8>,
    /// Up to the end of the last whole event.
    whole_bytes: u64,
    events: u64,
    ending: Option<Ending>,
}

impl Reader {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(EVENTS);
        let file = BufReader::with_capacity(1 << 16, folder::open_plain(&path, false).at(&path)?);
        let mut reader =
            Self { path, file, bytes: Vec::new(), whole_bytes: 0, events: 0, ending: None };
        if reader.read(HEADER_BYTES).at(&reader.path)? {
            reader.whole_bytes = HEADER_BYTES as u64;
        } else {
            reader.ending = Some(Ending::Cut);
        }
        frames::check_header(&reader.bytes).at(&reader.path)?;
        Ok(reader)
    }

    /// `None` after the last whole one.
    pub fn next_event(&mut self) -> Result<Option<Event>, Error> {
        if self.ending.is_some() {
            return Ok(None);
        }
        let event = self.read_frame().at(&self.path)?;
        self.ending = match event {
            None => Some(Ending::Cut),
            Some(Event::End { is_repair: false }) => Some(Ending::Finished),
            Some(Event::End { is_repair: true }) => Some(Ending::Repaired),
            Some(_) => None,
        };
        Ok(event)
    }

    /// Known when the events have run out.
    pub fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// How many have been read, and so the number of the next.
    pub fn events(&self) -> u64 {
        self.events
    }

    pub(crate) fn whole_bytes(&self) -> u64 {
        self.whole_bytes
    }

    /// Whether there were that many.
    fn read(&mut self, length: usize) -> std::io::Result<bool> {
        self.bytes.clear();
        Ok((&mut self.file).take(length as u64).read_to_end(&mut self.bytes)? == length)
    }

    fn read_frame(&mut self) -> Result<Option<Event>, Problem> {
        let (event, offset) = (self.events, self.whole_bytes);
        let damaged = |cause| Problem::Damaged { event, offset, cause };
        self.read(PREFIX_BYTES)?;
        let Ok(prefix) = <[u8; PREFIX_BYTES]>::try_from(&self.bytes[..]) else { return Ok(None) };
        let length = frames::payload_length(&prefix)
            .ok_or(damaged("its length does not match its checksum"))??;
        if !self.read(length)? {
            return Ok(None);
        }
        let event = frames::decode(&prefix, &self.bytes).map_err(damaged)?;
        self.whole_bytes += (PREFIX_BYTES + length) as u64;
        self.events += 1;
        Ok(Some(event))
    }
}
