//! The CPython in this process, if there is one, and where its version keeps what.

use crate::{c_bytes, loaded};
use std::ffi::{CStr, c_char, c_int};
use std::ops::Range;
use std::sync::OnceLock;

/// The address of one of Python's objects or structures.
pub type Object = usize;

/// Offsets into CPython's structures. Within a minor version they never change.
pub struct Layout {
    /// The pointers that lead from a thread's state to its innermost frame.
    pub current_frame: &'static [usize],
    // In a frame.
    pub previous: usize,
    pub code: usize,
    pub instruction: usize,
    pub first_local: usize,
    // In a code object. Without `instructions`, a frame has its instruction's number, not its address.
    pub instructions: Option<usize>,
    pub file: usize,
    pub name: usize,
    /// Where a string's characters begin: if they are ASCII, and if not.
    pub characters: [usize; 2],
}

const FIRST_MINOR_VERSION: usize = 10;
#[rustfmt::skip]
const LAYOUTS: [Layout; 5] = [
    Layout { current_frame: &[24], previous: 24, code: 32, instruction: 96, first_local: 352,
        instructions: None, file: 104, name: 112, characters: [48, 72] },
    Layout { current_frame: &[56, 8], previous: 48, code: 32, instruction: 56, first_local: 72,
        instructions: Some(184), file: 112, name: 128, characters: [48, 72] },
    Layout { current_frame: &[56, 0], previous: 8, code: 0, instruction: 56, first_local: 72,
        instructions: Some(192), file: 112, name: 128, characters: [40, 56] },
    Layout { current_frame: &[72], previous: 8, code: 0, instruction: 56, first_local: 72,
        instructions: Some(200), file: 112, name: 128, characters: [40, 56] },
    Layout { current_frame: &[72], previous: 8, code: 0, instruction: 56, first_local: 80,
        instructions: Some(208), file: 112, name: 128, characters: [40, 56] },
];

/// # Safety
/// A `T` lies at this offset from the address.
#[inline]
pub unsafe fn field<T: Copy>(address: Object, offset: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { *((address + offset) as *const T) }
}

/// # Safety
/// The object is alive.
pub unsafe fn type_of(object: Object) -> Object {
    // SAFETY: the caller's promise. Its type follows its count of references.
    unsafe { field(object, size_of::<usize>()) }
}

/// A function or an object from a library's handle, leaving no error behind.
///
/// # Safety
/// `T` is its type, which is as wide as an address and cannot be null.
pub unsafe fn look_up<T>(library: *mut libc::c_void, name: &CStr) -> Option<T> {
    // SAFETY: the caller's promise.
    unsafe {
        let found = libc::dlsym(library, name.as_ptr());
        libc::dlerror();
        (!found.is_null()).then(|| std::mem::transmute_copy(&found))
    }
}

macro_rules! functions {
    ($($name:ident: fn($($kind:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Functions { $(pub $name: unsafe extern "C-unwind" fn($($kind),*) $(-> $result)?),* }

        impl Functions {
            fn find() -> Option<Self> {
                let name = |name: &'static str| CStr::from_bytes_with_nul(name.as_bytes()).ok();
                // SAFETY: these are their types in every version.
                unsafe {
                    Some(Self { $($name: look_up(libc::RTLD_DEFAULT, name(concat!(stringify!($name), "\0"))?)?),* })
                }
            }
        }
    };
}

functions! {
    Py_GetVersion: fn() -> *const c_char;
    Py_IsInitialized: fn() -> c_int;
    PyGILState_GetThisThreadState: fn() -> Object;
    PyCode_Addr2Line: fn(Object, c_int) -> c_int;
    // The rest take or need the GIL.
    PyGILState_Ensure: fn() -> c_int;
    PyGILState_Release: fn(c_int);
    PyErr_Fetch: fn(*mut Object, *mut Object, *mut Object);
    PyErr_Restore: fn(Object, Object, Object);
    PyErr_Clear: fn();
    PyObject_GenericGetDict: fn(Object, usize) -> Object;
    PyDict_GetItemString: fn(Object, *const c_char) -> Object;
    PyDict_Next: fn(Object, *mut isize, *mut Object, *mut Object) -> c_int;
    Py_DecRef: fn(Object);
}

pub struct Interpreter {
    pub call: Functions,
    /// Or else the version, whose frames cannot be read.
    pub layout: Result<&'static Layout, String>,
    pub code_type: Object,
    /// Where its own machine code is.
    pub machine_code: Range<usize>,
}

static FOUND: OnceLock<Interpreter> = OnceLock::new();

#[inline]
pub fn get() -> Option<&'static Interpreter> {
    FOUND.get()
}

fn find() -> Option<Interpreter> {
    let call = Functions::find()?;
    // SAFETY: the version is a static text, which is there before Python starts. Both names are
    // those of objects.
    let (version, code_type, has_usual_header) = unsafe {
        let [code_type, type_type] = [c"PyCode_Type", c"PyType_Type"]
            .map(|name| look_up::<Object>(libc::RTLD_DEFAULT, name));
        let version = String::from_utf8_lossy(c_bytes((call.Py_GetVersion)()));
        // A build without the GIL, or one that traces references, starts its objects otherwise.
        (version, code_type?, type_of(code_type?) == type_type?)
    };
    let version = version.split(' ').next()?;
    let layout = || {
        let (minor, micro) = version.strip_prefix("3.")?.split_once('.')?;
        // Before a release, the layout still changes.
        micro.trim_end_matches('+').parse::<u32>().ok().filter(|_| has_usual_header)?;
        LAYOUTS.get(minor.parse::<usize>().ok()?.checked_sub(FIRST_MINOR_VERSION)?)
    };
    let machine_code = loaded::around(call.PyCode_Addr2Line as usize)?.range;
    Some(Interpreter {
        layout: layout().ok_or_else(|| version.into()),
        call,
        code_type,
        machine_code,
    })
}

/// At load, so that no later call has to wait for the loader.
#[used]
#[unsafe(link_section = ".init_array")]
static FIND_AT_LOAD: extern "C" fn() = {
    extern "C" fn find_at_load() {
        if let Some(interpreter) = find() {
            FOUND.get_or_init(|| interpreter);
        }
    }
    find_at_load
};
