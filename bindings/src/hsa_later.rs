//! What ROCr has gained since the pinned headers. No packaged release has it, so it is written by
//! hand, after version 1.33 of `hsa_ext_amd.h` and its `hsa_api_trace.h`.

use crate::hsa::*;
use core::ffi::c_void;

pub type OnQueueError = Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;

#[repr(C)]
pub struct LaterAmdExtTable {
    pinned: AmdExtTable,
    /// From `hsa_amd_signal_wait_all` to `hsa_amd_counted_queue_release`.
    before_batch_copy: [usize; 7],
    pub hsa_amd_memory_async_batch_copy_fn: Option<
        unsafe extern "C" fn(
            copies: *const hsa_amd_memory_copy_op_t,
            count: u32,
            wait_count: u32,
            waits: *const hsa_signal_t,
        ) -> hsa_status_t,
    >,
    /// From `hsa_amd_agent_preload` to `hsa_amd_vmem_import_fabric_handle`.
    before_queue_create: [usize; 7],
    pub hsa_amd_queue_create_fn: Option<
        unsafe extern "C" fn(
            agent: hsa_agent_t,
            queues: *mut hsa_amd_queue_create_desc_t,
            count: u32,
        ) -> hsa_status_t,
    >,
}

pub const HSA_AMD_QUEUE_CREATE_DESC_VERSION: u16 = 1;
pub const HSA_AMD_QUEUE_CREATE_DEVICE_MEM_RING_BUF: u16 = 1;
pub const HSA_AMD_QUEUE_CREATE_DEVICE_MEM_QUEUE_DESCRIPTOR: u16 = 2;
pub const HSA_AMD_QUEUE_ENGINE_COMPUTE: u8 = 0;

#[repr(C)]
pub struct hsa_amd_queue_create_desc_t {
    pub version: u16,
    pub flags: u16,
    pub engine_type: u8,
    pub queue_size_bytes: u32,
    pub priority: u32,
    pub callback: OnQueueError,
    pub callback_data: *mut c_void,
    pub queue: *mut hsa_queue_t,
    engine_traffic_class_and_reserved: [u64; 7],
}

pub const HSA_AMD_MEMORY_COPY_OP_VERSION: u16 = 1;
pub const HSA_AMD_MEMORY_COPY_OP_LINEAR: u16 = 0;
pub const HSA_AMD_MEMORY_COPY_OP_LINEAR_BROADCAST: u16 = 1;
pub const HSA_AMD_MEMORY_COPY_OP_LINEAR_SWAP: u16 = 2;
pub const HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_SRC: u16 = 3;
pub const HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_DST: u16 = 4;
pub const HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_SRCDST: u16 = 5;

/// If `num_entries` is not 0, `dst_agent` and `dst` are the addresses of lists of that length. So
/// are `src` and `size`, except in a broadcast.
#[repr(C)]
pub struct hsa_amd_memory_copy_op_t {
    pub version: u16,
    pub type_: u16,
    pub num_entries: u16,
    pub traffic_class: u16,
    pub completion_signal: hsa_signal_t,
    pub src: u64,
    pub src_agent: hsa_agent_t,
    pub dst_agent: u64,
    pub dst: u64,
    pub size: u64,
    second_size_wait_signal_and_reserved: [u64; 9],
}

pub const HSA_AMD_PACKET_TYPE_EXT_KERNEL_DISPATCH: u32 = 3;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct hsa_amd_ext_kernel_dispatch_packet_t {
    pub header: u16,
    pub amd_format: u8,
    pub setup: u8,
    pub workgroup_size: [u16; 3],
    pub reserved0: u16,
    pub cluster_count_x: u32,
    pub cluster_count_y: u16,
    pub cluster_count_z: u16,
    /// In workgroups.
    pub cluster_size: [u8; 3],
    pub perf_hint: u8,
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: *mut c_void,
    pub dep_signal: hsa_signal_t,
    pub completion_signal: hsa_signal_t,
}

impl hsa_amd_ext_kernel_dispatch_packet_t {
    /// The same dispatch with its grid in work-items, and without the signal that it waits for.
    pub fn as_plain_dispatch(&self) -> hsa_kernel_dispatch_packet_t {
        let clusters =
            [self.cluster_count_x, self.cluster_count_y.into(), self.cluster_count_z.into()];
        let [grid_size_x, grid_size_y, grid_size_z] = core::array::from_fn(|axis| {
            let workgroups = clusters[axis].wrapping_mul(self.cluster_size[axis].into());
            workgroups.wrapping_mul(self.workgroup_size[axis].into())
        });
        let [workgroup_size_x, workgroup_size_y, workgroup_size_z] = self.workgroup_size;
        hsa_kernel_dispatch_packet_t {
            header: self.header | HSA_PACKET_TYPE_KERNEL_DISPATCH as u16,
            setup: self.setup.into(),
            workgroup_size_x,
            workgroup_size_y,
            workgroup_size_z,
            reserved0: 0,
            grid_size_x,
            grid_size_y,
            grid_size_z,
            private_segment_size: self.private_segment_size,
            group_segment_size: self.group_segment_size,
            kernel_object: self.kernel_object,
            kernarg_address: self.kernarg_address,
            reserved2: 0,
            completion_signal: self.completion_signal,
        }
    }
}

const _: () = {
    assert!(size_of::<hsa_amd_queue_create_desc_t>() == 96);
    assert!(size_of::<hsa_amd_memory_copy_op_t>() == 128);
    assert!(size_of::<hsa_amd_ext_kernel_dispatch_packet_t>() == 64);
};
