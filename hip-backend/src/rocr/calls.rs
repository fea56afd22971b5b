//! Writes down the calls that pass through ROCr's tables.

use crate::LOG;
use crate::base::context::{call_time, new_call_id};
use bindings::hsa::*;
use collector::calls::{self, FunctionId};
use collector::periods::is_collecting;
use std::mem::{offset_of, transmute};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use trace_log::Extra;
use trace_log::calls::Api;
use trace_log::record::Call;

/// One of a table's entries.
struct Entry {
    /// What it held before.
    next: AtomicUsize,
    name: OnceLock<(&'static str, Api)>,
    id: FunctionId,
}

const WORD: usize = size_of::<usize>();
/// No table is longer than the core's, in words.
const TABLE_WORDS: usize = size_of::<CoreApiTable>() / WORD;

static ENTRIES: [Entry; 4 * TABLE_WORDS] =
    [const { Entry { next: AtomicUsize::new(0), name: OnceLock::new(), id: FunctionId::new() } };
        _];

trait Table {
    const API: Api;
    /// Where its entries start among all.
    const FIRST: usize = (Self::API as usize - Api::HsaCore as usize) * TABLE_WORDS;

    /// # Safety
    /// `self` is ROCr's, during `OnLoad`, and has `bytes`.
    unsafe fn trace_entries(table: *mut Self, bytes: usize);
}

macro_rules! api_of {
    (CoreApiTable) => {
        Api::HsaCore
    };
    (AmdExtTable) => {
        Api::HsaAmd
    };
    (ImageExtTable) => {
        Api::HsaImage
    };
    (FinalizerExtTable) => {
        Api::HsaFinalizer
    };
}

macro_rules! tables {
    ($($table:ident: $($entry:ident)*;)*) => {$(
        impl Table for $table {
            const API: Api = api_of!($table);

            unsafe fn trace_entries(table: *mut Self, bytes: usize) {$(
                if offset_of!($table, $entry) < bytes {
                    const NUMBER: usize = $table::FIRST + offset_of!($table, $entry) / WORD;
                    ENTRIES[NUMBER].name.get_or_init(|| (stringify!($entry), Self::API));
                    // SAFETY: the caller's promise.
                    let place = unsafe { &mut (*table).$entry };
                    *place = place.map(Traceable::traced::<NUMBER>);
                }
            )*}
        }
    )*};
}

bindings::hsa_functions!(tables);

trait Traceable {
    /// A function that logs each call, and passes it on to this one.
    fn traced<const ENTRY: usize>(self) -> Self;
}

macro_rules! for_parameters {
    ($($A:ident)*) => {
        #[allow(non_snake_case)]
        impl<R, $($A),*> Traceable for unsafe extern "C" fn($($A),*) -> R {
            fn traced<const ENTRY: usize>(self) -> Self {
                // ROCr lets the exceptions of a program's callbacks through.
                type Unwinding<R, $($A),*> = unsafe extern "C-unwind" fn($($A),*) -> R;
                unsafe extern "C-unwind" fn traced<const ENTRY: usize, R, $($A),*>($($A: $A),*) -> R {
                    let (next, begun) = (ENTRIES[ENTRY].next.load(Ordering::Relaxed), begin());
                    // SAFETY: it was stored below, and has this type.
                    let result = unsafe { transmute::<usize, Unwinding<R, $($A),*>>(next)($($A),*) };
                    end(&ENTRIES[ENTRY], begun);
                    result
                }
                ENTRIES[ENTRY].next.store(self as usize, Ordering::Relaxed);
                // SAFETY: the types differ only in whether Rust expects unwinding, and C++ calls it.
                unsafe { transmute::<Unwinding<R, $($A),*>, Self>(traced::<ENTRY, R, $($A),*>) }
            }
        }
    };
}

macro_rules! for_up_to {
    () => { for_parameters!(); };
    ($first:ident $($rest:ident)*) => {
        for_parameters!($first $($rest)*);
        for_up_to!($($rest)*);
    };
}

for_up_to!(A B C D E F G H I J K);

/// The call's id and start, if it is to be logged.
fn begin() -> Option<(u64, u64)> {
    LOG.guard(|| is_collecting().then(|| (new_call_id(), call_time())))?
}

fn end(entry: &Entry, begun: Option<(u64, u64)>) {
    let Some(((id, start), &(name, api))) = begun.zip(entry.name.get()) else { return };
    LOG.guard(|| {
        let declare =
            || calls::declare(&LOG, name.trim_end_matches("_fn").as_bytes(), Some(api), None);
        let function = entry.id.get(&LOG, declare);
        LOG.write(&Call { time: call_time(), start, id, function, status: 0 }, &[]);
    });
}

/// # Safety
/// `table` is null or ROCr's, during `OnLoad`.
unsafe fn trace<T: Table>(table: *mut T, known_version: u32) {
    // SAFETY: the caller's promise. Each table starts with its version, whose minor part is its size.
    let version = unsafe { table.cast::<ApiTableVersion>().as_ref() }.copied();
    let Some(version) = version.filter(|_| collector::wants(Extra::CallsOf(T::API))) else {
        return;
    };
    let (name, bytes) = (T::API.name(), version.minor_id as usize);
    if version.major_id != known_version {
        return LOG.remark(&format!("Calls of {name} have no rows: this ROCr's table is unknown."));
    }
    if let later @ 1.. = bytes.saturating_sub(size_of::<T>()) / WORD {
        LOG.remark(&format!(
            "Calls of the {later} functions of {name} that ROCm 6.3 lacks have no rows."
        ));
    }
    // SAFETY: the caller's promise.
    unsafe { T::trace_entries(table, bytes) };
}

/// Comes after every other change to the tables, so that it sees each call as it was made.
///
/// # Safety
/// `api` is ROCr's table, during `OnLoad`.
pub unsafe fn install(api: *mut HsaApiTable) {
    // SAFETY: the caller's promise.
    unsafe {
        trace((*api).core_, HSA_CORE_API_TABLE_MAJOR_VERSION);
        trace((*api).amd_ext_, HSA_AMD_EXT_API_TABLE_MAJOR_VERSION);
        trace((*api).image_ext_, HSA_IMAGE_API_TABLE_MAJOR_VERSION);
        trace((*api).finalizer_ext_, HSA_FINALIZER_API_TABLE_MAJOR_VERSION);
    }
}
