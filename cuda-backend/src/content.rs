//! What a node does, as the driver tells it.

use crate::LOG;
use crate::libraries::{ask, driver};
use bindings::cuda::*;
use collector::{c_bytes, c_slice, lock};
use rustc_hash::FxHashSet;
use std::ffi::c_void;
use std::sync::{LazyLock, Mutex};
use trace_log::record::{ArgumentSizes, Kind, Work};
use trace_log::{MAX_TAIL, now};
use zerocopy::IntoBytes;

#[derive(Default, PartialEq)]
pub struct Content {
    pub work: Work,
    /// A kernel's, without padding. Empty if they are not known.
    pub arguments: Vec<u8>,
}

/// In work-items, as the log has it.
pub fn grid_of(blocks: [u32; 3], block: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| blocks[axis].saturating_mul(block[axis]))
}

impl From<Kind> for Content {
    fn from(kind: Kind) -> Self {
        Work { kind, ..Work::default() }.into()
    }
}

impl From<Work> for Content {
    fn from(work: Work) -> Self {
        Self { work, arguments: Vec::new() }
    }
}

impl Content {
    /// # Safety
    /// The node is alive.
    pub unsafe fn of_node(node: CUgraphNode) -> Self {
        let driver = driver();
        // SAFETY: the caller's promise. What the parameters point to belongs to the node.
        let content = unsafe {
            ask(|kind| (driver.cuGraphNodeGetType)(node, kind)).and_then(|kind| {
                Some(match kind {
                    CU_GRAPH_NODE_TYPE_KERNEL => {
                        ask(|own| (driver.cuGraphKernelNodeGetParams_v2)(node, own))
                            .map_or(Kind::KERNEL.into(), |own| kernel(&own))
                    }
                    CU_GRAPH_NODE_TYPE_MEMCPY => {
                        copy(&ask(|own| (driver.cuGraphMemcpyNodeGetParams)(node, own))?)
                    }
                    CU_GRAPH_NODE_TYPE_MEMSET => {
                        memset(&ask(|own| (driver.cuGraphMemsetNodeGetParams)(node, own))?)
                    }
                    CU_GRAPH_NODE_TYPE_HOST => Kind::HOST.into(),
                    CU_GRAPH_NODE_TYPE_GRAPH => Kind::CHILD_GRAPH.into(),
                    CU_GRAPH_NODE_TYPE_EMPTY => Kind::EMPTY.into(),
                    CU_GRAPH_NODE_TYPE_WAIT_EVENT => Kind::EVENT_WAIT.into(),
                    CU_GRAPH_NODE_TYPE_EVENT_RECORD => Kind::EVENT_RECORD.into(),
                    CU_GRAPH_NODE_TYPE_MEM_ALLOC => Kind::ALLOCATE.into(),
                    CU_GRAPH_NODE_TYPE_MEM_FREE => Kind::FREE.into(),
                    CU_GRAPH_NODE_TYPE_CONDITIONAL => Kind::CONDITIONAL.into(),
                    _ => return None,
                })
            })
        };
        content.unwrap_or_default()
    }

    /// `None` for a type of node whose parameters are not logged.
    ///
    /// # Safety
    /// A call has just accepted the parameters. They are of this type, or else `CUgraphNodeParams`.
    pub unsafe fn of_parameters(
        kind: Option<CUgraphNodeType>,
        parameters: *const c_void,
    ) -> Option<Self> {
        // SAFETY: the caller's promise. Each later version of a type begins like the one read here.
        unsafe {
            match kind {
                Some(CU_GRAPH_NODE_TYPE_KERNEL) => Some(kernel(&*parameters.cast())),
                Some(CU_GRAPH_NODE_TYPE_MEMCPY) => Some(copy(&*parameters.cast())),
                Some(CU_GRAPH_NODE_TYPE_MEMSET) => Some(memset(&*parameters.cast())),
                Some(_) => None,
                None => {
                    let CUgraphNodeParams { type_, __bindgen_anon_1: own, .. } =
                        &*parameters.cast();
                    match *type_ {
                        CU_GRAPH_NODE_TYPE_MEMCPY => Some(copy(&own.memcpy.copyParams)),
                        kind => Self::of_parameters(Some(kind), std::ptr::from_ref(own).cast()),
                    }
                }
            }
        }
    }
}

/// The text of a kernel's name, and each argument's size.
///
/// # Safety
/// The kernel is loaded.
unsafe fn signature(parameters: &CUDA_KERNEL_NODE_PARAMS) -> Option<(u32, Vec<u32>)> {
    let (driver, function) = (driver(), parameters.func);
    // CUDA also takes a kernel's handle in place of a function's.
    let kernel = if function.is_null() { parameters.kern } else { function.cast() };
    // SAFETY: the caller's promise. The driver refuses a handle of the other type, and an index
    // past the last argument.
    unsafe {
        let as_function = ask(|name| (driver.cuFuncGetName)(name, function));
        let name = as_function.or_else(|| ask(|name| (driver.cuKernelGetName)(name, kernel)))?;
        let size = |index| {
            ask(|size| match as_function {
                Some(_) => (driver.cuFuncGetParamInfo)(function, index, &mut 0, size),
                None => (driver.cuKernelGetParamInfo)(kernel, index, &mut 0, size),
            })
        };
        Some((LOG.text(c_bytes(name)), (0..).map_while(size).map(|size| size as u32).collect()))
    }
}

/// # Safety
/// The driver has accepted these parameters, and what they point to is alive.
unsafe fn kernel(parameters: &CUDA_KERNEL_NODE_PARAMS) -> Content {
    static WITH_SIZES: LazyLock<Mutex<FxHashSet<u32>>> = LazyLock::new(Mutex::default);
    // SAFETY: the caller's promise.
    let (name, sizes) = unsafe { signature(parameters) }.unwrap_or_default();
    if lock(&WITH_SIZES).insert(name) {
        LOG.write(&ArgumentSizes { time: now(), name }, sizes.as_bytes());
    }
    let mut arguments = Vec::new();
    if sizes.iter().sum::<u32>() as usize <= MAX_TAIL {
        // SAFETY: the list is null, or has the address of each of the kernel's arguments.
        unsafe {
            for (&argument, &size) in
                c_slice(parameters.kernelParams, sizes.len()).iter().zip(&sizes)
            {
                arguments.extend(c_slice(argument.cast::<u8>(), size as usize));
            }
        }
    }
    let block = [parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ];
    let grid = grid_of([parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ], block);
    Content { work: Work { kind: Kind::KERNEL, name, grid, block, ..Work::default() }, arguments }
}

fn copy(own: &CUDA_MEMCPY3D) -> Content {
    // The first byte, and how far it is to the end of the last.
    let side = |memory, host: usize, device: u64, [x, y, z, pitch, height]: [usize; 5]| {
        let offset =
            |y: usize, z: usize| z.wrapping_mul(height).wrapping_add(y).wrapping_mul(pitch) as u64;
        let base = match memory {
            CU_MEMORYTYPE_ARRAY => return (0, 0),
            CU_MEMORYTYPE_HOST => host as u64,
            _ => device,
        };
        let last_row = offset(own.Height.saturating_sub(1), own.Depth.saturating_sub(1));
        (
            base.wrapping_add(offset(y, z)).wrapping_add(x as u64),
            last_row.wrapping_add(own.WidthInBytes as u64),
        )
    };
    let from = [own.srcXInBytes, own.srcY, own.srcZ, own.srcPitch, own.srcHeight];
    let to = [own.dstXInBytes, own.dstY, own.dstZ, own.dstPitch, own.dstHeight];
    let (source, read) = side(own.srcMemoryType, own.srcHost as usize, own.srcDevice, from);
    let (destination, written) = side(own.dstMemoryType, own.dstHost as usize, own.dstDevice, to);
    let (bytes, span) = ((own.WidthInBytes * own.Height * own.Depth) as u64, read.max(written));
    Work { kind: Kind::COPY, destination, source, bytes, span, ..Work::default() }.into()
}

fn memset(own: &CUDA_MEMSET_NODE_PARAMS) -> Content {
    let row = own.width * own.elementSize as usize;
    let (bytes, span) =
        ((row * own.height) as u64, (own.pitch * own.height.saturating_sub(1) + row) as u64);
    Work { kind: Kind::FILL, destination: own.dst, bytes, span, ..Work::default() }.into()
}
