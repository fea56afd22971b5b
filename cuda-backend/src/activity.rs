//! Writes the times in CUPTI's buffers to the log.

use crate::content::grid_of;
use crate::devices::{self, HOST};
use crate::libraries::{ask, check, cupti};
use crate::{LOG, buffers};
use bindings::cuda::*;
use collector::{c_bytes, lock};
use rustc_hash::FxHashMap;
use std::ffi::c_char;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use trace_log::now;
use trace_log::record::*;

/// Beyond this many, the shapes' numbers are used anew.
const MOST_SHAPES: usize = 1 << 16;
/// CUPTI's clock is the wall clock. A smaller change in its distance from the log's is noise.
const CLOCK_NOISE_NS: u64 = 2000;

#[derive(Default)]
struct Writer {
    /// What turns CUPTI's times into the log's.
    clock_offset: u64,
    /// By the address of a kernel's name, and all else that a shape holds.
    shapes: FxHashMap<(usize, CudaShape), u32>,
    /// Dispatches of one call, which share a record.
    heading: CudaDispatches,
    dispatches: Vec<CudaDispatch>,
}

/// What CUPTI's records of kernels, copies and memsets have in common.
struct Common {
    call: u32,
    node: u64,
    stream: u32,
    times: [u64; 2],
}

macro_rules! common {
    ($record:expr) => {
        Common {
            call: $record.correlationId,
            node: $record.graphNodeId,
            stream: $record.streamId,
            times: [$record.start, $record.end],
        }
    };
}

static WRITER: LazyLock<Mutex<Writer>> = LazyLock::new(Mutex::default);
static GAVE_RUNNING_LAUNCH: AtomicBool = AtomicBool::new(false);

/// Whether asking for records costs a running launch its time, as it does with CUPTI 12.8.
pub fn asking_loses_times() -> bool {
    GAVE_RUNNING_LAUNCH.load(Ordering::Relaxed)
}

pub fn start() -> Result<(), String> {
    // SAFETY: the callbacks have CUPTI's types, and are never unloaded.
    check(unsafe {
        (cupti().cuptiActivityRegisterCallbacks)(Some(buffers::give), Some(buffers::take))
    })
}

/// Returns whether CUPTI had handed over any.
pub fn write_filled_buffers() -> bool {
    let write = |buffer, used| {
        let (mut writer, mut record) = (lock(&WRITER), std::ptr::null_mut());
        writer.set_clock();
        LOG.write(&Tick { time: now() }, &[]);
        // SAFETY: CUPTI steps through the records that it has put in the buffer.
        unsafe {
            while used > 0 && (cupti().cuptiActivityGetNextRecord)(buffer, used, &mut record) == 0 {
                writer.add(record);
            }
            let dropped = ask(|count| {
                (cupti().cuptiActivityGetNumDroppedRecords)(std::ptr::null_mut(), 0, count)
            });
            if dropped > Some(0) {
                LOG.warn("CUPTI ran out of memory, and dropped some of its records.");
            }
        }
        writer.write_dispatches();
    };
    buffers::empty_each(|buffer, used| _ = LOG.guard(|| write(buffer, used)))
}

fn copy(bytes: u64, [source_agent, agent]: [u16; 2]) -> CudaShape {
    let work = Work { kind: Kind::COPY, bytes, ..Work::default() };
    CudaShape {
        packet: Packet { work, agent, source_agent, ..Packet::default() },
        ..CudaShape::default()
    }
}

fn kernel(record: &CUpti_ActivityKernel9) -> CudaShape {
    let block = [record.blockX, record.blockY, record.blockZ].map(i32::cast_unsigned);
    let grid = grid_of([record.gridX, record.gridY, record.gridZ].map(i32::cast_unsigned), block);
    let packet = Packet {
        work: Work { kind: Kind::KERNEL, grid, block, ..Work::default() },
        queue: record.streamId,
        group_segment_size: record
            .staticSharedMemory
            .wrapping_add(record.dynamicSharedMemory)
            .cast_unsigned(),
        private_segment_size: record.localMemoryPerThread,
        agent: devices::agent(record.deviceId),
        ..Packet::default()
    };
    CudaShape { registers: record.registersPerThread, packet, ..CudaShape::default() }
}

impl Writer {
    fn set_clock(&mut self) {
        let read = |_| {
            let before = now();
            // SAFETY: it only reads a clock.
            let theirs = ask(|time| unsafe { (cupti().cuptiGetTimestamp)(time) })?;
            let taken = now() - before;
            Some((taken, (before + taken / 2).wrapping_sub(theirs)))
        };
        // The quickest reading is the least disturbed.
        if let Some((taken, offset)) = (0..4).filter_map(read).min()
            && (offset.wrapping_sub(self.clock_offset) as i64).unsigned_abs()
                > CLOCK_NOISE_NS + taken
        {
            self.clock_offset = offset;
        }
    }

    fn times(&self, [start, end]: [u64; 2]) -> [u64; 2] {
        if start == 0 || end == 0 {
            [UNFINISHED; 2]
        } else {
            [start, end].map(|own| own.wrapping_add(self.clock_offset))
        }
    }

    /// # Safety
    /// `record` is one of CUPTI's.
    unsafe fn add(&mut self, record: *const CUpti_Activity) {
        // SAFETY: the kind says which type it has. Each release since CUDA 12 has only added fields
        // at the end, and none of those is read. A kernel's name lives as long as CUPTI.
        unsafe {
            match (*record).kind {
                CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL => {
                    let own = &*record.cast::<CUpti_ActivityKernel9>();
                    self.add_work(common!(own), own.name, kernel(own));
                }
                CUPTI_ACTIVITY_KIND_MEMCPY => {
                    let own = &*record.cast::<CUpti_ActivityMemcpy5>();
                    let agent = |memory: u8| match memory.into() {
                        CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE | CUPTI_ACTIVITY_MEMORY_KIND_PINNED => {
                            HOST
                        }
                        _ => devices::agent(own.deviceId),
                    };
                    self.add_work(
                        common!(own),
                        c"".as_ptr(),
                        copy(own.bytes, [own.srcKind, own.dstKind].map(agent)),
                    );
                }
                CUPTI_ACTIVITY_KIND_MEMCPY2 => {
                    let own = &*record.cast::<CUpti_ActivityMemcpyPtoP4>();
                    let agents = [own.srcDeviceId, own.dstDeviceId].map(devices::agent);
                    self.add_work(common!(own), c"".as_ptr(), copy(own.bytes, agents));
                }
                CUPTI_ACTIVITY_KIND_MEMSET => {
                    let own = &*record.cast::<CUpti_ActivityMemset4>();
                    let mut shape = copy(own.bytes, [devices::agent(own.deviceId); 2]);
                    (shape.packet.work.kind, shape.packet.queue) = (Kind::FILL, own.streamId);
                    self.add_work(common!(own), c"memset".as_ptr(), shape);
                }
                CUPTI_ACTIVITY_KIND_GRAPH_TRACE => {
                    let own = record.cast::<CUpti_ActivityGraphTrace2>();
                    let (call, agent) = ((*own).correlationId, devices::agent((*own).deviceId));
                    let [start, end] = self.times([(*own).start, (*own).end]);
                    GAVE_RUNNING_LAUNCH.fetch_or(end == UNFINISHED, Ordering::Relaxed);
                    self.write_dispatches();
                    LOG.write(&CudaWholeLaunch { call, agent, start, end }, &[]);
                }
                _ => {}
            }
        }
    }

    /// # Safety
    /// `name` is null, or a C string whose address no other name ever gets.
    unsafe fn add_work(&mut self, work: Common, name: *const c_char, mut shape: CudaShape) {
        let heading = CudaDispatches { call: work.call, graph: (work.node >> 32) as u32 };
        if heading != self.heading || self.shapes.len() == MOST_SHAPES {
            self.write_dispatches();
            self.heading = heading;
        }
        if self.shapes.len() == MOST_SHAPES {
            self.shapes.clear();
        }
        shape.stream = work.stream;
        let next = self.shapes.len() as u32;
        let number = *self.shapes.entry((name as usize, shape)).or_insert_with(|| {
            // SAFETY: the caller's promise.
            shape.packet.work.name = LOG.text(unsafe { c_bytes(name) });
            LOG.write(
                &CudaShape { shape: next, stream: devices::unless_default(work.stream), ..shape },
                &[],
            );
            next
        });
        let [start, end] = self.times(work.times);
        self.dispatches.push(CudaDispatch { node: work.node as u32, shape: number, start, end });
    }

    fn write_dispatches(&mut self) {
        LOG.write_list(&self.heading, &self.dispatches);
        self.dispatches.clear();
    }
}
