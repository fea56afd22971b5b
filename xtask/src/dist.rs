//! A tarball that runs from any folder, and a wheel. Both need glibc 2.28 or later.

use crate::packages::{self, CLANG, MATURIN};
use crate::{run, workspace};
use anyhow::Result;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

const NAME: &str = concat!("dagprof-", env!("CARGO_PKG_VERSION"), "-x86_64-linux");

const WHEEL: &str =
    concat!("dagprof-", env!("CARGO_PKG_VERSION"), "-py3-none-manylinux_2_28_x86_64.whl");

const PARTS: [&str; 6] = [
    "bin/dagprof",
    "bin/hrr-playback",
    "lib/dagprof/libdagprof_cuda.so",
    "lib/dagprof/libdagprof_hip.so",
    "lib/dagprof/libdagprof_ompt.so",
    "lib/dagprof/libxpti_rs.so",
];

/// With a Clang that compiles and links against its own copy of glibc 2.28.
fn compile(mut builder: Command, folder: &Path, cargo_flags: &[String]) -> Result<()> {
    packages::install(&[&CLANG, &MATURIN])?;
    // As the `cc` that rustc links with. Naming a linker would have Cargo compile every crate anew.
    let (clang, tools) = (CLANG.path("bin/clang"), tempfile::tempdir()?);
    std::os::unix::fs::symlink(&clang, tools.path().join("cc"))?;
    builder.env("PATH", packages::path_starting_at(tools.path().into())?).env("CC", clang);
    run(builder
        .args(["build", "--release", "--locked", "--target-dir"])
        .arg(folder)
        .args(cargo_flags))
}

/// Follows `build`, whose collectors it takes. Returns the wheel's path in `folder`.
pub fn build_wheel(folder: &Path, cargo_flags: &[String]) -> Result<PathBuf> {
    let mut maturin = workspace::builder(MATURIN.path("bin/maturin"));
    maturin.env("DAGPROF_PREBUILT_COLLECTORS", folder.join("release"));
    let flags = [
        cargo_flags,
        &["--compatibility=manylinux_2_28".into(), format!("--out={}", folder.display())],
    ]
    .concat();
    compile(maturin, folder, &flags).map(|()| folder.join(WHEEL))
}

/// Builds in `folder`, and returns the tarball's path there.
pub fn build(folder: &Path, cargo_flags: &[String]) -> Result<PathBuf> {
    compile(workspace::cargo(), folder, cargo_flags)?;
    let tree = folder.join(NAME);
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    let place = |inside: &str| -> Result<PathBuf> {
        let path = tree.join(inside);
        fs::create_dir_all(path.parent().unwrap_or(&tree))?;
        Ok(path)
    };
    for inside in PARTS {
        let path = place(inside)?;
        fs::copy(folder.join("release").join(path.file_name().unwrap_or_default()), path)?;
    }

    let dagprof = || Command::new(tree.join("bin/dagprof"));
    run(dagprof().arg("man").arg(tree.join("share/man/man1")))?;
    for (program, flag) in [("dagprof", None), ("hrr-playback", Some("--playback"))] {
        for (shell, inside) in [
            ("bash", format!("share/bash-completion/completions/{program}")),
            ("zsh", format!("share/zsh/site-functions/_{program}")),
            ("fish", format!("share/fish/vendor_completions.d/{program}.fish")),
        ] {
            run(dagprof()
                .args(["completions", shell])
                .args(flag)
                .stdout(File::create(place(&inside)?)?))?;
        }
    }
    let manual = tree.join("share/doc/dagprof");
    fs::create_dir_all(&manual)?;
    let mut copy = Command::new("cp");
    run(copy
        .current_dir(workspace::root())
        .args(["-r", "README.md", "CONTRIBUTING.md", "LICENSE", "docs"])
        .arg(manual))?;

    let tarball = folder.join(format!("{NAME}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.current_dir(folder).args(["--owner=0", "--group=0", "--sort=name", "-czf"]);
    run(tar.arg(&tarball).arg(NAME)).map(|()| tarball)
}
