//! The calls that change nothing on the GPU, and hand out nothing that later calls use. An archive
//! lists them, and a replay passes over them.

use crate::base::Function;

macro_rules! is_one_of {
    ($function:ident: $($name:ident)*) => { matches!($function, $(Function::$name)|*) };
}

pub fn is_question(function: Function) -> bool {
    is_one_of! { function:
        hipApiName hipArray3DGetDescriptor hipArrayGetDescriptor hipArrayGetInfo
        hipChooseDeviceR0000 hipChooseDeviceR0600 hipCreateChannelDesc hipCtxGetApiVersion
        hipCtxGetCacheConfig hipCtxGetDevice hipCtxGetFlags hipCtxGetSharedMemConfig
        hipDeviceCanAccessPeer hipDeviceComputeCapability hipDeviceGet hipDeviceGetAttribute
        hipDeviceGetByPCIBusId hipDeviceGetCacheConfig hipDeviceGetGraphMemAttribute
        hipDeviceGetLimit hipDeviceGetName hipDeviceGetP2PAttribute hipDeviceGetPCIBusId
        hipDeviceGetSharedMemConfig hipDeviceGetStreamPriorityRange
        hipDeviceGetTexture1DLinearMaxWidth hipDeviceGetUuid hipDevicePrimaryCtxGetState
        hipDeviceTotalMem hipDriverGetVersion hipDrvGetErrorName hipDrvGetErrorString
        hipDrvGraphMemcpyNodeGetParams hipDrvPointerGetAttributes hipEventElapsedTime
        hipExtGetLastError hipExtGetLinkTypeAndHopCount hipExtStreamGetCUMask
        hipExternalMemoryGetMappedBuffer hipExternalMemoryGetMappedMipmappedArray
        hipFuncGetAttribute hipFuncGetAttributes hipGetChannelDesc hipGetDevice hipGetDeviceCount
        hipGetDeviceFlags hipGetDevicePropertiesR0000 hipGetDevicePropertiesR0600
        hipGetDriverEntryPoint hipGetDriverEntryPoint_spt hipGetErrorName hipGetErrorString
        hipGetLastError hipGetMipmappedArrayLevel hipGetProcAddress hipGetStreamDeviceId
        hipGetSymbolSize hipGetTextureAlignmentOffset hipGetTextureObjectResourceDesc
        hipGetTextureObjectResourceViewDesc hipGetTextureObjectTextureDesc hipGetTextureReference
        hipGraphBatchMemOpNodeGetParams hipGraphDebugDotPrint hipGraphEventRecordNodeGetEvent
        hipGraphEventWaitNodeGetEvent hipGraphExecGetFlags
        hipGraphExternalSemaphoresSignalNodeGetParams hipGraphExternalSemaphoresWaitNodeGetParams
        hipGraphHostNodeGetParams hipGraphKernelNodeGetAttribute hipGraphKernelNodeGetParams
        hipGraphMemAllocNodeGetParams hipGraphMemFreeNodeGetParams hipGraphMemcpyNodeGetParams
        hipGraphMemsetNodeGetParams hipGraphNodeGetEnabled hipGraphNodeGetType
        hipGraphReleaseUserObject hipGraphRetainUserObject hipGraphicsResourceGetMappedPointer
        hipGraphicsSubResourceGetMappedArray hipHostGetFlags hipKernelNameRef hipKernelNameRefByPtr
        hipLibraryGetKernel hipLibraryGetKernelCount hipMemGetAccess hipMemGetAddressRange
        hipMemGetAllocationGranularity hipMemGetAllocationPropertiesFromHandle
        hipMemGetHandleForAddressRange hipMemGetInfo hipMemPoolGetAccess hipMemPoolGetAttribute
        hipMemPtrGetInfo hipMemRangeGetAttribute hipMemRangeGetAttributes hipMipmappedArrayGetLevel
        hipModuleGetFunctionCount hipModuleGetTexRef
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        hipModuleOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSizeWithFlags
        hipOccupancyMaxActiveBlocksPerMultiprocessor
        hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags hipOccupancyMaxPotentialBlockSize
        hipPeekAtLastError hipPointerGetAttribute hipPointerGetAttributes hipProfilerStart
        hipProfilerStop hipRuntimeGetVersion hipStreamGetAttribute hipStreamGetCaptureInfo
        hipStreamGetCaptureInfo_spt hipStreamGetDevice hipStreamGetFlags hipStreamGetFlags_spt
        hipStreamGetId hipStreamGetPriority hipStreamGetPriority_spt hipStreamIsCapturing
        hipStreamIsCapturing_spt hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc
        hipTexObjectGetTextureDesc hipTexRefGetAddress hipTexRefGetAddressMode hipTexRefGetArray
        hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags hipTexRefGetFormat
        hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode
        hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipUserObjectCreate
        hipUserObjectRelease hipUserObjectRetain
    }
}
