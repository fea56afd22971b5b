//! Buffers. Each is a range of one sparse memory file, which the runtime maps itself.

use super::Outcome;
use super::abi::{AllocMemory, MEMORY_IS_VRAM};
use crate::topology::{GPUS, VRAM_BYTES, gpu_index};
use libc::{EINVAL, ENOMEM, c_int, c_void};
use std::collections::HashMap;
use std::ops::Range;

const FILE_BYTES: i64 = 1 << 46;

struct Buffer {
    addresses: Range<u64>,
    file_offset: u64,
    /// The GPU whose memory it takes, if it is not the host's.
    vram_of: Option<usize>,
}

impl Buffer {
    fn size(&self) -> u64 {
        self.addresses.end - self.addresses.start
    }
}

pub struct Memory {
    file: c_int,
    next_offset: u64,
    next_handle: u64,
    buffers: HashMap<u64, Buffer>,
    vram_used: [u64; GPUS.len()],
    exported: HashMap<c_int, u64>,
}

impl Memory {
    pub(super) fn new() -> Self {
        // SAFETY: the name is a C string, and the descriptor is new.
        let (file, status) = unsafe {
            let file = libc::memfd_create(c"sim-gpu".as_ptr(), libc::MFD_CLOEXEC);
            (file, libc::ftruncate(file, FILE_BYTES))
        };
        if status != 0 {
            crate::fail(format_args!("no memory file: {}", std::io::Error::last_os_error()));
        }
        // The first pages are the doorbells'.
        let (buffers, exported) = Default::default();
        Self { file, next_offset: 1 << 20, next_handle: 1, buffers, vram_used: [0; _], exported }
    }

    pub fn file(&self) -> c_int {
        self.file
    }

    pub fn duplicate_file(&self) -> c_int {
        // SAFETY: the descriptor is open.
        unsafe { libc::fcntl(self.file, libc::F_DUPFD_CLOEXEC, 0) }
    }

    pub(super) fn available(&self, gpu: usize) -> u64 {
        VRAM_BYTES - self.vram_used[gpu]
    }

    pub(super) fn allocate(&mut self, request: &mut AllocMemory) -> Outcome {
        let vram_of = gpu_index(request.gpu_id).filter(|_| request.flags & MEMORY_IS_VRAM != 0);
        if let Some(gpu) = vram_of {
            if request.size > self.available(gpu) {
                return Err(ENOMEM);
            }
            self.vram_used[gpu] += request.size;
        }
        (request.handle, request.mmap_offset) = (self.next_handle, self.next_offset);
        let addresses = request.address..request.address + request.size;
        self.buffers
            .insert(request.handle, Buffer { addresses, file_offset: self.next_offset, vram_of });
        self.next_handle += 1;
        self.next_offset += request.size.next_multiple_of(4096);
        Ok(())
    }

    pub(super) fn free(&mut self, handle: u64) -> Outcome {
        let buffer = self.buffers.remove(&handle).ok_or(EINVAL)?;
        if let Some(gpu) = buffer.vram_of {
            self.vram_used[gpu] -= buffer.size();
        }
        let release = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the range of the file is the freed buffer's own.
        unsafe {
            libc::fallocate(self.file, release, buffer.file_offset as i64, buffer.size() as i64)
        };
        Ok(())
    }

    /// The runtime denies the host access to device memory, but here the host plays the device.
    pub(super) fn map(&self, handle: u64) -> Outcome {
        let buffer = self.buffers.get(&handle).ok_or(EINVAL)?;
        if buffer.vram_of.is_some() && buffer.addresses.start != 0 {
            let access = libc::PROT_READ | libc::PROT_WRITE;
            // SAFETY: the range is the buffer's own, and only gains access.
            unsafe {
                libc::mprotect(
                    buffer.addresses.start as *mut c_void,
                    buffer.size() as usize,
                    access,
                )
            };
        }
        Ok(())
    }

    pub(super) fn export(&mut self, handle: u64) -> c_int {
        let fd = self.duplicate_file();
        self.exported.insert(fd, handle);
        fd
    }

    /// The handle and size of an exported buffer.
    pub fn import(&self, fd: c_int) -> Option<[u64; 2]> {
        let handle = *self.exported.get(&fd)?;
        Some([handle, self.buffers.get(&handle)?.size()])
    }

    pub fn file_offset(&self, handle: u64) -> Option<u64> {
        self.buffers.get(&handle).map(|buffer| buffer.file_offset)
    }

    pub fn buffer_around(&self, address: u64) -> Option<Range<u64>> {
        self.buffers
            .values()
            .map(|buffer| buffer.addresses.clone())
            .find(|range| range.contains(&address))
    }
}
