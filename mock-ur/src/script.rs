//! Lets a test decide what any entry point returns, and check how often it is called.

use crate::{Call, lock};
use bindings::ur::{UR_RESULT_SUCCESS, ur_result_t};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

#[mockall::automock]
pub trait EntryPoint {
    /// The call's result, or `None` to let the back end perform it.
    fn call(&self, call: &Call) -> Option<ur_result_t>;
}

struct Script {
    entry_points: BTreeMap<&'static str, MockEntryPoint>,
    was_broken: bool,
}

static SCRIPT: Mutex<Script> =
    Mutex::new(Script { entry_points: BTreeMap::new(), was_broken: false });

/// Adds expectations for an entry point. Returns whether there is one of that name.
pub fn expect(name: &str, add: impl FnOnce(&mut MockEntryPoint)) -> bool {
    let known = Call::NAMES.iter().find(|&&known| known == name);
    known.map(|name| add(lock(&SCRIPT).entry_points.entry(name).or_default())).is_some()
}

pub(crate) fn consult(call: &Call) -> Option<ur_result_t> {
    let mut script = lock(&SCRIPT);
    let entry_point = script.entry_points.get(call.name())?;
    // mockall reports a call that was not expected by a panic, which must not reach libsycl.
    let answer = catch_unwind(AssertUnwindSafe(|| entry_point.call(call)));
    script.was_broken |= answer.is_err();
    answer.ok()?
}

/// Expects `times` more calls, after those already expected, and makes them return `result`.
/// With success, the back end performs them.
///
/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mock_ur_expect(
    name: *const c_char,
    times: usize,
    result: ur_result_t,
) -> bool {
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    expect(&name, |entry_point| {
        entry_point
            .expect_call()
            .times(times)
            .return_const((result != UR_RESULT_SUCCESS).then_some(result));
    })
}

/// Whether the calls were exactly those expected. Ends the script.
#[unsafe(no_mangle)]
pub extern "C" fn mock_ur_verify() -> bool {
    let mut script = lock(&SCRIPT);
    // A mock checks its counts when it is dropped.
    let entry_points = std::mem::take(&mut script.entry_points).into_values();
    let unmet =
        entry_points.filter_map(|mock| catch_unwind(AssertUnwindSafe(|| drop(mock))).err()).count();
    !std::mem::take(&mut script.was_broken) && unmet == 0
}
