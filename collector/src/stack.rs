//! Call stacks, as offsets into files. Names and lines are looked up later, in another process.

use crate::guards::lock;
use crate::return_slots::ReturnSlots;
use crate::{cpython, forks, loaded};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::cell::Cell;
use std::ffi::{OsStr, c_int, c_void};
use std::hash::BuildHasher;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use trace_log::record::{Body, BuildId, Frame, Module, PythonStack, Stack};
use trace_log::{MAX_TAIL, now};
use zerocopy::IntoBytes;

const MAX_FRAMES: usize = 48;
const END_OF_STACK: c_int = 5;

#[derive(Default)]
pub struct Stacks {
    /// The loader's count of unloaded files. When it changes, an address may be another file's.
    unloads: u64,
    count: u32,
    ids: FxHashMap<Box<[usize]>, u32>,
    /// The text of each file's path, by where it is loaded.
    paths: FxHashMap<usize, u32>,
    /// The segments that frames have been in: their file's bias, and its path unless it is our own.
    segments: Vec<(Range<usize>, usize, Option<u32>)>,
    known: ReturnSlots,
    /// By the native stack's id, and two numbers for each of Python's frames.
    with_python: FxHashMap<Box<[u64]>, u32>,
    /// What the log says of a frame, by those numbers. Python is slow to find a line.
    python_frames: FxHashMap<[u64; 2], String>,
}

impl Stacks {
    fn segment(&self, address: usize) -> Option<&(Range<usize>, usize, Option<u32>)> {
        self.segments.iter().find(|(range, ..)| range.contains(&address))
    }

    fn forget_if_stale(&mut self, unloads: u64) -> &mut Self {
        if unloads > self.unloads {
            *self = Self { unloads, count: self.count, ..Self::default() };
        }
        self
    }
}

/// Where stacks are written.
pub trait Journal {
    fn text(&self, text: &[u8]) -> u32;
    fn write<B: Body>(&self, body: &B, tail: &[u8]);
}

unsafe extern "C" {
    // The C library's `backtrace` first loads these, and so may wait for the loader.
    fn _Unwind_Backtrace(
        each: unsafe extern "C" fn(*mut c_void, *mut Frames) -> c_int,
        frames: *mut Frames,
    ) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

#[repr(C)]
struct Frames {
    /// The slot of each return address, and that address.
    found: [[usize; 2]; MAX_FRAMES],
    depth: usize,
    /// The first frame with code in here ends the stack.
    last: [usize; 2],
}

/// The calling thread's stack, with Python's frames where it has any that can be read.
pub fn intern_this_thread(log: &impl Journal, stacks: &Mutex<Stacks>) -> u32 {
    match cpython::frames::of_this_thread() {
        Some(Ok(frames)) => intern_with_python(log, stacks, frames),
        _ => intern_current(log, stacks, 0..0),
    }
}

/// Up to the first frame with code in `last`. Never inlined, so that a place in its frame tells how
/// deep the stack is.
#[inline(never)]
pub fn intern_current(log: &impl Journal, stacks: &Mutex<Stacks>, last: Range<usize>) -> u32 {
    thread_local!(static THREAD: u32 = trace_log::thread_id());
    let unloads = loaded::unloads();
    let top = (THREAD.with(|&id| id), std::hint::black_box(&raw const unloads) as usize);
    // SAFETY: the top is in this frame.
    if let Some(id) = unsafe { lock(stacks).forget_if_stale(unloads).known.find(top) } {
        return id;
    }
    unsafe extern "C" fn add(context: *mut c_void, frames: *mut Frames) -> c_int {
        // SAFETY: the unwinder passes its context, and the list below.
        let (above, address, frames) =
            unsafe { (_Unwind_GetCFA(context), _Unwind_GetIP(context), &mut *frames) };
        let place = frames.found.get_mut(frames.depth).filter(|_| address != 0);
        let Some(place) = place else { return END_OF_STACK };
        *place = [above.wrapping_sub(size_of::<usize>()), address];
        frames.depth += 1;
        if (frames.last[0]..frames.last[1]).contains(&address) { END_OF_STACK } else { 0 }
    }
    let mut frames = Frames { found: [[0; 2]; MAX_FRAMES], depth: 0, last: [last.start, last.end] };
    // SAFETY: the callback gets the type that it expects.
    forks::held_off(|| unsafe { _Unwind_Backtrace(add, &mut frames) });
    let found = &frames.found[..frames.depth];
    let id = intern(log, stacks, &frames.found.map(|[_, address]| address)[..found.len()]);
    // SAFETY: they were just found.
    unsafe { lock(stacks).known.learn(top, found, id) };
    id
}

/// The native frames inside the interpreter's innermost one, and then Python's.
pub fn intern_with_python(
    log: &impl Journal,
    stacks: &Mutex<Stacks>,
    frames: impl Iterator<Item = cpython::frames::Frame> + Clone,
) -> u32 {
    let interpreter = cpython::interpreter::get().map_or(0..0, |own| own.machine_code.clone());
    let native = intern_current(log, stacks, interpreter);
    let mut key = SmallVec::<[u64; 128]>::from_elem(native.into(), 1);
    for frame in frames.clone() {
        // Other code may get the same address later.
        let place = FxBuildHasher.hash_one((frame.file(), frame.function(), frame.offset()));
        key.extend([frame.code as u64, place]);
    }
    let mut stacks = lock(stacks);
    if let Some(&id) = stacks.with_python.get(&key[..]) {
        return id;
    }
    let mut tail = String::new();
    for (own, &numbers) in frames.zip(key[1..].as_chunks().0) {
        let fields = || format!("{}\0{}\0{}\0", own.line(), own.function(), own.file());
        tail += stacks.python_frames.entry(numbers).or_insert_with(fields);
    }
    stacks.count += 1;
    let id = stacks.count;
    log.write(
        &PythonStack { time: now(), id, native },
        &tail.as_bytes()[..tail.len().min(MAX_TAIL)],
    );
    stacks.with_python.insert(key[..].into(), id);
    id
}

/// A stack of one frame. Each thread remembers the last few, and so takes no lock of ours for them.
#[inline]
pub fn intern_site(log: &impl Journal, stacks: &Mutex<Stacks>, address: usize) -> u32 {
    /// The address, the log (a forked child has another), and the count of unloaded files.
    type Key = (usize, *const Mutex<Stacks>, u64);
    thread_local! {
        static KNOWN: [Cell<(Key, u32)>; 32] = const { [const { Cell::new(((0, std::ptr::null(), 0), 0)) }; 32] };
    }
    let unloads = if loaded::is_in_program(address) { 0 } else { loaded::unloads() };
    let key = (address, std::ptr::from_ref(stacks), unloads);
    KNOWN.with(|known| {
        let slot = &known[(address ^ address >> 5 ^ address >> 10) % known.len()];
        if slot.get().0 != key {
            slot.set((key, intern(log, stacks, &[address])));
        }
        slot.get().1
    })
}

fn intern(log: &impl Journal, all: &Mutex<Stacks>, addresses: &[usize]) -> u32 {
    // The loader is asked outside our lock: a thread that holds the loader's may be waiting for ours.
    let unloads = loaded::unloads();
    let known = |stacks: &mut Stacks| stacks.forget_if_stale(unloads).ids.get(addresses).copied();
    let mut early = lock(all);
    if let Some(id) = known(&mut early) {
        return id;
    }
    // Asking the loader about each frame would take long among the hundreds of files of PyTorch.
    let new = Vec::from_iter(addresses.iter().filter(|&&own| early.segment(own).is_none()));
    let unloads_early = early.unloads;
    drop(early);
    let locate = |&address: &usize| Some((loaded::around(address)?, loaded::build_id(address)));
    let located = Vec::from_iter(new.into_iter().filter_map(locate));

    let mut stacks = lock(all);
    if let Some(id) = known(&mut stacks) {
        return id;
    }
    if stacks.unloads != unloads_early {
        // The segments that were known then are forgotten.
        drop(stacks);
        return intern(log, all, addresses);
    }
    for (file, build_id) in located {
        let is_ours = file.range.contains(&(mapped_path as *const () as usize));
        let describe = || describe(log, &file, &build_id);
        let path = (!is_ours).then(|| *stacks.paths.entry(file.bias).or_insert_with(describe));
        if stacks.segment(file.range.start).is_none() {
            stacks.segments.push((file.range, file.bias, path));
        }
    }
    let frame = |&address: &usize| {
        let &(_, bias, path) = stacks.segment(address)?;
        Some(Frame { path: path?, offset: address.wrapping_sub(bias) as u64 })
    };
    let frames = Vec::from_iter(addresses.iter().filter_map(frame));
    stacks.count += 1;
    let id = stacks.count;
    log.write(&Stack { time: now(), id }, frames.as_bytes());
    stacks.ids.insert(addresses.into(), id);
    id
}

/// The file's path as the kernel has it, which does not depend on the working folder.
fn mapped_path(address: usize) -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    maps.split(|&byte| byte == b'\n').find_map(|line| {
        let (start, rest) =
            std::str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
        let [start, end] = [start, rest].map(|digits| usize::from_str_radix(digits, 16).ok());
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        (start?..end?).contains(&address).then(|| path.into())
    })
}

fn describe(log: &impl Journal, file: &loaded::LoadedFile, build_id: &[u8]) -> u32 {
    let mapped = mapped_path(file.range.start).unwrap_or(file.name.to_vec());
    // If it has been replaced since it was loaded, this finds no file, and nothing matches later.
    let metadata = Path::new(OsStr::from_bytes(&mapped)).metadata();
    let path = log.text(mapped.strip_suffix(b" (deleted)").unwrap_or(&mapped));
    let (size, modified_unix_ns) = metadata.map_or((0, 0), |file| {
        (file.len(), file.mtime() as u64 * 1_000_000_000 + file.mtime_nsec() as u64)
    });
    log.write(&Module { time: now(), path, size, modified_unix_ns }, &[]);
    if !build_id.is_empty() {
        log.write(&BuildId { time: now(), path }, build_id);
    }
    path
}
