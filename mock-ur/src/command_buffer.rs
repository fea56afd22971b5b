//! Command buffers, each a hipGraph.

use crate::Call::{self, *};
use crate::handle::{Query, get, hand_out, list, put, release, retain};
use crate::hip::{Shared, hip};
use crate::kernel::{self, Argument, Kernel, Sizes};
use crate::memory::address_in;
use crate::queue::{Engine, Enqueue, Event};
use crate::{NOT_MINE, Outcome, lock};
use bindings::hip::*;
use bindings::ur::*;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

struct Books {
    description: [ur_bool_t; 3],
    graph: Shared<ihipGraph>,
    exec: Shared<hipGraphExec>,
    /// By sync point.
    nodes: Vec<Shared<hipGraphNode>>,
    /// A command's handle is its index plus 1.
    kernels: Vec<KernelCommand>,
    last_launch: Option<Arc<Event>>,
}

type Buffer = Mutex<Books>;

struct KernelCommand {
    node: Shared<hipGraphNode>,
    kernel: Arc<Kernel>,
    arguments: Vec<Argument>,
    sizes: Sizes,
}

impl Drop for Books {
    fn drop(&mut self) {
        let _ = self.last_launch.take().map(|launch| launch.wait());
        // SAFETY: both are this buffer's. HIP refuses a null exec.
        let _ = unsafe {
            hip!(hipGraphDestroy(self.graph.0)).and(hip!(hipGraphExecDestroy(self.exec.0)))
        };
    }
}

/// The arguments that every `Append` function has: the buffer, its waits, and its sync point's place.
struct Append(ur_exp_command_buffer_handle_t, u32, *const u32, *mut u32);

impl Append {
    /// `add` gets the graph and the nodes to depend on, and gives the node that others wait for.
    ///
    /// # Safety
    /// The arguments are those of a call in progress, here and below.
    unsafe fn run(
        self,
        add: impl FnOnce(&mut Books, &[hipGraphNode_t]) -> Outcome<Shared<hipGraphNode>>,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        let (buffer, waits) = unsafe { (get::<Buffer>(self.0), list(self.2, self.1)) };
        let books = &mut *lock(&buffer);
        let [_, is_in_order, _] = books.description;
        let mut after: Vec<_> = match books.nodes.last() {
            Some(last) if is_in_order != 0 => vec![last.0],
            _ => waits
                .iter()
                .map(|&point| books.nodes.get(point as usize).map(|node| node.0))
                .collect::<Option<_>>()
                .ok_or(UR_RESULT_ERROR_INVALID_VALUE)?,
        };
        after.sort();
        after.dedup();
        let node = add(books, &after)?;
        books.nodes.push(node);
        // SAFETY: the caller's promise.
        unsafe { put(self.3, books.nodes.len() as u32 - 1) }
    }

    unsafe fn copy(
        self,
        to: *mut c_void,
        from: *const c_void,
        bytes: usize,
        direction: hipMemcpyKind,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe {
            self.run(|books, after| {
                Shared::from(|node| {
                    hip!(hipGraphAddMemcpyNode1D(
                        node,
                        books.graph.0,
                        after.as_ptr(),
                        after.len(),
                        to,
                        from,
                        bytes,
                        direction
                    ))
                })
            })
        }
    }

    /// A pattern of over 4 bytes takes a node for its first 4, and then one for each other byte.
    unsafe fn fill(self, to: *mut c_void, pattern: &[u8], bytes: usize) -> Outcome {
        let rows = |offset: usize, part: &[u8], pitch: usize| hipMemsetParams {
            dst: to.wrapping_byte_add(offset),
            elementSize: part.len() as u32,
            value: part.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)),
            width: 1,
            height: bytes / pitch,
            pitch,
        };
        let first = &pattern[..pattern.len().min(4)];
        let mut rest = (first.len()..pattern.len())
            .map(|offset| rows(offset, &pattern[offset..=offset], pattern.len()));
        // SAFETY: the caller's promise.
        unsafe {
            self.run(|books, after| {
                let add = |after: &[hipGraphNode_t], fill| {
                    Shared::from(|node| {
                        hip!(hipGraphAddMemsetNode(
                            node,
                            books.graph.0,
                            after.as_ptr(),
                            after.len(),
                            &fill
                        ))
                    })
                };
                rest.try_fold(add(after, rows(0, first, first.len()))?, |last, fill| {
                    add(&[last.0], fill)
                })
            })
        }
    }

    unsafe fn nothing(self) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe {
            self.run(|books, after| {
                Shared::from(|node| {
                    hip!(hipGraphAddEmptyNode(node, books.graph.0, after.as_ptr(), after.len()))
                })
            })
        }
    }

    unsafe fn kernel(
        self,
        kernel: Arc<Kernel>,
        sizes: Sizes,
        handle: *mut ur_exp_command_buffer_command_handle_t,
    ) -> Outcome {
        // SAFETY: the caller's promise.
        unsafe {
            if sizes.global[0] == 0 {
                return self.nothing();
            }
            self.run(|books, after| {
                let arguments = kernel.arguments();
                let add = |parameters: &_| {
                    Shared::from(|node| {
                        hip!(hipGraphAddKernelNode(
                            node,
                            books.graph.0,
                            after.as_ptr(),
                            after.len(),
                            parameters
                        ))
                    })
                };
                let node = kernel.with_parameters(&arguments, sizes, add)?;
                books.kernels.push(KernelCommand {
                    node: Shared(node.0),
                    kernel,
                    arguments,
                    sizes,
                });
                put(handle, books.kernels.len() as *mut _).map(|()| node)
            })
        }
    }
}

/// # Safety
/// `change` is that of a call in progress.
unsafe fn update(
    books: &mut Books,
    change: &ur_exp_command_buffer_update_kernel_launch_desc_t,
) -> Outcome {
    let command = books
        .kernels
        .get_mut((change.hCommand as usize).wrapping_sub(1))
        .ok_or(UR_RESULT_ERROR_INVALID_VALUE)?;
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(new) = (!change.hNewKernel.is_null())
            .then(|| get(change.hNewKernel))
            .filter(|new| !Arc::ptr_eq(new, &command.kernel))
        {
            (command.kernel, command.arguments) = (new, Vec::new());
        }
        command.sizes = command.sizes.changed(
            change.newWorkDim,
            change.pNewGlobalWorkOffset,
            change.pNewGlobalWorkSize,
            change.pNewLocalWorkSize,
        );
        let mut set = |index, argument| kernel::set(&mut command.arguments, index, argument);
        for new in list(change.pNewPointerArgList, change.numNewPointerArgs) {
            set(
                new.argIndex,
                Argument::Bytes(list(new.pNewPointerArg.cast(), size_of::<usize>()).into()),
            );
        }
        for new in list(change.pNewMemObjArgList, change.numNewMemObjArgs) {
            set(new.argIndex, Argument::address(address_in(new.hNewMemObjArg, 0)));
        }
        for new in list(change.pNewValueArgList, change.numNewValueArgs) {
            let bytes = list(new.pNewValueArg.cast(), new.argSize);
            set(
                new.argIndex,
                if bytes.is_empty() {
                    Argument::Local(new.argSize)
                } else {
                    Argument::Bytes(bytes.into())
                },
            );
        }
        command.kernel.with_parameters(&command.arguments, command.sizes, |parameters| {
            hip!(hipGraphExecKernelNodeSetParams(books.exec.0, command.node.0, parameters))
        })
    }
}

/// # Safety
/// `call` holds the arguments of a call in progress.
pub unsafe fn perform(call: &Call) -> Outcome {
    /// Matches the `Append` functions, which all name their shared arguments alike.
    macro_rules! appending {
        ($($name:ident { $($field:ident),* } => $method:ident $arguments:tt,)*) => {
            match *call {
                $($name { hCommandBuffer, numSyncPointsInWaitList, pSyncPointWaitList, pSyncPoint, $($field,)* .. } => {
                    Append(hCommandBuffer, numSyncPointsInWaitList, pSyncPointWaitList, pSyncPoint).$method $arguments
                })*
                _ => NOT_MINE,
            }
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        match *call {
            urCommandBufferCreateExp { pCommandBufferDesc, phCommandBuffer, .. } => {
                let (given, graph) =
                    (&*pCommandBufferDesc, Shared::from(|graph| hip!(hipGraphCreate(graph, 0)))?);
                let (description, exec) = (
                    [given.isUpdatable, given.isInOrder, given.enableProfiling],
                    Shared(null_mut()),
                );
                let (nodes, kernels, last_launch) = Default::default();
                hand_out::<Buffer, _>(
                    phCommandBuffer,
                    Mutex::new(Books { description, graph, exec, nodes, kernels, last_launch }),
                )
            }
            urCommandBufferRetainExp { hCommandBuffer } => retain::<Buffer>(hCommandBuffer),
            urCommandBufferReleaseExp { hCommandBuffer } => release::<Buffer>(hCommandBuffer),
            urCommandBufferGetInfoExp {
                hCommandBuffer,
                propName: UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR,
                propSize,
                pPropValue,
                pPropSizeRet,
            } => {
                let [is_updatable, is_in_order, profiles] =
                    lock(&get::<Buffer>(hCommandBuffer)).description;
                Query(propSize, pPropValue, pPropSizeRet).one(ur_exp_command_buffer_desc_t {
                    stype: UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
                    pNext: null_mut(),
                    isUpdatable: is_updatable,
                    isInOrder: is_in_order,
                    enableProfiling: profiles,
                })
            }
            urCommandBufferFinalizeExp { hCommandBuffer } => {
                let buffer = get::<Buffer>(hCommandBuffer);
                let books = &mut *lock(&buffer);
                hip!(hipGraphInstantiateWithFlags(&mut books.exec.0, books.graph.0, 0))
            }
            urCommandBufferUpdateKernelLaunchExp {
                hCommandBuffer,
                numKernelUpdates,
                pUpdateKernelLaunch,
            } => {
                let buffer = get::<Buffer>(hCommandBuffer);
                list(pUpdateKernelLaunch, numKernelUpdates)
                    .iter()
                    .try_for_each(|change| update(&mut lock(&buffer), change))
            }
            urEnqueueCommandBufferExp {
                hQueue,
                hCommandBuffer,
                numEventsInWaitList,
                phEventWaitList,
                phEvent,
            } => {
                let (buffer, mut enqueue) = (
                    get::<Buffer>(hCommandBuffer),
                    Enqueue::new(hQueue, numEventsInWaitList, phEventWaitList, phEvent),
                );
                let books = &mut *lock(&buffer);
                enqueue.waits.extend(books.last_launch.take());
                enqueue.keeps_event = true;
                books.last_launch = enqueue
                    .run(Engine::Compute, |stream| hip!(hipGraphLaunch(books.exec.0, stream)))?;
                Ok(())
            }
            _ => appending! {
                urCommandBufferAppendKernelLaunchExp { hKernel, workDim, pGlobalWorkOffset, pGlobalWorkSize, pLocalWorkSize, phCommand }
                    => kernel(get(hKernel), Sizes::new(workDim, pGlobalWorkOffset, pGlobalWorkSize, pLocalWorkSize), phCommand),
                urCommandBufferAppendUSMMemcpyExp { pDst, pSrc, size } => copy(pDst, pSrc, size, hipMemcpyDefault),
                urCommandBufferAppendMemBufferReadExp { hBuffer, offset, size, pDst }
                    => copy(pDst, address_in(hBuffer, offset), size, hipMemcpyDeviceToHost),
                urCommandBufferAppendMemBufferWriteExp { hBuffer, offset, size, pSrc }
                    => copy(address_in(hBuffer, offset), pSrc, size, hipMemcpyHostToDevice),
                urCommandBufferAppendMemBufferCopyExp { hSrcMem, hDstMem, srcOffset, dstOffset, size }
                    => copy(address_in(hDstMem, dstOffset), address_in(hSrcMem, srcOffset), size, hipMemcpyDeviceToDevice),
                urCommandBufferAppendUSMFillExp { pMemory, pPattern, patternSize, size }
                    => fill(pMemory, list(pPattern.cast(), patternSize), size),
                urCommandBufferAppendMemBufferFillExp { hBuffer, pPattern, patternSize, offset, size }
                    => fill(address_in(hBuffer, offset), list(pPattern.cast(), patternSize), size),
                urCommandBufferAppendUSMPrefetchExp {} => nothing(),
                urCommandBufferAppendUSMAdviseExp {} => nothing(),
            },
        }
    }
}
