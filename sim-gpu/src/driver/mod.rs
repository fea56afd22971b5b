//! The kernel driver: answers each request, and owns the memory, the events and the queues.

mod abi;
pub mod events;
pub mod memory;

use crate::clock::host_now;
use crate::gpu::{Queues, Ring};
use crate::topology::{GPUS, gpu_index};
use crate::{fail, lock};
use abi::*;
use events::Events;
use libc::{EINVAL, c_int, c_void};
use memory::Memory;
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering};

/// An `errno` value on failure.
pub type Outcome = Result<(), c_int>;

pub struct Driver {
    pid: u32,
    pub memory: Mutex<Memory>,
    pub events: Events,
    pub queues: Mutex<Queues>,
}

static DRIVER: AtomicPtr<Driver> = AtomicPtr::new(std::ptr::null_mut());

pub fn existing() -> Option<&'static Driver> {
    // SAFETY: the pointer is null, or to a driver that is never freed.
    unsafe { DRIVER.load(Ordering::Acquire).as_ref() }
}

/// This process's driver. A forked child gets a new one, as it does from the kernel.
pub fn get() -> &'static Driver {
    let pid = std::process::id();
    existing().filter(|driver| driver.pid == pid).unwrap_or_else(|| {
        let memory = Mutex::new(Memory::new());
        let driver = Driver { pid, memory, events: Events::default(), queues: Mutex::default() };
        let driver = Box::leak(Box::new(driver));
        DRIVER.store(driver, Ordering::Release);
        driver
    })
}

/// Every device file is the file that backs the memory, so `mmap` needs no help.
pub fn open_device() -> c_int {
    lock(&get().memory).duplicate_file()
}

impl Driver {
    /// # Safety
    /// `argument` is the structure that the request takes, and the pointers in it are valid.
    pub unsafe fn request(&'static self, number: u8, argument: *mut c_void) -> Outcome {
        macro_rules! argument {
            ($kind:ty) => {
                // SAFETY: the caller's promise.
                unsafe { &mut *argument.cast::<$kind>() }
            };
        }
        match number {
            // With event ages, so that any number of threads can sleep on one signal, and with
            // virtual memory, which HIP 7 needs for managed memory too.
            GET_VERSION => *argument!([u32; 2]) = [1, 15],
            GET_PROCESS_APERTURES => {
                let request = argument!(GetApertures);
                for (index, gpu) in GPUS.iter().enumerate().take(request.count as usize) {
                    let window = |base: u64| [base, base + u64::from(u32::MAX)];
                    let (lds, scratch) = (window(1 << 48), window(2 << 48));
                    let all =
                        Apertures { lds, scratch, gpuvm: [1 << 24, (1 << 47) - 1], gpu_id: gpu.id };
                    // SAFETY: the array has room for `count` entries.
                    unsafe { request.apertures.add(index).write(all) };
                }
                request.count = GPUS.len() as u32;
            }
            GET_CLOCK_COUNTERS => {
                let counters = argument!(ClockCounters);
                let clock = GPUS[gpu_index(counters.gpu_id).unwrap_or(0)].clock;
                let now = clock.next_tick(host_now());
                (counters.gpu, counters.cpu, counters.system) = (clock.ticks(now), now, now);
                counters.system_frequency = 1_000_000_000;
            }
            CREATE_QUEUE => {
                let queue = argument!(CreateQueue);
                let gpu = gpu_index(queue.gpu_id).ok_or(EINVAL)?;
                // SAFETY: the runtime keeps the ring and its pointers until it destroys the queue.
                let ring = unsafe {
                    Ring::new(queue.ring, queue.ring_size, queue.read_pointer, queue.write_pointer)
                };
                queue.queue_id =
                    lock(&self.queues).create(self, gpu, ring, queue.queue_type == QUEUE_TYPE_AQL);
                // Queues are polled, so all may share the first page's doorbell.
                queue.doorbell_offset = 0;
            }
            DESTROY_QUEUE => lock(&self.queues).destroy(*argument!(u32)),
            CREATE_EVENT => self.events.create(argument!(CreateEvent))?,
            DESTROY_EVENT => self.events.destroy(*argument!(u32))?,
            SET_EVENT => self.events.set(*argument!(u32))?,
            RESET_EVENT => self.events.reset(*argument!(u32))?,
            WAIT_EVENTS => {
                let wait = argument!(WaitEvents);
                // SAFETY: the array holds `count` entries.
                let events =
                    unsafe { std::slice::from_raw_parts_mut(wait.events, wait.count as usize) };
                let fired = self.events.wait(events, wait.wait_for_all != 0, wait.timeout_ms)?;
                wait.result = if fired { 0 } else { WAIT_TIMED_OUT };
            }
            ALLOC_MEMORY => lock(&self.memory).allocate(argument!(AllocMemory))?,
            FREE_MEMORY => lock(&self.memory).free(*argument!(u64))?,
            MAP_MEMORY | UNMAP_MEMORY => {
                let request = argument!(MapMemory);
                if number == MAP_MEMORY {
                    lock(&self.memory).map(request.handle)?;
                }
                request.succeeded = request.gpus;
            }
            AVAILABLE_MEMORY => {
                let request = argument!(AvailableMemory);
                request.bytes =
                    lock(&self.memory).available(gpu_index(request.gpu_id).ok_or(EINVAL)?);
            }
            EXPORT_DMABUF => {
                let request = argument!(ExportDmabuf);
                request.fd = lock(&self.memory).export(request.handle);
            }
            SET_XNACK_MODE => *argument!(i32) = 0,
            // These tune hardware that is not modelled.
            SET_MEMORY_POLICY
            | UPDATE_QUEUE
            | SET_SCRATCH_BACKING_VA
            | GET_TILE_CONFIG
            | SET_TRAP_HANDLER
            | ACQUIRE_VM
            | SET_CU_MASK
            | ALLOC_QUEUE_GWS
            | SVM
            | RUNTIME_ENABLE => {}
            _ => fail(format_args!("unknown driver request {number:#x}")),
        }
        Ok(())
    }
}
