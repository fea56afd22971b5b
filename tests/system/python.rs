//! Python programs on a real HIP, and the `dagprof` package.

use crate::harness::{Finished, Lab, assert_has, each, line_of, list, source};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use xtask::packages::{CLANG, PYTHONS, QUERY_ENGINES};

const STACKS: &str = "python_stacks.py";

pub fn lab_for_python() -> Lab {
    let lab = Lab::new().with("PYTHONDONTWRITEBYTECODE=1");
    let library = lab.rocm.library("libamdhip64.so");
    lab.with_all([("HIP_LIBRARY", library.into())])
}

fn trace(lab: &Lab, python: &Path, mode: &str) -> Finished {
    lab.trace_with("", python, &format!("{} {mode}", source(STACKS).display())).succeeded()
}

fn check_lines(graph: &Value) {
    let at = |text| json!({"file": source(STACKS), "line": line_of(STACKS, text)});
    assert_eq!(
        each(&graph["nodes"], "source"),
        json!(["# directly", "# the call", "# the call"].map(at))
    );
    for (node, function, text) in
        [(1, "填充", "# in a method"), (2, "generator", "# in a generator")]
    {
        let stack = &graph["nodes"][node]["stack"];
        assert_eq!(stack[1]["line"], line_of(STACKS, text));
        assert!(stack[1]["function"].as_str().unwrap().ends_with(function), "{stack}");
        assert_eq!(stack[2]["function"], "work");
    }
}

#[test]
fn each_cpython_gives_its_lines_from_a_thread_without_the_gil() {
    let pythons = PYTHONS[..4].iter().chain([&CLANG]).map(|own| own.path("bin/python"));
    for python in pythons {
        let lab = lab_for_python();
        let lab = lab.with("PYTHONPATH=.");
        let customize = "import os\nos.environ['CUSTOMIZED'] = 'yes'\n";
        fs::write(lab.path("sitecustomize.py"), customize).unwrap();
        let run = trace(&lab, &python, "thread");
        assert_eq!(run.stdout, "yes");
        assert_has(&run.stderr, "Complete: saw 9 of 9");
        check_lines(&lab.json()["graphs"][0]);
    }
}

#[test]
fn a_python_whose_stack_cannot_be_read_is_traced_and_named() {
    let lab = lab_for_python();
    let said = trace(&lab, &PYTHONS[4].path("bin/python"), "here").stderr;
    assert_has(&said, "Complete: saw 9 of 9");
    assert_has(&said, "Python's lines are unknown");
    assert_eq!(each(&lab.json()["graphs"][0]["nodes"], "source"), json!([null, null, null]));
}

#[test]
fn workers_that_end_abruptly_leave_a_whole_trace_that_says_how() {
    let lab = lab_for_python();
    let run = trace(&lab, &CLANG.path("bin/python"), "workers");
    assert_eq!(run.stdout, "-15 -9 0\n");
    assert_has(&run.stderr, "Complete: saw 27 of 27");
    assert_has(&run.stderr, "ended by SIGTERM from its parent.");
    let report = lab.json();
    let mut ends = Vec::from_iter(
        list(&report["processes"]).iter().map(|own| own["ended_by"].as_str().unwrap()),
    );
    ends.sort_unstable();
    assert_eq!(ends, ["SIGKILL from its parent", "SIGTERM from its parent", "_exit(0)"]);
    list(&report["graphs"]).iter().for_each(check_lines);
}

/// A folder with the wheel in a virtual environment, which also has the libraries for tables.
pub fn install(wheel: &Path) -> Lab {
    let lab = lab_for_python();
    let mut create = std::process::Command::new(QUERY_ENGINES.path("bin/python"));
    create.args(["-m", "venv", "--system-site-packages", "--without-pip"]).arg(lab.path("venv"));
    Finished::of(&mut create).succeeded();
    let mut pip = std::process::Command::new(lab.path("venv/bin/python"));
    Finished::of(pip.args(["-m", "pip", "install", "--no-index"]).arg(wheel)).succeeded();
    lab
}

pub fn check_the_installed_package(lab: &Lab) {
    for file in ["hip_by_ctypes.py", "python_annotated.py", "python_notebook.py"] {
        fs::copy(source(file), lab.path(file)).unwrap();
    }
    let run = |words: &str| {
        let mut command = lab.command("env");
        Finished::of(command.args(words.split(' ')).env("XDG_CACHE_HOME", lab.path("cache")))
            .succeeded()
    };
    let untraced = run("venv/bin/python python_annotated.py");
    assert_eq!((&*untraced.stdout, &*untraced.stderr), ("done\n", ""));
    assert!(!lab.path("dagprof-trace").exists());

    let summary = run("venv/bin/dagprof -- venv/bin/python python_annotated.py").stderr;
    assert_has(&summary, "Complete: saw 120 of 120");
    let told: Value =
        serde_json::from_str(&run("venv/bin/python python_notebook.py").stdout).unwrap();
    assert_has(told["error"].as_str().unwrap(), "nowhere: No such file");
    assert_eq!(told["file"], json!(lab.path("hip_by_ctypes.py")));
    crate::pages::drive(lab, "notebook.js");
}
