//! The files that are loaded. Unlike `dladdr`, this does not wait for a running constructor.

use crate::forks;
use crate::pointers::{c_bytes, c_slice};
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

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

/// From its first loaded segment to its last.
pub fn extent(file: &libc::dl_phdr_info) -> Option<Range<usize>> {
    segments(file, libc::PT_LOAD).reduce(|first, next| first.start..next.end)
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

/// What the segment around the address was mapped with, as `mprotect` takes it.
pub fn protection(address: usize) -> Option<c_int> {
    let mut found = None;
    visit_until(|file| {
        // SAFETY: the loader's entry names that many program headers.
        let headers = unsafe { c_slice(file.dlpi_phdr, file.dlpi_phnum.into()) };
        let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let mut ranges = segments(file, libc::PT_LOAD).zip(loaded);
        found =
            ranges.find(|(range, _)| range.contains(&address)).map(|(_, header)| header.p_flags);
        found.is_some()
    });
    let all = [
        (libc::PF_R, libc::PROT_READ),
        (libc::PF_W, libc::PROT_WRITE),
        (libc::PF_X, libc::PROT_EXEC),
    ];
    found.map(|flags| all.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, own)| own).sum())
}

/// How many files have been unloaded so far.
pub(crate) fn unloads() -> u64 {
    let mut count = 0;
    visit_until(|file| {
        count = file.dlpi_subs;
        true
    });
    count
}

/// Whether the address is in the program's own code, which is never unloaded. Takes no lock once known.
#[inline]
pub(crate) fn is_in_program(address: usize) -> bool {
    static RANGE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
    if RANGE[1].load(Ordering::Acquire) == 0 {
        // The program comes first.
        visit_until(|program| {
            let Range { start, end } = extent(program).unwrap_or(1..1);
            RANGE[0].store(start, Ordering::Relaxed);
            RANGE[1].store(end, Ordering::Release);
            true
        });
    }
    (RANGE[0].load(Ordering::Relaxed)..RANGE[1].load(Ordering::Relaxed)).contains(&address)
}

/// The GNU build id of the file around the address, as it was loaded. Empty if it has none.
pub(crate) fn build_id(address: usize) -> Vec<u8> {
    let mut found = None;
    visit_until(|file| {
        let is_loaded = |at| segments(file, libc::PT_LOAD).any(|range| range.contains(&at));
        if !is_loaded(address) {
            return false;
        }
        let mut notes = segments(file, libc::PT_NOTE).filter(|notes| is_loaded(notes.start));
        found = notes.find_map(|notes| {
            // SAFETY: it lies in a loaded segment, of a file that the loader's lock keeps mapped.
            build_id_among(unsafe { c_slice(notes.start as *const u8, notes.len()) })
        });
        true
    });
    found.unwrap_or_default()
}

fn build_id_among(mut notes: &[u8]) -> Option<Vec<u8>> {
    const NT_GNU_BUILD_ID: usize = 3;
    loop {
        let mut word = || Some(u32::from_le_bytes(*notes.split_off(..4)?.first_chunk()?) as usize);
        let (name_size, size, kind) = (word()?, word()?, word()?);
        let name = notes.split_off(..name_size.next_multiple_of(4))?;
        let content = notes.split_off(..size.next_multiple_of(4))?;
        if (kind, name) == (NT_GNU_BUILD_ID, b"GNU\0") {
            return content.get(..size).map(Vec::from);
        }
    }
}
