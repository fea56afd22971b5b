//! The memory that a copy or a fill touches, from the arguments of any call that describes one.

use super::call::Call;
use super::functions::Arguments::{self, *};
use super::query::ask;
use bindings::hip::*;
use code_object::Region;
use std::ffi::c_void;
use trace_log::record::{Kind, Work};

#[derive(Clone, Copy)]
pub enum Side {
    /// The box starts at or after `pointer`, which is what the program passed.
    Memory {
        pointer: u64,
        region: Region,
    },
    Symbol {
        symbol: *const c_void,
        offset: usize,
    },
    /// An array, or the source of a fill.
    NoAddress,
}

pub struct Transfer {
    pub kind: Kind,
    pub destination: Side,
    pub source: Side,
    /// Bytes in a row, rows, and slices.
    pub size: [u64; 3],
}

/// A box that starts at `corner`.
fn pitched(pointer: *const c_void, pitch: usize, rows: usize, corner: [usize; 3]) -> Side {
    if pointer.is_null() {
        return Side::NoAddress;
    }
    let (pointer, slice_pitch) = (pointer as u64, pitch.wrapping_mul(rows) as u64);
    let whole = Region { start: pointer, row_pitch: pitch as u64, slice_pitch };
    let start = whole.at(corner.map(|index| index as u64));
    Side::Memory { pointer, region: Region { start, ..whole } }
}

pub fn rows(pointer: *const c_void, pitch: usize) -> Side {
    pitched(pointer, pitch, 0, [0; 3])
}

pub fn linear(pointer: *const c_void) -> Side {
    rows(pointer, 0)
}

fn at(memory: hipPitchedPtr, corner: hipPos) -> Side {
    pitched(memory.ptr, memory.pitch, memory.ysize, [corner.x, corner.y, corner.z])
}

fn extent(size: hipExtent) -> [usize; 3] {
    [size.width, size.height, size.depth]
}

#[allow(non_upper_case_globals)]
fn chosen(kind: hipMemoryType, host: *const c_void, device: *mut c_void) -> *const c_void {
    match kind {
        hipMemoryTypeHost => host,
        hipMemoryTypeArray => std::ptr::null(),
        _ => device,
    }
}

pub fn copy(
    destination: Side,
    source: Side,
    size: [usize; 3],
    direction: hipMemcpyKind,
) -> Transfer {
    let kind = if direction == hipMemcpyHostToHost { Kind::HOST_COPY } else { Kind::COPY };
    Transfer { kind, destination, source, size: size.map(|length| length as u64) }
}

fn copy_bytes(destination: Side, source: Side, bytes: usize) -> Transfer {
    copy(destination, source, [bytes, 1, 1], hipMemcpyDefault)
}

fn copy_3d(given: &hipMemcpy3DParms) -> Transfer {
    copy(
        at(given.dstPtr, given.dstPos),
        at(given.srcPtr, given.srcPos),
        extent(given.extent),
        given.kind,
    )
}

fn driver_copy_2d(given: &hip_Memcpy2D) -> Transfer {
    let to = chosen(given.dstMemoryType, given.dstHost, given.dstDevice);
    let from = chosen(given.srcMemoryType, given.srcHost, given.srcDevice);
    copy(
        pitched(to, given.dstPitch, 0, [given.dstXInBytes, given.dstY, 0]),
        pitched(from, given.srcPitch, 0, [given.srcXInBytes, given.srcY, 0]),
        [given.WidthInBytes, given.Height, 1],
        hipMemcpyDefault,
    )
}

fn driver_copy_3d(given: &HIP_MEMCPY3D) -> Transfer {
    let to = chosen(given.dstMemoryType, given.dstHost, given.dstDevice);
    let from = chosen(given.srcMemoryType, given.srcHost, given.srcDevice);
    copy(
        pitched(to, given.dstPitch, given.dstHeight, [given.dstXInBytes, given.dstY, given.dstZ]),
        pitched(from, given.srcPitch, given.srcHeight, [given.srcXInBytes, given.srcY, given.srcZ]),
        [given.WidthInBytes, given.Height, given.Depth],
        hipMemcpyDefault,
    )
}

fn fill(destination: Side, size: [usize; 3]) -> Transfer {
    Transfer { kind: Kind::FILL, ..copy(destination, Side::NoAddress, size, hipMemcpyDefault) }
}

fn fill_rows(start: *mut c_void, pitch: usize, [width, height]: [usize; 2], unit: u32) -> Transfer {
    fill(rows(start, pitch), [width.wrapping_mul(unit as usize), height, 1])
}

fn fill_node(node: &hipMemsetParams) -> Transfer {
    fill_rows(node.dst, node.pitch, [node.width, node.height], node.elementSize)
}

/// The transfer in the terms in which a packet can be compared with it.
///
/// # Safety
/// `arguments` are those of `call`.
pub unsafe fn work_of(call: &Call, arguments: &Arguments) -> Option<Work> {
    // SAFETY: the caller's promise.
    let Transfer { kind, destination, source, size } = unsafe { Transfer::of(arguments) }?;
    let [destination, source] = [destination, source].map(|side| match side {
        Side::Memory { region, .. } => region,
        Side::Symbol { symbol, offset } => {
            let start = ask(call, |hip| hip.symbol_address(symbol));
            Region::linear(start.map_or(0, |start| start.wrapping_add(offset as u64)))
        }
        Side::NoAddress => Region::default(),
    });
    Some(Work {
        kind,
        destination: destination.start,
        source: source.start,
        bytes: size.into_iter().fold(1, u64::wrapping_mul),
        span: destination.span(size).max(source.span(size)),
        ..Work::default()
    })
}

impl Transfer {
    /// # Safety
    /// `arguments` are those of a call that the program is making.
    pub unsafe fn of(arguments: &Arguments) -> Option<Self> {
        // SAFETY: the caller's promise.
        Self::of_values(arguments).or_else(|| unsafe { Self::of_structure(arguments) })
    }

    fn of_values(arguments: &Arguments) -> Option<Self> {
        Some(match *arguments {
            hipMemcpy(to, from, bytes, direction)
            | hipMemcpy_spt(to, from, bytes, direction)
            | hipMemcpyAsync(to, from, bytes, direction, _)
            | hipMemcpyAsync_spt(to, from, bytes, direction, _)
            | hipMemcpyWithStream(to, from, bytes, direction, _)
            | hipGraphAddMemcpyNode1D(.., to, from, bytes, direction)
            | hipGraphMemcpyNodeSetParams1D(_, to, from, bytes, direction)
            | hipGraphExecMemcpyNodeSetParams1D(.., to, from, bytes, direction) => {
                copy(linear(to), linear(from), [bytes, 1, 1], direction)
            }
            hipMemcpyHtoD(to, from, bytes)
            | hipMemcpyHtoDAsync(to, from, bytes, _)
            | hipMemcpyPeer(to, _, from, _, bytes)
            | hipMemcpyPeerAsync(to, _, from, _, bytes, _) => {
                copy_bytes(linear(to), linear(from), bytes)
            }
            hipMemcpyDtoH(to, from, bytes)
            | hipMemcpyDtoHAsync(to, from, bytes, _)
            | hipMemcpyDtoD(to, from, bytes)
            | hipMemcpyDtoDAsync(to, from, bytes, _) => copy_bytes(linear(to), linear(from), bytes),
            hipMemcpyToSymbol(symbol, from, bytes, offset, _)
            | hipMemcpyToSymbol_spt(symbol, from, bytes, offset, _)
            | hipMemcpyToSymbolAsync(symbol, from, bytes, offset, ..)
            | hipMemcpyToSymbolAsync_spt(symbol, from, bytes, offset, ..)
            | hipGraphAddMemcpyNodeToSymbol(.., symbol, from, bytes, offset, _)
            | hipGraphMemcpyNodeSetParamsToSymbol(_, symbol, from, bytes, offset, _)
            | hipGraphExecMemcpyNodeSetParamsToSymbol(.., symbol, from, bytes, offset, _) => {
                copy_bytes(Side::Symbol { symbol, offset }, linear(from), bytes)
            }
            hipMemcpyFromSymbol(to, symbol, bytes, offset, _)
            | hipMemcpyFromSymbol_spt(to, symbol, bytes, offset, _)
            | hipMemcpyFromSymbolAsync(to, symbol, bytes, offset, ..)
            | hipMemcpyFromSymbolAsync_spt(to, symbol, bytes, offset, ..)
            | hipGraphAddMemcpyNodeFromSymbol(.., to, symbol, bytes, offset, _)
            | hipGraphMemcpyNodeSetParamsFromSymbol(_, to, symbol, bytes, offset, _)
            | hipGraphExecMemcpyNodeSetParamsFromSymbol(.., to, symbol, bytes, offset, _) => {
                copy_bytes(linear(to), Side::Symbol { symbol, offset }, bytes)
            }
            hipMemcpy2D(to, to_pitch, from, from_pitch, width, height, direction)
            | hipMemcpy2D_spt(to, to_pitch, from, from_pitch, width, height, direction)
            | hipMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, direction, _)
            | hipMemcpy2DAsync_spt(to, to_pitch, from, from_pitch, width, height, direction, _) => {
                copy(rows(to, to_pitch), rows(from, from_pitch), [width, height, 1], direction)
            }
            hipMemset(to, _, count)
            | hipMemset_spt(to, _, count)
            | hipMemsetAsync(to, _, count, _)
            | hipMemsetAsync_spt(to, _, count, _)
            | hipMemsetD8(to, _, count)
            | hipMemsetD8Async(to, _, count, _) => fill_rows(to, 0, [count, 1], 1),
            hipMemsetD16(to, _, count) | hipMemsetD16Async(to, _, count, _) => {
                fill_rows(to, 0, [count, 1], 2)
            }
            hipMemsetD32(to, _, count) | hipMemsetD32Async(to, _, count, _) => {
                fill_rows(to, 0, [count, 1], 4)
            }
            hipMemset2D(to, pitch, _, width, height)
            | hipMemset2D_spt(to, pitch, _, width, height)
            | hipMemset2DAsync(to, pitch, _, width, height, _)
            | hipMemset2DAsync_spt(to, pitch, _, width, height, _)
            | hipMemsetD2D8(to, pitch, _, width, height)
            | hipMemsetD2D8Async(to, pitch, _, width, height, _) => {
                fill_rows(to, pitch, [width, height], 1)
            }
            hipMemsetD2D16(to, pitch, _, width, height)
            | hipMemsetD2D16Async(to, pitch, _, width, height, _) => {
                fill_rows(to, pitch, [width, height], 2)
            }
            hipMemsetD2D32(to, pitch, _, width, height)
            | hipMemsetD2D32Async(to, pitch, _, width, height, _) => {
                fill_rows(to, pitch, [width, height], 4)
            }
            hipMemset3D(to, _, size)
            | hipMemset3D_spt(to, _, size)
            | hipMemset3DAsync(to, _, size, _)
            | hipMemset3DAsync_spt(to, _, size, _) => {
                fill(pitched(to.ptr, to.pitch, to.ysize, [0; 3]), extent(size))
            }
            // Before ROCm 7 these took a structure of another layout, so the memory stays unknown.
            hipDrvGraphAddMemsetNode(..) | hipDrvGraphExecMemsetNodeSetParams(..) => {
                fill(Side::NoAddress, [0; 3])
            }
            _ => return None,
        })
    }

    /// # Safety
    /// The program passes null or valid parameters.
    unsafe fn of_structure(arguments: &Arguments) -> Option<Self> {
        // SAFETY: the caller's promise.
        Some(unsafe {
            match *arguments {
                hipMemcpy3D(copy)
                | hipMemcpy3D_spt(copy)
                | hipMemcpy3DAsync(copy, _)
                | hipMemcpy3DAsync_spt(copy, _)
                | hipGraphAddMemcpyNode(.., copy)
                | hipGraphMemcpyNodeSetParams(_, copy) => copy_3d(copy.as_ref()?),
                hipGraphExecMemcpyNodeSetParams(.., copy) => copy_3d(copy.as_ref()?),
                hipMemcpyParam2D(copy)
                | hipMemcpyParam2DAsync(copy, _)
                | hipDrvMemcpy2DUnaligned(copy) => driver_copy_2d(copy.as_ref()?),
                hipDrvMemcpy3D(copy)
                | hipDrvMemcpy3DAsync(copy, _)
                | hipDrvGraphAddMemcpyNode(.., copy, _)
                | hipDrvGraphMemcpyNodeSetParams(_, copy)
                | hipDrvGraphExecMemcpyNodeSetParams(.., copy, _) => driver_copy_3d(copy.as_ref()?),
                hipGraphAddMemsetNode(.., node)
                | hipGraphMemsetNodeSetParams(_, node)
                | hipGraphExecMemsetNodeSetParams(.., node) => fill_node(node.as_ref()?),
                hipGraphAddNode(.., node)
                | hipGraphNodeSetParams(_, node)
                | hipGraphExecNodeSetParams(.., node) => {
                    let node = node.as_ref()?;
                    #[allow(non_upper_case_globals)]
                    match node.type_ {
                        hipGraphNodeTypeMemcpy => copy_3d(&node.__bindgen_anon_1.memcpy.copyParams),
                        hipGraphNodeTypeMemset => fill_node(&node.__bindgen_anon_1.memset),
                        _ => return None,
                    }
                }
                _ => return None,
            }
        })
    }
}
