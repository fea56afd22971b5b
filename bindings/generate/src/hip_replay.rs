//! Decides what each HIP function means for a replay. A function that no rule covers is an error.

use crate::signatures::arguments;
use anyhow::{Result, bail};
use syn::Signature;

/// They change nothing on the GPU, and hand out nothing that later calls use but an image. Here and
/// below, a `*` stands for any text.
const LISTED: &str = "hipApiName hipArray3DGetDescriptor hipArrayGetDescriptor hipArrayGetInfo hipChooseDeviceR0000 \
    hipChooseDeviceR0600 hipCreateChannelDesc hipCtxGetApiVersion hipCtxGetCacheConfig \
    hipCtxGetDevice hipCtxGetFlags hipCtxGetSharedMemConfig hipDeviceCanAccessPeer \
    hipDeviceComputeCapability hipDeviceGet hipDeviceGetAttribute hipDeviceGetByPCIBusId \
    hipDeviceGetCacheConfig hipDeviceGetGraphMemAttribute hipDeviceGetLimit hipDeviceGetName \
    hipDeviceGetP2PAttribute hipDeviceGetPCIBusId hipDeviceGetSharedMemConfig \
    hipDeviceGetStreamPriorityRange hipDeviceGetTexture1DLinearMaxWidth hipDeviceGetUuid \
    hipDevicePrimaryCtxGetState hipDeviceTotalMem hipDriverGetVersion hipDrvGetErrorName \
    hipDrvGetErrorString hipDrvGraphMemcpyNodeGetParams hipDrvPointerGetAttributes \
    hipEventElapsedTime hipExtGetLastError hipExtGetLinkTypeAndHopCount hipExtStreamGetCUMask \
    hipExternalMemoryGetMappedBuffer hipExternalMemoryGetMappedMipmappedArray hipFuncGetAttribute \
    hipFuncGetAttributes hipGetChannelDesc hipGetDevice hipGetDeviceCount hipGetDeviceFlags \
    hipGetDevicePropertiesR0000 hipGetDevicePropertiesR0600 hipGetDriverEntryPoint \
    hipGetDriverEntryPoint_spt hipGetErrorName hipGetErrorString hipGetLastError hipGetProcAddress \
    hipGetStreamDeviceId hipGetSymbolSize hipGetTextureAlignmentOffset \
    hipGetTextureObjectResourceDesc hipGetTextureObjectResourceViewDesc \
    hipGetTextureObjectTextureDesc hipGetTextureReference hipGraphBatchMemOpNodeGetParams \
    hipGraphDebugDotPrint hipGraphEventRecordNodeGetEvent hipGraphEventWaitNodeGetEvent \
    hipGraphExecGetFlags hipGraphExternalSemaphoresSignalNodeGetParams \
    hipGraphExternalSemaphoresWaitNodeGetParams hipGraphHostNodeGetParams \
    hipGraphKernelNodeGetAttribute hipGraphKernelNodeGetParams hipGraphMemAllocNodeGetParams \
    hipGraphMemFreeNodeGetParams hipGraphMemcpyNodeGetParams hipGraphMemsetNodeGetParams \
    hipGraphNodeGetEnabled hipGraphNodeGetType hipGraphReleaseUserObject hipGraphRetainUserObject \
    hipGraphicsResourceGetMappedPointer hipGraphicsSubResourceGetMappedArray hipHostGetFlags \
    hipKernelNameRef hipKernelNameRefByPtr hipLibraryGetKernelCount hipLink* hipMemGetAccess \
    hipMemGetAddressRange hipMemGetAllocationGranularity hipMemGetAllocationPropertiesFromHandle \
    hipMemGetHandleForAddressRange hipMemGetInfo hipMemPoolGetAccess hipMemPoolGetAttribute \
    hipMemPtrGetInfo hipMemRangeGetAttribute hipMemRangeGetAttributes hipModuleGetFunctionCount \
    hipModuleGetTexRef hipModuleOccupancyMaxActiveBlocksPerMultiprocessor \
    hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags \
    hipModuleOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSizeWithFlags \
    hipOccupancyMaxActiveBlocksPerMultiprocessor \
    hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags hipOccupancyMaxPotentialBlockSize \
    hipPeekAtLastError hipPointerGetAttribute hipPointerGetAttributes hipProfilerStart \
    hipProfilerStop hipRuntimeGetVersion hipStreamGetAttribute hipStreamGetCaptureInfo \
    hipStreamGetCaptureInfo_spt hipStreamGetDevice hipStreamGetFlags hipStreamGetFlags_spt \
    hipStreamGetId hipStreamGetPriority hipStreamGetPriority_spt hipStreamIsCapturing \
    hipStreamIsCapturing_spt hipTexObjectGetResourceDesc hipTexObjectGetResourceViewDesc \
    hipTexObjectGetTextureDesc hipTexRefGetAddress hipTexRefGetAddressMode hipTexRefGetArray \
    hipTexRefGetBorderColor hipTexRefGetFilterMode hipTexRefGetFlags hipTexRefGetFormat \
    hipTexRefGetMaxAnisotropy hipTexRefGetMipMappedArray hipTexRefGetMipmapFilterMode \
    hipTexRefGetMipmapLevelBias hipTexRefGetMipmapLevelClamp hipUserObjectCreate \
    hipUserObjectRelease hipUserObjectRetain";

const REFUSED: &[(&str, &str)] = &[
    (
        "hipIpc* hipMemExport* hipMemImport* hipMemPoolExport* hipMemPoolImport*",
        "it shares with another process",
    ),
    ("*ExternalMemory *ExternalSemaphore* hipGraphics*", "it shares with another library"),
    ("hipStreamWaitValue* *BatchMemOp*", "it may wait for a write that no call reveals"),
    ("hipDrvGraph*Memset*", "its parameters differ between releases of HIP"),
    (
        "hipBindTexture* hipUnbindTexture hipTexRefSet*",
        "it uses a texture reference, and not an object",
    ),
    (
        "hipMemcpy*BatchAsync hipMemcpy3DPeer* hipMemMapArrayAsync",
        "the recorder does not follow its parameters",
    ),
];

/// The recorder follows a parameter of such a type, or a pointer to one, in any function.
const FOLLOWED: &str = "c_void c_char c_uchar c_ushort c_int c_uint c_ulonglong u32 u64 usize dim3 \
    hipDevice_t hipDeviceptr_t hipExtent hipPitchedPtr hipMemLocation hipHostFn_t \
    hipStream_t hipEvent_t hipCtx_t hipMemPool_t hipModule_t hipFunction_t hipLibrary_t hipKernel_t \
    hipGraph_t hipGraphNode_t hipGraphExec_t hipMemGenericAllocationHandle_t hip*Array_t \
    hip*Array_const_t hipTextureObject_t hipSurfaceObject_t hipStreamCallback_t \
    hipMemPoolProps hipMemAllocationProp hipMemAccessDesc hipLaunchAttributeValue \
    hipChannelFormatDesc HIP_ARRAY*_DESCRIPTOR hipResource*Desc HIP_RESOURCE*_DESC hipTextureDesc \
    HIP_TEXTURE_DESC HIP_MEMCPY3D hip_Memcpy2D hipMemcpy3DParms hipGraphInstantiateParams \
    hipGraphNodeParams hipKernelNodeParams hipMemsetParams hipHostNodeParams hipMemAllocNodeParams \
    hipLaunchParams hipFunctionLaunchParams hipLaunchConfig_t HIP_LAUNCH_CONFIG";

/// These have other parameters too, which HIP requires to be null or ignores.
const WITH_IGNORED: &str = "hipStreamBeginCaptureToGraph hipModuleLoadDataEx hipLibraryLoad*";

fn is_among(name: &str, patterns: &str) -> bool {
    let matches = |pattern: &str| {
        let mut parts = pattern.split('*');
        let (first, last) = (parts.next().unwrap_or_default(), parts.next_back());
        let Some(last) = last else { return name == first };
        let inside = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        inside.is_some_and(|inside| parts.all(|part| inside.contains(part)))
    };
    patterns.split_whitespace().any(matches)
}

/// `types` are bindgen's, where an enumeration is another name for a number.
fn meaning(function: &Signature, types: &str) -> Result<String> {
    let name = function.ident.to_string();
    if is_among(&name, LISTED) {
        return Ok("Listed".into());
    }
    if let Some((_, reason)) = REFUSED.iter().find(|(patterns, _)| is_among(&name, patterns)) {
        return Ok(format!("Refused({reason:?})"));
    }
    for (parameter, kind) in arguments(function).filter(|_| !is_among(&name, WITH_IGNORED)) {
        let target = kind.rsplit(' ').next().unwrap_or_default();
        let is_number = types.contains(&format!("pub type {target} = ::core::ffi::c_uint;"));
        if !is_number && !is_among(target, FOLLOWED) {
            bail!("what does {name} mean for a replay? No rule covers {parameter}: {kind}");
        }
    }
    Ok("Made".into())
}

pub fn table(functions: &[Signature], types: &str) -> Result<String> {
    let row = |function: &Signature| {
        Ok(format!("    (\"{}\", Replay::{}),\n", function.ident, meaning(function, types)?))
    };
    Ok(format!(
        "use crate::Replay;\n\n/// Sorted by name.\npub const MEANINGS: &[(&str, Replay)] = &[\n{}];\n",
        functions.iter().map(row).collect::<Result<String>>()?
    ))
}
