//! The ways in which programs reach HIP and ROCr, and that tracing changes none of their results.

use crate::exported::{csv, distinct};
use crate::harness::{Lab, assert_has, each, library_for, made_once, program, program_for, source};
use crate::truth;
use graph_model::Attribution;
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use xtask::packages::{CLANG, HIP_6_1};
use xtask::rocm::Rocm;

const CALLS: &str = "--hip-trace --kernel-trace -o out -f csv";

pub fn python() -> PathBuf {
    CLANG.path("bin/python")
}

#[test]
fn python_with_ctypes_is_traced() {
    let lab = Lab::new();
    let arguments = format!(
        "{} {}",
        source("by_ctypes.py").display(),
        lab.rocm.library("libamdhip64.so").display()
    );
    assert_has(
        &lab.trace_with(CALLS, &python(), &arguments).succeeded().stderr,
        "saw 10 of 10 graph dispatches, each with its node",
    );
    let calls = csv(&lab, "out_hip_api_trace.csv");
    assert_eq!(calls.iter().filter(|call| call["Function"] == "hipGraphLaunch").count(), 5);
    let expected = "hipGetProcAddress hipGraphInstantiate hipGraphLaunch hipMalloc hipMemsetAsync hipStreamBeginCapture \
        hipStreamCreate hipStreamEndCapture hipStreamSynchronize";
    assert_eq!(distinct(&calls, "Function").join(" "), expected);
}

#[test]
fn a_forked_child_has_its_own_thread_and_names() {
    let lab = Lab::new();
    let files = [source("forking.py"), lab.rocm.library("libamdhip64.so")];
    let arguments = files.map(|file| file.display().to_string()).join(" ");
    let flags = "--hip-trace --kernel-trace -o %pid% -f csv";
    let child = lab.trace_with(flags, &python(), &arguments).succeeded().stdout.trim().to_owned();
    assert_eq!(distinct(&csv(&lab, &format!("{child}_kernel_trace.csv")), "Thread_Id"), [&*child]);
    let functions =
        distinct(&csv(&lab, &format!("{child}_hip_api_trace.csv")), "Function").join(" ");
    assert_eq!(functions, "hipDeviceSynchronize hipGetErrorName hipInit hipMalloc hipMemset");
}

/// HIP 6.1 under another name, so that it can be loaded beside 6.3.
fn second_hip() -> PathBuf {
    made_once("second HIP", || {
        let (mut bytes, name) =
            (fs::read(HIP_6_1.path("lib/libamdhip64.so")).unwrap(), b"libamdhip64.so.6\0");
        let at = bytes.windows(name.len()).position(|window| window == name).unwrap();
        bytes[at + name.len() - 2] = b'9';
        let path = program_for(Rocm::Pinned, "errors.hip").with_file_name("libamdhip64.so.9");
        fs::write(&path, bytes).unwrap();
        path
    })
}

#[test]
fn with_two_copies_each_call_reaches_the_one_that_was_meant() {
    let second = second_hip();
    let (link, search) = (
        format!("-Wl,{}", second.display()),
        format!("-Wl,-rpath,{}", second.with_file_name("").display()),
    );
    let libraries = [
        library_for(Rocm::Pinned, "version.hip", "first", &[]),
        library_for(Rocm::Pinned, "version.hip", "second", &[&link, &search, "-Wl,-z,now"]),
    ];
    let arguments = format!(
        "{} {} {}",
        source("two_copies.py").display(),
        libraries[0].display(),
        libraries[1].display()
    );
    let lab = Lab::on(Rocm::Pinned);
    assert_eq!(lab.untraced(&python(), &arguments).succeeded().stdout, "603 601 ".repeat(3));
    assert_eq!(
        lab.trace_with(CALLS, &python(), &arguments).succeeded().stdout,
        "603 601 ".repeat(3)
    );
    assert_eq!(csv(&lab, "out_hip_api_trace.csv").len(), 6);
}

#[test]
fn results_and_last_errors_are_those_of_the_untraced_run() {
    for lab in [Lab::new(), Lab::on_hip_6_1(), Lab::new().with("AMD_DIRECT_DISPATCH=0")] {
        let untraced = lab.untraced(&lab.program("errors.hip"), "").succeeded().stdout;
        assert_has(&untraced, "hipErrorInvalidValue, then hipErrorInvalidValue");
        assert_has(&untraced, "hipErrorStreamCapture");
        let traced = lab.trace_with("--sys-trace", &lab.program("errors.hip"), "").succeeded();
        assert_eq!(traced.stdout, untraced);
        assert_has(&traced.stderr, "Complete: ");
        let (events, ran) = (lab.events(), lab.ran());
        let pairs = truth::pair(events.dispatches(), &ran);
        let tagged = pairs.iter().filter(|(_, ran)| ran.name.contains("tagged"));
        let nodes: BTreeMap<_, _> =
            tagged.map(|(dispatch, ran)| (ran.tag, &dispatch.attribution)).collect();
        assert_eq!(nodes, [(2, &Attribution::Exact(1)), (4, &Attribution::Exact(0))].into());
    }
}

#[test]
fn kernels_from_hiprtc_are_traced_through_hip_and_through_rocr_alone() {
    let lab = Lab::new();
    assert_eq!(lab.trace_with(CALLS, &program("modules.hip"), "").succeeded().stdout, "sum 3\n");
    let (events, ran) = (lab.events(), lab.ran());
    for (dispatch, ran) in truth::pair(events.launches[0].dispatches.iter(), &ran) {
        assert_eq!(dispatch.attribution, Attribution::Exact(ran.tag as u32 - 1));
    }
    assert_eq!(lab.json()["graphs"][0]["edges"], json!([]));
    let kernels = csv(&lab, "out_kernel_trace.csv");
    let facts =
        ["Kernel_Name", "LDS_Block_Size", "Grid_Size_X"].map(|column| distinct(&kernels, column));
    assert_eq!(facts, [["compiled"], ["1024"], ["128"]]);
    assert!(
        ["VGPR_Count", "SGPR_Count"]
            .iter()
            .all(|&column| kernels[0][column].parse::<u32>().unwrap() > 0)
    );

    let alone = Lab::new();
    fs::copy(lab.path("compiled.hsaco"), alone.path("compiled.hsaco")).unwrap();
    // Untraced too, Debian's ROCr 7 cannot be started a second time.
    let rounds = if alone.rocm == Rocm::Debian7 { 1 } else { 2 };
    let run = alone.trace("rocr_only.hip", &rounds.to_string()).succeeded();
    assert_eq!(run.stdout, format!("sum {}\n", 6 * rounds));
    assert_eq!(truth::pair(alone.events().plain.iter(), &alone.ran()).len(), 3 * rounds);
    assert_eq!(each(&alone.json()["processes"][0]["outside_graphs"], "name"), json!(["compiled"]));
}

#[test]
fn register_columns_give_what_is_allocated_as_rocprofv3s_do() {
    let lab = Lab::new();
    lab.trace_with("--kernel-trace -o out -f csv", &program("registers.hip"), "").succeeded();
    let kernels = csv(&lab, "out_kernel_trace.csv");
    let columns = ["VGPR_Count", "Accum_VGPR_Count", "SGPR_Count"];
    assert_eq!(columns.map(|column| distinct(&kernels, column)), [["40"], ["8"], ["64"]]);
}

#[test]
fn an_unknown_table_gets_a_warning() {
    let lab = Lab::new();
    let run =
        lab.trace_with("", &python(), &source("future_rocr.py").display().to_string()).succeeded();
    assert_eq!(run.stdout, "False\n");
    assert_has(&lab.text(), "Dispatches are not traced: ROCr's API table has version 99");
}
