//! `cargo install` copies only programs, so a release build carries the collectors inside it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// For builds whose collectors are shipped beside them, and so need not be built twice.
const OPT_OUT: &str = "DAGPROF_SEPARATE_COLLECTORS";
/// The folder of collectors that are to be carried as they are.
const PREBUILT: &str = "DAGPROF_PREBUILT_COLLECTORS";
/// Each one's folder, package and file.
const COLLECTORS: [(&str, &str, &str); 4] = [
    ("cuda-backend", "dagprof-cuda", "libdagprof_cuda.so"),
    ("hip-backend", "dagprof-hip", "libdagprof_hip.so"),
    ("ompt-tool", "dagprof-ompt", "libdagprof_ompt.so"),
    ("xpti-subscriber", "dagprof-xpti", "libxpti_rs.so"),
];
const SHARED_SOURCES: [&str; 7] =
    ["archive", "bindings", "code-object", "collector", "trace-log", "Cargo.toml", "Cargo.lock"];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

fn main() {
    println!("cargo::rerun-if-env-changed={OPT_OUT}");
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let out = PathBuf::from(variable("OUT_DIR"));
    let built = match env::var_os(PREBUILT) {
        Some(folder) => Some(PathBuf::from(folder)),
        None => (variable("PROFILE") == "release" && env::var_os(OPT_OUT).is_none())
            .then(|| build(&out)),
    };
    let mut entries = String::new();
    if let Some(built) = built {
        for (.., name) in COLLECTORS {
            entries += &format!("({name:?}, include_bytes!({:?})),", built.join(name));
        }
    }
    fs::write(out.join("collectors.rs"), format!("&[{entries}]")).expect("OUT_DIR is writable");
}

/// Returns the folder that holds them.
fn build(out: &Path) -> PathBuf {
    for source in COLLECTORS.map(|(folder, ..)| folder).into_iter().chain(SHARED_SOURCES) {
        println!("cargo::rerun-if-changed=../{source}");
    }
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["build", "--release", "--locked", "--target", &variable("TARGET")]);
    cargo.args(COLLECTORS.iter().flat_map(|(_, package, _)| ["--package", package]));
    // The outer build holds the lock on its own folders.
    cargo.env("CARGO_TARGET_DIR", out).env("CARGO_BUILD_BUILD_DIR", out);
    let status = cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").status().expect("Cargo can be run");
    assert!(status.success(), "cannot build the collectors");
    out.join(variable("TARGET")).join("release")
}
