//! What a node does, in the terms in which a packet can be compared with it.

use crate::LOG;
use crate::base::Arguments::{self, *};
use crate::base::query::{self, Hip};
use crate::base::{Call, Live, Scope, kernels, transfer};
use bindings::hip::*;
use collector::c_slice;
use std::ffi::c_void;
use trace_log::record::{Kind, Work};

const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

#[derive(Clone, Default, PartialEq)]
pub struct Content {
    pub work: Work,
    /// A kernel's, without padding. Empty if they cannot be read.
    pub arguments: Vec<u8>,
}

/// A kernel's arguments, as a list of pointers or else as one buffer.
#[derive(Clone, Copy)]
pub struct KernelArguments {
    pub list: *mut *mut c_void,
    pub extra: *mut *mut c_void,
}

pub fn sizes(size: dim3) -> [u32; 3] {
    [size.x, size.y, size.z]
}

pub fn work_items(blocks: [u32; 3], block: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| blocks[axis].wrapping_mul(block[axis]))
}

impl From<Work> for Content {
    fn from(work: Work) -> Self {
        Self { work, arguments: Vec::new() }
    }
}

impl Content {
    /// `transfer` is what the calls said about the node: HIP does not give back every copy's.
    pub fn of_node(
        hip: Hip,
        scope: &'static Scope,
        node: Live<hipGraphNode_t>,
        transfer: Option<Work>,
    ) -> Self {
        #[allow(non_upper_case_globals)]
        let kind = match hip.node_type(node) {
            Some(hipGraphNodeTypeKernel) => Kind::KERNEL,
            Some(
                hipGraphNodeTypeMemcpy
                | hipGraphNodeTypeMemcpyFromSymbol
                | hipGraphNodeTypeMemcpyToSymbol,
            ) => Kind::COPY,
            Some(hipGraphNodeTypeMemset) => Kind::FILL,
            Some(hipGraphNodeTypeHost) => Kind::HOST,
            Some(hipGraphNodeTypeEmpty) => Kind::EMPTY,
            Some(hipGraphNodeTypeEventRecord) => Kind::EVENT_RECORD,
            Some(hipGraphNodeTypeWaitEvent) => Kind::EVENT_WAIT,
            Some(hipGraphNodeTypeGraph) => Kind::CHILD_GRAPH,
            Some(hipGraphNodeTypeMemAlloc) => Kind::ALLOCATE,
            Some(hipGraphNodeTypeMemFree) => Kind::FREE,
            _ => Kind::OTHER,
        };
        let known = match kind {
            Kind::KERNEL => {
                // SAFETY: the parameters are the node's own.
                hip.kernel_parameters(node).map(|own| unsafe { Self::of_kernel_node(scope, &own) })
            }
            Kind::COPY | Kind::FILL => transfer.map(Self::from),
            _ => None,
        };
        known.unwrap_or_else(|| Work { kind, ..Work::default() }.into())
    }

    /// The content that a call gave to a node of an exec, if it is work for the GPU.
    ///
    /// # Safety
    /// `arguments` are those of `call`, which has just succeeded.
    pub unsafe fn set_by(call: &Call, arguments: &Arguments) -> Option<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            match *arguments {
                hipGraphExecKernelNodeSetParams(.., kernel) => {
                    Some(Self::of_kernel_node(call.scope, &*kernel))
                }
                hipGraphExecNodeSetParams(.., node) if (*node).type_ == hipGraphNodeTypeKernel => {
                    Some(Self::of_kernel_node(call.scope, &(*node).__bindgen_anon_1.kernel))
                }
                _ => transfer::work_of(call, arguments).map(Self::from),
            }
        }
    }

    /// # Safety
    /// HIP has accepted these parameters.
    unsafe fn of_kernel_node(scope: &'static Scope, node: &hipKernelNodeParams) -> Self {
        let (block, arguments) =
            (sizes(node.blockDim), KernelArguments { list: node.kernelParams, extra: node.extra });
        // SAFETY: like HIP, we take a function that is not registered for a module's.
        unsafe {
            let name = query::registered_kernel_name(scope, node.func)
                .or_else(|| query::module_kernel_name(scope, node.func.cast()));
            Self::of_kernel(
                name.unwrap_or_default(),
                work_items(sizes(node.gridDim), block),
                block,
                arguments,
            )
        }
    }

    /// # Safety
    /// `arguments` are null, or those of a launch of the kernel with this name.
    pub unsafe fn of_kernel(
        name: &[u8],
        grid: [u32; 3],
        block: [u32; 3],
        arguments: KernelArguments,
    ) -> Self {
        let name = LOG.text(name);
        // SAFETY: the caller's promise.
        let arguments =
            kernels::argument_layout(name).and_then(|layout| unsafe { arguments.read(&layout) });
        let work = Work { kind: Kind::KERNEL, name, grid, block, ..Work::default() };
        Self { work, arguments: arguments.unwrap_or_default() }
    }
}

impl KernelArguments {
    /// # Safety
    /// They are null, or at least those that `layout` lists.
    unsafe fn read(self, layout: &[code_object::Argument]) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        // SAFETY: the caller's promise. HIP requires `extra` to start with these two pairs.
        unsafe {
            if !self.list.is_null() {
                for (argument, &value) in layout.iter().zip(c_slice(self.list, layout.len())) {
                    bytes.extend_from_slice(c_slice(value.cast(), argument.size as usize));
                }
                return Some(bytes);
            }
            let tag = |index| self.extra.add(index).read() as usize;
            if self.extra.is_null() || tag(0) != BUFFER_POINTER || tag(2) != BUFFER_SIZE {
                return None;
            }
            let buffer: &[u8] = c_slice(tag(1) as *const u8, *(tag(3) as *const usize).as_ref()?);
            for argument in layout {
                bytes.extend_from_slice(
                    buffer.get(argument.offset as usize..)?.get(..argument.size as usize)?,
                );
            }
        }
        Some(bytes)
    }
}
