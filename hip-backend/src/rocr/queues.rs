//! Intercept queues: every packet passes `on_packets` on its way to the hardware.

use super::completion::{self, Timer};
use super::submission::{Submission, is_wanted};
use super::{agents, signals};
use crate::LOG;
use crate::api::{Context, current_context};
use bindings::hsa::*;
use collector::lock;
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError, RwLock};

type Packet = hsa_kernel_dispatch_packet_t;
type OnError = Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;

const BARRIER_BIT: u16 = 1 << 8;
/// A header's acquire and release scopes, both set to the whole system.
const SYSTEM_FENCES: u16 = 2 << 9 | 2 << 11;

struct Queue {
    id: u32,
    agent: hsa_agent_t,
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

/// By handle. A queue's few bytes are never freed, since ROCr holds a pointer to them.
static QUEUES: RwLock<Vec<(usize, &'static Queue)>> = RwLock::new(Vec::new());

pub fn forget_all() {
    QUEUES.write().unwrap_or_else(PoisonError::into_inner).clear();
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
            let queue: &Queue =
                Box::leak(Box::new(Queue { id, agent, agent_number, tickets: Mutex::default() }));
            original!(ext.hsa_amd_profiling_set_profiler_enabled_fn(*handle, 1));
            let queue_address = std::ptr::from_ref(queue).cast_mut().cast();
            original!(ext.hsa_amd_queue_intercept_register_fn(
                *handle,
                Some(on_packets),
                queue_address
            ));
            QUEUES.write().unwrap_or_else(PoisonError::into_inner).push((*handle as usize, queue));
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
    LOG.guard(|| {
        let mut queues = QUEUES.write().unwrap_or_else(PoisonError::into_inner);
        for (_, queue) in queues.extract_if(.., |(own, _)| *own == handle as usize) {
            lock(&queue.tickets).clear();
        }
    });
    // SAFETY: the argument is passed on.
    unsafe { original!(core.hsa_queue_destroy_fn(handle)) }
}

fn reserve_slots(handle: *const hsa_queue_t, count: u64, reserve: impl Fn() -> u64) -> u64 {
    let mut first = None;
    LOG.guard(|| {
        let queues = QUEUES.read().unwrap_or_else(PoisonError::into_inner);
        let (_, queue) = queues.iter().find(|(own, _)| *own == handle as usize)?;
        let context = current_context();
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

    /// The packet with a signal that we can time it by, and perhaps one to send after it.
    ///
    /// # Safety
    /// `packet` is the valid one in `slot`, and has not been handed on.
    unsafe fn trace(&self, packet: &Packet, slot: u64) -> Option<(Packet, Option<Packet>)> {
        let ticket = self.redeem(slot);
        if u32::from(packet.header & 0xff) != HSA_PACKET_TYPE_KERNEL_DISPATCH {
            return None;
        }
        let unknown = || (Context { call: 0, stream: 0, launch: None, ..current_context() }, 0);
        let (context, position) =
            Some(ticket.unwrap_or_else(unknown)).filter(|(context, _)| is_wanted(context))?;
        let (theirs, timer) = (packet.completion_signal, Timer::Dispatch(self.agent));
        // SAFETY: the caller's promise; a packet's signal lives until it completes.
        unsafe {
            let work =
                Submission::of_dispatch(packet, self.agent_number, self.id).log(context, position);
            // The runtime may read its own signal's times, so that one stays where it can.
            if theirs.handle != 0 && signals::value(theirs) == 1 {
                completion::borrow_signal(theirs, timer, work);
                return None;
            }
            let ours = completion::lend_signal(self.id, timer, work)?;
            let forward = (theirs.handle != 0).then(|| Packet {
                header: HSA_PACKET_TYPE_BARRIER_AND as u16 | BARRIER_BIT | SYSTEM_FENCES,
                completion_signal: theirs,
                ..std::mem::zeroed()
            });
            Some((Packet { completion_signal: ours, ..*packet }, forward))
        }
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
        let trace = |(packet, slot)| {
            LOG.guard(|| queue.trace(packet, slot)).flatten().unwrap_or((*packet, None))
        };
        // In one write: ROCr holds back a batch that does not fit, but only one.
        let mut outgoing = smallvec::SmallVec::<[Packet; 2]>::new();
        for (packet, forward) in packets.iter().zip(first_slot..).map(trace) {
            outgoing.push(packet);
            outgoing.extend(forward);
        }
        write(outgoing.as_ptr().cast(), outgoing.len() as u64);
    }
}
