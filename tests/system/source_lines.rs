//! Source lines travel with a trace, and never come from a file that is not the one that ran.

use crate::callers::python;
use crate::harness::{Finished, Lab, assert_has, built, each, library, line_of, list, source};
use serde_json::{Value, json};
use std::fs;
use xtask::compile;

/// Builds the stencil example in the lab, with its lines moved down by `shift`.
fn build(lab: &Lab, shift: usize) {
    let code = "\n".repeat(shift) + &fs::read_to_string(source("stencil.hip")).unwrap();
    fs::write(lab.path("stencil.hip"), code).unwrap();
    let name = format!("stencil{}", lab.path("").file_name().unwrap().display());
    let built =
        compile::hip_with(lab.rocm, &lab.path("stencil.hip"), &name, &["-Wl,--build-id"]).unwrap();
    fs::copy(&built, lab.path("stencil")).unwrap();
    fs::remove_file(built).unwrap();
}

fn traced_sources(lab: &Lab) -> Value {
    lab.trace_with("", &lab.path("stencil"), "").succeeded();
    sources(lab)
}

fn sources(lab: &Lab) -> Value {
    each(&lab.json()["graphs"][0]["nodes"], "source")
}

#[test]
fn a_trace_keeps_its_lines_when_its_program_is_deleted_or_rebuilt() {
    let lab = Lab::new();
    build(&lab, 0);
    assert!(list(&traced_sources(&lab)).iter().all(|source| source["line"].is_u64()));
    let report = lab.json();
    fs::remove_file(lab.path("stencil")).unwrap();
    assert_eq!(lab.json(), report);
    build(&lab, 7);
    assert_eq!(lab.json(), report);
}

#[test]
fn without_the_dagprof_command_seal_stores_them_and_a_rebuilt_program_gives_none() {
    for is_sealed in [true, false] {
        let lab = Lab::new();
        build(&lab, 0);
        let preload = format!("LD_PRELOAD=libsim_gpu.so:{}", built("libdagprof_hip.so").display());
        Finished::of(lab.command("env").arg(preload).arg("./stencil")).succeeded();
        let (before, modified) =
            (sources(&lab), lab.path("stencil").metadata().unwrap().modified());
        assert!(before[0]["line"].is_u64());
        if is_sealed {
            assert_has(&lab.dagprof("seal dagprof-trace").succeeded().stderr, "sealed 1 of 1 logs");
        }
        build(&lab, 1);
        fs::File::open(lab.path("stencil")).unwrap().set_modified(modified.unwrap()).unwrap();
        if is_sealed {
            assert_eq!(sources(&lab), before);
        } else {
            assert!(list(&sources(&lab)).iter().all(Value::is_null));
            assert_has(&lab.text(), "stencil has changed or is gone");
        }
    }
}

#[test]
fn debug_information_may_be_in_a_file_of_its_own() {
    let lab = Lab::new();
    build(&lab, 0);
    let whole = traced_sources(&lab);
    let objcopy =
        |words: &str| Finished::of(lab.command("objcopy").args(words.split(' '))).succeeded();
    objcopy("--only-keep-debug stencil stencil.debug");
    objcopy("--strip-debug --add-gnu-debuglink=stencil.debug stencil");
    assert_eq!(traced_sources(&lab), whole);
    fs::remove_file(lab.path("stencil.debug")).unwrap();
    assert!(list(&traced_sources(&lab)).iter().all(Value::is_null));
}

#[test]
fn or_in_split_dwarf_files() {
    let lab = Lab::new();
    let program =
        compile::openmp(&source("cholesky.cc"), "split/cholesky", false, &["-gsplit-dwarf"]);
    lab.trace_with("", &program.unwrap(), "").succeeded();
    let frame = &lab.json()["graphs"][0]["nodes"][0]["stack"][0];
    assert_eq!(frame["line"], line_of("cholesky.cc", "// factor"));
    assert!(frame["function"].is_string(), "{frame}");
}

#[test]
fn a_library_that_takes_a_closed_ones_address_has_its_own_lines() {
    let lab = Lab::new();
    let [first, second] = [100, 200]
        .map(|line| library("plugin.hip", &format!("plugin{line}"), &[&format!("-DLINE={line}")]));
    let files =
        [source("plugins.py"), lab.rocm.library("libamdhip64.so"), first.clone(), first, second];
    let arguments = files.map(|file| file.display().to_string()).join(" ");
    let run = lab.trace_with("", &python(), &arguments).succeeded();
    assert_eq!(run.stdout, "the last two share an address: True\n");
    let report = lab.json();
    let lines = list(&report["graphs"]).iter().map(|graph| &graph["nodes"][0]["source"]["line"]);
    assert_eq!(json!(Vec::from_iter(lines)), json!([100, 100, 200]));
}
