//! Puts slices on tracks. Perfetto pairs each end with the latest begin on its track, so slices
//! that overlap without nesting must not share one.

use super::event::{Event, Kind};
use super::protocol::{self, Packet, Trace, Track};
use crate::Table;
use crate::files::BUFFER_BYTES;
use graph_model::{Origin, Span};
use prost::Message;
use rustc_hash::FxHashMap;
use std::io::{self, Write};
use tempfile::NamedTempFile;

/// A row of the timeline. It spreads over as many tracks as its slices need.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Process,
    Calls {
        thread: u32,
    },
    Ranges {
        thread: u32,
    },
    LaunchCalls {
        thread: u32,
    },
    /// Those that are not HIP's.
    OtherCalls {
        thread: u32,
        table: Table,
    },
    ProcessRanges,
    Allocations,
    Stream(u32),
    Graph(usize),
    Launches {
        graph: usize,
    },
    /// One path through a graph, whichever hardware queue ran it.
    Branch {
        graph: usize,
        branch: u32,
    },
    Undecided {
        graph: usize,
    },
}

pub struct Tracks {
    file: NamedTempFile,
    pid: u32,
    process_name: String,
    /// Each track's id, and when its last slice ends.
    lanes: FxHashMap<Lane, Vec<(u64, u64)>>,
    /// Ids of tracks and arrows start with the process's, so that files can be concatenated.
    next_id: u64,
    /// What the file has yet to get.
    bytes: Vec<u8>,
}

impl Tracks {
    pub fn new(file: NamedTempFile, origin: &Origin) -> Self {
        let (pid, process_name) = (origin.pid, origin.command.first().cloned().unwrap_or_default());
        let (lanes, bytes) = Default::default();
        Self { file, pid, process_name, lanes, next_id: u64::from(pid) << 40, bytes }
    }

    pub fn new_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id
    }

    /// Perfetto keeps the sequences below 2 for itself.
    fn sequence(&self) -> u32 {
        self.pid.max(2)
    }

    pub fn finish(mut self) -> io::Result<NamedTempFile> {
        self.file.write_all(&self.bytes)?;
        Ok(self.file)
    }

    fn add_track(&mut self, lane: Lane) -> io::Result<u64> {
        let named = |name: String, parent| (Track { name, ..Track::default() }, Some(parent));
        let (track, parent) = match lane {
            Lane::Process => (
                Track {
                    process: Some(protocol::Process {
                        pid: self.pid,
                        name: self.process_name.clone(),
                    }),
                    ..Track::default()
                },
                None,
            ),
            Lane::Calls { thread } => (
                Track {
                    thread: Some(protocol::Thread { pid: self.pid, tid: thread }),
                    ..Track::default()
                },
                Some(Lane::Process),
            ),
            Lane::Ranges { thread } => named(format!("Thread {thread} ranges"), Lane::Process),
            Lane::LaunchCalls { thread } => {
                named(format!("Thread {thread} launches"), Lane::Process)
            }
            Lane::OtherCalls { thread, table } => {
                let title = if table == Table::OpenMp { "OpenMP" } else { table.title() };
                named(format!("Thread {thread} {title}"), Lane::Process)
            }
            Lane::ProcessRanges => named("Process ranges".into(), Lane::Process),
            Lane::Allocations => named("Allocations".into(), Lane::Process),
            Lane::Stream(stream) => named(format!("Stream {stream}"), Lane::Process),
            Lane::Graph(graph) => named(format!("Graph {graph}"), Lane::Process),
            Lane::Launches { graph } => named("Launches".into(), Lane::Graph(graph)),
            Lane::Branch { graph, branch } => {
                named(format!("Nodes, branch {branch}"), Lane::Graph(graph))
            }
            Lane::Undecided { graph } => named("Nodes, undecided".into(), Lane::Graph(graph)),
        };
        let (parent, uuid) =
            (parent.map_or(Ok(0), |parent| self.first_track(parent))?, self.new_id());
        let packet = Packet { sequence: self.sequence(), track: Track { uuid, parent, ..track } };
        Trace { packet }.encode(&mut self.bytes)?;
        Ok(uuid)
    }

    pub fn first_track(&mut self, lane: Lane) -> io::Result<u64> {
        self.track_free_for(lane, Span { start: u64::MAX, end: 0 })
    }

    fn track_free_for(&mut self, lane: Lane, span: Span) -> io::Result<u64> {
        if let Some((track, busy_until)) =
            self.lanes.entry(lane).or_default().iter_mut().find(|(_, end)| *end <= span.start)
        {
            *busy_until = span.end.max(*busy_until);
            return Ok(*track);
        }
        let track = self.add_track(lane)?;
        self.lanes.entry(lane).or_default().push((track, span.end));
        Ok(track)
    }

    fn write_event(&mut self, time: u64, kind: Kind, track: u64, event: Event) -> io::Result<()> {
        let sequence = self.sequence();
        event.write(&mut self.bytes, sequence, time, kind, track);
        if self.bytes.len() >= BUFFER_BYTES {
            self.file.write_all(&self.bytes)?;
            self.bytes.clear();
        }
        Ok(())
    }

    pub fn slice(&mut self, lane: Lane, span: Span, event: Event) -> io::Result<()> {
        let nests = matches!(lane, Lane::Calls { .. } | Lane::Ranges { .. });
        let track = if nests { self.first_track(lane) } else { self.track_free_for(lane, span) }?;
        self.write_event(span.start, Kind::SliceBegin, track, event)?;
        self.write_event(span.end, Kind::SliceEnd, track, Event::default())
    }

    pub fn instant(&mut self, lane: Lane, time: u64, event: Event) -> io::Result<()> {
        let track = self.first_track(lane)?;
        self.write_event(time, Kind::Instant, track, event)
    }
}
