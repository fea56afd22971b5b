//! Call stacks, as offsets into files. Names and lines are looked up later, in another process.

use crate::log::{Log, Open};
use crate::{c_bytes, lock};
use rustc_hash::FxHashMap;
use std::ffi::{OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use trace_log::now;
use trace_log::record::{Frame, Module, Stack};
use zerocopy::IntoBytes;

const MAX_FRAMES: usize = 48;
const RTLD_DL_LINKMAP: c_int = 2;

#[derive(Default)]
pub struct Stacks {
    ids: FxHashMap<Box<[usize]>, u32>,
    /// The text of each file's path, by the loader's name for it.
    paths: FxHashMap<Box<[u8]>, u32>,
}

/// The public start of the loader's `link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
}

/// The load bias and the name of the file around `address`.
fn file_around(address: usize) -> Option<(usize, Box<[u8]>)> {
    let mut map: *mut c_void = std::ptr::null_mut();
    // SAFETY: both results have valid places. The address is on this thread's stack, so its
    // file, and the loader's entry for it, stay loaded.
    unsafe {
        let mut info = std::mem::zeroed();
        libc::dladdr1(address as *const c_void, &mut info, &mut map, RTLD_DL_LINKMAP);
        map.cast::<LinkMap>().as_ref().map(|map| (map.bias, c_bytes(map.name).into()))
    }
}

pub fn intern(log: &'static Log, open: &Open) -> u32 {
    let mut addresses = [0usize; MAX_FRAMES];
    // SAFETY: the count is that of the buffer, whose elements are as large as pointers.
    let depth = unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), MAX_FRAMES as c_int) };
    let addresses = &addresses[..depth.max(0) as usize];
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
