//! `dagprof doctor`.

use crate::harness::{Finished, Lab, assert_has, built, library};
use crate::later_rocr::later_rocr;
use xtask::packages::{DPCPP, HIP, OPENMP_FOLDER};
use xtask::rocm::Rocm;

fn doctor(variables: &str) -> Finished {
    let roots = [
        ("ROCM_PATH", HIP.path("").into()),
        ("CMPLR_ROOT", DPCPP.path("").into()),
        ("CONDA_PREFIX", OPENMP_FOLDER.into()),
    ];
    Lab::on(Rocm::Pinned).with_all(roots).with(variables).dagprof("doctor")
}

#[test]
fn the_doctor_names_the_runtimes_and_checks_itself_on_a_gpu() {
    let said = doctor("").succeeded().stdout;
    for part in [
        "HIP               6.3.42134",
        "ROCr              1.14.0, ",
        "SYCL              8.0.0, ",
        "Unified Runtime   0.12.0, ",
        "/libomp.so",
        "Self-check        passed on gfx90a: 10 launches of 3 nodes",
        "Nothing was found that would stop tracing.",
    ] {
        assert_has(&said, part);
    }
}

#[test]
fn the_doctor_says_what_would_stop_tracing() {
    let run = doctor("OMP_TOOL=disabled HIP_VISIBLE_DEVICES=9 DAGPROF_OUTPUT=/proc/trace");
    assert_eq!(run.status.code(), Some(1));
    for part in ["OMP_TOOL=disabled", "The self-check failed", "No trace can be written in /proc"] {
        assert_has(&run.stdout, part);
    }
}

/// With no variable, compiler or cache of the loader's to lead it to a runtime.
fn without_hints(rocm: Rocm, preload: &str) -> Finished {
    let script = "mount --bind /dev/null /etc/ld.so.cache && exec env -i PATH=/nowhere \"$@\"";
    let lab = Lab::on(rocm);
    let mut command = lab.command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]);
    command.arg(format!("LD_LIBRARY_PATH={}", built("").display()));
    Finished::of(command.arg(format!("LD_PRELOAD={preload}")).arg(built("dagprof")).arg("doctor"))
}

#[test]
fn it_finds_the_systems_hip_without_the_loaders_cache() {
    let said = without_hints(Rocm::Debian7, "libsim_gpu.so").succeeded().stdout;
    for part in ["HIP               7.", "ROCr              1.", "Self-check        passed"] {
        assert_has(&said, part);
    }
}

#[test]
fn it_does_not_vouch_for_a_runtime_that_it_has_not_found() {
    let with_gpu = without_hints(Rocm::Pinned, "libsim_gpu.so");
    assert_eq!(with_gpu.status.code(), Some(1));
    assert_has(&with_gpu.stdout, "This machine has an AMD GPU, but no HIP was found.");
}

fn check(lab: Lab, preload: &str) -> Finished {
    let mut command = lab.command("env");
    command.env("ROCM_PATH", lab.rocm.library("..")).env("SIM_GPU_RECORD", "/dev/null");
    command.arg(format!("LD_PRELOAD=libsim_gpu.so:{preload}")).arg(built("dagprof"));
    Finished::of(command.args(["doctor", "--check"]))
}

#[test]
fn the_check_passes_on_each_gpu_and_gives_a_block_to_paste() {
    let said =
        check(Lab::new().with("SIM_GPU_KERNEL_NS=3000 GPU_MAX_HW_QUEUES=4"), "").succeeded().stdout;
    for gpu in [0, 1] {
        assert_has(
            &said,
            &format!("GPU {gpu} passed on gfx90a: equal results, and 40300 of 40300"),
        );
    }
    assert_has(&said, "dispatches of kernels, fills and copies");
    assert_has(&said, "Variable          GPU_MAX_HW_QUEUES=4\n");
    assert!(said.contains("```text\ndagprof ") && said.ends_with("tracing.\n```\n"), "{said}");
}

#[test]
fn the_check_fails_where_tracing_changes_a_result_or_misses_dispatches() {
    let twin = library("check_twin.hip", "check_twin", &[]);
    for (preload, reason) in
        [(twin, "results differ"), (later_rocr(), "address of a queue's doorbell")]
    {
        let lab = Lab::new().with("LATER=doorbell SIM_GPU_KERNEL_NS=100");
        let run = check(lab, &preload.to_string_lossy());
        assert_eq!(run.status.code(), Some(1), "{run:?}");
        assert_has(&run.stdout, "GPU 1 FAILED");
        assert_has(&run.stdout, reason);
    }
}
