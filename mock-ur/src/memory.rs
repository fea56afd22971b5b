//! USM and buffers, with their copies and fills.

use crate::Call::{self, *};
use crate::handle::{get, hand_out, list, put, release, retain};
use crate::hip::{self, Shared, hip};
use crate::queue::{Engine, Enqueue};
use crate::{NOT_MINE, Outcome, lock};
use bindings::hip::*;
use bindings::ur::*;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

enum Place {
    Host,
    Device,
    Shared,
}

struct Allocation {
    start: Shared<c_void>,
    place: Place,
}

/// By address.
static USM: Mutex<BTreeMap<usize, Allocation>> = Mutex::new(BTreeMap::new());

impl Allocation {
    fn new(place: Place, bytes: usize) -> Outcome<Self> {
        // SAFETY: the result has a place.
        let start = Shared::from(|start| unsafe {
            match place {
                _ if !hip::is_present() => put(start, libc::calloc(bytes.max(1), 1)),
                Place::Host => hip!(hipHostMalloc(start, bytes, 0)),
                Place::Device => hip!(hipMalloc(start, bytes)),
                Place::Shared => hip!(hipMallocManaged(start, bytes, 1)),
            }
        })?;
        Ok(Self { start, place })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory goes back to where it came from.
        let _ = unsafe {
            match self.place {
                _ if !hip::is_present() => return libc::free(self.start.0),
                Place::Host => hip!(hipHostFree(self.start.0)),
                _ => hip!(hipFree(self.start.0)),
            }
        };
    }
}

struct Buffer {
    device: Allocation,
    /// The program's memory, or ours. A mapping is a copy in it.
    host: Shared<c_void>,
    _own_host: Vec<u8>,
    /// The offset and size of each writable mapping, by address.
    mappings: Mutex<BTreeMap<usize, (usize, usize)>>,
}

/// # Safety
/// `buffer` is a live handle.
pub unsafe fn address_in(buffer: ur_mem_handle_t, offset: usize) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe { get::<Buffer>(buffer) }.device.start.0.wrapping_byte_add(offset)
}

/// # Safety
/// `place` is valid.
unsafe fn allocate(kind: Place, bytes: usize, place: *mut *mut c_void) -> Outcome {
    let allocation = Allocation::new(kind, bytes)?;
    let start = allocation.start.0;
    lock(&USM).insert(start as usize, allocation);
    // SAFETY: the caller's promise.
    unsafe { put(place, start) }
}

/// # Safety
/// `to` has that many bytes.
unsafe fn fill(enqueue: Enqueue, to: *mut c_void, pattern: &[u8], bytes: usize) -> Outcome {
    // SAFETY: the caller's promise.
    let command = |stream| unsafe {
        match *pattern {
            [byte] => hip!(hipMemsetD8Async(to, byte, bytes, stream)),
            [low, high] => {
                hip!(hipMemsetD16Async(to, u16::from_le_bytes([low, high]), bytes / 2, stream))
            }
            [a, b, c, d] => {
                hip!(hipMemsetD32Async(to, i32::from_le_bytes([a, b, c, d]), bytes / 4, stream))
            }
            _ => pattern.iter().enumerate().try_for_each(|(offset, &byte)| {
                hip!(hipMemset2DAsync(
                    to.byte_add(offset),
                    pattern.len(),
                    byte.into(),
                    1,
                    bytes / pattern.len(),
                    stream
                ))
            }),
        }
    };
    enqueue.run(Engine::Compute, command).map(drop)
}

/// # Safety
/// `call` holds the arguments of a call in progress.
pub unsafe fn perform(call: &Call) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        let transfer = |enqueue: Enqueue, copy: &dyn Fn(hipStream_t) -> Outcome| {
            enqueue.run(Engine::Transfer, copy).map(drop)
        };
        match *call {
            urUSMHostAlloc { size, ppMem, .. } => allocate(Place::Host, size, ppMem),
            urUSMDeviceAlloc { size, ppMem, .. } => allocate(Place::Device, size, ppMem),
            urUSMSharedAlloc { size, ppMem, .. } => allocate(Place::Shared, size, ppMem),
            urUSMFree { pMem, .. } => {
                lock(&USM).remove(&(pMem as usize)).map(drop).ok_or(UR_RESULT_ERROR_INVALID_VALUE)
            }
            urMemBufferCreate { flags, size, pProperties, phBuffer, .. } => {
                let (device, mut own) = (Allocation::new(Place::Device, size)?, vec![0; size]);
                let given = pProperties
                    .as_ref()
                    .map(|properties| properties.pHost)
                    .filter(|host| !host.is_null());
                given.map_or(Ok(()), |host| hip!(hipMemcpyHtoD(device.start.0, host, size)))?;
                let host = Shared(
                    given
                        .filter(|_| flags & UR_MEM_FLAG_USE_HOST_POINTER != 0)
                        .unwrap_or(own.as_mut_ptr().cast()),
                );
                hand_out::<Buffer, _>(
                    phBuffer,
                    Buffer { device, host, _own_host: own, mappings: Mutex::default() },
                )
            }
            urMemRetain { hMem } => retain::<Buffer>(hMem),
            urMemRelease { hMem } => release::<Buffer>(hMem),
            urEnqueueUSMFill {
                hQueue,
                pMem,
                patternSize,
                pPattern,
                size,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            } => fill(
                Enqueue::new(hQueue, count, waits, phEvent),
                pMem,
                list(pPattern.cast(), patternSize),
                size,
            ),
            urEnqueueMemBufferFill {
                hQueue,
                hBuffer,
                pPattern,
                patternSize,
                offset,
                size,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            } => fill(
                Enqueue::new(hQueue, count, waits, phEvent),
                address_in(hBuffer, offset),
                list(pPattern.cast(), patternSize),
                size,
            ),
            urEnqueueUSMMemcpy {
                hQueue,
                blocking,
                pDst,
                pSrc,
                size,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            } => {
                let enqueue = Enqueue::new(hQueue, count, waits, phEvent).blocking(blocking);
                transfer(enqueue, &|stream| {
                    hip!(hipMemcpyAsync(pDst, pSrc, size, hipMemcpyDefault, stream))
                })
            }
            urEnqueueMemBufferRead {
                hQueue,
                hBuffer,
                blockingRead,
                offset,
                size,
                pDst,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            } => {
                let enqueue = Enqueue::new(hQueue, count, waits, phEvent).blocking(blockingRead);
                transfer(enqueue, &|stream| {
                    hip!(hipMemcpyDtoHAsync(pDst, address_in(hBuffer, offset), size, stream))
                })
            }
            urEnqueueMemBufferWrite {
                hQueue,
                hBuffer,
                blockingWrite,
                offset,
                size,
                pSrc,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            } => {
                let enqueue = Enqueue::new(hQueue, count, waits, phEvent).blocking(blockingWrite);
                transfer(enqueue, &|stream| {
                    hip!(hipMemcpyHtoDAsync(address_in(hBuffer, offset), pSrc, size, stream))
                })
            }
            urEnqueueMemBufferMap {
                hQueue,
                hBuffer,
                blockingMap,
                mapFlags,
                offset,
                size,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
                ppRetMap,
            } => {
                let (buffer, enqueue) = (
                    get::<Buffer>(hBuffer),
                    Enqueue::new(hQueue, count, waits, phEvent).blocking(blockingMap),
                );
                let mapped = buffer.host.0.byte_add(offset);
                lock(&buffer.mappings).extend(
                    (mapFlags != UR_MAP_FLAG_READ).then_some((mapped as usize, (offset, size))),
                );
                put(ppRetMap, mapped)?;
                transfer(enqueue, &|stream| {
                    hip!(hipMemcpyDtoHAsync(mapped, address_in(hBuffer, offset), size, stream))
                })
            }
            urEnqueueMemUnmap {
                hQueue,
                hMem,
                pMappedPtr,
                numEventsInWaitList: count,
                phEventWaitList: waits,
                phEvent,
            } => {
                let written = lock(&get::<Buffer>(hMem).mappings).remove(&(pMappedPtr as usize));
                transfer(Enqueue::new(hQueue, count, waits, phEvent).blocking(true), &|stream| {
                    written.map_or(Ok(()), |(offset, size)| {
                        hip!(hipMemcpyHtoDAsync(address_in(hMem, offset), pMappedPtr, size, stream))
                    })
                })
            }
            _ => NOT_MINE,
        }
    }
}
