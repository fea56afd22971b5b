//! Packages of a newer Debian, which need its C library. They are unpacked into a folder, and a
//! command sees that folder laid over `/usr`. The system itself is left alone.

use crate::run;
use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

pub const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
/// Experimental is no whole suite, and takes the rest from sid.
const SUITES: [&str; 2] = ["sid", "experimental"];
/// Manuals, and rocBLAS's gigabytes of kernels for other GPUs than the simulated one.
const LEFT_OUT: [&str; 6] = [
    "./usr/share/doc",
    "./usr/share/man",
    "*/rocblas/*gfx1[0-9][0-9][0-9]*",
    "*/rocblas/*gfx8*",
    "*/rocblas/*gfx90[0-9]*",
    "*/rocblas/*gfx9[45]*",
];

/// The mirror that this system's apt uses.
fn mirror() -> Result<String> {
    let mut apt = Command::new("apt-get");
    apt.args(["indextargets", "--no-release-info", "--format", "$(REPO_URI)"]);
    let listed = String::from_utf8(apt.output().context("cannot run apt-get")?.stdout)?;
    let mirror = listed.lines().find(|address| address.ends_with("/debian/"));
    Ok(mirror.context("apt's sources name no mirror of Debian")?.into())
}

/// Unpacks the packages, and all that they depend on.
pub fn unpack(tree: &Path, suite: &str, packages: &str) -> Result<()> {
    let state = tree.join("apt");
    for folder in ["lists/partial", "cache/archives/partial", "nothing"] {
        fs::create_dir_all(state.join(folder))?;
    }
    let mirror = mirror()?;
    let sources = SUITES.map(|suite| format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n"));
    fs::write(state.join("sources.list"), sources.concat())?;
    fs::write(state.join("status"), "")?;
    let apt = || {
        let mut apt = Command::new("apt-get");
        for (option, inside) in [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "nothing"),
            ("Etc::PreferencesParts", "nothing"),
            ("State::Lists", "lists"),
            ("State::Status", "status"),
            ("Cache", "cache"),
        ] {
            apt.arg(format!("-oDir::{option}={}", state.join(inside).display()));
        }
        apt.args(["-qq", "-oAPT::Sandbox::User=root"]).stdout(std::io::stderr());
        apt
    };
    run(apt().args(["update", "--error-on=any"]))?;
    run(apt()
        .args(["install", "--download-only", "--no-install-recommends", "--target-release", suite])
        .args(packages.split(' ')))
    .with_context(|| format!("Debian's {suite} does not give {packages}"))?;

    for entry in fs::read_dir(state.join("cache/archives"))? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            extract(&package, tree)?;
        }
    }
    Ok(fs::remove_dir_all(state)?)
}

fn extract(package: &Path, tree: &Path) -> Result<()> {
    let mut dpkg = Command::new("dpkg-deb")
        .arg("--fsys-tarfile")
        .arg(package)
        .stdout(Stdio::piped())
        .spawn()?;
    let extracted = run(Command::new("tar")
        .args(["--extract", "--no-same-owner", "--directory"])
        .arg(tree)
        .args(LEFT_OUT.map(|pattern| format!("--exclude={pattern}")))
        .stdin(dpkg.stdout.take().context("it was piped")?));
    ensure!(dpkg.wait()?.success(), "cannot read {}", package.display());
    extracted
}

/// Runs `program` with the tree's files in `/usr`, over the system's. It keeps the command's
/// process id.
pub fn command_in(tree: &Path, program: impl AsRef<OsStr>) -> Command {
    // From inside the tree, since a mount option cannot hold every path.
    let script = r#"(cd "$0" && mount -t overlay overlay -o lowerdir=usr:/usr /usr) && exec "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(tree).arg(program);
    command
}
