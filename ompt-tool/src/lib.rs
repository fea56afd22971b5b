//! The collector for OpenMP: `OMP_TOOL_LIBRARIES=libdagprof_ompt.so`, or preloaded.
//!
//! A library's constructor may start OpenMP while its thread holds the loader's lock, so no
//! callback calls the loader. The rules of the `collector` crate hold as well.

mod arguments;
mod callbacks;
mod slot;

use bindings::ompt::*;
use collector::Log;
use std::ffi::{c_char, c_int, c_uint};
use std::sync::atomic::{AtomicU32, Ordering};
use trace_log::Extra;
use trace_log::openmp::Operation::{self, *};
use trace_log::openmp::{CATEGORIES, CATEGORIES_VARIABLE};

static LOG: Log = Log::new("ompt");

const FOR_GRAPHS: &[Operation] = &[
    ParallelBegin,
    ParallelEnd,
    ImplicitTask,
    TaskCreate,
    TaskSchedule,
    Dependences,
    SyncRegion,
    SyncRegionWait,
    Target,
    TargetDataOp,
    TargetSubmit,
];

/// Sets of operations, a bit for each. They are fixed before the first callback.
static REGISTERED: AtomicU32 = AtomicU32::new(0);
static ASKED_FOR: AtomicU32 = AtomicU32::new(0);

#[inline]
fn is_in(set: &AtomicU32, operation: Operation) -> bool {
    set.load(Ordering::Relaxed) >> operation as u32 & 1 == 1
}

/// `None` if the user did not ask for OMPT.
fn categories() -> Option<String> {
    std::env::var(CATEGORIES_VARIABLE).ok().filter(|list| !list.trim().is_empty())
}

#[unsafe(no_mangle)]
extern "C" fn ompt_start_tool(
    version: c_uint,
    runtime: *const c_char,
) -> *mut ompt_start_tool_result_t {
    let start = || {
        slot::leave_to_another(version, runtime).unwrap_or_else(|| {
            let (initialize, finalize) = (Some(initialize as _), Some(finalize as _));
            Box::into_raw(Box::new(ompt_start_tool_result_t {
                initialize,
                finalize,
                tool_data: ompt_data_t { value: 0 },
            }))
        })
    };
    LOG.guard(start).unwrap_or_default()
}

unsafe extern "C" fn initialize(
    lookup: ompt_function_lookup_t,
    _: c_int,
    _: *mut ompt_data_t,
) -> c_int {
    let register = || {
        let categories = categories().unwrap_or_default();
        let listed = Vec::from_iter(categories.split([',', ' ']).filter(|word| !word.is_empty()));
        if let Some(unknown) = listed.iter().find(|word| !CATEGORIES.contains(word)) {
            LOG.warn(&format!(
                "{CATEGORIES_VARIABLE} takes {}, not {unknown}.",
                CATEGORIES.join(", ")
            ));
        }
        let is_asked_for = |operation: &&Operation| {
            listed.contains(&"all") || listed.contains(&operation.category())
        };
        let asked_for = Vec::from_iter(Operation::ALL.iter().filter(is_asked_for).copied());
        let wanted = if listed.is_empty() { FOR_GRAPHS } else { &asked_for };
        for (set, operations) in [(&REGISTERED, wanted), (&ASKED_FOR, &asked_for)] {
            set.store(
                operations.iter().map(|&operation| 1 << operation as u32).sum(),
                Ordering::Relaxed,
            );
        }
        // SAFETY: the runtime's function for this name has this type, and each callback has the
        // type that its event asks for.
        unsafe {
            let set: ompt_set_callback_t =
                std::mem::transmute(lookup?(c"ompt_set_callback".as_ptr()));
            callbacks::RUNTIME.get_or_init(|| {
                collector::loaded::around(set.map_or(0, |found| found as usize))
                    .map(|found| found.range)
            });
            for &operation in wanted {
                let (event, callback) = callbacks::of(operation);
                let has_arguments =
                    is_in(&ASKED_FOR, operation) && collector::wants(Extra::Arguments);
                let callback =
                    if has_arguments { arguments::callback_of(operation) } else { callback };
                set?(event, std::mem::transmute::<*const (), ompt_callback_t>(callback));
            }
        }
        Some(())
    };
    LOG.guard(register).flatten().is_some().into()
}

/// The log ends with the process.
extern "C" fn finalize(_: *mut ompt_data_t) {}
