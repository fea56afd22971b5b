//! What reached the GPU, seen as a tool that ROCr loads. It works with or without HIP.

/// Calls ROCr's own function. `attach` and `replace!` make sure that it exists.
macro_rules! original {
    ($table:ident.$function:ident($($argument:expr),* $(,)?)) => {
        (crate::rocr::tables().$table.$function.unwrap_unchecked())($($argument),*)
    };
}

/// Puts our functions into one of ROCr's tables, where this release has the entry.
macro_rules! replace {
    ($live:ident, $table:ident: $($function:ident => $ours:expr),* $(,)?) => {$(
        if crate::rocr::tables().$table.$function.is_some() {
            (*$live).$function = Some($ours);
        }
    )*};
}

mod agents;
mod allocations;
mod batch;
mod completion;
mod copies;
mod kernels;
mod outline;
mod packets;
mod producers;
mod queue;
mod queues;
mod ring;
mod signals;
mod submission;
mod timer;

pub use completion::harvest;
pub use kernels::{argument_layout, arguments_of};
pub use outline::Outline;
pub use queues::has_followed_any as has_followed_any_queue;
pub use submission::{RawPacket, Submission};

use crate::LOG;
use bindings::hsa::*;
use bindings::hsa_later::LaterAmdExtTable;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// ROCr's functions as they were before we replaced some.
struct Tables {
    core: CoreApiTable,
    ext: AmdExtTable,
    later_ext: LaterAmdExtTable,
}

static TABLES: AtomicPtr<Tables> = AtomicPtr::new(std::ptr::null_mut());
static ATTACHED: AtomicBool = AtomicBool::new(false);
static IS_FORKED_CHILD: AtomicBool = AtomicBool::new(false);

/// # Safety
/// ROCr has called `OnLoad`.
unsafe fn tables() -> &'static Tables {
    // SAFETY: `OnLoad` stored a box that is never freed.
    unsafe { &*TABLES.load(Ordering::Acquire) }
}

fn is_attached() -> bool {
    ATTACHED.load(Ordering::Acquire)
}

pub fn was_attached() -> bool {
    !TABLES.load(Ordering::Relaxed).is_null()
}

/// ROCr looks for this symbol in every loaded library.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 100;

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(
    api: *mut HsaApiTable,
    _: u64,
    _: u64,
    _: *const *const c_char,
) -> bool {
    let attach = || {
        // SAFETY: ROCr passes its table.
        unsafe { attach(api) }
            .inspect_err(|reason| LOG.warn(&format!("Dispatches are not traced: {reason}.")))
    };
    matches!(LOG.guard(attach), Some(Ok(())))
}

unsafe extern "C" fn shut_down() -> hsa_status_t {
    LOG.guard(completion::harvest_and_destroy_signals);
    // SAFETY: the call is passed on.
    unsafe { original!(core.hsa_shut_down_fn()) }
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    if !IS_FORKED_CHILD.load(Ordering::Relaxed) {
        queues::forget_all();
    }
    LOG.guard(|| {
        completion::stop();
        kernels::forget_all();
    });
    ATTACHED.store(false, Ordering::Release);
}

/// # Safety
/// `api` is ROCr's table, which no other thread uses yet.
unsafe fn attach(api: *mut HsaApiTable) -> Result<(), String> {
    // SAFETY: the caller's promise. Each table starts with its version, which is checked before
    // anything else in it is read.
    unsafe {
        check_version("API", (*api).version, HSA_API_TABLE_MAJOR_VERSION)?;
        let (core, ext) = ((*api).core_, (*api).amd_ext_);
        check_version("core", (*core).version, HSA_CORE_API_TABLE_MAJOR_VERSION)?;
        check_version("AMD extension", (*ext).version, HSA_AMD_EXT_API_TABLE_MAJOR_VERSION)?;
        let originals = Tables {
            core: copy_of(core, (*core).version),
            ext: copy_of(ext, (*ext).version),
            later_ext: copy_of(ext.cast(), (*ext).version),
        };
        // Entries are only ever appended, and these are the last that we call.
        if originals.core.hsa_executable_iterate_agent_symbols_fn.is_none()
            || originals.ext.hsa_amd_signal_create_fn.is_none()
        {
            return Err("this ROCr is too old".into());
        }
        if ATTACHED.swap(true, Ordering::AcqRel) {
            return Err("a second copy of ROCr was started, and only the first is followed".into());
        }
        if TABLES.swap(Box::into_raw(Box::new(originals)), Ordering::AcqRel).is_null() {
            turn_off_in_forked_children();
            timer::start();
        }
        agents::discover();
        completion::start();
        replace!(core, core: hsa_shut_down_fn => shut_down);
        kernels::install(core);
        queues::install(core, ext);
        producers::install(core);
        signals::install(core);
        copies::install(ext);
        allocations::install(core, ext);
    }
    Ok(())
}

/// A forked child cannot use its parent's GPU state, and our locks may be held in it.
fn turn_off_in_forked_children() {
    extern "C" fn turn_off() {
        LOG.turn_off();
        IS_FORKED_CHILD.store(true, Ordering::Relaxed);
        queues::forget_parents();
    }
    // SAFETY: the library is never unloaded, so the handler stays valid.
    unsafe { libc::pthread_atfork(None, None, Some(turn_off)) };
}

fn check_version(table: &str, found: ApiTableVersion, known: u32) -> Result<(), String> {
    let found = found.major_id;
    if found == known {
        Ok(())
    } else {
        Err(format!("ROCr's {table} table has version {found}, and dagprof knows {known}"))
    }
}

/// A table's minor version is its size. Entries that a release lacks are `None` in the copy.
///
/// # Safety
/// `table` has that size, and `T` holds only a version and optional functions.
unsafe fn copy_of<T>(table: *const T, version: ApiTableVersion) -> T {
    let mut copy = std::mem::MaybeUninit::<T>::zeroed();
    // SAFETY: the caller's promise.
    unsafe {
        let size = size_of::<T>().min(version.minor_id as usize);
        table.cast::<u8>().copy_to_nonoverlapping(copy.as_mut_ptr().cast(), size);
        copy.assume_init()
    }
}

/// A callback for ROCr's `iterate` functions that adds each item to the `Vec` behind `list`.
unsafe extern "C" fn collect<T>(item: T, list: *mut std::ffi::c_void) -> hsa_status_t {
    // SAFETY: each caller passes a list of this type.
    unsafe { (*list.cast::<Vec<T>>()).push(item) };
    HSA_STATUS_SUCCESS
}

/// A value that one of ROCr's `get_info` functions fills in; zeros if it fails.
///
/// # Safety
/// `T` is plain data, and large enough for what `get` writes.
unsafe fn info<T>(get: impl FnOnce(*mut std::ffi::c_void) -> hsa_status_t) -> T {
    // SAFETY: the caller's promise.
    let mut value: T = unsafe { std::mem::zeroed() };
    get((&raw mut value).cast());
    value
}
