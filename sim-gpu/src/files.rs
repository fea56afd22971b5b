//! The C library calls through which ROCr reaches the driver. Each passes on what is not for it.
//! `open` and `ioctl` are variadic in C; on x86-64 the extra argument arrives as a fixed one does.

use crate::{driver, topology};
use libc::{DIR, FILE, c_char, c_int, c_ulong, c_void};
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

/// Calls the C library's function of this name.
macro_rules! next {
    ($name:literal, fn($($value:ident: $kind:ty),*) -> $result:ty) => {{
        static NEXT: OnceLock<usize> = OnceLock::new();
        let address = *NEXT.get_or_init(|| libc::dlsym(libc::RTLD_NEXT, $name.as_ptr()) as usize);
        std::mem::transmute::<usize, unsafe extern "C" fn($($kind),*) -> $result>(address)($($value),*)
    }};
}

/// # Safety
/// `path` is null or a C string that outlives the result.
unsafe fn bytes<'a>(path: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if path.is_null() { b"" } else { unsafe { CStr::from_ptr(path) }.to_bytes() }
}

fn redirected(path: &[u8]) -> Option<CString> {
    let driver = path.strip_prefix(b"/sys/devices/virtual").or(path.strip_prefix(b"/sys/class"))?;
    let inside = driver.strip_prefix(b"/kfd/kfd/topology")?;
    CString::new([topology::folder().as_os_str().as_bytes(), inside].concat()).ok()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the arguments are those of the C library's function.
    unsafe {
        let ours = redirected(bytes(path));
        let path = ours.as_deref().map_or(path, CStr::as_ptr);
        match bytes(path) {
            b"/dev/kfd" | b"/dev/dri/renderD128" | b"/dev/dri/renderD129" => driver::open_device(),
            _ => next!(c"open", fn(path: *const c_char, flags: c_int, mode: c_int) -> c_int),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn open64(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: on this platform the two functions are one.
    unsafe { open(path, flags, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: the arguments are those of the C library's function.
    unsafe {
        let ours = redirected(bytes(path));
        let path = ours.as_deref().map_or(path, CStr::as_ptr);
        next!(c"fopen", fn(path: *const c_char, mode: *const c_char) -> *mut FILE)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn fopen64(path: *const c_char, mode: *const c_char) -> *mut FILE {
    // SAFETY: on this platform the two functions are one.
    unsafe { fopen(path, mode) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the argument is that of the C library's function.
    unsafe {
        let ours = redirected(bytes(path));
        let path = ours.as_deref().map_or(path, CStr::as_ptr);
        next!(c"opendir", fn(path: *const c_char) -> *mut DIR)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn stat(path: *const c_char, status: *mut libc::stat) -> c_int {
    // SAFETY: the arguments are those of the C library's function.
    unsafe {
        let ours = redirected(bytes(path));
        libc::fstatat(libc::AT_FDCWD, ours.as_deref().map_or(path, CStr::as_ptr), status, 0)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, family, ..] = request.to_le_bytes();
    // SAFETY: the arguments are those of the system call, so a request has its structure.
    unsafe {
        match driver::existing()
            .filter(|_| family == b'K')
            .map(|driver| driver.request(number, argument))
        {
            Some(Ok(())) => 0,
            Some(Err(error)) => {
                *libc::__errno_location() = error;
                -1
            }
            None => {
                next!(c"ioctl", fn(fd: c_int, request: c_ulong, argument: *mut c_void) -> c_int)
            }
        }
    }
}
