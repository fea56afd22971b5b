//! RCCL has one kernel for all its operations, so their calls name it.

use crate::LOG;
use crate::base::functions::FUNCTIONS;
use crate::base::{Call, Function, context};
use std::cell::Cell;
use std::sync::LazyLock;

/// Between `ncclGroupStart` and `ncclGroupEnd`, operations wait for the latter to launch them.
#[derive(Clone, Copy)]
struct Group {
    depth: u32,
    /// A bit for each function, by its number.
    operations: u64,
}

thread_local! {
    static GROUP: Cell<Group> = const { Cell::new(Group { depth: 0, operations: 0 }) };
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Whether a call that is about to be made is one of RCCL's, from outside it. NVIDIA's NCCL has the
/// same functions.
pub fn is_followed() -> bool {
    static IS_LOADED: LazyLock<bool> = LazyLock::new(|| {
        collector::loaded::any(|name| name.windows(7).any(|part| part == b"librccl"))
    });
    *IS_LOADED && !IS_INSIDE.get()
}

/// Lasts as long as a call of RCCL's.
pub struct Inside {
    outer_name: u32,
}

pub fn enter(call: &Call) -> Inside {
    let mut group = GROUP.get();
    match call.function {
        Function::ncclGroupStart => group.depth += 1,
        Function::ncclGroupEnd | Function::ncclGroupSimulateEnd => {
            group.depth = group.depth.saturating_sub(1)
        }
        function if function.is_collective() => group.operations |= 1 << function as u32,
        _ => {}
    }
    let launched = if group.depth == 0 { std::mem::take(&mut group.operations) } else { 0 };
    GROUP.set(group);
    IS_INSIDE.set(true);
    call.admit_inner_calls();
    let functions = (0..u64::BITS as usize).filter(|number| launched >> number & 1 == 1);
    let name = Vec::from_iter(functions.map(|number| FUNCTIONS[number].name())).join(&b" + "[..]);
    Inside { outer_name: context::name_kernels(if launched == 0 { 0 } else { LOG.text(&name) }) }
}

impl Drop for Inside {
    fn drop(&mut self) {
        context::name_kernels(self.outer_name);
        IS_INSIDE.set(false);
    }
}
