//! OpenMP's operations, and what the fields of an `OmpEvent` mean for them.

/// The variable that lists the categories to record. Without it, only what task graphs need is.
pub const CATEGORIES_VARIABLE: &str = "DAGPROF_OMPT";

macro_rules! operations {
    ($($number:literal $operation:ident $name:literal $category:literal,)*) => {
        /// The names and categories are rocprofv3's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operation { $($operation = $number),* }

        impl Operation {
            pub const ALL: &[Self] = &[$(Self::$operation),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$operation => $name),* }
            }

            pub fn category(self) -> &'static str {
                match self { $(Self::$operation => $category),* }
            }
        }
    };
}

operations! {
    0 ThreadBegin "omp_thread_begin" "thread",
    1 ThreadEnd "omp_thread_end" "thread",
    2 ParallelBegin "omp_parallel_begin" "parallel",
    3 ParallelEnd "omp_parallel_end" "parallel",
    4 ImplicitTask "omp_implicit_task" "parallel",
    5 Work "omp_work" "parallel",
    6 Dispatch "omp_dispatch" "parallel",
    7 Reduction "omp_reduction" "parallel",
    8 Masked "omp_masked" "parallel",
    9 TaskCreate "omp_task_create" "task",
    10 TaskSchedule "omp_task_schedule" "task",
    11 Dependences "omp_dependences" "task",
    12 TaskDependence "omp_task_dependence" "task",
    13 SyncRegion "omp_sync_region" "sync",
    14 SyncRegionWait "omp_sync_region_wait" "sync",
    15 Flush "omp_flush" "sync",
    16 Cancel "omp_cancel" "sync",
    17 LockInit "omp_lock_init" "mutex",
    18 LockDestroy "omp_lock_destroy" "mutex",
    19 MutexAcquire "omp_mutex_acquire" "mutex",
    20 MutexAcquired "omp_mutex_acquired" "mutex",
    21 MutexReleased "omp_mutex_released" "mutex",
    22 NestLock "omp_nest_lock" "mutex",
    23 Target "omp_target_emi" "target",
    24 TargetDataOp "omp_target_data_op_emi" "target",
    25 TargetSubmit "omp_target_submit_emi" "target",
    26 DeviceInitialize "omp_device_initialize" "device",
    27 DeviceFinalize "omp_device_finalize" "device",
    28 DeviceLoad "omp_device_load" "device",
    29 Error "omp_error" "error",
}

/// Set where the categories only follow from a wider flag, so that a program without OMPT is no fault.
pub const OPTIONAL_VARIABLE: &str = "DAGPROF_OMPT_OPTIONAL";
pub const CATEGORIES: [&str; 9] =
    ["all", "thread", "parallel", "task", "sync", "mutex", "target", "device", "error"];

/// Bits of `marks`. An event that neither begins nor ends a range is an instant.
pub const BEGINS: u8 = 1;
pub const ENDS: u8 = 2;
/// The user asked for its category; otherwise it only serves task graphs.
pub const ASKED_FOR: u8 = 4;
/// Barriers and waits are being recorded.
pub const WAITS_KNOWN: u8 = 8;

/// The values of `kind` that readers act on. They are OMPT's.
pub mod kind {
    pub const TASK_IS_TARGET: u32 = 0x8;
    pub const TASK_IS_WAIT: u32 = 0x10;
    pub const TASK_IS_UNDEFERRED: u32 = 0x0800_0000;
    pub const TASK_COMPLETE: u32 = 1;
    pub const TASK_CANCELLED: u32 = 3;
    pub const TASK_DETACHED: u32 = 4;
    pub const WAIT_COMPLETE: u32 = 8;
    pub const TASKWAIT: u32 = 5;
    pub const TASKGROUP: u32 = 6;
    pub const DEPEND_IN: u32 = 1;
    pub const DEPEND_MUTEX: u32 = 4;
    pub const DEPEND_SET: u32 = 7;
    pub const DEPEND_ON_ALL: [u32; 2] = [34, 35];
}

/// An implicit task's id holds all that a graph needs of it, so it takes no record of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImplicitTask {
    pub region: u64,
    pub index: u16,
    /// How many barriers it has entered. It wraps.
    pub phase: u16,
}

impl ImplicitTask {
    const MARK: u64 = 1 << 63;
    pub const REGION_MASK: u64 = (1 << 35) - 1;

    pub fn id(self) -> u64 {
        let index = u64::from(self.index & 0xfff);
        Self::MARK | (self.region & Self::REGION_MASK) << 28 | index << 16 | u64::from(self.phase)
    }

    pub fn of(id: u64) -> Option<Self> {
        let (region, index) = (id >> 28 & Self::REGION_MASK, (id >> 16) as u16 & 0xfff);
        (id & Self::MARK != 0).then_some(Self { region, index, phase: id as u16 })
    }
}
