//! Questions to the dynamic loader.

use collector::loaded;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

pub type Handle = *mut c_void;

/// The address of the `dlsym` that ours hides.
pub fn real_dlsym() -> usize {
    static FOUND: AtomicUsize = AtomicUsize::new(0);
    if FOUND.load(Ordering::Relaxed) == 0 {
        // SAFETY: both names are C strings. Every x86-64 glibc has this version.
        let found =
            unsafe { libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr()) };
        FOUND.store(found as usize, Ordering::Relaxed);
    }
    FOUND.load(Ordering::Relaxed)
}

/// Leaves the error for `dlerror` if there is no such symbol.
///
/// # Safety
/// `handle` is one that `dlsym` takes.
pub unsafe fn look_up(handle: Handle, symbol: &CStr) -> usize {
    type Dlsym = unsafe extern "C" fn(Handle, *const c_char) -> usize;
    // SAFETY: that is the function's type, and the handle is the caller's promise.
    let found =
        unsafe { std::mem::transmute::<usize, Dlsym>(real_dlsym())(handle, symbol.as_ptr()) };
    // No tail call: RTLD_NEXT is relative to the return address.
    std::hint::black_box(found)
}

/// A definition outside this library, leaving no error behind.
///
/// # Safety
/// `handle` is one that `dlsym` takes.
unsafe fn find(handle: Handle, symbol: &CStr) -> Option<usize> {
    // SAFETY: the caller's promise; `dlerror` has no precondition.
    let found = unsafe {
        let found = look_up(handle, symbol);
        libc::dlerror();
        found
    };
    (found != 0 && !is_ours(found)).then_some(found)
}

/// The definition that the program would get from the global scope without us.
pub fn find_global(symbol: &CStr) -> Option<usize> {
    // SAFETY: RTLD_NEXT is a valid handle.
    unsafe { find(libc::RTLD_NEXT, symbol) }
}

pub fn is_ours(address: usize) -> bool {
    Object::around(is_ours as *const () as usize).is_some_and(|own| own.range.contains(&address))
}

/// A loaded program or library.
#[derive(Clone, PartialEq)]
pub struct Object {
    pub range: Range<usize>,
    /// Its place in the order of loading.
    pub place: usize,
    name: CString,
}

impl Object {
    pub fn all() -> Vec<Self> {
        let mut objects = Vec::new();
        loaded::visit_until(|info| {
            let range = loaded::extent(info).unwrap_or(0..0);
            let name = CString::new(loaded::name(info)).unwrap_or_default();
            objects.push(Self { range, place: objects.len(), name });
            false
        });
        objects
    }

    pub fn around(address: usize) -> Option<Self> {
        Self::all().into_iter().find(|object| object.range.contains(&address))
    }

    /// A definition in this object or in those that it needs.
    pub fn find(&self, symbol: &CStr) -> Option<usize> {
        // SAFETY: the handle is open.
        self.while_open(|handle| unsafe { find(handle, symbol) })?
    }

    pub fn while_open<R>(&self, work: impl FnOnce(Handle) -> R) -> Option<R> {
        let handle = self.open()?;
        let result = work(handle);
        // SAFETY: the handle was opened above, and is not used again.
        unsafe { libc::dlclose(handle) };
        Some(result)
    }

    /// Keeps the object loaded, since we hold addresses inside it.
    pub fn pin(&self) {
        self.open();
    }

    fn open(&self) -> Option<Handle> {
        // SAFETY: the name is a C string, and RTLD_NOLOAD runs none of the object's code.
        unsafe {
            let handle = libc::dlopen(self.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            libc::dlerror();
            (!handle.is_null()).then_some(handle)
        }
    }
}
