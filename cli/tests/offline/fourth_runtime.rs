//! A runtime that dagprof has never heard of gets every report and export from one importer.
//! `CONTRIBUTING.md` walks through this file.

use crate::outputs::as_text;
use export::{Domain, Format};
use graph_model::event::{Event, ExecId, Instantiation, LaunchCall, LaunchId, LaunchResult};
use graph_model::import::{Context, Importer};
use graph_model::*;
use report::{Detail, Diff, Gate, Report, Style, TextOptions};
use std::path::Path;
use trace_log::record::Custom;
use trace_log::{Entry, Lane, LogWriter, Record};
use zerocopy::IntoBytes;

const TOY: Runtime = Runtime::Other(&RuntimeInfo::new("toy", "Toy"));
/// Its tail names a pipeline's stages.
const PIPELINE: u32 = 1;
/// Its tail has each stage's nanoseconds.
const RUN: u32 = 2;

#[derive(Default)]
struct Toy {
    launches: u32,
}

impl Importer for Toy {
    fn runtime(&self) -> Runtime {
        TOY
    }

    fn import(&mut self, entry: &Entry, context: &mut Context) -> bool {
        match entry.record {
            Record::Custom(Custom { kind: PIPELINE, .. }) => declare(entry, context),
            Record::Custom(Custom { kind: RUN, .. }) => self.launch(entry, context),
            _ => return false,
        }
        true
    }
}

fn declare(entry: &Entry, context: &mut Context) {
    context.emit(Event::Agent(0, Agent { is_gpu: true, name: "toy1".into(), ..Agent::default() }));
    let mut nodes = Vec::new();
    for (id, name) in (0..).zip(String::from_utf8_lossy(entry.tail).split(' ')) {
        context.emit(Event::Kernel(id + 1, Kernel { symbol: name.into(), ..Kernel::default() }));
        nodes.push(NodeDeclaration {
            kind: NodeKind::Kernel,
            symbol: name.into(),
            source: Some(Source { file: "pipeline.toy".into(), line: id + 10 }),
            work_id: Some(id),
            attributes: vec![("precision", "fp8".into())],
            ..NodeDeclaration::default()
        });
    }
    let edges = (1..nodes.len() as u32).map(|to| (to - 1, to)).collect();
    let call = (entry.thread, Span { start: entry.time, end: entry.time });
    let topology = Topology::new(TOY, nodes, edges);
    context.emit(Event::Instantiated(Instantiation::new(ExecId(1), topology, Some(call))));
}

impl Toy {
    fn launch(&mut self, entry: &Entry, context: &mut Context) {
        self.launches += 1;
        let (launch, id, thread) = (LaunchId(self.launches), self.launches.into(), entry.thread);
        let caller = Caller { call: id, thread, ..Caller::default() };
        let (mut end, span) = (entry.time, Span { start: entry.time, end: entry.time + 100 });
        let dispatches = (0..).zip(entry.elements::<u64>()).map(|(node, ns)| {
            let command = Command { kernel: Some(node + 1), queue: 1, ..Command::default() };
            end += ns;
            Dispatch::new(
                caller.clone(),
                command,
                Timing::new(end - ns, end),
                Attribution::Exact(node),
            )
        });
        let result = LaunchResult::new(span.end, Outcome::Succeeded, dispatches.collect());
        let call = LaunchCall { exec: ExecId(1), caller, time: span.start, is_paused: false };
        context.emit(Event::LaunchBegan(launch, call));
        context.emit(Event::LaunchEnded(launch, result));
        let (function, kind, api) = ("toyRun".into(), CallKind::Function, Some("TOY_API"));
        context.emit(Event::Call(Call { id, thread, function, span, status: 0, kind, api }));
    }
}

/// The collector's part, and then the trace with the importer added.
fn traced(folder: &Path, encode_ns: u64) -> Trace {
    let log = LogWriter::create(folder, &Origin::of_this_process("toy")).unwrap();
    let (mut lane, time) = (Lane::new(), trace_log::now());
    lane.append(&log, &Custom { time, kind: PIPELINE }, b"fetch encode");
    for run in 1..=20 {
        let record = Custom { time: time + run * 1_000_000, kind: RUN };
        lane.append(&log, &record, [10_000, encode_ns].as_bytes());
    }
    log.finish();
    let mut trace = Trace::open(folder).unwrap();
    trace.processes[0].importers.push(|| Box::<Toy>::default());
    trace
}

fn report_of(encode_ns: u64) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let process = traced(folder.path(), encode_ns).processes[0].read(&mut ()).unwrap();
    Report { processes: vec![process], unreadable: Vec::new() }
}

#[track_caller]
fn assert_writes(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>, parts: &[&str]) {
    let mut text = Vec::new();
    write(&mut text).unwrap();
    assert_has(&String::from_utf8(text).unwrap(), parts);
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in {text}"));
}

#[test]
fn it_gets_every_report() {
    let (report, style) = (report_of(30_000), Style::default());
    let options = TextOptions { detail: Detail::Full, style, group_by: None };
    let answers = ["Graph 0 (Toy)", "Kernel-bound", "75% in node 1 (encode)", "saw 40 of 40"];
    assert_writes(|out| report::write_text(&report, options, out), &answers);
    assert_writes(|out| report::write_html(&report, out), &[&answers[..], &["fp8"]].concat());
    assert_writes(|out| report::write_dot(&report, out), &["encode", "pipeline.toy:11"]);
    let fields = [r#""runtime": "toy""#, r#""precision": "fp8""#, r#""best_time_ns": 40000"#];
    assert_writes(|out| report::write_json(&report, out), &fields);

    let slower = report_of(60_000);
    let diff = Diff::new(&report, &slower, Some(10.0));
    assert_eq!(diff.gate(), Some(Gate::Failed));
    assert_writes(|out| diff.write_text(style, out), &["encode", "+100.0%"]);
}

#[test]
fn it_gets_every_export() {
    for (format, parts) in [
        (Format::Csv, &["encode", "pipeline.toy:11", "TOY_API", "toyRun"][..]),
        (Format::Json, &["encode", "pipeline.toy:11"]),
        (Format::Rocpd, &["encode", "pipeline.toy:11", "TOY_API", "toyRun", "fp8"]),
        (Format::Perfetto, &["encode", "pipeline.toy:11", "toyRun", "fp8"]),
        (Format::Parquet, &["encode", "pipeline.toy", "toy"]),
    ] {
        let [logs, output] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let (formats, domains) = ([format].into(), Domain::ALL.into());
        let options = export::Options { formats, domains, ..Default::default() };
        let trace = traced(logs.path(), 30_000);
        export::export(&trace.processes[0], output.path(), "toy".as_ref(), &options).unwrap();
        assert_has(&String::from_iter(as_text(output.path()).into_values()), parts);
    }
}
