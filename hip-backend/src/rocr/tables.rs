//! ROCr's tables of functions: those that we call, and those that we replace.

use bindings::hsa::*;
use bindings::hsa_later::LaterAmdExtTable;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

/// Calls ROCr's own function. `keep_originals` and `replace!` make sure that it exists.
macro_rules! original {
    ($table:ident.$function:ident($($argument:expr),* $(,)?)) => {
        (crate::rocr::tables::originals().$table.$function.unwrap_unchecked())($($argument),*)
    };
}

/// Puts our functions into one of ROCr's tables, where this release has the entry.
macro_rules! replace {
    ($live:ident, $table:ident: $($function:ident => $ours:expr),* $(,)?) => {$(
        if crate::rocr::tables::originals().$table.$function.is_some() {
            (*$live).$function = Some($ours);
        }
    )*};
}

pub(super) use {original, replace};

/// ROCr's functions as they were before we replaced some.
pub struct Tables {
    pub core: CoreApiTable,
    pub ext: AmdExtTable,
    pub later_ext: LaterAmdExtTable,
}

static TABLES: AtomicPtr<Tables> = AtomicPtr::new(std::ptr::null_mut());
static ATTACHED: AtomicBool = AtomicBool::new(false);

/// # Safety
/// ROCr has called `OnLoad`.
pub unsafe fn originals() -> &'static Tables {
    // SAFETY: `OnLoad` stored a box that is never freed.
    unsafe { &*TABLES.load(Ordering::Acquire) }
}

pub fn is_attached() -> bool {
    ATTACHED.load(Ordering::Acquire)
}

pub fn was_attached() -> bool {
    !TABLES.load(Ordering::Relaxed).is_null()
}

pub fn detach() {
    ATTACHED.store(false, Ordering::Release);
}

/// # Safety
/// `api` is ROCr's table.
pub unsafe fn keep_originals(api: *mut HsaApiTable) -> Result<(), String> {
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
        TABLES.store(Box::into_raw(Box::new(originals)), Ordering::Release);
    }
    Ok(())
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
pub unsafe extern "C" fn collect<T>(item: T, list: *mut std::ffi::c_void) -> hsa_status_t {
    // SAFETY: each caller passes a list of this type.
    unsafe { (*list.cast::<Vec<T>>()).push(item) };
    HSA_STATUS_SUCCESS
}

/// A value that one of ROCr's `get_info` functions fills in; zeros if it fails.
///
/// # Safety
/// `T` is plain data, and large enough for what `get` writes.
pub unsafe fn info<T>(get: impl FnOnce(*mut std::ffi::c_void) -> hsa_status_t) -> T {
    // SAFETY: the caller's promise.
    let mut value: T = unsafe { std::mem::zeroed() };
    get((&raw mut value).cast());
    value
}
