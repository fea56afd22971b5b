//! The files that are loaded. Unlike `dladdr`, this does not wait for a running constructor.

use crate::{c_bytes, c_slice, forks};
use std::ffi::{c_int, c_void};
use std::ops::Range;

pub struct LoadedFile {
    /// Empty for the program.
    pub name: Box<[u8]>,
    pub bias: usize,
    /// Of the segment around the address that was asked about.
    pub range: Range<usize>,
}

/// In the order of loading, while the loader's list is locked. `is_last` must not panic.
pub fn visit_until<F: FnMut(&libc::dl_phdr_info) -> bool>(mut is_last: F) -> bool {
    unsafe extern "C" fn each<F: FnMut(&libc::dl_phdr_info) -> bool>(
        file: *mut libc::dl_phdr_info,
        _: usize,
        is_last: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry, and the closure below.
        unsafe { (*is_last.cast::<F>())(&*file).into() }
    }
    // SAFETY: the callback gets the type that it expects.
    forks::held_off(|| unsafe {
        libc::dl_iterate_phdr(Some(each::<F>), (&raw mut is_last).cast()) != 0
    })
}

pub fn name(file: &libc::dl_phdr_info) -> &[u8] {
    // SAFETY: the name in the loader's entry is null or a C string.
    unsafe { c_bytes(file.dlpi_name) }
}

/// The addresses of its segments of one kind.
pub fn segments(file: &libc::dl_phdr_info, kind: u32) -> impl Iterator<Item = Range<usize>> {
    // SAFETY: the loader's entry names that many program headers.
    let headers = unsafe { c_slice(file.dlpi_phdr, file.dlpi_phnum.into()) };
    headers.iter().filter(move |header| header.p_type == kind).map(|header| {
        let start = file.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
        start..start + header.p_memsz as usize
    })
}

pub fn any(has_name: impl Fn(&[u8]) -> bool) -> bool {
    visit_until(|file| has_name(name(file)))
}

pub fn around(address: usize) -> Option<LoadedFile> {
    let mut found = None;
    visit_until(|file| {
        let range = segments(file, libc::PT_LOAD).find(|range| range.contains(&address));
        found = range.map(|range| LoadedFile {
            name: name(file).into(),
            bias: file.dlpi_addr as usize,
            range,
        });
        found.is_some()
    });
    found
}
