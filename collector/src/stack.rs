//! Call stacks, as offsets into files. Names and lines are looked up later, in another process.

use crate::log::{Log, Open};
use crate::{forks, loaded, lock};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::ffi::{OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use trace_log::now;
use trace_log::record::{Frame, Module, Stack};
use zerocopy::IntoBytes;

const MAX_FRAMES: usize = 48;
const END_OF_STACK: c_int = 5;

#[derive(Default)]
pub struct Stacks {
    ids: FxHashMap<Box<[usize]>, u32>,
    /// The text of each file's path, by the loader's name for it.
    paths: FxHashMap<Box<[u8]>, u32>,
}

unsafe extern "C" {
    // The C library's `backtrace` first loads these, and so may wait for the loader.
    fn _Unwind_Backtrace(
        each: unsafe extern "C" fn(*mut c_void, *mut Frames) -> c_int,
        frames: *mut Frames,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
}

#[repr(C)]
struct Frames {
    addresses: [usize; MAX_FRAMES],
    depth: usize,
}

pub fn intern_current(log: &'static Log, open: &Open) -> u32 {
    unsafe extern "C" fn add(context: *mut c_void, frames: *mut Frames) -> c_int {
        // SAFETY: the unwinder passes its context, and the list below.
        let (address, frames) = unsafe { (_Unwind_GetIP(context), &mut *frames) };
        let Some(place) = frames.addresses.get_mut(frames.depth) else { return END_OF_STACK };
        *place = address;
        frames.depth += 1;
        0
    }
    let mut frames = Frames { addresses: [0; MAX_FRAMES], depth: 0 };
    // SAFETY: the callback gets the type that it expects.
    forks::held_off(|| unsafe { _Unwind_Backtrace(add, &mut frames) });
    intern(log, open, &frames.addresses[..frames.depth])
}

/// A stack of one frame. Each thread remembers the last few, and so takes no lock for them.
#[inline]
pub fn intern_site(log: &'static Log, open: &Open, address: usize) -> u32 {
    thread_local! {
        static KNOWN: [Cell<(usize, *const Open, u32)>; 32] = const { [const { Cell::new((0, std::ptr::null(), 0)) }; 32] };
    }
    KNOWN.with(|known| {
        let slot = &known[(address ^ address >> 5 ^ address >> 10) % known.len()];
        // A forked child has another log.
        if (slot.get().0, slot.get().1) != (address, open) {
            slot.set((address, open, intern(log, open, &[address])));
        }
        slot.get().2
    })
}

fn intern(log: &'static Log, open: &Open, addresses: &[usize]) -> u32 {
    let file_around = |address| loaded::around(address).map(|file| (file.bias, file.name));
    if let Some(&id) = lock(&open.stacks).ids.get(addresses) {
        return id;
    }
    // Outside our lock: a thread that holds the loader's may be waiting for ours.
    let own_bias = file_around(intern as *const () as usize).map(|(bias, _)| bias);
    let located: Vec<_> = (addresses.iter())
        .filter_map(|&address| Some((address, file_around(address)?)))
        .filter(|(_, (bias, _))| Some(*bias) != own_bias)
        .collect();

    let mut stacks = lock(&open.stacks);
    if let Some(&id) = stacks.ids.get(addresses) {
        return id;
    }
    let frame = |(address, (bias, name)): (usize, (usize, Box<[u8]>))| Frame {
        path: *stacks.paths.entry(name).or_insert_with_key(|name| describe_file(log, name)),
        offset: address.wrapping_sub(bias) as u64,
    };
    let frames: Vec<_> = located.into_iter().map(frame).collect();
    let id = stacks.ids.len() as u32 + 1;
    log.write(&Stack { time: now(), id }, frames.as_bytes());
    stacks.ids.insert(addresses.into(), id);
    id
}

fn describe_file(log: &'static Log, name: &[u8]) -> u32 {
    let name = Path::new(OsStr::from_bytes(if name.is_empty() { b"/proc/self/exe" } else { name }));
    let path = log.text(name.canonicalize().unwrap_or(name.into()).as_os_str().as_bytes());
    if let Ok(file) = name.metadata() {
        let modified_unix_ns = file.mtime() as u64 * 1_000_000_000 + file.mtime_nsec() as u64;
        log.write(&Module { time: now(), path, size: file.len(), modified_unix_ns }, &[]);
    }
    path
}
