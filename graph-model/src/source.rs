//! Turns logged return addresses into the user's files and lines.

use crate::Text;
use rustc_hash::FxHashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A frame in one of these is never the user's, whatever debug information is installed.
const RUNTIME_LIBRARIES: &[&str] = &[
    "libc.so",
    "libc-",
    "ld-linux",
    "libpthread",
    "libstdc++",
    "libffi",
    "libamdhip64",
    "libsycl",
    "libur_",
    "libxpti",
    "libomp",
    "libiomp",
    "libpython",
    "python",
    "_ctypes",
];
const RUNTIME_HEADERS: &[&str] =
    &["/hip/amd_detail/", "/hip/hip_runtime", "/hip/hip_ext.h", "/include/sycl/", "/include/c++/"];
const MAX_FRAMES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Source {
    pub file: Text,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub function: Option<String>,
    pub source: Source,
}

/// A file as it was when the program ran.
pub struct Module {
    pub size: u64,
    pub modified_unix_ns: u64,
}

#[derive(Default)]
pub struct Symbolizer {
    modules: FxHashMap<Text, Module>,
    loaders: FxHashMap<Text, Option<addr2line::Loader>>,
    /// Files that are gone, or are no longer those that ran.
    pub changed: Vec<Text>,
}

impl Symbolizer {
    pub fn expect(&mut self, path: Text, module: Module) {
        self.modules.insert(path, module);
    }

    /// The frames in the user's code, innermost first. Code that the compiler made up has line 0.
    pub fn user_frames(&mut self, stack: impl Iterator<Item = (Text, u64)>) -> Vec<Frame> {
        stack
            .flat_map(|(path, offset)| self.frames_at(path, offset).unwrap_or_default())
            .take(MAX_FRAMES)
            .collect()
    }

    /// With those of inlined functions.
    fn frames_at(&mut self, path: Text, return_address: u64) -> Option<Vec<Frame>> {
        let name = Path::new(&*path).file_name()?.to_str()?;
        if RUNTIME_LIBRARIES.iter().any(|library| name.starts_with(library)) {
            return None;
        }
        let module = self.modules.get(&path)?;
        let loader = self.loaders.entry(path).or_insert_with_key(|path| {
            let is_same = |file: std::fs::Metadata| {
                let modified = (file.mtime() as u64)
                    .wrapping_mul(1_000_000_000)
                    .wrapping_add(file.mtime_nsec() as u64);
                file.is_file() && (file.len(), modified) == (module.size, module.modified_unix_ns)
            };
            if !std::fs::metadata(&**path).is_ok_and(is_same) {
                self.changed.push(path.clone());
                return None;
            }
            addr2line::Loader::new(&**path).ok()
        });
        let mut inlined = loader.as_ref()?.find_frames(return_address.checked_sub(1)?).ok()?;
        let frames = std::iter::from_fn(|| inlined.next().ok()?).filter_map(|frame| {
            let function =
                frame.function.and_then(|name| Some(crate::names::short(&name.raw_name().ok()?)));
            let location = frame.location?;
            let source = Source { file: location.file?.into(), line: location.line.unwrap_or(0) };
            // The compiler's stub for `<<<>>>` has the line of the kernel, not of its launch.
            let is_stub = function.as_ref().is_some_and(|name| name.contains("__device_stub__"));
            let is_header = RUNTIME_HEADERS.iter().any(|header| source.file.contains(header));
            (!is_stub && !is_header).then_some(Frame { function, source })
        });
        Some(frames.collect())
    }
}
