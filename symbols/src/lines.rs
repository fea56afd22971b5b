//! Turns logged return addresses into the user's files and lines.

use crate::debug_files::Module;
use crate::names;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::rc::Rc;

/// A frame in one of these is never the user's, whatever debug information is installed.
const RUNTIME_LIBRARIES: &[&str] = &[
    "libc.so",
    "libc-",
    "ld-linux",
    "libpthread",
    "libstdc++",
    "libffi",
    "libamdhip64",
    "libcuda",
    "libcupti",
    "libsycl",
    "libur_",
    "libxpti",
    "libomp",
    "libiomp",
    "libpython",
    "python",
    "_ctypes",
];
const RUNTIME_HEADERS: &[&str] = &[
    "/hip/amd_detail/",
    "/hip/hip_runtime",
    "/hip/hip_ext.h",
    "/cuda_runtime.h",
    "/include/crt/",
    "/include/sycl/",
    "/include/c++/",
];
const MAX_FRAMES: usize = 8;

/// A name from the traced program, shared by all that carries it.
pub type Text = std::sync::Arc<str>;

/// A place in the user's code.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Source {
    /// The path that the compiler was given.
    pub file: Text,
    /// Counted from 1.
    pub line: u32,
}

/// One call in a stack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// The function that made the call, in its [short](names::short) form.
    pub function: Option<String>,
    /// Where it made it.
    pub source: Source,
}

/// A return address, as an offset into a file.
pub type Address = (Rc<Module>, u64);

enum DebugInformation {
    Found(Box<addr2line::Loader>),
    Absent,
    FileHasChanged,
}

#[derive(Default)]
pub struct Symbolizer {
    files: FxHashMap<Rc<Module>, DebugInformation>,
    /// Files that are gone, or are no longer those that ran.
    pub changed: Vec<Text>,
}

/// Whether it is the host function that nvcc gives a kernel's name, and that calls this stub.
fn is_kernel_of(stub: &str, function: &str) -> bool {
    let name =
        function.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    stub.contains("__device_stub__Z") && stub.contains(&format!("{}{name}", name.len()))
}

impl Symbolizer {
    /// The frames in the user's code, innermost first. Code that the compiler made up has line 0.
    pub fn user_frames(&mut self, stack: &[Address]) -> Vec<Frame> {
        let frames = stack.iter().flat_map(|address| self.frames_at(address).unwrap_or_default());
        let mut stub = String::new();
        let is_users = |frame: &Frame| {
            let name = frame.function.as_deref().unwrap_or_default();
            // The compiler's stub for `<<<>>>` has the line of the kernel, not of its launch.
            if name.contains("__device_stub_") {
                stub += name;
                return false;
            }
            !is_kernel_of(&std::mem::take(&mut stub), name)
        };
        frames.filter(is_users).take(MAX_FRAMES).collect()
    }

    /// Whether a lookup has found that one of its files has changed.
    pub fn lacks_file_of(&self, stack: &[Address]) -> bool {
        let mut files = stack.iter().filter_map(|(module, _)| self.files.get(module));
        files.any(|file| matches!(file, DebugInformation::FileHasChanged))
    }

    /// With those of inlined functions.
    fn frames_at(&mut self, (module, return_address): &Address) -> Option<Vec<Frame>> {
        let name = Path::new(&*module.path).file_name()?.to_str()?;
        if RUNTIME_LIBRARIES.iter().any(|library| name.starts_with(library)) {
            return None;
        }
        let open = || match module.debug_file().map(addr2line::Loader::new) {
            Some(Ok(loader)) => DebugInformation::Found(loader.into()),
            Some(Err(_)) => DebugInformation::Absent,
            None => {
                self.changed.push(module.path.clone());
                DebugInformation::FileHasChanged
            }
        };
        let DebugInformation::Found(loader) = self.files.entry(module.clone()).or_insert_with(open)
        else {
            return None;
        };
        let mut inlined = loader.find_frames(return_address.checked_sub(1)?).ok()?;
        let frames = std::iter::from_fn(|| inlined.next().ok()?).filter_map(|frame| {
            let function =
                frame.function.and_then(|name| Some(names::short(&name.raw_name().ok()?)));
            let location = frame.location?;
            let source = Source { file: location.file?.into(), line: location.line.unwrap_or(0) };
            let is_header = RUNTIME_HEADERS.iter().any(|header| source.file.contains(header));
            (!is_header).then_some(Frame { function, source })
        });
        Some(frames.collect())
    }
}
