//! Callbacks that write down their arguments, and then call those of `callbacks`.
#![allow(nonstandard_style)]

use crate::{LOG, callbacks};
use bindings::ompt::*;
use collector::calls::{self, FunctionId, Parameters};
use std::any::Any;
use std::ffi::{c_char, c_int, c_uint, c_void};
use trace_log::openmp::Operation::{self, *};

static IDS: [FunctionId; Operation::ALL.len()] = [const { FunctionId::new() }; _];

/// # Safety
/// The values are those that the runtime has passed.
unsafe fn write(operation: Operation, declared: &'static str, values: &[&dyn Any]) {
    let (name, parameters) = (operation.name(), Parameters { declared, enumerators: ENUMERATORS });
    let declare = || calls::declare(&LOG, name.as_bytes(), None, Some((parameters, values)));
    // SAFETY: they are numbers and addresses, and OMPT's texts are null or C strings.
    unsafe {
        calls::write_arguments(&LOG, IDS[operation as usize].get(&LOG, declare), values, true)
    };
}

macro_rules! define {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        unsafe extern "C" fn $name<const OPERATION: usize>($($argument: $kind),*) {
            let operation = Operation::ALL[OPERATION];
            let declared = concat!($(stringify!($argument), ":", stringify!($kind), ";"),*);
            // A range has the arguments of its beginning.
            let ends = $(stringify!($argument) == "endpoint"
                && (&$argument as &dyn Any).downcast_ref() == Some(&ompt_scope_end))||*;
            // SAFETY: the runtime has passed them, and the operation's callback takes the first of them.
            unsafe {
                if !ends {
                    LOG.guard(|| write(operation, declared, &[$(&$argument),*]));
                }
                let callback = callbacks::of(operation).1;
                std::mem::transmute::<*const (), unsafe extern "C" fn($($kind),*)>(callback)($($argument),*)
            }
        }
    )*};
}

mod typed {
    use super::*;

    bindings::ompt_callbacks!(define);

    pub fn callback_of(operation: Operation) -> *const () {
        macro_rules! table {
            ($($kind:ident: $($operation:ident)*,)*) => {
                match operation { $($($operation => $kind::<{ $operation as usize }> as *const (),)*)* }
            };
        }
        table! {
            ompt_callback_thread_begin_t: ThreadBegin,
            ompt_callback_thread_end_t: ThreadEnd,
            ompt_callback_parallel_begin_t: ParallelBegin,
            ompt_callback_parallel_end_t: ParallelEnd,
            ompt_callback_implicit_task_t: ImplicitTask,
            ompt_callback_work_t: Work,
            ompt_callback_dispatch_t: Dispatch,
            ompt_callback_masked_t: Masked,
            ompt_callback_task_create_t: TaskCreate,
            ompt_callback_task_schedule_t: TaskSchedule,
            ompt_callback_dependences_t: Dependences,
            ompt_callback_task_dependence_t: TaskDependence,
            ompt_callback_sync_region_t: Reduction SyncRegion SyncRegionWait,
            ompt_callback_flush_t: Flush,
            ompt_callback_cancel_t: Cancel,
            ompt_callback_mutex_acquire_t: LockInit MutexAcquire,
            ompt_callback_mutex_t: LockDestroy MutexAcquired MutexReleased,
            ompt_callback_nest_lock_t: NestLock,
            ompt_callback_target_emi_t: Target,
            ompt_callback_target_data_op_emi_t: TargetDataOp,
            ompt_callback_target_submit_emi_t: TargetSubmit,
            ompt_callback_device_initialize_t: DeviceInitialize,
            ompt_callback_device_finalize_t: DeviceFinalize,
            ompt_callback_device_load_t: DeviceLoad,
            ompt_callback_error_t: Error,
        }
    }
}

pub use typed::callback_of;
