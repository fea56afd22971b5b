//! Writes logs as the HIP collector would, with times that a test chooses.

use serde_json::Value;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use trace_log::record::*;
use trace_log::{Bound, Lane, LogWriter, Origin};
use zerocopy::IntoBytes;

/// The process of the `run`th command in a folder.
pub fn origin(run: u64) -> Origin {
    Origin {
        collector: "hip".into(),
        host: "node1".into(),
        pid: 100 + run as u32,
        run,
        command: vec!["./program".into()],
        started: 1000,
        started_unix_ns: run * 60_000_000_000,
        ..Origin::default()
    }
}

pub fn json(folder: &Path, arguments: &str) -> Value {
    serde_json::from_str(&crate::command::printed(folder, &format!("{arguments} --format json")))
        .unwrap()
}

/// The JSON report and the text of one process.
pub fn report_of(write: impl FnOnce(&mut MadeUp)) -> (Value, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut log = MadeUp::new(folder.path(), &origin(1));
    write(&mut log);
    log.finish();
    (json(folder.path(), "report ."), crate::command::printed(folder.path(), "report ."))
}

pub struct MadeUp {
    writer: LogWriter,
    lane: Lane,
    pub time: u64,
    /// Of the next launch.
    pub stream: u32,
    /// How long each host node takes.
    pub host_ns: u64,
    ids: u32,
    kernels: HashMap<String, u32>,
}

/// An exec whose nodes each follow the one before. Kernel 0 is a host node.
pub struct Chain {
    exec: u32,
    kernels: Vec<u32>,
}

fn work(kernel: u32) -> Work {
    Work {
        kind: if kernel == 0 { Kind::HOST } else { Kind::KERNEL },
        name: kernel,
        grid: [64, 1, 1],
        block: [64, 1, 1],
        ..Work::default()
    }
}

fn packet(kernel: u32) -> Packet {
    Packet { work: work(kernel), kernel, queue: 1, ..Packet::default() }
}

impl MadeUp {
    pub fn new(folder: &Path, origin: &Origin) -> Self {
        Self::within(folder, origin, None)
    }

    pub fn path(&self) -> PathBuf {
        self.writer.path().into()
    }

    pub fn within(folder: &Path, origin: &Origin, bound: Option<Bound>) -> Self {
        let writer = LogWriter::create_within(folder, origin, bound).unwrap();
        Self {
            writer,
            lane: Lane::new(),
            time: origin.started,
            stream: 0,
            host_ns: 0,
            ids: 0,
            kernels: [("host".into(), 0)].into(),
        }
    }

    pub fn write(&mut self, body: &impl Body, tail: &[u8]) {
        self.lane.append(&self.writer, body, tail);
    }

    fn new_id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn kernel(&mut self, name: &str) -> u32 {
        self.kernels.get(name).copied().unwrap_or_else(|| {
            let (time, id) = (self.time, self.new_id());
            self.write(&Text { time, id }, name.as_bytes());
            self.write(&Kernel { time, id, name: id, ..Kernel::default() }, &[]);
            self.kernels.insert(name.into(), id);
            id
        })
    }

    /// `names` are words, of which `host` gives a host node.
    pub fn chain(&mut self, names: &str) -> Chain {
        let kernels = Vec::from_iter(names.split(' ').map(|name| self.kernel(name)));
        self.time += 1000;
        let (time, exec, nodes) = (self.time, self.new_id(), kernels.len() as u32);
        for (index, &kernel) in (0..).zip(&kernels) {
            let (order, work) = (index.into(), work(kernel));
            let node =
                ExecNode { time, exec, index, parent: NONE, order, work, ..Default::default() };
            self.write(&node, &[]);
        }
        let edges = Vec::from_iter((1..nodes).map(|to| Edge { from: to - 1, to }));
        self.write(&ExecEdges { time, exec }, edges.as_bytes());
        let (graph, edges, start, end) = (exec, nodes - 1, time, time);
        self.write(&ExecReady { time, exec, graph, nodes, edges, start, end }, &[]);
        Chain { exec, kernels }
    }

    pub fn destroy(&mut self, Chain { exec, .. }: Chain) {
        self.write(&ExecDestroyed { time: self.time, exec }, &[]);
    }

    /// Its kernels take these nanoseconds, and the program waits for the last.
    pub fn launch(&mut self, chain: &Chain, durations: &[u32]) {
        self.launch_after(1000, chain, durations, |_| {});
    }

    /// `meanwhile` writes what comes between the call and its dispatches.
    pub fn launch_after(
        &mut self,
        delay: u64,
        chain: &Chain,
        durations: &[u32],
        meanwhile: impl FnOnce(&mut Self),
    ) {
        let (time, launch, exec) = (self.time, self.new_id(), chain.exec);
        let stream = self.stream.into();
        let begin =
            LaunchBegin { time, launch, exec, stream, call: launch.into(), ..Default::default() };
        self.write(&begin, &[]);
        for &kernel in chain.kernels.iter().filter(|&&kernel| kernel != 0) {
            self.write(&Shape { time, launch, shape: kernel, packet: packet(kernel) }, &[]);
        }
        self.write(&LaunchEnd { time: time + 500, launch, status: 0 }, &[]);
        meanwhile(self);
        self.time += delay;
        let mut kernels = (0..).zip(durations);
        for &shape in &chain.kernels {
            let Some((position, &duration)) = (shape != 0).then(|| kernels.next()).flatten() else {
                self.time += self.host_ns;
                continue;
            };
            self.write(&ShortDispatch { launch, shape, position, start: self.time, duration }, &[]);
            self.time += u64::from(duration) + 100;
        }
        self.write(&LaunchRetired { time: self.time, launch }, &[]);
    }

    /// One that is timed as a whole, and takes this long.
    pub fn launch_whole(&mut self, chain: &Chain, ns: u64) {
        let (time, launch, exec) = (self.time, self.new_id(), chain.exec);
        self.write(
            &LaunchBegin { time, launch, exec, as_whole: AS_WHOLE, ..Default::default() },
            &[],
        );
        self.write(&LaunchEnd { time: time + 500, launch, status: 0 }, &[]);
        self.time += 1000 + ns;
        self.write(&LaunchEdge { launch, is_end: 0, at: time + 1000 }, &[]);
        self.write(&LaunchEdge { launch, is_end: 1, at: self.time }, &[]);
        self.write(&LaunchRetired { time: self.time, launch }, &[]);
    }

    /// A kernel outside graphs. Returns the id for its `Completed`.
    pub fn submit(&mut self, name: &str) -> u64 {
        let (packet, id) = (packet(self.kernel(name)), self.new_id().into());
        let (time, thread) = (self.time, trace_log::thread_id());
        self.write(&Submitted { time, id, call: id, thread, packet, ..Default::default() }, &[]);
        id
    }

    /// The same, which the program waits for.
    pub fn run(&mut self, name: &str, ns: u32) {
        let (id, start) = (self.submit(name), self.time + 1000);
        self.time = start + u64::from(ns);
        self.write(&Completed { id, start, end: self.time }, &[]);
    }

    /// A synchronizing call that returns at once, always from the same place.
    pub fn wait(&mut self) {
        let (time, call) = (self.time, self.new_id().into());
        self.write(&CallBegan { time, call, role: Role::WAIT, ..Default::default() }, &[]);
        self.time += 100;
        self.write(&CallEnded { time: self.time }, &[]);
        self.time += 100;
    }

    pub fn lose_records(&self) {
        self.writer.count_lost(1);
    }

    pub fn finish(self) {
        self.writer.finish();
        self.writer.close().unwrap();
    }
}
