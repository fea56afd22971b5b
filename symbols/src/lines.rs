//! Turns logged return addresses into the user's files and lines.

use crate::debug_files::Module;
use crate::functions::Functions;
use crate::names;
use crate::python::is_installed;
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
    "libhsa-runtime",
    "librocblas",
    "librocfft",
    "librocrand",
    "librocsolver",
    "librocsparse",
    "libhipblas",
    "libhipfft",
    "libhipsolver",
    "libhipsparse",
    "libMIOpen",
    "librccl",
    "libcublas",
    "libcudnn",
    "libcufft",
    "libcurand",
    "libcusolver",
    "libcusparse",
    "libnccl",
    "libcuda",
    "libcupti",
    "libsycl",
    "libur_",
    "libxpti",
    "libomp",
    "libiomp",
    "libtorch",
    "libc10",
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

/// The first caller outside the runtime and its vendor's libraries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    /// Its line.
    pub source: Option<Source>,
    /// Its name, where no frame has a line.
    pub function: Option<Text>,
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
    functions: FxHashMap<Rc<Module>, Functions>,
    /// Files that are gone, or are no longer those that ran.
    pub changed: Vec<Text>,
}

/// Whether it is the host function that nvcc gives a kernel's name, and that calls this stub.
fn is_kernel_of(stub: &str, function: &str) -> bool {
    let name =
        function.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
    stub.contains("__device_stub__Z") && stub.contains(&format!("{}{name}", name.len()))
}

fn is_users(module: &Module) -> bool {
    let name = Path::new(&*module.path).file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| !RUNTIME_LIBRARIES.iter().any(|library| name.starts_with(library)))
        && !is_installed(&module.path)
}

impl Symbolizer {
    /// The frames in the user's code, innermost first. Code that the compiler made up has line 0.
    /// If none has a line, a last one without a file names the first caller that has a name.
    pub fn user_frames(&mut self, stack: &[Address]) -> Vec<Frame> {
        let mut frames = self.frames_with_files(stack);
        if frames.iter().all(|frame| frame.source.line == 0) {
            let function = stack.iter().find_map(|address| self.function_at(address));
            let source = Source { file: Text::default(), line: 0 };
            frames.extend(function.is_some().then_some(Frame { function, source }));
        }
        frames
    }

    fn function_at(&mut self, (module, return_address): &Address) -> Option<String> {
        // Only a file of the user's that has not changed is among these.
        self.files.get(module).filter(|file| !matches!(file, DebugInformation::FileHasChanged))?;
        let read = || module.debug_file().and_then(|path| Functions::of(&path)).unwrap_or_default();
        let functions = self.functions.entry(module.clone()).or_insert_with(read);
        let name = functions.around(return_address.checked_sub(1)?)?;
        // These are the compiler's, and the runtime's where it is linked statically.
        let is_made_up = name.contains("__device_stub_")
            || ["_start", "cuda", "__cuda", "libcudart_"].iter().any(|own| name.starts_with(own));
        (!is_made_up).then(|| names::short(name))
    }

    fn frames_with_files(&mut self, stack: &[Address]) -> Vec<Frame> {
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
        if !is_users(module) {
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
