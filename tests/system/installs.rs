//! The ways to install.

use crate::harness::{Finished, Lab, assert_has, built, program};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use xtask::packages::{CLANG, HIP};
use xtask::workspace;

const COLLECTORS: [&str; 4] =
    ["libdagprof_cuda.so", "libdagprof_hip.so", "libxpti_rs.so", "libdagprof_ompt.so"];

fn output(program: &str, words: &str, paths: &[&Path]) -> String {
    Finished::of(Command::new(program).args(words.split(' ')).args(paths)).succeeded().stdout
}

/// A build folder in which other people's crates are compiled already.
fn warm_build_folder(lab: &Lab) -> PathBuf {
    let release = lab.path("build/release");
    fs::create_dir_all(&release).unwrap();
    let parts = [".fingerprint", "build", "deps"].map(built);
    output("cp", "-a", &[&parts[0], &parts[1], &parts[2], &release]);
    lab.path("build")
}

/// Optimizing what has to be compiled once more would take minutes.
fn unoptimized(packages: &str) -> Vec<String> {
    let flag = |package| format!("--config=profile.release.package.{package}.opt-level=0");
    packages.split(' ').map(flag).collect()
}

fn assert_traces_everything(lab: &Lab, programs: &Path) {
    let run = |tool: &str, words: &str, traced: Option<&str>| {
        let mut command = lab.command(programs.join(tool));
        command.env("XDG_CACHE_HOME", lab.path("cache")).env("ROCM_PATH", HIP.path(""));
        Finished::of(command.args(words.split(' ')).args(traced.map(program))).succeeded()
    };
    assert_has(&run("dagprof", "--", Some("stencil.hip")).stderr, "saw 500 of 500");
    assert_has(&run("dagprof", "--", Some("diamond.cpp")).stderr, "(SYCL): 4 nodes, 4 edges");
    assert_has(&run("dagprof", "--", Some("cholesky.cc")).stderr, "(OpenMP): 20 nodes, 30 edges");
    run("dagprof", "--record x.hrr --", Some("stencil.hip"));
    assert_has(&run("hrr-playback", "x.hrr --info", None).stdout, "Complete:           yes");
    // The collectors of the checkout's own build are on the loader's path, and must not be used.
    let preloads = run("dagprof", "-- printenv LD_PRELOAD", None).stdout;
    assert_eq!(preloads.matches(lab.path("").to_str().unwrap()).count(), 2, "{preloads}");
}

#[test]
fn cargo_install_gives_a_tool_that_needs_no_checkout() {
    let lab = Lab::new();
    let name = format!("dagprof-clone-{}", std::process::id());
    let (build, clone) = (warm_build_folder(&lab), lab.path(&name));
    // The working tree, so that what is not committed yet is tested too.
    let script = "mkdir \"$0\" && tar --exclude=./target --exclude=./.git -c . | tar -xC \"$0\" && cd \"$0\" \
        && git init -q && git add -A && git -c user.name=test -c user.email=test@localhost commit -qm all";
    Finished::of(
        Command::new("sh").current_dir(workspace::root()).args(["-c", script]).arg(&clone),
    )
    .succeeded();

    let mut cargo = workspace::cargo();
    cargo.current_dir(lab.path("")).env_remove(workspace::SEPARATE_COLLECTORS);
    cargo.env("CARGO_INSTALL_ROOT", lab.path("home")).env("CARGO_TARGET_DIR", &build);
    // The variable reaches the collectors' own build, and the flag keeps it from the warm one.
    cargo.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    cargo.args(["install", "--locked", "--config=profile.release.opt-level=3"]);
    cargo.args(unoptimized("dagprof dagprof-archive dagprof-export dagprof-graph-model dagprof-playback dagprof-report dagprof-rocprof-import dagprof-symbols dagprof-trace-log parquet"));
    cargo.arg(format!("--git=file://{}", clone.display()));
    let installed = Finished::of(&mut cargo);

    // Cargo keeps two copies of its own. With another home, it would find nothing compiled.
    let home = std::env::var_os("CARGO_HOME")
        .map_or(std::env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let kept =
        ["git/db", "git/checkouts"].into_iter().flat_map(|path| fs::read_dir(home.join(path)));
    let copies = Vec::from_iter(kept.flatten().map(|entry| entry.unwrap().path()).filter(|path| {
        path.file_name().unwrap().to_string_lossy().starts_with(&format!("{name}-"))
    }));
    for gone in copies.iter().chain([&clone, &build]) {
        fs::remove_dir_all(gone).unwrap();
    }
    installed.succeeded();
    assert_eq!(copies.len(), 2, "{copies:?}");
    assert_traces_everything(&lab, &lab.path("home/bin"));
}

#[test]
fn the_tarball_and_the_wheel_run_from_anywhere_and_on_glibc_2_28() {
    let lab = Lab::new();
    let (build, tree) = (warm_build_folder(&lab), lab.path("moved"));
    fs::create_dir(&tree).unwrap();
    // This also has everything that ships linked anew.
    let flags = unoptimized(
        "dagprof dagprof-cuda dagprof-export dagprof-hip dagprof-ompt dagprof-rocprof-import dagprof-xpti libsqlite3-sys rusqlite",
    );
    let tarball = xtask::dist::build(&build, &flags).unwrap();
    output("tar", "--strip-components=1 -xf", &[&tarball, "-C".as_ref(), &tree]);
    let wheel = xtask::dist::build_wheel(&build, &flags).unwrap();
    let notebook = crate::python::install(&wheel);
    fs::remove_dir_all(build).unwrap();
    crate::python::check_the_installed_package(&notebook);
    assert_traces_everything(&lab, &tree.join("bin"));

    let collectors = COLLECTORS.map(|name| tree.join("lib/dagprof").join(name));
    let old = CLANG.path("x86_64-conda-linux-gnu/sysroot/lib64");
    let on_old_glibc = |tool: &str, words: &str| {
        let mut loader = Command::new(old.join("ld-2.28.so"));
        let folders = std::env::join_paths([old.clone(), CLANG.path("lib")]).unwrap();
        loader.arg("--library-path").arg(folders).arg(tree.join("bin").join(tool));
        loader
            .env("LD_BIND_NOW", "1")
            .env("LD_PRELOAD", std::env::join_paths(&collectors).unwrap());
        let run = Finished::of(loader.args(words.split(' ')).current_dir(lab.path(""))).succeeded();
        assert!(!run.stderr.contains("ld.so"), "{run:?}");
        run.stdout
    };
    assert_has(&on_old_glibc("dagprof", "report dagprof-trace --run all"), "(OpenMP): 20 nodes");
    on_old_glibc("dagprof", "convert dagprof-trace -f rocpd parquet");
    assert_has(&on_old_glibc("hrr-playback", "x.hrr --info"), "Graph launches:");
    for file in collectors.iter().chain([&tree.join("bin/dagprof")]) {
        let dynamic = output("readelf", "-d", &[file]);
        assert!(!dynamic.contains("PATH"), "{dynamic}");
    }
    collectors.iter().for_each(|collector| assert_keeps_to_itself(collector));

    assert_has(&lab.read("moved/share/man/man1/dagprof.1"), r"\-\-graph\-detail");
    assert_has(&lab.read("moved/share/man/man1/hrr-playback.1"), r"\-\-repair");
    assert_has(&lab.read("moved/share/zsh/site-functions/_dagprof"), "--kernel-trace");
    let complete = "source \"$0\"; COMP_WORDS=(dagprof doc); COMP_CWORD=1; _dagprof dagprof doc dagprof; echo $COMPREPLY";
    let script = tree.join("share/bash-completion/completions/dagprof");
    assert_eq!(output("bash", "-c", &[complete.as_ref(), &script]), "doctor\n");
}

fn assert_keeps_to_itself(collector: &Path) {
    let dynamic = output("readelf", "-d", &[collector]);
    let needed = dynamic
        .lines()
        .filter_map(|line| line.split_once("Shared library: [")?.1.split(".so").next());
    // Before glibc 2.34, the C library came in these parts.
    let allowed =
        ["libc", "libgcc_s", "ld-linux-x86-64", "libdl", "libpthread", "libm", "librt", "libutil"];
    let needed = BTreeSet::from_iter(needed);
    assert!(needed.contains("libc") && needed.is_subset(&allowed.into()), "{dynamic}");

    let symbols = output("nm", "-D --defined-only --format=just-symbols", &[collector]);
    let is_runtimes = |name: &&str| {
        ["hip", "__hip", "_Z24hip", "roctx", "nccl", "kokkosp_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    let others = Vec::from_iter(symbols.lines().filter(|name| !is_runtimes(name))).join(" ");
    let expected = match collector.file_name().unwrap().to_str().unwrap() {
        "libdagprof_hip.so" => {
            "HSA_AMD_TOOL_PRIORITY OnLoad OnUnload dlsym dagprof_annotate _exit _Exit kill killpg"
        }
        "libdagprof_cuda.so" => "InitializeInjection InitializeInjectionNvtx2 dagprof_annotate",
        "libxpti_rs.so" => "xptiTraceFinish xptiTraceInit",
        _ => "ompt_start_tool",
    };
    assert_eq!(BTreeSet::from_iter(others.split(' ')), expected.split(' ').collect());
}

#[test]
fn collectors_export_only_their_entry_points_and_link_no_runtime() {
    COLLECTORS.map(built).iter().for_each(|collector| assert_keeps_to_itself(collector));
}
