//! Builds the cases in `cpp-tests` with DPC++, and runs them against the scripted adapter.

use crate::harness::{Finished, Lab, assert_has, built};
use std::ffi::OsString;
use xtask::packages::{DPCPP, GOOGLETEST};
use xtask::{compile, workspace};

#[test]
fn the_cpp_cases_pass() {
    let adapter = built("libmock_ur.so");
    // With DPC++'s own C++ library, which the bridge is linked against.
    let mut cargo = workspace::cargo();
    cargo.env("CXX", DPCPP.path("bin/x86_64-conda-linux-gnu-g++"));
    xtask::run(cargo.args(["build", "--workspace", "--example", "cpp_tests"])).unwrap();
    let (cases, libraries) = (workspace::root().join("cpp-tests/cases"), GOOGLETEST.path("lib"));
    let mut flags = compile::googletest_flags();
    flags.extend(
        [cases.join("model.cpp"), workspace::target_dir().join("debug/examples/libcpp_tests.a")]
            .map(OsString::from),
    );
    flags.extend(["-lgtest", "-lgtest_main", "-Wl,--allow-shlib-undefined"].map(OsString::from));
    flags.extend(
        ["-L", "-Wl,-rpath,"]
            .map(|flag| OsString::from_iter([flag.as_ref(), libraries.as_os_str()])),
    );
    let program = compile::sycl(&DPCPP, &cases.join("node_creation.cpp"), "cases", &flags).unwrap();

    let lab = Lab::new().with("XPTI_TRACE_ENABLE=1 XPTI_FRAMEWORK_DISPATCHER=libxptifw.so UR_ENABLE_LAYERS=UR_LAYER_TRACING");
    let mut command = lab.command(program);
    command
        .env_remove("ONEAPI_DEVICE_SELECTOR")
        .env("UR_ADAPTERS_FORCE_LOAD", adapter)
        .env("XPTI_SUBSCRIBERS", built("libxpti_rs.so"));
    let run = Finished::of(&mut command).succeeded();
    assert_has(&run.stdout, "7 tests from NodeCreation");
    assert_has(&run.stdout, "[  PASSED  ] 13 tests.");
}
