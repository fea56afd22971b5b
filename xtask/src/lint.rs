//! The formatters, linters and type checker, for each language in the checkout.

use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use xtask::packages::{
    CLANG, CLANG_TIDY, DEBIAN_ROCM_6, DEBIAN_ROCM_7, DPCPP, LINTERS, OPENMP_FOLDER, with_node,
};
use xtask::{compile, workspace};

/// Each library's folder, with the sets of its modules that must not know each other.
const LIBRARIES: &[(&str, &[&[&str]])] = &[
    ("archive", &[]),
    ("code-object", &[]),
    ("collector", &[]),
    ("cuda-backend", &[]),
    ("export", &[]),
    (
        "graph-model",
        &[
            &["analysis", "builder", "import"],
            &["import::cuda", "import::hip", "import::openmp", "import::sycl"],
        ],
    ),
    ("hip-backend", &[&["graphs", "record", "rocr"]]),
    ("report", &[]),
    ("rocprof-import", &[&["json", "rocpd"]]),
    ("symbols", &[]),
    ("trace-log", &[]),
];

pub fn rust() -> Result<()> {
    for (folder, apart) in LIBRARIES {
        xtask::circles::check(&workspace::root().join(folder).join("src/lib.rs"), apart)?;
    }
    xtask::run(workspace::cargo().args(["fmt", "--all", "--check"]))?;
    xtask::run(workspace::cargo().args([
        "clippy",
        "--workspace",
        "--all-targets",
        "--",
        "-D",
        "warnings",
    ]))
}

pub fn other_languages() -> Result<()> {
    eprintln!("Linting shell, Python, JavaScript and C++");
    let tool = |path: PathBuf| {
        let mut command = Command::new(path);
        command.current_dir(workspace::root());
        command
    };
    xtask::run(tool(LINTERS.path("bin/shellcheck")).arg(".ci/run"))?;
    let python = sources("py")?;
    xtask::run(tool(LINTERS.path("bin/ruff")).args(["check", "--no-cache"]).args(&python))?;
    xtask::run(
        tool(LINTERS.path("bin/ruff")).args(["format", "--check", "--no-cache"]).args(python),
    )?;
    xtask::run(tool(LINTERS.path("bin/mypy")).args([
        "--strict",
        "--ignore-missing-imports",
        "--cache-dir=/dev/null",
        "xtask/install_micromamba.py",
        "python/dagprof",
    ]))?;

    xtask::run(
        tool(LINTERS.path("bin/biome"))
            .args(["ci", "--error-on-warnings", "report/page"])
            .args(sources("js")?),
    )?;
    xtask::run(
        with_node(LINTERS.path("lib/node_modules/typescript/bin/tsc"))?
            .arg("--project")
            .arg(workspace::root().join("report/page")),
    )?;

    let (hip, sycl, openmp) = (sources("hip")?, sources("cpp")?, sources("cc")?);
    let kokkos = sources("cxx")?;
    let (cuda, cuda_headers) =
        (sources("cu")?, format!("-isystem{}", compile::cuda_include_folder().display()));
    xtask::run(tool(CLANG.path("bin/clang-format")).args(["--dry-run", "--Werror"]).args(
        [&hip[..], &sycl, &openmp, &cuda, &kokkos, &sources("h")?, &sources("cuh")?].concat(),
    ))?;
    xtask::run(tool(CLANG_TIDY.path("bin/clang-tidy")).arg("--quiet").args(openmp).args([
        "--",
        "-std=c++17",
        "-fopenmp",
        "-Isim-gpu/include",
        "-Ixtask/bench",
        &cuda_headers,
        "-idirafter/usr/include",
        "-idirafter/usr/include/x86_64-linux-gnu",
        &format!("-idirafter{OPENMP_FOLDER}/lib/clang/19/include"),
    ]))?;
    xtask::run(tool(CLANG_TIDY.path("bin/clang-tidy")).arg("--quiet").args(kokkos).args([
        "--",
        "-std=c++20",
        "-fopenmp",
        &format!("-idirafter{OPENMP_FOLDER}/lib/clang/19/include"),
        &format!("-isystem{}", DEBIAN_ROCM_7.path("usr/include/kokkos").display()),
    ]))?;
    xtask::run(
        tool(CLANG_TIDY.path("bin/clang-tidy"))
            .arg("--quiet")
            .args(cuda)
            .args([
                "--",
                "-std=c++17",
                "--cuda-host-only",
                "-nocudainc",
                "-nocudalib",
                &cuda_headers,
            ])
            .args(["-include", "xtask/cuda_builtins.h"]),
    )?;
    xtask::run(
        tool(CLANG_TIDY.path("bin/clang-tidy"))
            .arg("--quiet")
            .args(hip)
            // HIP 6's headers use a macro that Clang has since dropped.
            .args(["--", "--cuda-host-only", "-D__AMDGCN_WAVEFRONT_SIZE=64"])
            .args(compile::hip_flags("gfx90a", &CLANG_TIDY.path("lib/clang/22")))
            // For rocBLAS and RCCL.
            .args(
                [DEBIAN_ROCM_6, DEBIAN_ROCM_7]
                    .map(|tree| format!("-idirafter{}", tree.path("usr/include").display())),
            ),
    )?;
    xtask::run(
        tool(CLANG_TIDY.path("bin/clang-tidy"))
            .arg("--quiet")
            .args(sycl)
            .args(["--", "-std=c++17", "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING"])
            // The headers call their own deprecated functions.
            .args(["-Wno-deprecated-declarations", "-isystem"])
            .arg(DPCPP.path("include"))
            .arg("-Isim-gpu/include")
            .args(compile::googletest_flags()),
    )
}

fn sources(extension: &str) -> Result<Vec<PathBuf>> {
    fn visit(folder: &Path, extension: &str, found: &mut Vec<PathBuf>) -> Result<()> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.is_dir() {
                visit(&path, extension, found)?;
            } else if path.extension().is_some_and(|own| own == extension) {
                found.push(path);
            }
        }
        Ok(())
    }
    let mut found = Vec::new();
    for folder in ["cpp-tests", "examples", "python", "sim-gpu", "tests", "xtask"] {
        visit(&workspace::root().join(folder), extension, &mut found)?;
    }
    Ok(found)
}
