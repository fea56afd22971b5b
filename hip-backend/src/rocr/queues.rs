//! The queues that exist, from their creation to their destruction.

use super::queue::Queue;
use super::tables::{original, replace};
use super::{agents, signals};
use crate::LOG;
use bindings::hsa::*;
use bindings::hsa_later::*;
use collector::lock;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering};

struct Live {
    queue: &'static Queue,
    entry: &'static Entry,
    /// Everyone who asks for a GPU's cooperative queue gets the same one.
    users: u32,
}

static LIVE: Mutex<Vec<Live>> = Mutex::new(Vec::new());
static FOLLOWED_ANY: AtomicBool = AtomicBool::new(false);

/// Entries and queues are never freed, so that they can be found without a lock. Entries are
/// changed under the lock of `LIVE`, and used again.
struct Entry {
    /// 0 while the entry is free.
    doorbell: AtomicU64,
    queue: AtomicPtr<Queue>,
    next: Option<&'static Entry>,
}

static BY_DOORBELL: [AtomicPtr<Entry>; 251] = [const { AtomicPtr::new(null_mut()) }; _];

fn bucket(doorbell: hsa_signal_t) -> &'static AtomicPtr<Entry> {
    &BY_DOORBELL[doorbell.handle as usize % BY_DOORBELL.len()]
}

#[inline]
fn entries(bucket: &AtomicPtr<Entry>) -> impl Iterator<Item = &'static Entry> {
    // SAFETY: a bucket holds null or an entry, which is never freed.
    std::iter::successors(unsafe { bucket.load(Ordering::Acquire).as_ref() }, |entry| entry.next)
}

#[inline]
pub fn with_doorbell(doorbell: hsa_signal_t) -> Option<&'static Queue> {
    let is_own = |entry: &&Entry| entry.doorbell.load(Ordering::Acquire) == doorbell.handle;
    let entry = entries(bucket(doorbell)).find(is_own).filter(|_| doorbell.handle != 0)?;
    // SAFETY: an entry with a doorbell holds a queue, which is never freed.
    Some(unsafe { &*entry.queue.load(Ordering::Relaxed) })
}

/// # Safety
/// `handle` is a live queue.
#[inline]
pub unsafe fn with_handle(handle: *const hsa_queue_t) -> Option<&'static Queue> {
    // SAFETY: the caller's promise.
    with_doorbell(unsafe { (*handle).doorbell_signal })
}

pub fn has_followed_any() -> bool {
    FOLLOWED_ANY.load(Ordering::Relaxed)
}

fn enter(doorbell: hsa_signal_t, queue: &'static Queue) -> &'static Entry {
    let bucket = bucket(doorbell);
    let free = entries(bucket).find(|entry| entry.doorbell.load(Ordering::Relaxed) == 0);
    let entry = free.unwrap_or_else(|| {
        let new =
            Entry { doorbell: 0.into(), queue: AtomicPtr::default(), next: entries(bucket).next() };
        let new = Box::leak(Box::new(new));
        bucket.store(new, Ordering::Release);
        new
    });
    entry.queue.store(std::ptr::from_ref(queue).cast_mut(), Ordering::Relaxed);
    entry.doorbell.store(doorbell.handle, Ordering::Release);
    entry
}

/// # Safety
/// ROCr has just made `handle`, a compute queue of this agent.
unsafe fn follow(agent: hsa_agent_t, handle: *mut hsa_queue_t, packets_may_move: bool) {
    LOG.guard(|| {
        let mut live = lock(&LIVE);
        if let Some(known) = live.iter_mut().find(|known| known.is(handle)) {
            known.users += 1;
        } else if agents::is_gpu(agent) {
            // SAFETY: the caller's promise. `destroy` and `forget_all` make us forget it in time.
            let (queue, doorbell) = unsafe {
                (
                    Box::leak(Box::new(Queue::new(agent, handle, packets_may_move))),
                    (*handle).doorbell_signal,
                )
            };
            // SAFETY: a queue's doorbell lives as long as the queue.
            if !unsafe { signals::is_hardware_doorbell(doorbell) } {
                LOG.remark(
                    "Another tool intercepts the GPU's queues. While it times dispatches too, it \
                     may put a barrier's times in place of a kernel's.",
                );
            }
            live.push(Live { entry: enter(doorbell, queue), queue, users: 1 });
            FOLLOWED_ANY.store(true, Ordering::Relaxed);
        }
    });
}

impl Live {
    fn is(&self, handle: *mut hsa_queue_t) -> bool {
        self.queue.handle.load(Ordering::Relaxed) == handle
    }

    fn forget(self) {
        self.queue.forget();
        self.entry.doorbell.store(0, Ordering::Release);
    }
}

pub fn forget_all() {
    lock(&LIVE).drain(..).for_each(Live::forget);
}

/// For a forked child, which has none of its parent's queues, and must take no lock.
pub fn forget_parents() {
    BY_DOORBELL.iter().for_each(|bucket| bucket.store(null_mut(), Ordering::Relaxed));
}

pub fn check_for_bypasses() {
    // SAFETY: a queue leaves the list, under its lock, before it is destroyed.
    lock(&LIVE).iter().for_each(|live| unsafe { live.queue.check_for_bypass() });
}

/// # Safety
/// The tables are ROCr's, during `OnLoad`.
pub unsafe fn install(core: *mut CoreApiTable, ext: *mut AmdExtTable) {
    let later = ext.cast::<LaterAmdExtTable>();
    // SAFETY: the caller's promise.
    unsafe {
        replace!(core, core: hsa_queue_create_fn => create, hsa_queue_destroy_fn => destroy);
        replace!(ext, ext:
            hsa_amd_queue_intercept_create_fn => create_for_later_tool,
            hsa_amd_queue_get_info_fn => get_info,
        );
        replace!(later, later_ext: hsa_amd_queue_create_fn => create_described);
    }
}

macro_rules! creating {
    ($name:ident, $table:ident.$function:ident) => {
        unsafe extern "C" fn $name(
            agent: hsa_agent_t,
            size: u32,
            kind: hsa_queue_type32_t,
            on_error: OnQueueError,
            data: *mut c_void,
            private_size: u32,
            group_size: u32,
            handle: *mut *mut hsa_queue_t,
        ) -> hsa_status_t {
            // SAFETY: the arguments are passed on, and `handle` is read only after success.
            unsafe {
                let status = original!($table.$function(
                    agent,
                    size,
                    kind,
                    on_error,
                    data,
                    private_size,
                    group_size,
                    handle
                ));
                if status == HSA_STATUS_SUCCESS {
                    follow(agent, *handle, true);
                }
                status
            }
        }
    };
}

creating!(create, core.hsa_queue_create_fn);
creating!(create_for_later_tool, ext.hsa_amd_queue_intercept_create_fn);

unsafe extern "C" fn create_described(
    agent: hsa_agent_t,
    first: *mut hsa_amd_queue_create_desc_t,
    count: u32,
) -> hsa_status_t {
    const IN_DEVICE_MEMORY: u16 =
        HSA_AMD_QUEUE_CREATE_DEVICE_MEM_RING_BUF | HSA_AMD_QUEUE_CREATE_DEVICE_MEM_QUEUE_DESCRIPTOR;
    // SAFETY: the arguments are passed on. A description is read only if it, and each before it,
    // has the version whose size we know.
    unsafe {
        let known = (0..count as usize).take_while(|&index| {
            !first.is_null() && (*first.add(index)).version == HSA_AMD_QUEUE_CREATE_DESC_VERSION
        });
        let compute = (known.map(|index| first.add(index)))
            .filter(|&one| (*one).engine_type == HSA_AMD_QUEUE_ENGINE_COMPUTE && !LOG.is_off());
        let compute = Vec::from_iter(compute);
        for &description in &compute {
            // We read every packet back, which in device memory takes microseconds.
            (*description).flags &= !IN_DEVICE_MEMORY;
            (*description).queue = null_mut();
        }
        let status = original!(later_ext.hsa_amd_queue_create_fn(agent, first, count));
        // After a failure, some of the queues may exist.
        for &description in compute.iter().filter(|&&one| !(*one).queue.is_null()) {
            follow(agent, (*description).queue, false);
        }
        if status == HSA_STATUS_SUCCESS && compute.len() < count as usize {
            let sentence = "The program made a queue for a DMA engine, or of a kind that dagprof \
                does not know. The work on it was not traced.";
            LOG.guard(|| LOG.notice(sentence));
        }
        status
    }
}

unsafe extern "C" fn destroy(handle: *mut hsa_queue_t) -> hsa_status_t {
    // Not guarded: even with tracing off, a later queue must not be taken for this one. The search
    // takes no lock, which a forked child may find held.
    let is_followed = BY_DOORBELL.iter().flat_map(entries).any(|entry| {
        // SAFETY: an entry holds null or a queue, which is never freed.
        let queue = unsafe { entry.queue.load(Ordering::Acquire).as_ref() };
        !handle.is_null()
            && queue.is_some_and(|queue| queue.handle.load(Ordering::Relaxed) == handle)
    });
    if is_followed {
        let mut live = lock(&LIVE);
        live.iter_mut().filter(|known| known.is(handle)).for_each(|known| known.users -= 1);
        live.extract_if(.., |known| known.users == 0).for_each(Live::forget);
    }
    // SAFETY: the argument is passed on.
    unsafe { original!(core.hsa_queue_destroy_fn(handle)) }
}

unsafe extern "C" fn get_info(
    handle: *mut hsa_queue_t,
    attribute: hsa_queue_info_attribute_t,
    value: *mut c_void,
) -> hsa_status_t {
    // SAFETY: the arguments are passed on, and success shows that the queue is live.
    unsafe {
        let status = original!(ext.hsa_amd_queue_get_info_fn(handle, attribute, value));
        if (status, attribute) == (HSA_STATUS_SUCCESS, HSA_AMD_QUEUE_INFO_DOORBELL_ID)
            && let Some(queue) = with_handle(handle)
        {
            queue.release(
                "The program asked for the address of a queue's doorbell, to ring it past ROCr, as \
                 HIP does with DEBUG_CLR_DIRECT_DOORBELL=1. That queue's dispatches were not traced.",
            );
        }
        status
    }
}
