//! The libdrm calls that ROCr makes: for a device's name, and to map virtual memory.
//! A buffer object's handle here is the driver's handle of the buffer.

use crate::{driver, lock};
use libc::{c_char, c_int, c_ulong, c_void};

#[unsafe(no_mangle)]
extern "C" fn drmOpenRender(_minor: c_int) -> c_int {
    driver::open_device()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn drmClose(fd: c_int) -> c_int {
    // SAFETY: the caller owns the descriptor.
    unsafe { libc::close(fd) }
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_initialize(
    _fd: c_int,
    major: &mut u32,
    minor: &mut u32,
    device: &mut usize,
) -> c_int {
    (*major, *minor, *device) = (3, 57, 1);
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_deinitialize(_device: usize) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_device_get_fd(_device: usize) -> c_int {
    lock(&driver::get().memory).file()
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_get_marketing_name(_device: usize) -> *const c_char {
    c"Simulated gfx90a".as_ptr()
}

/// The start of `amdgpu_gpu_info`: the chip's id, two revisions, its family, and flags.
#[unsafe(no_mangle)]
extern "C" fn amdgpu_query_gpu_info(_device: usize, info: &mut [u32; 6]) -> c_int {
    const FAMILY_AI: u32 = 141;
    *info = [0, 0, 0, FAMILY_AI, 0, 0];
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_import(
    _device: usize,
    _kind: c_int,
    fd: c_int,
    result: &mut [u64; 2],
) -> c_int {
    let Some(handle_and_size) = lock(&driver::get().memory).import(fd) else {
        return -libc::EINVAL;
    };
    *result = handle_and_size;
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_export(buffer: u64, _kind: c_int, handle: &mut u32) -> c_int {
    *handle = buffer as u32;
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_free(_buffer: u64) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn amdgpu_bo_va_op(
    buffer: u64,
    offset: u64,
    size: usize,
    address: *mut c_void,
    _flags: u64,
    operation: u32,
) -> c_int {
    const MAP: u32 = 1;
    let memory = lock(&driver::get().memory);
    let Some(start) = memory.file_offset(buffer) else { return -libc::EINVAL };
    let (access, sharing, file, offset) = match operation {
        MAP => {
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED, memory.file(), start + offset)
        }
        _ => (libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0),
    };
    // SAFETY: ROCr has reserved the address range for this buffer.
    let mapped = unsafe {
        libc::mmap(address, size, access, sharing | libc::MAP_FIXED, file, offset as i64)
    };
    if mapped == address { 0 } else { -libc::ENOMEM }
}

/// Only `DRM_AMDGPU_GEM_MMAP`, which turns a handle into an offset for `mmap`.
#[unsafe(no_mangle)]
extern "C" fn drmCommandWriteRead(
    _fd: c_int,
    command: c_ulong,
    data: &mut u64,
    _size: c_ulong,
) -> c_int {
    if command != 1 {
        crate::fail(format_args!("unknown DRM command {command}"));
    }
    let Some(offset) = lock(&driver::get().memory).file_offset(*data as u32 as u64) else {
        return -libc::EINVAL;
    };
    *data = offset;
    0
}
