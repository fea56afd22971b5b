//! Programs, kernels and their launches.
#![allow(non_upper_case_globals)]

use crate::Call::{self, *};
use crate::device::{MAX_WORKGROUP, the};
use crate::handle::{Query, get, hand_out, list, release, retain};
use crate::hip::{Shared, hip};
use crate::memory::address_in;
use crate::queue::{Engine, Enqueue};
use crate::{NOT_MINE, Outcome, lock};
use bindings::hip::*;
use bindings::ur::*;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

struct Program {
    binary: Vec<u8>,
    module: Mutex<Shared<ihipModule_t>>,
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the module is null, which HIP refuses, or this program's.
        let _ = unsafe { hip!(hipModuleUnload(lock(&self.module).0)) };
    }
}

pub struct Kernel {
    _program: Arc<Program>,
    function: Shared<ihipModuleSymbol_t>,
    /// The compiler's variant that takes a global offset as its last argument.
    with_offset: Option<Shared<ihipModuleSymbol_t>>,
    arguments: Mutex<Vec<Argument>>,
}

#[derive(Clone)]
pub enum Argument {
    Bytes(Vec<u8>),
    /// That many bytes of local memory. The kernel gets their offset.
    Local(usize),
}

impl Argument {
    pub fn address<T>(address: *const T) -> Self {
        Self::Bytes((address as usize).to_le_bytes().into())
    }
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub offset: [u32; 3],
    pub global: [u32; 3],
    pub local: Option<[u32; 3]>,
}

impl Sizes {
    /// # Safety
    /// Each list is null, or has that many dimensions.
    pub unsafe fn new(
        dimensions: u32,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
    ) -> Self {
        let none = Self { offset: [0; 3], global: [1; 3], local: None };
        // SAFETY: the caller's promise.
        unsafe { none.changed(dimensions, offset, global, local) }
    }

    /// # Safety
    /// As for `new`. A null list stays as it is.
    pub unsafe fn changed(
        self,
        dimensions: u32,
        offset: *const usize,
        global: *const usize,
        local: *const usize,
    ) -> Self {
        let read = |first: *const usize, otherwise: u32| {
            // SAFETY: the caller's promise.
            let given = unsafe { list(first, dimensions) };
            (!given.is_empty()).then(|| {
                std::array::from_fn(|axis| given.get(axis).map_or(otherwise, |&size| size as u32))
            })
        };
        Self {
            offset: read(offset, 0).unwrap_or(self.offset),
            global: read(global, 1).unwrap_or(self.global),
            local: read(local, 1).or(self.local),
        }
    }
}

impl Kernel {
    pub fn arguments(&self) -> Vec<Argument> {
        lock(&self.arguments).clone()
    }

    /// Calls `use_them` with the parameters of a launch.
    pub fn with_parameters<R>(
        &self,
        arguments: &[Argument],
        sizes: Sizes,
        use_them: impl FnOnce(&hipKernelNodeParams) -> Outcome<R>,
    ) -> Outcome<R> {
        let mut local_bytes = 0usize;
        let value = |argument: &Argument| match argument {
            Argument::Bytes(bytes) => bytes.clone(),
            Argument::Local(bytes) => {
                let offset = local_bytes.next_multiple_of(128);
                local_bytes = offset + bytes;
                offset.to_le_bytes().into()
            }
        };
        let mut values: Vec<_> = arguments.iter().map(value).collect();
        values.push(sizes.offset.map(u32::to_le_bytes).concat());
        let mut pointers: Vec<_> =
            values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();
        let function = self
            .with_offset
            .as_ref()
            .filter(|_| sizes.offset != [0; 3])
            .unwrap_or(&self.function)
            .0;
        let block =
            sizes.local.map_or_else(|| self.guess_block(sizes.global[0], local_bytes), Ok)?;
        let dimensions = |[x, y, z]: [u32; 3]| dim3 { x, y, z };
        use_them(&hipKernelNodeParams {
            func: function.cast(),
            gridDim: dimensions(std::array::from_fn(|axis| {
                sizes.global[axis].div_ceil(block[axis].max(1))
            })),
            blockDim: dimensions(block),
            sharedMemBytes: local_bytes as u32,
            kernelParams: pointers.as_mut_ptr(),
            extra: null_mut(),
        })
    }

    /// The largest workgroup that divides the range.
    fn guess_block(&self, width: u32, local_bytes: usize) -> Outcome<[u32; 3]> {
        let mut most = MAX_WORKGROUP as i32;
        // SAFETY: the function is live, and both results have a place.
        unsafe {
            hip!(hipModuleOccupancyMaxPotentialBlockSize(
                &mut 0,
                &mut most,
                self.function.0,
                local_bytes,
                most
            ))
        }?;
        Ok([(1..=most as u32).rev().find(|&size| width.is_multiple_of(size)).unwrap_or(1), 1, 1])
    }
}

pub fn set(arguments: &mut Vec<Argument>, index: u32, argument: Argument) {
    arguments.resize(arguments.len().max(index as usize + 1), Argument::address::<()>(null_mut()));
    arguments[index as usize] = argument;
}

fn create(program: Arc<Program>, name: &CStr) -> Outcome<Kernel> {
    let module = lock(&program.module).0;
    let find = |name: &CStr| {
        // SAFETY: the module is the program's, the name is a C string, and the result has a place.
        Shared::from(|function| unsafe {
            hip!(hipModuleGetFunction(function, module, name.as_ptr()))
        })
    };
    let function = find(name).map_err(|_| UR_RESULT_ERROR_INVALID_KERNEL_NAME)?;
    let with_offset = CString::new([name.to_bytes(), b"_with_offset"].concat())
        .ok()
        .and_then(|name| find(&name).ok());
    Ok(Kernel { _program: program, function, with_offset, arguments: Mutex::default() })
}

/// # Safety
/// `call` holds the arguments of a call in progress.
pub unsafe fn perform(call: &Call) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        let program = |place, binary: &[u8]| {
            hand_out::<Program, _>(
                place,
                Program { binary: binary.into(), module: Shared(null_mut()).into() },
            )
        };
        let set = |kernel: ur_kernel_handle_t, index, argument| {
            set(&mut lock(&get::<Kernel>(kernel).arguments), index, argument);
            Ok(())
        };
        match *call {
            urProgramCreateWithIL { pIL, length, phProgram, .. } => {
                program(phProgram, list(pIL.cast(), length))
            }
            urProgramCreateWithBinary { pLengths, ppBinaries, phProgram, .. } => {
                program(phProgram, list(*ppBinaries, *pLengths))
            }
            urProgramBuild { hProgram, .. } => {
                let program = get::<Program>(hProgram);
                hip!(hipModuleLoadDataEx(
                    &mut lock(&program.module).0,
                    program.binary.as_ptr().cast(),
                    0,
                    null_mut(),
                    null_mut()
                ))
            }
            urProgramRetain { hProgram } => retain::<Program>(hProgram),
            urProgramRelease { hProgram } => release::<Program>(hProgram),
            urProgramGetInfo { propName, propSize, pPropValue, pPropSizeRet, .. } => {
                let query = Query(propSize, pPropValue, pPropSizeRet);
                match propName {
                    UR_PROGRAM_INFO_NUM_DEVICES => query.one(1u32),
                    UR_PROGRAM_INFO_DEVICES => query.one(the::<()>()),
                    _ => query.nothing(),
                }
            }
            urKernelCreate { hProgram, pKernelName, phKernel } => {
                hand_out::<Kernel, _>(phKernel, create(get(hProgram), CStr::from_ptr(pKernelName))?)
            }
            urKernelRetain { hKernel } => retain::<Kernel>(hKernel),
            urKernelRelease { hKernel } => release::<Kernel>(hKernel),
            urKernelSetExecInfo { .. } => Ok(()),
            urKernelGetGroupInfo { propName, propSize, pPropValue, pPropSizeRet, .. } => {
                let query = Query(propSize, pPropValue, pPropSizeRet);
                if propName == UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE {
                    query.one(MAX_WORKGROUP)
                } else {
                    query.nothing()
                }
            }
            urKernelSetArgValue { hKernel, argIndex, argSize, pArgValue, .. } => {
                set(hKernel, argIndex, Argument::Bytes(list(pArgValue.cast(), argSize).into()))
            }
            urKernelSetArgPointer { hKernel, argIndex, pArgValue, .. } => {
                set(hKernel, argIndex, Argument::address(pArgValue))
            }
            urKernelSetArgLocal { hKernel, argIndex, argSize, .. } => {
                set(hKernel, argIndex, Argument::Local(argSize))
            }
            urKernelSetArgMemObj { hKernel, argIndex, hArgValue, .. } => set(
                hKernel,
                argIndex,
                Argument::address(if hArgValue.is_null() {
                    null_mut()
                } else {
                    address_in(hArgValue, 0)
                }),
            ),
            urEnqueueKernelLaunch {
                hQueue,
                hKernel,
                workDim,
                pGlobalWorkOffset,
                pGlobalWorkSize,
                pLocalWorkSize,
                numEventsInWaitList,
                phEventWaitList,
                phEvent,
                ..
            } => {
                let (kernel, sizes) = (
                    get::<Kernel>(hKernel),
                    Sizes::new(workDim, pGlobalWorkOffset, pGlobalWorkSize, pLocalWorkSize),
                );
                kernel
                    .with_parameters(&kernel.arguments(), sizes, |parameters| {
                        let (grid, block) = (parameters.gridDim, parameters.blockDim);
                        Enqueue::new(hQueue, numEventsInWaitList, phEventWaitList, phEvent).run(
                            Engine::Compute,
                            |stream| {
                                hip!(hipModuleLaunchKernel(
                                    parameters.func.cast(),
                                    grid.x,
                                    grid.y,
                                    grid.z,
                                    block.x,
                                    block.y,
                                    block.z,
                                    parameters.sharedMemBytes,
                                    stream,
                                    parameters.kernelParams,
                                    null_mut()
                                ))
                            },
                        )
                    })
                    .map(drop)
            }
            _ => NOT_MINE,
        }
    }
}
