//! Intercept queues: every packet passes `on_packets` on its way to the hardware.

use super::completion::{self, Timer, Work};
use super::submission::{Submission, is_wanted, raw};
use super::{Outline, agents, signals};
use crate::LOG;
use crate::api::{Context, current_context};
use bindings::hsa::*;
use collector::lock;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

pub type Packet = hsa_kernel_dispatch_packet_t;
type Outgoing = smallvec::SmallVec<[Packet; 2]>;
type OnError = Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;

const BARRIER_BIT: u16 = 1 << 8;
/// A header's acquire and release scopes, both set to the whole system.
const SYSTEM_FENCES: u16 = 2 << 9 | 2 << 11;

pub struct Queue {
    pub id: u32,
    pub agent: hsa_agent_t,
    /// Null once it is destroyed.
    pub handle: AtomicPtr<hsa_queue_t>,
    agent_number: u16,
    /// Streams share a queue, and whoever rings its doorbell hands on everyone's packets. So a
    /// packet's origin is noted when its slot is reserved.
    tickets: Mutex<VecDeque<Ticket>>,
}

struct Ticket {
    slots: Range<u64>,
    first_position: u32,
    context: Context,
}

/// A queue's few bytes are never freed, since ROCr holds a pointer to them.
static QUEUES: Mutex<Vec<&'static Queue>> = Mutex::new(Vec::new());
/// By a hash of the handle, so that a packet takes no lock to find its queue.
static RECENT: [AtomicPtr<Queue>; 61] = [const { AtomicPtr::new(null_mut()) }; _];

#[inline]
fn find(handle: *const hsa_queue_t) -> Option<&'static Queue> {
    let recent = &RECENT[handle as usize % RECENT.len()];
    let is_it = |queue: &&Queue| queue.handle.load(Ordering::Relaxed).cast_const() == handle;
    // SAFETY: it holds null or a queue, which is never freed.
    unsafe { recent.load(Ordering::Acquire).as_ref() }.filter(is_it).or_else(|| {
        let queue = lock(&QUEUES).iter().copied().find(is_it)?;
        recent.store(std::ptr::from_ref(queue).cast_mut(), Ordering::Release);
        Some(queue)
    })
}

fn forget(is_gone: impl Fn(&Queue) -> bool) {
    for queue in lock(&QUEUES).extract_if(.., |queue| is_gone(queue)) {
        queue.handle.store(null_mut(), Ordering::Relaxed);
        *lock(&queue.tickets) = VecDeque::new();
    }
}

pub fn forget_all() {
    forget(|_| true);
}

/// A packet that only waits for those before it, and then sets the signal.
pub fn barrier(fences: u16, completion_signal: hsa_signal_t) -> Packet {
    let header = HSA_PACKET_TYPE_BARRIER_AND as u16 | BARRIER_BIT | fences;
    // SAFETY: a packet is plain numbers.
    Packet { header, completion_signal, ..unsafe { std::mem::zeroed() } }
}

/// # Safety
/// `core` is ROCr's table, during `OnLoad`.
pub unsafe fn install(core: *mut CoreApiTable) {
    macro_rules! reserving {
        ($($function:ident),*) => { replace!(core, core: $($function => {
            unsafe extern "C" fn reserve(queue: *const hsa_queue_t, count: u64) -> u64 {
                // SAFETY: the arguments are passed on.
                reserve_slots(queue, count, || unsafe { original!(core.$function(queue, count)) })
            }
            reserve
        }),*) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        replace!(core, core: hsa_queue_create_fn => create, hsa_queue_destroy_fn => destroy);
        reserving!(
            hsa_queue_add_write_index_relaxed_fn,
            hsa_queue_add_write_index_scacquire_fn,
            hsa_queue_add_write_index_screlease_fn,
            hsa_queue_add_write_index_scacq_screl_fn
        );
    }
}

unsafe extern "C" fn create(
    agent: hsa_agent_t,
    size: u32,
    kind: hsa_queue_type32_t,
    on_error: OnError,
    data: *mut c_void,
    private_size: u32,
    group_size: u32,
    handle: *mut *mut hsa_queue_t,
) -> hsa_status_t {
    static IDS: AtomicU32 = AtomicU32::new(1);
    // SAFETY: the arguments are passed on, and `handle` is read only after success.
    unsafe {
        let intercepted = LOG.guard(|| {
            let status = agents::is_gpu(agent).then(|| {
                original!(ext.hsa_amd_queue_intercept_create_fn(
                    agent,
                    size,
                    kind,
                    on_error,
                    data,
                    private_size,
                    group_size,
                    handle
                ))
            });
            status.filter(|&status| status == HSA_STATUS_SUCCESS)?;
            let (id, agent_number) = (IDS.fetch_add(1, Ordering::Relaxed), agents::number(agent));
            let queue: &Queue = Box::leak(Box::new(Queue {
                id,
                agent,
                agent_number,
                handle: (*handle).into(),
                tickets: Mutex::default(),
            }));
            original!(ext.hsa_amd_profiling_set_profiler_enabled_fn(*handle, 1));
            let queue_address = std::ptr::from_ref(queue).cast_mut().cast();
            original!(ext.hsa_amd_queue_intercept_register_fn(
                *handle,
                Some(on_packets),
                queue_address
            ));
            lock(&QUEUES).push(queue);
            Some(HSA_STATUS_SUCCESS)
        });
        intercepted.flatten().unwrap_or_else(|| {
            let status = original!(core.hsa_queue_create_fn(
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
                let sentence = "ROCr would not intercept a queue. Its dispatches were not traced.";
                LOG.guard(|| agents::is_gpu(agent) && LOG.notice(sentence));
            }
            status
        })
    }
}

unsafe extern "C" fn destroy(handle: *mut hsa_queue_t) -> hsa_status_t {
    LOG.guard(|| forget(|queue| queue.handle.load(Ordering::Relaxed) == handle));
    // SAFETY: the argument is passed on.
    unsafe { original!(core.hsa_queue_destroy_fn(handle)) }
}

fn reserve_slots(handle: *const hsa_queue_t, count: u64, reserve: impl Fn() -> u64) -> u64 {
    let mut first = None;
    LOG.guard(|| {
        let (queue, context) = (find(handle)?, current_context());
        if let Some(outline) = context.launch.as_ref().and_then(|launch| launch.outline.as_ref()) {
            outline.uses(queue);
        }
        let first_position =
            context.launch.as_ref().map_or(0, |launch| launch.take_positions(count as u32));
        // Reserved under the lock, so that tickets are in the order of their slots.
        let mut tickets = lock(&queue.tickets);
        let first = *first.insert(reserve());
        tickets.push_back(Ticket { slots: first..first + count, first_position, context });
        Some(())
    });
    first.unwrap_or_else(reserve)
}

impl Queue {
    /// Who wrote the packet in `slot`, and its position in its launch.
    fn redeem(&self, slot: u64) -> Option<(Context, u32)> {
        let mut tickets = lock(&self.tickets);
        while tickets.pop_front_if(|ticket| ticket.slots.end <= slot).is_some() {}
        let ticket = tickets.front().filter(|ticket| ticket.slots.contains(&slot))?;
        let position = ticket.first_position + (slot - ticket.slots.start) as u32;
        let is_last = slot + 1 == ticket.slots.end;
        Some((
            if is_last { tickets.pop_front()?.context } else { ticket.context.clone() },
            position,
        ))
    }

    /// Gives the packet a signal that we can time it by, and perhaps adds one around it.
    ///
    /// # Safety
    /// `outgoing` ends with the valid packet from `slot`, which has not been handed on.
    #[inline]
    unsafe fn trace(&self, outgoing: &mut Outgoing, slot: u64) -> Option<()> {
        let (ticket, packet) = (self.redeem(slot), outgoing.last_mut()?);
        if u32::from(packet.header & 0xff) != HSA_PACKET_TYPE_KERNEL_DISPATCH {
            return None;
        }
        let unknown = || (Context { call: 0, stream: 0, launch: None, ..current_context() }, 0);
        let (context, position) =
            Some(ticket.unwrap_or_else(unknown)).filter(|(context, _)| is_wanted(context))?;
        if let Some(launch) = context.launch.as_ref().filter(|launch| launch.outline.is_some()) {
            outgoing.insert(outgoing.len() - 1, Outline::open(launch, self)?);
            return None;
        }
        let (theirs, timer) = (packet.completion_signal, Timer::Dispatch(self.agent));
        let repeated =
            context.launch.as_ref().and_then(|it| it.repeated_shape(&raw(packet), self.id));
        // SAFETY: the caller's promise; a packet's signal lives until it completes.
        unsafe {
            let work = match repeated {
                Some(shape) => Work::OfLaunch { launch: context.launch?, shape, position },
                None => Submission::of_dispatch(packet, self.agent_number, self.id)
                    .log(context, position),
            };
            // The runtime may read its own signal's times, so that one stays where it can.
            if theirs.handle != 0 && signals::value(theirs) == 1 {
                completion::borrow_signal(theirs, timer, work);
                return None;
            }
            packet.completion_signal = completion::lend_signal(self.id, timer, work)?;
        }
        outgoing.extend((theirs.handle != 0).then(|| barrier(SYSTEM_FENCES, theirs)));
        Some(())
    }
}

unsafe extern "C" fn on_packets(
    packets: *const c_void,
    count: u64,
    first_slot: u64,
    queue: *mut c_void,
    write: hsa_amd_queue_intercept_packet_writer,
) {
    let Some(write) = write else { return };
    // SAFETY: ROCr passes `count` packets, which all have one size, and the queue that was
    // registered. `write` copies what it is given.
    unsafe {
        let (queue, packets) =
            (&*queue.cast::<Queue>(), collector::c_slice(packets.cast::<Packet>(), count as usize));
        // In one write: ROCr holds back a batch that does not fit, but only one.
        let mut outgoing = Outgoing::new();
        for (&packet, slot) in packets.iter().zip(first_slot..) {
            outgoing.push(packet);
            LOG.guard(|| queue.trace(&mut outgoing, slot));
        }
        write(outgoing.as_ptr().cast(), outgoing.len() as u64);
    }
}
