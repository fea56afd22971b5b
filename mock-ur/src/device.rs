//! One adapter with one platform, one device and one context.
#![allow(non_upper_case_globals)]

use crate::Call::{self, *};
use crate::handle::{Query, list, put};
use crate::hip::{self, hip};
use crate::{NOT_MINE, Outcome};
use bindings::ur::*;
use std::ffi::CStr;

pub const MAX_WORKGROUP: usize = 1024;

/// The handle of the only object of its kind.
pub fn the<T>() -> *mut T {
    std::ptr::dangling_mut::<u64>().cast()
}

fn backend() -> ur_backend_t {
    if hip::is_present() { UR_BACKEND_HIP } else { UR_BACKEND_OPENCL }
}

/// # Safety
/// `call` holds the arguments of a call in progress.
pub unsafe fn perform(call: &Call) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        match *call {
            urAdapterGet { phAdapters, pNumAdapters, .. } => {
                put(phAdapters, the()).and(put(pNumAdapters, 1))
            }
            urPlatformGet { phPlatforms, pNumPlatforms, .. } => {
                hip!(hipInit(0))?;
                hip!(hipGetDeviceCount(&mut 0))?;
                put(phPlatforms, the()).and(put(pNumPlatforms, 1))
            }
            urDeviceGet {
                DeviceType: UR_DEVICE_TYPE_ALL | UR_DEVICE_TYPE_GPU | UR_DEVICE_TYPE_DEFAULT,
                phDevices,
                pNumDevices,
                ..
            } => put(phDevices, the()).and(put(pNumDevices, 1)),
            urDeviceGet { pNumDevices, .. } => put(pNumDevices, 0),
            urContextCreate { phContext, .. } => put(phContext, the()),
            urAdapterRetain { .. }
            | urAdapterSetLoggerCallback { .. }
            | urAdapterSetLoggerCallbackLevel { .. }
            | urAdapterRelease { .. }
            | urDeviceRetain { .. }
            | urDeviceRelease { .. }
            | urContextRetain { .. }
            | urContextRelease { .. } => Ok(()),
            urAdapterGetLastError { ppMessage, pError, .. } => {
                put(ppMessage, c"".as_ptr()).and(put(pError, 0))
            }
            urPlatformGetBackendOption { ppPlatformOption, .. } => {
                put(ppPlatformOption, c"".as_ptr())
            }
            urPlatformGetApiVersion { pVersion, .. } => put(pVersion, UR_API_VERSION_CURRENT),
            urAdapterGetInfo { propName, propSize, pPropValue, pPropSizeRet, .. } => {
                let query = Query(propSize, pPropValue, pPropSizeRet);
                if propName == UR_ADAPTER_INFO_BACKEND {
                    query.one(backend())
                } else {
                    query.nothing()
                }
            }
            urPlatformGetInfo { propName, propSize, pPropValue, pPropSizeRet, .. } => {
                let query = Query(propSize, pPropValue, pPropSizeRet);
                match propName {
                    UR_PLATFORM_INFO_NAME => query.all(b"dagprof's mock\0"),
                    UR_PLATFORM_INFO_BACKEND => query.one(backend()),
                    UR_PLATFORM_INFO_ADAPTER => query.one(the::<()>()),
                    _ => query.nothing(),
                }
            }
            urContextGetInfo { propName, propSize, pPropValue, pPropSizeRet, .. } => {
                let query = Query(propSize, pPropValue, pPropSizeRet);
                match propName {
                    UR_CONTEXT_INFO_NUM_DEVICES => query.one(1u32),
                    UR_CONTEXT_INFO_DEVICES => query.one(the::<()>()),
                    _ => query.nothing(),
                }
            }
            urDeviceGetInfo { propName, propSize, pPropValue, pPropSizeRet, .. } => {
                describe(propName, Query(propSize, pPropValue, pPropSizeRet))
            }
            urDeviceSelectBinary { pBinaries, NumBinaries, pSelectedBinary, .. } => {
                let runs = |binary: &ur_device_binary_t| {
                    !hip::is_present() || CStr::from_ptr(binary.pDeviceTargetSpec) == c"amdgcn"
                };
                let index = list(pBinaries, NumBinaries).iter().position(runs);
                put(pSelectedBinary, index.ok_or(UR_RESULT_ERROR_INVALID_BINARY)? as u32)
            }
            _ => NOT_MINE,
        }
    }
}

/// # Safety
/// The query's places are valid.
unsafe fn describe(property: ur_device_info_t, query: Query) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        match property {
            UR_DEVICE_INFO_TYPE => query.one(UR_DEVICE_TYPE_GPU),
            UR_DEVICE_INFO_PLATFORM => query.one(the::<()>()),
            // libsycl passes over OpenCL devices that are not Intel's, or have an old driver.
            UR_DEVICE_INFO_VENDOR_ID => {
                query.one(if hip::is_present() { 0x1002u32 } else { 0x8086 })
            }
            UR_DEVICE_INFO_DRIVER_VERSION => query.all(b"25.0.0\0"),
            UR_DEVICE_INFO_NAME => query.all(b"mock GPU\0"),
            UR_DEVICE_INFO_VERSION if hip::is_present() => query.all(b"gfx90a\0"),
            UR_DEVICE_INFO_MAX_WORK_ITEM_DIMENSIONS => query.one(3u32),
            UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE => query.one(MAX_WORKGROUP),
            UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES => query.all(&[MAX_WORKGROUP; 3]),
            UR_DEVICE_INFO_MAX_WORK_GROUPS_3D => query.all(&[i32::MAX as usize; 3]),
            UR_DEVICE_INFO_AVAILABLE
            | UR_DEVICE_INFO_COMPILER_AVAILABLE
            | UR_DEVICE_INFO_LINKER_AVAILABLE
            | UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP => query.one(true),
            UR_DEVICE_INFO_USM_HOST_SUPPORT
            | UR_DEVICE_INFO_USM_DEVICE_SUPPORT
            | UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT => {
                query.one(UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS)
            }
            UR_DEVICE_INFO_COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP => query.one(
                UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_KERNEL_ARGUMENTS
                    | UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_LOCAL_WORK_SIZE
                    | UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_GLOBAL_WORK_SIZE
                    | UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_GLOBAL_WORK_OFFSET
                    | UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAG_KERNEL_HANDLE,
            ),
            _ => query.nothing(),
        }
    }
}
