//! Strings and arrays that C code hands over.

use std::ffi::{CStr, c_char};

/// The bytes of a C string; none for a null pointer.
///
/// # Safety
/// `text` is null, or a C string that outlives the result.
pub unsafe fn c_bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text).to_bytes() } }
}

/// The elements of a C array; none for a null pointer.
///
/// # Safety
/// `first` is null, or points to `count` elements that outlive the result.
pub unsafe fn c_slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller's promise.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}
