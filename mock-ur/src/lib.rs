//! A Unified Runtime adapter for tests and the demo: `UR_ADAPTERS_FORCE_LOAD=libmock_ur.so`.
//! `docs/simulator.md` is its manual.
//!
//! Both back ends keep the same books. The HIP one also makes the calls that upstream's HIP
//! adapter makes; the scripted one has no device, and runs nothing. It trusts libsycl's arguments.

mod command_buffer;
mod device;
mod handle;
mod hip;
mod kernel;
mod memory;
mod queue;
pub mod script;
mod table;

pub use table::Call;

use bindings::ur::*;

type Outcome<T = ()> = Result<T, ur_result_t>;

/// For a call that a part of the adapter has nothing to do with.
const NOT_MINE: Outcome = Err(UR_RESULT_ERROR_UNSUPPORTED_FEATURE);

/// # Safety
/// `call` holds the arguments of a call in progress.
unsafe fn perform(call: &Call) -> ur_result_t {
    if let Some(result) = script::consult(call) {
        return result;
    }
    let parts = [
        device::perform,
        queue::perform,
        memory::perform,
        kernel::perform,
        command_buffer::perform,
    ];
    // SAFETY: the caller's promise.
    let outcome =
        parts.into_iter().map(|part| unsafe { part(call) }).find(|outcome| *outcome != NOT_MINE);
    outcome.unwrap_or(NOT_MINE).err().unwrap_or(UR_RESULT_SUCCESS)
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
