//! What a call's arguments mean, as far as that is known on entry. Most are told by their type.
//! One that nothing explains makes the call unsupported, so no address is ever replayed as it is.

use super::draft::Place;
use super::encoder::Encoder;
use super::{arrays, threads};
use crate::base::Arguments::{self, *};
use crate::base::edit_of;
use crate::base::transfer::Transfer;
use archive::Role;
use bindings::Replay;
use bindings::hip::*;
use bindings::hip_replay::MEANINGS;
use collector::{c_bytes, c_slice};
use std::any::Any;
use std::ffi::{c_char, c_void};
use std::mem::offset_of;

const MAX_LOG_BYTES: usize = 1 << 16;

macro_rules! is {
    ($value:expr, $($kind:ty)|+) => { $($value.is::<$kind>())||+ };
}

macro_rules! points_to {
    ($value:expr, $($kind:ty)|+) => { $(is!($value, *const $kind | *mut $kind))||+ };
}

fn is_handle(value: &dyn Any) -> bool {
    is!(value, hipStream_t | hipEvent_t | hipCtx_t | hipMemPool_t | hipModule_t | hipFunction_t)
        || is!(value, hipGraph_t | hipGraphNode_t | hipGraphExec_t | hipLibrary_t)
        || is!(
            value,
            hipArray_t | hipArray_const_t | hipMipmappedArray_t | hipMipmappedArray_const_t
        )
        || is!(value, hipTextureObject_t | hipSurfaceObject_t | hipMemGenericAllocationHandle_t)
}

fn is_handle_output(value: &dyn Any) -> bool {
    is!(value, *mut hipStream_t | *mut hipEvent_t | *mut hipCtx_t | *mut hipMemPool_t)
        || is!(value, *mut hipModule_t | *mut hipFunction_t | *mut hipLibrary_t | *mut hipKernel_t)
        || is!(value, *mut hipArray_t | *mut hipMipmappedArray_t | *mut hipMemGenericAllocationHandle_t)
        || is!(value, *mut hipTextureObject_t | *mut hipSurfaceObject_t)
        || is!(value, *mut hipGraph_t | *mut hipGraphNode_t | *mut hipGraphExec_t)
}

/// The size of what an argument points to, if that holds no address.
fn plain_target(value: &dyn Any) -> Option<usize> {
    macro_rules! whole {
        ($($kind:ty),*) => { [$((points_to!(value, $kind), size_of::<$kind>())),*] };
    }
    let whole = whole!(
        hipMemPoolProps,
        hipMemAllocationProp,
        hipChannelFormatDesc,
        HIP_ARRAY_DESCRIPTOR,
        HIP_ARRAY3D_DESCRIPTOR,
        hipTextureDesc,
        HIP_TEXTURE_DESC,
        hipResourceViewDesc,
        HIP_RESOURCE_VIEW_DESC
    );
    let others = [
        (is!(value, *mut u32), 4),
        (is!(value, *mut u64 | *mut usize), 8),
        // Older releases have a shorter union.
        (points_to!(value, hipLaunchAttributeValue), size_of::<hipAccessPolicyWindow>()),
    ];
    whole.into_iter().chain(others).find_map(|(is_it, size)| is_it.then_some(size))
}

impl Encoder<'_> {
    /// # Safety
    /// `arguments` are those of a call that the program is making.
    pub unsafe fn describe(&mut self, arguments: &Arguments) {
        let row = MEANINGS.binary_search_by_key(&&*self.draft.call.function, |(name, _)| name);
        // ROCTx's calls are in no header.
        match row.map_or(Replay::Made, |row| MEANINGS[row].1) {
            Replay::Made => {}
            Replay::Listed => return self.draft.call.role = Role::Listed,
            Replay::Refused(reason) => return self.draft.obstacle = Some(reason),
        }
        self.draft.is_for_later |=
            edit_of(arguments).is_some() || matches!(arguments, hipGraphHostNodeSetParams(..));
        // SAFETY: the caller's promise. An argument's own bytes have no padding.
        arguments.with_values(&mut |values| unsafe {
            for (index, &value) in values.iter().enumerate() {
                let bytes = c_slice(std::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
                let is_number = is!(value, u8 | u16 | u32 | i32 | u64 | usize)
                    || is!(value, dim3 | hipExtent | hipMemLocation);
                let is_null = bytes.len() == 8 && bytes == [0; 8];
                self.draft.unexplained |= u32::from(!is_number && !is_null) << index;
                self.draft.call.blocks.push(bytes.into());
            }
            if let Some(mut transfer) =
                Transfer::of(arguments).or_else(|| arrays::transfer_of(arguments))
            {
                transfer.size[0] = transfer.size[0].saturating_mul(self.unit_of_width(values));
                self.transfer(transfer);
            }
            self.launch(arguments);
            self.by_function(arguments);
            for index in 0..values.len() {
                if self.is_unexplained(index) && self.draft.obstacle.is_none() {
                    self.by_type(index, values);
                }
            }
        });
    }

    /// # Safety
    /// As for `describe`.
    unsafe fn by_function(&mut self, arguments: &Arguments) {
        let argument = Place::argument;
        // SAFETY: each length is that of the parameter in HIP's interface.
        unsafe {
            match *arguments {
                hipDeviceSynchronize()
                | hipCtxSynchronize()
                | hipEventSynchronize(_)
                | hipEventQuery(_)
                | hipStreamSynchronize(_)
                | hipStreamSynchronize_spt(_)
                | hipStreamQuery(_)
                | hipStreamQuery_spt(_) => self.draft.call.role = Role::Wait,
                hipGraphLaunch(exec, _) | hipGraphLaunch_spt(exec, _) => {
                    self.submit(self.draft.stream, self.recorder.graphs.of_exec(exec as u64));
                    if !self.draft.is_for_later {
                        self.draft.call.role = Role::GraphLaunch;
                    }
                }
                hipGraphExecDestroy(exec) => self.recorder.graphs.forget_exec(exec as u64),
                hipFreeAsync(..) if self.draft.is_for_later => {}
                hipFree(address)
                | hipFreeAsync(address, _)
                | hipHostFree(address)
                | hipFreeHost(address)
                | hipMemAddressFree(address, _)
                | hipHostUnregister(address) => self.frees(address as u64),
                hipDestroyTextureObject(object) | hipTexObjectDestroy(object) => {
                    self.frees(object as u64)
                }
                hipDestroySurfaceObject(object) => self.frees(object as u64),
                hipDeviceReset() => {
                    self.draft.frees.extend(self.recorder.memory.on_device(threads::device()));
                }

                hipLaunchHostFunc(..) | hipLaunchHostFunc_spt(..) => {
                    self.host_function(argument(1), argument(2), false)
                }
                hipStreamAddCallback(..) | hipStreamAddCallback_spt(..) => {
                    self.host_function(argument(1), argument(2), true)
                }

                // A replay asks for the address that the program got.
                hipMemAddressReserve(..) => self.explain(3),
                hipMemSetAccess(.., count) => {
                    self.follow(argument(2), count.saturating_mul(size_of::<hipMemAccessDesc>()));
                }
                hipPointerSetAttribute(..) => drop(self.follow(argument(0), 4)),
                hipStreamUpdateCaptureDependencies(_, _, count, _) => {
                    self.nodes(argument(1), count)
                }
                hipGraphInstantiate(.., log, length) if !log.is_null() => {
                    let length = length.min(MAX_LOG_BYTES);
                    self.point_to(argument(3), vec![0; length]);
                    self.draft.call.blocks[4] = length.to_le_bytes().into();
                }
                // Their lists are known on return.
                hipGraphGetNodes(..)
                | hipGraphGetRootNodes(..)
                | hipGraphNodeGetDependencies(..)
                | hipGraphNodeGetDependentNodes(..) => self.explain(1),
                hipGraphGetEdges(..) => [1, 2].into_iter().for_each(|list| self.explain(list)),
                hipModuleLoad(..) | hipModuleLoadData(..) | hipModuleLoadFatBinary(..) => {
                    self.explain(1);
                }
                // HIP ignores the options.
                hipModuleLoadDataEx(..) => (1..5).for_each(|index| self.explain(index)),
                hipLibraryLoadData(..) | hipLibraryLoadFromFile(..) => {
                    self.draft.call.blocks[2..].iter_mut().for_each(|option| option.fill(0));
                    (1..8).for_each(|index| self.explain(index));
                }
                hipExtStreamCreateWithCUMask(_, words, _) => {
                    self.follow(argument(2), words as usize * 4);
                }
                hipSetValidDevices(_, count) => {
                    self.follow(argument(0), count.max(0) as usize * 4);
                }
                hipMemPoolSetAccess(_, _, count) => {
                    self.follow(argument(1), count.saturating_mul(size_of::<hipMemAccessDesc>()));
                }
                hipMemPoolSetAttribute(_, attribute, _) => {
                    let is_flag = attribute < hipMemPoolAttrReleaseThreshold;
                    self.follow(argument(2), if is_flag { 4 } else { 8 });
                }
                hipDeviceSetGraphMemAttribute(..) => drop(self.follow(argument(2), 8)),
                _ => {}
            }
        }
    }

    /// # Safety
    /// As for `describe`.
    unsafe fn by_type(&mut self, index: usize, values: &[&dyn Any]) {
        let (value, place) = (values[index], Place::argument(index));
        // SAFETY: a pointer leads to a value of its type, and a list's length follows it.
        unsafe {
            if is_handle(value) {
                self.handle(place);
            } else if points_to!(value, c_void) {
                self.address(place);
            } else if is!(value, hipPitchedPtr) {
                self.address(place.at(offset_of!(hipPitchedPtr, ptr)));
            } else if let Some(&text) = value.downcast_ref::<*const c_char>() {
                self.follow(place, c_bytes(text).len() + 1);
            } else if let Some(size) = plain_target(value) {
                self.follow(place, size);
            } else if is_handle_output(value) {
                let address = self.word(place);
                let Some(output) = self.follow(place, 8) else { return };
                self.handle_output(output, address);
            } else if is!(value, *const hipGraphNode_t) {
                let count = values[index..].iter().find_map(|value| value.downcast_ref::<usize>());
                self.nodes(place, count.copied().unwrap_or(0));
            } else {
                self.structure(value, place);
            }
        }
    }

    /// A call may leave the old handle there, so the replay starts with that too.
    fn handle_output(&mut self, place: Place, address: u64) {
        self.handle(place);
        self.draft.handle_outputs.push((place, address));
    }

    /// # Safety
    /// `place` holds null, or a list of this many.
    unsafe fn nodes(&mut self, place: Place, count: usize) {
        // SAFETY: the caller's promise.
        let Some(list) = (unsafe { self.follow(place, count.saturating_mul(8)) }) else { return };
        (0..count).for_each(|index| self.required_handle(list.at(index * 8)));
    }

    pub fn required_handle(&mut self, place: Place) {
        let is_known = self.handle(place);
        self.require(is_known);
    }

    pub fn required_address(&mut self, place: Place) {
        let is_known = self.address(place);
        self.require(is_known);
    }

    fn frees(&mut self, address: u64) {
        self.draft.frees.extend(self.recorder.memory.around(address).map(|found| found.0));
    }

    /// # Safety
    /// `value` is the argument at `place`.
    unsafe fn structure(&mut self, value: &dyn Any, place: Place) -> Option<()> {
        macro_rules! copy_of {
            ($kind:ty) => {
                points_to!(value, $kind)
                    // SAFETY: the argument has this type.
                    .then(|| unsafe { self.follow(place, size_of::<$kind>()) })
                    .flatten()
            };
        }
        let address = self.word(place);
        if let Some(copy) = copy_of!(HIP_MEMCPY3D) {
            use HIP_MEMCPY3D as Fields;
            self.driver_side(copy.at(offset_of!(Fields, srcMemoryType)));
            self.driver_side(copy.at(offset_of!(Fields, dstMemoryType)));
        } else if let Some(copy) = copy_of!(hip_Memcpy2D) {
            self.driver_side(copy.at(offset_of!(hip_Memcpy2D, srcMemoryType)));
            self.driver_side(copy.at(offset_of!(hip_Memcpy2D, dstMemoryType)));
        } else if let Some(parameters) = copy_of!(hipGraphInstantiateParams) {
            self.required_handle(
                parameters.at(offset_of!(hipGraphInstantiateParams, uploadStream)),
            );
        } else if let Some(resource) =
            copy_of!(hipResourceDesc).or_else(|| copy_of!(HIP_RESOURCE_DESC))
        {
            self.resource(resource);
        } else if let Some(copy) = copy_of!(hipMemcpy3DParms) {
            self.copy_3d(copy);
        } else {
            let (kind, node) = if let Some(node) = copy_of!(hipGraphNodeParams) {
                let inner = node.at(offset_of!(hipGraphNodeParams, __bindgen_anon_1));
                (self.word(node) as u32, inner)
            } else {
                (copy_of!(hipKernelNodeParams).map(|node| (hipGraphNodeTypeKernel, node)))
                    .or_else(|| {
                        copy_of!(hipMemsetParams).map(|node| (hipGraphNodeTypeMemset, node))
                    })
                    .or_else(|| {
                        copy_of!(hipHostNodeParams).map(|node| (hipGraphNodeTypeHost, node))
                    })
                    .or_else(|| {
                        copy_of!(hipMemAllocNodeParams).map(|node| (hipGraphNodeTypeMemAlloc, node))
                    })?
            };
            // SAFETY: these are the parameters of a node of that kind.
            unsafe { self.node(kind, node, address + u64::from(node.offset)) };
        }
        Some(())
    }

    /// Its kind is followed by a host pointer, a device pointer and an array, of which one counts.
    #[allow(non_upper_case_globals)]
    fn driver_side(&mut self, kind: Place) {
        match self.word(kind) as u32 {
            hipMemoryTypeHost => self.required_address(kind.at(8)),
            hipMemoryTypeArray => self.required_handle(kind.at(24)),
            _ => self.required_address(kind.at(16)),
        }
    }

    fn copy_3d(&mut self, copy: Place) {
        use hipMemcpy3DParms as Fields;
        self.required_handle(copy.at(offset_of!(Fields, srcArray)));
        self.required_handle(copy.at(offset_of!(Fields, dstArray)));
        self.required_address(copy.at(offset_of!(Fields, srcPtr.ptr)));
        self.required_address(copy.at(offset_of!(Fields, dstPtr.ptr)));
    }

    /// # Safety
    /// `node` holds the parameters of that kind of node, which the program has at `address`.
    #[allow(non_upper_case_globals)]
    unsafe fn node(&mut self, kind: hipGraphNodeType, node: Place, address: u64) {
        match kind {
            // SAFETY: the caller's promise.
            hipGraphNodeTypeKernel => unsafe { self.kernel_node(node) },
            hipGraphNodeTypeMemcpy => {
                self.copy_3d(node.at(offset_of!(hipMemcpyNodeParams, copyParams)))
            }
            // Each of these starts with its one pointer or handle.
            hipGraphNodeTypeMemset | hipGraphNodeTypeMemFree => self.required_address(node),
            hipGraphNodeTypeHost => {
                self.host_function(node, node.at(offset_of!(hipHostNodeParams, userData)), false)
            }
            hipGraphNodeTypeGraph | hipGraphNodeTypeWaitEvent | hipGraphNodeTypeEventRecord => {
                self.required_handle(node);
            }
            hipGraphNodeTypeMemAlloc => {
                use hipMemAllocNodeParams as Fields;
                let count = self.word(node.at(offset_of!(Fields, accessDescCount))) as usize;
                let length = count.saturating_mul(size_of::<hipMemAccessDesc>());
                // SAFETY: the parameters say how long their list is.
                unsafe { self.follow(node.at(offset_of!(Fields, accessDescs)), length) };
                self.draft.allocating_node = Some((node, address));
            }
            hipGraphNodeTypeEmpty => {}
            _ => self.require(false),
        }
    }
}
