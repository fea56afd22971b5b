//! Plays a process's records, and passes each to the runtime that it is about.

use crate::source::{Module, Symbolizer};
use crate::streams::StreamEnds;
use crate::{
    Error, Frame, Host, Losses, Process, Selection, Sink, Source, Span, Text, WriterState, hip,
    openmp, sycl,
};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use trace_log::{Entry, LogReader, Merge, Record, record};
use zerocopy::FromBytes;

/// What the runtimes' readers share.
pub struct Shared<'a> {
    pub process: Process,
    pub sink: &'a mut dyn Sink,
    pub selection: &'a Selection,
    pub stream_ends: StreamEnds,
    /// By log and id, as are the stacks.
    texts: FxHashMap<(usize, u32), Text>,
    stacks: FxHashMap<(usize, u32), Stack>,
    symbolizer: Symbolizer,
    dispatches: u64,
}

enum Stack {
    Logged(Vec<record::Frame>),
    /// The frames that have a line, and the innermost file.
    Resolved(Arc<[Frame]>, Option<Text>),
}

/// The elements in a record's tail.
pub fn elements<T: FromBytes>(tail: &[u8]) -> impl Iterator<Item = T> {
    tail.chunks_exact(size_of::<T>()).filter_map(|bytes| T::read_from_bytes(bytes).ok())
}

impl Shared<'_> {
    pub fn text(&self, log: usize, id: u32) -> Text {
        self.texts.get(&(log, id)).cloned().unwrap_or_default()
    }

    pub fn stack(&mut self, log: usize, id: u32) -> Arc<[Frame]> {
        let mut frames = match self.stacks.get(&(log, id)) {
            None => return Arc::default(),
            Some(Stack::Resolved(frames, _)) => return frames.clone(),
            Some(Stack::Logged(frames)) => {
                let located = frames.iter().filter_map(|frame| {
                    Some((self.texts.get(&(log, frame.path))?.clone(), frame.offset))
                });
                self.symbolizer.user_frames(located)
            }
        };
        let file = frames.first().map(|frame| frame.source.file.clone());
        frames.retain(|frame| frame.source.line > 0);
        let frames: Arc<[Frame]> = frames.into();
        self.stacks.insert((log, id), Stack::Resolved(frames.clone(), file));
        frames
    }

    pub fn file(&mut self, log: usize, stack: u32) -> Option<Text> {
        self.stack(log, stack);
        if let Stack::Resolved(_, file) = self.stacks.get(&(log, stack))? {
            file.clone()
        } else {
            None
        }
    }

    /// The innermost line of the user's.
    pub fn source(&mut self, log: usize, stack: u32) -> Option<Source> {
        Some(self.stack(log, stack).first()?.source.clone())
    }

    pub fn next_dispatch_id(&mut self) -> u64 {
        self.dispatches += 1;
        self.dispatches
    }

    /// For a record about something that the log does not define.
    pub fn skip_record(&mut self) {
        self.process.losses.unreadable_records += 1;
    }
}

pub struct Reader<'a> {
    logs: &'a [LogReader],
    shared: Shared<'a>,
    hip: hip::Reader,
    sycl: sycl::Reader,
    openmp: openmp::Reader,
}

impl<'a> Reader<'a> {
    pub fn new(logs: &'a [LogReader], selection: &'a Selection, sink: &'a mut dyn Sink) -> Self {
        let origin = logs[0].origin.clone();
        let sum =
            |count: fn(&LogReader) -> u64| logs.iter().map(count).fold(0, u64::saturating_add);
        let process = Process {
            state: logs.iter().map(|log| log.state).max().unwrap_or(WriterState::Died),
            span: Span { start: origin.started, end: origin.started },
            origin,
            host: Host::default(),
            graph_detail: trace_log::GraphDetail::NODES,
            agents: Default::default(),
            code_objects: Default::default(),
            kernels: Default::default(),
            graphs: Vec::new(),
            plain_work: Default::default(),
            graphless: Default::default(),
            failed_calls: Default::default(),
            losses: Losses {
                lost_records: sum(|log| log.lost_records),
                damaged_bytes: sum(|log| log.damaged_bytes),
                ..Losses::default()
            },
            notices: Vec::new(),
            remarks: Vec::new(),
            changed_files: Vec::new(),
        };
        let (texts, stacks, symbolizer, stream_ends, hip, sycl, openmp) = Default::default();
        Self {
            logs,
            shared: Shared {
                process,
                sink,
                selection,
                stream_ends,
                texts,
                stacks,
                symbolizer,
                dispatches: 0,
            },
            hip,
            sycl,
            openmp,
        }
    }

    pub fn read(mut self) -> Result<Process, Error> {
        let mut merge = Merge::new(self.logs);
        while let Some(entry) = merge.next_entry()? {
            self.shared.process.span.end = self.shared.process.span.end.max(entry.time);
            self.play(&entry)?;
        }
        self.hip.finish(&mut self.shared)?;
        self.openmp.finish(&mut self.shared)?;
        for (index, graph) in self.shared.process.graphs.iter_mut().enumerate() {
            (graph.parts, graph.is_selected) =
                (vec![index], self.shared.selection.has_graph(index));
        }
        self.sycl.finish(&mut self.shared);
        let Shared { mut process, symbolizer, selection, .. } = self.shared;
        crate::analysis::link_rebuilds(&mut process.graphs);
        if selection.window.is_some() {
            process.plain_work.clear();
        }
        process.losses.unreadable_records += merge.unreadable_records;
        process.changed_files = symbolizer.changed;
        Ok(process)
    }

    #[inline]
    fn play(&mut self, entry: &Entry) -> std::io::Result<()> {
        let (shared, log) = (&mut self.shared, entry.log);
        match entry.record {
            Record::Text(text) => drop(
                shared.texts.insert((log, text.id), String::from_utf8_lossy(entry.tail).into()),
            ),
            Record::Notice(_) => {
                shared.process.notices.push(String::from_utf8_lossy(entry.tail).into())
            }
            Record::Remark(_) => {
                shared.process.remarks.push(String::from_utf8_lossy(entry.tail).into())
            }
            Record::Host(_) => {
                let text = String::from_utf8_lossy(entry.tail);
                let mut lines = text.lines().map(String::from);
                let [system, release, version, hardware, domain, machine_id] =
                    std::array::from_fn(|_| lines.next().unwrap_or_default());
                shared.process.host =
                    Host { system, release, version, hardware, domain, machine_id };
            }
            Record::Stack(stack) => drop(
                shared
                    .stacks
                    .insert((log, stack.id), Stack::Logged(elements(entry.tail).collect())),
            ),
            Record::Module(&record::Module { path, size, modified_unix_ns, .. }) => {
                shared.symbolizer.expect(shared.text(log, path), Module { size, modified_unix_ns });
            }
            Record::SyclNode(_)
            | Record::SyclTaskBegin(_)
            | Record::SyclTaskEnd(_)
            | Record::BufferCreated(_)
            | Record::BufferCommand(_)
            | Record::BufferFinalized(_)
            | Record::BufferUpdated(_)
            | Record::SyclEdge(_)
            | Record::UrFailed(_)
            | Record::BufferLaunched(_) => self.sycl.play(shared, &mut self.hip, entry)?,
            Record::OmpEvent(event) => self.openmp.play(shared, &mut self.hip, entry, event)?,
            _ => self.hip.play(shared, entry)?,
        }
        Ok(())
    }
}
