//! The files that are loaded. Unlike `dladdr`, this does not wait for a running constructor.

use crate::{c_bytes, c_slice};
use std::ffi::{c_int, c_void};
use std::ops::Range;

pub struct LoadedFile {
    /// Empty for the program.
    pub name: Box<[u8]>,
    pub bias: usize,
    /// Of the segment around the address that was asked about.
    pub range: Range<usize>,
}

/// Until `is_last` says so, which must not panic.
fn visit<F: FnMut(&libc::dl_phdr_info) -> bool>(mut is_last: F) -> bool {
    unsafe extern "C" fn each<F: FnMut(&libc::dl_phdr_info) -> bool>(
        file: *mut libc::dl_phdr_info,
        _: usize,
        is_last: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry, and the closure below.
        unsafe { (*is_last.cast::<F>())(&*file).into() }
    }
    // SAFETY: the callback gets the type that it expects.
    unsafe { libc::dl_iterate_phdr(Some(each::<F>), (&raw mut is_last).cast()) != 0 }
}

pub fn any(has_name: impl Fn(&[u8]) -> bool) -> bool {
    // SAFETY: the name is null or a C string.
    visit(|file| has_name(unsafe { c_bytes(file.dlpi_name) }))
}

pub fn around(address: usize) -> Option<LoadedFile> {
    let mut found = None;
    visit(|file| {
        // SAFETY: the loader's entry has a name, and this many headers.
        let (name, headers) =
            unsafe { (c_bytes(file.dlpi_name), c_slice(file.dlpi_phdr, file.dlpi_phnum.into())) };
        let bias = file.dlpi_addr as usize;
        let segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let mut ranges = segments.map(|it| {
            bias.wrapping_add(it.p_vaddr as usize)
                ..bias.wrapping_add((it.p_vaddr + it.p_memsz) as usize)
        });
        found = ranges.find(|range| range.contains(&address)).map(|range| LoadedFile {
            name: name.into(),
            bias,
            range,
        });
        found.is_some()
    });
    found
}
