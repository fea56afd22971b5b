//! Finds runtimes without loading them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each has its runtime in `../lib`, where its programs find it too.
const COMPILERS: [&str; 4] = ["hipcc", "icpx", "amdclang++", "clang++"];

/// Where the loader looks last, whether or not it has a cache.
const SYSTEM_FOLDERS: [&str; 6] = [
    "/lib/x86_64-linux-gnu",
    "/usr/lib/x86_64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
];

pub struct Library {
    /// With its links followed, so that its name ends in its whole version.
    pub path: PathBuf,
}

impl Library {
    pub fn version(&self) -> Option<&str> {
        self.path.file_name()?.to_str()?.split_once(".so.").map(|(_, version)| version)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    pub fn mentions(&self, symbol: &str) -> bool {
        let bytes = std::fs::read(&self.path).unwrap_or_default();
        bytes.windows(symbol.len()).any(|part| part == symbol.as_bytes())
    }
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

pub struct SearchPath(Vec<PathBuf>);

impl SearchPath {
    pub fn of_this_machine() -> Self {
        let listed = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut folders = Vec::from_iter(env::split_paths(&listed));
        let rocm = PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        let named = ["CMPLR_ROOT", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
        let beside =
            |compiler| Some(on_path(compiler)?.canonicalize().ok()?.ancestors().nth(2)?.into());
        let roots = [rocm.clone(), rocm.join("llvm")].into_iter().chain(named.map(PathBuf::from));
        folders.extend(
            roots.chain(COMPILERS.into_iter().filter_map(beside)).map(|root| root.join("lib")),
        );

        let cache = Command::new("/sbin/ldconfig").arg("-p").output().map(|output| output.stdout);
        for line in String::from_utf8_lossy(&cache.unwrap_or_default()).lines() {
            let path = line.split_once(" => ").filter(|(name, _)| name.contains("x86-64"));
            let folder = path.and_then(|(_, path)| Path::new(path).parent());
            folders.extend(
                folder.filter(|new| !folders.iter().any(|known| known == new)).map(Into::into),
            );
        }
        folders.extend(SYSTEM_FOLDERS.map(PathBuf::from));
        Self(folders)
    }

    pub fn starting_at(&self, folder: &Path) -> Self {
        Self([&[folder.into()], &self.0[..]].concat())
    }

    /// `name` is without `.so` and any version.
    pub fn find(&self, name: &str) -> Option<Library> {
        self.0.iter().find_map(|folder| {
            let is_named_so = |path: &PathBuf| {
                let rest = path
                    .file_name()
                    .and_then(|file| file.to_str()?.strip_prefix(name)?.strip_prefix(".so"));
                rest.is_some_and(|rest| !rest.ends_with(".py"))
            };
            let paths = folder.read_dir().ok()?.flatten().map(|entry| entry.path());
            Some(Library { path: paths.filter(is_named_so).min()?.canonicalize().ok()? })
        })
    }
}
