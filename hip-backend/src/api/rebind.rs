//! With two copies of HIP loaded, points each library's imports at its own copy's stubs.
//!
//! An exported stub goes by its return address, and after a tail call that is another library's.
//! A program reaches a library that it opened through `dlsym`, so that is when this runs.

use super::route::stub_for;
use crate::base::Function;
use crate::base::loader::Object;
use crate::base::scope::bound_for;
use collector::imports;
use collector::loaded::{self, visit_until};
use std::sync::atomic::{AtomicU64, Ordering};

pub fn libraries_loaded_since_last_time() {
    static SEEN_LOADS: AtomicU64 = AtomicU64::new(0);
    let (mut loads, mut copies) = (0, 0);
    visit_until(|info| {
        loads = info.dlpi_adds;
        copies += usize::from(loaded::name(info).windows(8).any(|part| part == b"amdhip64"));
        loads == SEEN_LOADS.load(Ordering::Relaxed)
    });
    if SEEN_LOADS.swap(loads, Ordering::Relaxed) == loads || copies < 2 {
        return;
    }
    // The program itself binds to the global copy, as the exported stubs do.
    for object in Object::all().iter().skip(1) {
        // Held open, the object has been relocated and stays mapped.
        object.while_open(|_| {
            for import in imports(&object.range, |name| Function::with_symbol(name).is_some()) {
                if let Some(function) = Function::with_symbol(&import.name)
                    && let Some(real) = bound_for(Some(object), function)
                {
                    // SAFETY: the object is held open, and the stub passes its call on to `real`.
                    unsafe { import.point_at(stub_for(function, real)) };
                }
            }
        });
    }
}
