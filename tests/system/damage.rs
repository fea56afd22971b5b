//! Logs and code objects that are cut, corrupted or made up.

use crate::command::assert_refused;
use crate::exported::sql;
use crate::harness::{Lab, SyclBuild, assert_has, program, sycl_program};
use crate::replays::replacement;
use graph_model::Trace;
use report::{Detail, Diff, Report, Style, TextOptions};
use std::fs;
use std::ops::Range;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

const HEADER: usize = 4096;

/// `DAGPROF_FUZZ_ROUNDS` asks for a longer search.
fn rounds(usual: u64) -> Range<u64> {
    0..std::env::var("DAGPROF_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

fn logs(lab: &Lab) -> Vec<PathBuf> {
    let folder = fs::read_dir(lab.path("dagprof-trace")).unwrap();
    let mut logs = Vec::from_iter(folder.map(|log| log.unwrap().path()));
    logs.sort();
    logs
}

/// Where each record lies, without its first word, by the documented layout.
fn records(log: &[u8]) -> Vec<Range<usize>> {
    let word = |at: usize| u32::from_le_bytes(*log[at..].first_chunk().unwrap()) as usize;
    let (mut found, mut chunk) = (Vec::new(), HEADER);
    while chunk < log.len() {
        let (mut at, end) = (chunk + 32, chunk + word(chunk + 4));
        while at < end && word(at) != 0 {
            found.push(at + 4..at + 4 + (word(at) >> 8));
            at += 4 + (word(at) >> 8).next_multiple_of(4);
        }
        chunk = end;
    }
    found
}

/// As a killed program leaves its last chunks, so that changed records are read and not dropped.
fn without_seals(mut log: Vec<u8>) -> Vec<u8> {
    let mut chunk = HEADER;
    while chunk < log.len() {
        log[chunk + 24..][..8].fill(0);
        chunk += u32::from_le_bytes(*log[chunk + 4..].first_chunk().unwrap()) as usize;
    }
    log
}

/// Ids, counts and times become their neighbours, extremes, or another record's.
fn corrupt(log: &mut [u8], records: &[Range<usize>], random: &mut fastrand::Rng) {
    // Each kind is as likely as any other, however rare its records are.
    let kind = |record: &Range<usize>| log[record.start - 4];
    let kinds = std::collections::BTreeSet::from_iter(records.iter().map(kind));
    let chosen = random.choice(&kinds).unwrap();
    let alike = Vec::from_iter(records.iter().filter(|record| kind(record) == *chosen));
    let [own, other] = [(); 2].map(|()| alike[random.usize(..alike.len())].clone());
    let offset = random.usize(..own.len().min(128)) & if random.bool() { !3 } else { !0 };
    let (at, width) = (own.start + offset, [1, 4, 8][random.usize(..3)].min(own.len() - offset));
    match random.u8(..7) {
        0 => log[at] = log[at].wrapping_add(1),
        1 => log[at] = log[at].wrapping_sub(1),
        2 => log[at..at + width].fill(0),
        3 => log[at..at + width].fill(0xff),
        4 => random.fill(&mut log[at..at + width]),
        5 => log[own.start - 4] = *random.choice(&kinds).unwrap(),
        _ => log.copy_within(other.start..other.start + own.len().min(other.len()), own.start),
    }
}

fn read_in_every_way(folder: &Path, formats: &[export::Format]) {
    let trace = Trace::open(folder).unwrap();
    let options = export::Options {
        formats: formats.iter().copied().collect(),
        domains: export::Domain::ALL.into(),
        statistics: true,
        ..Default::default()
    };
    let output = tempfile::tempdir().unwrap();
    let read =
        |logs| export::export(logs, output.path(), "out".as_ref(), &options).unwrap().process;
    let report =
        Report { processes: trace.processes.iter().map(read).collect(), unreadable: Vec::new() };
    let (out, style) = (&mut std::io::sink(), Style::default());
    report::write_text(&report, TextOptions { detail: Detail::Full, style, group_by: None }, out)
        .unwrap();
    report::write_json(&report, out).unwrap();
    report::write_html(&report, out).unwrap();
    report::write_dot(&report, out).unwrap();
    Diff::new(&report, &report, Some(5.0)).write_text(style, out).unwrap();
}

fn survives_corruption(lab: &Lab) {
    use export::Format::*;
    let originals = Vec::from_iter(
        logs(lab).into_iter().map(|path| (without_seals(fs::read(&path).unwrap()), path)),
    );
    let places = Vec::from_iter(originals.iter().map(|(log, _)| records(log)));
    let fails = |&seed: &u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        for ((original, path), records) in originals.iter().zip(&places) {
            let mut log = original.clone();
            (0..random.u8(1..8)).for_each(|_| corrupt(&mut log, records, &mut random));
            fs::write(path, log).unwrap();
        }
        let (folder, format) =
            (lab.path("dagprof-trace"), [Csv, Json, Perfetto, Rocpd, Parquet][seed as usize % 5]);
        catch_unwind(|| read_in_every_way(&folder, &[format])).is_err()
    };
    assert_eq!(Vec::from_iter(rounds(60).filter(fails).take(30)), [0; 0]);
}

fn traced(lab: Lab, program: &Path, arguments: &str) -> Lab {
    lab.trace_with("", program, arguments).succeeded();
    lab
}

#[test]
fn a_corrupted_hip_log_never_crashes_a_reader() {
    for variables in
        ["DAGPROF_TRACE=calls,allocations DAGPROF_GRAPH_DETAIL=sample:2", "AMD_DIRECT_DISPATCH=0"]
    {
        let lab = Lab::new().with(variables);
        survives_corruption(&traced(lab, &program("random_graphs.hip"), "threads 1"));
    }
}

#[test]
fn nor_does_a_sycl_log() {
    let cases = sycl_program("sycl_cases.cpp", SyclBuild::ForSimulator);
    for case in ["host_tasks", "buffers", "updated"] {
        survives_corruption(&traced(Lab::new().on_mock_hip_device(), &cases, case));
    }
}

#[test]
fn nor_does_an_openmp_log() {
    for variables in ["", "DAGPROF_OMPT=all"] {
        survives_corruption(&traced(
            Lab::new().with(variables),
            &program("openmp_cases.cc"),
            "waits",
        ));
    }
}

#[test]
fn nor_does_a_code_object() {
    let (original, mut outcomes) = (fs::read(replacement()).unwrap(), [0; 2]);
    let name = b"__CLANG_OFFLOAD_BUNDLE__";
    let entry = [1, 64, original.len() as u64, 8, 0].map(u64::to_le_bytes).concat();
    let bundle = [name, &entry[..], &original].concat();
    for seed in rounds(20_000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut image = if random.bool() { original.clone() } else { bundle.clone() };
        for _ in 0..random.u8(1..6) {
            let (at, byte) = (random.usize(..2048), random.u8(..));
            image[at] = random.choice([0, 0x7f, 0xdd, 0xff, byte]).unwrap();
        }
        image.truncate(if random.u8(..8) == 0 { random.usize(..image.len()) } else { usize::MAX });
        code_object::image_length(|length| image.get(..length));
        for kernels in code_object::code_objects(&image).into_iter().map(code_object::kernels) {
            outcomes[usize::from(kernels.is_ok())] += 1;
            // The message holds the cause, so a source would repeat it.
            assert!(kernels.as_ref().err().and_then(std::error::Error::source).is_none());
            for kernel in kernels.into_iter().flatten() {
                assert!(kernel.explicit_size() <= kernel.kernarg_size as usize);
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 1000), "{outcomes:?}");
}

#[test]
fn a_cut_log_gives_what_is_whole_and_a_newer_one_says_what_to_do() {
    let lab = Lab::new();
    lab.trace("same_kernel.hip", "launches 200").succeeded();
    let (path, mut log) = (&logs(&lab)[0], fs::read(&logs(&lab)[0]).unwrap());
    let last_dispatch = records(&log)
        .into_iter()
        .filter(|record| log[record.start - 4] == 45)
        .map(|record| record.end)
        .max();
    let length = last_dispatch.unwrap() - 1000;
    let whole = records(&log)
        .iter()
        .filter(|record| log[record.start - 4] == 45 && record.end <= length)
        .count();
    fs::write(path, &log[..length]).unwrap();
    assert_has(&lab.text(), &format!("Incomplete: saw {whole} of"));
    assert_has(&lab.text(), &format!("{} bytes of its logs went missing", log.len() - length));

    log[8] = 3;
    fs::write(path, log).unwrap();
    assert_refused(lab.dagprof("report"), "has format version 3, and this dagprof reads up to 2");
}

#[test]
fn agents_that_claim_one_node_do_not_cost_the_database() {
    let lab = Lab::new();
    lab.trace("same_kernel.hip", "launches 2").succeeded();
    let dispatches = || {
        lab.dagprof("convert -f rocpd -d . -o out").succeeded();
        sql(&lab, "out_results.db", "SELECT start FROM rocpd_kernel_dispatch")
    };
    let whole = dispatches();
    let (path, mut log) = (&logs(&lab)[0], fs::read(&logs(&lab)[0]).unwrap());
    let agents =
        Vec::from_iter(records(&log).into_iter().filter(|record| log[record.start - 4] == 16));
    assert!(agents.len() > 1 && !whole.is_empty());
    let node = std::mem::offset_of!(trace_log::record::Agent, node);
    agents.iter().for_each(|agent| log[agent.start + node..][..4].fill(0));
    fs::write(path, without_seals(log)).unwrap();
    assert_eq!(dispatches(), whole);
    assert_eq!(sql(&lab, "out_results.db", "SELECT id FROM rocpd_info_agent"), ["0"]);
}

#[test]
fn a_log_may_end_with_very_many_sycl_commands_waiting_in_a_row() {
    use trace_log::{Lane, LogWriter, Origin, record::*};
    const LAST: u64 = 30_000;
    // The runtime announces edges in order. Backwards, they hide how long the row is.
    for (name, backwards) in [("kernel", false), ("host task", true)] {
        let (lab, origin) = (Lab::new(), Origin::of_this_process("xpti"));
        let log = LogWriter::create(&lab.path("dagprof-trace"), &origin).unwrap();
        let (mut lane, time, start) = (Lane::new(), origin.started, origin.started);
        lane.append(&log, &Text { time, id: 1 }, b"command_group_node");
        lane.append(&log, &Text { time, id: 2 }, name.as_bytes());
        for event in 0..=LAST {
            lane.append(
                &log,
                &SyclNode { time, event, category: 1, name: 2, ..Default::default() },
                &[],
            );
        }
        for from in (0..LAST).map(|from| if backwards { LAST - 1 - from } else { from }) {
            lane.append(&log, &SyclEdge { time, from, to: from + 1 }, &[]);
        }
        lane.append(&log, &BufferCreated { time, buffer: 1, ..Default::default() }, &[]);
        lane.append(&log, &BufferFinalized { time, start, buffer: 1 }, &[]);
        lane.append(&log, &SyclTaskBegin { time, event: LAST, instance: 0 }, &[]);
        lane.append(&log, &BufferLaunched { time, start, buffer: 1, ..Default::default() }, &[]);
        drop((lane, log));
        assert_has(&lab.text(), "1 launch");
    }
}
